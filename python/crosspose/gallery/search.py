"""Keeps an index level with its store, and finds a probe's nearest people."""

import os
import threading
from functools import partial

import numpy as np

from crosspose._arrays import Array
from crosspose.features.extractor import Features
from crosspose.gallery import server_index
from crosspose.gallery.memory_index import MemoryIndex
from crosspose.gallery.store import Stamp, Store
from crosspose.gallery.templates import Progress, Templates
from crosspose.recognizer.enrolled import Enrolled, Neighbor
from crosspose.recognizer.methods import Method
from crosspose.scoring.search import best_per_person

# Later changes leave one as it is, so threads can search it without a lock.
Index = MemoryIndex | server_index.ServerIndex


class Search:
    def __init__(self, store: Store, method: Method, progress: Progress | None) -> None:
        self.store, self.templates, self._progress = store, Templates(store, method), progress
        self._lock, self._process = threading.Lock(), os.getpid()
        self._latest: tuple[Stamp, Index] | None = None

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.store, self.templates.method, None)

    def current(self) -> Enrolled:
        """The gallery as it is now."""
        if self._process != os.getpid():  # another thread may have had the lock at the fork
            self._lock, self._process = threading.Lock(), os.getpid()
        if not (latest := self._latest) or latest[0] != self.store.stamp():
            with self._lock:
                latest = self._latest = self._updated()
        index = latest[1]
        nearest, thorough = partial(self._nearest, index), None
        if isinstance(index, server_index.ServerIndex):
            thorough = partial(self._nearest, index.deepened())
        return Enrolled(index.people, index.faces, nearest, self.templates.for_reranking, thorough)

    def _updated(self) -> tuple[Stamp, Index]:
        before, index = self._latest or (None, None)
        with self.store.transaction():
            now = self.store.stamp()
            grown = before and self.store.has_only_grown(before, now)
        if index and now == before:  # another thread came first
            return now, index
        # A gallery that is in use does not stop for minutes to build one.
        if on_server := server_index.current(self.templates, now, not index, self._progress):
            return now, on_server
        if not isinstance(index, MemoryIndex):
            return now, MemoryIndex.empty(self.templates).reloaded(now, self._progress)
        if before and grown:
            return now, index.grown(before, now, self._progress)
        return now, index.reloaded(now, self._progress)

    def _nearest(self, index: Index, probe: Features, count: int) -> list[Neighbor]:
        found: list[Neighbor] = []
        for ids, scores in index.candidates(probe, count):
            found, lowest = self._best(probe, ids, scores, count)
            if len(found) == count and found[-1].score >= lowest:  # no further face can pass it
                break
        return found

    def _best(
        self, probe: Features, ids: list[int], scores: Array | None, count: int
    ) -> tuple[list[Neighbor], float]:
        """The best people of these faces, and their lowest raw score.

        Names come from the store each time, so one that is gone can never be given.
        """
        with self.store.transaction():
            details = self.store.details(ids)
            entries, photos = [entry for entry, _ in details], {e.name: n for e, n in details}
            at_hand = self.templates.at_hand(entries) if scores is None else {}
        if scores is None:
            entries, templates = self.templates.completed(entries, at_hand)
            scores = self.templates.extractor.compare(probe, templates) if entries else np.empty(0)
        else:
            by_id = dict(zip(ids, scores, strict=True))
            scores = np.array([by_id[entry.id] for entry in entries])
        numbers = {name: number for number, name in enumerate(photos)}
        owners = np.array([numbers[entry.name] for entry in entries], np.intp)
        handicaps = self.templates.method.rule.handicaps(np.array(list(photos.values())))
        rows, best = best_per_person(scores, owners, handicaps, count)
        pairs = zip((entries[row] for row in rows.tolist()), best.tolist(), strict=True)
        return [Neighbor(e.id, e.name, score) for e, score in pairs], scores.min(initial=np.inf)
