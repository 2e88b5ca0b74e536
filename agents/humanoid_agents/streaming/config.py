"""The streaming learner's settings."""

from typing import Annotated, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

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
    # Factors on those, for each layer from the first to the output. Empty means 1 for all.
    actor_step_factors: tuple[NonNegativeFloat, ...] = ()
    critic_step_factors: tuple[NonNegativeFloat, ...] = ()
    beta: Share = 0.99995  # How slowly a weight forgets its largest update.
    entropy_weight: NonNegativeFloat = 0.01

    fixed_std: PositiveFloat | None = None  # In the env's units. None takes it from the actor's second head.
    update_obs_norm: bool = True
    update_reward_norm: bool = True
    pull: Share = 0.0  # The share of the way back to its starting value that a weight goes at each update.
    # Training keeps both networks left-right symmetric. It needs an env with mirror maps.
    tie_weights: bool = False

    @model_validator(mode="after")
    def _fits_layers(self) -> Self:
        for name in ("actor_step_factors", "critic_step_factors"):
            if len(getattr(self, name)) not in (0, len(self.layers) + 1):
                raise ValueError(
                    f"{name} needs {len(self.layers) + 1} numbers: one a hidden layer, and the output's"
                )
        if self.tie_weights and any(width % 2 for width in self.layers):
            raise ValueError("tie_weights needs layers of even widths")
        return self
