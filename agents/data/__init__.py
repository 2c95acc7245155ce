"""Agents that hold a table of data. Its rows never leave this package, in a message or in an error."""
