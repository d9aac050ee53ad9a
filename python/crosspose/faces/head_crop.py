"""The whole head at up to one pixel per millimetre: all that recognition needs of a photo."""

import io
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from crosspose._arrays import Array
from crosspose.errors import FaceError
from crosspose.faces import profile_fit
from crosspose.imaging.reading import decode_image, encode_image, grey_levels
from crosspose.imaging.warping import Photo
from crosspose.landmarks import alignment
from crosspose.landmarks.schemes import from_mesh
from crosspose.morphable import Fit, fit

_HALF_SIDE = 145  # millimetres around the model's origin, with room for hair
_JPEG_QUALITY = 95
# Stiff: a shape that follows each photo's landmarks closely differs more between a person's photos
# than it helps.
_SHAPE_PRIOR = 1000
# Degrees of yaw. The mesh reads some profiles as little more than the first.
_MESH_DOUBTFUL, MESH_WRONG = 30, 48
_RUNAWAY = 1.5  # where the network sees no face, its head grows by more than this
WORST_FIT = 10  # millimetres; the finder's landmarks on web photos stay under 9


@dataclass(frozen=True, eq=False)
class HeadCrop:
    """uint8 RGB ``pixels``, and the face's ``landmarks`` in them."""

    pixels: Array
    landmarks: Array

    @classmethod
    def cut(cls, photo: Photo, landmarks: Array) -> "HeadCrop":
        """The part of the photo around a face, never enlarged or padded."""
        camera = fit(landmarks, modes=0).camera
        middle, reach = camera.project([[0, 0, 0]])[0], _HALF_SIDE * camera.scale
        low = np.maximum(np.floor(middle - reach), 0)
        high = np.minimum(np.ceil(middle + reach), [photo.width, photo.height])
        step = max(camera.scale, 1)
        cols, rows = ((high - low) / step).astype(int)
        if min(rows, cols) < 2:
            raise FaceError("the landmarks lie outside the photo, or span too few pixels")
        origin = low + (step - 1) / 2
        pixels = photo.crop([[step, 0, origin[0]], [0, step, origin[1]]], (rows, cols))
        return cls(pixels, (landmarks - origin) / step)

    def __getstate__(self) -> dict[str, object]:
        """Without the cached properties: a fit holds the whole 3D model."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def grey(self) -> Array:
        return grey_levels(self.pixels)

    @cached_property
    def fit(self) -> Fit:
        """The head that the landmarks describe or, if it is turned far, that the picture shows."""
        plain = fit(self.landmarks, prior=_SHAPE_PRIOR)
        if abs(plain.camera.yaw) < _MESH_DOUBTFUL or plain.error > WORST_FIT:
            return plain
        turned = profile_fit.refine(self.pixels, plain, _SHAPE_PRIOR)
        if turned.camera.scale > _RUNAWAY * plain.camera.scale:
            return plain
        return turned if max(abs(turned.camera.yaw), abs(plain.camera.yaw)) > MESH_WRONG else plain

    @cached_property
    def five_points(self) -> Array:
        """The fitted head's eyes, nose tip and mouth corners, hidden ones too."""
        return from_mesh(projected_mesh(self.fit), 5)

    def aligned(self) -> Array:
        """The upright 112 x 112 crop that ArcFace-style networks take."""
        return alignment.aligned(Photo(self.pixels), self.five_points)[0]

    def encode(self) -> tuple[bytes, bytes]:
        """A JPEG file, and the landmarks as little-endian float32 (x, y) pairs."""
        jpeg = encode_image(self.pixels, "JPEG", quality=_JPEG_QUALITY, optimize=True)
        return jpeg, self.landmarks.astype("<f4").tobytes()

    @classmethod
    def decode(cls, jpeg: bytes, landmarks: bytes) -> "HeadCrop":
        points = np.frombuffer(landmarks, "<f4").reshape(-1, 2)
        return cls(decode_image(io.BytesIO(jpeg)), points.astype(np.float64))


def projected_mesh(head: Fit) -> Array:
    """FaceMesh's 468 points on a fitted head, in its picture."""
    mean, _, basis = head.model.at_landmarks(468)
    shifts = np.einsum(
        "k,kn", head.coefficients.astype(basis.dtype), basis[: len(head.coefficients)]
    )
    return head.camera.project(mean + shifts.reshape(3, -1).T)


def most_frontal(heads: Iterable[HeadCrop]) -> HeadCrop:
    return min(heads, key=lambda head: abs(head.fit.camera.yaw))
