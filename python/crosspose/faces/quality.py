"""The quality gate: faces that are too poor to name, whatever they score."""

from typing import NamedTuple

from crosspose import _core
from crosspose.faces.head_crop import WORST_FIT, HeadCrop
from crosspose.imaging.reading import grey_levels
from crosspose.imaging.warping import Photo, Window


class Gate(NamedTuple):
    """The least pixels to a millimetre, of which a face is 170 high; and the least `sharpness`."""

    scale: float
    sharpness: float


STRICT = Gate(0.31, 0.32)  # a blur of about 2.5 millimetres; sharp photos have 0.45 to 0.75
LENIENT = Gate(0.15, 0.2)  # about 6 millimetres


def rejection_reason(head: HeadCrop, gate: Gate = STRICT) -> str | None:
    if head.fit.camera.scale < gate.scale:
        return "the face is too small"
    if head.fit.error > WORST_FIT:
        return "the landmarks do not fit a head"
    if sharpness(head) < gate.sharpness:
        return "the face is blurred or has no detail"
    return None


def sharpness(head: HeadCrop) -> float:
    """The contrast of details of a few millimetres over that of details three times as large."""
    camera = head.fit.camera
    x, y = camera.project([[0, -5, 80]])[0]
    window = Window(x, y, 120 * camera.scale)
    grey = grey_levels(Photo(head.pixels)._warp(window.photo_from_crop(60), (60, 60)))
    return _core.band_contrast(grey, 0.6) / (_core.band_contrast(grey, 1.8) + 1e-4)
