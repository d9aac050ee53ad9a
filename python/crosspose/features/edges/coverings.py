"""Sees glasses and masks on a UV texture. Their edges would make any two wearers look alike."""

import numpy as np

from crosspose._arrays import Array
from crosspose._files import bundled_arrays
from crosspose.features.edges.uv_texture import SHAPE, UvTexture

_COVERED_ROWS = slice(15, 90), slice(55, None)  # by glasses and by a mask
_FLAGS = np.array([1, 2])
_SUREST, _PLAIN = 6, 2.5  # log-odds: of one face, and of a pair together
_CELL = 5, 10  # pixels


def log_odds(texture: UvTexture) -> Array:
    """Of glasses and of a mask, by a linear classifier that learned from painted heads alone."""
    weights = bundled_arrays("features.edges", "coverings.npz")["weights"]
    return (cell_features(texture) @ weights[:-1] + weights[-1]).clip(-_SUREST, _SUREST)


def shared(probe: Array, templates: Array) -> Array:
    """A flag for each covering of a pair. One that is plain on a face may be faint on the other."""
    return (templates + probe > _PLAIN) @ _FLAGS


def hidden(visibility: Array, covered: int) -> Array:
    """With none left under the flagged coverings."""
    left = visibility.copy()
    for flag, rows in zip(_FLAGS, _COVERED_ROWS, strict=True):
        if covered & flag:
            left[rows] = 0
    return left


def cell_features(texture: UvTexture) -> Array:
    """Each cell's contrast down and across and its darkness, from the side that is seen better."""
    level = np.log(texture.grey + np.float32(8))
    down, across = map(np.abs, np.gradient(level))
    seen = texture.visibility**2 + 1e-3
    sums = (
        (np.stack([down, across, level, np.ones_like(level)]) * seen)
        .reshape(4, SHAPE[0] // _CELL[0], _CELL[0], -1, _CELL[1])
        .sum(axis=2)
        .sum(axis=3)
    )
    sums = (sums + sums[..., ::-1])[..., : sums.shape[2] // 2]
    contrast, level = np.log(sums[:2] / sums[3] + 0.003), sums[2] / sums[3]
    contrast, level = contrast - np.median(contrast), level - np.median(level)
    return np.stack([*contrast, level.clip(-1, 0), level.clip(0, 1)]).ravel()
