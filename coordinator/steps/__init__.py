"""The steps that jobs are made of, from giving each source an agent to validating the answer."""
