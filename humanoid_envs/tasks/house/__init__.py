"""H1House-v0 and H1HouseJoints-v0. `task.py` holds the rest together."""
