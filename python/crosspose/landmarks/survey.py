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
SURE = 0.85
_MARGIN = 1.6  # of the whole photo's window, so that a face which fills the photo has room
_OVERLAP = 1 / 6  # of a tile's side. The detectors still see a face that is partly cut off


class Candidate(NamedTuple):
    """``support`` is its score, unless that is from the detector that will take the close look.

    One that ``is_plain`` needs no close look, if the mesh is sure of it too.
    """

    detection: Detection
    support: float
    is_plain: bool = False


def surveyor() -> Detector:
    return YuNet() if YUNET.is_here() else FULL_RANGE


def survey(photo: Photo, min_face: float, turns: int, quick: bool = False) -> list[Candidate]:
    """From an image pyramid, turned by so many quarter turns. The likeliest comes first.

    Its top is the whole photo as the short-range detector sees it, which is best in harsh light.
    A ``quick`` survey leaves that out if a sure face leaves it no room.
    """
    below = lower_levels(photo, min_face, turns)
    if quick and not _has_room(photo, below):
        return below
    shape = SHORT_RANGE.pixels, SHORT_RANGE.pixels
    whole = _centred(photo, _MARGIN * max(photo.width, photo.height), turns)
    top = detect(SHORT_RANGE, photo, whole.photo_from_crop(shape[0]), shape, _WORTH_A_LOOK)
    return _in_order([Candidate(each, 0) for each in top] + below, min_face)


def lower_levels(photo: Photo, min_face: float, turns: int) -> list[Candidate]:
    """A `survey` without its top."""
    return _in_order(_pyramid(surveyor(), photo, min_face, _seen_from_top(photo), turns), min_face)


def glance(photo: Photo, height: float, turns: int) -> list[Candidate]:
    """For turned faces from this ``height``, if the upright `survey` may miss them."""
    if (detector := surveyor()) is FULL_RANGE:  # it gives a turned face a weak score
        return []
    return _in_order(_pyramid(detector, photo, height, math.inf, turns), height / 2)


def _seen_from_top(photo: Photo) -> float:
    """The least height of a face."""
    side = _MARGIN * max(photo.width, photo.height)
    return SHORT_RANGE.face_pixels[0] * side / SHORT_RANGE.pixels


def _has_room(photo: Photo, candidates: list[Candidate]) -> bool:
    """For a face that the top would see, beside the likeliest candidate if that is sure."""
    if not candidates or candidates[0].support < SURE:
        return True
    left, top, right, bottom = candidates[0].detection.box.tolist()
    return max(left, top, photo.width - right, photo.height - bottom) >= _seen_from_top(photo)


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
    sizes = [photo.height / step, photo.width / step][:: -1 if turns % 2 else 1]
    counts, sides = [], []
    for size, most in zip(sizes, detector.shape(*sizes), strict=True):
        overlap = _OVERLAP * most
        counts.append(count := max(math.ceil((size - overlap) / (most - overlap)), 1))
        sides.append((size + (count - 1) * overlap) / count)
    shape = detector.shape(*sides)
    starts = map(_starts, sizes, shape, counts)
    (a, b, left), (c, d, top) = _centred(photo, step, turns).photo_from_crop(1).tolist()
    for y, x in product(*starts):
        yield np.array([[a, b, left + a * x + b * y], [c, d, top + c * x + d * y]]), shape


def _starts(size: float, side: int, count: int) -> list[float]:
    """Of tiles that are spread evenly along a level, counted from its middle."""
    spare = max(size - side, 0)
    return [spare * (n / max(count - 1, 1) - 0.5) - (side - 1) / 2 for n in range(count)]
