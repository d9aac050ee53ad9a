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
