"""Groups faces into people, by average linkage on a nearest-neighbour graph."""

import heapq
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crosspose import _core
from crosspose._arrays import Array

_NEIGHBORS = 12
_STEP = 0.05  # by which the bar must fall before all groups are searched again
_BLOCK = 512, 4096  # rows and columns of scores that are held at once


class Linkage(NamedTuple):
    """Two groups join if their link reaches the `bar`, and their mean score the ``floor``.

    The link is that mean, plus a ``share`` of the greater spread: how far its faces' scores with
    each other fall under those with themselves, up to ``most_spread``. Varied photos of a stranger
    average out, where one photo or a burst of like ones may match by chance.

    A face that scores ``sure`` with an earlier one of its photo, as in a mirror or a collage, joins
    nothing. Else it would start a second group of that person, kept from the first for good.
    """

    offset: float
    growth: float = 0
    floor: float = -math.inf
    least_bar: float = -math.inf
    share: float = 0
    most_spread: float = 0
    sure: float = math.inf

    def bar(self, groups: int, faces: int) -> float:
        """Each pair of groups is a chance of a false link. This keeps their rate per face."""
        pairs_per_face = max(groups, 1) ** 2 / max(faces, 1)
        return max(self.offset + self.growth * math.log(pairs_per_face), self.least_bar)

    def fixed(self, groups: int, faces: int) -> "Linkage":
        """For a part of so many faces."""
        return self._replace(offset=self.bar(groups, faces), growth=0)


def linked(queries: Array, vectors: Array, linkage: Linkage, photos: Array, people: Array) -> Array:
    """Each face's group, as the lowest row in it. Faces i and j score ``queries[i] @ vectors[j]``.

    Faces with one number in ``photos`` stay apart. Those with one in ``people`` come last. They
    stay apart from other people, and each draws faces by itself, since a person's photos may be
    unlike; their groups join at the end. A negative number is no photo, or nobody.
    """
    groups, searched_at = _Groups(queries, vectors, linkage, photos, people), math.inf
    for rows in _with_one_number(people):
        groups.merge_along(groups.links_of(rows, only_later=True, roots=rows))
    grown = np.empty(0, np.intp)
    while True:
        if groups.bar() < searched_at - _STEP:
            searched_at, roots = groups.bar(), groups.roots()
            links = groups.links_of(roots[people[roots] < 0], only_later=True, roots=roots)
        elif len(grown):  # a burst fills its faces' neighbour lists, so they look again
            links = groups.links_of(grown, only_later=False, roots=groups.roots())
        else:
            groups.join_each_person()
            return groups.labels()
        grown = groups.merge_along(links)


def _repeats(queries: Array, vectors: Array, photos: Array, sure: float) -> Iterator[int]:
    for rows in _with_one_number(photos):
        yield from rows[np.tril(queries[rows] @ vectors[rows].T >= sure, -1).any(axis=1)]


def _with_one_number(numbers: Array) -> Iterator[Array]:
    """The rows of each number that is not negative, and that several have."""
    rows = np.flatnonzero(numbers >= 0)
    rows = rows[np.argsort(numbers[rows], kind="stable")]
    _, starts, counts = np.unique(numbers[rows], return_index=True, return_counts=True)
    return (rows[starts[n] : starts[n] + counts[n]] for n in np.flatnonzero(counts > 1))


class _Groups:
    """Each group lives in its lowest row, with the means of its faces' rows."""

    def __init__(
        self, queries: Array, vectors: Array, linkage: Linkage, photos: Array, people: Array
    ) -> None:
        self._linkage, count = linkage, len(queries)
        self._queries, self._vectors = (np.array(each, np.float32) for each in (queries, vectors))
        self._own = np.einsum("ij,ij->i", self._queries, self._vectors)
        self._bonus, self._sizes = np.zeros(count, np.float32), [1] * count
        self._parents, self._people = list(range(count)), people.tolist()
        self._photos = [{photo} if photo >= 0 else set() for photo in photos.tolist()]
        self._count, self._repeats = count, set(_repeats(queries, vectors, photos, linkage.sure))

    def bar(self) -> float:
        return self._linkage.bar(self._count, len(self._parents))

    def roots(self) -> Array:
        return np.flatnonzero(np.equal(self._parents, np.arange(len(self._parents))))

    def labels(self) -> Array:
        return np.array(list(map(self._root, range(len(self._parents)))), np.intp)

    def join_each_person(self) -> None:
        first: dict[int, int] = {}
        for row in self.roots().tolist():
            root = first.setdefault(self._people[row], row)
            if self._people[row] >= 0 and root != row and self._may_join(root, row):
                self._join(root, row)

    def links_of(self, rows: Array, only_later: bool, roots: Array) -> list[tuple[float, int, int]]:
        """Each one's best links to ``roots``, from the bar up: (minus it, a row, a higher one)."""
        height, width = _BLOCK
        left = np.column_stack([self._queries[rows], np.ones(len(rows), np.float32)])
        right = -np.column_stack([self._vectors[roots], self._bonus[roots]])
        found = np.zeros((len(rows), min(_NEIGHBORS + 1, len(roots))), np.intp)
        # From the bar, so that next to no score has to be sorted in.
        limits = self._bonus[rows, None] - np.float32(self.bar())
        distances = limits.repeat(found.shape[1], axis=1)
        for top in range(0, len(rows), height):
            own = slice(top, top + height)
            start = int(np.searchsorted(roots, rows[top])) if only_later else 0
            for first in range(start, len(roots), width):
                block = left[own] @ right[first : first + width].T
                _core.keep_nearest(block, first, found[own], distances[own])
        row, place = np.nonzero(distances < limits)
        pairs = np.sort([rows[row], roots[found[row, place]]], axis=0)
        _, once = np.unique(pairs[0] * len(self._parents) + pairs[1], return_index=True)
        # The search adds both groups' bonuses, of which only the greater counts.
        links = distances[row, place] - self._bonus[rows[row]] + self._bonus[pairs].min(axis=0)
        once = once[-links[once] >= self.bar()]
        return list(zip(links[once].tolist(), *pairs[:, once].tolist(), strict=True))

    def merge_along(self, edges: list[tuple[float, int, int]]) -> Array:
        """The best link first. Returns the groups that have grown."""
        heap = [(*edge, self._sizes[edge[1]] + self._sizes[edge[2]]) for edge in edges]
        heapq.heapify(heap)
        grown, seen, bar = set(), set(), self.bar()
        while heap:
            _, first, second, size = heapq.heappop(heap)
            first, second = sorted((self._root(first), self._root(second)))
            state = first, second, self._sizes[first] + self._sizes[second]
            if first == second or (state[2] != size and state in seen):
                continue
            mean = float(self._queries[first] @ self._vectors[second])
            if state[2] != size:  # either has grown since
                seen.add(state)
                if (link := mean + float(max(self._bonus[first], self._bonus[second]))) >= bar:
                    heapq.heappush(heap, (-link, *state))
            elif mean >= self._linkage.floor and self._may_join(first, second):
                self._join(first, second)
                grown.add(first)
        return np.array(sorted(set(map(self._root, grown))), np.intp)

    def _may_join(self, first: int, second: int) -> bool:
        one, other = sorted((self._people[first], self._people[second]))
        is_free = self._repeats.isdisjoint((first, second))
        return (
            is_free
            and (one < 0 or one == other)
            and self._photos[first].isdisjoint(self._photos[second])
        )

    def _join(self, first: int, second: int) -> None:
        self._sizes[first] += self._sizes[second]
        weight = self._sizes[second] / self._sizes[first]
        for means in self._queries, self._vectors, self._own:
            means[first] += weight * (means[second] - means[first])
        spread = float(self._own[first] - self._queries[first] @ self._vectors[first])
        self._bonus[first] = self._linkage.share * min(max(spread, 0), self._linkage.most_spread)
        fewer, more = sorted((self._photos[first], self._photos[second]), key=len)
        more |= fewer
        self._photos[first], self._photos[second] = more, fewer
        self._people[first] = max(self._people[first], self._people[second])
        self._parents[second] = first
        self._count -= 1

    def _root(self, row: int) -> int:
        parents = self._parents
        while parents[row] != row:
            parents[row] = parents[parents[row]]
            row = parents[row]
        return row
