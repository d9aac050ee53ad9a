"""What every extractor offers."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from crosspose._arrays import Array
from crosspose.faces.head_crop import HeadCrop

People = Sequence[Sequence[HeadCrop]]  # each person's photos
UNTRAINED = "must first learn: run `crosspose train`, or evaluate it with --split or --train"


class Features(Protocol):
    """What an extractor makes of a face, once. It can then be a probe, or be enrolled."""

    @property
    def template(self) -> Array:
        """One record of the extractor's ``template_type``."""


@dataclass(frozen=True, eq=False)
class Template:
    """The features of an extractor whose probes need nothing but their template."""

    template: Array


class Extractor(Protocol):
    """Its constructor takes keywords only, and `state` gives them back."""

    @property
    def template_type(self) -> np.dtype[Any]:
        """Little-endian, so that a gallery's cache serves any machine."""

    @property
    def key(self) -> str:
        """Equal for two extractors only if they make the same templates."""

    def state(self) -> Mapping[str, Any]:
        """Arrays, numbers and strings."""

    def extract(self, heads: Sequence[HeadCrop]) -> Sequence[Features]:
        """Raises `FaceError` if it can make nothing of one of them."""

    def compare(self, probe: Any, templates: Array) -> Array:
        """The score of extracted features with each template. Higher is better."""


@runtime_checkable
class Searchable(Protocol):
    """An extractor whose scores are inner products, but for a constant of the probe's."""

    def query(self, probe: Any) -> Array: ...

    def search_vectors(self, templates: Array) -> Array: ...

    def factors(self, templates: Array) -> tuple[Array, Array]:
        """Two tables whose rows' inner products are the scores of these faces with each other."""


def digest_of(name: str, revision: int, state: Mapping[str, Any]) -> str:
    """Raise the ``revision`` whenever the same state comes to mean something else."""
    digest = hashlib.sha256(f"{name} {revision}".encode())
    for label, value in sorted(state.items()):
        array = np.asarray(value)
        digest.update(f"{label} {array.dtype} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()[:32]


def floats(length: int) -> np.dtype[Any]:
    return np.dtype(("<f4", (length,)))


def packed_templates(extractors: Sequence[Extractor], head: HeadCrop) -> dict[str, bytes]:
    """By each extractor's key."""
    return {each.key: each.extract([head])[0].template.tobytes() for each in extractors}
