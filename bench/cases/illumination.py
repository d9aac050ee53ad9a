"""The normalisers, beside the tests' definitions of them with OpenCV's filters put in."""

from functools import partial

import numpy as np

import illumination_oracle as oracle
from cases.faces import faces
from crosspose.illumination import METHODS
from harness import Case, Rival, Row

NAMES = [name for name in METHODS if name != "none"]
TRANSFORMS = "hom", "dct", "wd"  # a library's transform takes most of their time


def normalizer_case(name, rows, cols):
    import cv2

    def correlate(image, down, across, mirrored=False):
        border = cv2.BORDER_REFLECT if mirrored else cv2.BORDER_REPLICATE
        return cv2.sepFilter2D(image, -1, across, down, borderType=border)

    def mean_gap(ours, theirs):
        return np.abs(ours - theirs[1]).mean()

    cv2.setNumThreads(1)
    oracle.correlate = correlate
    (image,) = faces(1, rows, cols)
    return Case(
        partial(METHODS[name], image),
        Rival("NumPy and OpenCV", partial(getattr(oracle, name), image), mean_gap, 0.1),
        traffic=34 * image.size,  # bytes in and out, and two float64 planes written and read
    )


def batch_case(name):
    return Case(partial(METHODS[name], faces(300)))


ROWS = [
    Row(
        f"`{name}`, 142 x 120",
        partial(normalizer_case, name, 142, 120),
        1 if name in TRANSFORMS else 2,
    )
    for name in NAMES
]
SIZES = [
    Row(f"`{name}`, {rows} x {cols}", partial(normalizer_case, name, rows, cols), 1)
    for name in NAMES
    for rows, cols in ((45, 37), (451, 383))
]
BATCHES = [Row(f"`{name}`, 300 faces", partial(batch_case, name)) for name in NAMES]
