"""DAgger's settings."""

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from humanoid_envs.config import Config


class DaggerConfig(Config):
    """A round is `horizon` steps of every env, then `updates` gradient steps on all labels so far."""

    teacher: str = "motion.pt"  # Unitree's TorchScript file, or its weights as .safetensors.
    horizon: PositiveInt = 400
    noise: NonNegativeFloat = 0.1  # Std of the noise on the actions that drive, rad.
    updates: PositiveInt = 1000
    batch_size: PositiveInt = 512
    learning_rate: PositiveFloat = 2e-3
    std: PositiveFloat = 0.05  # What the actor's std head is set to, rad.
