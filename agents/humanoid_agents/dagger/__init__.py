"""Cloning Unitree's G1 controller into the streaming learner's actor. Only `config` needs no torch."""
