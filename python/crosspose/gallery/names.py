"""One spelling for each person's name, a face's id, and its metadata as text."""

import json
import unicodedata

from crosspose._arrays import whole_number
from crosspose.gallery.store import LAST_ID

MAX_NAME_LENGTH = 1000
MAX_METADATA_LENGTH = 65_536


def checked_name(name: object) -> str:
    """In composed Unicode (macOS hands out decomposed file names), with single, plain spaces."""
    if not isinstance(name, str):
        raise ValueError(f"a name must be text, not {type(name).__name__}")
    name = name.strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise ValueError(f"a name must have from 1 to {MAX_NAME_LENGTH} characters")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise ValueError(f"the name {name!r} has a control character, or is not valid Unicode")
    return unicodedata.normalize("NFC", " ".join(name.split()))


def checked_id(number: object, name: str = "a face's id") -> int:
    return whole_number(number, name, 0, LAST_ID)


def checked_metadata(metadata: object) -> str | None:
    """As JSON in ASCII, which any database keeps as it is."""
    if metadata is None:
        return None
    try:
        text = json.dumps(metadata, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"metadata must be what JSON can hold: {error}") from None
    if len(json.dumps(metadata, ensure_ascii=False)) > MAX_METADATA_LENGTH:
        raise ValueError(f"metadata may take {MAX_METADATA_LENGTH:,} characters of JSON")
    return text
