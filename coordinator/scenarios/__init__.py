"""Scenarios: a cast of agents, a timeline of events and some expectations; and the log that replays them."""
