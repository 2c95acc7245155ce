"""The numbers of a network: probability tables, exact marginals, and pooling several agents' tables."""
