"""What the face detectors have in common: one pass over a crop, and its detections."""

import cmath
import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from crosspose import _core
from crosspose._arrays import Array
from crosspose.imaging.warping import Photo, Window, transform_points
from crosspose.landmarks.network import brightening

QUARTER_TURN = math.pi / 2
_SAME_BOX = 0.3  # intersection over union


@dataclass(frozen=True, eq=False)
class Detection:
    """A square ``box``, and ``points``: eyes, nose tip, mouth and most often the two ears.

    Of a pair, the image-left one of the upright face comes first.
    """

    box: Array
    points: Array
    score: float

    @property
    def side(self) -> float:
        return float(self.box[2] - self.box[0])

    @property
    def eye_gap(self) -> float:
        """Over the drop from the eyes to the mouth: about 1 from the front, and 0 in profile."""
        left, right, _, mouth = self.points[:4].tolist()
        middle = (left[0] + right[0]) / 2, (left[1] + right[1]) / 2
        return math.dist(left, right) / max(math.dist(middle, mouth), 1e-9)

    @property
    def turns(self) -> int:
        """The clockwise quarter turns by which the face lies, from 0 to 3."""
        return round(self.window(1).roll / QUARTER_TURN) % 4

    def window(self, margin: float) -> Window:
        """A square of ``margin`` times the box around the face, with the eyes level."""
        left, top, right, bottom = self.box.tolist()
        first, second, _, mouth = (complex(*point) for point in self.points[:4].tolist())
        # A profile's eyes coincide, so the line from them down to the mouth has a say too.
        roll = cmath.phase(second - first - 0.5j * (mouth - (first + second) / 2))
        return Window((left + right) / 2, (top + bottom) / 2, margin * self.side, roll)


class Responses(NamedTuple):
    """A network's answers, several to a face. ``places`` are a box's middle and then its points."""

    places: Array
    sides: Array
    scores: Array

    def merged(self, photo_from_crop: Array) -> list[Detection]:
        """Weighted non-maximum suppression: a mean of overlapping boxes is steadier than the best.

        The best face comes first.
        """
        order = np.argsort(-self.scores, kind="stable")
        places, scores = transform_points(photo_from_crop, self.places[order]), self.scores[order]
        sides = self.sides[order] * math.hypot(*photo_from_crop[0, :2])
        boxes = np.hstack([places[:, 0] - sides[:, None] / 2, places[:, 0] + sides[:, None] / 2])
        values = np.hstack([boxes, places[:, 1:].reshape(len(places), 2 * places.shape[1] - 2)])
        left, found = np.arange(len(scores)), []
        while len(left):
            shared = shared_areas(boxes[left[0]], boxes[left])
            same = shared > _SAME_BOX * (sides[left[0]] ** 2 + sides[left] ** 2 - shared)
            group, left = left[same], left[~same]
            mean = scores[group] @ values[group] / scores[group].sum()
            found.append(Detection(mean[:4], mean[4:].reshape(-1, 2), float(scores[group[0]])))
        return found


class Detector(Protocol):
    """It finds faces whose heights are within ``face_pixels``, in a crop that has a `shape`."""

    @property
    def face_pixels(self) -> tuple[float, float]: ...

    def shape(self, rows: float, cols: float) -> tuple[int, int]:
        """The crop that it takes to see that many pixels, or as many as it can."""

    def respond(self, crop: Array, gamma: float, least_score: float) -> Responses | None: ...


def detect(
    detector: Detector, photo: Photo, matrix: Array, shape: tuple[int, int], least_score: float
) -> list[Detection]:
    """The likely faces in a crop."""
    crop = photo._warp(matrix, shape)
    gamma = brightening(crop)
    # The detectors learned on a black border.
    _core.blacken_outside(crop, matrix, photo.height, photo.width, 1)
    responses = detector.respond(crop, gamma, least_score)
    return responses.merged(matrix) if responses else []


def shared_areas(box: Array, boxes: Array) -> Array:
    sizes = np.minimum(box[2:], boxes[..., 2:]) - np.maximum(box[:2], boxes[..., :2])
    return np.maximum(sizes[..., 0], 0) * np.maximum(sizes[..., 1], 0)
