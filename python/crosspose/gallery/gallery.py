"""Enrols, identifies and removes people."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from crosspose._arrays import real_number, whole_number
from crosspose._files import FilePath
from crosspose.errors import FaceError, GalleryError
from crosspose.gallery.calibration import Calibration, Trial, calibrated, check_labels
from crosspose.gallery.index import Index, Progress, Snapshot, derived
from crosspose.gallery.names import checked_name
from crosspose.gallery.search import LEAST_PEOPLE, search
from crosspose.gallery.store import Store
from crosspose.images import ImageSource
from crosspose.recognizer import Face, HeadCrop, Recognizer

_TRIAL_PEOPLE = LEAST_PEOPLE + 1  # one is left out
_OWN_TRIALS = 3000  # of a larger gallery's photos, or as many as show 30 false accepts


class Candidate(NamedTuple):
    name: str
    score: float


@dataclass(frozen=True)
class Identification:
    """One face of a photo. If ``name`` is ``None``, ``reason`` says why."""

    name: str | None
    reason: str | None
    candidates: list[Candidate]
    box: tuple[int, int, int, int]
    yaw: float


class Gallery:
    """The people enrolled in the file at ``path``, which is made if it is missing and ``create``.

    The file keeps each face's crop, so any ``recognizer`` can open it. One that has not seen it
    before re-indexes it at the first `identify`, and calls ``progress(done, total)`` meanwhile.
    Threads may share a gallery, and processes its file.
    """

    def __init__(
        self,
        path: FilePath,
        recognizer: Recognizer | None = None,
        *,
        create: bool = True,
        progress: Progress | None = None,
    ) -> None:
        if str(path) in ("", ":memory:"):
            raise GalleryError("a gallery needs the path of a file")
        if not isinstance(recognizer, Recognizer | None):
            raise ValueError(
                f"recognizer must be one such as Recognizer('pls'), not {recognizer!r}"
            )
        self._recognizer = recognizer or Recognizer()
        self._progress = progress
        self._store = Store(Path(path).expanduser(), create)
        self.close()

    def __enter__(self) -> "Gallery":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __contains__(self, name: str) -> bool:
        return self._store.has(checked_name(name))

    @property
    def recognizer(self) -> Recognizer:
        """The one that it was opened with."""
        return self._recognizer

    @property
    def threshold(self) -> float:
        """The one given to the recogniser; else the one from `calibrate`; else the method's."""
        return self._threshold(self._store.state(self.recognizer.method).calibration)

    def load(self) -> None:
        """Read the index now, and re-index if need be, instead of at the next `identify`."""
        self._current()

    def close(self) -> None:
        """Free the index in memory. Every change is already in the file."""
        self._index = Index(self._store, self._recognizer, self._progress)

    def people(self) -> dict[str, int]:
        """Each name, in order, with its number of photos."""
        return self._store.people()

    def enroll(
        self,
        name: str,
        image: ImageSource | Face,
        landmarks: ArrayLike | None = None,
        *,
        face: int | None = None,
    ) -> bool:
        """Add a photo of a person, in one transaction. False if they already had that photo.

        Raises `FaceError` unless there is one usable face, or ``face`` chooses one of several:
        0 is the largest.
        """
        name = checked_name(name)
        found = self.recognizer.face(image, landmarks, face)
        if found.flaw:
            raise FaceError(found.flaw)
        stored = found.head.encode()
        return self._store.add(
            name, *stored, self.recognizer.key, derived(self.recognizer, *stored)
        )

    def identify(
        self, image: ImageSource | Face, top: int = 5, *, landmarks: ArrayLike | None = None
    ) -> list[Identification]:
        """Every face, largest first, with its ``top`` candidates. Empty if there is no face."""
        top = whole_number(top, "top", 1)
        faces = [image] if isinstance(image, Face) else self.recognizer.faces(image, landmarks)
        enrolled, calibration = self._current()
        return [self._identify(face, enrolled, top, self._threshold(calibration)) for face in faces]

    def remove(self, *names: str) -> int:
        """Erase people from the file, and return how many photos they had.

        This rewrites the file, so remove many in one call. If a name is not enrolled,
        `GalleryError` is raised and nobody is removed.
        """
        count = self._store.erase(list(dict.fromkeys(map(checked_name, names))))
        self.close()
        return count

    def calibrate(
        self,
        photos: Iterable[tuple[str, ImageSource | Face]] | None = None,
        false_accepts: float = 0.01,
    ) -> Calibration:
        """Store the threshold that names at most that share of strangers, with 95% confidence.

        Raises ``ValueError`` if the photos are too few to show it, or plainly misnamed.
        ``photos`` are (name, image) pairs, by default enrolled ones. Each is tried as a
        stranger's, with its person left out of the gallery.
        """
        if not 0 < real_number(false_accepts, "false_accepts") < 0.5:
            raise ValueError("false_accepts must be above 0 and below 0.5: write 1% as 0.01")
        enrolled, _ = self._current()
        numbers = {name: number for number, name in enumerate(enrolled.names)}
        trials, seen = [], set()
        for name, image in self._own_faces(false_accepts) if photos is None else photos:
            name, face = checked_name(name), self.recognizer.face(image)
            mark = hash(face.head.landmarks.tobytes())  # a copy of a photo adds no evidence
            if face.flaw or not enrolled.names or mark in seen:
                continue
            people, raw = search(face.head, self.recognizer, self._index, enrolled, _TRIAL_PEOPLE)
            others, own = people != numbers.get(name, -1), None
            if not others.any():
                continue
            seen.add(mark)
            if photos is not None and name in numbers:
                first = not others[raw.argmax()]
                own = float(self.recognizer.against_rivals(raw).max()) if first else -np.inf
            scores = self.recognizer.against_rivals(raw[others])
            taken_for = enrolled.names[people[others][scores.argmax()]]
            trials.append(Trial(name, float(scores.max()), own, taken_for))
        result = calibrated(trials, false_accepts)
        check_labels(trials, result.threshold, self.recognizer.sure_score)
        self._store.set_threshold(self.recognizer.method, self.recognizer.key, result.threshold)
        return result

    def reset_threshold(self) -> None:
        """Forget this method's calibration."""
        self._store.set_threshold(self.recognizer.method, self.recognizer.key, None)

    def _current(self) -> tuple[Snapshot, tuple[str, float] | None]:
        stamp, calibration = self._store.state(self.recognizer.method)
        return self._index.current(stamp), calibration

    def _threshold(self, calibration: tuple[str, float] | None) -> float:
        if calibration and self.recognizer.chosen_threshold is None:
            if calibration[0] == self.recognizer.key:
                return calibration[1]
            warnings.warn(
                "the gallery was calibrated for another version of this recogniser, whose scores "
                "differ: the method's own threshold is used until you calibrate again",
                stacklevel=3,
            )
        return self.recognizer.threshold

    def _own_faces(self, false_accepts: float) -> Iterator[tuple[str, Face]]:
        entries, count = self._store.entries()
        for entry in entries[:: max(int(count / max(_OWN_TRIALS, 30 / false_accepts)), 1)]:
            for _, jpeg, landmarks in self._store.crops([entry]):
                yield entry.name, Face(HeadCrop.decode(jpeg, landmarks), (0, 0, 0, 0))

    def _identify(
        self, face: Face, enrolled: Snapshot, top: int, threshold: float
    ) -> Identification:
        found = enrolled.names and search(face.head, self.recognizer, self._index, enrolled, top)
        if not found or not len(found.people):
            return Identification(None, "the gallery is empty", [], face.box, face.yaw)
        scores = self.recognizer.against_rivals(found.raw)
        best = scores >= np.sort(scores)[-top:][0]
        names = [enrolled.names[person] for person in found.people[best]]
        pairs = map(Candidate, names, scores[best].tolist())
        candidates = sorted(pairs, key=lambda each: (-each.score, each.name))[:top]
        reason = self.recognizer.doubt(candidates[0].score, face, threshold=threshold)
        if reason and not face.flaw and (found.raw > self.recognizer.sure_score).sum() > 1:
            first, second = (enrolled.names[p] for p in found.people[np.argsort(-found.raw)[:2]])
            reason = f"both {first} and {second} match: are they one person?"
        name = None if reason else candidates[0].name
        return Identification(name, reason, candidates, face.box, face.yaw)
