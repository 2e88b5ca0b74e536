"""Houses without physics: the model, its files, the generator, goals, distances and the range scan."""

from humanoid_envs.houses.episodes import Episode, draw_episode
from humanoid_envs.houses.floor import Floor, floor_of
from humanoid_envs.houses.generator import MAX_GENERATED_BOXES, SPLITS, TIERS, generate_house
from humanoid_envs.houses.goals import GOAL_RADIUS, Goal, Target, goal_depth, make_goal
from humanoid_envs.houses.grid import Grid
from humanoid_envs.houses.house import ROBOT_RADIUS, House
from humanoid_envs.houses.loading import load_house, shipped_houses
from humanoid_envs.houses.ranging import SCAN_RANGE, SCAN_RAYS, scan

__all__ = [
    "GOAL_RADIUS",
    "MAX_GENERATED_BOXES",
    "ROBOT_RADIUS",
    "SCAN_RANGE",
    "SCAN_RAYS",
    "SPLITS",
    "TIERS",
    "Episode",
    "Floor",
    "Goal",
    "Grid",
    "House",
    "Target",
    "draw_episode",
    "floor_of",
    "generate_house",
    "goal_depth",
    "load_house",
    "make_goal",
    "scan",
    "shipped_houses",
]
