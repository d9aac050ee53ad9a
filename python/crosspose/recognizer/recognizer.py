"""A recognition method with its threshold."""

import hashlib
import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crosspose._arrays import Array, real_number
from crosspose._files import FilePath, open_archive, save_archive
from crosspose.images import ImageSource
from crosspose.recognizer import rivals
from crosspose.recognizer.faces import Face, chosen_face, faces_in
from crosspose.recognizer.head_crop import HeadCrop
from crosspose.recognizer.methods import matcher_class

_KIND, _FORMAT_VERSION = "crosspose recogniser", 1
_STATE = "state/"
_SURE_SCORE = 6.0  # standard deviations


@dataclass(frozen=True)
class Verification:
    """Whether two faces are the ``same`` person, and the ``reason`` if not. True if they are."""

    same: bool
    score: float
    threshold: float
    reason: str | None

    def __bool__(self) -> bool:
        return self.same


class Recognizer:
    """The system called ``method``, with its ``options``.

    A face gets a name only if its score reaches ``threshold``, by default the method's own.
    One recogniser can serve many threads.
    """

    def __init__(
        self, method: str = "default", *, threshold: float | None = None, **options: Any
    ) -> None:
        self.matcher = matcher_class(method)(**options)
        self.method = method.lower()
        self._standard_scores = getattr(self.matcher, "standard_scores", False)
        self.chosen_threshold = None if threshold is None else real_number(threshold, "threshold")

    @classmethod
    def train(
        cls, people: Iterable[Iterable[Face]], method: str = "default", **options: Any
    ) -> "Recognizer":
        """A recogniser that has learned from each of these people's `faces`, and from no others."""
        heads = [[face.head for face in faces] for faces in people]
        functions = {name: value for name, value in options.items() if callable(value)}
        return cls(method, **matcher_class(method).learn(heads, **options).state(), **functions)

    def __repr__(self) -> str:
        return f"Recognizer({self.method!r}, threshold={self.threshold:.4g})"

    @property
    def threshold(self) -> float:
        """The lowest score that earns a name. It can be set."""
        return self.matcher.threshold if self.chosen_threshold is None else self.chosen_threshold

    @threshold.setter
    def threshold(self, value: float) -> None:
        self.chosen_threshold = real_number(value, "threshold")

    @cached_property
    def key(self) -> str:
        """Equal for two recognisers only if they make the same templates."""
        digest = hashlib.sha256(f"{self.method} {self.matcher.revision}".encode())
        for name, value in sorted(self.matcher.state().items()):
            array = np.asarray(value)
            digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
        return digest.hexdigest()[:32]

    def faces(self, image: ImageSource, landmarks: ArrayLike | None = None) -> list[Face]:
        """Every face, largest first. 4, 5, 68 or 468 ``landmarks`` replace the detector."""
        return faces_in(image, landmarks)

    def face(
        self,
        image: ImageSource | Face,
        landmarks: ArrayLike | None = None,
        index: int | None = None,
    ) -> Face:
        """The photo's only face, or the one at ``index``. Otherwise raises `FaceError`."""
        if isinstance(image, Face):
            return image
        return chosen_face(faces_in(image, landmarks), index)

    def stored_template(self, jpeg: bytes, landmarks: bytes) -> Array:
        """From a head as a gallery stores it, so that re-indexing gives what enrolling gave."""
        return self.matcher.template(HeadCrop.decode(jpeg, landmarks))

    def by_person(self, scores: Array, owners: Array, photos: Array | None = None) -> Array:
        """One raw score per person, from one per template. ``owners`` numbers the people from 0.

        ``photos`` says how many each person has, if not all of them were scored.
        """
        photos = np.bincount(owners) if photos is None else photos
        best = np.full(len(photos), -np.inf)
        np.maximum.at(best, owners, scores.astype(np.float64))
        return best - rivals.photo_allowance(photos) if self._standard_scores else best

    def against_rivals(self, scores: Array) -> Array:
        """What the threshold judges, from a probe's `by_person` scores."""
        return rivals.against_rivals(scores) if self._standard_scores else scores

    @property
    def sure_score(self) -> float:
        """No stranger scores this much. Infinite if the method's scores have no known scale."""
        return _SURE_SCORE if self._standard_scores else math.inf

    def doubt(self, score: float, *faces: Face, threshold: float | None = None) -> str | None:
        """Why this score does not show that faces are one person; ``None`` if it does."""
        flaw = next(filter(None, (face.flaw for face in faces)), None)
        enough = score >= (self.threshold if threshold is None else threshold)
        return flaw or (None if enough else "the score is below the threshold")

    def verify(self, first: ImageSource | Face, second: ImageSource | Face) -> Verification:
        """Compare two photos of one face each, or two results of `faces`, in either order."""
        # The more frontal face plays the enrolled one, as the threshold assumes.
        known, probe = sorted(map(self.face, (first, second)), key=lambda face: abs(face.yaw))
        score = float(self.matcher.scores(probe.head, self.matcher.template(known.head)[None])[0])
        reason = self.doubt(score, known, probe)
        return Verification(reason is None, score, self.threshold, reason)

    def save(self, path: FilePath) -> None:
        """Write the method, what it has learned and any chosen threshold to an ``.npz`` file."""
        arrays = {_STATE + name: value for name, value in self.matcher.state().items()}
        arrays |= {"method": self.method, "revision": self.matcher.revision}
        if self.chosen_threshold is not None:
            arrays["threshold"] = self.chosen_threshold
        save_archive(path, _KIND, _FORMAT_VERSION, arrays)

    @classmethod
    def load(cls, path: FilePath, **options: Any) -> "Recognizer":
        """A file holds no code, so an embedding's ``function`` has to be given again."""
        with open_archive(path, _KIND, _FORMAT_VERSION) as arrays:
            values: dict[str, Any] = {name: v if v.ndim else v.item() for name, v in arrays.items()}
            state = {n.removeprefix(_STATE): v for n, v in values.items() if n.startswith(_STATE)}
            return cls(str(values["method"]), threshold=values.get("threshold"), **state | options)
