"""Any collection of photos as one table of samples."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from crosspose._arrays import one_of
from crosspose._files import FilePath
from crosspose.datasets.folders import PHOTO_SUFFIXES, files_in, labelled_photos
from crosspose.datasets.layouts import LAYOUTS, Layout
from crosspose.datasets.manifest import read_manifest
from crosspose.datasets.sample import Sample, Where
from crosspose.landmarks.files import READERS

RENDERED_MARKER = "RENDERED.txt"  # in a folder whose faces are not the real set's
RENDERED = "People rendered by crosspose, who do not exist"
_ENDING = rf"(?:{'|'.join(map(re.escape, PHOTO_SUFFIXES))})(?:\.bz2)?$"


def load(
    source: FilePath,
    layout: str | None = None,
    *,
    pattern: str | None = None,
    where: Where | None = None,
    landmarks: FilePath | None = None,
) -> list[Sample]:
    """The samples of a CSV manifest, of a folder per person, or of a folder in a named ``layout``.

    ``pattern`` is a regular expression for the end of each path, less its suffix, whose named
    groups become columns. It replaces the layout's own. Only samples that match ``where`` are kept.
    ``landmarks`` is a folder of .pts, .tem or .csv files that are named as the photos are.
    """
    root = Path(source)
    known = None if layout is None else one_of(layout, "layout", LAYOUTS)
    if root.suffix.lower() in PHOTO_SUFFIXES and not root.is_dir():
        raise ValueError(f"{source} is one photo: give a folder or a CSV manifest")
    if not root.is_dir():
        samples = iter(read_manifest(root))
    elif known or pattern:
        samples = _named(root, known, pattern)
    else:
        samples = iter(labelled_photos(root))
    kept = [sample for sample in samples if sample.matches(where or {})]
    if not kept:
        wanted = f" named like {known.example}" if known and not pattern else ""
        wanted += f" that match {pattern}" if pattern else ""
        wanted += f" with the needed {', '.join(where)}" if where else ""
        raise ValueError(f"there are no photos{wanted} in {source}")
    if landmarks is None:
        return kept
    return _with_landmarks(kept, root if root.is_dir() else root.parent, Path(landmarks))


def _named(root: Path, layout: Layout | None, pattern: str | None) -> Iterator[Sample]:
    text = pattern or (layout.pattern if layout else "")
    try:
        ending = re.compile(f"(?:^|/)(?:{text}){_ENDING}", re.IGNORECASE)
    except (re.error, OverflowError) as error:
        raise ValueError(f"pattern is not a regular expression: {error.args[0]}") from None
    needed = re.compile(layout.pattern).groupindex if layout else ["person"]
    if missing := [name for name in needed if name not in ending.groupindex]:
        raise ValueError(f"pattern must have a group (?P<{missing[0]}>...)")
    people = layout.people(root) if layout else {}
    origin = {"dataset": layout.credit} if layout else {}
    if (root / RENDERED_MARKER).exists():
        origin = {"dataset": RENDERED}
    for path in map(Path, files_in(root, {*PHOTO_SUFFIXES, ".bz2"})):
        if found := ending.search(path.absolute().as_posix()):
            columns = found.groupdict("")
            person = columns.pop("person")
            try:
                columns |= layout.derive(columns) if layout else {}
            except (KeyError, ValueError, OverflowError) as error:
                raise ValueError(f"{path} does not fit the layout: {error}") from error
            yield Sample(path, person, columns | people.get(person, {}) | origin)


def _with_landmarks(samples: list[Sample], photos: Path, folder: Path) -> list[Sample]:
    """A photo's file lies at the same place in ``folder``, or directly in it."""
    files = {path.with_suffix(""): path for path in map(Path, files_in(folder, READERS))}
    stems = [Path(str(sample.path).removesuffix(".bz2")).with_suffix("") for sample in samples]
    namesakes = Counter(stem.name for stem in stems)
    marked = []
    for sample, stem in zip(samples, stems, strict=True):
        file = files.get(folder / os.path.relpath(stem, photos))
        if not file and namesakes[stem.name] == 1:
            file = files.get(folder / stem.name)
        marked.append(replace(sample, landmarks=file) if file else sample)
    if marked == samples:
        raise ValueError(f"no .pts, .tem or .csv file in {folder} is named as a photo is")
    return marked
