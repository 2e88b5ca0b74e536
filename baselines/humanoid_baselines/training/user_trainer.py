"""A user's own algorithm, from `algorithm = "file.py:factory"`. The contract is in `docs/guides/training.md`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper

from humanoid_agents.export import export_policy
from humanoid_baselines.training.recipe import Recipe
from humanoid_envs.adapters.shared import TaskAdapter
from humanoid_envs.errors import InputError, raised_in, unknown
from humanoid_envs.loading import load_object, signature
from humanoid_envs.stateful import Arrays, Stateful, prefixed, section


class Counted(VectorWrapper, Stateful):
    """Counts steps and episodes, so that every algorithm is logged alike."""

    STATE = ("steps", "returns", "lengths", "resetting")

    def __init__(self, envs: VectorEnv) -> None:
        super().__init__(envs)
        self.steps, self.resetting = np.zeros((), np.int64), np.zeros(envs.num_envs, bool)
        self.returns, self.lengths = np.zeros(envs.num_envs), np.zeros(envs.num_envs)
        self._ended: list[tuple[float, float, bool]] = []

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        mask = (options or {}).get("reset_mask", slice(None))
        self.returns[mask] = self.lengths[mask] = self.resetting[mask] = 0
        return super().reset(seed=seed, options=options)

    def step(self, actions: Any) -> Any:
        result: Any = super().step(actions)
        _, reward, terminated, truncated, _ = result
        self.steps += self.num_envs
        self.returns += reward
        self.lengths += ~self.resetting
        ended = terminated | truncated
        self._ended += zip(self.returns[ended], self.lengths[ended], terminated[ended], strict=True)
        self.returns[ended] = self.lengths[ended] = 0
        self.resetting[:] = ended & (self.metadata.get("autoreset_mode") is AutoresetMode.NEXT_STEP)
        return result

    def metrics(self) -> dict[str, float]:
        """Of the episodes that ended since the last call."""
        ended, self._ended = self._ended, []
        means = np.mean(ended, axis=0).tolist() if ended else [np.nan] * 3
        return dict(
            zip(("episodes", "return", "episode_length", "fall_rate"), (len(ended), *means), strict=True)
        )


class UserTrainer:
    """Makes a whole `Trainer` of what the factory returns, and words each breach of the contract as one line."""

    def __init__(self, recipe: Recipe, envs: VectorEnv) -> None:
        self._name, self._envs = recipe.algorithm, Counted(envs)
        self._own = self._call(self._factory(recipe.settings), self._envs, recipe.seed, **recipe.settings)
        for method in ("iterate", "get_state", "set_state"):
            if not callable(getattr(self._own, method, None)):
                raise InputError(
                    f"{self._name} must return a trainer with iterate, get_state and set_state, "
                    f"but {type(self._own).__name__} has no {method}."
                )
        self._policy: Any = getattr(self._own, "policy", None)
        if not isinstance(self._policy, torch.nn.Module):
            self._policy = None
        if not hasattr(self._own, "export") and (self._policy is None or not isinstance(envs, TaskAdapter)):
            raise InputError(
                f"{self._name}: its trainer needs export(path, metadata), or, on one of our envs, "
                "a `policy` that is a torch module."
            )

    @property
    def steps(self) -> int:
        return int(self._envs.steps)

    def iterate(self, run_fraction: float) -> dict[str, float]:
        before, metrics = self.steps, self._call(self._own.iterate, run_fraction)
        if self.steps == before:
            raise InputError(f"{self._name}: iterate must step the envs that the factory was given.")
        try:
            own = {str(name): float(value) for name, value in ({} if metrics is None else metrics).items()}
        except AttributeError, TypeError, ValueError:
            raise InputError(
                f"{self._name}: iterate must return a dict of numbers, got {metrics!r:.80}."
            ) from None
        return {name: value for name, value in own.items() if name != "steps"} | self._envs.metrics()

    def weights(self) -> Arrays:
        return {} if self._policy is None else self._arrays(self._policy.state_dict())

    def set_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        if self._policy is None:
            raise InputError(f"{self._name}: `init` needs a trainer whose `policy` is a torch module.")
        self._policy.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})

    def get_state(self) -> Arrays:
        own, envs = self._arrays(self._call(self._own.get_state)), self._envs.unwrapped
        parts = {"trainer": own, "policy": self.weights(), "counted": self._envs.get_state()}
        parts["envs"] = envs.get_state() if isinstance(envs, TaskAdapter) else {}
        return {key: array for name, part in parts.items() for key, array in prefixed(name, part).items()}

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        if isinstance(envs := self._envs.unwrapped, TaskAdapter):
            envs.set_state(section("envs", saved))
        if self._policy is not None:
            self.set_weights(section("policy", saved))
        self._envs.set_state(section("counted", saved))
        self._call(self._own.set_state, section("trainer", saved))

    def export(self, path: Path, metadata: Mapping[str, Any]) -> None:
        if hasattr(self._own, "export"):
            self._call(self._own.export, path, metadata)
        else:
            export_policy(self._policy, self._envs.env, path)
        if not path.is_file():
            raise InputError(f"{self._name}: export did not write {path}.")

    def _factory(self, settings: Mapping[str, Any]) -> Callable[..., Any]:
        factory = load_object(self._name)
        try:
            wanted = signature(factory)
            wanted.bind_partial(None, None)
            if not any(one.kind is one.VAR_KEYWORD for one in wanted.parameters.values()):
                valid = list(wanted.parameters)[2:]
                for key in settings.keys() - valid:
                    raise unknown(f"setting of {self._name},", key, valid)
            wanted.bind(None, None, **settings)
        except TypeError as error:
            raise InputError(f"{self._name} must be callable as (envs, seed, **settings): {error}.") from None
        return factory

    def _call(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*arguments, **keywords)
        except InputError:
            raise
        except Exception as error:
            raise raised_in(self._name, error) from error

    def _arrays(self, state: Any) -> Arrays:
        if not isinstance(state, Mapping):
            raise InputError(f"{self._name}: get_state must return a dict of arrays, got {state!r:.80}.")
        arrays = {}
        for name, value in state.items():
            plain = value.numpy(force=True) if isinstance(value, torch.Tensor) else value
            if (
                not isinstance(plain, np.ndarray | np.generic | int | float)
                or np.array(plain).dtype.kind not in "biuf"
            ):
                raise InputError(
                    f"{self._name}: the state {name!r} must be a number, or an array or tensor of them."
                )
            arrays[str(name)] = np.array(plain)
        return arrays
