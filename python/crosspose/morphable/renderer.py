"""Draws a textured head under one distant light, with cast shadows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from crosspose._arrays import Array, finite, real_number
from crosspose.imaging.warping import sample
from crosspose.morphable.camera import Camera
from crosspose.morphable.rasterizer import Raster, rasterize

_DISPLAY_GAMMA = 2.2


@dataclass(frozen=True)
class Light:
    """From ``azimuth`` degrees to image-right of the camera and ``elevation`` above it.

    ``ambient`` is the share of the light that comes from all around.
    """

    azimuth: float = 0
    elevation: float = 0
    ambient: float = 0.4

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            real_number(value, name)
        if not 0 <= self.ambient <= 1:
            raise ValueError(f"ambient must be from 0 to 1, not {self.ambient}")


def render(
    vertices: ArrayLike,
    triangles: ArrayLike,
    camera: Camera,
    shape: tuple[int, int],
    *,
    texture: ArrayLike = (200, 200, 200),
    uv: ArrayLike | None = None,
    light: Light = Light(),
    background: ArrayLike = (255, 255, 255),
) -> Array:
    """A uint8 RGB picture of a mesh, with Lambertian shading.

    ``texture`` is one colour, a colour per vertex or, with each vertex's ``uv``, a colour map.
    """
    points = finite(vertices, "vertices", (None, 3))
    raster = rasterize(points, triangles, camera, shape)
    if uv is not None:
        colours = sample_texture(
            finite(texture, "texture", (None, None, 3), np.float32),
            raster.interpolate(finite(uv, "uv", (len(points), 2))),
        )
    elif np.ndim(texture) == 1:
        colours = finite(texture, "texture", (3,), np.float32)
    else:
        colours = raster.interpolate(finite(texture, "texture", (len(points), 3)))
    direct = _direct_light(raster, points, camera, light) if light.ambient < 1 else np.zeros(shape)
    shading = (light.ambient + (1 - light.ambient) * direct) ** (1 / _DISPLAY_GAMMA)
    backdrop = finite(background, "background", (3,), np.float32)
    pixels = np.where(raster.mask[..., None], colours * shading[..., None], backdrop)
    return as_bytes(pixels)


def as_bytes(levels: Array) -> Array:
    return np.rint(levels.clip(0, 255)).astype(np.uint8)


def sample_texture(texture: Array, uv: Array) -> Array:
    """A map's values at ``uv``, where (0, 0) is its top left corner and (1, 1) the opposite one."""
    return sample(texture, uv * np.array(texture.shape[1::-1], np.float32) - 0.5)


def _direct_light(raster: Raster, vertices: Array, camera: Camera, light: Light) -> Array:
    """A point is lit as well as it is seen from the light."""
    if not raster.mask.any():
        return np.zeros(raster.mask.shape)
    seen = (vertices - vertices.mean(axis=0)) @ camera.rotation.T
    reach = 2 * np.abs(seen).max()
    lamp = Camera(yaw=-light.azimuth, pitch=-light.elevation, scale=1 / reach, center=(1, 1))
    return raster.locate(seen, lamp, (3, 3), resolution=max(raster.mask.shape))[1]
