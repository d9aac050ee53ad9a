"""The faces of a photo, ready to be matched."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from crosspose._arrays import Array, whole_number
from crosspose.errors import FaceError
from crosspose.faces.head_crop import HeadCrop, projected_mesh
from crosspose.faces.quality import rejection_reason
from crosspose.imaging.reading import ImageSource, opened, photo_digest, read_image
from crosspose.imaging.warping import Photo
from crosspose.landmarks.finder import FoundFace, find_faces, for_search
from crosspose.landmarks.schemes import checked_landmarks

NO_FACE = "no face found"
_BACKGROUND = 1 / 3  # of the largest face's height
# A face's pixels in a reduced photo: all that a head's crop can hold, and enough for SFace.
_FULL_DETAIL, _AMPLE_DETAIL = 170, 80
Box = tuple[int, int, int, int]  # left, top, right and bottom, in pixels


@dataclass(frozen=True, eq=False)
class Face:
    """A ``head``, and its face's ``box`` = (left, top, right, bottom) in the upright photo.

    ``confidence`` is the detector's, from 0 to 1, unless landmarks were given. ``source`` is the
    SHA-256 of the photo.
    """

    head: HeadCrop
    box: Box
    confidence: float | None = None
    source: bytes | None = None
    # The photo's pixels to one of the crop's, and where the crop starts.
    _placement: tuple[float, float, float] = field(default=(1, 0, 0), repr=False)
    # The boxes of near faces in the crop, unless the photo was not searched.
    _neighbors: tuple[Box, ...] | None = field(default=None, repr=False)

    @property
    def yaw(self) -> float:
        """In degrees; positive faces image-right."""
        return self.head.fit.camera.yaw

    @property
    def pitch(self) -> float:
        """In degrees; positive looks up."""
        return self.head.fit.camera.pitch

    @property
    def roll(self) -> float:
        """In degrees; positive leans clockwise."""
        return self.head.fit.camera.roll

    @property
    def landmarks(self) -> Array:
        """The fitted head's eyes, nose tip and mouth corners in the photo, image-left first."""
        zoom, *origin = self._placement
        return self.head.five_points * zoom + origin

    @cached_property
    def flaw(self) -> str | None:
        """Why this face is too poor to enrol, if it is. Only ``"sface"`` may still name it."""
        return rejection_reason(self.head)


def faces_in(
    image: ImageSource | Photo,
    landmarks: ArrayLike | None = None,
    min_face: float | None = None,
    *,
    quick: bool = False,
    with_source: bool = False,
) -> list[Face]:
    """Every face, largest first; or the one at the given ``landmarks``.

    A ``quick`` search is for a method that needs neither exact landmarks nor full detail.
    """
    if isinstance(image, Photo):
        return _faces_of(image, landmarks, min_face, quick)
    with opened(image) as readable:
        photo = (
            Photo(read_image(readable))
            if landmarks is not None
            else for_search(readable, min_face, _AMPLE_DETAIL if quick else _FULL_DETAIL)
        )
        faces = _faces_of(photo, landmarks, min_face, quick)
        if not with_source:
            return faces
        source = photo_digest(readable)
    return [replace(face, source=source) for face in faces]


def _faces_of(
    photo: Photo, landmarks: ArrayLike | None, min_face: float | None, quick: bool
) -> list[Face]:
    if landmarks is not None:
        points = checked_landmarks(landmarks)
        head = HeadCrop.cut(photo, points)
        # A few points do not outline the face, but the head fitted to them does.
        outline = fitted_mesh(head, points)
        box = box_inside(photo, np.concatenate([outline.min(0), outline.max(0)]))
        return [Face(head, box, None, None, _placement(head, points))]
    found = find_faces(photo, min_face, quick=quick)
    faces = [face_at(photo, each) for each in found]
    boxes = np.array([each.box for each in found])
    for number, face in enumerate(faces):
        zoom, x, y = face._placement
        others = (np.delete(boxes, number, axis=0) - [x, y, x, y]) / zoom
        side = max(face.head.pixels.shape)
        near = others[(others[:, 2:] > -side).all(axis=1) & (others[:, :2] < 2 * side).all(axis=1)]
        faces[number] = replace(face, _neighbors=tuple(map(tuple, near.astype(int).tolist())))
    return faces


def face_at(photo: Photo, found: FoundFace) -> Face:
    head = HeadCrop.cut(photo.showing(found.detection.side), found.landmarks)
    placement = _placement(head, found.landmarks)
    return Face(head, box_inside(photo, found.box), found.detection.score, None, placement)


def fitted_mesh(head: HeadCrop, landmarks: Array) -> Array:
    """The fitted head's 468 points, in the photo in which the crop's are ``landmarks``."""
    zoom, *origin = _placement(head, landmarks)
    return projected_mesh(head.fit) * zoom + origin


def chosen_face(faces: list[Face], index: int | None) -> Face:
    """The one at ``index``; or else the only face, if those far behind it are not counted."""
    if not faces:
        raise FaceError(NO_FACE)
    if index is None and len(faces) > 1 and _height(faces[1]) > _BACKGROUND * _height(faces[0]):
        raise FaceError(
            f"{len(faces)} faces found: choose a face (0 is the largest), or crop the photo"
        )
    if whole_number(index or 0, "face", 0) >= len(faces):
        raise FaceError(f"there is no face {index}: {len(faces)} found, counted from 0")
    return faces[index or 0]


def same_place(first: Box, second: Box) -> bool:
    """Whether each box holds the other's middle, as two searches' boxes of one face do."""
    return all(
        2 * box[n] <= other[n] + other[n + 2] <= 2 * box[n + 2]
        for box, other in [(first, second), (second, first)]
        for n in (0, 1)
    )


def _height(face: Face) -> int:
    left, top, right, bottom = face.box
    return max(right - left, bottom - top)  # it may lie on its side


def _placement(head: HeadCrop, landmarks: Array) -> tuple[float, float, float]:
    zoom = float(np.ptp(landmarks - landmarks[0]) / np.ptp(head.landmarks - head.landmarks[0]))
    x, y = (landmarks[0] - zoom * head.landmarks[0]).tolist()
    return zoom, x, y


def box_inside(photo: Photo, box: Array) -> Box:
    left, top, right, bottom = np.rint(box).clip(0, [photo.width, photo.height] * 2).tolist()
    return int(left), int(top), int(right), int(bottom)
