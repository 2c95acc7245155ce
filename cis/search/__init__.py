"""The search for the DAG of least cost: its problem as arrays, its running tally, annealing and proof."""
