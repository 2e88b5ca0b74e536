"""A streaming actor-critic: one update from each transition, which is then dropped. Needs no torch."""
