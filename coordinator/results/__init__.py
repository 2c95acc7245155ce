"""Networks and posteriors as Python objects. Each is made from a record alone."""
