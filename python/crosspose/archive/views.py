"""A track's face in single frames: how good each view is, and what a few say together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from crosspose._arrays import Array
from crosspose.errors import FaceError
from crosspose.faces.face import Face
from crosspose.faces.quality import rejection_reason, sharpness
from crosspose.features.extractor import Features
from crosspose.recognizer import Recognizer
from crosspose.recognizer.enrolled import Enrolled
from crosspose.recognizer.recognizer import Matched
from crosspose.scoring.decision import Candidate, Match
from crosspose.scoring.rule import SHORTLIST

VIEWS = 3
_BETTER = 1.1  # times the quality of the view that it replaces
_MOST_ERROR = 0.5  # deviations; a person's own edge scores scatter far more than a stranger's
_FRONTAL = 30  # degrees
_AMPLE_SCALE, _AMPLE_SHARPNESS = 0.6, 0.5  # more helps no method
_PROFILE_QUALITY = 0.2  # of a frontal view's


@dataclass(frozen=True, eq=False)
class View:
    recognizer: Recognizer
    face: Face
    time: float

    @cached_property
    def features(self) -> Features | None:
        try:
            return self.recognizer._method.extractor.extract([self.face.head])[0]
        except FaceError:
            return None

    @cached_property
    def edges(self) -> Any:
        """The re-ranker's features."""
        return self.recognizer._method.extractors[-1].extract([self.face.head])[0]

    @cached_property
    def quality(self) -> float:
        """From 0, if it can have no name, to 1. It owes nothing to any score with the gallery."""
        head = self.face.head
        if rejection_reason(head, self.recognizer._method.gate):
            return 0
        camera = head.fit.camera
        facing = max(math.cos(math.radians(camera.yaw)) * math.cos(math.radians(camera.pitch)), 0)
        return (
            (_PROFILE_QUALITY + (1 - _PROFILE_QUALITY) * facing**2)
            * min(camera.scale / _AMPLE_SCALE, 1)
            * min(sharpness(head) / _AMPLE_SHARPNESS, 1)
        )

    @property
    def is_frontal(self) -> bool:
        return math.hypot(self.face.yaw, self.face.pitch) < _FRONTAL

    def score(self, other: "View") -> float:
        """As if the other were the only face enrolled. A sure edge score spares the network."""
        method, edge_scores = self.recognizer._method, np.zeros(1)
        if method.reranker:
            edge_scores = method.reranker.compare(self.edges, other.edges.template[None])
            if edge_scores[0] >= method.rule.sure_score:
                return float(edge_scores[0])
        if self.features is None or other.features is None:
            return -math.inf
        scores = method.extractor.compare(self.features, other.features.template[None])
        return float(method.rule.pair_scores(scores, edge_scores)[0])

    def match(self, enrolled: Enrolled, top: int, threshold: float) -> Matched:
        made = None if self.features is None else (self.features, lambda: self.edges)
        return self.recognizer._match(self.face, enrolled, top, threshold, made)


def best_views(views: list[View], new: View) -> list[View]:
    """Chosen by quality alone, so that a longer track has no more chances to match."""
    if not (views and views[0].quality):
        return [new]
    if new.quality <= (_BETTER * views[-1].quality if len(views) == VIEWS else 0):
        return views
    return sorted([*views, new], key=lambda each: -each.quality)[:VIEWS]


def pooled(views: Sequence[View], enrolled: Enrolled, top: int, threshold: float) -> Matched:
    """The first view's candidates, by their scores in all views together.

    The best of many scores would give a stranger many chances. A mean scatters less than one score.
    """
    searches = {view: view.match(enrolled, top, threshold) for view in views}
    scored = [view for view, (match, _) in searches.items() if match.candidates]
    first, people = searches[(scored or views)[0]]
    if len(scored) < 2:
        return first, people
    matches = [searches[view][0] for view in scored]
    names = [name for name, _ in first.candidates]
    table = np.array([_scores(match, names[:SHORTLIST]) for match in matches])
    scores = _cautious_mean(table, [view.quality for view in scored]).tolist()
    # Asking for more candidates must not change the first ones.
    scores += [min(score, *scores) for _, score in first.candidates[SHORTLIST:]]
    order = sorted(range(len(names)), key=lambda place: -scores[place])
    ranking = next((m.ranking for m in matches if m.ranking and m.ranking.tied), first.ranking)
    candidates = [Candidate(names[place], scores[place]) for place in order]
    return Match(candidates, ranking, first.reason), [people[place] for place in order]


def _cautious_mean(table: Array, weights: list[float]) -> Array:
    """Each column's weighted mean, less its standard error up to a limit."""
    mean = np.average(table, axis=0, weights=weights)
    variance = np.average((table - mean) ** 2, axis=0, weights=weights)
    return mean - np.minimum(np.sqrt(variance / (len(table) - 1)), _MOST_ERROR)


def _scores(match: Match, names: list[str]) -> list[float]:
    """One who is not on the shortlist gets its lowest score."""
    known = dict(match.candidates[:SHORTLIST])
    return [known.get(name, min(known.values())) for name in names]
