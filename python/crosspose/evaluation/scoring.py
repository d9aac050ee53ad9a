"""Scores a fold's probes against its gallery photos, as a `Gallery` would."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from crosspose._arrays import Array, finite
from crosspose.datasets import Sample
from crosspose.errors import FaceError
from crosspose.evaluation.batches import Batches
from crosspose.evaluation.cache import code_version, digest, finder_version
from crosspose.evaluation.folds import Fold
from crosspose.evaluation.methods import METRICS, ImageFunction
from crosspose.evaluation.pictures import Picture
from crosspose.recognizer import HeadCrop, Recognizer
from crosspose.recognizer.faces import NO_FACE
from crosspose.recognizer.views import in_view


@dataclass(frozen=True, eq=False)
class Scores:
    """``matrix`` is probes by gallery photos, and minus infinity where either has no face.

    ``bars`` has the threshold for each probe, which is infinite if its face is too poor to name.
    """

    matrix: Array
    found: Array
    enrolled: Array
    bars: Array
    yaws: Array

    @classmethod
    def empty(cls, fold: Fold) -> "Scores":
        probes, gallery = len(fold.probes), len(fold.gallery)
        return cls(
            np.full((probes, gallery), -np.inf, np.float32),
            np.zeros(probes, bool),
            np.zeros(gallery, bool),
            np.full(probes, np.inf),
            np.full(probes, np.nan),
        )


def labelled(head: HeadCrop, sample: Sample) -> HeadCrop:
    """The head with the view that the sample names, if it names one."""
    angles = sample.angles
    view = sample.get("pose") or ("{:g}/{:g}".format(*angles) if angles else "")
    return in_view(head, view, angles) if view else head


def recognizer_scores(
    recognizer: Recognizer, fold: Fold, known_pose: bool, batches: Batches
) -> Scores:
    scores = Scores.empty(fold)
    version = digest(code_version(), recognizer.key, known_pose)
    job = partial(_template, recognizer, known_pose)
    made = [value for _, value in sorted(batches.run("Enrolling", job, version, fold.gallery))]
    scores.enrolled[:] = list(map(bool, made))
    _require_faces(scores)
    joined = b"".join(made)
    templates = np.frombuffer(joined, np.int8).reshape(scores.enrolled.sum(), -1)
    job = partial(_compare, recognizer, known_pose, templates)
    version = digest(version, joined)
    for probe, value in batches.run("Probing", job, version, fold.probes):
        if value:
            row = np.frombuffer(value, "<f4")
            scores.found[probe], scores.yaws[probe] = True, row[1]
            scores.bars[probe] = recognizer.threshold if row[0] else np.inf
            scores.matrix[probe, scores.enrolled] = row[2:]
    return scores


def function_scores(method: ImageFunction, fold: Fold, batches: Batches) -> Scores:
    scores, job = Scores.empty(fold), partial(_vector, method)
    version = None if method.version is None else digest(finder_version(), method.version)
    made = [value for _, value in sorted(batches.run("Enrolling", job, version, fold.gallery))]
    scores.enrolled[:] = list(map(bool, made))
    _require_faces(scores)
    length = max(map(len, made))

    def vector(value: bytes, sample: Sample) -> Array:
        if len(value) != length:
            raise ValueError(
                f"the function's vector for {sample.path} differs in length from others"
            )
        return np.frombuffer(value, "<f8")

    gallery = np.array([vector(*pair) for pair in zip(made, fold.gallery, strict=True) if pair[0]])
    for probe, value in batches.run("Probing", job, version, fold.probes):
        if value:
            distances = METRICS[method.metric.lower()](vector(value, fold.probes[probe]), gallery)
            scores.matrix[probe, scores.enrolled], scores.found[probe] = -distances[0], True
    if method.max_distance is not None:
        scores.bars[:] = -method.max_distance
    return scores


def _require_faces(scores: Scores) -> None:
    if not scores.enrolled.any():
        raise ValueError("none of the gallery photos can be read and has a usable face")


def _template(recognizer: Recognizer, known_pose: bool, picture: Picture) -> bytes:
    if (face := picture.face()).flaw:
        raise FaceError(face.flaw)
    stored = face.head.encode()
    if known_pose:  # which a gallery never is told
        head = labelled(HeadCrop.decode(*stored), picture.sample)
        return recognizer.matcher.template(head).tobytes()
    return recognizer.stored_template(*stored).tobytes()


def _compare(recognizer: Recognizer, known_pose: bool, templates: Array, picture: Picture) -> bytes:
    face = picture.face()
    head = labelled(face.head, picture.sample) if known_pose else face.head
    scores = finite(recognizer.matcher.scores(head, templates), "scores", (len(templates),))
    nameable = recognizer.doubt(recognizer.threshold, face) is None
    return np.array([nameable, face.yaw, *scores], "<f4").tobytes()


def _vector(method: ImageFunction, picture: Picture) -> bytes:
    if (vector := method.function(picture.photo.pixels.copy())) is None:
        raise FaceError(NO_FACE)
    name = f"the function's vector for {picture.sample.path}"
    if not len(values := finite(np.ravel(vector), name, (None,), "<f8")):
        raise ValueError(f"{name} is empty")
    return values.tobytes()
