"""The best people of a gallery, from the scores of its faces."""

from typing import NamedTuple

import numpy as np

from crosspose import _core
from crosspose._arrays import Array, packed


class Shortlist(NamedTuple):
    """Each person's best face and its score, less their handicap. The best comes first."""

    faces: Array
    scores: Array


def best_per_person(scores: Array, owners: Array, handicaps: Array, count: int) -> Shortlist:
    """Of the ``count`` best people. A face that scores minus infinity is passed over."""
    scores = packed(scores, np.float32)
    faces = _core.best_per_person(scores, owners, handicaps, count)
    return Shortlist(faces, scores[faces] - handicaps[owners[faces]])


def largest_unit(codes: Array) -> float:
    """What a step of the coarsest of these codes stands for."""
    return float(_units(codes).max(initial=0))


def contenders(
    query: Array, codes: Array, unit: float, owners: Array, handicaps: Array, count: int
) -> Array:
    """The few faces, in order, that `best_per_person` could choose on their exact scores.

    ``unit`` is the codes' `largest_unit`.
    """
    scores, sizes = _core.code_products(query, codes), np.abs(query)
    error = sizes.sum() / 2 + sizes.max() * 127 * len(query) / 32_000  # in a row's own units
    floor = best_per_person(scores, owners, handicaps, count).scores[-1] - 2 * unit * error
    faces = np.flatnonzero(scores >= floor)
    # Again among those, with each one's own bounds.
    errors, owners = error * _units(codes[faces]), owners[faces]
    lowest, highest = scores[faces] - errors, scores[faces] + errors
    floor = best_per_person(lowest, owners, handicaps, count).scores[-1]
    people, person = np.unique(owners, return_inverse=True)
    own_best = np.full(len(people), -np.inf, np.float32)
    np.maximum.at(own_best, person, lowest)
    return faces[(highest - handicaps[owners] >= floor) & (highest >= own_best[person])]


def _units(codes: Array) -> Array:
    return codes[:, -4:].view("<f4")[:, 0]
