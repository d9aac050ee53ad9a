"""A CSV table of photos and the people in them."""

import os
import re
import unicodedata
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from crosspose._files import FilePath
from crosspose._tables import plain_numbers, table, text_lines
from crosspose.datasets.sample import ANGLES, Sample
from crosspose.landmarks.schemes import checked_landmarks

MAX_MANIFEST_BYTES = 500 * 10**6
_HEADINGS = {
    "path": ("path", "file", "filename", "file name", "file_name", "photo", "image"),
    "person": ("person", "name", "subject"),
}
_COORDINATE = re.compile(r"[xy](\d{1,9})")
_FEWEST_POINTS = 4  # x1, y1, x2 and y2 alone are a box


def read_manifest(path: FilePath) -> list[Sample]:
    """The rows of a UTF-8 table with the columns ``path`` and ``person`` (or ``name``).

    A column ``landmarks`` may name a file of points, or ``x1, y1, x2, ...`` may hold them.
    Paths count from the manifest's folder. Titles above the header and empty rows are skipped.
    """
    files, samples = Files(Path(path).parent), []
    spellings: dict[tuple[str, str], str] = {}

    def sample(record: dict[str, str], separator: str) -> Sample:
        photo, person, file = record.pop("path"), record.pop("person"), record.pop("landmarks", "")
        points = _take_points(record, separator)
        if angles := {name: record[name] for name in ANGLES if record.get(name)}:
            with suppress(ValueError):  # they are refused only where they are used
                record |= zip(angles, plain_numbers(angles, separator), strict=True)
        # "Front" and "front" are one pose.
        record = {c: spellings.setdefault((c, _folded(v)), v) for c, v in record.items()}
        return Sample(files.find(photo), person, record, files.find(file) if file else points)

    with text_lines(path, MAX_MANIFEST_BYTES) as lines:
        separator, rows = table(lines, _HEADINGS)
        for line, record in rows:
            try:
                samples.append(sample(record, separator))
            except ValueError as error:
                raise ValueError(f"line {line}: {error}") from error
    return samples


class Files:
    """Finds files by paths that were written on Windows or macOS, which ignore letter case."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def find(self, cell: str) -> Path:
        """As written, unless there is no such file and exactly one that is spelled nearly so."""
        text = cell.replace("\\", "/")
        if os.path.lexists(written := self._folder / text):
            return written
        if PureWindowsPath(cell).is_absolute() and not cell.startswith("/"):
            raise ValueError(
                f"{cell} is on a Windows drive: write paths from the manifest's own folder"
            )
        found = self._folder
        for part in Path(os.path.expanduser(text)).parts:  # noqa: PTH111, which never raises
            if not os.path.lexists(found / part):
                if len(alike := self._listing(found).get(_folded(part), [])) != 1:
                    return written
                part = alike[0]
            found /= part
        return found

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            names = self._listings[folder] = {}
            with suppress(OSError):
                for entry in folder.iterdir():
                    names.setdefault(_folded(entry.name), []).append(entry.name)
        return self._listings[folder]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFD", text).casefold()


def _take_points(record: dict[str, str], separator: str) -> tuple[tuple[float, float], ...] | None:
    numbers = sorted({found[1] for found in map(_COORDINATE.fullmatch, record) if found}, key=int)
    if len(numbers) < _FEWEST_POINTS:
        return None
    cells = {axis + n: record.pop(axis + n, "") for n in numbers for axis in "xy"}
    if not any(cells.values()):
        return None
    values = list(map(float, plain_numbers(cells, separator)))
    checked_landmarks(points := tuple(zip(values[::2], values[1::2], strict=True)))
    return points
