"""Reads a path, PIL image or array as upright 8-bit RGB."""

from crosspose.imaging.reading import decode_image, encode_image, grey_levels, load_image

__all__ = ["decode_image", "encode_image", "grey_levels", "load_image"]
