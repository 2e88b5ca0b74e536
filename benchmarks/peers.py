"""The adapters beside the native vector env, and our PPO beside those of SB3 and rsl_rl.

    python benchmarks/peers.py [adapters] [ppo] [walk]

`walk` runs only when it is named: it trains h1-walk, then gives rsl_rl's PPO five times as long with the stock recipe.
"""

import contextlib
import io
import itertools
import sys
import tempfile
import time
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import stable_baselines3
import torch
from rsl_rl.runners import OnPolicyRunner
from tensordict import TensorDict
from time_to_walk import KEYS, trial
from timing import in_turn

from humanoid_agents.ppo.algorithm import PPO
from humanoid_agents.ppo.devices import fast_matmul
from humanoid_baselines import machine
from humanoid_baselines.commands.output import print_table
from humanoid_baselines.speed import spread
from humanoid_baselines.training.recipe import load_recipe
from humanoid_envs import evaluate
from humanoid_envs.adapters import make_rsl_rl_vec_env, make_sb3_vec_env
from humanoid_envs.scoring.velocity import ENV_ID, failed_limits
from humanoid_envs.seeds import training_seed

STOCK = load_recipe("h1-stock")


def adapters(sizes=((16, 200), (256, 40))):
    """Envs on the same seed and actions, stepped in turn, so that all do the same physics."""
    rows = []
    for robots, calls in sizes:
        native = gym.make_vec(ENV_ID, robots, autoreset_mode="SameStep")
        sb3, rsl = make_sb3_vec_env(ENV_ID, robots, seed=0), make_rsl_rl_vec_env(ENV_ID, robots, seed=0)
        native.reset(seed=training_seed(0))  # What the adapters make of a seed.
        sb3.reset()
        actions = np.random.default_rng(0).uniform(-0.2, 0.2, (16, robots, 19)).astype(np.float32)
        steps = [
            map(envs.step, itertools.cycle(own)).__next__
            for envs, own in ((native, actions), (sb3, actions), (rsl, torch.from_numpy(actions)))
        ]
        in_turn(steps, calls, stretches=1)
        own, *others = in_turn(steps, calls)
        rows.append((robots, *(spread(own / seconds, ".0%") for seconds in others)))
    print_table(("robots", "SB3", "rsl_rl"), rows, "Of the native vector env's speed")


def ours(robots):
    return PPO(gym.make_vec(ENV_ID, robots, autoreset_mode="SameStep"), STOCK.ppo).iterate


def sb3(robots, config=STOCK.ppo):
    network = {"net_arch": list(config.actor_layers), "activation_fn": torch.nn.ELU}
    model = stable_baselines3.PPO(
        "MlpPolicy",
        make_sb3_vec_env(ENV_ID, robots),
        n_steps=config.horizon,
        batch_size=robots * config.horizon // config.minibatches,
        n_epochs=config.epochs,
        clip_range_vf=config.clip,
        policy_kwargs=network | {"log_std_init": np.log(config.initial_std)},
        seed=0,
    )
    return lambda: model.learn(1, reset_num_timesteps=False)


def rsl_rl_runner(robots, config=STOCK.ppo):
    """rsl_rl's defaults are the stock recipe's, in which a network's output is in units of `action_unit`."""
    network = {"class_name": "MLPModel", "hidden_dims": list(config.actor_layers)}
    noise = {"class_name": "GaussianDistribution", "init_std": config.initial_std / config.action_unit}
    settings = {
        "num_steps_per_env": config.horizon,
        "obs_groups": {"actor": ["policy"], "critic": ["policy"]},
        "actor": network | {"distribution_cfg": noise},
        "critic": network,
        "algorithm": {"class_name": "PPO"},
    }
    envs = gym.make_vec(ENV_ID, robots, autoreset_mode="SameStep")
    step = envs.step
    envs.step = lambda actions: step(config.action_unit * actions)
    torch.manual_seed(0)
    with contextlib.redirect_stdout(io.StringIO()):
        return OnPolicyRunner(make_rsl_rl_vec_env(envs, seed=0), settings)


def rsl_rl(robots):
    runner = rsl_rl_runner(robots)
    return lambda: runner.learn(1)


def ppo(sizes=((64, 3), (1024, 1))):
    """The stock recipe's networks, epochs and minibatches. The peers get our fast matrix products too."""
    rows = []
    for robots, iterations in sizes:
        learners = [make(robots) for make in (ours, sb3, rsl_rl)]
        with fast_matmul():
            in_turn(learners, stretches=1)
            rates = robots * STOCK.ppo.horizon / in_turn(learners, iterations)
        rows.append((robots, *(spread(rate, ",.0f") for rate in rates)))
    print_table(("robots", "ours, steps/s", "SB3", "rsl_rl"), rows)


def walk():
    with tempfile.TemporaryDirectory() as out:
        args = SimpleNamespace(recipe="h1-walk", robot=None, threads=None)
        _, steps, our_seconds, _, *measures = trial(args, "206", out)
    result = dict(zip(KEYS, measures, strict=True))
    rows = [("h1-walk", our_seconds, steps, result["score"], failed_limits(result))]
    runner, seconds, steps = rsl_rl_runner(STOCK.num_envs), 0.0, 0

    @torch.no_grad()
    def policy(obs):
        groups = TensorDict({"policy": torch.from_numpy(obs)}, [len(obs)])
        return STOCK.ppo.action_unit * runner.alg.get_policy()(groups).numpy()

    for multiple in range(1, 6):
        while seconds < multiple * our_seconds:  # Its start-up and its scoring are not counted.
            start = time.perf_counter()
            with fast_matmul():
                runner.learn(1, init_at_random_ep_len=not steps)
            seconds, steps = seconds + time.perf_counter() - start, steps + STOCK.num_envs * STOCK.ppo.horizon
        result = evaluate("velocity", policy, episodes=64, disturbed=False)
        rows.append(("rsl_rl, stock", seconds, steps, result["score"], failed_limits(result)))
    print_table(("learner", "seconds", "steps", "score", "limits failed"), rows)


if __name__ == "__main__":
    parts = {"adapters": adapters, "ppo": ppo, "walk": walk}
    print(machine.processor_line())
    for name in sys.argv[1:] or ("adapters", "ppo"):
        parts[name]()
