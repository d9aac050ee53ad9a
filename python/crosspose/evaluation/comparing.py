"""Compares photos by a recogniser or a user's function, as a `Gallery` would."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from crosspose._arrays import Array, finite
from crosspose.datasets import Sample
from crosspose.errors import FaceError
from crosspose.evaluation.batches import Batches
from crosspose.evaluation.cache import code_version, digest, finder_version
from crosspose.evaluation.methods import METRICS, ImageFunction
from crosspose.evaluation.pictures import Picture
from crosspose.faces.face import NO_FACE
from crosspose.faces.head_crop import HeadCrop
from crosspose.faces.quality import rejection_reason
from crosspose.faces.views import in_view
from crosspose.features.extractor import packed_templates
from crosspose.recognizer import Recognizer
from crosspose.recognizer.methods import Method
from crosspose.scoring.rule import ScoringRule

Partners = Sequence[Sequence[int]] | None  # for each probe, the gallery photos that it meets


@dataclass(frozen=True, eq=False)
class Scores:
    """A row for each probe, and a column for each gallery photo or each of the probe's partners.

    ``raw`` is minus infinity where either has no face, and ``edge`` is 0 where it cannot count.
    ``thresholds`` has each probe's, which is infinite if its face is too poor to name.
    """

    rule: ScoringRule
    raw: Array
    edge: Array
    found: Array
    enrolled: Array
    thresholds: Array
    yaws: Array

    @classmethod
    def empty(cls, rule: ScoringRule, probes: int, enrolled: Array, partners: Partners) -> "Scores":
        if not enrolled.any():
            raise ValueError("none of the gallery photos can be read and has a usable face")
        shape = probes, len(enrolled) if partners is None else max(map(len, partners))
        return cls(
            rule,
            np.full(shape, -np.inf, np.float32),
            np.zeros(shape, np.float32),
            np.zeros(probes, bool),
            enrolled,
            np.full(probes, np.inf),
            np.full(probes, np.nan),
        )


def labelled(head: HeadCrop, sample: Sample) -> HeadCrop:
    """The head with the view that the sample names, if it names one."""
    angles = sample.angles
    view = sample.get("pose") or ("{:g}/{:g}".format(*angles) if angles else "")
    return in_view(head, view, angles) if view else head


def compared(
    method: Recognizer | ImageFunction,
    gallery: Sequence[Sample],
    probes: Sequence[Sample],
    batches: Batches,
    *,
    known_pose: bool = False,
    partners: Partners = None,
) -> Scores:
    if isinstance(method, ImageFunction):
        return _by_function(method, gallery, probes, batches, partners)
    return _by_recognizer(method, gallery, probes, batches, known_pose, partners)


def _by_recognizer(
    recognizer: Recognizer,
    gallery: Sequence[Sample],
    probes: Sequence[Sample],
    batches: Batches,
    known_pose: bool,
    partners: Partners,
) -> Scores:
    method, gated = recognizer._method, partners is None  # `verify` scores a poor face too
    version = digest(code_version(), recognizer.key, known_pose, gated)
    job = partial(_templates, method, known_pose, gated)
    made = [value for _, value in sorted(batches.run("Enrolling", job, version, gallery))]
    scores = Scores.empty(method.rule, len(probes), np.array(list(map(bool, made))), partners)
    if partners is None:
        everyone, own = b"".join(made), None
    else:
        everyone, own = b"", [b"".join(made[photo] for photo in each) for each in partners]
    job, version = partial(_compare, method, known_pose, everyone), digest(version, everyone)
    for probe, value in batches.run("Probing", job, version, probes, own):
        if value:
            row, places = np.frombuffer(value, "<f4"), _places(scores, partners, probe)[0]
            scores.found[probe], scores.yaws[probe] = True, row[1]
            if row[0] and recognizer.threshold is not None:
                scores.thresholds[probe] = recognizer.threshold
            scores.raw[probe, places], scores.edge[probe, places] = row[2:].reshape(2, -1)
    return scores


def _by_function(
    method: ImageFunction,
    gallery: Sequence[Sample],
    probes: Sequence[Sample],
    batches: Batches,
    partners: Partners,
) -> Scores:
    job, lengths = partial(_vector, method), set()
    version = None if method.version is None else digest(finder_version(), method.version)

    def vectors(stage: str, samples: Sequence[Sample]) -> Iterator[tuple[int, Array]]:
        for place, value in batches.run(stage, job, version, samples):
            if value:
                lengths.add(len(value))
                if len(lengths) > 1:
                    path = samples[place].path
                    raise ValueError(
                        f"the function's vector for {path} differs in length from others"
                    )
                yield place, np.frombuffer(value, "<f8")

    known = dict(sorted(vectors("Enrolling", gallery), key=lambda pair: pair[0]))
    enrolled = np.isin(np.arange(len(gallery)), list(known))
    scores = Scores.empty(ScoringRule(), len(probes), enrolled, partners)
    everyone, distances = np.array(list(known.values())), METRICS[method.metric.lower()]
    for probe, vector in vectors("Probing", probes):
        places, photos = _places(scores, partners, probe)
        scores.found[probe] = True
        if len(places):
            met = everyone if partners is None else np.array([known[photo] for photo in photos])
            scores.raw[probe, places] = -distances(vector, met)[0]
    if method.max_distance is not None:
        scores.thresholds[:] = -method.max_distance
    return scores


def _places(scores: Scores, partners: Partners, probe: int) -> tuple[Array, Array]:
    """The columns of a probe's row whose photos were enrolled, and those photos."""
    photos = np.arange(len(scores.enrolled)) if partners is None else np.array(partners[probe])
    places = np.flatnonzero(scores.enrolled[photos])
    return places, photos[places]


def _record_type(method: Method) -> np.dtype[Any]:
    return np.dtype([(str(n), each.template_type) for n, each in enumerate(method.extractors)])


def _templates(method: Method, known_pose: bool, gated: bool, picture: Picture) -> bytes:
    if (face := picture.face()).flaw and gated:
        raise FaceError(face.flaw)
    head = HeadCrop.decode(*face.head.encode())
    head = labelled(head, picture.sample) if known_pose else head  # a gallery is never told it
    return b"".join(packed_templates(method.extractors, head).values())


def _compare(method: Method, known_pose: bool, everyone: bytes, picture: Picture) -> bytes:
    """Whether the face can be named, its yaw, its raw scores, and their edge scores."""
    face, records = picture.face(), np.frombuffer(everyone or picture.extra, _record_type(method))
    head = labelled(face.head, picture.sample) if known_pose else face.head
    scores, edge_scores = np.zeros((2, len(records)))
    if len(records):
        raw = method.extractor.compare(method.extractor.extract([head])[0], records["0"])
        scores = finite(raw, "scores", (len(records),))
    # Any of them may be the best of some gallery.
    if method.reranker and (rows := method.rule.reranked(scores[:, None])[:, 0]).any():
        edge_scores[rows] = method.reranker.compare(
            method.reranker.extract([head])[0], records["1"][rows]
        )
    can_be_named = not rejection_reason(face.head, method.gate)
    return np.concatenate([[can_be_named, face.yaw], scores, edge_scores]).astype("<f4").tobytes()


def _vector(method: ImageFunction, picture: Picture) -> bytes:
    if (vector := method.function(picture.photo.pixels.copy())) is None:
        raise FaceError(NO_FACE)
    name = f"the function's vector for {picture.sample.path}"
    if not len(values := finite(np.ravel(vector), name, (None,), "<f8")):
        raise ValueError(f"{name} is empty")
    return values.tobytes()
