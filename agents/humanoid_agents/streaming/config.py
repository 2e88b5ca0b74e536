"""The streaming learner's settings."""

from typing import Annotated, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from humanoid_envs.config import Config, Share


class RecallConfig(Config):
    """The settings of `StreamRecall`. Errors are logs of squared errors, so 1 is a factor of e."""

    contexts: Annotated[int, Field(ge=0, le=64)] = 0  # The most that it keeps. 0 turns all of this off.

    predicted: tuple[NonNegativeInt, ...] = ()  # The observations that models predict. Empty means all.
    # Models for each context. More than 1 needs a gait clock's sine and cosine as the last two observations.
    phases: Annotated[int, Field(ge=1, le=64)] = 1
    memory: PositiveFloat = 10_000.0  # The steps that a context's models remember.
    # A new context raises no alarm for so long. For half of it, it is not left.
    young_steps: PositiveInt = 2500
    patience: PositiveInt = 40_000  # Nor does it raise one until its gait works, for at most these steps.
    evidence: PositiveFloat = 14.0  # Another context takes over once its lead in error sums to this.
    tolerance: float = 0.5  # An error further than this above the usual one adds to the surprise.
    surprise: PositiveFloat = 100.0  # At this much the other contexts are tried, and then a new one is made.
    near: float = (
        1.2  # A new context starts from the gait of one whose error was less, or else as the first did.
    )

    # Urgency, from 0 to 1, scales the step sizes, `pull` and `fixed_std`.
    fall_urgency: Share = 0.5  # What a fall adds.
    calm_steps: Annotated[float, Field(ge=1)] = 200.0  # The time constant of its decay.
    poor_reward: float = -1e9  # While the mean reward of a step is less, it decays only to `fall_urgency`.
    explore_steps: PositiveInt = (
        10_000  # A fall in a young context brings full noise, which fades over these.
    )
    least_step: Share = 0.002  # The factors at an urgency of 0.
    least_std: Annotated[float, Field(gt=0, le=1)] = 0.2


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
    actor_bias_factor: NonNegativeFloat = 1.0  # A further one, for the biases of the actor's output.
    beta: Share = 0.99995  # How slowly a weight forgets its largest update.
    entropy_weight: NonNegativeFloat = 0.01

    fixed_std: PositiveFloat | None = None  # In the env's units. None takes it from the actor's second head.
    # Between one step's noise and the next. Smooth noise explores as far with less jerk.
    noise_correlation: Annotated[float, Field(ge=0, lt=1)] = 0.0
    update_obs_norm: bool = True
    update_reward_norm: bool = True
    pull: Share = 0.0  # The share of the way back to its starting value that a weight goes at each update.
    # Training keeps both networks left-right symmetric. It needs an env with mirror maps.
    tie_weights: bool = False
    recall: RecallConfig = RecallConfig()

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
