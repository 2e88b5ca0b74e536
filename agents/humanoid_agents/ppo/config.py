"""PPO's settings."""

from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from humanoid_envs.config import Config, Share


class PPOConfig(Config):
    """The defaults are those of Isaac Lab's H1 recipe."""

    horizon: PositiveInt = 24  # Steps of each env in one iteration.
    epochs: PositiveInt = 5
    minibatches: PositiveInt = 4
    gamma: Share = 0.99
    gae_lambda: Share = 0.95
    reward_scale: PositiveFloat = 1.0

    clip: PositiveFloat = 0.2
    clip_value: bool = True
    value_weight: NonNegativeFloat = 1.0
    entropy_weight: NonNegativeFloat = 0.01

    optimizer: Literal["adam", "muon"] = "adam"  # Muon takes the hidden layers, and leaves the rest to Adam.
    learning_rate: PositiveFloat = 1e-3  # At the start. It then follows the KL divergence.
    learning_rate_range: tuple[PositiveFloat, PositiveFloat] = (1e-5, 1e-2)
    kl_target: PositiveFloat = 0.01
    anneal_share: Share = 0.0  # Over this last fraction of the run, the KL target falls linearly toward 0.
    max_grad_norm: PositiveFloat = 1.0

    actor_layers: tuple[PositiveInt, ...] = (128, 128, 128)
    critic_layers: tuple[PositiveInt, ...] = (128, 128, 128)
    # A network that learns the critic's own terms from the observation, and gives the actor its estimate of them.
    estimator_layers: tuple[PositiveInt, ...] = ()
    activation: Literal["elu", "silu", "relu", "tanh"] = "elu"
    action_unit: PositiveFloat = 0.5  # The action that a network output of 1 stands for.
    initial_std: PositiveFloat = 0.5  # In the env's units.
    min_std: NonNegativeFloat = 0.0  # A floor, which also gives a fine-tune its exploration back.
    output_gain: NonNegativeFloat = 1.0  # Scales the actor's last layer at the start.
    normalize_observations: bool = False
    mirror: bool = False  # Average the actor with its mirror image; the env must have `mirrors`.
    # With `mirror`: in a nearly symmetric state, the policy file adds this to the actions that a mirror negates.
    asymmetry: float = 0.0
    # With `mirror`: one pass through symmetric weights instead, for the critic too.
    tie_weights: bool = False
