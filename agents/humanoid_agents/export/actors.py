"""The part of another library's model that maps its observations to deterministic actions."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn
from torch.utils import _pytree as pytree

from humanoid_agents.export.envs import is_a
from humanoid_agents.export.wrappers import Stage, space_of
from humanoid_envs.adapters.shared import map_obs
from humanoid_envs.errors import InputError
from humanoid_envs.loading import signature


class Actor(Stage):
    """`step` is what gets traced. `begin` and `act` are the library's own way to the same actions.

    A model's state is any nest of tensors, each with the robots on some axis.
    """

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module: Any = module
        self.device = next(module.parameters(), torch.empty(0)).device
        self._state: Any = None

    def step(self, obs: Any, state: Any) -> tuple[Tensor, Any]:
        """The action and the next state. At an episode's start the state is None."""
        raise NotImplementedError

    def begin(self, num_envs: int) -> None:
        """Start an episode of every robot."""
        self._state = None

    def act(self, obs: Any) -> np.ndarray:
        """The actions for a batch of observations."""
        action, self._state = self.step(self.tensors(obs), self._state)
        return action.cpu().numpy()

    def tensors(self, obs: Any) -> Any:
        """Observations on the module's device."""
        return map_obs(lambda part: torch.as_tensor(part, dtype=torch.float32, device=self.device), obs)

    def find_memory(self, obs: Any) -> None:
        """Learn the state's shape. The robots' axis is the one that grows with the batch."""
        (two, self._nest), (three, _) = (
            pytree.tree_flatten(self.step(self.tensors(map_obs(lambda x, n=n: x[[0] * n], obs)), None)[1])
            for n in (2, 3)
        )
        self._layout: list[tuple[int, torch.Size, torch.dtype]] = []
        for a, b in zip(two, three, strict=True):
            axes = np.flatnonzero(np.not_equal(a.shape, b.shape)).tolist() if isinstance(a, Tensor) else []
            if len(axes) != 1 or a.shape[axes[0]] != 2:
                raise InputError(
                    "A module returns one tensor of actions, and then its state if it has any: "
                    "tensors with one axis for the robots."
                )
            self._layout.append((axes[0], a.movedim(axes[0], 0).shape[1:], a.dtype))
        self.memory_sizes = tuple(shape.numel() for _, shape, _ in self._layout)

    def forward(self, obs: Any, *memory: Tensor) -> tuple[Tensor, ...]:
        parts = [
            part.reshape(-1, *shape).movedim(0, axis).to(dtype).contiguous()
            for part, (axis, shape, dtype) in zip(memory, self._layout, strict=True)
        ]
        action, state = self.step(obs, pytree.tree_unflatten(parts, self._nest))
        after = zip(pytree.tree_leaves(state), self._layout, strict=True)
        return action, *(
            part.movedim(axis, 0).reshape(-1, shape.numel()).float() for part, (axis, shape, _) in after
        )


def actor_of(model: Any, layers: list[Any], has_env: bool) -> Actor:
    """The actor of an SB3 model, an rsl_rl runner or actor, or a plain module, for the env with these layers."""
    if hasattr(model, "get_vec_normalize_env"):
        _check_sb3(model, layers, has_env)
        return _SB3(model)
    if hasattr(model, "get_inference_policy"):
        model = model.alg.get_policy()
    if not isinstance(model, nn.Module):
        raise InputError(
            f"Give an SB3 model, an rsl_rl runner or a torch module, not a {type(model).__name__}."
        )
    if hasattr(model, "obs_groups"):
        return _RslRl(model, space_of(layers[0], "observation"))
    return _KeepsState(model) if hasattr(model, "reset") else _Module(model)


@contextmanager
def restoring(module: nn.Module) -> Iterator[None]:
    """Put back a module's attributes and buffers afterwards, and so the memory of a training in progress."""
    tables = [(table, dict(table)) for table in _tables(module)]
    for table, _ in tables:
        table |= {name: pytree.tree_map(torch.clone, table[name]) for name in _tensor_names(table)}
    try:
        yield
    finally:
        for table, before in tables:
            table.clear()
            table.update(before)


def _tables(module: nn.Module) -> list[dict[str, Any]]:
    return [table for part in module.modules() for table in (vars(part), part._buffers)]


def _tensor_names(table: dict[str, Any]) -> list[str]:
    return [
        name
        for name, value in table.items()
        if name not in ("_buffers", "_parameters", "_flat_weights")
        and (leaves := pytree.tree_leaves(value))
        and all(type(leaf) is Tensor for leaf in leaves)
    ]


class _Module(Actor):
    """`action = module(obs)`, or `action, *state = module(obs, *state)`."""

    def step(self, obs: Any, state: Any) -> tuple[Tensor, Any]:
        if state is None:
            parameters = signature(self.module.forward).parameters.values()
            required = sum(
                one.default is one.empty and one.kind is one.POSITIONAL_OR_KEYWORD for one in parameters
            )
            state = [None] * (required - 1)
        result = self.module(obs, *state)
        action, *state = result if isinstance(result, tuple) else (result,)
        if not isinstance(action, Tensor):
            raise InputError(f"The module must return one tensor of actions, got {type(action).__name__}.")
        return action, state


class _KeepsState(Actor):
    """A module with `reset(mask)`. Its state is those of its tensors that a call changes."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__(module)
        self._changing: list[tuple[int, str]] = []

    def begin(self, num_envs: int) -> None:
        parameters = signature(self.module.reset).parameters.values()
        needs_mask = any(one.default is one.empty for one in parameters)
        self.module.reset(*[np.ones(num_envs, bool)] * needs_mask)

    def act(self, obs: Any) -> np.ndarray:
        return self.module(self.tensors(obs)).cpu().numpy()

    def step(self, obs: Any, state: Any) -> tuple[Tensor, Any]:
        tables = _tables(self.module)
        with restoring(self.module):
            if state is None:
                self.begin(len(pytree.tree_leaves(obs)[0]))
                before = {
                    (i, name): _versions(table[name]) for i, table in enumerate(tables) for name in table
                }
                action = self.module(obs)
                self._changing = [
                    (i, name)
                    for i, table in enumerate(tables)
                    for name in _tensor_names(table)
                    if before.get((i, name)) != _versions(table[name])
                ]
            else:
                for (i, name), value in zip(self._changing, state, strict=True):
                    tables[i][name] = pytree.tree_map(torch.clone, value)
                action = self.module(obs)
            return action, [tables[i][name] for i, name in self._changing]


def _versions(value: Any) -> set[tuple[Tensor, int]]:
    """Differs once a tensor is replaced or written to. A set tells tensors apart by identity."""
    return {(leaf, leaf._version) for leaf in pytree.tree_leaves(value) if isinstance(leaf, Tensor)}


class _RslRl(Actor):
    def __init__(self, model: Any, observations: spaces.Space) -> None:
        super().__init__(model)
        seen = list(observations) if isinstance(observations, spaces.Dict) else ["policy"]
        if hidden := set(model.obs_groups) - set(seen):
            raise InputError(
                f"The actor reads the group {hidden.pop()!r}, but a policy is given only {seen}."
            )
        self.network = model.as_onnx()

    def begin(self, num_envs: int) -> None:
        self.module.reset()

    def act(self, obs: Any) -> np.ndarray:
        return self.module(self.tensors(obs if isinstance(obs, dict) else {"policy": obs})).cpu().numpy()

    def step(self, obs: Any, state: Any) -> tuple[Tensor, Any]:
        x = torch.cat([obs[key] for key in self.module.obs_groups], 1) if isinstance(obs, dict) else obs
        if not self.module.is_recurrent:
            return self.network(x), []
        if state is None:
            state = [part.to(x).repeat(1, len(x), 1) for part in self.network.get_dummy_inputs()[1:]]
        action, *state = self.network(x, *state)
        return action, state


def _check_sb3(model: Any, layers: list[Any], has_env: bool) -> None:
    """A saved model leaves out its wrappers. Only an on-policy one shows that it had a `VecNormalize`."""
    on_policy, normalized = hasattr(model, "rollout_buffer"), any(is_a(one, "VecNormalize") for one in layers)
    if on_policy and model._last_original_obs is not None and not normalized:
        raise InputError(
            "This model was trained behind a VecNormalize, which it no longer has. "
            "Load it with load(path, env=VecNormalize.load(...))."
        )
    if not on_policy and not has_env:
        raise InputError("Load this model with load(path, env=...), behind its VecNormalize if it had one.")
    for kind in ("observation", "action"):
        if (theirs := getattr(model, f"{kind}_space")) != (ours := space_of(layers[0], kind)):
            raise InputError(
                f"The model's {kind} space is {theirs}, but this env's is {ours}. "
                "Give it the env that it was trained on, with the same wrappers."
            )


class _SB3(Actor):
    """`BasePolicy.predict`, which SB3 finishes in NumPy, in torch."""

    def __init__(self, model: Any) -> None:
        super().__init__(model.policy)
        self.predict = model.predict
        bounds = model.action_space.low, model.action_space.high
        self.low, self.high = (nn.Buffer(self.tensors(bound)) for bound in bounds)

    def act(self, obs: Any) -> np.ndarray:
        action, self._state = self.predict(obs, self._state, deterministic=True)
        return action

    def step(self, obs: Any, state: Any) -> tuple[Tensor, Any]:
        policy = self.module
        # RecurrentPPO's own step branches on its data, and cannot be traced.
        if hasattr(policy, "lstm_actor"):
            features = policy.pi_features_extractor(obs)
            latent, state = policy.lstm_actor(features[None], state)
            latent = policy.mlp_extractor.forward_actor(latent[0])
            action = policy._get_action_dist_from_latent(latent).get_actions(deterministic=True)
        else:
            action, state = policy._predict(obs, deterministic=True), []
        if policy.squash_output:
            return self.low + (action + 1) / 2 * (self.high - self.low), state
        return action.clamp(self.low, self.high), state
