"""From named photos to stored faces: the slow work on all threads, and a transaction per person."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import groupby, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from crosspose._arrays import Array
from crosspose._batches import outcome, threaded_map
from crosspose.datasets import Sample
from crosspose.errors import ConflictError, FaceError
from crosspose.faces.bystanders import without_bystanders
from crosspose.faces.face import Face, same_place
from crosspose.faces.head_crop import HeadCrop
from crosspose.gallery import cache
from crosspose.gallery.conflicts import Newcomer, Sitting, conflicts
from crosspose.gallery.names import checked_metadata, checked_name
from crosspose.gallery.records import Enrolment
from crosspose.gallery.search import Search
from crosspose.gallery.store import Entry, Origin, crop_digest
from crosspose.gallery.thresholds import Thresholds
from crosspose.imaging.reading import ImageSource, path_of
from crosspose.imaging.streams import snapshot
from crosspose.landmarks.finder import checked_min_face
from crosspose.recognizer import Recognizer

NamedPhoto = tuple[str, ImageSource | Face] | tuple[str, ImageSource | Face, Any] | Sample
_MOST_AT_ONCE = 128  # photos of one name that are judged together
_SAME_PICTURE = 2.3  # grey levels, on average, between two `_thumbnail`s of one photo


@dataclass(frozen=True, eq=False)
class Prepared:
    """A face as it would be stored."""

    name: str
    path: str | None
    crop: bytes
    landmarks: bytes
    origin: Origin
    metadata: str | None
    newcomer: Newcomer


class Options(NamedTuple):
    """``metadata`` serves for the photos that have none of their own."""

    face: int | None = None
    metadata: Any = None
    force: bool = False
    min_face: float | None = None


def prepared(
    recognizer: Recognizer,
    name: str,
    image: ImageSource | Face,
    landmarks: ArrayLike | None,
    options: Options,
    label: str = "this photo",
) -> Prepared:
    name, metadata, path = checked_name(name), checked_metadata(options.metadata), path_of(image)
    found = recognizer.face(image, landmarks, options.face, min_face=options.min_face)
    if found.flaw:
        raise FaceError(found.flaw)
    stored = without_bystanders(found.head, found._neighbors).encode()
    # From the head as it is stored, so that re-indexing gives what enrolling gave.
    head = HeadCrop.decode(*stored)
    features = [each.extract([head])[0] for each in recognizer._method.extractors]
    for each in features:
        each.template  # noqa: B018, which makes it now, on this thread
    origin = Origin(crop_digest(*stored), found.source, found.box)
    newcomer = Newcomer(path or label, features, Sitting.of(head))
    return Prepared(name, path, *stored, origin, metadata, newcomer)


def enroll_each(
    recognizer: Recognizer,
    photos: Iterable[NamedPhoto] | Mapping[str, ImageSource | Face],
    options: Options,
    commit: Callable[[Sequence[Prepared], bool], list[Enrolment]],
) -> Iterator[Enrolment]:
    """In order. Photos of one name that follow each other are committed together."""
    checked_metadata(options.metadata)
    checked_min_face(options.min_face)

    def prepare(numbered: tuple[int, NamedPhoto]) -> Prepared | Enrolment:
        number, photo = numbered
        sample = photo if isinstance(photo, Sample) else None
        name, image, *own = (photo.person, photo.path) if isinstance(photo, Sample) else photo

        def attempt(settings: Options) -> Prepared:
            points = sample.points() if sample else None
            return prepared(recognizer, name, image, points, settings, f"photo {number}")

        result = outcome(attempt, options._replace(metadata=own[0]) if own else options)
        if isinstance(result, Prepared):
            return result
        known = outcome(checked_name, name)
        return Enrolment(known if isinstance(known, str) else name, path_of(image), error=result)

    results = threaded_map(prepare, enumerate(_checked(photos)))
    for _, run in groupby(results, lambda result: result.name):
        while group := list(islice(run, _MOST_AT_ONCE)):
            ready = [each for each in group if isinstance(each, Prepared)]
            done = iter(commit(ready, options.force) if ready else ())
            yield from (next(done) if isinstance(each, Prepared) else each for each in group)


def commit(
    search: Search, thresholds: Thresholds, faces: Sequence[Prepared], force: bool
) -> list[Enrolment]:
    """Faces of one name. They are checked under the write lock, so no other process slips in."""
    store, name, recognizer = search.store, faces[0].name, thresholds.recognizer
    if not force:
        search.current()  # any long re-indexing comes before the lock
    with store.transaction(write=True) as db:
        # The first of each picture stands for its copies.
        firsts = [
            next(n for n, f in enumerate(faces) if _same(f.origin, face.origin)) for face in faces
        ]
        results = {n: _as_before(search, faces[n], force) for n in set(firsts)}
        new = sorted(n for n, result in results.items() if not result)
        errors: Sequence[ConflictError | None] = [None] * len(new)
        if not force:
            enrolled = search.current()
            threshold = thresholds.at(enrolled.size)
            newcomers = [faces[n].newcomer for n in new]
            errors = conflicts(name, newcomers, recognizer, search, enrolled, threshold)
        made = {}
        for n, error in zip(new, errors, strict=True):
            face = faces[n]
            if error:
                results[n] = Enrolment(name, face.path, error=error)
                continue
            entry = store.add(name, face.crop, face.landmarks, face.origin, face.metadata)
            results[n] = Enrolment(name, face.path, entry.id, added=True)
            made[entry] = {
                extractor.key: features.template.tobytes()
                for extractor, features in zip(
                    recognizer._method.extractors, face.newcomer.features, strict=True
                )
            }
        cache.keep(db, made)
    return [
        replace(result, path=face.path, added=result.added and first == n)
        for n, (face, first) in enumerate(zip(faces, firsts, strict=True))
        if (result := results[first])
    ]


def _as_before(search: Search, face: Prepared, force: bool) -> Enrolment | None:
    """The outcome if this very picture is enrolled already."""
    copies = [e for e, origin in search.store.copies_of(face.origin) if _same(origin, face.origin)]
    if own := next((e for e in copies if e.name == face.name), None) or _lookalike(search, face):
        if face.metadata is not None:
            search.store.set_metadata(own.id, face.metadata)
        return Enrolment(face.name, face.path, own.id)
    if copies and not force:
        problem = f"{face.newcomer.label} is already enrolled as {copies[0].name!r}"
        return Enrolment(face.name, face.path, error=ConflictError(problem))
    return None


def _lookalike(search: Search, face: Prepared) -> Entry | None:
    """A face from format 1 has no source, and another finder or processor cuts another crop."""
    entries, templates = search.templates.of(search.store.entries_of(face.name, sourceless=True))
    if not entries:
        return None
    scores = search.templates.extractor.compare(face.newcomer.features[0], templates)
    new = _thumbnail(face.crop, face.landmarks)
    for entry, *stored in search.store.crops([entries[scores.argmax()]]):
        if np.abs(_thumbnail(*stored) - new).mean() < _SAME_PICTURE:
            return entry
    return None


def _thumbnail(crop: bytes, landmarks: bytes) -> Array:
    """Of the face alone, in cells so large that a slightly other alignment changes little."""
    face = HeadCrop.decode(crop, landmarks).aligned()[16:104, 24:88]
    return face.reshape(11, 8, 8, 8, 3).mean(axis=(1, 3))


def _same(first: Origin, second: Origin) -> bool:
    if first.digest == second.digest:
        return True
    if not (first.source and first.source == second.source and first.box and second.box):
        return False
    return same_place(first.box, second.box)


def _checked(photos: Any) -> Iterator[NamedPhoto]:
    if isinstance(photos, str | bytes) or not isinstance(photos, Iterable):
        raise ValueError(f"photos must be (name, image) pairs, not a {type(photos).__name__}")
    for photo in photos.items() if isinstance(photos, Mapping) else photos:
        if isinstance(photo, Sample):
            yield photo
        elif isinstance(photo, tuple | list) and len(photo) in (2, 3):
            name, image, *metadata = photo
            with suppress(TypeError, RecursionError):  # then it is not JSON either
                metadata = deepcopy(metadata)
            yield name, snapshot(image), *metadata
        else:
            raise ValueError("each photo must be (name, image), or (name, image, metadata)")
