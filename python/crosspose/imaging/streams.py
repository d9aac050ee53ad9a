"""A batch reads ahead, while its source may refill one buffer or close each file."""

from contextlib import suppress
from typing import Any

import numpy as np
from PIL import Image

from crosspose.imaging.reading import load_image


def snapshot(image: Any) -> Any:
    """The same picture, in a form that nothing else holds. A bad one is left to fail later."""
    if isinstance(image, np.ndarray):
        return image.copy()
    with suppress(ValueError, OSError):
        if isinstance(image, Image.Image):
            return load_image(image)
        if isinstance(image, bytearray | memoryview):
            return bytes(image)
        if hasattr(image, "read"):
            with suppress(AttributeError, OSError):  # a pipe
                image.seek(0)
            return content if isinstance(content := image.read(), bytes) else image
    return image
