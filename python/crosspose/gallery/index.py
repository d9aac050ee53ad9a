"""A gallery's templates or short codes in memory, kept level with its file."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from typing import TypeVar

import numpy as np

from crosspose._arrays import Array
from crosspose._batches import threaded_map
from crosspose.gallery.store import Derived, Entry, Store
from crosspose.recognizer import Recognizer
from crosspose.recognizer.methods import has_codes

Made = TypeVar("Made")
Progress = Callable[[int, int], None]
# Faces. Up to here all are compared in full, which takes about as long as a shortlist.
EXHAUSTIVE_LIMIT = 4000
_SAVE_EVERY = 64  # faces; an interrupted re-indexing resumes from the last save


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Row i of ``rows`` is the code, or else the template, of a face of ``names[owners[i]]``."""

    entries: list[Entry]
    names: list[str]
    owners: Array
    rows: Array
    coded: bool

    @cached_property
    def photos(self) -> Array:
        return np.bincount(self.owners)


class Index:
    def __init__(self, store: Store, recognizer: Recognizer, progress: Progress | None) -> None:
        self._store, self._recognizer, self._progress = store, recognizer, progress
        self._start()

    def _start(self) -> None:
        self._lock, self._process = threading.Lock(), os.getpid()
        self._stamp: object = None
        self._newest: Entry | None = None  # unless the last update was interrupted
        self._coded = False
        self._entries: list[Entry] = []
        self._rows = np.empty((0, 0), np.int8)  # with spare rows at its end
        self._numbers: dict[str, int] = {}
        self._snapshot = Snapshot([], [], np.empty(0, np.intp), self._rows, False)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self._store, self._recognizer, None)

    def current(self, stamp: object) -> Snapshot:
        """Later changes leave a snapshot as it is, so threads can search without the lock."""
        if self._process != os.getpid():
            if self._lock.locked():  # forked while another thread was in here
                self._start()
            self._process = os.getpid()
        with self._lock:
            if stamp != self._stamp:
                self._update()
                self._stamp = stamp
            return self._snapshot

    def templates(self, entries: Sequence[Entry]) -> dict[Entry, bytes]:
        """Of a few faces, but for any that another process has just removed."""
        found = dict(self._store.cached("templates", self._recognizer.key, entries))
        missing = [entry for entry in entries if entry not in found]
        made = self._from_crops(self._recognizer.stored_template, missing)
        return found | {entry: template.tobytes() for entry, template in made}

    def _update(self) -> None:
        newest, self._newest = self._newest, None
        entries, count = self._store.entries(newest.id if newest else 0)
        only_added = entries[:1] == [newest] and count == len(self._entries) + len(entries) - 1
        if only_added and self._needs_codes(count) == self._coded:
            wanted, owners = entries[1:], self._snapshot.owners
        else:
            entries = self._store.entries()[0] if newest else entries
            wanted, owners, self._numbers = self._keep(entries), np.empty(0, np.intp), {}
        for entry, row in self._rows_of(wanted):
            self._append(entry, row, count)
        numbers = self._numbers
        new = [
            numbers.setdefault(entry.name, len(numbers)) for entry in self._entries[len(owners) :]
        ]
        owners = np.concatenate([owners, np.array(new, np.intp)])
        rows = self._rows[: len(owners)]
        self._snapshot = Snapshot(self._entries, list(numbers), owners, rows, self._coded)
        self._newest = entries[-1] if entries else None

    def _needs_codes(self, count: int) -> bool:
        return count > EXHAUSTIVE_LIMIT and has_codes(self._recognizer.matcher)

    def _keep(self, entries: list[Entry]) -> list[Entry]:
        """Drop the rows that are of no more use, and return the entries that lack one."""
        coded = self._needs_codes(len(entries))
        if coded != self._coded or not self._entries:
            self._coded, self._entries, self._rows = coded, [], np.empty((0, 0), np.int8)
            return entries
        present = set(entries)
        kept = [row for row, entry in enumerate(self._entries) if entry in present]
        self._rows, self._entries = self._rows[kept], [self._entries[row] for row in kept]
        return sorted(present.difference(self._entries))

    def _append(self, entry: Entry, row: bytes, expected: int) -> None:
        count = len(self._entries)
        if count == len(self._rows):
            grown = np.empty((max(expected, count + 1) * 9 // 8, len(row)), np.int8)
            grown[:count] = self._rows.reshape(count, len(row))
            self._rows = grown
        self._rows[count] = np.frombuffer(row, np.int8)
        self._entries.append(entry)

    def _rows_of(self, entries: Sequence[Entry]) -> Iterator[tuple[Entry, bytes]]:
        """From the cache, or else made from the stored crops and offered to it."""
        key, missing = self._recognizer.key, {entry.id: entry for entry in entries}
        for entry, row in self._store.cached("codes" if self._coded else "templates", key, entries):
            del missing[entry.id]
            yield entry, row
        unsaved = {}
        fresh = self._from_crops(partial(derived, self._recognizer), list(missing.values()))
        for done, (entry, made) in enumerate(fresh, 1):
            unsaved[entry.id] = made
            yield entry, made.code if self._coded and made.code else made.template
            if done % _SAVE_EVERY == 0:
                self._store.cache(key, unsaved)
                unsaved = {}
            if self._progress and done < len(missing):
                self._progress(done, len(missing))
        if unsaved:
            self._store.cache(key, unsaved)
        if self._progress and missing:
            self._progress(len(missing), len(missing))

    def _from_crops(
        self, make: Callable[[bytes, bytes], Made], entries: Sequence[Entry]
    ) -> Iterator[tuple[Entry, Made]]:
        batches = (
            entries[first : first + _SAVE_EVERY] for first in range(0, len(entries), _SAVE_EVERY)
        )
        crops = chain.from_iterable(map(self._store.crops, batches))
        return threaded_map(lambda row: (row[0], make(*row[1:])), crops)


def derived(recognizer: Recognizer, jpeg: bytes, landmarks: bytes) -> Derived:
    template, matcher = recognizer.stored_template(jpeg, landmarks), recognizer.matcher
    return Derived(
        template.tobytes(), matcher.code(template).tobytes() if has_codes(matcher) else None
    )
