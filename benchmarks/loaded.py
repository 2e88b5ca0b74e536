"""Steps a second of robots that were read from an MJCF, beside bare `mujoco.batch`. By default, six of Menagerie's.

python benchmarks/loaded.py [FILE...]
"""

import sys

from timing import MENAGERIE

from humanoid_baselines import machine
from humanoid_baselines.commands.output import print_table
from humanoid_baselines.speed import Workload, cells, measure
from humanoid_envs.physics.simulator import available_cores
from humanoid_envs.robots import load_robot

FILES = (
    *("unitree_h1/h1.xml", "unitree_g1/g1.xml", "booster_t1/t1.xml", "robotis_op3/op3.xml"),
    *("berkeley_humanoid/berkeley_humanoid.xml", "apptronik_apollo/apptronik_apollo.xml"),
)

if __name__ == "__main__":
    rows = []
    for robot in map(load_robot, sys.argv[1:] or [MENAGERIE / file for file in FILES]):
        workload = Workload("HumanoidWalk-v0", robot=robot)
        for interface, robots in (("make", 1), ("make_vec", 256)):
            rows.append(
                (robot.name, robots, *cells(measure(workload, interface, robots, available_cores(), 0.3)))
            )
    print_table(
        ("robot", "robots", "steps/s", "bare steps/s", "share of bare"), rows, machine.processor_line()
    )
