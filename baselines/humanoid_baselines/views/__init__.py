"""Pictures and videos of agents at work."""
