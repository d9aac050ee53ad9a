"""Photos in folders, named by their subfolder or their file."""

import logging
import os
import re
import warnings
from collections import Counter
from collections.abc import Container, Iterator
from pathlib import Path

from crosspose._files import FilePath
from crosspose.datasets.sample import Sample
from crosspose.imaging.formats import (
    OTHER_PICTURE_SUFFIXES,
    RAW_REMEDY,
    RAW_SUFFIXES,
    SUFFIXES,
    VIDEO_SUFFIXES,
)

PHOTO_SUFFIXES = {suffix for suffixes in SUFFIXES.values() for suffix in suffixes}
_CLUTTER = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
_CAMERA_NAME = re.compile(
    r"(_?(img|dsc[a-z]?|pxl|mvimg|gopr|image|photo|win)[-_ ]?e?\d|screen ?shot|whatsapp image"
    r"|\d{8}_\d{6})",
    re.IGNORECASE,
)
_SKIPPED_KINDS = (
    (RAW_SUFFIXES, "camera RAW file", f": {RAW_REMEDY}"),
    (OTHER_PICTURE_SUFFIXES, "unsupported picture", ""),
    (VIDEO_SUFFIXES, "video", ""),
)


class Skipped(Counter[str]):
    """The pictures and videos that a walk passed over, counted by suffix."""

    def note(self, suffix: str) -> None:
        if any(suffix in suffixes for suffixes, _, _ in _SKIPPED_KINDS):
            self[suffix] += 1

    def __str__(self) -> str:
        parts = []
        for suffixes, kind, remedy in _SKIPPED_KINDS:
            if met := sorted(suffixes.intersection(self)):
                number = sum(self[suffix] for suffix in met)
                parts.append(f"{number} {kind}{'s' * (number > 1)} ({', '.join(met)}{remedy})")
        return ", ".join(parts)

    def report(self) -> None:
        if self:
            logging.getLogger(__name__).warning("Skipped %s", str(self))


def photos_in(folder: FilePath) -> Iterator[str]:
    """The photos below a folder, in order, each starting with the folder as it was written.

    Hidden files are skipped. Links are followed, but never in a circle. Pictures and videos that
    cannot be read are counted in a logged warning.
    """
    yield from files_in(folder, PHOTO_SUFFIXES, skipped=(skipped := Skipped()))
    skipped.report()


def files_in(
    folder: FilePath,
    suffixes: Container[str],
    *,
    with_closed: bool = False,
    skipped: Skipped | None = None,
) -> Iterator[str]:
    """As `photos_in`, for any lower-case suffixes.

    ``with_closed`` gives a subfolder that may not be listed as if it were a file, so that a batch
    reports it and goes on.
    """

    def walk(folder: str, above: frozenset[Path]) -> Iterator[str]:
        if (place := Path(folder).resolve()) in above:
            return
        try:
            entries = _entries(folder)
        except PermissionError:
            if not (above and with_closed):
                raise
            yield folder
            return
        for name, is_folder in entries:
            path = os.path.join(folder, name)  # noqa: PTH118, which would respell the folder
            if is_folder:
                yield from walk(path, above | {place})
            elif (suffix := Path(name).suffix.lower()) in suffixes:
                yield path
            elif skipped is not None:
                skipped.note(suffix)

    return walk(os.fspath(folder), frozenset())


def labelled_photos(source: FilePath) -> list[Sample]:
    """A folder's ``NAME.jpg`` and ``NAME/any.jpg`` photos, or the one photo ``NAME.jpg``."""
    samples = list(each_labelled_photo(Path(source), skipped := Skipped()))
    skipped.report()
    return samples


def each_labelled_photo(root: Path, skipped: Skipped | None = None) -> Iterator[Sample]:
    root.stat()  # a mistyped folder is not a photo to try
    groups: dict[str, set[str]] = {}
    warned = False
    photos = files_in(root, PHOTO_SUFFIXES, skipped=skipped)
    for path in map(Path, photos) if root.is_dir() else [root]:
        parts = path.relative_to(root).parts
        if len(parts) <= 1 and _CAMERA_NAME.match(path.name):
            raise ValueError(
                f"{path} is named by a camera, not after a person: give the name, or keep each "
                "person's photos in a subfolder with their name"
            )
        if len(parts) > 2 and not parts[1][0].isdigit():  # as dates and sessions are
            (own := groups.setdefault(parts[0], set())).add(parts[1])
            if len(own) == 2 and not warned:
                warned = True
                warnings.warn(
                    f"the folders {' and '.join(sorted(own))} in {root / parts[0]} are taken as "
                    f"one person, {parts[0]}: if they are people, give that folder instead",
                    stacklevel=2,
                )
        yield Sample(path, parts[0] if len(parts) > 1 else path.stem)


def _entries(folder: str) -> list[tuple[str, bool]]:
    """Sorted names, and which are folders. A broken link stays, to be reported; a pipe does not."""
    with os.scandir(folder) as listing:
        return sorted(
            (entry.name, os.path.isdir(entry) if entry.is_symlink() else entry.is_dir())  # noqa: PTH112
            for entry in listing
            if not entry.name.startswith(".") and entry.name not in _CLUTTER
            if entry.is_symlink() or entry.is_file() or entry.is_dir()
        )
