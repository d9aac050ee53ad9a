"""The faces of a photo, ready to be matched."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from crosspose._arrays import Array, whole_number
from crosspose.errors import FaceError
from crosspose.faces.head_crop import HeadCrop, projected_mesh
from crosspose.faces.quality import rejection_reason
from crosspose.imaging.reading import ImageSource
from crosspose.imaging.warping import Photo, as_photo
from crosspose.landmarks import find_faces
from crosspose.landmarks.schemes import checked_landmarks

NO_FACE = "no face found"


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
        return rejection_reason(self.head)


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
    zoom = landmarks.std(axis=0) / head.landmarks.std(axis=0)
    return (projected_mesh(head.fit) - head.landmarks.mean(axis=0)) * zoom + landmarks.mean(axis=0)


def chosen_face(faces: list[Face], index: int | None) -> Face:
    """The only face, or the one at ``index``."""
    if not faces:
        raise FaceError(NO_FACE)
    if index is None and len(faces) > 1:
        raise FaceError(
            f"{len(faces)} faces found: choose a face (0 is the largest), or crop the photo"
        )
    if whole_number(index or 0, "face", 0) >= len(faces):
        raise FaceError(f"there is no face {index}: {len(faces)} found, counted from 0")
    return faces[index or 0]


def _inside(photo: Photo, box: Array) -> tuple[int, int, int, int]:
    left, top, right, bottom = np.rint(box).clip(0, [photo.width, photo.height] * 2).tolist()
    return int(left), int(top), int(right), int(bottom)
