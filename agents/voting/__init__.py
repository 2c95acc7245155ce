"""An agent's side of a vote among candidate networks. Only beliefs leave it."""
