"""A user's own embedding: any function from an aligned crop to a vector, compared by cosine."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from crosspose import _core
from crosspose._arrays import Array, finite, one_of
from crosspose.errors import FaceError
from crosspose.faces.head_crop import HeadCrop
from crosspose.features.extractor import digest_of, floats
from crosspose.imaging.warping import Photo
from crosspose.morphable import RenderedPerson

Function = Callable[[Array], ArrayLike | None]
OTHER_FUNCTION = (
    "it was made with another function, whose scale and threshold would not fit this one"
)
_SAME_FUNCTION = 0.02  # the distance between its vectors on two machines


class Embedding(NamedTuple):
    template: Array

    @property
    def vector(self) -> Array:
        return self.template


class CosineScores:
    """For an extractor of unit vectors."""

    def compare(self, probe: Embedding, templates: Array) -> Array:
        return _core.inner_products(probe.vector, templates)

    def query(self, probe: Embedding) -> Array:
        return probe.vector

    def search_vectors(self, templates: Array) -> Array:
        return templates

    def factors(self, templates: Array) -> tuple[Array, Array]:
        return templates, templates


class FunctionExtractor(CosineScores):
    """``function`` takes a uint8 RGB crop, and gives a vector or, if it fails, ``None``.

    ``crop`` is ``"aligned"``, or ``"head"`` for the whole head as the photo shows it.
    ``fingerprint`` comes from `state`, and refuses any other function.
    """

    def __init__(
        self,
        *,
        function: Function | None = None,
        crop: str = "aligned",
        fingerprint: ArrayLike | None = None,
    ) -> None:
        if not callable(function):
            raise ValueError("the method 'embedding' needs function=, and so is for Python only")
        self._function = function
        self._aligned = one_of(crop, "crop", {"aligned": True, "head": False})
        if fingerprint is not None:
            saved, own = finite(fingerprint, "fingerprint", (None, None), "<f4"), self.fingerprint
            if (
                saved.shape != own.shape
                or np.linalg.norm(saved - own, axis=1).max() > _SAME_FUNCTION
            ):
                raise ValueError(OTHER_FUNCTION)
            self.fingerprint = saved  # so that the key is the same on every machine

    @cached_property
    def fingerprint(self) -> Array:
        """The function's vectors for two rendered faces, which tell it from other functions."""
        try:
            return np.array([self._vector(head) for head in example_heads()[:2]])
        except FaceError:
            raise ValueError(
                "the function must give a vector for a rendered frontal face"
            ) from None

    @cached_property
    def key(self) -> str:
        state = {"aligned": self._aligned, "fingerprint": self.fingerprint.round(4) + 0}
        return digest_of("embedding", 2, state)

    @cached_property
    def template_type(self) -> np.dtype[Any]:
        return floats(self.fingerprint.shape[1])

    def state(self) -> dict[str, Any]:
        return {"crop": "aligned" if self._aligned else "head", "fingerprint": self.fingerprint}

    def extract(self, heads: Sequence[HeadCrop]) -> list[Embedding]:
        return [Embedding(self._vector(head, self.fingerprint.shape[1])) for head in heads]

    def embed_aligned(self, crop: Array) -> Array:
        if not self._aligned:
            raise ValueError("the function takes a whole head, and not an aligned crop")
        return unit_vector(self._function(crop.copy()), "the function", self.fingerprint.shape[1])

    def _vector(self, head: HeadCrop, length: int | None = None) -> Array:
        vector = self._function(head.aligned() if self._aligned else head.pixels.copy())
        return unit_vector(vector, "the function", length)


def unit_vector(vector: ArrayLike | None, maker: str, length: int | None = None) -> Array:
    values = None if vector is None else finite(np.ravel(vector), f"{maker}'s vector", (length,))
    if values is None or not (norm := np.linalg.norm(values)):
        raise FaceError(f"{maker} gave no vector for this face")
    return (values / norm).astype("<f4")


@cache
def example_heads() -> list[HeadCrop]:
    """Rendered people from the front."""
    people = map(RenderedPerson, range(3))
    return [HeadCrop.cut(Photo(p.photo()), p.landmarks(p.camera(), 468)) for p in people]
