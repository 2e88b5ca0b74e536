"""Telling conditions apart by the errors of small dynamics models, one for each context.

A model is a linear-Gaussian prediction of the next observation, for each phase of the gait. It is fitted by least
squares from the running second moments of z = (1, obs, action, next_obs), so no transition is kept. Two CUSUM
tests (Page, 1954) watch the errors: whether another model is better, and whether the active one is wrong.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from humanoid_agents.streaming.config import RecallConfig
from humanoid_agents.streaming.kernels import inner, matvec
from humanoid_envs.errors import InputError
from humanoid_envs.kernels import bind, kernel, without_cache
from humanoid_envs.stateful import Stateful

RIDGE = 1e-3
UNFITTED = 50.0  # The log variance of a model without enough data. It loses against any other.
LEAST_WEIGHT = 0.02  # A transition that would count for less in a model is not worth the time.
SEARCH_STEPS = 1000  # So long after an alarm, the search for a context that fits is over.
MARGIN, MOST_EVIDENCE = 0.2, 2.0  # On one step's log ratio of two models' errors.
# While the active model's error is less, evidence counts for so little. A few steps on ice without a slip also
# fit the normal floor's model, and are no reason to change gait.
CALM_ERROR, CALM_EVIDENCE = -0.6, 0.2
RECENT_STEPS = 100  # The time constant of recent means.
PRETRAINED = -1  # In place of a context, as the source of a new one's weights.
NOTHING, REFIT, SWITCH, ALARM = range(4)  # What `_watch` asks for.

STATUS = np.dtype([("active", "i8"), ("known", "i8"), ("steps", "i8"), ("alarm_step", "i8")])
CONTEXT = np.dtype(
    [
        ("age", "i8"),  # Steps for which it has been active.
        ("settled", "i8"),  # Whether it may raise an alarm. Until then, its model takes in every step.
        ("last_step", "i8"),  # At which it was active, and not surprised.
        ("rejected", "i8"),  # Whether it has raised an alarm in this search.
        ("error", "f8"),  # The log of the latest squared error, in units of the model's usual one.
        ("loss", "f8"),  # The same in units that all models share: their negative log-likelihood.
        ("evidence", "f8"),  # The CUSUM of its lead in loss over the active model.
        ("surprise", "f8"),  # The CUSUM of its error over the `tolerance`, while it is active.
        ("recent_loss", "f8"),
        ("recent_error", "f8"),  # While it was active.
    ]
)


class Recogniser(Stateful):
    """Call `observe` whenever the arrays of `transition`, which are (obs, action, next_obs), hold a new one."""

    STATE = ("status", "contexts", "_moments", "_unfitted", "_filters", "_log_variances")

    def __init__(self, transition: tuple[np.ndarray, ...], config: RecallConfig) -> None:
        self.config, self._transition = config, transition
        size = transition[0].size
        self._predicted = np.array(config.predicted or range(size))
        if self._predicted.max() >= size or (config.phases > 1 and size < 2):
            raise InputError(f"stream.recall: `predicted` or `phases` does not fit {size} observations.")
        self._inputs, outputs = 1 + size + transition[1].size, len(self._predicted)
        models, length = (config.contexts, config.phases), self._inputs + outputs
        self.status, self.contexts = np.zeros(1, STATUS), np.zeros(config.contexts, CONTEXT)
        self.status["known"] = 1
        self._moments = np.zeros((*models, length, length))  # Lower triangles. The corner counts the data.
        self._unfitted = np.zeros(models)  # How much of that count came after the last fit.
        self._filters = np.zeros((*models, outputs * length), np.float32)  # From z to whitened errors.
        self._log_variances = np.full(models, UNFITTED)

    @property
    def active(self) -> int:
        return int(self.status["active"][0])

    @property
    def known(self) -> int:
        return int(self.status["known"][0])

    def observe(self, weight: float, learns: bool = True) -> int | None:
        """After a change of context, returns the source of its weights: itself, unless it is new.

        The transition counts in the active model with `weight`, and in full until that has settled.
        """
        request = self._watch(weight, learns)
        if request == NOTHING:
            return None
        if request == REFIT:
            self._refit()
            return None
        if request == SWITCH:
            return self._enter(int(self.contexts["evidence"].argmax()))
        return self._search(learns)

    def _search(self, may_add: bool) -> int:
        """Try the next context. A model knows only its own gait well, so each is judged while that drives."""
        contexts = self.contexts[: self.known]
        contexts["rejected"][self.active], contexts["surprise"][self.active] = 1, 0
        self.status["alarm_step"] = self.status["steps"]
        best = int(np.lexsort((contexts["recent_loss"], contexts["rejected"]))[0])
        if not contexts["rejected"][best]:
            return self._enter(best)
        contexts["rejected"] = 0
        if not may_add:
            return self._enter(best)
        nearest = int(contexts["recent_error"].argmin())
        source = nearest if contexts["recent_error"][nearest] < self.config.near else PRETRAINED
        new = self.known if self.known < len(self.contexts) else int(contexts["last_step"].argmin())
        self.status["known"] = max(self.known, new + 1)
        self.contexts[new] = self._moments[new] = self._unfitted[new] = self._filters[new] = 0
        self._log_variances[new] = UNFITTED
        self._enter(new)
        return source

    def _enter(self, context: int) -> int:
        self.status["active"], self.contexts["evidence"] = context, 0
        return context

    def _refit(self) -> None:
        """The last rows of the inverse Cholesky factor of the moments subtract the prediction, and whiten."""
        model = self.active, int(self._unfitted[self.active].argmax())
        moments, inputs = self._moments[model], self._inputs
        moments *= min(1, self.config.memory / self.config.phases / moments[0, 0])
        self._unfitted[model], count = 0, moments[0, 0]
        if count > 1.5 * inputs:
            factor = np.linalg.cholesky(moments + RIDGE * np.eye(len(moments)))
            rows = np.linalg.inv(factor)[inputs:] * (count - inputs) / math.sqrt(count)  # Allows for overfit.
            self._filters[model] = rows.ravel()
            self._log_variances[model] = -2 * np.log(rows[:, inputs:].diagonal()).mean()

    @cached_property
    def _watch(self) -> Callable[..., int]:
        config, transition = self.config, tuple(array.ravel() for array in self._transition)
        scratch = np.zeros(self._moments.shape[-1], np.float32), np.zeros(len(self._predicted), np.float32)
        models = self._moments, self._unfitted, self._filters, self._log_variances
        limits = config.young_steps, config.evidence, config.tolerance, config.surprise
        arguments = transition, self._predicted, scratch, models, self.status, self.contexts, limits
        return bind(_watch, arguments, 0.0, True)

    def __getstate__(self) -> dict[str, Any]:
        return without_cache(self)


@kernel
def _watch(bound: Any, weight: float, learns: bool) -> int:
    (obs, action, next_obs), predicted, (z, errors), models, statuses, contexts, limits = bound.arguments
    moments, unfitted, filters, log_variances = models
    young_steps, enough_evidence, tolerance, enough_surprise = limits
    status, phases = statuses[0], unfitted.shape[1]
    active, known = status["active"], status["known"]
    own, phase = contexts[active], _phase(obs, phases)
    _gather(obs, action, next_obs, predicted, z)
    for k in range(known):
        contexts[k]["error"] = _log_error(filters[k, phase], z, errors)
        contexts[k]["loss"] = contexts[k]["error"] + log_variances[k, phase]
    status["steps"] += 1
    own["age"] += 1
    if not learns or own["settled"]:
        own["surprise"] = max(0.0, own["surprise"] + min(max(own["error"] - tolerance, -1.0), 1.0))
    if not own["surprise"]:
        own["last_step"] = status["steps"]

    request = NOTHING
    weight = weight if own["settled"] else 1.0
    if learns and weight > LEAST_WEIGHT and own["surprise"] < enough_surprise / 2:
        weight *= min(1.0, math.exp(-own["error"]))  # Huber's weights, or falls would be all that it fits.
        _add_outer(moments[active, phase], z, weight)
        unfitted[active, phase] += weight
        if unfitted[active, phase] > len(z) / 4:
            request = REFIT
    if learns and own["age"] < young_steps / 2:
        return request

    own["recent_error"] += (own["error"] - own["recent_error"]) / RECENT_STEPS
    for k in range(known):
        other = contexts[k]
        other["recent_loss"] += (other["loss"] - other["recent_loss"]) / RECENT_STEPS
        other["rejected"] *= status["steps"] < status["alarm_step"] + SEARCH_STEPS
        if k != active:
            other["surprise"] = max(0.0, other["surprise"] - enough_surprise / SEARCH_STEPS)
        lead = min(max(own["loss"] - other["loss"] - MARGIN, -MOST_EVIDENCE), MOST_EVIDENCE)
        if own["error"] < CALM_ERROR:
            lead *= CALM_EVIDENCE
        other["evidence"] = 0.0 if other["rejected"] else max(0.0, other["evidence"] + lead)
        if other["evidence"] > enough_evidence:
            request = SWITCH
    return ALARM if own["surprise"] > enough_surprise else request


@inner
def _phase(obs: np.ndarray, phases: int) -> int:
    if phases == 1:
        return 0
    return int((math.atan2(obs[-2], obs[-1]) / math.tau + 1.001) * phases) % phases  # Off the clock's ticks.


@inner
def _gather(
    obs: np.ndarray, action: np.ndarray, next_obs: np.ndarray, predicted: np.ndarray, z: np.ndarray
) -> None:
    z[0] = 1
    for i in range(len(obs)):
        z[1 + i] = obs[i]
    for i in range(len(action)):
        z[1 + len(obs) + i] = action[i]
    for i in range(len(predicted)):
        z[len(z) - len(predicted) + i] = next_obs[predicted[i]]


@inner
def _log_error(matrix: np.ndarray, z: np.ndarray, errors: np.ndarray) -> float:
    matvec(matrix, z, errors)
    total = 1e-6
    for error in errors:
        total += error * error
    return math.log(total / len(errors))


@inner
def _add_outer(lower: np.ndarray, z: np.ndarray, weight: float) -> None:
    for i in range(len(z)):
        row, factor = lower[i], weight * z[i]
        for j in range(i + 1):
            row[j] += factor * z[j]
