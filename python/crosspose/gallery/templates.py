"""A method's templates of enrolled faces: from the cache, or else made again from the crops."""

import logging
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

import numpy as np

from crosspose._arrays import Array
from crosspose._batches import threaded_map
from crosspose.errors import FaceError
from crosspose.faces.head_crop import HeadCrop
from crosspose.features.extractor import Extractor, Searchable, packed_templates
from crosspose.gallery import cache
from crosspose.gallery.store import Entry, Store
from crosspose.recognizer.methods import Method

Progress = Callable[[int, int], None]  # is given the work done, and its total
_SAVE_EVERY = 64  # faces; an interrupted re-indexing resumes from the last save


class Templates:
    def __init__(self, store: Store, method: Method) -> None:
        self.store, self.method, self.extractor = store, method, method.extractor
        is_small = self.extractor.template_type.itemsize <= cache.LARGEST_VECTOR
        # If so, an index finds the likely faces, and their templates are fetched for each probe.
        self.searchable = (
            self.extractor if is_small and isinstance(self.extractor, Searchable) else None
        )
        self.unsaved: dict[bytes, bytes] = {}  # vectors that the store did not take, by digest

    def of(
        self, entries: Sequence[Entry], progress: Progress | None = None
    ) -> tuple[list[Entry], Array]:
        """The entries that have a template, and those."""
        return self.completed(entries, self.at_hand(entries), progress)

    def completed(
        self, entries: Sequence[Entry], found: dict[Entry, bytes], progress: Progress | None = None
    ) -> tuple[list[Entry], Array]:
        """`of`, given those that are `at_hand`."""
        found |= dict(self.made([entry for entry in entries if entry not in found], progress))
        entries = [entry for entry in entries if entry in found]
        return entries, self.stacked([found[entry] for entry in entries])

    def stacked(self, rows: Sequence[bytes]) -> Array:
        return np.frombuffer(b"".join(rows), self.extractor.template_type)

    def at_hand(self, entries: Sequence[Entry]) -> dict[Entry, bytes]:
        kept = self._cached(self.extractor, entries)
        rows = ((e, kept.get(e.id) or self.unsaved.get(e.digest)) for e in entries)
        return {entry: row for entry, row in rows if row}

    def made(
        self, entries: Sequence[Entry], progress: Progress | None = None
    ) -> Iterator[tuple[Entry, bytes]]:
        """They are offered to the cache, with the re-ranker's."""
        waiting: dict[Entry, cache.Made] = {}
        for done, (entry, made) in enumerate(self._from_crops(self.method.extractors, entries), 1):
            waiting[entry] = made
            yield entry, made[self.extractor.key]
            if done % _SAVE_EVERY == 0:
                self._save(waiting)
            if progress and done < len(entries):
                progress(done, len(entries))
        self._save(waiting)
        if progress and entries:
            progress(len(entries), len(entries))

    def for_reranking(self, ids: Sequence[int]) -> dict[int, Array]:
        """They are a hundred times a vector's size, so they stay in the store until needed."""
        if not ids:
            return {}
        reranker = self.method.extractors[-1]
        with self.store.transaction():
            entries = self.store.entries_with(ids)
            kept = self._cached(reranker, entries)
        made = dict(self._from_crops([reranker], [e for e in entries if not kept.get(e.id)]))
        if damaged := {entry: own for entry, own in made.items() if entry.id in kept}:
            cache.offer(self.store, damaged)
        kept |= {entry.id: own[reranker.key] for entry, own in made.items()}
        return {i: np.frombuffer(row, reranker.template_type)[0] for i, row in kept.items() if row}

    def _cached(self, extractor: Extractor, entries: Sequence[Entry]) -> dict[int, bytes | None]:
        return cache.cached(self.store, extractor.key, extractor.template_type.itemsize, entries)

    def _save(self, waiting: dict[Entry, cache.Made]) -> None:
        if waiting and not cache.offer(self.store, waiting) and self.searchable:
            self.unsaved |= {e.digest: made[self.extractor.key] for e, made in waiting.items()}
        waiting.clear()

    def _from_crops(
        self, extractors: Sequence[Extractor], entries: Sequence[Entry]
    ) -> Iterator[tuple[Entry, cache.Made]]:
        def make(row: tuple[Entry, bytes, bytes]) -> tuple[Entry, cache.Made | FaceError]:
            try:
                return row[0], packed_templates(extractors, HeadCrop.decode(*row[1:]))
            except FaceError as error:
                return row[0], error

        starts = range(0, len(entries), _SAVE_EVERY)
        crops = (self.store.crops(entries[first : first + _SAVE_EVERY]) for first in starts)
        for entry, made in threaded_map(make, chain.from_iterable(crops)):
            if isinstance(made, FaceError):
                logging.getLogger("crosspose").warning(
                    "face %d, of %r, is left out: %s", entry.id, entry.name, made
                )
            else:
                yield entry, made
