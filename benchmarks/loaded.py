"""Steps a second of 256 robots that were read from an MJCF, beside bare `mujoco.batch`.

python benchmarks/loaded.py FILE...
"""

import sys
from pathlib import Path

import humanoid_envs
from humanoid_baselines.commands.output import print_table
from humanoid_baselines.speed import measure
from humanoid_envs.physics.simulator import available_cores

if __name__ == "__main__":
    rows = []
    for index, file in enumerate(sys.argv[1:]):
        humanoid_envs.register(env_id := f"Loaded{index}-v0", "HumanoidWalk-v0", robot=file)
        result = measure(env_id, "make_vec", 256, available_cores(), seconds=1.5)
        rows.append((Path(file).stem, result["steps_per_second"], result["share_of_bare"]))
    print_table(("robot", "steps/s", "share of bare"), rows)
