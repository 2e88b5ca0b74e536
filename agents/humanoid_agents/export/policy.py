"""Another library's trained policy as one of our policy files."""

import copy
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor, nn

from humanoid_agents.export.actors import Actor, actor_of, restoring
from humanoid_agents.export.envs import env_of, replicate, resolve, wrappers
from humanoid_agents.export.wrappers import Stage, space_of, stages_of
from humanoid_agents.onnx_graph import write_policy
from humanoid_envs.adapters.shared import map_obs
from humanoid_envs.errors import InputError
from humanoid_envs.files import atomic
from humanoid_envs.policies import OnnxPolicy
from humanoid_envs.policies.modules import evaluating

OPSET = 18  # The lowest that torch's exporter writes.
TOLERANCE = 1e-3
EPISODES, STEPS, ROBOTS = 2, 16, 4  # The most that the check looks at.

Episode = list[tuple[Any, np.ndarray]]  # Batches of what our env gave, and the actions that it got for them.


def export_policy(model: Any, env_id: Any = None, path: str | Path | None = None, **env_options: Any) -> Path:
    """Write the deterministic action of an SB3 model, an rsl_rl runner or actor, or a torch module as ONNX.

    `env_id` is an id, with `env_options`, or an env. A model that has its own needs none:
    `export_policy(model, path)`. The env's wrappers and the model's memory go into the file. It is kept only
    if, from the env's raw observations, it gives the actions that the env gets from the model.
    """
    if path is None:
        if not isinstance(env_id, str | Path) or Path(env_id).suffix.lower() != ".onnx":
            raise InputError('Say where the file goes, as in export_policy(model, "policy.onnx").')
        env_id, path = None, env_id
    own = env_of(model)
    layers, description = resolve(own, env_id, env_options)
    actor = actor_of(model, layers, has_env=own is not None or not isinstance(env_id, str))
    before, after = stages_of(layers)
    with _tracing(), evaluating(actor):
        episodes = []
        for seed in range(EPISODES):
            with restoring(actor.module):
                episodes.append(_play(actor, replicate(layers), seed))
        policy = _Policy([*before, actor, *after], layers[-1]).to(actor.device)
        graph = _trace(policy, actor, obs=episodes[0][0][0])
    with atomic(Path(path)) as temporary:
        write_policy(temporary, graph, description)
        _check(OnnxPolicy(temporary), episodes, layers)
    return Path(path)


@contextmanager
def _tracing() -> Iterator[None]:
    """Quiet, and without the checks of distributions, which depend on data and so cannot be traced."""
    distribution, log = torch.distributions.Distribution, logging.getLogger("torch.onnx")
    validated, level = distribution._validate_args, log.level
    distribution.set_default_validate_args(False)
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        distribution.set_default_validate_args(validated)
        log.setLevel(level)


def _play(actor: Actor, layers: list[Any], seed: int) -> Episode:
    """The start of an episode, played as in training, and seen from beneath all the wrappers."""
    env, native = layers[0], layers[-1]
    episode, single = _listen(native), isinstance(env, gym.Env)
    if isinstance(env, gym.Env | gym.vector.VectorEnv):
        obs = env.reset(seed=seed)[0]
    else:
        env.seed(seed)
        obs = env.reset()
    shape = space_of(env, "action").shape
    for step in range(STEPS):
        batch = map_obs(lambda part: part[None], obs) if single else obs
        try:
            if step == 0:
                actor.find_memory(batch)
                actor.begin(1 if single else env.num_envs)
            action = actor.act(batch)
        except (RuntimeError, TypeError, KeyError, IndexError, AttributeError) as error:
            raise InputError(f"The model cannot take observations of {native.env_id}: {error}") from error
        if action.shape[1:] != shape or not np.isfinite(action).all():
            raise InputError(
                f"{native.env_id} needs finite actions of shape {shape}. The model's have shape "
                f"{action.shape[1:]}, and {np.count_nonzero(~np.isfinite(action))} values that are not finite."
            )
        obs = env.step(action[0] if single else action)[0]
        if "step" not in vars(native):
            break
    return episode


def _listen(native: Any) -> Episode:
    """Record what passes in and out of an env, by shadowing its `step` until a watched robot's episode ends."""
    episode: Episode = []
    latest, bounds, reset, step = [None], space_of(native, "action"), native.reset, native.step

    def rows(values: Any) -> np.ndarray:
        return np.array([values] if isinstance(native, gym.Env) else values[:ROBOTS])

    def on_reset(**arguments: Any) -> Any:
        obs, info = reset(**arguments)
        if not episode:
            latest[0] = map_obs(rows, obs)
        return obs, info

    def on_step(action: Any) -> Any:
        episode.append((latest[0], rows(action).clip(bounds.low, bounds.high)))
        obs, _, terminated, truncated, _ = result = step(action)
        latest[0] = map_obs(rows, obs)
        if rows(terminated | truncated).any():
            del native.step
        return result

    native.reset, native.step = on_reset, on_step
    return episode


class _Policy(nn.Module):
    """Stages in a row, with one positional input for each part of the observation and of their memory."""

    def __init__(self, stages: list[Stage], native: Any) -> None:
        super().__init__()
        self.stages = nn.ModuleList(stages)
        self.memory_sizes = [size for stage in stages for size in stage.memory_sizes]
        observations, actions = space_of(native, "observation"), space_of(native, "action")
        self.keys = list(observations) if isinstance(observations, gym.spaces.Dict) else []
        self.low, self.high = (nn.Buffer(torch.tensor(bound)) for bound in (actions.low, actions.high))

    def forward(self, inputs: list[Tensor]) -> tuple[Tensor, ...]:
        rest, memory = iter(inputs), []
        x: Any = {key: next(rest) for key in self.keys} if self.keys else next(rest)
        stage: Any
        for stage in self.stages:
            x, *kept = stage(x, *islice(rest, len(stage.memory_sizes)))
            memory += kept
        return torch.clamp(x, self.low, self.high), *memory


def _trace(policy: _Policy, actor: Actor, obs: Any) -> Any:
    obs = actor.tensors(map_obs(lambda batch: batch[[0] * 3], obs))  # A batch of one would be taken as fixed.
    inputs = [obs[key] for key in policy.keys] or [obs]
    inputs += [torch.zeros(3, size, device=actor.device) for size in policy.memory_sizes]
    memory, batch = [f"memory_{i}" for i in range(len(policy.memory_sizes))], torch.export.Dim("batch")
    try:
        program = torch.onnx.export(
            policy.eval(),
            (inputs,),
            input_names=[*(policy.keys or ["obs"]), *(f"{name}_in" for name in memory)],
            output_names=["action", *(f"{name}_out" for name in memory)],
            dynamic_shapes=([{0: batch} for _ in inputs],),
            opset_version=OPSET,
            verbose=False,
        )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise InputError(f"torch cannot export this model to ONNX: {cause}") from error
    assert program is not None
    graph = program.model_proto
    for part in (graph.graph, *graph.graph.node):
        del part.metadata_props[:]  # Stack traces, with the paths of the user's files.
    return graph


def _check(policy: OnnxPolicy, episodes: list[Episode], layers: list[Any]) -> None:
    """The file runs for the first robot alone, and for a batch with one more row than the model saw."""
    alone, differences = copy.copy(policy), []
    for episode in episodes:
        policy.reset()
        alone.reset()
        for obs, action in episode:
            padded = map_obs(lambda batch: np.concatenate([batch, 1 - batch[:1]]), obs)
            first = alone(map_obs(lambda batch: batch[0], obs))
            differences += [np.abs(policy(padded)[:-1] - action).max(), np.abs(first - action[0]).max()]
    if not (difference := np.max(differences)) <= TOLERANCE:
        names = ", ".join(type(layer).__name__ for layer in wrappers(layers))
        raise InputError(
            f"The exported policy differs from the model by {difference:.3g}, so it was not written. "
            "The model must give its mean action, with no mixing of a batch's rows, and its memory must start at zero."
            + (
                f" Or one of its wrappers ({names}) makes a change that must be part of the model."
                if names
                else ""
            )
        )
