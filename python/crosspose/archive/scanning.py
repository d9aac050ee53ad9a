"""Brings a gallery's scanned photos level with some folders."""

import hashlib
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, chain
from pathlib import Path
from typing import NamedTuple

from crosspose._batches import outcome, threaded_map
from crosspose._files import FilePath, read_bytes
from crosspose.datasets.folders import PHOTO_SUFFIXES, Skipped, files_in
from crosspose.faces.bystanders import without_bystanders
from crosspose.faces.face import faces_in
from crosspose.gallery.scanned import NewFace, NewPhoto, Scanned, Seen
from crosspose.gallery.sightings import cached_form, usable_features
from crosspose.gallery.templates import Progress, Templates
from crosspose.imaging.decoding import MAX_FILE_BYTES
from crosspose.imaging.formats import RAW_SUFFIXES, raw_error
from crosspose.recognizer.methods import Method

Report = Callable[[str, Exception], object]  # is given an unreadable file's path, and the error
_SAVE_EVERY = 2  # seconds


@dataclass
class Scan:
    """How many photos were ``scanned``, with how many ``faces``; ``unchanged``; and ``forgotten``.

    ``errors`` are by the path of each photo or subfolder that could not be read.
    """

    scanned: int = 0
    faces: int = 0
    unchanged: int = 0
    forgotten: int = 0
    errors: dict[str, Exception] = field(default_factory=dict)


class _File(NamedTuple):
    """``content`` is empty if its faces are known, or it could not be read."""

    path: str
    photo: NewPhoto | Exception
    content: bytes = b""


class Scanner:
    def __init__(
        self,
        templates: Templates,
        min_face: float | None,
        scheduler: str | None,
        progress: Progress | None,
        report: Report | None,
    ) -> None:
        self._scanned, self._min_face, self._scheduler = (
            Scanned(templates.store),
            min_face,
            scheduler,
        )
        self._progress, self._report, self._result = progress, report, Scan()
        self._folders: dict[str, str] = {}  # where each that was walked really is
        self._copied: set[bytes] = set()  # the sources of photos that were known by their bytes
        self._job = partial(_with_faces, templates.method, bool(templates.searchable), min_face)

    def run(self, sources: Sequence[FilePath]) -> Scan:
        roots, known = list(map(full_path, sources)), self._scanned.photos()
        found, skipped = self._walk(roots, known)
        changed = {path: seen for path, seen in found.items() if known.get(path) != seen}
        self._result.unchanged = len(found) - len(changed)
        while changed:
            changed = self._scan(changed)
        # Last, so that a photo which has moved finds its faces. What cannot be read is not gone.
        absent = known.keys() - found.keys()
        missing = within(absent, [*roots, *self._folders.values()])
        missing |= {
            p for p in self._scanned.paths_of(self._copied) & absent if not os.path.lexists(p)
        }
        if gone := missing - within(missing, self._result.errors):
            self._scanned.forget(gone)
        self._result.forgotten = len(gone)
        skipped.report()
        return self._result

    def _walk(self, roots: list[str], known: Iterable[str]) -> tuple[dict[str, Seen], Skipped]:
        found, skipped = {}, Skipped()
        for root in roots:
            if Path(root).is_dir():
                paths = list(files_in(root, PHOTO_SUFFIXES, with_closed=True, skipped=skipped))
                paths = list(map(self._without_links, paths))
                _refuse_empty(root, paths, known, skipped)
            else:
                Path(root).stat()  # a mistyped folder is not a photo to try
                paths = [root]
            for path in paths:
                try:
                    status = os.stat(path)  # noqa: PTH116, which is four times as slow
                    found[path] = Seen(status.st_size, status.st_mtime_ns, self._min_face or 0)
                except OSError as error:
                    self._fail(path, error)
        return found, skipped

    def _without_links(self, path: str) -> str:
        """As `full_path`, once for each folder."""
        folder, _, name = path.rpartition(os.sep)
        if folder not in self._folders:
            self._folders[folder] = os.path.realpath(folder or os.sep).rstrip(os.sep)
        return f"{self._folders[folder]}{os.sep}{name}"

    def _scan(self, changed: dict[str, Seen]) -> dict[str, Seen]:
        """Returns the copies whose originals went meanwhile."""
        sources = self._scanned.sources(self._min_face or 0)
        files = (_read(path, seen, sources) for path, seen in changed.items())
        waiting: list[NewPhoto] = []
        left: dict[str, Seen] = {}
        saved = time.monotonic()
        try:
            for done, (path, photo, _) in enumerate(self._each(files, len(changed)), 1):
                if isinstance(photo, Exception):
                    self._fail(path, photo)
                else:
                    waiting.append(photo)
                if time.monotonic() - saved > _SAVE_EVERY:
                    left |= self._save(waiting)
                    saved = time.monotonic()
                if self._progress:
                    self._progress(done, len(changed))
        finally:  # after Ctrl-C too
            left |= self._save(waiting)
        return left

    def _each(self, files: Iterator[_File], count: int) -> Iterator[_File]:
        if self._scheduler is None:
            yield from threaded_map(self._job, files)
            return
        from crosspose._workers import in_batches, workers  # joblib is slow to import

        with workers(scheduler=self._scheduler):
            yield from chain.from_iterable(in_batches(self._job, files, count, lambda f: len(f[2])))

    def _save(self, waiting: list[NewPhoto]) -> dict[str, Seen]:
        photos, waiting[:] = waiting[:], []
        self._copied |= {photo.source for photo in photos if photo.faces is None}
        counts = self._scanned.add(photos) if photos else {}
        self._result.scanned += len(counts)
        self._result.faces += sum(counts.values())
        return {photo.path: photo.seen for photo in photos if photo.path not in counts}

    def _fail(self, path: str, error: Exception) -> None:
        if self._result.errors.setdefault(path, error) is error and self._report:
            self._report(path, error)


def full_path(source: FilePath) -> str:
    """One spelling for each folder. A link to a photo keeps its own name, as in a folder's walk."""
    if not os.fspath(source):  # as an unset shell variable gives
        raise ValueError("a path is empty: write . for the current folder")
    path = Path(source).expanduser()
    return str(path.parent.resolve() / path.name if path.is_file() else path.resolve())


def within(paths: Iterable[str], roots: Iterable[str]) -> set[str]:
    """The paths that are one of the roots, or lie under one."""
    tops = {root.rstrip(os.sep) for root in roots}
    join = f"{{}}{os.sep}{{}}".format
    return {path for path in paths if not tops.isdisjoint(accumulate(path.split(os.sep), join))}  # noqa: PTH206


def _refuse_empty(root: str, paths: list[str], known: Iterable[str], skipped: Skipped) -> None:
    """A drive that is not mounted looks like a folder whose photos have all been deleted."""
    if not paths:
        others = f", only {skipped}" if skipped else ""
        if count := len(within(known, [root])):
            others += f". If its {count} are gone for good, erase its scan, as `remove --scan` does"
        raise ValueError(f"there are no photos in {root}{others}")


def _read(path: str, seen: Seen, sources: set[bytes]) -> _File:
    """In the calling process, so that workers need no shared disk."""
    if (suffix := Path(path).suffix.lower()) in RAW_SUFFIXES:  # its bytes may not tell
        return _File(path, raw_error(suffix[1:].upper()))
    content = outcome(partial(read_bytes, most_bytes=MAX_FILE_BYTES), path)
    if isinstance(content, Exception):
        return _File(path, content)
    source = hashlib.sha256(content).digest()
    if source in sources:
        return _File(path, NewPhoto(path, seen, source, None))
    return _File(path, NewPhoto(path, seen, source, []), content)


def _with_faces(method: Method, with_vectors: bool, min_face: float | None, file: _File) -> _File:
    def faces_of(content: bytes) -> list[NewFace]:
        faces = []
        for face in faces_in(content, min_face=min_face, quick=method.takes_quick_search):
            stored = without_bystanders(face.head, face._neighbors).encode()
            # From the head as it is stored, so that re-indexing gives what scanning gave.
            keys = [method.extractor.key] * with_vectors
            vectors = {key: cached_form(usable_features(method, *stored)) for key in keys}
            faces.append(NewFace(face.box, *stored, vectors))
        return faces

    path, photo, content = file
    if isinstance(photo, Exception) or photo.faces is None:
        return file
    faces = outcome(faces_of, content)
    return _File(path, faces if isinstance(faces, Exception) else photo._replace(faces=faces))
