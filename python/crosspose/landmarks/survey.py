"""Looks over a whole photo for whatever may be a face, at every scale."""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from crosspose._arrays import Array
from crosspose._batches import stop_if_abandoned
from crosspose.imaging.warping import Photo, Window
from crosspose.landmarks.blazeface import FULL_RANGE, SHORT_RANGE
from crosspose.landmarks.detection import QUARTER_TURN, Detection, Detector, detect
from crosspose.landmarks.yunet import YuNet
from crosspose.networks.models import YUNET

_WORTH_A_LOOK = 0.3
_WORTH_TURNING = 0.15  # in an upright tile, a face on its side or its head scores little more
_MARGIN = 1.6  # of the whole photo's window, so that a face which fills the photo has room
_OVERLAP = 1 / 6  # of a tile's side. The detectors still see a face that is partly cut off


class Candidate(NamedTuple):
    """``support`` is its score, unless that is from the detector that will take the close look."""

    detection: Detection
    support: float


def surveyor() -> Detector:
    return YuNet() if YUNET.is_here() else FULL_RANGE


def survey(photo: Photo, min_face: float, turns: int) -> list[Candidate]:
    """From an image pyramid, turned by so many quarter turns. The likeliest comes first.

    Its top is the whole photo as the short-range detector sees it, which is best in harsh light.
    """
    shape = SHORT_RANGE.pixels, SHORT_RANGE.pixels
    whole = _centred(photo, _MARGIN * max(photo.width, photo.height), turns)
    top = detect(SHORT_RANGE, photo, whole.photo_from_crop(shape[0]), shape, _WORTH_A_LOOK)
    below = lower_levels(photo, min_face, turns)
    return _in_order([Candidate(each, 0) for each in top] + below, min_face)


def lower_levels(photo: Photo, min_face: float, turns: int) -> list[Candidate]:
    """A `survey` without its top."""
    side = _MARGIN * max(photo.width, photo.height)
    seen_from_top = SHORT_RANGE.face_pixels[0] * side / SHORT_RANGE.pixels
    return _in_order(_pyramid(surveyor(), photo, min_face, seen_from_top, turns), min_face)


def glance(photo: Photo, min_face: float, turns: int) -> list[Candidate]:
    """A quarter of a turned `survey`'s work: for larger faces, if the upright one may miss them."""
    if (detector := surveyor()) is FULL_RANGE:  # it gives a turned face a weak score
        return []
    return _in_order(_pyramid(detector, photo, 2 * min_face, math.inf, turns), min_face)


def _pyramid(
    detector: Detector, photo: Photo, height: float, greatest: float, turns: int
) -> list[Candidate]:
    """For faces from one ``height`` to the ``greatest``."""
    (smallest, largest), found = detector.face_pixels, []
    while height < min(photo.width, photo.height, greatest):
        for matrix, shape in _tiles(detector, photo, height / smallest, turns):
            stop_if_abandoned()
            least_score = _WORTH_A_LOOK if turns else _WORTH_TURNING
            found += detect(detector, photo, matrix, shape, least_score)
        height *= largest / smallest
    return [Candidate(each, each.score) for each in found]


def _in_order(candidates: list[Candidate], min_face: float) -> list[Candidate]:
    worthwhile = (each for each in candidates if each.detection.side > min_face / 2)
    return sorted(worthwhile, key=lambda each: -each.detection.score - each.support / 4)


def _centred(photo: Photo, side: float, turns: int) -> Window:
    return Window((photo.width - 1) / 2, (photo.height - 1) / 2, side, turns * QUARTER_TURN)


def _tiles(
    detector: Detector, photo: Photo, step: float, turns: int
) -> Iterator[tuple[Array, tuple[int, int]]]:
    """Crops that cover one level, each of whose pixels is ``step`` of the photo's."""
    size = np.roll([photo.height, photo.width], turns) / step
    most = np.array(detector.shape(*size))
    overlap = _OVERLAP * most
    counts = np.ceil((size - overlap) / (most - overlap)).clip(1).astype(int)
    rows, cols = shape = detector.shape(*(size + (counts - 1) * overlap) / counts)
    axes, middle = np.hsplit(_centred(photo, step, turns).photo_from_crop(1), [2])
    reaches = (size - shape).clip(0) / 2
    for y, x in product(*map(np.linspace, -reaches, reaches, counts)):
        yield np.hstack([axes, middle + axes @ [[x - (cols - 1) / 2], [y - (rows - 1) / 2]]]), shape
