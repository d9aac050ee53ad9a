"""SFace's vector of a face, from two passes of the network or, if the face is turned, three."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from crosspose import _core
from crosspose._arrays import Array, finite
from crosspose.faces.head_crop import HeadCrop
from crosspose.features.extractor import digest_of, floats
from crosspose.features.sface import heads
from crosspose.imaging.warping import Photo, transform_points
from crosspose.landmarks import alignment
from crosspose.networks import sface
from crosspose.networks.models import SFACE

VECTOR_LENGTH = 128
COVARIATES = "turned", "profile", "glasses", "sunglasses", "mask", "rendered"
# Covariates as small as a vector's values cost its codes no precision, and do not shape a graph.
_SEARCH_SCALES = np.array([1] * VECTOR_LENGTH + [0.25] * len(COVARIATES), np.float32)
TURNED = 30  # degrees of yaw, from which the network's own landmarks beat the fit's
# Where the covariates rise from 0 to 1: two with `_turn`, and three with a covering's probability.
# Most faces then have all of one or none, so that it adds little noise to scores.
_RAMPS = np.array([(0.1, 0.4), (0.5, 0.65), (0.03, 0.15), (0.1, 0.4), (0.1, 0.4)]).T
_FIRST_PASS_SHARE = 0.5  # on a turned face, whose first alignment is its worst
_FRONTAL_WIDTH = 0.79  # of the five points, over their height
# The network sees a full profile best a little larger, leaning back and moved back (chosen on CFP).
_PROFILE_ZOOM, _PROFILE_LEAN, _PROFILE_SHIFT = 0.04, 0.07, 2  # a logarithm, radians and pixels


class SfaceFeatures(NamedTuple):
    """``template`` is the unit vector, and then the `COVARIATES`, each from 0 to 1."""

    template: Array

    @property
    def vector(self) -> Array:
        return self.template[:VECTOR_LENGTH]


class SfaceExtractor:
    """Scores are cosines, less what strangers gain by sharing a pose, a covering or a renderer.

    ``shared_gains`` has that for each covariate, where both faces have it in full. Its last entry
    is what they gain if either one is turned.
    """

    template_type = floats(VECTOR_LENGTH + len(COVARIATES))
    key = digest_of("sface", 1, {"network": SFACE.sha256})

    def __init__(self, shared_gains: ArrayLike) -> None:
        self._gains = finite(shared_gains, "shared_gains", (len(COVARIATES) + 1,), np.float32)

    def state(self) -> dict[str, Any]:
        return {"shared_gains": self._gains}

    def extract(self, heads: Sequence[HeadCrop]) -> list[SfaceFeatures]:
        return list(map(sface_features, heads))

    def embed_aligned(self, crop: Array) -> Array:
        vector = sface.run(crop)[0]
        return vector / np.linalg.norm(vector)

    def compare(self, probe: SfaceFeatures, templates: Array) -> Array:
        scores = _core.inner_products(self._weights(probe.template), templates)
        scores -= self._gains[-1] * probe.template[VECTOR_LENGTH]
        return scores

    def query(self, probe: SfaceFeatures) -> Array:
        return self._weights(probe.template) / _SEARCH_SCALES

    def search_vectors(self, templates: Array) -> Array:
        return templates * _SEARCH_SCALES

    def factors(self, templates: Array) -> tuple[Array, Array]:
        own = -self._gains[-1] * templates[:, [VECTOR_LENGTH]]
        return np.hstack([self._weights(templates), own]), np.hstack([templates, np.ones_like(own)])

    def _weights(self, templates: Array) -> Array:
        gains = templates[..., VECTOR_LENGTH:] * self._gains[:-1]
        gains[..., 0] += self._gains[-1]
        return np.concatenate([templates[..., :VECTOR_LENGTH], -gains], axis=-1)


def sface_features(head: HeadCrop) -> SfaceFeatures:
    *_, features = passes(head)
    return features


def passes(head: HeadCrop) -> Iterator[SfaceFeatures]:
    """The features so far, after each pass."""
    pixels, points = head.pixels, head.five_points
    if head.fit.camera.yaw < 0:  # the landmark layer knows faces that look to the right
        pixels, points = _core.mirror(pixels), alignment.mirrored(points, pixels.shape[1])
    photo = Photo(pixels)
    crop, matrix = _aligned(photo, points)
    total, feature_map = sface.run(crop)
    covered = heads.coverings(feature_map).tolist()
    yield _features(total, points, covered)
    if abs(head.fit.camera.yaw) > TURNED:
        crop, matrix = _aligned(photo, transform_points(matrix, heads.landmarks(feature_map)))
        vector, feature_map = sface.run(crop)
        total = _FIRST_PASS_SHARE * total + vector
        points = transform_points(matrix, heads.landmarks(feature_map))
        yield _features(total, points, covered)
        crop, _ = _aligned(photo, points)
    # A well aligned crop gives a longer vector, so a sum trusts it more.
    total += sface.run(_core.mirror(crop))[0]
    yield _features(total, points, covered)


def _features(total: Array, points: Array, covered: list[float]) -> SfaceFeatures:
    vector = total / np.linalg.norm(total)
    amounts, (low, high) = np.array([_turn(points)] * 2 + covered), _RAMPS
    covariates = [*((amounts - low) / (high - low)).clip(0, 1), heads.rendered(vector)]
    return SfaceFeatures(np.concatenate([vector, covariates], dtype="<f4"))


def _aligned(photo: Photo, points: Array) -> tuple[Array, Array]:
    turn, middle = _turn(points), alignment.TEMPLATE.mean(axis=0)
    change = np.exp(turn * (_PROFILE_ZOOM - 1j * _PROFILE_LEAN))
    moved = (alignment.TEMPLATE - middle) @ [1, 1j] * change
    template = np.column_stack([moved.real - turn * _PROFILE_SHIFT, moved.imag]) + middle
    return alignment.aligned(photo, points, template)


def _turn(points: Array) -> float:
    """1 less the cosine of the yaw, by how narrow the eyes and mouth look."""
    left_eye, right_eye, _, left_corner, right_corner = points @ [1, 1j]
    across = right_eye - left_eye + right_corner - left_corner
    down = left_corner + right_corner - left_eye - right_eye
    return float(np.clip(1 + (across / (down or 1)).imag / _FRONTAL_WIDTH, 0, 1))
