"""The errors that a program may want to tell apart. Each is a ``ValueError``."""


class ImageError(ValueError):
    """A file or array is not a picture that can be read."""


class FaceError(ValueError):
    """A photo lacks the one usable face that the call needs."""


class ConflictError(FaceError):
    """One name would stand for two people, or one person would have two names."""


class ModelError(ValueError):
    """A network's file cannot be had, or is not one that can be run."""


class GalleryError(ValueError):
    """A gallery cannot be opened, read or changed."""


class NotEnrolledError(GalleryError):
    """A gallery has nobody of that name, or no face with that id."""
