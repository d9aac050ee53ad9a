"""Follows faces from frame to frame, and names each track from its best views."""

import math
import time as clock
from dataclasses import dataclass, replace
from itertools import count, permutations, product
from typing import Any, NamedTuple

from crosspose._arrays import Array, real_number, whole_number
from crosspose.archive.trail import Trail, thumbnail
from crosspose.archive.views import View, pooled
from crosspose.faces.face import Box, face_at
from crosspose.gallery import Gallery
from crosspose.imaging.reading import ImageSource
from crosspose.imaging.warping import Photo
from crosspose.landmarks.detection import Detection
from crosspose.landmarks.finder import FoundFace, checked_min_face
from crosspose.landmarks.following import confirmed, followed, is_apart, other_faces
from crosspose.recognizer.enrolled import Identification
from crosspose.scoring.decision import Candidate

TIME_KEYS = "track", "start", "end", "time"  # which a track's record has beyond a photo's
_SEARCH = 0.39  # seconds between searches of the whole frame
_MISSING = 1  # seconds for which a face may be gone, or in doubt
_GLIMPSE = 0.5  # seconds, under which a track with no usable view is noise
_CUT = 0.8  # the correlation of two frames' thumbnails
# Above the threshold, so that under 1% of strangers in one studio and pose reach it (on London).
_LINK_MARGINS = {"sface": 1, "edges": -0.5}
_STEADY_ALLOWANCE = 2


@dataclass(frozen=True)
class Track:
    """One person's stay in view, from the frame at ``start`` to that at ``end``, in seconds.

    ``box`` is the face's at ``end``. ``best`` has the track's name and scores, with the face as it
    was in its best frame, at ``time``. An ``id`` is never used again.
    """

    id: int
    start: float
    end: float
    box: Box
    time: float
    best: Identification

    @property
    def name(self) -> str | None:
        return self.best.name

    @property
    def reason(self) -> str | None:
        """Why it has no name."""
        return self.best.reason

    @property
    def candidates(self) -> list[Candidate]:
        return self.best.candidates

    def to_dict(self) -> dict[str, Any]:
        """The record that ``crosspose identify --format json`` prints."""
        values = self.id, self.start, self.end, self.time
        return self.best.to_dict() | {
            key: round(value, 3) for key, value in zip(TIME_KEYS, values, strict=True)
        }


class _Sighting(NamedTuple):
    """A face to be checked. It was followed from ``trail``, and looks as before if ``steady``."""

    view: View
    detection: Detection
    trail: Trail | None = None
    steady: bool = False


class Tracker:
    """Follows and names the faces in one camera's or video's frames. Use it from one thread.

    ``top`` and ``min_face`` are as in `Gallery.identify`. ``ended`` holds the tracks that the last
    `update` closed; nothing else is kept of them.
    """

    def __init__(self, gallery: Gallery, top: int = 5, *, min_face: float | None = None) -> None:
        if not isinstance(gallery, Gallery):
            raise ValueError(f"gallery must be a Gallery, not a {type(gallery).__name__}")
        self._gallery, self._recognizer = gallery, gallery.recognizer
        self._top, self._min_face = whole_number(top, "top", 1), checked_min_face(min_face)
        self._threshold()
        self._ids, self._opened = count(1), clock.monotonic()
        self._trails: list[Trail] = []
        self._time = self._searched = -math.inf
        self._scene: Array | None = None
        self._gallery_state: object = None
        self.ended: list[Track] = []

    def update(self, frame: ImageSource, time: float | None = None) -> list[Track]:
        """The tracks that are in this frame, oldest first.

        ``time`` is in seconds and must not fall. By default it is the tracker's age.
        """
        time = clock.monotonic() - self._opened if time is None else real_number(time, "time")
        return self._tracks(self._advance(frame, time))

    def finish(self) -> list[Track]:
        """Close and return the tracks that are still open. Another video may follow."""
        self.ended, self._time, self._searched = [], -math.inf, -math.inf
        return self._closed(self._trails)

    def _advance(self, frame: ImageSource, time: float) -> list[Trail]:
        """The trails in view."""
        photo = Photo(frame)
        if time < self._time:
            raise ValueError(f"time went back from {self._time:g} to {time:g}: call finish() first")
        previous, self._time = self._time, time
        over = [t for t in self._trails if t.end < previous and time - t.end > _MISSING]
        self.ended = self._closed(over)
        kept, sightings, lost = self._follow(photo, previous)
        if self._is_cut(photo) or lost or time - self._searched >= _SEARCH:
            self._searched = time
            found = other_faces(photo, _places(kept, sightings), self._min_face)
            sightings += [_Sighting(self._view(photo, face), face.detection) for face in found]
        if sightings:
            kept += self._assign(photo, sightings, kept)
        if len(kept) > 1:
            self._match(kept)
            for trail, other in permutations(kept, 2):
                trail.meet(other)
        return sorted(kept, key=lambda trail: trail.id)

    def _follow(self, photo: Photo, previous: float) -> tuple[list[Trail], list[_Sighting], bool]:
        """The trails that need no check; the faces that do; and whether any has just been lost."""
        kept: list[Trail] = []
        sightings: list[_Sighting] = []
        lost = False
        for trail in sorted(self._trails, key=lambda trail: -trail.end):
            in_view, look = trail.end == previous, trail.expected(self._time)
            taken = _places(kept, sightings)
            if not is_apart(look, taken):
                lost |= in_view
            elif in_view and trail.stays(photo, look, self._time):
                kept.append(trail)
            elif not (seen := followed(photo, look)) or not is_apart(seen, taken):
                lost |= in_view
            else:
                small = thumbnail(photo, seen.box)
                steady = in_view and trail.is_steady(small)
                if steady and not trail.needs_check(small, self._time):
                    trail.move(photo, seen, small, self._time)
                    kept.append(trail)
                elif face := confirmed(photo, seen):
                    sightings.append(_Sighting(self._view(photo, face), seen, trail, steady))
                else:
                    lost |= in_view
        return kept, sightings, lost

    def _is_cut(self, photo: Photo) -> bool:
        earlier, self._scene = self._scene, thumbnail(photo, [0, 0, photo.width, photo.height])
        return earlier is not None and bool(self._scene.any() and earlier @ self._scene < _CUT)

    def _view(self, photo: Photo, found: FoundFace) -> View:
        return View(self._recognizer, face_at(photo, found), self._time)

    def _assign(self, photo: Photo, sightings: list[_Sighting], kept: list[Trail]) -> list[Trail]:
        """A face goes to the trail that it was followed from, if it is that person; else to the one
        that it matches best; else, if it moved smoothly, to the first after all; or to a new one.
        """
        free = [trail for trail in self._trails if trail not in kept]
        least, least_if_steady = self._link_scores()
        given: dict[_Sighting, Trail] = {}

        def give(sighting: _Sighting, trail: Trail, proven: bool = True) -> None:
            if sighting not in given and trail in free:
                free.remove(trail)
                given[sighting] = trail
                small = thumbnail(photo, sighting.detection.box)
                trail.move(photo, sighting.detection, small, self._time)
                trail.add(sighting.view, proven)

        def link(sighting: _Sighting, trail: Trail, enough: float = math.inf) -> float:
            score = trail.score(sighting.view, enough)
            is_doubtful = least_if_steady <= score < self._recognizer._method.rule.sure_score
            return -math.inf if is_doubtful and self._names_differ(trail, sighting.view) else score

        own = [(link(s, s.trail, least), s, s.trail) for s in sightings if s.trail]
        for score, sighting, trail in own:
            if score >= least and trail.is_usable:
                give(sighting, trail)
        rest = product((each for each in sightings if each not in given), free)
        pairs = [(link(each, trail), each, trail) for each, trail in rest]
        for score, sighting, trail in sorted(pairs, key=lambda pair: -pair[0]):
            if score >= least:
                give(sighting, trail)
        for score, sighting, trail in own:
            usable = bool(sighting.view.quality), trail.is_usable
            plausible = sighting.steady and (score >= least_if_steady or not all(usable))
            if sighting in given or (any(usable) and not plausible):
                continue
            self._match([trail])
            if self._result(trail).name is None:
                give(sighting, trail)
            elif self._time - trail.doubted <= _MISSING:  # a name is not carried far on trust
                give(sighting, trail, proven=False)
        for sighting in sightings:
            if sighting not in given:
                self._trails.append(trail := Trail(next(self._ids), self._time))
                free.append(trail)
                give(sighting, trail)
        return list(given.values())

    def _names_differ(self, trail: Trail, view: View) -> bool:
        """Whether both have a name, and not the same one."""
        self._match([trail])
        if (name := self._result(trail).name) is None:
            return False
        threshold = self._threshold()
        matched = view.match(self._gallery._search.current(), 1, threshold)
        (own,) = self._recognizer._decided([view.face], [matched], 1, threshold)
        return own.name not in (None, name)

    def _link_scores(self) -> tuple[float, float]:
        """From which two views are of one person; and from which, if the face moved smoothly."""
        method = self._recognizer._method
        if method.rule.normalization is None or method.rule.threshold is None:  # no known scale
            return (self._threshold(),) * 2
        least = method.rule.threshold + _LINK_MARGINS.get(method.name, 0)
        return least, least - _STEADY_ALLOWANCE

    def _closed(self, trails: list[Trail]) -> list[Track]:
        tracks = self._tracks([t for t in trails if t.is_usable or t.end - t.start >= _GLIMPSE])
        self._trails = [trail for trail in self._trails if trail not in trails]
        return tracks

    def _match(self, trails: list[Trail]) -> None:
        """Search the gallery for those whose views have changed."""
        if stale := [trail for trail in trails if not trail.matched]:
            enrolled, threshold = self._gallery._search.current(), self._threshold()
            for trail in stale:
                trail.matched = pooled(trail.views, enrolled, self._top, threshold)
                trail.result = None

    def _tracks(self, trails: list[Trail]) -> list[Track]:
        """As the gallery is now."""
        if not trails:
            return []
        with self._gallery._store.transaction():
            state = self._gallery._store.stamp(), self._threshold()
        if state != self._gallery_state:
            self._gallery_state = state
            for trail in self._trails:
                trail.matched = None
        self._match(trails)
        return [
            Track(t.id, t.start, t.end, t.box, t.views[0].time, self._result(t)) for t in trails
        ]

    def _result(self, trail: Trail) -> Identification:
        """Decided as if it shared a photo with its rival."""
        if not trail.result:
            searches = trail.with_rival()
            faces = [trail.views[0].face] * len(searches)
            own = self._recognizer._decided(faces, searches, self._top, self._threshold())[0]
            metadata = self._gallery._store.metadata([own.face_id] if own.face_id else [])
            trail.result = replace(own, metadata=metadata.get(own.face_id or 0))
        return trail.result

    def _threshold(self) -> float:
        return self._recognizer._required(self._gallery.threshold)


def _places(kept: list[Trail], sightings: list[_Sighting]) -> list[Detection]:
    return [trail.detection for trail in kept] + [sighting.detection for sighting in sightings]
