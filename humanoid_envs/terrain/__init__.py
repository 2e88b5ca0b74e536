"""Rough ground, without physics. See `docs/h1-rough.md`."""
