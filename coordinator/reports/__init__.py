"""Results as data, and as text for people. Text is always made from the data."""
