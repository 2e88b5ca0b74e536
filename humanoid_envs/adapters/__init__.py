"""A task behind the interfaces that learners expect."""
