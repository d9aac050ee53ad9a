"""What the face detectors have in common: one pass over a crop, and its detections."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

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
        x, y = (self.box[:2] + self.box[2:]) / 2
        # A profile's eyes coincide, so the line from them down to the mouth has a say too.
        across, down = (
            self.points[1] - self.points[0],
            self.points[3] - self.points[:2].mean(axis=0),
        )
        roll = math.atan2(across[1] - down[0] / 2, across[0] + down[1] / 2)
        return Window(x, y, margin * self.side, roll)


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

    def respond(self, crop: Array, gamma: float, least_score: float) -> Responses: ...


def detect(
    detector: Detector, photo: Photo, matrix: Array, shape: tuple[int, int], least_score: float
) -> list[Detection]:
    """The likely faces in a crop whose ``matrix`` turns by a multiple of 90 degrees."""
    return detector.respond(*exposed(photo, matrix, shape), least_score).merged(matrix)


def exposed(photo: Photo, matrix: Array, shape: tuple[int, int]) -> tuple[Array, float]:
    """A crop, on the black border that the detectors learned on, and its `brightening`."""
    crop = photo.crop(matrix, shape)
    gamma = brightening(crop)
    for (by_col, by_row, start), end in zip(
        matrix.tolist(), (photo.width, photo.height), strict=True
    ):
        lines = crop if abs(by_row) > abs(by_col) else crop.swapaxes(0, 1)
        first, last = sorted((edge - start) / (by_col + by_row) for edge in (-1, end))
        lines[: max(math.ceil(first), 0)] = lines[max(math.floor(last) + 1, 0) :] = 0
    return crop, gamma


def shared_areas(box: Array, boxes: Array) -> Array:
    sizes = np.minimum(box[2:], boxes[..., 2:]) - np.maximum(box[:2], boxes[..., :2])
    return np.maximum(sizes[..., 0], 0) * np.maximum(sizes[..., 1], 0)
