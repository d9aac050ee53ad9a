"""Finds an installed font that has every letter of a text."""

import os
import unicodedata
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from PIL import ImageFont, features

from crosspose.datasets.folders import files_in

_SUFFIXES = ".ttf", ".otf", ".ttc", ".otc"
_UNASSIGNED = "\U0010ffff"  # a font draws it as it draws whatever it lacks
_TRIAL_SIZE = 24
_PLAIN_STYLES = "regular", "book", "normal", "roman", "medium"
# From Syriac to Myanmar, then Khmer and Mongolian: their letters join or change places.
_SHAPED = range(0x0700, 0x10A0), range(0x1780, 0x18B0), range(0x1900, 0x1C50), range(0xA800, 0xAC00)


def font_for(text: str, size: int) -> ImageFont.FreeTypeFont | None:
    """``None`` if no font has all of it, or if Pillow would put its letters in the wrong order."""
    if needs_shaping(text) and not features.check("raqm"):
        return None
    if text.isascii():
        bundled = ImageFont.load_default(size)
        if isinstance(bundled, ImageFont.FreeTypeFont):
            return bundled
    path = _covering(text, _font_folders())
    return ImageFont.FreeTypeFont(path, size) if path else None


def needs_shaping(text: str) -> bool:
    return any(
        unicodedata.bidirectional(letter) in ("R", "AL") or any(ord(letter) in r for r in _SHAPED)
        for letter in text
    )


def _font_folders() -> tuple[str, ...]:
    """As the XDG specification and macOS have them."""
    own = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    shared = os.environ.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share"
    folders = [f"{root}/fonts" for root in (own, *shared.split(":")) if root]
    folders += ["~/.fonts", "~/Library/Fonts", "/Library/Fonts", "/System/Library/Fonts"]
    return tuple(map(os.path.expanduser, folders))


@lru_cache(maxsize=1024)
def _covering(text: str, folders: tuple[str, ...]) -> str | None:
    letters = {letter for letter in text if not _is_invisible(letter)}
    for path in _installed(folders):
        with suppress(OSError):
            font = _trial(path)
            missing = _glyph(font, _UNASSIGNED)
            if all(_glyph(font, letter) != missing for letter in letters):
                return path
    return None


@cache
def _installed(folders: tuple[str, ...]) -> list[str]:
    """Plain sans-serif fonts first. macOS's LastResort has a box for every letter."""
    ranks = {}
    for folder in filter(os.path.isdir, folders):
        with suppress(OSError):
            for path in files_in(folder, _SUFFIXES, with_closed=True):
                with suppress(OSError):  # damaged, or of bitmaps in one size
                    family, style = (str(name).lower() for name in _trial(path).getname())
                    if "lastresort" not in Path(path).name.lower():
                        ranks[path] = style not in _PLAIN_STYLES, "sans" not in family, len(family)
    return sorted(ranks, key=ranks.__getitem__)


def _trial(path: str) -> ImageFont.FreeTypeFont:
    return ImageFont.FreeTypeFont(path, _TRIAL_SIZE, layout_engine=ImageFont.Layout.BASIC)


def _glyph(font: ImageFont.FreeTypeFont, letter: str) -> tuple[object, bytes]:
    return font.getbbox(letter), bytes(font.getmask(letter))


def _is_invisible(letter: str) -> bool:
    """Spaces, joiners, direction marks and variation selectors."""
    category, name = unicodedata.category(letter), unicodedata.name(letter, "")
    return category in ("Zs", "Cf") or "VARIATION SELECTOR" in name
