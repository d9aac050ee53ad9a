"""The photos that a command's arguments stand for."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

from crosspose.datasets import Sample, read_manifest
from crosspose.datasets.folders import PHOTO_SUFFIXES, Skipped, each_labelled_photo, files_in
from crosspose.imaging.formats import VIDEO_SUFFIXES

Item = TypeVar("Item")

# Workbooks are here so that the message tells how to save them.
TABLE_SUFFIXES = ".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods"


class Listing(Generic[Item]):
    """What ``walk`` finds in each source, without holding it all.

    A first walk counts the items, so that a mistake shows before any work is done. Later
    walks end by reporting the pictures and videos that were ``skipped``.
    """

    def __init__(
        self, sources: Sequence[str], walk: Callable[[str, Skipped], Iterator[Item]]
    ) -> None:
        self._sources, self._walk, self._count = sources, walk, 0
        self.skipped = Skipped()
        for source in sources:
            if not source:  # as an unset shell variable gives
                raise ValueError("a path is empty: write . for the current folder")
            skipped = Skipped()
            if not (count := sum(1 for _ in walk(source, skipped))):
                others = f", only {skipped}" if skipped else ""
                raise ValueError(f"there are no photos in {source}{others}")
            self.skipped.update(skipped)
            self._count += count

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Item]:
        for source in self._sources:
            yield from self._walk(source, Skipped())
        self.skipped.report()


def listed_photos(sources: Sequence[str], with_videos: bool = False) -> Listing[str]:
    suffixes = PHOTO_SUFFIXES | VIDEO_SUFFIXES if with_videos else PHOTO_SUFFIXES
    return Listing(sources, partial(_photos, suffixes=suffixes))


def labelled(sources: Sequence[str], name: str | None = None) -> Listing[Sample]:
    """Named by their manifests, folders or files; or all by one ``name``."""
    manifests: dict[str, list[Sample]] = {}
    folders: dict[str, Path] = {}

    def samples(source: str, skipped: Skipped) -> Iterator[Sample]:
        root = Path(source)
        if root.suffix.lower() in TABLE_SUFFIXES and not root.is_dir():
            if name is not None:
                raise ValueError("a manifest has its own names: leave out --name")
            if source not in manifests:
                manifests[source] = _by_person(read_manifest(root))
            yield from manifests[source]
        elif name is not None:
            yield from (Sample(Path(path), name) for path in _photos(source, skipped))
        else:
            for sample in each_labelled_photo(root, skipped):
                if len(sources) > 1 and root in (sample.path, sample.path.parent):
                    _require_one_folder(sample, folders)
                yield sample

    return Listing(sources, samples)


def path_within(folders: list[Path], photo: Path) -> Path:
    """The photo's path from the first of the folders that holds it, or else its name."""
    inner = (photo.relative_to(folder) for folder in folders if photo.is_relative_to(folder))
    return next((path for path in inner if ".." not in path.parts), Path(photo.name))


def _by_person(samples: list[Sample]) -> list[Sample]:
    """A name's photos are judged together only if they follow each other."""
    people: dict[str, list[Sample]] = {}
    for sample in samples:
        people.setdefault(sample.person, []).append(sample)
    return [sample for own in people.values() for sample in own]


def _photos(source: str, skipped: Skipped, suffixes: set[str] = PHOTO_SUFFIXES) -> Iterator[str]:
    if Path(source).is_dir():
        return files_in(source, suffixes, with_closed=True, skipped=skipped)
    return iter([source])


def _require_one_folder(sample: Sample, folders: dict[str, Path]) -> None:
    """Ada/front.jpg and Bob/front.jpg must not become one person called "front"."""
    own = sample.path.parent
    if (other := folders.setdefault(sample.person, own)) != own:
        raise ValueError(
            f"photos in {other} and in {own} would both be called {sample.person!r}. If each "
            "folder holds one person, give the folder above them; else use --name"
        )
