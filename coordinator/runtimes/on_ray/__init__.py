"""Parties in Ray actors. Nothing outside this package imports Ray."""
