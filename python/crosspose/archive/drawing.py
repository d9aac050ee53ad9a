"""Draws faces' boxes and names on a copy of a picture."""

import logging
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont, features

from crosspose._arrays import Array
from crosspose.archive.fonts import font_for, needs_shaping
from crosspose.archive.tracking import Track
from crosspose.imaging.reading import ImageSource, load_image
from crosspose.recognizer.enrolled import Identification

NAMED, UNKNOWN = (0, 110, 60), (170, 60, 0)  # white text is legible on both
_LEAST_SIZE, _LONGEST_NAME = 12, 40  # pixels; characters
_WIDEST_LABEL = 14  # heights of its letters, so about two faces
_Line = tuple[str, ImageFont.FreeTypeFont]


def draw(image: ImageSource, faces: Iterable[Identification | Track]) -> Array:
    """The upright picture as new uint8 RGB pixels, with each face's box and its name or "unknown".

    A name that no installed font can show is drawn as its enrolled face's id, such as ``#12``,
    with a logged warning.
    """
    picture = Image.fromarray(load_image(image))
    listed = list(faces) if isinstance(faces, Iterable) else [faces]
    if not all(isinstance(face, Identification | Track) for face in listed):
        raise ValueError("faces must be the results of Gallery.identify or of Tracker.update")
    canvas = ImageDraw.Draw(picture)
    for face in listed:
        canvas.rectangle(face.box, outline=_colour(face), width=_size(face, picture) // 6)
    for face in listed:  # so that no box crosses a name
        _label(canvas, picture, face)
    return np.array(picture)


def _colour(face: Identification | Track) -> tuple[int, int, int]:
    return UNKNOWN if face.name is None else NAMED


def _size(face: Identification | Track, picture: Image.Image) -> int:
    """Of the letters: by the face's width, but legible when the whole picture fills a screen."""
    return max((face.box[2] - face.box[0]) // 7, max(picture.size) // 120, _LEAST_SIZE)


def _label(canvas: ImageDraw.ImageDraw, picture: Image.Image, face: Identification | Track) -> None:
    """Under the box, and moved or made smaller to stay in the picture."""
    size = _size(face, picture)
    widest = min(_WIDEST_LABEL * size, picture.width)
    while (label := _rendered(_lines(face, size), size)).width > widest and size > _LEAST_SIZE:
        size = max(size * widest // label.width, _LEAST_SIZE)
    left = max(min(face.box[0], picture.width - label.width), 0)
    top = max(min(face.box[3], picture.height - label.height), 0)
    canvas.rectangle((left, top, left + label.width - 1, top + label.height - 1), _colour(face))
    canvas.bitmap((left, top), label, "white")


def _lines(face: Identification | Track, size: int) -> list[_Line]:
    """One; or one for each word, if they need different fonts."""
    name = face.name or "unknown"
    text = name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}..."
    stand_in = f"#{(face.best if isinstance(face, Track) else face).face_id}"
    for parts in [text], text.split(), [stand_in]:
        lines = [(part, font) for part in parts if (font := font_for(part, size))]
        if len(lines) == len(parts):
            if parts == [stand_in] != [text]:
                _warn_once(name, stand_in)
            return lines
    raise ImportError("drawing names needs a Pillow that was built with FreeType")


def _rendered(lines: list[_Line], size: int) -> Image.Image:
    """As a mask, with a margin."""
    margin, boxes = size // 4, [font.getbbox(text) for text, font in lines]
    width = max(right - left for left, _, right, _ in boxes)
    height = sum(bottom - top + margin for _, top, _, bottom in boxes)
    mask = Image.new("L", (int(width) + 2 * margin, int(height) + margin))
    y: float = margin
    for (text, font), (left, top, _, bottom) in zip(lines, boxes, strict=True):
        ImageDraw.Draw(mask).text((margin - left, y - top), text, 255, font)
        y += bottom - top + margin
    return mask


@lru_cache(maxsize=1024)
def _warn_once(name: str, stand_in: str) -> None:
    remedy = (
        "Pillow needs FriBiDi for its script (libfribidi0 on Debian)"
        if needs_shaping(name) and not features.check("raqm")
        else "no installed font has its letters (fonts-noto and fonts-noto-cjk on Debian have most)"
    )
    logging.getLogger("crosspose").warning("%s is drawn as %s: %s", name, stand_in, remedy)
