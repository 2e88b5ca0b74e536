"""What the fine-tunes change: turning, standing and wobble, measured on held commands with noise on."""

from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from humanoid_envs.locomotion.gait import GaitMeter
from humanoid_envs.policies import command_range
from humanoid_envs.scoring.setting import options_for
from humanoid_envs.scoring.velocity import ENV_ID
from humanoid_envs.seeds import evaluation_seed

ROBOTS = 16
SETTLING_STEPS = 100  # After a change of command, and before a measure begins.
MEASURED_STEPS = 250
SPINS = (0.5, 1.0, 1.5, 2.0)  # rad/s
PLANTED = 0.02  # m


def measure_maneuvers(policy: Any, seed: int = 0) -> dict[str, Any]:
    """Wobble and tilt at 0.5 m/s, and foot travel after a stop from that, of the robots that have not fallen.

    Then the robots spin on the spot at each of `SPINS`, until one falls. `turn_rate` is the best that they reach
    before that, and `spin` the command at which they do. `falls` is of the whole test. None is "not measured".
    Speeds and spins keep within the range that the policy states.
    """
    options = options_for(policy, ENV_ID)
    envs: Any = gym.make_vec(ENV_ID, ROBOTS, num_threads=1, max_episode_steps=-1, **options).unwrapped
    state, falls = envs.state, np.zeros(ROBOTS, bool)
    sides, stated = np.resize([1, -1], ROBOTS), command_range(policy)
    ahead, spins = stated.clip((0.5, 0, 0)), sorted({min(spin, stated.turn[1]) for spin in SPINS} - {0})
    obs, _ = envs.reset(seed=evaluation_seed(seed, 10))
    if hasattr(policy, "reset"):
        policy.reset(np.ones(ROBOTS, bool))

    def hold(command: Any, steps: int) -> Iterator[None]:
        nonlocal obs, falls
        for _ in range(steps):
            envs.set_command(command)
            obs, _, fell, _, _ = envs.step(policy(obs))
            falls |= fell
            yield

    def settled(command: Any) -> Iterator[None]:
        list(hold(command, SETTLING_STEPS))
        return hold(command, MEASURED_STEPS)

    gait = GaitMeter(state)
    for _ in settled(ahead):
        gait.add(~falls)
    for stopped in range(1, 2 * ROBOTS):  # One by one, so that the stops come all through the stride.
        list(hold(np.outer(np.arange(ROBOTS) >= stopped / 2, ahead), 1))
    feet = np.array([state.foot_pos_world[..., :2].copy() for _ in settled((0, 0, 0))])
    travel = np.linalg.norm(np.diff(feet, axis=0), axis=-1).sum(axis=0).max(axis=1)
    travel, turns = travel[~falls], []
    for spin in () if falls.any() else spins:
        rates = [state.ang_vel_world[:, 2] * sides for _ in settled(np.outer(sides, (0, 0, spin)))]
        if falls.any():
            break
        turns.append((float(np.mean(rates)), spin))
    turn_rate, at_spin = max(turns) if turns else (None, None)
    return {
        "turn_rate": turn_rate,
        "spin": at_spin,
        "foot_travel": float(travel.mean()) if len(travel) else None,
        "planted": int((travel < PLANTED).sum()),
        "wobble": gait.means()["wobble"],
        "tilt_deg": gait.means()["tilt_deg"],
        "falls": int(falls.sum()),
    }
