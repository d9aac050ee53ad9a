"""The finder's steps for a video, where the last frame says where to look."""

from collections.abc import Sequence

import numpy as np

from crosspose.imaging.warping import Photo
from crosspose.landmarks.blazeface import SHORT_RANGE
from crosspose.landmarks.detection import Detection
from crosspose.landmarks.finder import (
    _HOPELESS,
    LEAST_MIN_FACE,
    FoundFace,
    _close_look,
    _default_min_face,
    _examined,
    _is_new,
    _new_faces,
    find_faces,
)
from crosspose.landmarks.survey import Candidate, survey

_FOLLOWED_SUPPORT = 0.9  # having been a face a moment ago counts as a sure survey does


def followed(photo: Photo, earlier: Detection) -> Detection | None:
    """The face at about the same place, by one pass of the smallest detector."""
    look = _close_look(SHORT_RANGE, photo, earlier, earlier.turns)
    return look if look.score >= _HOPELESS else None


def confirmed(photo: Photo, detection: Detection) -> FoundFace | None:
    """A `followed` face with its landmarks, if it is still a face."""
    candidate, turns = Candidate(detection, _FOLLOWED_SUPPORT), detection.turns
    return _examined(photo, candidate, turns, LEAST_MIN_FACE, {turns})


def is_apart(detection: Detection, others: Sequence[Detection]) -> bool:
    return _is_new(detection, np.reshape([other.box for other in others], (-1, 4)))


def other_faces(
    photo: Photo, known: Sequence[Detection], min_face: float | None
) -> list[FoundFace]:
    """If faces are ``known``, only those that are upright or lie as they do are searched for."""
    if not known:
        return find_faces(photo, min_face)
    min_face = min_face or _default_min_face(photo.width, photo.height)
    faces = [FoundFace(each.points, each) for each in known]
    for turns in {0, *(each.turns for each in known)}:
        faces += _new_faces(photo, survey(photo, min_face, turns), faces, turns, min_face)
    return faces[len(known) :]
