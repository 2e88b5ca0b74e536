"""The H1's four policies side by side.

python benchmarks/fine_tunes.py
"""

import gymnasium as gym

from humanoid_baselines.commands.output import print_table
from humanoid_baselines.reports.maneuvers import measure_maneuvers
from humanoid_envs import load_policy
from humanoid_envs.scoring.velocity import ENV_ID, run_episodes
from humanoid_envs.seeds import evaluation_seed

if __name__ == "__main__":
    results = {}
    for name in ("h1-walk", "h1-turn", "h1-stand", "h1-smooth"):
        track = run_episodes(gym.make_vec(ENV_ID, 256), load_policy(name), evaluation_seed(0))
        results[name] = measure_maneuvers(load_policy(name)) | {key: track[key] for key in ("walks", "score")}
    print_table(
        ("measure", *results),
        [(key, *(each[key] for each in results.values())) for key in results["h1-walk"]],
    )
