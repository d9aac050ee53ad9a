"""A name or a rejection reason for each face of a photo."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from crosspose.scoring.rule import Ranking

BELOW_THRESHOLD = "the score is below the threshold"


class Candidate(NamedTuple):
    name: str
    score: float


class Match(NamedTuple):
    """A face's candidates, best first, unless the ``reason`` says why it can have no name."""

    candidates: list[Candidate]
    ranking: Ranking | None
    reason: str | None


def rejection_reasons(matches: Sequence[Match], threshold: float, sure: float) -> list[str | None]:
    """``None`` for a face that gets its first candidate's name.

    Of two faces with one name the better keeps it, and the other only if it plainly is that person
    too: if it is ``sure`` or, where no score is, nearer to the better one than to the threshold.
    """
    reasons = [_own_reason(match, threshold) for match in matches]
    named = [(match, place) for place, match in enumerate(matches) if not reasons[place]]
    best: dict[str, float] = {}
    for match, place in sorted(named, key=lambda pair: -pair[0].candidates[0].score):
        name, score = match.candidates[0]
        if name in best and match.ranking:
            plain = (
                sure - match.ranking.crowding if sure < math.inf else (best[name] + threshold) / 2
            )
            if score < plain:
                reasons[place] = f"another face in the photo matches {name} better"
        best.setdefault(name, score)
    return reasons


def _own_reason(match: Match, threshold: float) -> str | None:
    if match.reason or not match.ranking:
        return match.reason
    if match.candidates[0].score < threshold:
        return BELOW_THRESHOLD
    if match.ranking.tied:
        first, second = sorted(name for name, _ in match.candidates[:2])
        return f"both {first} and {second} match: are they one person?"
    return None
