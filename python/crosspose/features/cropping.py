"""The small grey crops that the subspace methods match."""

from dataclasses import dataclass, fields
from typing import Any, TypeVar

import numpy as np

from crosspose._arrays import Array, whole_pair
from crosspose.errors import FaceError
from crosspose.faces.head_crop import HeadCrop
from crosspose.faces.views import Angles
from crosspose.imaging.warping import Photo
from crosspose.subspace import crop_face

HEIGHT = 170  # millimetres
_Kind = TypeVar("_Kind", bound="Cropping")


@dataclass(frozen=True)
class Cropping:
    """As in `crop_face`, and then through an illumination ``normalizer`` if one is named."""

    rows: int = 48
    columns: int = 40
    affine: bool = False
    normalizer: str = "none"

    def __post_init__(self) -> None:
        whole_pair(self.shape, "rows and columns", 8, 256)
        if not isinstance(self.affine, bool):
            raise ValueError(f"affine must be true or false, not {self.affine!r}")

    @classmethod
    def taken_from(cls: type[_Kind], options: dict[str, Any]) -> _Kind:
        """Removes the options that it uses."""
        return cls(**{f.name: options.pop(f.name) for f in fields(cls) if f.name in options})

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    def __call__(self, head: HeadCrop, angles: Angles) -> Array:
        """The flat crop that is registered on a mean head at these angles."""
        return self.cut(Photo(head.pixels), head.landmarks, angles, HEIGHT).ravel()

    def cut(self, photo: Photo, points: Array, angles: Angles, height: float) -> Array:
        try:
            crop = crop_face(
                photo, points, *angles, shape=self.shape, height=height, affine=self.affine
            )
        except ValueError as error:
            raise FaceError(str(error)) from error
        if self.normalizer != "none":
            from crosspose.illumination import normalize  # slow to import

            crop = normalize(crop, self.normalizer) / np.float32(255)
        return crop
