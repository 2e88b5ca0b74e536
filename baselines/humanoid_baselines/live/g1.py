"""The G1 scene: a lifetime whose conditions are chosen by hand."""

import math
from collections import deque
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from humanoid_agents.streaming.learner import StreamAC
from humanoid_agents.streaming.recall import StreamRecall
from humanoid_baselines.learners import stream_fast, stream_recall
from humanoid_baselines.live import charts
from humanoid_baselines.live.contexts import Contexts
from humanoid_baselines.live.controls import Choice, Controls, spoken
from humanoid_baselines.live.saves import Saves
from humanoid_baselines.live.scene import REPORT_SECONDS
from humanoid_baselines.live.stage import Pose, Stage
from humanoid_baselines.views.lifetime import band
from humanoid_envs.archive import read_arrays
from humanoid_envs.errors import InputError
from humanoid_envs.locomotion.conditions import CONDITIONS
from humanoid_envs.physics.scene import CONTROL_DT
from humanoid_envs.physics.snapshot import Snapshot
from humanoid_envs.policies import WEIGHTS_FILE, load_weights, locate
from humanoid_envs.scoring.continual import GOOD_IN_WINDOW, WINDOW
from humanoid_envs.scoring.lifetime import Frozen, Lifetime
from humanoid_envs.stateful import Arrays, section

RECALL, FAST = "stream-recall", "stream-fast"
LEARNERS = {RECALL: stream_recall, FAST: stream_fast}
SETTLING_STEPS = 3000  # On the normal floor, or `stream-recall` could not tell an early click from it.
PLOT_SECONDS = 40
STEADY_SECONDS = 5  # A robot that has kept its feet for so long is no longer falling.
SLOTS = round(PLOT_SECONDS / REPORT_SECONDS)
ICONS = {
    "normal": "walk",
    "ice": "snowflake",
    "injured_leg": "bandage",
    "backpack": "backpack",
    "slope": "mountain",
    "wind": "wind",
    "delay": "clock",
}
CHOSEN, OTHER, PLAIN = (23, 80, 172), (216, 228, 246), (236, 238, 241)  # Colours of buttons.
NO_FILE, FILES_LISTED = "a saved agent…", 50

HINT = "Learning takes many falls. Tick Max speed to get through them."


class Sample(NamedTuple):
    """Means since the sample before. The learner's two are NaN while it does not learn."""

    episode_seconds: float
    td_error: float
    optimizer_push: float
    band: str
    recognised: str  # The band of the condition that the learner takes this for.


class G1Scene:
    """Whatever replaces the learner saves it first."""

    _contexts: Contexts | None
    _unsettled: bool

    def __init__(
        self, stage: Stage, controls: Controls, saves: Saves, seed: int, weights: str | None
    ) -> None:
        self._stage, self._saves, self._seed = stage, saves, seed
        self._life = Lifetime(stream_fast, "normal", seed, remember=1)
        self._env = self._life.env.unwrapped
        self.learner = self._life.learner = self._new_learner(weights, RECALL)
        self.hurries, self._learning, self._unsaved = False, True, False
        self.steps = self._falls = self._episode_steps = self._fell_at = 0
        self._good: deque[bool] = deque(maxlen=WINDOW)  # The latest episodes in this condition.
        self._ended: deque[int] = deque(maxlen=10_000)  # Lengths of episodes since the last sample.
        self._length, self._updates, self._td_error, self._push = 0.0, 0, 0.0, 0.0
        self._samples: deque[Sample] = deque(maxlen=SLOTS)
        self._episode: Iterator[int] = self._life.episode()
        self._add_controls(controls)
        self._learned_in = "normal"  # The condition of the latest update, which names a saved file.
        self._take_over(weights)

    def _add_controls(self, controls: Controls) -> None:
        gui = controls.gui
        self._buttons = {
            name: gui.add_button(spoken(name).capitalize(), icon=ICONS.get(name), color=OTHER)  # type: ignore[arg-type]
            for name in CONDITIONS
        }
        self._buttons["normal"].color = CHOSEN
        for name, button in self._buttons.items():
            controls.on_click(button, partial(self.set_condition, name), group="condition")
        self._learners = Choice(controls, "Learner", partial(self.replace_learner, None))
        controls.on_value(gui.add_checkbox("Learning", True), self.set_learning)
        controls.on_value(gui.add_checkbox("Max speed", False), partial(setattr, self, "hurries"))
        controls.on_click(gui.add_button("Save what it has learned", color=PLAIN), self._save_clicked)
        controls.on_click(gui.add_button("Back to the pretrained agent", color=PLAIN), self.replace_learner)
        self._files: Any = gui.add_dropdown("Go on from", self._file_names())
        controls.on_value(self._files, self._file_chosen)
        self._hint = gui.add_html(charts.note(HINT), visible=False)

    def set_condition(self, name: str) -> None:
        if name == self._env.condition.name:
            return
        self._env.set_condition(name)
        self._count_afresh()
        for key, button in self._buttons.items():
            button.color = CHOSEN if key == name else OTHER

    def set_learning(self, on: bool) -> None:
        self._learning = on
        self._life.learner = self.learner if on else Frozen(self.learner.act)

    def replace_learner(self, weights: Path | None = None, name: str | None = None) -> str:
        """Go on from a weights file, or else from the pretrained agent."""
        learner, saved = self._new_learner(weights, name or self._name), self.save()
        self.learner = learner
        self.set_learning(self._learning)
        self._take_over(weights)
        kept = f" The one before is kept as {saved}." if saved else ""
        return f"Now running {self._agent}.{kept}"

    def save(self) -> Path | None:
        """Write a new weights file, unless nothing has been learned since the last."""
        if not self._unsaved:
            return None
        weights = self.learner.weights()
        if not _finite(weights):
            self._unsaved = False
            raise InputError("The agent has diverged, so it was not saved. Go back to the pretrained agent.")
        header = self._env.describe() | {"agent": self._name, "steps": self.steps}
        header |= {"contexts": self._contexts.names} if self._contexts else {}
        try:
            path = self._saves.add(weights, self._learned_in, header)
        except OSError as error:
            raise InputError(
                f"The agent could not be saved in {self._saves.folder}: {error.strerror}."
            ) from None
        self._unsaved, self._files.options = False, self._file_names()
        return path

    def enter(self) -> None:
        self._stage.aim((1.3, -2.5, 1.25), 0.62)

    def snapshot(self) -> Snapshot:
        return self._env.task.snapshot()

    def step(self) -> None:
        if self._unsettled:  # Not before, so that the page is up while kernels compile.
            self.learner.set_weights(self._settled_weights)
            self._unsettled = False
        steps = next(self._episode, None)
        if steps is None:
            self._next_episode()
            steps = next(self._episode)
        self._episode_steps = steps
        self.steps += 1
        if self._learning:
            self._unsaved, self._learned_in = True, self._env.condition.name
            self._updates += 1
            self._td_error += abs(self.learner.td_error)
            self._push += self.learner.optimizer_push
            if self._contexts:
                self._contexts.note(self._learned_in)

    def draw(self) -> None:
        self._stage.pose(Pose.of(self.snapshot()))

    def sample(self) -> None:
        # Between two ends, the episode under way counts once it has outlasted the last.
        self._length = float(np.mean(self._ended)) if self._ended else max(self._length, self._episode_steps)
        updates, colour = self._updates or math.nan, band(self._env.condition.name)
        means = self._length * CONTROL_DT, self._td_error / updates, self._push / updates
        recognised = band(self._contexts.active) if self._contexts and self._learning else "none"
        self._samples.append(Sample(*means, colour, recognised))
        self._ended.clear()
        self._updates, self._td_error, self._push = 0, 0.0, 0.0

    def status(self, rate: float) -> str:
        falling = self._falls > 0 and (self.steps - self._fell_at) * CONTROL_DT < STEADY_SECONDS
        self._hint.visible = falling and self._learning and not self.hurries
        if not self.steps:
            doing, colour = "starting…", charts.GREY
        elif not self._falls:
            doing, colour = "walking", charts.BLUE
        elif len(self._good) == WINDOW and sum(self._good) >= GOOD_IN_WINDOW:
            doing, colour = "walking again", charts.GREEN
        elif falling:
            doing, colour = "learning to walk" if self._learning else "falling, not learning", charts.RED
        else:
            doing, colour = "on its feet", charts.BLUE
        values = {"steps": f"{self.steps:,}", "steps a second": f"{rate:,.0f}", "falls": f"{self._falls:,}"}
        if contexts := self._contexts:
            known = "something new" if self.steps and contexts.is_new else spoken(contexts.active)
            values |= {
                "recognised": known if self._learning else "off",
                "gaits kept": f"{len(contexts.names)}",
            }
        headline = f"{spoken(self._env.condition.name).capitalize()}: {doing}"
        return charts.status(headline, colour, values) + charts.note(f"Started from {self._agent}.")

    def plots(self) -> str:
        *columns, bands, recognised = (
            zip(*self._samples, strict=True) if self._samples else [()] * len(Sample._fields)
        )
        titles = "Episode length, s", "TD error, absolute", "Optimizer push"
        lines = (
            charts.line(title, values, SLOTS, f"{PLOT_SECONDS} s", bands)
            for title, values in zip(titles, columns, strict=True)
        )
        rows = {"true": bands, "its own": recognised}
        strips = charts.strips("Condition", rows, SLOTS, f"{PLOT_SECONDS} s") if self._contexts else ""
        return strips + "".join(lines) + charts.legend({spoken(name): band(name) for name in CONDITIONS})

    @cached_property
    def _settled_weights(self) -> Arrays:
        life: Any = Lifetime(stream_recall, f"normal:{SETTLING_STEPS}", self._seed)
        while not life.over:
            life.live_episode()
        return life.learner.weights()

    def _next_episode(self) -> None:
        for episode in self._life.episodes:
            self._ended.append(int(episode["steps"]))
            if episode["fell"]:
                self._falls, self._fell_at = self._falls + 1, self.steps
            self._good.append(bool(episode["good"]))
        self._episode = self._life.episode()

    def _take_over(self, source: str | Path | None) -> None:
        """Name the agent. A saved one goes on in the condition that it learned in, or it would unlearn that."""
        self._agent = Path(source).name if source else "the pretrained agent"
        header = read_arrays(locate(source, WEIGHTS_FILE), "weights")[1] if source else {}
        self._name, self._contexts, self._unsettled = FAST, None, False
        if isinstance(self.learner, StreamRecall):
            self._name, self._unsettled = RECALL, not source
            self._contexts = Contexts(self.learner, header.get("contexts") if source else ["normal"])
        self._learners.show(list(LEARNERS), self._name)
        if (condition := str(header.get("condition"))) in CONDITIONS:
            self.set_condition(condition)
        self._count_afresh()

    def _count_afresh(self) -> None:
        self._falls = 0
        self._good.clear()

    def _new_learner(self, source: str | Path | None, name: str) -> StreamAC:
        """A file goes on in the learner that it came from, whatever the `name`."""
        if source is not None:
            weights = load_weights(source)
            name = RECALL if section("recall", weights) else FAST
        learner = LEARNERS[name](self._env.observation_space, self._env.action_space, self._seed)
        if source is not None:
            try:
                learner.set_weights(weights)
            except InputError as error:
                raise InputError(f"{source}: not the weights of a G1 learner. {error}") from None
            if not _finite(weights | {"action": learner.mean_action(weights["obs_norm.mean"])}):
                raise InputError(f"{source}: these weights give NaN or infinity. Start from another file.")
        return learner

    def _save_clicked(self) -> str:
        path = self.save()
        return f"Saved as {path}." if path else "It has learned nothing that is not saved already."

    def _file_names(self) -> list[str]:
        return [NO_FILE, *self._saves.names()[:FILES_LISTED]]

    def _file_chosen(self, name: str) -> str | None:
        self._files.value = NO_FILE
        return self.replace_learner(self._saves.folder / name) if name in self._files.options[1:] else None


def _finite(arrays: dict[str, np.ndarray]) -> bool:
    return all(np.isfinite(array).all() for array in arrays.values())
