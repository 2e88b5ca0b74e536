"""The tasks, each written once, over a batch."""
