"""An exact index in memory: a vector's 8-bit codes, or any other method's whole template."""

import hashlib
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from crosspose import _core
from crosspose._arrays import Array
from crosspose.features.extractor import Features
from crosspose.gallery import cache
from crosspose.gallery.database import BLOCK_BITS
from crosspose.gallery.store import Entry, Stamp
from crosspose.gallery.templates import Progress, Templates
from crosspose.scoring.search import best_per_person, contenders, largest_unit

# Names stay in the store. Here a person is the start of their name's hash.
_KEY = np.dtype([("id", "<i8"), ("digest", "V16"), ("person", "<i8")])
_BLOCK = 1 << BLOCK_BITS
_READ_BYTES = 16 << 20  # of templates at once


@dataclass(frozen=True, eq=False)
class MemoryIndex:
    """The first ``faces`` rows of its arrays, by id. `grown` shares them, and writes past those.

    A face's owner is the row of its person's first face, where that person's handicap is.
    """

    templates: Templates
    keys: Array
    rows: Array
    owners: Array
    handicaps: Array
    faces: int = 0
    people: int = 0
    unit: float = 0

    @classmethod
    def empty(cls, templates: Templates, room: int = 0) -> "MemoryIndex":
        kind = _rows(templates, [])
        return cls(
            templates,
            np.empty(room, _KEY),
            np.empty((room, *kind.shape[1:]), kind.dtype),
            np.empty(room, np.intp),
            np.zeros(room, np.float32),
        )

    def candidates(self, probe: Features, count: int) -> Iterator[tuple[list[int], Array | None]]:
        """Once: faces among which are the best of the ``count`` best people."""
        if not self.faces:
            return
        rows, owners, handicaps = (
            a[: self.faces] for a in (self.rows, self.owners, self.handicaps)
        )
        if searchable := self.templates.searchable:
            found = contenders(searchable.query(probe), rows, self.unit, owners, handicaps, count)
            yield self.keys["id"][found].tolist(), None
        else:
            scores = self.templates.extractor.compare(probe, rows)
            found = best_per_person(scores, owners, handicaps, count).faces
            yield self.keys["id"][found].tolist(), scores[found]

    def reloaded(self, now: Stamp, progress: Progress | None) -> "MemoryIndex":
        """After any change. What was made from a crop is not made again."""
        templates = self.templates
        ((count,),) = templates.store.rows("SELECT count(*) FROM faces")
        digests = [] if templates.searchable else self.keys["digest"][: self.faces].tolist()
        known = dict(zip(digests, self.rows, strict=False))
        index = self.empty(templates, _with_spare(count))._extended(0, now, progress, known)
        if templates.unsaved:
            present = set(index.keys["digest"][: index.faces].tolist())
            templates.unsaved = {d: v for d, v in dict(templates.unsaved).items() if d in present}
        return index

    def grown(self, before: Stamp, now: Stamp, progress: Progress | None) -> "MemoryIndex":
        """After faces were only added."""
        return self._extended(before.newest + 1, now, progress, {})

    def _extended(
        self, first: int, now: Stamp, progress: Progress | None, known: dict[bytes, Array]
    ) -> "MemoryIndex":
        index, templates = self, self.templates
        missing: dict[Entry, int] = {}
        unpacked = set()
        for number, whole, part in self._parts(first, now.newest):
            if whole:
                index = index._appended(*self._unpacked(whole))
                continue
            unpacked.add(number)
            found = {
                entry: known[entry.digest].tobytes() for entry in part if entry.digest in known
            }
            found |= templates.at_hand([entry for entry in part if entry not in found])
            missing |= {e: row for row, e in enumerate(part, index.faces) if e not in found}
            blank = bytes(templates.extractor.template_type.itemsize)
            rows = _rows(templates, [found.get(entry, blank) for entry in part])
            index = index._appended(np.array(list(map(_key, part)), _KEY), rows)
        for entry, made in templates.made(list(missing), progress):
            index.rows[missing.pop(entry)] = _rows(templates, [made])[0]
        if missing:  # they were removed meanwhile, or the method can make nothing of them
            kept = np.setdiff1d(np.arange(self.faces, index.faces), list(missing.values()))
            index = replace(index, faces=self.faces)._appended(index.keys[kept], index.rows[kept])
        index._pack(unpacked - {entry.id >> BLOCK_BITS for entry in missing}, now)
        return index._with_people(self.faces)

    def _parts(self, first: int, last: int) -> Iterator[tuple[int, bytes | None, list[Entry]]]:
        """Each block's number, with its cached bytes or else, in turn, some of its entries."""
        store, extractor = self.templates.store, self.templates.extractor
        step = max(_READ_BYTES // extractor.template_type.itemsize, 1)
        while first <= last:
            with store.transaction():
                ((start,),) = store.rows("SELECT min(id) FROM faces WHERE id >= ?", first)
                if start is None or start > last:
                    return
                number, end = start >> BLOCK_BITS, start | (_BLOCK - 1)
                is_whole = self.templates.searchable and first <= number * _BLOCK and end <= last
                whole = cache.cached_block(store, extractor.key, number) if is_whole else None
                entries = [] if whole else store.entries(start, min(end, last))
            if whole:
                yield number, whole, []
            yield from ((number, None, entries[n : n + step]) for n in range(0, len(entries), step))
            first = end + 1

    def _unpacked(self, block: bytes) -> tuple[Array, Array]:
        count = len(block) // (_KEY.itemsize + self.rows.shape[1])
        codes = np.frombuffer(block, np.int8, offset=count * _KEY.itemsize)
        return np.frombuffer(block, _KEY, count), codes.reshape(count, self.rows.shape[1])

    def _pack(self, numbers: set[int], now: Stamp) -> None:
        """Cache those of these blocks that no new face can join: they load ten times as fast."""
        templates, ids = self.templates, self.keys["id"][: self.faces]
        for number in sorted(n for n in numbers if (n + 1) * _BLOCK - 1 <= now.newest):
            own = slice(*(bisect_left(ids, n * _BLOCK) for n in (number, number + 1)))
            if not templates.searchable or not cache.offer_block(
                templates.store,
                templates.extractor.key,
                number,
                self.keys[own].tobytes() + self.rows[own].tobytes(),
                now.edition,
            ):
                return

    def _appended(self, keys: Array, rows: Array) -> "MemoryIndex":
        index, end = self, self.faces + len(keys)
        if end > len(self.keys):
            roomy = self.empty(self.templates, _with_spare(end))
            arrays = {
                name: getattr(roomy, name) for name in ("keys", "rows", "owners", "handicaps")
            }
            for name, array in arrays.items():
                array[: self.faces] = getattr(self, name)[: self.faces]
            index = replace(self, **arrays)
        index.keys[self.faces : end], index.rows[self.faces : end] = keys, rows
        return replace(index, faces=end)

    def _with_people(self, first: int) -> "MemoryIndex":
        """With the owners of the rows from ``first`` on, and those people's handicaps."""
        persons = self.keys["person"][: self.faces]
        if first == self.faces - 1:  # the usual case, for which `isin` would copy them all
            rows = np.flatnonzero(persons == persons[first])
        elif first:
            rows = np.flatnonzero(np.isin(persons, persons[first:]))
        else:
            rows = np.arange(self.faces)
        _, heads, which, photos = np.unique(persons[rows], True, True, True)
        heads = rows[heads]
        self.owners[rows] = heads[which]
        self.handicaps[heads] = self.templates.method.rule.handicaps(photos)
        unit = largest_unit(self.rows[first : self.faces]) if self.templates.searchable else 0
        people = self.people + int((heads >= first).sum())
        return replace(self, people=people, unit=max(self.unit, unit))


def _rows(templates: Templates, packed: Sequence[bytes]) -> Array:
    rows, searchable = templates.stacked(packed), templates.searchable
    return _core.quantize(searchable.search_vectors(rows)) if searchable else rows


def _key(entry: Entry) -> tuple[int, bytes, int]:
    person = hashlib.blake2b(entry.name.encode(), digest_size=8).digest()
    return entry.id, entry.digest, int.from_bytes(person, "little", signed=True)


def _with_spare(count: int) -> int:
    return count * 9 // 8 + 8
