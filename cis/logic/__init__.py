"""What a set of independence statements implies, and whether one DAG says exactly that."""
