"""What the page needs of a scene."""

from typing import Protocol

from humanoid_envs.physics.snapshot import Snapshot

REPORT_SECONDS = 0.2


class Scene(Protocol):
    """An env, its agent and their controls. A scene that is not on show stands still, and keeps its state."""

    hurries: bool  # Whether it runs at maximum speed.

    def enter(self) -> None:
        """Aim the cameras."""

    def snapshot(self) -> Snapshot:
        """For the model's looks, which only a click changes."""

    def step(self) -> None:
        """Advance by one control step."""

    def draw(self) -> None:
        """Pose the model."""

    def sample(self) -> None:
        """Called every `REPORT_SECONDS`, to extend the plots."""

    def status(self, rate: float) -> str:
        """HTML for what is going on, at `rate` control steps a second."""

    def plots(self) -> str:
        """HTML, which is empty if it has none."""
