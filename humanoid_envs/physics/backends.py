"""Which library takes the physics steps."""

from typing import Literal

from humanoid_envs.config import Config
from humanoid_envs.errors import InputError, require_extra
from humanoid_envs.physics.scene import Scene
from humanoid_envs.physics.simulator import Simulator

Backend = Literal["cpu", "warp"]


class BackendConfig(Config):
    """The options that choose the physics."""

    backend: Backend = "cpu"
    device: str | None = None  # Warp's: "cpu", "cuda" or "cuda:1". By default a GPU, if there is one.

    def simulator(self, scene: Scene, num_envs: int, threads: int) -> Simulator:
        if self.backend == "cpu":
            if self.device not in (None, "cpu"):
                raise InputError(f'The device {self.device!r} needs backend="warp".')
            return Simulator(scene, num_envs, threads)
        if scene.terrain:
            raise InputError(
                'Terrain runs on backend="cpu" only: the boxes under each robot are laid on the CPU at every step.'
            )
        if scene.obstacles:
            raise InputError('The house envs run on backend="cpu" only.')
        require_extra("gpu", "mujoco_warp")
        from humanoid_envs.physics.warp_simulator import WarpSimulator

        return WarpSimulator(scene, num_envs, threads, self.device)
