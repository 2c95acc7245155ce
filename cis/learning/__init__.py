"""Learning a DAG from rows that stay where they are.

A *question* is a child and a set of parents. Its answer has one number for each other variable: the
*gain* in log-likelihood, in nats, from having that variable among the parents, on the rows that have
all of them. A gain is corrected so that it is 0 on average under independence, and so the gains of
several sites can simply be added up.
"""
