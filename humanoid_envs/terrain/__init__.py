"""Rough ground, without physics. See `docs/tasks/h1-rough.md`."""
