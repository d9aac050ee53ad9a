"""The faces of a photo, ready to be matched."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from crosspose import _core
from crosspose._arrays import Array, whole_number
from crosspose.errors import FaceError
from crosspose.images import ImageSource, grey_levels
from crosspose.landmarks import find_faces
from crosspose.landmarks.schemes import checked_landmarks
from crosspose.recognizer.head_crop import WORST_FIT, HeadCrop
from crosspose.warping import Photo, Window, as_photo

NO_FACE = "no face found"
# A face of the supported 64 pixels has about 0.4 pixels to the millimetre.
_LEAST_SCALE = 0.31
_LEAST_SHARPNESS = 0.32  # a blur of about 2.5 millimetres; sharp photos have 0.45 to 0.75


@dataclass(frozen=True, eq=False)
class Face:
    """A ``head``, and its face's ``box`` = (left, top, right, bottom) in the upright photo."""

    head: HeadCrop
    box: tuple[int, int, int, int]

    @property
    def yaw(self) -> float:
        """In degrees; positive faces image-right."""
        return self.head.fit.camera.yaw

    @cached_property
    def flaw(self) -> str | None:
        """Why this face is too poor to name, if it is."""
        if self.head.fit.camera.scale < _LEAST_SCALE:
            return "the face is too small"
        if self.head.fit.error > WORST_FIT:
            return "the landmarks do not fit a head"
        if sharpness(self.head) < _LEAST_SHARPNESS:
            return "the face is blurred or has no detail"
        return None


def faces_in(image: ImageSource | Photo, landmarks: ArrayLike | None = None) -> list[Face]:
    """Every face, largest first; or the one at the given ``landmarks``."""
    photo = as_photo(image)
    if landmarks is None:
        return [
            Face(HeadCrop.cut(photo, found.landmarks), _inside(photo, found.box))
            for found in find_faces(photo)
        ]
    points = checked_landmarks(landmarks)
    head = HeadCrop.cut(photo, points)
    # A few points do not outline the face, but the head fitted to them does.
    outline = fitted_mesh(head, points)
    return [Face(head, _inside(photo, np.concatenate([outline.min(0), outline.max(0)])))]


def fitted_mesh(head: HeadCrop, landmarks: Array) -> Array:
    """The fitted head's 468 points, in the photo in which the crop's are ``landmarks``."""
    fit = head.fit
    points = fit.camera.project(fit.model.landmark_map(468).blend(fit.vertices))
    zoom = landmarks.std(axis=0) / head.landmarks.std(axis=0)
    return (points - head.landmarks.mean(axis=0)) * zoom + landmarks.mean(axis=0)


def chosen_face(faces: list[Face], index: int | None) -> Face:
    """The only face, or the one at ``index``."""
    if not faces:
        raise FaceError(NO_FACE)
    if index is None and len(faces) > 1:
        raise FaceError(
            f"{len(faces)} faces found: crop the photo, or to enrol, choose one (0 is largest)"
        )
    if whole_number(index or 0, "face", 0) >= len(faces):
        raise FaceError(f"there is no face {index}: {len(faces)} found, counted from 0")
    return faces[index or 0]


def sharpness(head: HeadCrop) -> float:
    """The contrast of details of a few millimetres over that of details three times as large."""
    camera = head.fit.camera
    x, y = camera.project([[0, -5, 80]])[0]
    window = Window(x, y, 120 * camera.scale)
    grey = grey_levels(Photo(head.pixels).crop(window.photo_from_crop(60), (60, 60)))
    return _core.band_contrast(grey, 0.6) / (_core.band_contrast(grey, 1.8) + 1e-4)


def _inside(photo: Photo, box: Array) -> tuple[int, int, int, int]:
    left, top, right, bottom = np.rint(box).clip(0, [photo.width, photo.height] * 2).tolist()
    return int(left), int(top), int(right), int(bottom)
