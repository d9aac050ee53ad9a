"""Which scanned faces show one person: all of them in groups, or those of someone who is sought."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import compress, islice
from typing import TypeVar

import numpy as np

from crosspose._arrays import Array
from crosspose._batches import threaded_map
from crosspose.errors import FaceError, ModelError
from crosspose.faces.head_crop import HeadCrop
from crosspose.faces.quality import rejection_reason
from crosspose.features.extractor import Features
from crosspose.gallery.records import ScannedFace
from crosspose.gallery.scanned import Scanned, Stored
from crosspose.gallery.store import Entry
from crosspose.gallery.templates import Progress, Templates
from crosspose.recognizer.methods import Method
from crosspose.scoring.linkage import Linkage, linked

Result = TypeVar("Result")

MOST_WITHOUT_VECTORS = 5000  # faces, all of whose pairs are compared
# From a name's threshold. The first was chosen on CFP, LFW and London.
_LINKAGES = {
    "sface": Linkage(offset=-0.5, growth=0.3, floor=-0.3, least_bar=0.8, share=0.3, most_spread=4)
}
_WITH_SCALE, _WITHOUT_SCALE = Linkage(0, 0.3, 0, 0.8), Linkage(0)
_NEARBY = 1  # deviations: under it, a face plays no part in a search
_SAVE_EVERY = 256  # vectors


def usable_features(method: Method, crop: bytes, landmarks: bytes) -> Features | None:
    """Of a stored crop, unless the method may not name it."""
    head = HeadCrop.decode(crop, landmarks)
    try:
        return None if rejection_reason(head, method.gate) else method.extractor.extract([head])[0]
    except FaceError:
        return None


def cached_form(features: Features | None) -> bytes:
    return b"" if features is None else features.template.tobytes()


def linkage_of(method: Method, threshold: float) -> Linkage:
    own = _LINKAGES.get(method.name, _WITH_SCALE if method.rule.normalization else _WITHOUT_SCALE)
    moved = {name: getattr(own, name) + threshold for name in ("offset", "floor", "least_bar")}
    return own._replace(**moved, sure=method.rule.sure_score)


class Sightings:
    """Of the scanned faces as they are now. ``threshold`` is the gallery's, for a name."""

    def __init__(self, templates: Templates, threshold: float, progress: Progress | None) -> None:
        self._templates, self._method, self._progress = templates, templates.method, progress
        self._scanned = Scanned(templates.store)
        index = self._scanned.index()
        self._photos = {face: photo for face, photo, _ in index}
        self._digests = {face: digest for face, _, digest in index}
        self._linkage = linkage_of(self._method, threshold)

    def grouped(self) -> list[tuple[int, int | None, str | None]]:
        """Each face that has a cluster or a name, with those. A cluster is its lowest face's id."""
        if not self._templates.searchable and len(self._photos) > MOST_WITHOUT_VECTORS:
            raise ModelError(
                f"{self._method.name} can group up to {MOST_WITHOUT_VECTORS:,} faces, not "
                f"{len(self._photos):,}: use the method 'sface'"
            )
        entries, known = self._templates.of(self._templates.store.entries(), self._progress)
        faces, labels = self._linked(list(self._photos), known, _people(entries), self._linkage)
        own = labels[: len(faces)].tolist()
        names = dict(zip(labels[len(faces) :].tolist(), (e.name for e in entries), strict=True))
        sizes = Counter(own)
        return [
            (face, faces[label] if sizes[label] > 1 else None, names.get(label))
            for face, label in zip(faces, own, strict=True)
            if sizes[label] > 1 or label in names
        ]

    def of_person(self, name: str) -> list[ScannedFace]:
        """Those that `grouped` would give the name, but for chance. The best comes first."""
        entries, known = self._templates.of(self._templates.store.entries(), self._progress)
        own = np.array([entry.name == name for entry in entries], bool)
        order = np.argsort(~own, kind="stable")
        return self._described(self._around(known[order], _people(entries)[order], own.sum()))

    def like(self, features: Features) -> list[ScannedFace]:
        """The same for a face that need not be enrolled."""
        return self._described(self._around(features.template[None], np.zeros(1, int), 1))

    def to_erase(self, name: str) -> set[int]:
        """All that are shown as that person, and any further face of theirs in the same photo."""
        if not self._templates.searchable and self._scanned.has_vectors():
            logging.getLogger("crosspose").warning(
                "%s finds fewer of a person's scanned faces than the network that scanned them: "
                "erase the rest by their cluster, or with the whole scan",
                self._method.name,
            )
        entries, known = self._templates.of(self._templates.store.entries_of(name))
        found = self._around(known, _people(entries), len(entries), one_to_a_photo=False)
        named = {face.id for face in self._scanned.faces(list(found)) if face.name}
        return (found.keys() - named).union(self._scanned.members("name", name))

    def most_typical(self, faces: Sequence[int]) -> list[int]:
        """The usable ones, by their mean score with all."""
        faces, queries, vectors = self._factors(faces, self._templates.stacked([]))
        means = queries @ vectors.sum(axis=0)
        return [faces[row] for row in np.argsort(-means, kind="stable")]

    def _around(
        self, known: Array, people: Array, sought: int, one_to_a_photo: bool = True
    ) -> dict[int, float]:
        """The scores of the faces that join the first so many ``known``. The others compete."""
        if not sought:
            return {}
        scores = self._best_scores(known[:sought])
        floor = _NEARBY if self._method.rule.normalization else -math.inf
        near = sorted((f for f in scores if scores[f] > floor), key=lambda f: (-scores[f], f))
        near = near if self._templates.searchable else near[:MOST_WITHOUT_VECTORS]
        # Until the faces have been grouped, each may be another person.
        groups = len(self._photos) - self._scanned.joined() + len(set(people.tolist()))
        linkage = self._linkage.fixed(groups, len(self._photos) + len(known))
        faces, labels = self._linked(near, known, people, linkage, one_to_a_photo)
        own = np.isin(labels[: len(faces)], labels[len(faces) :][:sought])
        joined = set(compress(faces, own))
        return {face: scores[face] for face in near if face in joined}

    def _described(self, scores: dict[int, float]) -> list[ScannedFace]:
        faces = {face.id: face for face in self._scanned.faces(list(scores))}
        return [
            replace(faces[face], score=score) for face, score in scores.items() if face in faces
        ]

    def _linked(
        self,
        faces: Sequence[int],
        known: Array,
        people: Array,
        linkage: Linkage,
        one_to_a_photo: bool = True,
    ) -> tuple[list[int], Array]:
        """The usable faces, and the groups of those and then of the ``known`` templates."""
        faces, queries, vectors = self._factors(faces, known)
        photos = [self._photos[face] if one_to_a_photo else -1 for face in faces]
        all_photos = np.array(photos + [-1] * len(known), int)
        all_people = np.concatenate([np.full(len(faces), -1), people])
        return faces, linked(queries, vectors, linkage, all_photos, all_people)

    def _factors(self, faces: Sequence[int], known: Array) -> tuple[list[int], Array, Array]:
        """The usable faces in order, and `linked`'s two tables for those and the ``known``."""
        faces, templates = self._table(faces)
        templates = np.concatenate([templates, known])
        if self._templates.searchable:
            return faces, *self._standard_factors(templates)
        scores = np.zeros((len(templates),) * 2, np.float32)
        rows = {face: row for row, face in enumerate(faces)}
        for face, own in self._scores(faces, templates):
            scores[rows[face]] = own
        scores[len(faces) :] = scores[:, len(faces) :].T
        return faces, (scores + scores.T) / 2, np.eye(len(scores), dtype=np.float32)

    def _best_scores(self, known: Array) -> dict[int, float]:
        """Each usable face's best standard score with these templates."""
        if not self._templates.searchable:
            return {face: float(s.max()) for face, s in self._scores(list(self._photos), known)}
        faces, templates = self._table(list(self._photos))
        queries, best = self._standard_factors(templates)[0], np.full(len(faces), -np.inf)
        for vector in self._standard_factors(known)[1]:
            np.maximum(best, queries @ vector, out=best)
        return dict(zip(faces, best.tolist(), strict=True))

    def _standard_factors(self, templates: Array) -> tuple[Array, Array]:
        assert self._templates.searchable
        queries, vectors = self._templates.searchable.factors(templates)
        (mean, deviation), ones = self._method.rule.moments, np.ones((len(vectors), 1), np.float32)
        queries = np.hstack([queries, -mean * ones]) / np.float32(deviation)
        return queries, np.hstack([vectors, ones])

    def _scores(self, faces: Sequence[int], templates: Array) -> Iterator[tuple[int, Array]]:
        def scores(features: Features | None) -> Array | None:
            raw = None if features is None else self._method.extractor.compare(features, templates)
            return None if raw is None else self._method.rule.standard(raw)

        return ((face, own) for face, own in self._from_crops(faces, scores) if own is not None)

    def _table(self, faces: Sequence[int]) -> tuple[list[int], Array]:
        """The usable faces in order, and their templates. Only vectors are cached."""
        key, cached = self._method.extractor.key, bool(self._templates.searchable)
        rows = self._scanned.vectors(key, {f: self._digests[f] for f in faces}) if cached else {}
        made = self._from_crops([face for face in faces if face not in rows], cached_form)
        while part := dict(islice(made, _SAVE_EVERY)):
            rows |= part
            if cached:
                self._scanned.offer_vectors(key, part, self._digests)
        faces = sorted(filter(rows.get, rows))
        return faces, self._templates.stacked([rows[face] for face in faces])

    def _from_crops(
        self, faces: Sequence[int], finish: Callable[[Features | None], Result]
    ) -> Iterator[tuple[int, Result]]:
        def make(stored: Stored) -> tuple[int, Result]:
            return stored.id, finish(usable_features(self._method, stored.crop, stored.landmarks))

        for done, pair in enumerate(threaded_map(make, self._scanned.crops(faces)), 1):
            yield pair
            if self._progress:
                self._progress(done, len(faces))


def _people(entries: Sequence[Entry]) -> Array:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(entry.name, len(numbers)) for entry in entries], int)
