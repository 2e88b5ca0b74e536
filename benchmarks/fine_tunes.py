"""The H1's four policies side by side.

python benchmarks/fine_tunes.py
"""

from humanoid_baselines.commands.output import print_table
from humanoid_baselines.maneuvers import measure_maneuvers
from humanoid_envs import evaluate, load_policy

if __name__ == "__main__":
    results = {}
    for name in ("h1-walk", "h1-turn", "h1-stand", "h1-smooth"):
        track = evaluate("velocity", name)
        results[name] = measure_maneuvers(load_policy(name)) | {key: track[key] for key in ("walks", "score")}
    print_table(
        ("measure", *results),
        [(key, *(each[key] for each in results.values())) for key in results["h1-walk"]],
    )
