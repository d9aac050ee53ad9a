"""Enrols, identifies and removes people."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from crosspose._arrays import real_number, whole_number
from crosspose._files import FilePath
from crosspose.errors import FaceError, GalleryError
from crosspose.faces.face import Face
from crosspose.faces.head_crop import HeadCrop
from crosspose.features.extractor import packed_templates
from crosspose.gallery.index import Index, Progress
from crosspose.gallery.names import checked_name
from crosspose.gallery.store import Calibrated, Store
from crosspose.imaging.reading import ImageSource
from crosspose.recognizer import Recognizer
from crosspose.recognizer.enrolled import Enrolled, Identification
from crosspose.recognizer.methods import DEFAULTS
from crosspose.recognizer.saved import first_format_key
from crosspose.scoring.calibration import Calibration, Growth, Trial, calibrated, check_labels

NamedPhotos = Iterable[tuple[str, ImageSource | Face]] | Mapping[str, ImageSource | Face]
_OWN_TRIALS = 3000  # of a larger gallery's photos, or as many as show 30 false accepts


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
        self._recognizer, self._progress = recognizer, progress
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
        """The one that it was opened with. The default is made at first need."""
        if self._recognizer is None:
            self._recognizer = Recognizer()
        return self._recognizer

    @property
    def threshold(self) -> float | None:
        """The one given to the recogniser; else the one from `calibrate`; else the method's."""
        photos = self.people().values()
        return self._threshold(self._store.state().calibrations, len(photos), sum(photos))

    def load(self) -> None:
        """Read the index now, and re-index if need be, instead of at the next `identify`."""
        self._current()

    def close(self) -> None:
        """Free the index in memory. Every change is already in the file."""
        self._index: Index | None = None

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
        # From the head as it is stored, so that re-indexing gives what enrolling gave.
        templates = packed_templates(self.recognizer._method.extractors, HeadCrop.decode(*stored))
        return self._store.add(name, *stored, templates)

    def identify(
        self, image: ImageSource | Face, top: int = 5, *, landmarks: ArrayLike | None = None
    ) -> list[Identification]:
        """Every face, largest first, with its ``top`` candidates. Empty if there is no face."""
        top = whole_number(top, "top", 1)
        faces = [image] if isinstance(image, Face) else self.recognizer.faces(image, landmarks)
        enrolled, calibrations = self._current()
        threshold = self._threshold(calibrations, len(enrolled.names), len(enrolled.owners))
        return self.recognizer._identify(faces, enrolled, top, self.recognizer._required(threshold))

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
        photos: NamedPhotos | None = None,
        false_accepts: float = 0.01,
    ) -> Calibration:
        """Store the threshold that names at most that share of strangers, with 95% confidence.

        Raises ``ValueError`` if the photos are too few to show it, or plainly misnamed.
        ``photos`` are (name, image) pairs or such a mapping, by default enrolled ones. Each is
        tried as a stranger's, with its person left out of the gallery. The threshold then
        follows the gallery's size.
        """
        if not 0 < real_number(false_accepts, "false_accepts") < 0.5:
            raise ValueError("false_accepts must be above 0 and below 0.5: write 1% as 0.01")
        enrolled, _ = self._current()
        numbers = {name: number for number, name in enumerate(enrolled.names)}
        pairs = photos.items() if isinstance(photos, Mapping) else photos
        trials, seen = [], set()
        for name, image in self._own_faces(false_accepts) if pairs is None else pairs:
            name, face = checked_name(name), self.recognizer.face(image)
            mark = hash(face.head.landmarks.tobytes())  # a copy of a photo adds no evidence
            if face.flaw or numbers.keys() <= {name} or mark in seen:
                continue
            seen.add(mark)
            with suppress(FaceError):
                trials.append(
                    self._trial(name, face, enrolled, numbers.get(name), pairs is not None)
                )
        result = calibrated(trials, false_accepts)
        check_labels(trials, result.threshold, self.recognizer._method.rule.sure_score)
        growth = Growth.of(trials, self._size(len(numbers), len(enrolled.owners)), false_accepts)
        self._set_calibration(Calibrated(self.recognizer.key, result.threshold, growth))
        return result

    def reset_threshold(self) -> None:
        """Forget this method's calibration."""
        self._set_calibration(None)

    def _current(self) -> tuple[Enrolled, dict[str, Calibrated]]:
        stamp, calibrations = self._store.state()
        if (index := self._index) is None:
            made = Index(self._store, self.recognizer._method, self._progress)
            index = self._index = self._index or made  # another thread may have come first
        return index.current(stamp), calibrations

    @cached_property
    def _first_format_key(self) -> str:
        """Once, since it hashes all that the method has learned."""
        return first_format_key(self.recognizer._method)

    def _set_calibration(self, calibration: Calibrated | None) -> None:
        method = self.recognizer.method
        self._store.set_calibration(method, calibration, ["default"] * (method in DEFAULTS))

    def _size(self, people: int, faces: int) -> int:
        """Normalised scores already allow for each person's further photos."""
        return max(people if self.recognizer._method.rule.normalization else faces, 1)

    def _threshold(
        self, calibrations: dict[str, Calibrated], people: int, faces: int
    ) -> float | None:
        recognizer, method = self.recognizer, self.recognizer._method
        if not calibrations or recognizer._chosen_threshold is not None:
            return recognizer.threshold
        own = calibrations.get(recognizer.method)
        if own and own.growth and own.key == recognizer.key:
            return own.threshold + own.growth.rise(
                self._size(people, faces), method.rule.normalization
            )
        if own and own.key == self._first_format_key:
            return own.threshold
        if own or (method.name in DEFAULTS and calibrations.keys() & {"default", *DEFAULTS}):
            warnings.warn(
                "the gallery was calibrated for another recogniser, whose scores differ: the "
                f"threshold of {recognizer.method} itself is used until you calibrate again",
                stacklevel=3,
            )
        return recognizer.threshold

    def _trial(
        self, name: str, face: Face, enrolled: Enrolled, person: int | None, is_new: bool
    ) -> Trial:
        """An enrolled photo would match itself, so only a new one is tried as its person's too."""
        recognizer, extractor, own = self.recognizer, self.recognizer._method.extractor, None
        scores = extractor.compare(extractor.extract([face.head])[0], enrolled.templates)
        people = len(enrolled.names)
        if person is not None:
            if is_new:
                first = recognizer._ranked(face, scores, enrolled, 1, people).candidates[0]
                own = first.score if first.name == name else -np.inf
            scores, people = np.where(enrolled.owners == person, -np.inf, scores), people - 1
        best, *rest = recognizer._ranked(face, scores, enrolled, 1, people).candidates
        return Trial(name, best.score, own, best.name, best.score - rest[0].score if rest else None)

    def _own_faces(self, false_accepts: float) -> Iterator[tuple[str, Face]]:
        entries, count = self._store.entries()
        for entry in entries[:: max(int(count / max(_OWN_TRIALS, 30 / false_accepts)), 1)]:
            for _, jpeg, landmarks in self._store.crops([entry]):
                yield entry.name, Face(HeadCrop.decode(jpeg, landmarks), (0, 0, 0, 0))
