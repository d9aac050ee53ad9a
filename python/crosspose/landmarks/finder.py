"""Finds every face in a photo: scans it at two scales, then looks closely at each candidate."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crosspose._arrays import Array
from crosspose.imaging.reading import ImageSource
from crosspose.imaging.warping import Photo, Window, as_photo
from crosspose.landmarks import facemesh
from crosspose.landmarks.blazeface import FULL_RANGE, SHORT_RANGE, BlazeFace, Detection, same_face

SMALLEST_FACE = 64  # pixels
_SMALLEST_SHARE = 1 / 20  # of the photo's longer side
_FULL_RANGE_FACE = 15  # pixels; the smallest that this detector finds reliably
_LEAST_SURVEY = 128  # pixels
_TIGHT_CROP_MARGIN = 1.6
_BACKLIT_GAMMA = 0.4
_QUARTER_TURN = math.pi / 2

_CERTAIN = 0.85  # a short-range score that needs no closer look
_PLAUSIBLE = 0.5
_WORTH_A_LOOK = 0.15
_MESH_CERTAIN = 0.998
# In doubt, the two detectors' scores must add up to this; to more where the mesh sees no face,
# as on a profile.
_AGREEMENT_WITH_MESH, _AGREEMENT_WITHOUT_MESH = 1.2, 1.35
# Of a tight portrait: the least share of the photo's side, and the least mean of four scores.
_PORTRAIT_SHARE, _PORTRAIT_SCORE = 0.45, 0.58
_TURNED, _PROFILE = 0.7, 0.3  # eye gaps. On a profile the mesh is wrong, however sure it is


@dataclass(frozen=True, eq=False)
class FoundFace:
    """A face's landmarks: the mesh's 468, or on a profile the detector's six."""

    landmarks: Array
    detection: Detection

    @cached_property
    def box(self) -> Array:
        """(left, top, right, bottom) around the landmarks."""
        if len(self.landmarks) == len(self.detection.points):
            return self.detection.box
        axes = self.landmarks.T.copy()  # NumPy is slow along short rows
        return np.concatenate([axes.min(axis=1), axes.max(axis=1)])


def find_faces(image: ImageSource | Photo) -> list[FoundFace]:
    """The faces in a picture, largest first."""
    photo = as_photo(image)
    for candidates in _searches(photo):
        faces: list[FoundFace] = []
        for candidate, settled in candidates:
            if _is_new(candidate, faces):
                face = _confirm(photo, candidate, settled)
                if face and _is_new(face.detection, faces):
                    faces.append(face)
        if faces:
            return sorted(faces, key=lambda face: -(face.box[2:] - face.box[:2]).prod())
    return _tight_portrait(photo)


def _searches(photo: Photo) -> Iterator[list[tuple[Detection, bool]]]:
    """The usual search, then those that are only worth their time when it finds nothing."""
    whole = _whole(photo)
    near = [(found, found.score >= _CERTAIN) for found in SHORT_RANGE.scan(photo, whole)]
    far = [(found, False) for found in _survey(photo)]
    yield sorted(near + far, key=lambda pair: (not pair[1], -pair[0].score))

    retries = [
        (SHORT_RANGE, whole._replace(side=_TIGHT_CROP_MARGIN * whole.side), None),
        (SHORT_RANGE, whole, _BACKLIT_GAMMA),
        (FULL_RANGE, whole, _BACKLIT_GAMMA),
        *((SHORT_RANGE, whole._replace(roll=turn * _QUARTER_TURN), None) for turn in (1, -1, 2)),
    ]
    for detector, window, gamma in retries:
        yield [(found, False) for found in detector.scan(photo, window, gamma)]


def _whole(photo: Photo) -> Window:
    return Window((photo.width - 1) / 2, (photo.height - 1) / 2, max(photo.width, photo.height))


def _tight_portrait(photo: Photo) -> list[FoundFace]:
    """A profile that fills the photo gets middling scores, but gets them when mirrored too."""
    whole, looks = _whole(photo), []
    for mirrored in False, True:
        view = Photo(photo.pixels[:, ::-1]) if mirrored else photo
        found = SHORT_RANGE.scan(view, whole._replace(side=_TIGHT_CROP_MARGIN * whole.side))
        if not found or found[0].box[2] - found[0].box[0] < _PORTRAIT_SHARE * whole.side:
            return []
        looks += [found[0], _look_closely(SHORT_RANGE, view, found[0])]
    if np.mean([look.score for look in looks]) < _PORTRAIT_SCORE:
        return []
    best = max(looks[:2], key=lambda look: look.score)
    return [FoundFace(best.points, best)]


def _survey(photo: Photo) -> list[Detection]:
    """The full-range detector on the whole photo, at the size that its smallest faces need."""
    size = photo.height, photo.width
    step = max(SMALLEST_FACE, _SMALLEST_SHARE * max(size)) / _FULL_RANGE_FACE
    step = min(step, max(size) / _LEAST_SURVEY)
    rows, cols = (32 * math.ceil(length / step / 32 - 1e-9) for length in size)
    step = max(photo.height / rows, photo.width / cols)
    x, y = (photo.width - 1 - step * (cols - 1)) / 2, (photo.height - 1 - step * (rows - 1)) / 2
    matrix = np.array([[step, 0, x], [0, step, y]])
    return FULL_RANGE.search(photo, matrix, (rows, cols), least_score=_WORTH_A_LOOK)


def _is_new(detection: Detection, faces: list[FoundFace]) -> bool:
    box = detection.box.tolist()
    return not any(same_face(box, face.detection.box.tolist()) for face in faces)


def _look_closely(
    detector: BlazeFace, photo: Photo, detection: Detection, quarter_turns: int = 0
) -> Detection:
    """The same face as the detector sees it at its best size; with a score of 0 if it does not."""
    window = detection.window(detector.best_margin)
    roll = (round(window.roll / _QUARTER_TURN) + quarter_turns) * _QUARTER_TURN
    for found in detector.scan(photo, window._replace(roll=roll)):
        if same_face(detection.box.tolist(), found.box.tolist()):
            return found
    return replace(detection, score=0)


def _confirm(photo: Photo, detection: Detection, settled: bool) -> FoundFace | None:
    if not settled:
        detection = _look_closely(SHORT_RANGE, photo, detection)
    if detection.score < _PLAUSIBLE:
        return None
    if detection.score < _CERTAIN:  # an upside-down face passes for a poor upright one
        turned = _look_closely(SHORT_RANGE, photo, detection, quarter_turns=2)
        detection = turned if turned.score >= _CERTAIN else detection

    landmarks, probability = facemesh.trace(photo, detection)
    meshed = probability >= _PLAUSIBLE
    if not meshed and detection.eye_gap > _TURNED:
        return None  # a lamp or a clock: the mesh misses only faces that are turned far
    if probability < _MESH_CERTAIN and not (meshed and detection.score >= _CERTAIN):
        agreement = detection.score + _look_closely(FULL_RANGE, photo, detection).score
        if agreement < (_AGREEMENT_WITH_MESH if meshed else _AGREEMENT_WITHOUT_MESH):
            return None
    meshed = meshed and detection.eye_gap > _PROFILE
    return FoundFace(landmarks if meshed else detection.points, detection)
