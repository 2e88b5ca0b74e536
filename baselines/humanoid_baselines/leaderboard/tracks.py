"""The tracks that have tables, and how the verifier scores each."""

from collections.abc import Callable
from typing import Any, NamedTuple

from humanoid_envs.scoring.robust import pass_mark
from humanoid_envs.scoring.velocity import limits


class Track(NamedTuple):
    asks: str  # For a visitor to the page.
    env_ids: tuple[str, ...]  # The first is the usual one.
    options: dict[str, Any]  # Of its `score`. They leave out what the board does not show.
    divisions: tuple[str | None, ...] = (None,)  # The budgets whose tables are shown even when empty.
    algorithms_by: str | None = None  # The measure that ranks entries with a budget, if there can be any.
    mark: tuple[str, Callable[..., Any]] | None = None  # What an entry does that keeps these limits.
    robot: str = "h1"


TRACKS = {
    "walk": Track(
        "An H1 humanoid follows a commanded speed and turn rate on flat ground for 20 s, driving its legs. "
        "The reward asks for a stride, so a high return is a walk. This track compares learning algorithms.",
        ("HumanoidWalk-v0",),
        {"num_threads": 1, "disturbed": False},
        divisions=("1M",),
        algorithms_by="return",
        mark=("walks", limits),
    ),
    "robust": Track(
        "An H1 humanoid follows commands with delayed actions, shoves, and motors, masses and friction that "
        "differ in every episode. It also goes backward and sideways, and is not told its own velocity.",
        ("H1Robust-v0",),
        {"num_threads": 1, "disturbed": False},
        divisions=(None, "5M"),
        algorithms_by="return",
        mark=("passes", pass_mark),
    ),
    "rough": Track(
        "An H1 humanoid with a height scanner walks over stairs, blocks, bumps and slopes that it has never seen, "
        "at five levels of difficulty. It must cross each tile within 20 s.",
        ("H1Rough-v0",),
        {"num_threads": 1},
        divisions=(None, "5M"),
        algorithms_by="score",
    ),
    "velocity": Track(
        "Isaac Lab's flat H1 task: follow a commanded speed and turn rate for 20 s, driving all 19 joints. "
        "Its own reward is content with a shuffle, so a high return need not be a walk.",
        ("H1Velocity-v0",),
        {"num_threads": 1, "disturbed": False},
        algorithms_by="return",
        mark=("walks", limits),
    ),
    "continual": Track(
        "A G1 humanoid walks forward for one lifetime of 1.2M steps, and learns as it goes. Unannounced, the floor "
        "turns to ice, a leg weakens or a load is added, and each change comes back later.",
        ("G1Continual-v0",),
        {"curve": True, "controls": False},  # On the board, the controls are entries.
        robot="g1",
    ),
    "house": Track(
        "An H1 humanoid gets to a named room of a furnished house that it has never seen, quickly and without "
        "touching anything. The agent steers a walking policy, or drives the joints itself.",
        ("H1House-v0", "H1HouseJoints-v0"),
        {"num_threads": 1},
    ),
}
