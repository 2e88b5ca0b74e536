"""The host's share of a training step on the Warp backend. It needs no GPU, and says nothing of one's speed.

    python benchmarks/warp_host.py

PPO collects from 4,096 robots. What a GPU would do is timed apart and left out: Warp's step, the actor, and
storing the rollout.
The robots take h1-walk's actions with noise, or random ones, under which they fall and are reset every 2 s.
"""

import time

import gymnasium as gym
import numpy as np
import torch

from humanoid_agents.ppo.rollout import Collector
from humanoid_baselines import machine
from humanoid_baselines.commands.output import print_table
from humanoid_baselines.speed import STRETCHES, Workload, spread
from humanoid_baselines.training.recipe import load_recipe
from humanoid_envs import load_policy
from humanoid_envs.physics.warp_device import WarpDevice

ENV_ID = "H1Velocity-v0"
ROBOTS, HORIZON, TARGET = 4096, 4, 300_000
device_seconds = 0.0


def on_device(function):
    def timed(*arguments):
        global device_seconds
        start = time.perf_counter()
        result = function(*arguments)
        device_seconds += time.perf_counter() - start
        return result

    return timed


def host_microseconds(recipe, walks):
    options, policy = dict(load_recipe(recipe).env), load_policy("h1-walk")
    envs = gym.make_vec(
        ENV_ID, ROBOTS, backend="warp", device="cpu", autoreset_mode="SameStep", num_threads=1, **options
    )
    collector = Collector(envs, 0, torch.device("cpu"))
    if not walks:  # Robots at all stages of their falls.
        envs.set_state(Workload(ENV_ID, **options).open("make_vec", ROBOTS, 1)[0].get_state())

    @on_device
    def act(obs):
        mean = torch.from_numpy(policy(obs.numpy())) * walks
        return mean, mean + (0.05 if walks else 0.25) * torch.randn(mean.shape)

    collector.collect(act, HORIZON)  # It compiles, and touches a rollout's memory.
    costs, ended = [], []
    for _ in range(STRETCHES):
        start, before = time.perf_counter(), device_seconds
        rollout, _ = collector.collect(act, HORIZON)
        costs.append(1e6 * (time.perf_counter() - start - (device_seconds - before)) / (ROBOTS * HORIZON))
        ended.append(rollout.ended.float().mean().item())
    cost = np.median(costs)
    return recipe, 100 * np.mean(ended), spread(costs, ".2f"), 1e6 / cost, cost * TARGET / 1e4


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_num_threads(1)
    WarpDevice.step, torch.stack = on_device(WarpDevice.step), on_device(torch.stack)
    # A copy, which frees the host's array.
    Collector._tensor = on_device(lambda _, array: torch.tensor(array))
    print(machine.processor_line())
    rows = [host_microseconds(*case) for case in (("h1-stock", True), ("h1-walk", True), ("h1-walk", False))]
    print_table(
        ("reward of", "% reset a step", "host us a step", "steps/s it allows", "% of the target's time"), rows
    )
