"""A head cut out level at a fixed scale, so that normalisers treat all faces alike."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crosspose._arrays import Array
from crosspose.imaging.reading import grey_levels
from crosspose.imaging.warping import Photo, transform_points
from crosspose.morphable.camera import Camera

FACE_SPAN, HEAD_SPAN = 216, 320  # millimetres
_MIDDLE = [[0, -10, 35]]  # of the face and the ears, in the model


@dataclass(frozen=True, eq=False)
class HeadFrame:
    """uint8 RGB ``pixels``, and the 2 x 3 similarity that takes them to the photo's."""

    pixels: Array
    photo_from_frame: Array
    photo_shape: tuple[int, int]

    @classmethod
    def around(
        cls, photo: Photo, camera: Camera, span: int = FACE_SPAN, zoom: float = 1
    ) -> "HeadFrame":
        """A square of ``span`` millimetres, at ``zoom`` pixels to each."""
        side = round(span * zoom)
        cos, sin = math.cos(math.radians(camera.roll)), math.sin(math.radians(camera.roll))
        linear = camera.scale / zoom * np.array([[cos, -sin], [sin, cos]])
        corner = camera.project(_MIDDLE)[0] - linear.sum(axis=1) * (side - 1) / 2
        matrix = np.column_stack([linear, corner])
        return cls(photo.crop(matrix, (side, side)), matrix, (photo.height, photo.width))

    @cached_property
    def grey(self) -> Array:
        return grey_levels(self.pixels)

    @property
    def frame_from_photo(self) -> Array:
        return np.linalg.inv(np.vstack([self.photo_from_frame, [0, 0, 1]]))[:2]

    @property
    def unit_from_frame(self) -> Array:
        """To coordinates in which the photo spans 0 to 1."""
        return (self.photo_from_frame + np.array([0, 0, 0.5])) / np.array(self.photo_shape)[
            ::-1, None
        ]

    def from_photo(self, camera: Camera) -> Camera:
        return _reframed(camera, self.frame_from_photo)

    def to_photo(self, camera: Camera) -> Camera:
        return _reframed(camera, self.photo_from_frame)


def _reframed(camera: Camera, similarity: Array) -> Camera:
    """The camera whose pixels are this one's, moved by a similarity."""
    scale = math.hypot(*similarity[:, 0])
    return replace(
        camera,
        roll=math.remainder(camera.roll + math.degrees(math.atan2(*similarity[::-1, 0])), 360),
        scale=camera.scale * scale,
        center=tuple(transform_points(similarity, np.array(camera.center))),
        translation=tuple(np.array(camera.translation) @ similarity[:, :2] / scale),
    )
