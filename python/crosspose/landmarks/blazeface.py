"""One pass of a BlazeFace detector (Bazarevsky et al. 2019) over a window of a photo."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from crosspose._arrays import Array
from crosspose.imaging.warping import Photo, Window, transform_points
from crosspose.landmarks import network

_LEAST_SCORE = 0.3
_SAME_FACE_OVERLAP = 0.5


@dataclass(frozen=True, eq=False)
class Detection:
    """A square ``box`` and six ``points``: eyes, nose tip, mouth and ears, image-left first."""

    box: Array
    points: Array
    score: float

    @property
    def eye_gap(self) -> float:
        """Over the drop from the eyes to the mouth: about 1 from the front, and 0 in profile."""
        left, right, _, mouth = self.points[:4].tolist()
        middle = (left[0] + right[0]) / 2, (left[1] + right[1]) / 2
        return math.dist(left, right) / max(math.dist(middle, mouth), 1e-9)

    def window(self, margin: float) -> Window:
        """A square of ``margin`` times the box around the face, with the eyes level."""
        x, y = (self.box[:2] + self.box[2:]) / 2
        # A profile's eyes coincide, so the line from them down to the mouth has a say too.
        across, down = (
            self.points[1] - self.points[0],
            self.points[3] - self.points[:2].mean(axis=0),
        )
        roll = math.atan2(across[1] - down[0] / 2, across[0] + down[1] / 2)
        return Window(x, y, margin * (self.box[2] - self.box[0]), roll)


@dataclass(frozen=True)
class BlazeFace:
    name: str
    pixels: int
    grids: tuple[tuple[int, int], ...]  # the side of a cell in pixels, and the anchors in each
    best_margin: float  # the window, in faces, in which it is surest

    def scan(self, photo: Photo, window: Window, gamma: float | None = None) -> list[Detection]:
        """Likely faces in a window, best first, in the photo's coordinates."""
        return self.search(photo, window.photo_from_crop(self.pixels), (self.pixels,) * 2, gamma)

    def search(
        self,
        photo: Photo,
        matrix: Array,
        shape: tuple[int, int],
        gamma: float | None = None,
        least_score: float = _LEAST_SCORE,
    ) -> list[Detection]:
        """The same in any crop. Only `FULL_RANGE` takes other shapes than its own."""
        crop = photo.crop(matrix, shape)
        gamma = gamma or network.brightening(crop)
        _blacken_outside(crop, matrix, photo)
        offsets, logits = network.run(self.name, crop, black=-1, gamma=gamma)
        found = np.flatnonzero(logits[:, 0] >= math.log(least_score / (1 - least_score)))
        found = found[offsets[found, 2] > 1]
        if not len(found):
            return []
        pairs = offsets[found].reshape(-1, 8, 2)  # the centre, the size, then six points
        places = transform_points(matrix, pairs + _anchors(self.grids, shape)[found, None])
        reach = pairs[:, 1, :1] * (math.hypot(*matrix[0, :2]) / 2)
        boxes = np.concatenate([places[:, 0] - reach, places[:, 0] + reach], axis=1)
        scores = [network.probability(logit) for logit in logits[found, 0].tolist()]
        return _weighted_nms(boxes, places[:, 2:], np.array(scores))


SHORT_RANGE = BlazeFace("face_detection_short_range", 128, ((8, 2), (16, 6)), 2.5)
FULL_RANGE = BlazeFace("face_detection_full_range_sparse", 192, ((4, 1),), 3.5)


@lru_cache(maxsize=16)
def _anchors(grids: tuple[tuple[int, int], ...], shape: tuple[int, int]) -> Array:
    centers = []
    for side, count in grids:
        cells = np.indices((shape[0] // side, shape[1] // side))[::-1].reshape(2, -1).T
        centers.append((cells.repeat(count, axis=0) + 0.5) * side - 0.5)
    return np.concatenate(centers)


def _blacken_outside(crop: Array, matrix: Array, photo: Photo) -> None:
    """The detectors learned on black borders. The map must turn by a multiple of 90 degrees."""
    for (by_col, by_row, start), end in zip(
        matrix.tolist(), (photo.width, photo.height), strict=True
    ):
        lines = crop if abs(by_row) > abs(by_col) else crop.swapaxes(0, 1)
        first, last = sorted((edge - start) / (by_col + by_row) for edge in (-1, end))
        lines[: max(math.ceil(first), 0)] = lines[max(math.floor(last) + 1, 0) :] = 0


def same_face(first: Sequence[float], second: Sequence[float]) -> bool:
    """Whether two square boxes share most of the smaller one's area."""
    width = min(first[2], second[2]) - max(first[0], second[0])
    height = min(first[3], second[3]) - max(first[1], second[1])
    smaller = min(first[2] - first[0], second[2] - second[0])
    return width > 0 and width * height > _SAME_FACE_OVERLAP * smaller**2


def _weighted_nms(boxes: Array, points: Array, scores: Array) -> list[Detection]:
    """Weighted non-maximum suppression: a mean of overlapping boxes is steadier than the best."""
    corners = boxes.tolist()
    groups: list[list[int]] = []
    for index in np.argsort(-scores, kind="stable").tolist():
        group = next((own for own in groups if same_face(corners[own[0]], corners[index])), None)
        if group:
            group.append(index)
        else:
            groups.append([index])
    values, detections = np.concatenate([boxes, points.reshape(-1, 12)], axis=1), []
    for group in groups:
        own = scores[group]
        mean = own @ values[group] / own.sum()
        detections.append(Detection(mean[:4], mean[4:].reshape(6, 2), float(own[0])))
    return detections
