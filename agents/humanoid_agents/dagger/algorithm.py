"""DAgger (Ross, Gordon and Bagnell, 2011): the actor drives, the teacher labels, the actor is refit."""

import math
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from humanoid_agents.dagger.config import DaggerConfig
from humanoid_agents.dagger.teacher import Teacher
from humanoid_agents.streaming.export import export_actor
from humanoid_agents.streaming.kernels import EPS, LEAK, NORM_EPS
from humanoid_agents.streaming.learner import StreamAC
from humanoid_agents.streaming.symmetry import mirrors_of, tie, tied_statistics
from humanoid_envs.seeds import training_seed
from humanoid_envs.stateful import Arrays, prefixed, section

MIN_VAR = 1e-4  # Keeps inputs that never varied, such as the command, from being blown up when they do.


class Dagger:
    """Fits the actor and the observation normaliser of `student`. One `iterate` is one round."""

    def __init__(self, envs: Any, student: StreamAC, config: DaggerConfig, seed: int = 0) -> None:
        self.envs, self.student, self.config, self.seed = envs, student, config, seed
        self.teacher = Teacher(Path(config.teacher), envs.unwrapped.describe()["observation_layout"])
        sizes = [*student.actor.sizes[:-1], student.actor.sizes[-1] // 2]
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(training_seed(seed, 2))
            self.layers = nn.ModuleList(nn.Linear(inputs, outputs) for inputs, outputs in pairwise(sizes))
        self.obs, self.labels = np.zeros((0, sizes[0]), np.float32), np.zeros((0, sizes[-1]), np.float32)
        self.steps = 0
        self._mirrors = mirrors_of(envs) if student.config.tie_weights else None

    def iterate(self, run_fraction: float = 0.0) -> dict[str, float]:
        """Collect and label one round, then refit."""
        rng = np.random.default_rng([training_seed(self.seed), self.steps])
        falls = self._collect(rng)
        return {"falls": falls, "loss": self._fit(rng)}

    def _collect(self, rng: np.random.Generator) -> int:
        envs, rows, falls = self.envs, [], 0
        obs, _ = envs.reset(seed=int(rng.integers(2**60)))
        self.teacher.reset(np.ones(envs.num_envs, bool))
        normalize = self._normalizer()
        for _ in range(self.config.horizon):
            labels = self.teacher(obs)
            rows.append((obs, labels))
            with torch.no_grad():  # The teacher drives the first round, when the actor knows nothing.
                action = self._actor(normalize(obs)).numpy() if self.steps else labels
            obs, _, terminated, truncated, _ = envs.step(
                action + rng.normal(0, self.config.noise, action.shape)
            )
            self.teacher.reset(terminated | truncated)  # The envs reset in the same step.
            falls += int(terminated.sum())
        obs, labels = (np.concatenate(column) for column in zip(*rows, strict=True))
        self.steps += len(obs)
        self.obs, self.labels = np.concatenate([self.obs, obs]), np.concatenate([self.labels, labels])
        return falls

    def _fit(self, rng: np.random.Generator) -> float:
        config, losses = self.config, []
        inputs, labels = self._normalizer()(self.obs), torch.from_numpy(self.labels)
        optimizer = torch.optim.Adam(self.layers.parameters(), config.learning_rate, fused=True)
        decay = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, config.updates)
        layers = {name: tensor.numpy() for name, tensor in self.layers.state_dict().items()}
        for _ in range(config.updates):
            rows = rng.integers(len(inputs), size=config.batch_size)
            loss = functional.mse_loss(self._actor(inputs[rows]), labels[rows])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            decay.step()
            if self._mirrors:
                tie(layers, *self._mirrors)
            losses.append(loss.item())
        return float(np.mean(losses[-50:]))

    def _actor(self, x: Tensor) -> Tensor:
        *hidden, last = self.layers
        for layer in hidden:
            x = layer(x)
            x = functional.leaky_relu(functional.layer_norm(x, x.shape[-1:], eps=NORM_EPS), LEAK)
        return self.student.config.action_unit * last(x)

    def _statistics(self) -> tuple[np.ndarray, np.ndarray]:
        rows = self.obs if len(self.obs) else np.zeros((1, self.obs.shape[1]))
        mean, var = rows.mean(axis=0, dtype=float), np.maximum(rows.var(axis=0, dtype=float), MIN_VAR)
        return tied_statistics(mean, var, self._mirrors[0]) if self._mirrors else (mean, var)

    def _normalizer(self) -> Any:
        mean, var = self._statistics()
        return lambda obs: torch.tensor((obs - mean) / np.sqrt(var + EPS), dtype=torch.float32)

    def weights(self) -> Arrays:
        """The student's weights, with the fitted actor and normaliser."""
        weights = self.student.weights()
        weights["obs_norm.mean"], weights["obs_norm.var"] = self._statistics()
        weights["obs_norm.count"][:] = max(len(self.obs), 1)
        head, actions = f"actor.{len(self.layers) - 1}", self.labels.shape[1]
        weights[f"{head}.weight"][actions:] = 0
        weights[f"{head}.bias"][actions:] = math.log(
            math.expm1(self.config.std / self.student.config.action_unit)
        )
        for name, tensor in self.layers.state_dict().items():
            weights[f"actor.{name}"][: len(tensor)] = tensor.numpy()
        return weights

    def set_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        self.student.set_weights(weights)
        for name, tensor in self.layers.state_dict().items():
            tensor.copy_(torch.tensor(weights[f"actor.{name}"][: len(tensor)]))

    def get_state(self) -> Arrays:
        return {
            "steps": np.array(self.steps),
            "obs": self.obs,
            "labels": self.labels,
            **prefixed("model", self.weights()),
        }

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        self.set_weights(section("model", saved))
        self.steps, self.obs, self.labels = int(saved["steps"]), saved["obs"], saved["labels"]

    def export(self, path: Path, metadata: Mapping[str, Any]) -> None:
        """Write the actor as an ONNX policy."""
        self.student.set_weights(self.weights())
        export_actor(self.student, path, metadata)
