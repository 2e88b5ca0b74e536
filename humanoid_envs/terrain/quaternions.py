"""Rotations for kernels, on tuples, which cost no allocation. Quaternions are wxyz."""

import math

from humanoid_envs.kernels import kernel

Vector = tuple[float, float, float]
Quat = tuple[float, float, float, float]


@kernel
def about(axis: Vector, angle: float) -> Quat:
    sin = math.sin(angle / 2)
    return math.cos(angle / 2), sin * axis[0], sin * axis[1], sin * axis[2]


@kernel
def product(a: Quat, b: Quat) -> Quat:
    return (
        a[0] * b[0] - a[1] * b[1] - a[2] * b[2] - a[3] * b[3],
        a[0] * b[1] + a[1] * b[0] + a[2] * b[3] - a[3] * b[2],
        a[0] * b[2] - a[1] * b[3] + a[2] * b[0] + a[3] * b[1],
        a[0] * b[3] + a[1] * b[2] - a[2] * b[1] + a[3] * b[0],
    )


@kernel
def placed(origin: Vector, q: Quat, v: Vector) -> Vector:
    """Where the point `v` of a frame is, if the frame is at `origin` and turned by `q`."""
    x, y, z = q[2] * v[2] - q[3] * v[1], q[3] * v[0] - q[1] * v[2], q[1] * v[1] - q[2] * v[0]
    return (
        origin[0] + v[0] + 2 * (q[0] * x + q[2] * z - q[3] * y),
        origin[1] + v[1] + 2 * (q[0] * y + q[3] * x - q[1] * z),
        origin[2] + v[2] + 2 * (q[0] * z + q[1] * y - q[2] * x),
    )
