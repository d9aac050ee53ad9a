"""Rendered grey faces, for the image kernels."""

from functools import cache

import numpy as np
from PIL import Image

from crosspose.morphable import RenderedPerson

_PEOPLE = 4


@cache
def _portrait(seed):
    photo = RenderedPerson(seed).photo(side=640)
    return Image.fromarray(photo[200:490, 200:440]).convert("L")


def faces(count, rows=142, cols=120):
    """A uint8 stack, in which every image has sensor noise of its own."""
    people = [_portrait(seed).resize((cols, rows)) for seed in range(min(count, _PEOPLE))]
    clean = np.array(people)[np.arange(count) % _PEOPLE]
    noise = 2 * np.random.default_rng(0).standard_normal(clean.shape, np.float32)
    return (clean + noise).clip(0, 255).astype(np.uint8)
