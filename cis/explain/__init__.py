"""Why the answer is what it is: conflicts behind lost claims, the fate of each arrow, and what is in dispute."""
