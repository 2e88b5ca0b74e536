"""Recipes, experiments and the `humanoid` command."""
