"""Proximal policy optimization, for any Gymnasium vector env. Only `config` can be imported without torch."""
