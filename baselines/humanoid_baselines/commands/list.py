"""Show the envs, recipes and agents that are shipped."""

import re

from humanoid_baselines.commands.arguments import Parser
from humanoid_baselines.commands.output import print_json, print_table
from humanoid_baselines.sweeps import load_sweep, shipped_sweeps
from humanoid_baselines.training.recipe import load_recipe, shipped_recipes
from humanoid_baselines.training.run_folder import RunFolder
from humanoid_envs.houses import load_house, shipped_houses
from humanoid_envs.policies import SHIPPED, load_policy, shipped_policies
from humanoid_envs.registry import TASKS
from humanoid_envs.scoring.agents import named_factories


def run(parser: Parser, words: list[str]) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")
    args = parser.parse_args(words)
    shipped = {
        "envs": {env_id: entry.summary for env_id, entry in TASKS.items()},
        "recipes": {name: load_recipe(name).summary for name in shipped_recipes()},
        "sweeps": {name: load_sweep(name).summary for name in shipped_sweeps()},
        "policies": {name: _about(name) for name in shipped_policies()},
        "agents": named_factories(),
        "houses": {name: ", ".join(load_house(name).rooms) for name in shipped_houses()},
    }
    if args.json:
        print_json(shipped)
        return
    for kind, entries in shipped.items():
        print_table((kind, ""), entries.items())


def _about(policy: str) -> str:
    record = RunFolder(SHIPPED / policy).read_record()
    command = record["command"]
    if load_recipe(record["recipe"]).after:  # The run's own command is only that of its last stage.
        command = re.sub(r"--init \S+", "", command + " --all-stages").replace("  ", " ")
    return f"For {load_policy(policy).commands}. From `{command}`"
