"""What wrappers do to observations and actions, as torch modules to put around an actor."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from humanoid_agents.export.envs import copy_wrapper, is_a, wrappers
from humanoid_envs.adapters.shared import map_obs
from humanoid_envs.errors import InputError

_PROBE = 1 / 16  # Small enough to stay inside a clip, and large enough to show in float32.
_FAR = 1e6


class Stage(nn.Module):
    """`forward(x, *memory)` returns `(y, *memory)`. Memory is of shape (robots, size), and starts at zero."""

    memory_sizes: tuple[int, ...] = ()


def space_of(env: Any, kind: str) -> Any:
    """One robot's "observation" or "action" space, in any library's env."""
    vector = is_a(env, "VectorEnv")
    return getattr(env, f"single_{kind}_space" if vector else f"{kind}_space")


def stages_of(layers: list[Any]) -> tuple[list[Stage], list[Stage]]:
    """The stages before the actor and after it. A wrapper that has none is left to the check."""
    before: list[Stage] = []
    after: list[Stage] = []
    for layer in wrappers(layers):
        inner = vars(layer).get("venv", vars(layer).get("env"))
        takes, gives = space_of(inner, "observation"), space_of(layer, "observation")
        if is_a(layer, "VecFrameStack"):
            before.insert(0, _Stack(takes, gives, layer.stacked_obs.n_stack, repeat=False))
        elif is_a(layer, "FrameStackObservation"):
            before.insert(0, _Stack(takes, gives, layer.stack_size, repeat=layer.padding_type == "reset"))
        elif is_a(layer, "VecNormalize") and layer.norm_obs:
            before.insert(0, _normalizer(layer, takes, layer.clip_obs))
        elif is_a(layer, "NormalizeObservation"):
            before.insert(0, _normalizer(layer, takes, np.inf))
        elif is_a(layer, "ObservationWrapper", "VectorObservationWrapper"):
            before.insert(0, _fit(layer, "observation", takes, gives))
        elif is_a(layer, "ActionWrapper", "VectorActionWrapper"):
            after.append(_fit(layer, "action", space_of(layer, "action"), space_of(inner, "action")))
    return before, after


def _function(layer: Any, kind: str) -> Callable[[Any], Any]:
    """What a wrapper does to one robot's observation or action. Calling it leaves the wrapper as it is."""
    layer = copy_wrapper(layer, layer.env, {id(layer.unwrapped): layer.unwrapped})
    if is_a(layer, "VectorizeTransformObservation", "VectorizeTransformAction"):
        layer = layer.wrapper
    if not is_a(layer, "VectorEnv"):
        return getattr(layer, kind)

    def function(value: Any) -> Any:
        batch = map_obs(lambda part: np.repeat(part[None], layer.num_envs, 0), value)
        return map_obs(lambda part: part[0], getattr(layer, f"{kind}s")(batch))

    return function


def _flatten(space: Any, x: Any) -> Tensor:
    if isinstance(space, spaces.Dict):
        return torch.cat([x[key].flatten(1) for key in space], 1)
    return x.flatten(1)


def _unflatten(space: Any, x: Tensor) -> Any:
    if isinstance(space, spaces.Dict):
        parts = x.split([spaces.flatdim(part) for part in space.values()], 1)
        return {key: _unflatten(space[key], part) for key, part in zip(space, parts, strict=True)}
    return x.unflatten(1, space.shape)


class _Scale(Stage):
    """Each output is one of the inputs, scaled, shifted and clipped."""

    def __init__(self, takes: Any, gives: Any, source: np.ndarray, **terms: np.ndarray) -> None:
        super().__init__()
        self.takes, self.gives = takes, gives
        self.source = nn.Buffer(torch.tensor(source))
        self.centre, self.scale, self.offset, self.low, self.high = (
            nn.Buffer(torch.tensor(terms[name], dtype=torch.float32))
            for name in ("centre", "scale", "offset", "low", "high")
        )

    def forward(self, x: Any) -> tuple[Any]:
        picked = _flatten(self.takes, x).index_select(1, self.source)
        scaled = (picked - self.centre) * self.scale + self.offset
        return (_unflatten(self.gives, scaled.clamp(self.low, self.high)),)


def _normalizer(layer: Any, space: Any, clip: float) -> _Scale:
    """From the running moments of SB3's or Gymnasium's normaliser. SB3's may leave some keys alone."""
    moments = layer.obs_rms if isinstance(layer.obs_rms, dict) else {"": layer.obs_rms}
    columns = []
    part: Any
    for key, part in space.items() if isinstance(space, spaces.Dict) else [("", space)]:
        terms: Any = 0.0, 1.0, np.inf
        if key in moments:
            terms = moments[key].mean, 1 / np.sqrt(moments[key].var + layer.epsilon), clip
        columns.append([np.broadcast_to(term, part.shape).ravel() for term in terms])
    mean, scale, limit = np.concatenate(columns, 1)
    source = np.arange(len(mean))
    return _Scale(space, space, source, centre=mean, scale=scale, offset=0 * mean, low=-limit, high=limit)


def _fit(layer: Any, kind: str, takes: Any, gives: Any) -> _Scale:
    """Find out by probing what a wrapper's function does, and try the result on other values."""
    refusal = InputError(
        f"The wrapper {type(layer).__name__} does more to an {kind} than pick, scale, shift and clip, so it "
        "cannot go into the file. Make it part of the model, and give the model an env without it."
    )
    parts = [part for one in (takes, gives) for part in (one.values() if is_a(one, "Dict") else [one])]
    if not all(isinstance(part, spaces.Box) for part in parts):
        raise refusal
    function, size = _function(layer, kind), spaces.flatdim(takes)

    def probe(rows: np.ndarray) -> np.ndarray:
        results = (function(spaces.unflatten(takes, row)) for row in rows)
        return np.array([spaces.flatten(gives, result) for result in results], np.float64)

    offset, *ends = probe(np.outer([0, -_FAR, _FAR], np.ones(size)))
    gradient = (probe(_PROBE * np.eye(size)) - offset) / _PROBE
    source = np.abs(gradient).argmax(0)
    scale, (low, high) = gradient[source, np.arange(len(source))], np.sort(ends, 0)
    trials = np.random.default_rng(0).normal(size=(12, size)) * np.geomspace(0.1, 30, 12)[:, None]
    fitted = np.clip(trials[:, source] * scale + offset, low, high)
    from_elsewhere = (scale == 0) & (offset != 0)  # Such as a clock, or a part of the env's state.
    if from_elsewhere.any() or not np.allclose(fitted, probe(trials), rtol=1e-3, atol=1e-3):
        raise refusal
    return _Scale(takes, gives, source, centre=0 * scale, scale=scale, offset=offset, low=low, high=high)


class _Stack(Stage):
    """The latest frames, oldest first. Before an episode's start they are zeros, or repeat its first."""

    def __init__(self, takes: Any, gives: Any, frames: int, repeat: bool) -> None:
        super().__init__()
        self.takes, self.gives, self.frames, self.repeat = takes, gives, frames, repeat
        self.memory_sizes = (frames * spaces.flatdim(takes), 1)

    def forward(self, x: Any, past: Tensor, begun: Tensor) -> tuple[Any, Tensor, Tensor]:
        frame, frames = _flatten(self.takes, x)[:, None], past.unflatten(1, (self.frames, -1))
        if self.repeat:
            frames = torch.where(begun[:, None] > 0, frames, frame)
        frames = torch.cat([frames, frame], 1)[:, 1:]
        parts = self.takes.values() if isinstance(self.takes, spaces.Dict) else [self.takes]
        by_part = [part.flatten(1) for part in frames.split([spaces.flatdim(part) for part in parts], 2)]
        return _unflatten(self.gives, torch.cat(by_part, 1)), frames.flatten(1), begun.clamp(min=1)
