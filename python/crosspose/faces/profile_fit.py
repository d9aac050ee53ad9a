"""Fits a head that is turned too far for FaceMesh, by cascaded regression on the picture's edges.

Each stage looks around the model's points at the present estimate, and takes one learned linear
step (Xiong and De la Torre's supervised descent). It learned from rendered heads only.
"""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from crosspose._arrays import Array
from crosspose._files import bundled_arrays
from crosspose.imaging.filters import gaussian_blur
from crosspose.imaging.warping import Photo, sample
from crosspose.morphable import Camera, Fit, MorphableModel

# A state is yaw, pitch and roll, the log of the scale, the pivot's pixel, and then the shape.
POSE, MODES = 6, 30
PIVOT = np.array([0, -15, 70])  # inside the face, which therefore stays put as the angles change
STEPS = 3.2, 2.6, 2.0, 1.6, 1.3  # millimetres to a pixel, by stage
_SIDE = 200  # millimetres that a stage sees
# Of the mesh's points: the midline, then the near eye, brow, nose, mouth, cheek and jaw.
# fmt: off
_POINTS = [
    10, 9, 168, 195, 1, 2, 0, 14, 18, 199, 152,
    133, 159, 33, 107, 105, 70, 64, 61, 50, 234, 132, 172, 149, 263, 334, 280, 379,
]
# fmt: on
_CELLS = 3.5 * (np.indices((4, 4)).reshape(2, -1).T - 1.5)  # pixels from each point


def refine(pixels: Array, start: Fit) -> Fit:
    """A better fit than ``start``, which may be 30 degrees and a few centimetres off."""
    camera = start.camera
    side = math.copysign(1, camera.yaw)
    photo, state = Photo(pixels), state_of(camera, [])
    state[0] *= side
    for step, weights in zip(STEPS, _weights(), strict=True):
        state = advanced(
            state, np.einsum("ij,j", weights, features(photo, state, step, side)), side
        )
    state[0] *= side
    return replace(start, camera=camera_of(state), coefficients=state[POSE:])


def state_of(camera: Camera, coefficients: Array | list[float]) -> Array:
    pose = camera.yaw, camera.pitch, camera.roll, math.log(camera.scale)
    shape = np.pad(coefficients, (0, MODES))[:MODES]
    return np.concatenate([pose, camera.project([PIVOT])[0], shape])


def camera_of(state: Array) -> Camera:
    yaw, pitch, roll, log_scale = state[:4]
    turned = Camera(yaw=yaw, pitch=pitch, roll=roll, scale=math.exp(log_scale))
    return replace(turned, center=tuple(state[4:POSE] - turned.project([PIVOT])[0]))


def frame(state: Array, side: float = 1) -> Array:
    """The matrix from millimetres on an upright head that faces right to pixels."""
    cos, sin = math.cos(math.radians(state[2])), math.sin(math.radians(state[2]))
    return math.exp(state[3]) * np.array([[side * cos, -sin], [side * sin, cos]])


def advanced(state: Array, change: Array, side: float = 1) -> Array:
    change = change.astype(np.float64)
    change[2] *= side
    change[4:POSE] = frame(state, side) @ change[4:POSE]
    return state + change


def features(photo: Photo, state: Array, step: float, side: float = 1) -> Array:
    """Edge strength and direction in cells around each point; then the state itself, and 1."""
    size = round(_SIDE / step)
    axes, middle = frame(state, side) * step, (size - 1) / 2
    crop = photo.crop(np.column_stack([axes, state[4:POSE] - middle * axes.sum(1)]), (size, size))
    level = np.log(crop.astype(np.float32) + 16)
    across, down = level[1:-1, 2:] - level[1:-1, :-2], level[2:, 1:-1] - level[:-2, 1:-1]
    # Structure tensors add up over the colours, and ignore which side of an edge is darker.
    xx, yy, xy = (
        np.einsum("ijc,ijc->ij", *p) for p in ((across,) * 2, (down,) * 2, (across, down))
    )
    energy = xx + yy + 1e-6
    share = 1 / np.sqrt(energy * (gaussian_blur(energy, 4) + 0.1 * energy.mean() + 1e-4))
    plain, cos, sin = energy * share, (xx - yy) * share, 2 * xy * share
    signed = np.sqrt(energy / 3) * share
    channels = plain, cos, sin, (cos**2 - sin**2) / plain, 2 * cos * sin / plain
    stack = np.stack([*channels, across[..., 1] * signed, down[..., 1] * signed])
    pooled = gaussian_blur(stack, 1.6).transpose(1, 2, 0)

    mean, basis = _points()
    points = mean + np.einsum("k,kij->ij", state[POSE:], basis)
    places = Camera(yaw=state[0], pitch=state[1], scale=1 / step).project(points) + (middle - 1)
    own = np.concatenate([(state[:2] - [65, 0]) / 20, state[POSE:], [1]])
    return np.concatenate([sample(pooled, places[:, None] + _CELLS).ravel(), own], dtype="f4")


@cache
def _points() -> tuple[Array, Array]:
    model = MorphableModel.bundled()
    mesh = model.landmark_map(468)
    return mesh.blend(model.mean)[_POINTS] - PIVOT, mesh.blend(model.basis[:MODES])[:, _POINTS]


@cache
def _weights() -> Array:
    return bundled_arrays("faces", "profile_fit.npz")["weights"].astype(np.float32)
