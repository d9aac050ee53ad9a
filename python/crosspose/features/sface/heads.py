"""Reads five landmarks, and what covers the face, off the network's feature map.

Both are linear layers that learned from painted heads facing image-right, and from no photo.
"""

from functools import cache

import numpy as np

from crosspose import _core
from crosspose._arrays import Array
from crosspose._files import bundled_arrays

GRID = 14
CELLS = 8.0 * np.indices((GRID, GRID))[::-1].reshape(2, -1).T  # their centres in the crop
NEIGHBOURS = list(np.ndindex(3, 3))
_RENDERED_COSINES = 0.33, 0.43  # with their mean vector: real faces stay under, and they lie over


def landmarks(feature_map: Array) -> Array:
    """The mean place of each of five heat maps (soft-argmax), in the crop's pixels."""
    # Not through BLAS, whose idle threads would spin against those of a batch.
    cells, filters = feature_map.reshape(len(CELLS), -1), _weights()["landmarks"].T
    products = np.stack([_core.inner_products(each, cells) for each in filters], axis=1)
    return heat_maps(products[None])[0].T @ CELLS


def heat_maps(products: Array) -> Array:
    """Faces by cells by landmarks, from each cell's products with a 3 x 3 convolution's filters."""
    padded = np.zeros((len(products), GRID + 2, GRID + 2, len(NEIGHBOURS), 5), np.float32)
    padded[:, 1:-1, 1:-1] = products.reshape(-1, GRID, GRID, len(NEIGHBOURS), 5)
    logits = sum(padded[:, y : y + GRID, x : x + GRID, k] for k, (y, x) in enumerate(NEIGHBOURS))
    logits = np.reshape(logits, (len(products), GRID * GRID, 5))
    heat = np.exp(logits - logits.max(axis=1, keepdims=True))
    return heat / heat.sum(axis=1, keepdims=True)


def coverings(feature_map: Array) -> Array:
    """The probabilities of glasses, of sunglasses and of a mask."""
    weights = _weights()["coverings"]
    logits = pooled(feature_map) @ weights[:-1] + weights[-1]
    return 1 / (1 + np.exp(-logits.clip(-30, 30)))


def rendered(vector: Array) -> float:
    """The part of a unit vector that all rendered people share; 0 for nearly any real one."""
    cosine = float(vector @ _weights()["rendered"])
    return cosine * float(np.interp(cosine, _RENDERED_COSINES, [0, 1]))


def pooled(feature_map: Array) -> Array:
    """The mean features of the eyes' band, and of the mouth's."""
    return np.concatenate([feature_map[rows, 4:11].mean(axis=(0, 1)) for rows in np.s_[5:9, 10:14]])


@cache
def _weights() -> dict[str, Array]:
    arrays = bundled_arrays("features.sface", "heads.npz")
    return {name: values.astype(np.float32, order="F") for name, values in arrays.items()}
