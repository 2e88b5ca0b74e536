"""The walk track: the velocity track on HumanoidWalk-v0, for any robot, with its limits scaled to it."""

from functools import partial

from humanoid_envs.scoring.setting import ANY_ROBOT
from humanoid_envs.scoring.velocity import score_on

ENV_ID = ANY_ROBOT

score = partial(score_on, "walk", ENV_ID)
