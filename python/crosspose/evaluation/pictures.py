"""A sample's file, as it travels to a worker and becomes a face there."""

import bz2
import io
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from crosspose._arrays import Array
from crosspose._files import check_size
from crosspose.datasets import Sample
from crosspose.errors import FaceError, ImageError
from crosspose.faces.face import NO_FACE, faces_in
from crosspose.imaging.reading import decode_image
from crosspose.imaging.warping import Photo
from crosspose.landmarks import find_faces
from crosspose.recognizer import Face

MAX_PHOTO_BYTES, MAX_EXPANDED_BYTES = 2 * 10**9, 100 * 10**6


@dataclass
class Picture:
    """``found`` is the finder's answer, as float64 points: ``None`` until it has been asked.

    ``extra`` is whatever else a job needs for this photo.
    """

    sample: Sample
    content: bytes
    shape: tuple[int, int] | None = None
    given: Array | None = None
    found: bytes | None = None
    choice: str = "largest"
    extra: bytes = b""

    @cached_property
    def photo(self) -> Photo:
        if self.shape is None:
            return Photo(self._original)
        image = Image.fromarray(self._original)
        return Photo(image.resize(self.shape[::-1], Image.Resampling.BILINEAR))

    def face(self) -> Face:
        """At the given landmarks, or else the largest or the middle one that the finder sees."""
        if self.given is not None:
            scale = np.divide(self.photo.pixels.shape[1::-1], self._original.shape[1::-1])
            try:
                return faces_in(self.photo, self.given * scale + (scale - 1) / 2)[0]
            except ValueError as error:
                raise ImageError(f"its landmarks cannot be used: {error}") from error
        if self.found is None:
            faces = find_faces(self.photo)
            if self.choice == "middle":
                ends = [self.photo.width, self.photo.height]
                faces.sort(key=lambda face: math.dist(face.box[:2] + face.box[2:], ends))
            self.found = faces[0].landmarks.astype("<f8").tobytes() if faces else b""
        if not self.found:
            raise FaceError(NO_FACE)
        return faces_in(self.photo, np.frombuffer(self.found, "<f8").reshape(-1, 2))[0]

    @cached_property
    def _original(self) -> Array:
        packed = self.sample.path.suffix.lower() == ".bz2"
        return decode_image(io.BytesIO(_expanded(self.content) if packed else self.content))


def _expanded(content: bytes) -> bytes:
    try:
        with bz2.open(io.BytesIO(content)) as file:
            expanded = file.read(MAX_EXPANDED_BYTES + 1)
        check_size("its content", len(expanded), MAX_EXPANDED_BYTES)
        return expanded
    except (OSError, EOFError, ValueError) as error:
        raise ImageError(f"the bzip2 file cannot be read: {error}") from error
