"""Algorithms. They see Gymnasium's interfaces, and not the insides of a task."""
