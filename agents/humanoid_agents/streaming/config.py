"""The streaming learner's settings."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from humanoid_envs.config import Config, Share


class StreamConfig(Config):
    """The defaults are those of Elsayed, Lupu, Vasan and Mahmood (arXiv 2410.14606, v3)."""

    layers: tuple[PositiveInt, ...] = (128, 128)
    sparsity: Annotated[float, Field(ge=0, lt=1)] = 0.95  # The share of the weights that start at zero.
    action_unit: PositiveFloat = 1.0  # The action that a network output of 1 stands for.

    gamma: Share = 0.99
    trace_lambda: Share = 0.8
    actor_step: NonNegativeFloat = 1e-4  # No weight moves by more than this in one update.
    critic_step: NonNegativeFloat = 2e-4
    beta: Share = 0.99995  # How slowly a weight forgets its largest update.
    entropy_weight: NonNegativeFloat = 0.01

    fixed_std: PositiveFloat | None = (
        None  # In the env's units. None takes the std from the actor's second head.
    )
    update_normalizers: bool = True
    pull: Share = 0.0  # The share of its way back to the starting weights that the actor goes at each update.
    critic_lambda: Share = 0.8
    critic_pull: Share = 0.0
    delta_clip: float = 1e9
    rms: float = 0.0
    actor_layers_gain: tuple[float, ...] = (1.0, 1.0, 1.0)
    critic_layers_gain: tuple[float, ...] = (1.0, 1.0, 1.0)
    center: float = 0.0
    fall: float = 0.0
