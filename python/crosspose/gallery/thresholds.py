"""A gallery's threshold for one recogniser, and its calibration."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np

from crosspose.errors import FaceError
from crosspose.faces.face import Face
from crosspose.faces.head_crop import HeadCrop
from crosspose.gallery.names import checked_name
from crosspose.gallery.store import Calibrated, Store
from crosspose.imaging.reading import ImageSource
from crosspose.recognizer import Recognizer
from crosspose.recognizer.enrolled import Enrolled
from crosspose.recognizer.methods import DEFAULTS
from crosspose.recognizer.saved import first_format_key
from crosspose.scoring.calibration import Calibration, Growth, Trial, calibrated, check_labels
from crosspose.scoring.rule import SHORTLIST

_OWN_TRIALS = 3000  # of a larger gallery's photos, or as many as show 30 false accepts


class Thresholds:
    def __init__(self, store: Store, recognizer: Recognizer) -> None:
        self._store, self.recognizer, self._told = store, recognizer, False

    def at(self, size: Callable[[], tuple[int, int]]) -> float | None:
        """For a gallery whose ``size`` gives its numbers of people and of faces."""
        recognizer, method = self.recognizer, self.recognizer._method
        if recognizer._chosen_threshold is not None or not (known := self._store.calibrations()):
            return recognizer.threshold
        own = known.get(recognizer.method)
        if own and own.growth and own.key == recognizer.key:
            return own.threshold + own.growth.rise(self._size(*size()), method.rule.normalization)
        if own and own.key == self._first_format_key:
            return own.threshold
        for_default = method.name in DEFAULTS and known.keys() & {"default", *DEFAULTS}
        if (own or for_default) and not self._told:
            self._told = True
            logging.getLogger("crosspose").warning(
                "the gallery was calibrated for another recogniser, whose scores differ: the "
                "threshold of %s itself is used until you calibrate again",
                recognizer.method,
            )
        return recognizer.threshold

    def calibrate(
        self,
        enrolled: Enrolled,
        photos: Iterable[tuple[str, ImageSource | Face]] | None,
        false_accepts: float,
    ) -> Calibration:
        trials, seen = [], set()
        for name, image in self._own_faces(false_accepts) if photos is None else photos:
            name, face = checked_name(name), self.recognizer.face(image)
            mark = hash(face.head.landmarks.tobytes())  # a copy of a photo adds no evidence
            if face.flaw or mark in seen:
                continue
            seen.add(mark)
            with suppress(FaceError):
                trials += self._trials(name, face, enrolled, is_new=photos is not None)
        result = calibrated(trials, false_accepts)
        check_labels(trials, result.threshold, self.recognizer._method.rule.sure_score)
        growth = Growth.of(trials, self._size(enrolled.people, enrolled.faces), false_accepts)
        self.set(Calibrated(self.recognizer.key, result.threshold, growth))
        return result

    def set(self, calibration: Calibrated | None) -> None:
        method = self.recognizer.method
        self._store.set_calibration(method, calibration, ["default"] * (method in DEFAULTS))

    @cached_property
    def _first_format_key(self) -> str:
        """Once, since it hashes all that the method has learned."""
        return first_format_key(self.recognizer._method)

    def _size(self, people: int, faces: int) -> int:
        """Normalised scores already allow for each person's further photos."""
        return max(people if self.recognizer._method.rule.normalization else faces, 1)

    def _trials(self, name: str, face: Face, enrolled: Enrolled, is_new: bool) -> list[Trial]:
        """One, if anyone else is enrolled. An enrolled photo would match itself, so only a new one
        is tried as its person's too.
        """
        features, edges = self.recognizer._features(face.head)
        nearest, people, own = enrolled.nearest(features, SHORTLIST + 1), enrolled.people, None
        if not (others := [each for each in nearest if each.name != name]):
            return []
        if self._store.has(name):
            if is_new:
                match, _ = self.recognizer._ranked(edges, nearest, enrolled, people)
                own = match.candidates[0].score if match.candidates[0].name == name else -np.inf
            people -= 1
        best, *rest = self.recognizer._ranked(edges, others, enrolled, people)[0].candidates
        lead = best.score - rest[0].score if rest else None
        return [Trial(name, best.score, own, best.name, lead)]

    def _own_faces(self, false_accepts: float) -> Iterator[tuple[str, Face]]:
        entries = self._store.entries()
        for entry in entries[:: max(int(len(entries) / max(_OWN_TRIALS, 30 / false_accepts)), 1)]:
            for _, jpeg, landmarks in self._store.crops([entry]):
                yield entry.name, Face(HeadCrop.decode(jpeg, landmarks), (0, 0, 0, 0))
