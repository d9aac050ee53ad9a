"""People who do not exist, drawn from a morphable model, for demonstrations and tests."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crosspose._arrays import Array, whole_number
from crosspose.imaging.filters import gaussian_blur
from crosspose.imaging.warping import sample
from crosspose.morphable.camera import Camera
from crosspose.morphable.model import MorphableModel
from crosspose.morphable.renderer import Light, render

_SIDE = 512  # of a person's colour map
_SPREAD = 0.8  # of the coefficients: the model's far tails are caricatures
_EXPOSURE = 1.2  # the albedo was learned with the studio's own shading in it
_FRAME = 320  # millimetres that a photo's side covers
_DISTANCE = 1500
_BROWS, _EYES = [range(17, 22), range(22, 27)], [range(36, 42), range(42, 48)]  # of the 68


class RenderedPerson:
    """A head whose shape, colouring, brows, moles and skin all follow from ``seed``."""

    def __init__(self, seed: int, model: MorphableModel | None = None) -> None:
        self.model = model or MorphableModel.bundled()
        if (albedo := self.model.albedo) is None:
            raise ValueError("model must have an albedo")
        random = np.random.default_rng(whole_number(seed, "seed", 0, 2**63))
        self.coefficients = _SPREAD * random.standard_normal(len(self.model.basis))
        self.vertices = self.model.shape(self.coefficients)
        self.uv = albedo.uv
        colouring = albedo.texture(_SPREAD * random.standard_normal(len(albedo.basis)).clip(-2, 2))
        detail = _EXPOSURE * _detail(random, self.model.landmark_map(68).blend(self.uv))
        self.texture = sample(colouring, _texels(*colouring.shape[:2]))
        for channel in self.texture.transpose(2, 0, 1):
            channel *= detail

    def camera(self, yaw: float = 0, pitch: float = 0, roll: float = 0, side: int = 320) -> Camera:
        """The camera of `photo`."""
        middle = (whole_number(side, "side", 1) - 1) / 2
        return Camera(
            yaw=yaw,
            pitch=pitch,
            roll=roll,
            scale=side / _FRAME,
            center=(middle, middle),
            distance=_DISTANCE,
        )

    def photo(
        self,
        yaw: float = 0,
        pitch: float = 0,
        roll: float = 0,
        side: int = 320,
        *,
        light: Light | None = None,
        background: Any = (205, 210, 215),
    ) -> Array:
        """A square uint8 RGB picture of the whole head."""
        return render(
            self.vertices,
            self.model.triangles,
            self.camera(yaw, pitch, roll, side),
            (side, side),
            texture=self.texture,
            uv=self.uv,
            light=light or Light(elevation=10, ambient=0.6),
            background=background,
        )

    def landmarks(self, camera: Camera, count: int = 68) -> Array:
        """The true positions of a scheme's landmarks, hidden ones included."""
        return camera.project(self.model.landmark_map(count).blend(self.vertices))


@cache
def _texels(rows: int, cols: int) -> Array:
    """Where each pixel of a person's map lies in a map of another size."""
    places = (np.indices((_SIDE, _SIDE), np.float32)[::-1].transpose(1, 2, 0) + 0.5) / _SIDE
    return np.ascontiguousarray(places * np.array([cols, rows], np.float32) - 0.5)


def _detail(random: np.random.Generator, landmarks: Array) -> Array:
    """A factor on the smooth albedo. Without it there would be little to tell people by."""
    shade = np.zeros((_SIDE, _SIDE), np.float32)
    for sigma, strength in (1, 0.015), (2.5, 0.02), (6, 0.02):
        noise = gaussian_blur(random.standard_normal(shade.shape, np.float32), sigma)
        noise *= strength / noise.std()
        shade += noise

    def darken(centers: ArrayLike, radius: float, depth: float) -> None:
        spots = np.reshape(centers, (-1, 2, 1)) * _SIDE
        reach = round(2.2 * radius)
        near = (spots.astype(int) + np.arange(-reach, reach + 1)).clip(0, _SIDE - 1)
        squares = (((near + 0.5 - spots) / radius) ** 2).astype(np.float32)
        amounts = depth * np.exp(
            -(np.minimum(squares[:, 0, None] + squares[:, 1, :, None], 8) ** 2)
        )
        places = near[:, 0, None] + _SIDE * near[:, 1, :, None]
        np.subtract.at(shade.reshape(-1), places.ravel(), amounts.ravel())

    for _ in range(random.integers(5, 16)):  # moles and freckles
        place = random.uniform(landmarks.min(axis=0), landmarks.max(axis=0))
        darken(place, random.uniform(1.2, 2.6), random.uniform(0.15, 0.5))

    thickness, darkness = random.uniform(1.2, 3.2) / _SIDE, random.uniform(0.04, 0.14)
    arch = random.normal(3, 1.5, 5) / _SIDE
    for brow, drop in zip(_BROWS, (arch, arch[::-1]), strict=True):
        along = random.uniform(0, 4, 250)
        x, y = landmarks[brow].T
        hairs = np.column_stack([np.interp(along, range(5), axis) for axis in (x, y + drop)])
        darken(hairs + random.normal(0, thickness, hairs.shape), 1.3, darkness)

    for eye in _EYES:  # the mean of many irises is a blur
        center = landmarks[eye].mean(axis=0)
        darken(center, 7, 0.3)
        darken(center, 3, 0.6)
    return np.exp(shade)
