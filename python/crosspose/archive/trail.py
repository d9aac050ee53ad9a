"""What a tracker keeps of one face: where it is, how it looked, and its best views."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from crosspose._arrays import Array
from crosspose.archive.views import VIEWS, View, best_views
from crosspose.faces.face import Box, box_inside
from crosspose.imaging.reading import grey_levels
from crosspose.imaging.warping import Photo
from crosspose.landmarks.detection import Detection
from crosspose.recognizer.enrolled import Identification
from crosspose.recognizer.recognizer import Matched
from crosspose.scoring.decision import Candidate

_EARLY_CHECK, _CHECK = 0.2, 1  # seconds between checks: while it lacks views or is in doubt; later
_LOOK = 0.09  # seconds between the detector's looks at a face that moves smoothly
_MOMENTUM = 0.2  # seconds for which a face is taken to keep its speed
# Correlations of thumbnails. From the first a face is where it was expected, and from the second it
# has moved smoothly (two people's reach 0.93). Under the third it has changed since its check.
_STILL, _STEADY, _DRIFTED = 0.97, 0.94, 0.8
_THUMBNAIL = 16, 16


@dataclass(eq=False)
class Trail:
    """A track under way. ``views`` are the best first.

    ``matched`` and ``result`` are ``None`` when they are out of date. ``doubted`` is the time since
    which its checks have failed to prove that it is the same person.
    """

    id: int
    start: float
    views: list[View] = field(default_factory=list)
    matched: Matched | None = None
    result: Identification | None = None
    doubted: float = math.inf
    end: float = field(init=False)
    box: Box = field(init=False)
    detection: Detection = field(init=False)
    # By name, the best match of any face that was in a frame with this one.
    _rivals: dict[str, Matched] = field(default_factory=dict)
    _looks: list[tuple[float, Detection]] = field(default_factory=list)  # the detector's last two
    _thumbnail: Array = field(init=False)
    _latest: View = field(init=False)
    _checked: tuple[float, Array] = field(init=False)

    @property
    def is_usable(self) -> bool:
        return bool(self.views[0].quality)

    def expected(self, time: float) -> Detection:
        (before, first), (then, last) = self._looks[0], self._looks[-1]
        if before == then or max(then - before, time - then) > _MOMENTUM:
            return last
        shift = (last.box - first.box).reshape(2, 2).mean(axis=0) * (time - then) / (then - before)
        return replace(last, box=last.box + np.tile(shift, 2), points=last.points + shift)

    def stays(self, photo: Photo, expected: Detection, time: float) -> bool:
        """Move it there without any network, if it looks as it did and no check is due."""
        small = thumbnail(photo, expected.box)
        least = _STEADY if time - self._looks[-1][0] < _LOOK else _STILL
        if small @ self._thumbnail < least or self.needs_check(self._thumbnail, time):
            return False
        self._place(photo, expected, time)
        return True

    def is_steady(self, small: Array) -> bool:
        return float(small @ self._thumbnail) >= _STEADY

    def needs_check(self, small: Array, time: float) -> bool:
        early = self.doubted < math.inf or len(self.views) < VIEWS
        then, looked = self._checked
        return (
            time - then >= (_EARLY_CHECK if early else _CHECK) or float(small @ looked) < _DRIFTED
        )

    def move(self, photo: Photo, seen: Detection, small: Array, time: float) -> None:
        steady = self._looks and self.is_steady(small)
        self._looks = [*(self._looks[-1:] if steady else []), (time, seen)]
        self._thumbnail = small
        self._place(photo, seen, time)

    def add(self, view: View, proven: bool) -> None:
        self._checked = view.time, self._thumbnail
        if not proven:
            self.doubted = min(self.doubted, view.time)
            return
        self._latest, self.doubted = view, math.inf
        if view in (views := best_views(self.views, view)):
            self.views, self.matched = views, None

    def score(self, view: View, enough: float = math.inf) -> float:
        """That the view is of the same person."""
        best = self.views[0]
        if not (best.quality or view.quality):  # no name is at stake
            return -math.inf
        # A slow dissolve leads from one person to another in steps that each match.
        if best.quality and best.is_frontal and view.is_frontal:
            return view.score(best)
        if (score := view.score(self._latest)) >= enough:
            return score
        return max([score, *(view.score(each) for each in self.views if each is not self._latest)])

    def meet(self, other: "Trail") -> None:
        name, score = _leader(other.matched)
        is_rival = name == _leader(self.matched).name
        if other.matched and is_rival and score > _leader(self._rivals.get(name)).score:
            self._rivals[name], self.result = other.matched, None

    def with_rival(self) -> list[Matched]:
        return list(filter(None, [self.matched, self._rivals.get(_leader(self.matched).name)]))

    def _place(self, photo: Photo, detection: Detection, time: float) -> None:
        self.detection, self.box, self.end = detection, box_inside(photo, detection.box), time


def thumbnail(photo: Photo, box: ArrayLike) -> Array:
    """A unit vector, whose inner product with another is their correlation."""
    (left, top, right, bottom), (rows, cols) = np.asarray(box).tolist(), _THUMBNAIL
    across, down = (right - left) / cols, (bottom - top) / rows
    matrix = [[across, 0, left + across / 2], [0, down, top + down / 2]]
    grey = grey_levels(photo.crop(matrix, _THUMBNAIL)).ravel()
    grey -= grey.mean()
    return grey / max(np.linalg.norm(grey), 1)


def _leader(matched: Matched | None) -> Candidate:
    if matched is None or matched[0].reason:
        return Candidate("", -math.inf)
    return matched[0].candidates[0]
