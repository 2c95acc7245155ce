"""Documents as text. A name that a format cannot hold is refused, and never altered."""
