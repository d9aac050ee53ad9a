"""The checks that keep two people from one name, and one person from two."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crosspose._arrays import Array
from crosspose.errors import ConflictError
from crosspose.faces.head_crop import HeadCrop
from crosspose.features.extractor import Features
from crosspose.gallery.search import Search
from crosspose.gallery.store import Entry
from crosspose.recognizer import Recognizer
from crosspose.recognizer.enrolled import Enrolled
from crosspose.scoring.consistency import Floors, contradiction, linked_groups
from crosspose.scoring.rule import SHORTLIST

# Chosen on CFP and London. Any other method with a scale is trusted as little as `edges`.
_FLOORS = {"sface": Floors(3.3, 1.4, 1.4)}
_WEAK_FLOORS = Floors(2)
_PLAINLY = 1.5  # deviations above the threshold, from which a face is plainly that person
_FRONTAL = 30  # degrees of yaw and of pitch
_MOST_WITNESSES = 16  # of a person's enrolled faces
# Of the crops' upper corners, in grey levels. Any photo may clip to black or white.
_PLAIN_BACKDROP, _SAME_BACKDROP, _BACKDROP_LEVELS = 10, 40, (60, 245)


class Sitting(NamedTuple):
    """``backdrop`` is the colours of a plain one, or else NaN."""

    frontal: bool
    backdrop: Array

    @classmethod
    def of(cls, head: HeadCrop) -> "Sitting":
        camera, side = head.fit.camera, max(min(head.pixels.shape[:2]) // 8, 1)
        corners = np.array([head.pixels[:side, :side], head.pixels[:side, -side:]], np.float32)
        colours, (low, high) = corners.mean(axis=(1, 2)).ravel(), _BACKDROP_LEVELS
        plain = corners.std(axis=(1, 2)).max() < _PLAIN_BACKDROP and low < colours.mean() < high
        frontal = max(abs(camera.yaw), abs(camera.pitch)) < _FRONTAL
        return cls(frontal, colours if plain else np.full_like(colours, math.nan))


class Newcomer(NamedTuple):
    """A face that is to be enrolled, with each extractor's features."""

    label: str
    features: Sequence[Features]
    sitting: Sitting


def conflicts(
    name: str,
    faces: Sequence[Newcomer],
    recognizer: Recognizer,
    search: Search,
    enrolled: Enrolled,
    threshold: float | None,
) -> list[ConflictError | None]:
    """Why each of these faces must not go under that name, if it must not.

    One conflict casts doubt on all of them, but for those that match the name's enrolled faces.
    """
    method = recognizer._method
    if not faces or method.rule.sure_score == math.inf:
        return [None] * len(faces)
    witnesses, scores = _compared(name, faces, search)
    groups = linked_groups(scores, len(witnesses))
    vouched = (groups[len(witnesses) :] == 0) & bool(witnesses)
    mixed = _mixed(name, faces, witnesses, scores, groups, search) if groups.any() else None
    bar = max(each for each in (threshold, method.rule.threshold) if each is not None) + _PLAINLY
    known = [_known_as(name, face, recognizer, enrolled, bar) for face in faces]
    doubt = mixed or next(filter(None, known), None)
    return [own or (None if sure else doubt) for own, sure in zip(known, vouched, strict=True)]


def _compared(name: str, faces: Sequence[Newcomer], search: Search) -> tuple[list[Entry], Array]:
    """The name's enrolled faces that are most like these, and the standard scores among all."""
    entries, templates = search.templates.of(search.store.entries_of(name))
    method, count = search.templates.method, len(entries)
    both = np.concatenate([templates, [face.features[0].template for face in faces]])
    rows = np.array([method.extractor.compare(face.features[0], both) for face in faces])
    best = np.argsort(-rows[:, :count].max(axis=0), kind="stable")[:_MOST_WITNESSES]
    scores = np.zeros((len(best) + len(faces),) * 2)
    scores[len(best) :] = method.rule.standard(np.hstack([rows[:, best], rows[:, count:]]))
    scores[: len(best), len(best) :] = scores[len(best) :, : len(best)].T
    return [entries[row] for row in best], np.maximum(scores, scores.T)


def _mixed(
    name: str,
    faces: Sequence[Newcomer],
    witnesses: Sequence[Entry],
    scores: Array,
    groups: Array,
    search: Search,
) -> ConflictError | None:
    """Under the write lock, so every witness is still there."""
    stored = {entry: HeadCrop.decode(*rest) for entry, *rest in search.store.crops(witnesses)}
    sittings = [Sitting.of(stored[entry]) for entry in witnesses] + [f.sitting for f in faces]
    floors = _FLOORS.get(search.templates.method.name, _WEAK_FLOORS).of_pairs(*_pairs(sittings))
    if not (pair := contradiction(scores - floors, groups)):
        return None
    labels = [f"the enrolled face {entry.id}" for entry in witnesses] + [f.label for f in faces]
    return ConflictError(
        f"{labels[pair[0]]} and {labels[pair[1]]} plainly show different people, but both would "
        f"be called {name!r}"
    )


def _pairs(sittings: Sequence[Sitting]) -> tuple[Array, Array]:
    """Which pairs seem to be of one sitting, and which are both frontal."""
    frontal, backdrops = map(np.array, zip(*sittings, strict=True))
    alike = np.abs(backdrops[:, None] - backdrops).max(axis=-1) < _SAME_BACKDROP
    return alike, frontal[:, None] & frontal


def _known_as(
    name: str, face: Newcomer, recognizer: Recognizer, enrolled: Enrolled, bar: float
) -> ConflictError | None:
    nearest = enrolled.nearest(face.features[0], SHORTLIST)
    for edges in None, lambda: face.features[-1]:  # the first is quicker
        match, _ = recognizer._ranked(edges, nearest, enrolled, enrolled.people)
        if all(score < bar - _PLAINLY for _, score in match.candidates):
            return None
    plain = [other for other, score in match.candidates if score >= bar]
    if not plain or name in plain:
        return None
    return ConflictError(
        f"{face.label} plainly shows {plain[0]!r}, who is already enrolled, but would be "
        f"called {name!r}"
    )
