import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from humanoid_baselines.learners import frozen_sampling
from humanoid_envs import evaluate, load_policy
from humanoid_envs.locomotion.schedule import Schedule
from humanoid_envs.scoring import continual
from humanoid_envs.scoring.continual import ranked_schedule, summarize
from humanoid_envs.scoring.lifetime import EPISODE, Lifetime
from humanoid_envs.tasks.continual import G1


def episodes(lengths):
    """Episodes of 1,000 steps are good, and shorter ones falls."""
    rows = np.zeros(len(lengths), EPISODE)
    rows["steps"], rows["start"] = lengths, np.cumsum(lengths) - lengths
    rows["good"], rows["fell"] = rows["steps"] == 1000, rows["steps"] < 1000
    return rows


def lived(agent, schedule):
    life = Lifetime(agent, schedule, 0)
    while not life.over:
        life.live_episode()
    return life


def test_figures_of_a_lifetime_worked_out_by_hand():
    lengths = [1000, *[100] * 5, *[1000] * 8, 500, *[1000] * 12]
    result = summarize(episodes(lengths), Schedule("normal:400,ice:9600,normal:1000,ice:11000", G1))
    assert [(row["recovery_steps"], row["falls"]) for row in result["phases"]] == [
        (None, 0),
        (9100, 6),
        (None, 0),
        (10_000, 0),
    ]
    assert result["score"] == pytest.approx(100 * (600 + 8000 + 11_000) / 20_600)
    assert result["relearning_cost"] == 0  # Recovery took longer the second time, but nothing was lost.


def test_relearning_cost_compares_the_steps_lost_in_changed_conditions():
    def cost(*lengths):
        return summarize(episodes(lengths), Schedule("ice:2000,normal:1000,ice:3000", G1))["relearning_cost"]

    assert cost(500, 500, 1000, 500, 500, 250, 1000, 1000, 1000) == pytest.approx(250 / 1000, abs=0.001)
    assert cost(*[1000] * 6) is None and cost(*[500] * 12) is None


def test_heading_drift_is_that_of_good_episodes_and_counts_whole_turns():
    rows = episodes([1000, 500, 1000, 1000])
    rows["turn_deg"] = 10, 90, -30, np.nan
    assert summarize(rows, Schedule("ice:3500", G1))["phases"][0]["heading_drift_deg"] == 20
    life = Lifetime("do-nothing", "normal:41", 0)
    for step in life.episode():  # Carried round in the air, at 0.2 rad a step.
        life.env.unwrapped.physics["qpos"][0, 2:7] = 9, np.cos(0.1 * step), 0, 0, np.sin(0.1 * step)
    assert life.episodes["turn_deg"][0] == pytest.approx(np.degrees(8), abs=15)


def test_pretrained_gait_holds_its_heading():
    life = lived("g1-walk", "normal:3000")
    assert life.episodes["good"].all() and np.abs(life.episodes["turn_deg"]).max() < 20


def test_episode_that_the_lifetime_cuts_short_is_no_failure():
    life = lived("g1-walk", "normal:1100")
    assert life.episodes["steps"].tolist() == [1000, 100] and life.episodes["good"][0]
    assert summarize(life.episodes, life.schedule)["phases"][0]["score"] == 100
    assert continual.learning_curve(life.episodes) == [(1100, 100)]

    rows = episodes([250, 1000, 900])
    schedule = Schedule("ice:2000,backpack:150", G1)
    assert summarize(rows, schedule)["score"] == 100 * 1000 / 2150  # A fall at the very end counts.
    rows["fell"][-1] = False
    result = summarize(rows, schedule)
    assert [result["score"], *(row["score"] for row in result["phases"])] == [80, 80, None]


def test_forgetting_is_the_loss_since_a_condition_ended():
    phases = [{"condition": name} for name in ("ice", "backpack", "ice")]
    mean = continual._add_forgetting(
        phases, [{"ice": 80}, {"ice": 20, "backpack": 100}, {"ice": 90, "backpack": 80}]
    )
    assert [row["forgetting"] for row in phases] == [{}, {"ice": 60}, {"backpack": 20}] and mean == 40


@given(st.integers(0, 10**6))
def test_ranked_schedule_keeps_its_rules(seed):
    phases = ranked_schedule(seed)
    names, changes = (
        [phase.condition.name for phase in phases],
        {phase.condition.name: phase.condition for phase in phases},
    )
    assert sum(phase.steps for phase in phases) == 1_200_000
    assert all(60_000 <= phase.steps <= 140_000 for phase in phases)
    assert names[1::2] == ["normal"] * 6
    assert sorted(names[0:6:2]) == sorted(names[6::2]) == ["backpack", "ice", "injured_leg"]
    assert 0.11 <= changes["ice"].friction <= 0.15 and 10 <= changes["backpack"].loads[0].mass <= 18
    assert 0.14 <= np.sort(changes["injured_leg"].torque_fractions(G1))[5] <= 0.2
    assert phases == ranked_schedule(seed) != ranked_schedule(seed + 1)


def test_marching_on_the_spot_is_not_good():
    class Hesitant:
        """Shows the walker a forward speed that is too high, so that it hangs back."""

        walker = load_policy("g1-walk")

        def __call__(self, obs):
            return self.walker(obs + 0.45 * (np.arange(50) == 0))

    (episode,) = lived(Hesitant(), "normal:1000").episodes
    assert episode["speed"] < 0.3 and not episode["fell"] and not episode["good"]


@pytest.mark.parametrize("condition", ["ice", "injured_leg", "backpack"])
def test_pretrained_gait_falls_in_each_changed_condition(condition):
    for agent in (frozen_sampling, "g1-walk"):  # With noise, and without.
        fell = lived(agent, [(condition, 2000)]).episodes["fell"]
        assert fell.sum() >= 3 and fell[:-1].all()


def test_stream_fast_walks_again_and_beats_its_controls(monkeypatch):
    monkeypatch.setattr(continual, "PROBE_STEPS", 1000)
    monkeypatch.setattr(continual, "CONTROL_STEPS", 3000)
    result = evaluate("continual", "stream-fast", schedule="injured_leg:50000")
    assert result["phases"][0]["recovery_steps"] is not None
    assert result["score"] > 40 > max(result["score_frozen_mean"], result["score_frozen_sampling"])


def test_learner_sees_each_transition_once_and_nothing_else():
    class Recorder:
        def __init__(self, observation_space, action_space, seed):
            self.seen = []

        def act(self, obs):
            return np.zeros(12)

        def update(self, *transition):
            self.seen.append(transition)

        def frozen(self):
            return self.act

    life = lived(Recorder, "normal:200")
    seen = life.learner.seen
    assert len(seen) == 200 and sum(row[4] for row in seen) == life.episodes["fell"].sum() > 0
    assert all(np.array_equal(a[3], b[0]) != a[4] for a, b in zip(seen, seen[1:], strict=False))  # noqa: RUF007
