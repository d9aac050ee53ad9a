"""Names the person in a photo across pose and lighting, from one enrolled photo, on a CPU."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from crosspose.errors import (
    ConflictError,
    FaceError,
    GalleryError,
    ImageError,
    ModelError,
    NotEnrolledError,
)

if TYPE_CHECKING:
    from crosspose.gallery import Gallery
    from crosspose.recognizer import Recognizer

__all__ = [
    "ConflictError",
    "FaceError",
    "Gallery",
    "GalleryError",
    "ImageError",
    "ModelError",
    "NotEnrolledError",
    "Recognizer",
]


def __getattr__(name: str) -> Any:
    """Import on first use, so that a program pays only for the parts that it needs."""
    if name in ("Gallery", "Recognizer"):
        return getattr(import_module(f"crosspose.{name.lower()}"), name)
    if name == "__version__":
        return import_module("importlib.metadata").version("crosspose")
    raise AttributeError(f"module 'crosspose' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
