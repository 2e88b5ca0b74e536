"""The continual track: how much of a changing life a Learner spends walking."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from humanoid_envs.locomotion.conditions import CONDITIONS, Condition, Load
from humanoid_envs.locomotion.schedule import Phase, Schedule
from humanoid_envs.scoring.agents import Progress, loaded, no_progress
from humanoid_envs.scoring.lifetime import ENV_ID, Frozen, Lifetime, whole_episodes
from humanoid_envs.scoring.setting import ranking, why_unranked
from humanoid_envs.seeds import evaluation_seed

WINDOW, GOOD_IN_WINDOW = 10, 8  # Walking again is 8 good episodes in 10.
CURVE_STEPS = 10_000
PROBE_STEPS = 5000  # A frozen copy's steps in each condition, to measure forgetting.
CONTROL_STEPS = 10_000  # A control's steps in each phase, at most. It does not learn.


def ranked_schedule(seed: int) -> list[Phase]:
    """Two rounds of the three changes in random order, each followed by the normal floor: 1.2M steps."""
    rng = np.random.default_rng(evaluation_seed(seed, 1))
    changes = [
        Condition(name="ice", friction=rng.uniform(0.11, 0.15)),
        Condition(
            name="injured_leg", torque_share={f"{rng.choice(['left', 'right'])}_.*": rng.uniform(0.14, 0.2)}
        ),
        Condition(name="backpack", loads=(Load(mass=rng.uniform(10, 18)),)),
    ]
    order = [
        each for _ in range(2) for i in rng.permutation(3) for each in (changes[i], CONDITIONS["normal"])
    ]
    offsets = rng.integers(0, 40_000, 6, endpoint=True)
    lengths = 100_000 + rng.permutation([*offsets, *-offsets])
    return [Phase(condition, int(steps)) for condition, steps in zip(order, lengths, strict=True)]


def score(
    agent: Any,
    seed: int = 0,
    schedule: Any = None,
    progress: Progress = no_progress,
    controls: bool = True,
    curve: bool = False,
    env_options: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Run the seed's ranked schedule, or another, with both controls and the measure of forgetting."""
    agent = loaded(agent)
    life = Lifetime(
        agent, ranked_schedule(seed) if schedule is None else schedule, seed, env_options=env_options
    )
    reason = why_unranked(agent, life.env.unwrapped, env_options)
    frozen = control_scores(agent, life.schedule, seed, life.env_options) if controls else {}
    phases, probes = life.schedule.phases, []
    for number, end in enumerate(life.schedule.starts[1:], start=1):
        while life.steps < end:
            life.live_episode()
            progress(life.steps, life.schedule.steps)
        policy = life.frozen()
        met = {phase.condition.name: phase.condition for phase in phases[:number]}
        probes.append(
            {
                name: _share_good(_live(policy, [(each, PROBE_STEPS)], seed, life.env_options))
                for name, each in met.items()
            }
        )
    result = summarize(life.episodes, life.schedule)
    result["steps_per_second"] = life.steps_per_second
    forgetting = _add_forgetting(result["phases"], probes)
    return {
        "track": "continual",
        "env_id": ENV_ID,
        "seed": seed,
        **result,
        "forgetting": forgetting,
        **frozen,
        **ranking(reason or (None if schedule is None else "the schedule is not the track's")),
        **({"curve": learning_curve(life.episodes)} if curve else {}),
    }


def learning_curve(episodes: np.ndarray) -> list[tuple[int, float]]:
    """The lifetime's step, and the percentage of the steps since the last point in good episodes."""
    total, episodes = int(episodes["steps"].sum()), whole_episodes(episodes)
    ends, good = (
        np.cumsum([0, *steps]) for steps in (episodes["steps"], episodes["steps"] * episodes["good"])
    )
    edges = np.append(np.arange(0, ends[-1], CURVE_STEPS), ends[-1])
    shares = 100 * np.diff(np.interp(edges, ends, good)) / np.diff(edges)
    edges[-1] = total
    return list(zip(edges[1:].tolist(), shares.tolist(), strict=True))


def control_scores(
    agent: Any, schedule: Schedule, seed: int, env_options: Mapping[str, Any] | None = None
) -> dict[str, float | None]:
    """An agent's scores with learning off: with its sampling noise, and without.

    They are run by another instance, so that the one that is scored has seen nothing beforehand.
    """
    short = [(phase.condition, min(phase.steps, CONTROL_STEPS)) for phase in schedule.phases]
    twin = Lifetime(copy.deepcopy(agent), short, seed, env_options=env_options)
    policies = {"score_frozen_mean": twin.frozen(), "score_frozen_sampling": twin.learner.act}
    controls = {name: _live(policy, short, seed, twin.env_options) for name, policy in policies.items()}
    return {name: summarize(life.episodes, life.schedule)["score"] for name, life in controls.items()}


def summarize(episodes: np.ndarray, schedule: Schedule) -> dict[str, Any]:
    """The score and each phase's metrics. Steps count toward the phase that they were taken in.

    Scores are over the steps of episodes that have ended, and None where there are none.
    """
    episodes = whole_episodes(episodes)
    starts, ends = episodes["start"], episodes["start"] + episodes["steps"]
    phases: list[dict[str, Any]] = []
    changed_good = changed_steps = 0
    for phase, begin in zip(schedule.phases, schedule.starts, strict=False):
        end = begin + phase.steps
        inside = ends.clip(begin, end) - starts.clip(begin, end)
        good_steps, steps = int(inside[episodes["good"]].sum()), int(inside.sum())
        if phase.condition.changed:
            changed_good, changed_steps = changed_good + good_steps, changed_steps + steps
        own = (starts >= begin) & (ends <= end)
        phases.append(
            {
                "condition": phase.condition.name,
                "steps": phase.steps,
                "recovery_steps": _recovery(episodes["good"][own], ends[own] - begin),
                "falls": int((episodes["fell"] & (ends > begin) & (ends <= end)).sum()),
                "score": 100 * good_steps / steps if steps else None,
                "heading_drift_deg": _drift(episodes["turn_deg"][own & episodes["good"]]),
            }
        )
    changed = [row for row, phase in zip(phases, schedule.phases, strict=True) if phase.condition.changed]
    return {
        "score": 100 * changed_good / changed_steps if changed_steps else None,
        "falls": int(episodes["fell"].sum()),
        "relearning_cost": _relearning_cost(changed),
        "phases": phases,
    }


def _recovery(good: np.ndarray, ends: np.ndarray) -> int | None:
    so_far = np.concatenate([[0], np.cumsum(good)])
    walking = np.flatnonzero(so_far[WINDOW:] - so_far[:-WINDOW] >= GOOD_IN_WINDOW)
    return int(ends[walking[0] + WINDOW - 1]) if len(walking) else None


def _drift(turns: np.ndarray) -> float | None:
    known = turns[~np.isnan(turns)]
    return float(np.abs(known).mean()) if len(known) else None


def _relearning_cost(phases: Sequence[Mapping[str, Any]]) -> float | None:
    """Steps outside good episodes when conditions come a second time, over those of their first time.

    None if no condition comes back, if nothing was lost the first time, or if no episode was good.
    """
    lost: dict[str, list[float]] = {}
    for row in phases:
        if row["score"] is not None:
            lost.setdefault(row["condition"], []).append(row["steps"] * (1 - row["score"] / 100))
    first, second = np.reshape([steps[:2] for steps in lost.values() if len(steps) > 1], (-1, 2)).sum(axis=0)
    return float(second / first) if first and any(row["score"] for row in phases) else None


def _add_forgetting(phases: list[dict[str, Any]], probes: list[dict[str, float]]) -> float | None:
    """Give each phase the points lost on every other condition since that one ended. Returns their mean."""
    when_it_ended: dict[str, float] = {}
    for row, scores in zip(phases, probes, strict=True):
        when_it_ended[row["condition"]] = scores[row["condition"]]
        row["forgetting"] = {
            name: when_it_ended[name] - now for name, now in scores.items() if name != row["condition"]
        }
    losses = [loss for row in phases for loss in row["forgetting"].values()]
    return float(np.mean(losses)) if losses else None


def _live(policy: Any, schedule: Any, seed: int, env_options: Mapping[str, Any]) -> Lifetime:
    life = Lifetime(Frozen(policy), schedule, seed, env_options=env_options)
    while not life.over:
        life.live_episode()
    life.learner.begin_episode()  # It may be the policy whose own life goes on.
    return life


def _share_good(life: Lifetime) -> float:
    return summarize(life.episodes, life.schedule)["phases"][0]["score"]
