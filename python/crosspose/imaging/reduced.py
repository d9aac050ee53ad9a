"""A large JPEG at the reduced scale that its decoder offers, which takes half the time or less."""

from collections.abc import Callable
from functools import cached_property

from PIL import Image

from crosspose.imaging.reading import Readable, read_image
from crosspose.imaging.warping import Photo


class ReducedPhoto(Photo):
    """Its size and coordinates are those of the full picture; its ``pixels`` may be fewer.

    ``allowed`` gives, for a width and height, by what factor the picture may shrink at most. A face
    that is left with less ``detail`` in pixels has it decoded again, so the file must stay open.
    """

    def __init__(
        self, readable: Readable, allowed: Callable[[int, int], float], detail: float
    ) -> None:
        def draft(header: Image.Image) -> None:
            sides[:] = sorted(header.size)
            most = min(allowed(*header.size), sides[0] / 2)
            # A last row or column that is cut short would shift the picture as it is turned.
            fits = (n for n in (8, 4, 2) if n <= most and all(-side % n <= 1 for side in sides))
            factor = next(fits, 1)
            header.draft(None, (header.width // factor, header.height // factor))

        sides: list[int] = []
        super().__init__(read_image(readable, draft))
        self._readable, self._detail, longer = readable, detail, max(self.width, self.height)
        self.reduction = round(sides[1] / longer) if sides else 1
        if self.reduction > 1:
            self._levels = {self.reduction.bit_length() - 1: self.pixels}
            self.height, self.width = sides if self.width == longer else sides[::-1]

    def showing(self, height: float) -> Photo:
        return self._whole if self.reduction > max(height / self._detail, 1) else self

    @cached_property
    def _whole(self) -> Photo:
        return Photo(read_image(self._readable))
