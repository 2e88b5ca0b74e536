"""The adapters beside the native vector env, and our PPO beside those of SB3 and rsl_rl.

    python benchmarks/peers.py [adapters] [ppo] [walk]

`walk` trains h1-walk, then gives rsl_rl's PPO five times as long with the stock recipe.
"""

import contextlib
import io
import sys
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import stable_baselines3
import torch
from rsl_rl.runners import OnPolicyRunner
from tensordict import TensorDict
from time_to_walk import train

from humanoid_agents.ppo.algorithm import PPO
from humanoid_agents.ppo.devices import fast_products
from humanoid_baselines.commands.output import print_table
from humanoid_baselines.training.recipe import load_recipe
from humanoid_envs import evaluate
from humanoid_envs.adapters import make_rsl_rl_vec_env, make_sb3_vec_env
from humanoid_envs.scoring.velocity import ENV_ID, failed_limits

STOCK = load_recipe("h1-stock")


def adapters(robots=256, steps=400):
    """Envs on the same seed and actions, stepped in turn, so that all do the same physics."""
    native = gym.make_vec(ENV_ID, robots, autoreset_mode="SameStep")
    sb3, rsl = make_sb3_vec_env(ENV_ID, robots, seed=0), make_rsl_rl_vec_env(ENV_ID, robots, seed=0)
    native.reset(seed=0)
    sb3.reset()
    rng, seconds = np.random.default_rng(0), np.zeros((steps, 3))
    for step in range(steps):
        actions = rng.uniform(-0.2, 0.2, (robots, 19)).astype(np.float32)
        calls = (native, actions), (sb3, actions), (rsl, torch.from_numpy(actions))
        for index in rng.permutation(3):
            start = time.perf_counter()
            calls[index][0].step(calls[index][1])
            seconds[step, index] = time.perf_counter() - start
    rates = robots / seconds[10:].mean(axis=0)
    print_table(
        ("interface", "steps/s", "% of native"),
        zip(("make_vec", "SB3", "rsl_rl"), rates, 100 * rates / rates[0], strict=True),
    )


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


def ppo():
    """The stock recipe's networks, epochs and minibatches. The peers get our fast matrix products too."""
    rows = []
    for robots, iterations in ((64, 20), (1024, 4)):
        learners, seconds = [make(robots) for make in (ours, sb3, rsl_rl)], np.zeros((iterations + 1, 3))
        for iteration, index in np.ndindex(seconds.shape):
            start = time.perf_counter()
            with fast_products():
                learners[index]()
            seconds[iteration, index] = time.perf_counter() - start
        rows.append((robots, *(robots * STOCK.ppo.horizon / seconds[1:].mean(axis=0))))
    print_table(("robots", "ours, steps/s", "SB3", "rsl_rl"), rows)


def walk():
    with tempfile.TemporaryDirectory() as out:
        our_seconds = train("206", out)
        result = evaluate("velocity", Path(out), disturbed=False)
    rows = [("h1-walk", our_seconds, load_recipe("h1-walk").steps, result["score"], failed_limits(result))]
    runner, seconds, steps = rsl_rl_runner(STOCK.num_envs), 0.0, 0

    @torch.no_grad()
    def policy(obs):
        groups = TensorDict({"policy": torch.from_numpy(obs)}, [len(obs)])
        return STOCK.ppo.action_unit * runner.alg.get_policy()(groups).numpy()

    for multiple in range(1, 6):
        while seconds < multiple * our_seconds:  # Its start-up and its scoring are not counted.
            start = time.perf_counter()
            with fast_products():
                runner.learn(1, init_at_random_ep_len=not steps)
            seconds, steps = seconds + time.perf_counter() - start, steps + STOCK.num_envs * STOCK.ppo.horizon
        result = evaluate("velocity", policy, episodes=64, disturbed=False)
        rows.append(("rsl_rl, stock", seconds, steps, result["score"], failed_limits(result)))
    print_table(("learner", "seconds", "steps", "score", "limits failed"), rows)


if __name__ == "__main__":
    parts = {"adapters": adapters, "ppo": ppo, "walk": walk}
    for name in sys.argv[1:] or parts:
        parts[name]()
