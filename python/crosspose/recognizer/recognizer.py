"""A recognition method with its threshold, and the one way from a photo to a name."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crosspose._arrays import Array, flag, listed, real_number
from crosspose._batches import outcomes
from crosspose._files import FilePath
from crosspose.errors import FaceError, ModelError
from crosspose.faces.face import Face, chosen_face, faces_in
from crosspose.faces.head_crop import HeadCrop
from crosspose.faces.quality import rejection_reason
from crosspose.features.extractor import Features
from crosspose.features.sface import extractor as sface
from crosspose.imaging.reading import ImageSource, load_image
from crosspose.imaging.streams import snapshot
from crosspose.landmarks.alignment import checked_crop
from crosspose.recognizer import saved
from crosspose.recognizer.enrolled import Enrolled, Identification, Neighbor, Verification
from crosspose.recognizer.methods import NETWORK, Method, build, resolved
from crosspose.scoring.decision import Candidate, Match, rejection_reasons
from crosspose.scoring.rule import SHORTLIST

Made = tuple[Features, Callable[[], Any]]
Matched = tuple[Match, list[Neighbor]]

_WITH_VECTORS = "sface", "embedding", NETWORK
_NARROW_PASS = 0.15  # what a score may gain when an approximate search misses some of the cohort


class Recognizer:
    """The system called ``method``, or the network in that ``.onnx`` or ``.tflite`` file.

    ``"default"`` is ``"sface"`` if its network is here or can be downloaded, and else ``"edges"``.
    A face gets a name only if its score reaches ``threshold``, by default the method's own.
    One recogniser can serve many threads.
    """

    def __init__(
        self, method: str | FilePath = "default", *, threshold: float | None = None, **options: Any
    ) -> None:
        self._chosen_threshold = None if threshold is None else real_number(threshold, "threshold")
        name, implied = resolved(method)
        self._method = build(name, options | implied)

    @classmethod
    def train(
        cls, people: Iterable[Iterable[Face]], method: str | FilePath = "default", **options: Any
    ) -> "Recognizer":
        """A recogniser that has learned from each of these people's `faces`, and from no others."""
        from crosspose.recognizer.training import learned

        heads = [
            [face.head for face in listed(faces, "each of people")]
            for faces in listed(people, "people")
        ]
        name, implied = resolved(method)
        return cls._of(learned(name, heads, options | implied), None)

    @classmethod
    def load(cls, path: FilePath, **options: Any) -> "Recognizer":
        """A file holds no code, so an embedding's ``function`` has to be given again.

        Another function is refused. ``file`` says where a user's network has moved to.
        """
        return cls._of(*saved.load(path, options))

    def save(self, path: FilePath) -> None:
        """Write the method, what it has learned and any chosen threshold to an ``.npz`` file."""
        saved.save(path, self._method, self._chosen_threshold)

    def __repr__(self) -> str:
        threshold = "None" if self.threshold is None else f"{self.threshold:.4g}"
        return f"Recognizer({self.method!r}, threshold={threshold})"

    @property
    def method(self) -> str:
        """The one in use, and never ``"default"``. A user's network goes by its file's name."""
        if self._method.name == NETWORK:
            return Path(self._method.state()["file"]).name
        return self._method.name

    @property
    def threshold(self) -> float | None:
        """The lowest score that earns a name. It can be set, and a user's embedding needs that."""
        chosen = self._chosen_threshold
        return self._method.rule.threshold if chosen is None else chosen

    @threshold.setter
    def threshold(self, value: float) -> None:
        self._chosen_threshold = real_number(value, "threshold")

    @property
    def key(self) -> str:
        """Equal for two recognisers only if they give the same scores."""
        return self._method.key

    def faces(
        self,
        image: ImageSource,
        landmarks: ArrayLike | None = None,
        *,
        min_face: float | None = None,
    ) -> list[Face]:
        """Every face, largest first. 4, 5, 68 or 468 ``landmarks`` replace the detector.

        ``min_face`` is the least height to search for, as in `landmarks.find_faces`.
        """
        return faces_in(image, landmarks, min_face, with_source=True)

    def face(
        self,
        image: ImageSource | Face,
        landmarks: ArrayLike | None = None,
        index: int | None = None,
        *,
        min_face: float | None = None,
    ) -> Face:
        """The photo's only face, or the one at ``index``. Otherwise raises `FaceError`."""
        if isinstance(image, Face):
            return image
        return chosen_face(self.faces(image, landmarks, min_face=min_face), index)

    def embed(
        self,
        image: ImageSource | Face,
        landmarks: ArrayLike | None = None,
        *,
        face: int | None = None,
        aligned: bool = False,
    ) -> Array:
        """A face's float32 unit vector. Those of one method are compared by their dot product.

        An ``aligned`` image is a 112 x 112 crop on ArcFace's five points. It is not searched for a
        face, and goes through the network once.
        Raises `ModelError` if the method has no network, as when the default is ``"edges"``.
        """
        self._require_vectors()
        extractor: Any = self._method.extractor
        if flag(aligned, "aligned"):
            if isinstance(image, Face) or landmarks is not None or face is not None:
                raise ValueError("an aligned crop is an image, with no landmarks or face to choose")
            return extractor.embed_aligned(checked_crop(load_image(image)))
        if not isinstance(image, Face):
            image = chosen_face(faces_in(image, landmarks), face)
        return extractor.extract([image.head])[0].vector.copy()

    def embed_many(
        self, images: Iterable[ImageSource | Face], *, aligned: bool = False
    ) -> Iterator[Array | Exception]:
        """`embed` for each, in order, on all threads. A bad photo's error takes its place."""
        self._require_vectors()
        return outcomes(partial(self.embed, aligned=flag(aligned, "aligned")), images, snapshot)

    def verify(
        self,
        first: ImageSource | Face,
        second: ImageSource | Face,
        *,
        first_face: int | None = None,
        second_face: int | None = None,
    ) -> Verification:
        """Compare two photos of one face each, or two results of `faces`, in either order.

        ``first_face`` and ``second_face`` choose among a photo's faces: 0 is the largest.
        """
        threshold = self._required(self.threshold)
        faces = self.face(first, index=first_face), self.face(second, index=second_face)
        # The better and more frontal face plays the enrolled one, as the threshold assumes.
        known, probe = sorted(faces, key=lambda face: (bool(face.flaw), abs(face.yaw)))
        made = [each.extract([known.head])[0].template for each in self._method.extractors]

        def nearest(features: Features, _: int) -> list[Neighbor]:
            (score,) = self._method.extractor.compare(features, made[0][None])
            return [Neighbor(0, "", float(score))]

        alone = Enrolled(1, 1, nearest, lambda _: {0: made[-1]})
        # With every pass, since callers compare the scores of pairs with each other.
        matched = self._match(probe, alone, 1, threshold, self._features(probe.head))
        (found,) = self._decided([probe], [matched], 1, threshold)
        reason = known.flaw or found.reason
        return Verification(
            reason is None, found.candidates[0].score, threshold, reason, self.method
        )

    def _identify(
        self,
        faces: Sequence[Face],
        enrolled: Enrolled,
        top: int,
        threshold: float,
        path: str | None = None,
    ) -> list[Identification]:
        """The faces of one photo."""
        searches = [self._match(face, enrolled, top, threshold) for face in faces]
        return self._decided(faces, searches, top, threshold, path)

    def _decided(
        self,
        faces: Sequence[Face],
        searches: Sequence[Matched],
        top: int,
        threshold: float,
        path: str | None = None,
    ) -> list[Identification]:
        matches = [match for match, _ in searches]
        reasons = rejection_reasons(matches, threshold, self._method.rule.sure_score)
        return [
            Identification(
                name=None if reason else people[0].name,
                reason=reason,
                candidates=match.candidates[:top],
                box=face.box,
                yaw=face.yaw,
                method=self.method,
                pitch=face.pitch,
                roll=face.roll,
                landmarks=tuple(map(tuple, face.landmarks.tolist())),
                confidence=face.confidence,
                threshold=threshold,
                face_id=None if reason else people[0].face_id,
                path=path,
            )
            for face, (match, people), reason in zip(faces, searches, reasons, strict=True)
        ]

    def _match(
        self, face: Face, enrolled: Enrolled, top: int, threshold: float, made: Made | None = None
    ) -> Matched:
        """Features, the nearest people, re-ranking by the edge field, and normalisation.

        Unless its features are already ``made``, SFace runs only until the answer is settled.
        """
        head, count = face.head, max(top, SHORTLIST)
        if made or self._method.name != "sface":
            try:
                features, edges = made or self._features(head)
            except FaceError as error:
                return Match([], None, str(error)), []
            nearest, settled = enrolled.nearest(features, count), None
        else:
            edges = self._edges(head)
            for features in sface.passes(head):
                nearest = enrolled.nearest(features, count)
                if settled := self._settled(face, edges, nearest, enrolled, threshold):
                    break
        match, people = settled or self._ranked(edges, nearest, enrolled, enrolled.people)
        is_narrow = people and 0 <= match.candidates[0].score - threshold < _NARROW_PASS
        if is_narrow and enrolled.thorough:
            nearest = enrolled.thorough(features, count)
            match, people = self._ranked(edges, nearest, enrolled, enrolled.people)
        reason = match.reason or rejection_reason(head, self._method.gate)
        return match._replace(reason=reason), people

    def _settled(
        self,
        face: Face,
        edges: Callable[[], Any],
        nearest: list[Neighbor],
        enrolled: Enrolled,
        threshold: float,
    ) -> Matched | None:
        """The answer so far, if further passes would not change it."""
        rule = self._method.rule
        match, people = self._ranked(None, nearest, enrolled, enrolled.people)
        if not match.ranking or rule.is_plainly_named(match.ranking, threshold):
            return match, people
        if abs(face.yaw) > sface.TURNED or not rule.is_plainly_unknown(match.ranking, threshold):
            return None
        # A turned face's next pass can lift a low score a long way, and so can the edge field.
        match, people = self._ranked(edges, nearest, enrolled, enrolled.people)
        is_unknown = match.ranking and rule.is_plainly_unknown(match.ranking, threshold)
        return (match, people) if is_unknown else None

    def _features(self, head: HeadCrop) -> Made:
        """The extractor's, and a function that makes the re-ranker's if they are needed."""
        return self._method.extractor.extract([head])[0], self._edges(head)

    def _edges(self, head: HeadCrop) -> Callable[[], Any]:
        return cache(lambda: self._method.extractors[-1].extract([head])[0])

    def _ranked(
        self,
        edges: Callable[[], Any] | None,
        nearest: list[Neighbor],
        enrolled: Enrolled,
        people: int,
    ) -> Matched:
        """With the neighbours in the candidates' order. Without ``edges``, by the vector alone."""
        if not nearest:
            return Match([], None, "the gallery is empty"), []
        rule, reranker = self._method.rule, self._method.reranker
        ids, best = np.array([n.face_id for n in nearest]), np.array([n.score for n in nearest])
        edge_scores = np.zeros(len(nearest))
        wanted = ids[rule.reranked(best)].tolist()
        if edges and reranker and (found := enrolled.edge_templates(wanted)):
            places = [place for place, face_id in enumerate(ids.tolist()) if face_id in found]
            templates = np.array([found[face_id] for face_id in ids[places].tolist()])
            edge_scores[places] = reranker.compare(edges(), templates)
        ranking = rule.rank(best, edge_scores, max(people, len(nearest)))
        nearest = [nearest[place] for place in ranking.order.tolist()]
        candidates = map(Candidate, (n.name for n in nearest), ranking.scores.tolist())
        return Match(list(candidates), ranking, None), nearest

    def _require_vectors(self) -> None:
        if self._method.name not in _WITH_VECTORS:
            raise ModelError(f"the method {self.method!r} makes no vectors: use 'sface'")

    def _required(self, threshold: float | None) -> float:
        if threshold is None:
            raise ValueError(
                f"{self.method} has no threshold, and names nobody without one: give a threshold, "
                "or calibrate the gallery"
            )
        return threshold

    @classmethod
    def _of(cls, method: Method, threshold: float | None) -> "Recognizer":
        recognizer = cls.__new__(cls)
        recognizer._method, recognizer._chosen_threshold = method, threshold
        return recognizer
