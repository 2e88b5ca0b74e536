"""The reference navigator: inflation, A*, shortcuts and pure pursuit, each of which can be replaced."""

from humanoid_agents.navigation.inflation import inflate
from humanoid_agents.navigation.navigator import Navigator, Plan, make_navigator
from humanoid_agents.navigation.pursuit import PurePursuit, PursuitConfig
from humanoid_agents.navigation.search import astar
from humanoid_agents.navigation.shortcuts import shortcut

__all__ = [
    "Navigator",
    "Plan",
    "PurePursuit",
    "PursuitConfig",
    "astar",
    "inflate",
    "make_navigator",
    "shortcut",
]
