"""Another library's trained policy as one of our policy files."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor, nn

from humanoid_agents.export_actors import Actor, actor_of
from humanoid_agents.onnx_graph import write_policy
from humanoid_envs.adapters.shared import map_obs
from humanoid_envs.errors import InputError, unknown
from humanoid_envs.files import atomic
from humanoid_envs.policies import OnnxPolicy
from humanoid_envs.registry import TASKS

OPSET = 18  # The lowest that torch's exporter writes.
TOLERANCE = 1e-3


def export_policy(model: Any, env_id: str, path: str | Path) -> Path:
    """Write the deterministic action of an SB3 model, an rsl_rl actor or a torch module as one ONNX file.

    A module maps a batch of raw observations, a tensor or a dict of them, to actions. The file is kept only
    if it gives the model's own actions on observations from the env.
    """
    path, env_id = Path(path), env_id.removeprefix("humanoid_envs:")
    if env_id not in TASKS:
        raise unknown("env", env_id, TASKS)
    with closing(gym.make_vec(env_id, 4, num_threads=1)) as envs:
        native: Any = envs.unwrapped
        obs, actions = _observations(envs), native.single_action_space
        actor = actor_of(model, envs.single_observation_space)
    with _evaluating(actor.module):
        try:
            with _full_precision():
                expected = actor.reference(obs)
        except (RuntimeError, TypeError, KeyError) as error:
            raise InputError(f"The model cannot take observations of {env_id}: {error}") from error
        if expected.shape[1:] != actions.shape or not np.isfinite(expected).all():
            raise InputError(
                f"{env_id} needs finite actions of shape {actions.shape}. The model's have shape "
                f"{expected.shape[1:]}, and {np.count_nonzero(~np.isfinite(expected))} values that are not finite."
            )
        graph = _trace(actor, obs, actions)
    with atomic(path) as temporary:
        write_policy(temporary, graph, native.describe())
        _check(OnnxPolicy(temporary), obs, expected.clip(actions.low, actions.high))
    return path


def _observations(envs: gym.vector.VectorEnv) -> Any:
    envs.action_space.seed(0)
    seen = [envs.reset(seed=0)[0], *(envs.step(envs.action_space.sample() / 2)[0] for _ in range(15))]
    return map_obs(lambda *batches: np.concatenate(batches), *seen)


@contextmanager
def _evaluating(module: nn.Module) -> Iterator[None]:
    """No dropout, gradients or data-dependent checks, which cannot be traced. All is put back afterwards."""
    modes = [(part, part.training) for part in module.modules()]
    distribution, log = torch.distributions.Distribution, logging.getLogger("torch.onnx")
    validated, level = distribution._validate_args, log.level
    module.eval()
    distribution.set_default_validate_args(False)
    log.setLevel(logging.ERROR)
    try:
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for part, training in modes:
            part.training = training
        distribution.set_default_validate_args(validated)
        log.setLevel(level)


@contextmanager
def _full_precision() -> Iterator[None]:
    """Training may have allowed bfloat16 or TF32 in products, whose rounding is above our tolerance."""
    backends: list[Any] = [torch.backends.mkldnn.matmul, torch.backends.cuda.matmul]  # type: ignore[attr-defined]
    before = [backend.fp32_precision for backend in backends]
    for backend in backends:
        backend.fp32_precision = "ieee"
    try:
        yield
    finally:
        for backend, precision in zip(backends, before, strict=True):
            backend.fp32_precision = precision


class _Bounded(nn.Module):
    """An actor with one positional input for each part of the observation, and its action within bounds."""

    def __init__(self, actor: Actor, keys: list[str] | None, actions: gym.spaces.Box) -> None:
        super().__init__()
        self.actor, self.keys = actor.module, keys
        self.bounds = float(actions.low.min()), float(actions.high.max())

    def forward(self, parts: list[Tensor]) -> Tensor:
        return self.actor(dict(zip(self.keys, parts, strict=True)) if self.keys else parts[0]).clamp(
            *self.bounds
        )


def _trace(actor: Actor, obs: Any, actions: gym.spaces.Box) -> Any:
    keys = list(obs) if isinstance(obs, dict) else None
    parts = [actor.tensor(part) for part in (obs.values() if keys else [obs])]
    batch = torch.export.Dim("batch")
    try:
        program = torch.onnx.export(
            _Bounded(actor, keys, actions).eval(),
            (parts,),
            input_names=keys or ["obs"],
            output_names=["action"],
            dynamic_shapes=([{0: batch} for _ in parts],),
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


def _check(policy: Callable[[Any], np.ndarray], obs: Any, expected: np.ndarray) -> None:
    alone = policy(map_obs(lambda batch: batch[-1], obs))
    difference = max(np.abs(policy(obs) - expected).max(), np.abs(alone - expected[-1]).max())
    if not difference <= TOLERANCE:
        raise InputError(
            f"The exported policy differs from the model by {difference:.3g}, so it was not written. "
            "The model must give its mean action: no sampling, no memory, and no mixing of a batch's rows."
        )
