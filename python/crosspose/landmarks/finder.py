"""Finds every face in a photo: a survey at every scale, then a close look at each candidate."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np

from crosspose._arrays import Array, flag, real_number
from crosspose.imaging.reading import ImageSource, Readable
from crosspose.imaging.reduced import ReducedPhoto
from crosspose.imaging.warping import Photo, as_photo
from crosspose.landmarks import facemesh
from crosspose.landmarks.blazeface import FULL_RANGE, SHORT_RANGE, BlazeFace
from crosspose.landmarks.detection import QUARTER_TURN, Detection, detect, shared_areas
from crosspose.landmarks.survey import SURE, Candidate, glance, survey, surveyor

_MIN_FACE, _MIN_SHARE, LEAST_MIN_FACE = 32, 1 / 60, 10
_LARGE_PHOTO = 1_500_000  # pixels
_PANORAMA = 2  # the longer side over the shorter
_LEEWAY = 0.66  # of `min_face`: a detector's square is lower than the face, and inexact
_CLOSE_FACE = 52  # pixels, at which both BlazeFace detectors are surest
_HOPELESS = 0.4  # if neither the survey's score nor the close look's reaches it
_CERTAIN = 1.7  # the survey's score and the close look's, past which no other turn is tried
_TURNED_SHARE = 0.4  # of the smallest sure upright square: the least face that lies another way
_LIKELY, _SURE_MESH = 0.7, 0.99  # a score of the survey, and one of the mesh
_FRONTAL, _PROFILE = 0.85, 0.3  # eye gaps. On a profile the mesh is wrong, however sure it is
# A face's evidence is the scores of both close looks, plus these shares of the survey's and the
# mesh's. It has to rise with the number of such faces that would fit in the photo, since each is a
# chance of a false alarm.
_SURVEY_SHARE, _MESH_SHARE = 0.7, 0.4
_EVIDENCE, _PER_TENFOLD = 1, 0.3
_TURNED_DOUBT = 0.3  # for a turned face, unless another lies the same way
_LAMP_DOUBT = 0.6  # for a lamp or a clock: the mesh seldom misses a face that looks frontal


@dataclass(frozen=True, eq=False)
class FoundFace:
    """A face's landmarks: the mesh's 468 or, where it fails as on a profile, the detector's."""

    landmarks: Array
    detection: Detection

    @cached_property
    def box(self) -> Array:
        """(left, top, right, bottom) around the landmarks."""
        if len(self.landmarks) == len(self.detection.points):
            return self.detection.box
        axes = self.landmarks.T.copy()  # NumPy is slow along short rows
        return np.concatenate([axes.min(axis=1), axes.max(axis=1)])


def find_faces(
    image: ImageSource | Photo, min_face: float | None = None, *, quick: bool = False
) -> list[FoundFace]:
    """The faces from about ``min_face`` pixels high, at any quarter turn, largest first.

    The default is 32, or a sixtieth of the longer side if that is more; in a panorama, of the
    shorter side. A ``quick`` search spares a plain frontal face two looks, and so moves its
    landmarks a little.
    """
    photo = as_photo(image)
    min_face = checked_min_face(min_face) or _default_min_face(photo.width, photo.height)
    upright = survey(photo, min_face, 0, flag(quick, "quick"))
    smallest = min((each.detection.side for each in upright if each.support >= SURE), default=0)
    glanced = cache(partial(glance, photo, max(2 * min_face, _TURNED_SHARE * smallest)))
    faces: list[FoundFace] = []
    likely = [each.detection for each in upright if each.support >= _LIKELY]
    if likely and surveyor() is not FULL_RANGE:
        # YuNet can be sure of a face that is upside down, but is surer once that is turned.
        faces += _new_faces(photo, [x for x in glanced(2) if _beats(x, likely)], [], 2, min_face)
        upright = [x._replace(is_plain=quick and _is_plain(x)) for x in upright]
    faces += _new_faces(photo, upright, faces, 0, min_face)
    for turns in 1, 2, 3:
        if faces:
            faces += _new_faces(photo, glanced(turns), faces, turns, min_face)
        # A turned survey is only worth its time if some face lies that way, or none is found.
        if not faces or any(face.detection.turns == turns for face in faces):
            faces += _new_faces(photo, survey(photo, min_face, turns), faces, turns, min_face)
    return sorted(faces, key=lambda face: -(face.box[2:] - face.box[:2]).prod())


def checked_min_face(min_face: float | None) -> float | None:
    if min_face is not None and real_number(min_face, "min_face") < LEAST_MIN_FACE:
        raise ValueError(f"min_face is a height of at least {LEAST_MIN_FACE} pixels")
    return None if min_face is None else float(min_face)


def for_search(readable: Readable, min_face: float | None, detail: float) -> Photo:
    """As small as leaves the least face as many pixels as it has in a small photo.

    A large photo is at least halved if the survey allows, as its faces are seldom that small.
    """

    def allowed(width: int, height: int) -> float:
        least = (min_face or _default_min_face(width, height)) / _MIN_FACE
        return max(least, 2) if least >= 1 and width * height >= _LARGE_PHOTO else least

    checked_min_face(min_face)
    return ReducedPhoto(readable, allowed, detail)


def _default_min_face(width: int, height: int) -> float:
    shorter, longer = sorted((width, height))
    return max(_MIN_FACE, _MIN_SHARE * (shorter if longer >= _PANORAMA * shorter else longer))


def _beats(candidate: Candidate, rivals: list[Detection]) -> bool:
    """Whether some of them lie in its place, and it scores higher than those."""
    own = candidate.detection
    scores = [each.score for each in rivals if not _is_new(own, each.box[None])]
    return own.score > max(scores, default=math.inf)


def _is_plain(candidate: Candidate) -> bool:
    own = candidate.detection
    return candidate.support >= SURE and own.eye_gap > _FRONTAL and not own.turns


def _new_faces(
    photo: Photo, candidates: list[Candidate], known: list[FoundFace], turns: int, min_face: float
) -> Iterator[FoundFace]:
    taken = np.reshape([face.detection.box for face in known], (-1, 4))
    usual = {0, *(face.detection.turns for face in known)}
    for candidate in candidates:
        if _is_new(candidate.detection, taken):
            face = _examined(photo, candidate, turns, min_face, usual)
            if face and _is_new(face.detection, taken):
                taken = np.vstack([taken, face.detection.box])
                yield face


def _is_new(detection: Detection, boxes: Array) -> bool:
    """Whether it shares with none of these squares most of the smaller one's area."""
    if not len(boxes):
        return True
    sides = np.minimum(boxes[:, 2] - boxes[:, 0], detection.side)
    return not (shared_areas(detection.box, boxes) > sides**2 / 2).any()


def _examined(
    photo: Photo, candidate: Candidate, turns: int, min_face: float, usual: set[int]
) -> FoundFace | None:
    """The candidate as a face, if the evidence is enough. The dearer looks come only if needed."""
    # A second decoding is dear, so a doubtful face gets it only if the first is too coarse to tell.
    if candidate.support >= (_HOPELESS if min_face < _MIN_FACE * photo.reduction else _LIKELY):
        photo = photo.showing(candidate.detection.side)
    if candidate.is_plain and candidate.detection.side >= _LEEWAY * min_face:
        landmarks, probability = facemesh.trace(photo, candidate.detection)
        if probability >= _SURE_MESH:
            return FoundFace(landmarks, candidate.detection)
    look = _close_look(SHORT_RANGE, photo, candidate.detection, turns)
    if max(look.score, candidate.support) < _HOPELESS:
        return None
    if not turns and (look.turns or look.score + candidate.support < _CERTAIN):
        look = _best_turn(photo, candidate.detection, look)
    if look.side < _LEEWAY * min_face:
        return None
    places = max(photo.width * photo.height / look.side**2, 1)
    lacking = (
        _EVIDENCE + _PER_TENFOLD * math.log10(places) + _TURNED_DOUBT * (look.turns not in usual)
    )
    lacking -= look.score + _SURVEY_SHARE * candidate.support
    found = replace(look, score=max(look.score, candidate.detection.score))
    if lacking <= 0 and look.eye_gap <= _PROFILE:
        return FoundFace(look.points, found)
    landmarks, probability = facemesh.trace(photo, look)
    lacking -= _MESH_SHARE * probability
    if probability < 0.5 and look.eye_gap > _FRONTAL:
        lacking += _LAMP_DOUBT * (1 - candidate.support)
    if lacking > 1 or (
        lacking > 0 and lacking > _close_look(FULL_RANGE, photo, look, look.turns).score
    ):
        return None
    is_meshed = probability >= 0.5 and look.eye_gap > _PROFILE
    return FoundFace(landmarks if is_meshed else look.points, found)


def _best_turn(photo: Photo, detection: Detection, first: Detection) -> Detection:
    """The ``first`` close look, which was upright, or a better one at another quarter turn."""
    others = {n: _close_look(SHORT_RANGE, photo, detection, n) for n in (1, 2, 3)}
    rival = max(others, key=lambda n: others[n].score)
    if others[rival].score <= first.score or others[rival].turns != rival:
        return first
    # The short-range detector scores a turned face almost as high. The other one does not.
    upright, turned = (
        look.score + _close_look(FULL_RANGE, photo, look, n).score
        for n, look in [(0, first), (rival, others[rival])]
    )
    return others[rival] if turned - _TURNED_DOUBT > upright else first


def _close_look(detector: BlazeFace, photo: Photo, detection: Detection, turns: int) -> Detection:
    """The same face as the detector sees it at its best size; with a score of 0 if it does not."""
    window = detection.window(detector.pixels / _CLOSE_FACE)._replace(roll=turns * QUARTER_TURN)
    shape = detector.pixels, detector.pixels
    for found in detect(detector, photo, window.photo_from_crop(detector.pixels), shape, 0.2):
        if not _is_new(found, detection.box[None]) and 0.5 < found.side / detection.side < 2:
            return found
    return replace(detection, score=0)
