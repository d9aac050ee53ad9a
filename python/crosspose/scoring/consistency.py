"""Whether the photos under one name plainly show different people."""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from crosspose._arrays import Array

_LINK = 3.3  # the standard score from which two photos are taken for one person's


class Floors(NamedTuple):
    """The standard scores that next to no two photos of one person fall under.

    Photos of one sitting match best, and turned faces worst. Minus infinity: no score tells.
    """

    sitting_frontal: float = -math.inf
    sitting_turned: float = -math.inf
    apart_frontal: float = -math.inf

    def of_pairs(self, one_sitting: Array, frontal: Array) -> Array:
        return np.select(
            [one_sitting & frontal, one_sitting, frontal], list(self), default=-math.inf
        )


def linked_groups(scores: Array, joined: int) -> Array:
    """Each face's group, by single linkage. The first ``joined`` faces are all in group 0."""
    groups = np.arange(len(scores))
    groups[:joined] = 0
    for face in range(joined, len(scores)):
        linked = np.append(groups[:face][scores[face, :face] >= _LINK], face)
        groups[np.isin(groups, linked)] = linked.min()
    return groups


def contradiction(margins: Array, groups: Array) -> tuple[int, int] | None:
    """Two faces that are plainly not one person, from each pair's score less its floor.

    A lone photo passes on its best match with another group. Between larger groups the mean
    counts, since the best of many strangers' pairs is often high.
    """
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    for first, second in combinations(members, 2):
        between = margins[np.ix_(first, second)]
        if len(telling := between[np.isfinite(between)]) and (
            (telling.max() if min(between.shape) == 1 else telling.mean()) < 0
        ):
            row, col = np.unravel_index(between.argmin(), between.shape)
            return int(first[row]), int(second[col])
    return None
