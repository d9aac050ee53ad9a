"""Normalised correlation and Eigenfaces: what matching achieves with no answer to pose."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crosspose._arrays import Array, finite, whole_number
from crosspose.errors import FaceError
from crosspose.faces.head_crop import HeadCrop
from crosspose.faces.views import measured
from crosspose.features.cropping import Cropping
from crosspose.features.extractor import UNTRAINED, People, Template, digest_of, floats
from crosspose.matching import cosine_distances, euclidean_distances

_CROPPING = Cropping()
_PIXELS = _CROPPING.rows * _CROPPING.columns


class Correlation:
    template_type, key = floats(_PIXELS), digest_of("nc", 1, {})

    def state(self) -> dict[str, Any]:
        return {}

    def extract(self, heads: Sequence[HeadCrop]) -> list[Template]:
        return [Template((crop - crop.mean()).astype("<f4")) for crop in map(_crop, heads)]

    def compare(self, probe: Template, templates: Array) -> Array:
        return 1 - cosine_distances(probe.template, templates)[0]


class Eigenfaces:
    """Turk and Pentland's method: the distance between leading principal components."""

    def __init__(self, *, mean: ArrayLike | None = None, basis: ArrayLike = ()) -> None:
        if mean is None:
            raise ValueError(f"eigenfaces {UNTRAINED}")
        self._mean = finite(mean, "mean", (_PIXELS,), np.float32)
        self._basis = finite(basis, "basis", (None, _PIXELS), np.float32)
        self.template_type = floats(len(self._basis))
        self.key = digest_of("eigenfaces", 1, self.state())

    def state(self) -> dict[str, Any]:
        return {"mean": self._mean, "basis": self._basis}

    def extract(self, heads: Sequence[HeadCrop]) -> list[Template]:
        return [Template((self._basis @ (_crop(h) - self._mean)).astype("<f4")) for h in heads]

    def compare(self, probe: Template, templates: Array) -> Array:
        return -euclidean_distances(probe.template, templates)[0]

    def projector_images(self) -> dict[str, Array]:
        return {"all views": self._basis.reshape(-1, *_CROPPING.shape)}


def learn_eigenfaces(people: People, *, n_components: int = 50) -> dict[str, Any]:
    count, crops = whole_number(n_components, "n_components", 1), []
    for head in (head for heads in people for head in heads):
        with suppress(FaceError):
            crops.append(_crop(head))
    mean = np.mean(crops, axis=0)
    directions = np.linalg.svd(crops - mean, full_matrices=False)[2]
    return {"mean": mean, "basis": directions[: min(count, len(crops) - 1)]}


def _crop(head: HeadCrop) -> Array:
    return _CROPPING(head, measured(head))
