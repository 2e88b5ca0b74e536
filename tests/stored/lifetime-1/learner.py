from humanoid_agents.streaming.config import StreamConfig
from humanoid_agents.streaming.learner import StreamAC


def tiny(observation_space, action_space, seed):
    return StreamAC(observation_space, action_space, seed, StreamConfig(layers=(8, 8), action_unit=0.25))
