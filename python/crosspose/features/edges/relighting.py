"""Relighting augmentation: other lights and lenses, so that a studio's photos can teach them."""

from collections.abc import Callable

import numpy as np

from crosspose._arrays import Array
from crosspose.features.edges.uv_texture import UvTexture, grid
from crosspose.imaging.filters import gaussian_blur
from crosspose.morphable import Camera, MorphableModel

_DISPLAY_GAMMA = 2.2


def random_relighting(random: np.random.Generator) -> Callable[[UvTexture], UvTexture]:
    """One light and one lens, as a function that shows any texture under them."""
    azimuth, elevation = random.uniform(-80, 80), random.uniform(-25, 70)
    ambient, gloss, relief = random.uniform([0.05, 0, 0], [0.6, 0.5, 2.5])
    blur = random.uniform(0.3, 1.5)
    diffuse = gaussian_blur(_facing(azimuth, elevation), 1.5)
    highlights = gaussian_blur(_facing(azimuth / 2, elevation / 2) ** 40, 1)
    shading = (ambient + (1 - ambient) * diffuse + gloss * highlights) ** (1 / _DISPLAY_GAMMA)
    turn, lift = np.radians([azimuth, elevation])

    def show(texture: UvTexture) -> UvTexture:
        # The mesh has no folds. They are dark in flat light, so darkness stands in for depth.
        down, across = np.gradient(gaussian_blur(np.log(texture.grey + 8), 1.5))
        slope = across * np.sin(turn) * np.cos(lift) - down * np.sin(lift)
        grey = gaussian_blur(texture.grey * shading * np.exp(-relief * slope), blur)
        grey += random.normal(0, 0.4, grey.shape)
        return UvTexture(grey.clip(0).astype(np.float32), texture.visibility)

    return show


def _facing(azimuth: float, elevation: float) -> Array:
    """A point is lit as well as it is seen from the light."""
    lamp = Camera(yaw=-azimuth, pitch=-elevation, scale=1e-3, center=(1, 1))
    return grid().locate(MorphableModel.bundled().mean, lamp, (3, 3))[1]
