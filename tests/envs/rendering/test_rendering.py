import os
import shutil
import subprocess
import sys

import gymnasium as gym
import imageio.v2 as imageio
import numpy as np
import pytest


def python(script, *wrapper, **variables):
    environment = {
        k: v
        for k, v in os.environ.items()
        if k not in ("DISPLAY", "WAYLAND_DISPLAY", "PYOPENGL_PLATFORM", "MUJOCO_GL")
    }
    command = [*wrapper, sys.executable, "-c", f"import gymnasium as gym, humanoid_envs\n{script}"]
    return subprocess.run(command, env=environment | variables, capture_output=True, text=True, timeout=120)


def test_each_condition_is_visible_and_rendering_changes_nothing():
    env, twin = (
        gym.make("G1Continual-v0", schedule="normal", render_mode="rgb_array", width=160, height=120),
        gym.make("G1Continual-v0", schedule="normal"),
    )
    env.reset(seed=0), twin.reset(seed=0)
    normal = env.render()
    assert (normal.shape, normal.dtype) == ((120, 160, 3), np.uint8)
    for name in ("ice", "injured_leg", "backpack"):
        env.unwrapped.set_condition(name)
        assert (np.abs(env.render().astype(int) - normal).max(axis=2) > 40).sum() > 60
    env.unwrapped.set_condition("normal")
    assert np.array_equal(env.render(), normal)
    assert np.array_equal(env.step(np.zeros(12))[0], twin.step(np.zeros(12))[0])
    env.close(), env.close()


def test_vector_env_renders_a_frame_a_robot():
    envs = gym.make_vec("H1Velocity-v0", 2, render_mode="rgb_array", width=64, height=48)
    envs.reset(seed=0)
    first, second = envs.render()
    assert not np.array_equal(first, second)


@pytest.mark.parametrize("suffix", ["mp4", "gif"])
def test_play_records_a_moving_robot(humanoid, suffix):
    assert (
        humanoid("play", "h1-walk", "--video", f"a b.{suffix}", "--seconds", 0.2, "--size", 160, 120)[0] == 0
    )
    frames = imageio.mimread(f"a b.{suffix}")
    assert len(frames) == 5 and not np.array_equal(frames[0], frames[-1])


RENDER = 'env = gym.make("H1Velocity-v0", render_mode="{}"); env.reset(); frame = env.render()'


@pytest.mark.skipif(sys.platform != "linux", reason="headless backends are Linux's")
@pytest.mark.parametrize("variables", [{}, {"MUJOCO_GL": "egl"}])
def test_headless_rendering_is_quiet_without_close(variables):
    result = python(RENDER.format("rgb_array") + "; assert frame.std() > 10", **variables)
    assert result.returncode == 0 and "Traceback" not in result.stderr, result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="headless backends are Linux's")
@pytest.mark.parametrize(("mode", "advice"), [("rgb_array", "libosmesa6"), ("human", "DISPLAY")])
def test_error_says_what_to_install_or_set(mode, advice):
    result = python(RENDER.format(mode), MUJOCO_GL="glfw")
    assert result.returncode == 1 and advice in result.stderr


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs a virtual display")
def test_human_mode_opens_and_closes_a_window():
    script = (
        RENDER.format("human")
        + "; env.step(env.action_space.sample()); assert env.unwrapped._screen._viewer.is_running()"
    )
    result = python(script + "; env.close()", "xvfb-run", "-a")
    assert result.returncode == 0 and "Traceback" not in result.stderr, result.stderr


@pytest.mark.parametrize("variables", [{}, {"MUJOCO_GL": "osmesa"}])
def test_triton_loads_after_a_frame(variables):
    """The optimizers of torch's CUDA build import it, and its LLVM clashes with Mesa's."""
    script = (
        RENDER.format("rgb_array")
        + "; import importlib.util as u; u.find_spec('triton') and __import__('triton')"
    )
    assert python(script, **variables).returncode == 0
