"""Every trial of one method on one protocol, and the rates that follow from them."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crosspose._arrays import Array, whole_number
from crosspose.datasets import Sample
from crosspose.evaluation.comparing import Scores
from crosspose.evaluation.folds import Fold, in_order
from crosspose.evaluation.protocols import Protocol
from crosspose.evaluation.rates import Rate, accept_rates, checked_shares, rate
from crosspose.recognizer import Recognizer
from crosspose.scoring.rule import SHORTLIST, Ranking, ScoringRule
from crosspose.scoring.search import best_per_person

Wanted = str | Collection[str]  # a column's value, or several of which any will do


class _Search(NamedTuple):
    """Probes against one gallery, which shows each of its people by their first photo."""

    gallery: list[Sample]
    probes: list[Sample]
    rows: Array
    rule: ScoringRule
    raw: Array  # of each person's best photo, less their handicap
    edge: Array
    usable: Array  # whether each person could be enrolled

    def ranked(self, people: Array, count: int) -> tuple[Array, Ranking]:
        """The best ``count`` of these people for each probe, as a `Gallery` of them ranks them."""
        people = people[self.usable[people]] if self.usable[people].any() else people[:1]
        among, count = self.raw[:, people], min(count, len(people))
        best = np.sort(np.argpartition(-among, count - 1, axis=1)[:, :count], axis=1)
        falling = np.argsort(-np.take_along_axis(among, best, 1), axis=1, kind="stable")
        best = people[np.take_along_axis(best, falling, 1)]
        raw, edge = (np.take_along_axis(each, best, 1) for each in (self.raw, self.edge))
        ranking = self.rule.rank(raw, edge, len(people))
        return np.take_along_axis(best, ranking.order, 1), ranking


class OpenSet(NamedTuple):
    """With only some people enrolled. A rate is ``None`` if nothing measures it."""

    strangers_named: Rate | None
    named_rightly: Rate | None
    named_wrongly: Rate | None
    at_false_rates: dict[float, Rate]  # the share named rightly, by the share of strangers named


class Result:
    """A trial is one probe searched in one gallery, and is a row of each array.

    ``scores[t, j]`` is for the person of the photo ``galleries[search[t]][j]``, and ``truth[t]`` is
    the right j, or -1. Each is as if its person alone were enrolled.
    Rates are over the trials whose columns have the values in ``where``.
    """

    def __init__(
        self,
        protocol: Protocol,
        method: str,
        folds: list[Fold],
        scored: list[Scores],
        recognizers: list[Recognizer],
        *,
        decides: bool,
        errors: Mapping[Path, str],
        seconds: float,
    ) -> None:
        self.protocol, self.method, self.folds = protocol, method, folds
        self.recognizers, self.decides = recognizers, decides
        self.errors, self.seconds = errors, seconds
        pairs = list(zip(folds, scored, strict=True))
        self.not_enrolled = [f.gallery[i] for f, s in pairs for i in np.flatnonzero(~s.enrolled)]
        searches = [
            (e, scores) for fold, scores in pairs for e in _searches(fold, scores, protocol.pairs)
        ]
        self._searches = [each for each, _ in searches]
        self.galleries = [each.gallery for each, _ in searches]
        self.probes = [probe for each, _ in searches for probe in each.probes]
        self.search = np.repeat(range(len(searches)), [len(each.probes) for each, _ in searches])
        self.found, self.thresholds, self.yaws = (
            np.concatenate([getattr(scores, name)[each.rows] for each, scores in searches])
            for name in ("found", "thresholds", "yaws")
        )
        self.scores = np.full((len(self.probes), max(map(len, self.galleries))), -np.inf, "f4")
        self.truth = np.empty(len(self.probes), np.intp)
        self.ranks = np.empty(len(self.probes))
        for number, each in enumerate(self._searches):
            rows, everyone = self.search == number, np.arange(len(each.gallery))
            self.scores[rows, : len(everyone)] = each.rule.pair_scores(each.raw, each.edge)
            places = {sample.person: j for j, sample in enumerate(each.gallery)}
            self.truth[rows] = [places.get(probe.person, -1) for probe in each.probes]
            own = each.ranked(everyone, len(everyone))[0] == self.truth[rows, None]
            self.ranks[rows] = own.argmax(axis=1) + 1

        self._columns: dict[str, Array] = {}
        self._draws: dict[int | None, tuple[Array, Array, Array]] = {}
        self._people = np.unique(self.column("person"), return_inverse=True)[1]
        enrolled = [set(each) for each in self.galleries]
        self._itself = np.array(
            [p in enrolled[n] for p, n in zip(self.probes, self.search, strict=True)]
        )
        self._mated = (self.truth >= 0) & ~self._itself
        self._own = np.arange(self.scores.shape[1]) == self.truth[:, None]
        self.genuine = np.where(self._own & self._mated[:, None], self.scores, -np.inf).max(axis=1)
        self.ranks[np.isinf(self.genuine)] = np.inf

    def __repr__(self) -> str:
        return f"Result({self.protocol.name!r}, {self.method!r}, {len(self.probes)} trials)"

    def column(self, name: str) -> Array:
        """Each trial's text in a column of its probe, in ``gallery_pose``, or in ``a+b``."""
        if not isinstance(name, str):
            raise ValueError(f"name must be a column's name, not {name!r}")
        if name not in self._columns:
            if "+" in name:
                values = list(map(", ".join, zip(*map(self.column, name.split("+")), strict=True)))
            elif name == "gallery_pose":
                poses = [sorted({s.get("pose") for s in each}) for each in self.galleries]
                values = ["|".join(poses[number]) for number in self.search]
            else:
                check_columns([name], self.probes)
                values = [probe.get(name) for probe in self.probes]
            self._columns[name] = np.array(values)
        return self._columns[name]

    def values(self, name: str) -> list[str]:
        """A column's different values: poses by their angles, and numbers by their size."""
        texts = self.column(name)
        everyone = [*self.probes, *(sample for each in self.galleries for sample in each)]
        angles = {s.get("pose"): s for s in everyone} if "pose" in name else {}

        def place(text: str) -> tuple[object, ...]:
            if text in angles and (pose := angles[text].angles):
                return 0, pose, text
            try:
                return 1, float(text), text
            except ValueError:
                return 2, in_order(text), text

        return sorted(np.unique(texts).tolist(), key=place)

    def rank(self, k: int = 1, /, **where: Wanted) -> Rate | None:
        """The right person is among the first ``k``. A probe without a face is a miss."""
        return self._rate(self.ranks <= whole_number(k, "k", 1), self._mated, where)

    def missed(self, /, **where: Wanted) -> Rate | None:
        """No face was found, or the file could not be read."""
        rows = self.chosen(where)
        photos = len(set(compress(self.probes, rows)))  # each may be searched in several galleries
        return rate(~self.found, rows, self._people, photos)

    def true_accepts(
        self, false_rates: Iterable[float] = (0.01,), /, **where: Wanted
    ) -> dict[float, Rate]:
        """Points of the ROC curve, over every pair of a probe and an enrolled person."""
        rows = self.chosen(where)
        genuine = np.where(self._mated, self.genuine, np.nan)[rows, None]
        return accept_rates(
            genuine, self._impostors(rows), self._people[rows], checked_shares(false_rates)
        )

    def verification(self, /, **where: Wanted) -> tuple[Rate | None, Rate | None]:
        """The true and the false accepts among those pairs, at the method's own threshold."""
        if not self.decides:
            return None, None
        rows = self.chosen(where)
        impostors = self._impostors(rows)
        false = (impostors >= self.thresholds[rows, None]).sum(axis=1)
        pairs = (~np.isnan(impostors)).sum(axis=1)
        return (
            self._rate(self.genuine >= self.thresholds, self._mated, where),
            rate(false, pairs, self._people[rows], pairs.sum()),
        )

    def open_set(
        self,
        enrolled: int | None = None,
        false_rates: Iterable[float] = (0.01,),
        /,
        **where: Wanted,
    ) -> OpenSet:
        """Enrol some people, by default half, and probe with everyone, in each of the draws."""
        if enrolled not in self._draws:
            self._draws[enrolled] = self._draw(enrolled)
        rows = self.chosen(where)
        best, known, right = (each[rows] for each in self._draws[enrolled])
        people, named = self._people[rows], best >= self.thresholds[rows, None]
        strange = ~known & (self._itself[rows, None] | (not self.protocol.gallery_strangers))
        known &= ~self._itself[rows, None]
        outcomes = (named, strange), (named & right, known), (named & ~right, known)
        strangers, rightly, wrongly = (
            rate((hits & trials).sum(axis=1), trials.sum(axis=1), people) if self.decides else None
            for hits, trials in outcomes
        )
        genuine = np.where(known, np.where(right, best, -np.inf), np.nan)
        # Repeats are not new photos, so they do not make a smaller false rate measurable.
        shares = [
            share for share in checked_shares(false_rates) if share * strange.any(axis=1).sum() >= 1
        ]
        curve = accept_rates(genuine, np.where(strange, best, np.nan), people, shares)
        return OpenSet(strangers, rightly, wrongly, curve)

    def chosen(self, where: Mapping[str, Wanted]) -> Array:
        """Which trials have these values."""
        rows = np.ones(len(self.probes), bool)
        for name, wanted in where.items():
            rows &= np.isin(self.column(name), [wanted] if isinstance(wanted, str) else [*wanted])
        return rows

    def _rate(self, hits: Array, trials: Array, where: Mapping[str, Wanted]) -> Rate | None:
        return rate(hits, trials & self.chosen(where), self._people)

    def _impostors(self, rows: Array) -> Array:
        """Pairs that were never compared are left out: they would flatter a method that misses."""
        scores = self.scores[rows]
        scores[self._own[rows] | np.isinf(scores)] = np.nan
        return scores

    def _draw(self, enrolled: int | None) -> tuple[Array, Array, Array]:
        """By trial and repeat: the best score, if the person is enrolled, and if they are best."""
        parts = []
        for number, each in enumerate(self._searches):
            truth, outcomes = self.truth[self.search == number], []
            for people in _enrolments(len(each.gallery), enrolled, self.protocol.draws):
                first, ranking = each.ranked(people, SHORTLIST)
                best = np.where(ranking.tied, -np.inf, ranking.scores[:, 0])
                outcomes.append([best, np.isin(truth, people), first[:, 0] == truth])
            parts.append(np.transpose(outcomes, (1, 2, 0)))
        best, known, right = np.concatenate(parts, axis=1)
        return best, known > 0, (right > 0) & np.isfinite(best)


def _enrolments(people: int, enrolled: int | None, draws: int | str) -> Iterator[Array]:
    if draws == "alternate" and enrolled is None:
        yield from (np.arange(first, people, 2) for first in range(min(people, 2)))
        return
    count = (
        max(people // 2, 1) if enrolled is None else whole_number(enrolled, "enrolled", 1, people)
    )
    random = np.random.default_rng(0)
    for _ in range(whole_number(Protocol.draws if draws == "alternate" else draws, "draws", 1)):
        yield np.sort(random.permutation(people)[:count])


def check_columns(names: Iterable[str], samples: Sequence[Sample]) -> None:
    known = {"path", "person", "gallery_pose"}.union(*(sample.columns for sample in samples))
    if unknown := [part for name in names for part in name.split("+") if part not in known]:
        raise ValueError(f"there is no column {unknown[0]!r}, only {', '.join(sorted(known))}")


def _searches(fold: Fold, scores: Scores, pairs: bool) -> Iterator[_Search]:
    poses = [np.array([s.get("pose") for s in each]) for each in (fold.gallery, fold.probes)]
    for pose in sorted(set(poses[0])) if pairs else [None]:
        columns = np.flatnonzero(poses[0] == pose) if pairs else np.arange(len(fold.gallery))
        rows = np.flatnonzero(poses[1] != pose) if pairs else np.arange(len(fold.probes))
        names = [fold.gallery[column].person for column in columns]
        _, first, owners = np.unique(names, return_index=True, return_inverse=True)
        photos = np.bincount(owners, scores.enrolled[columns])
        handicaps = scores.rule.handicaps(photos)
        raw = np.full((len(rows), len(first)), -np.inf, np.float32)
        edge = np.zeros_like(raw)
        for trial in np.flatnonzero(scores.found[rows]):
            faces, best = best_per_person(
                scores.raw[rows[trial], columns], owners, handicaps, len(first)
            )
            raw[trial, owners[faces]] = best
            edge[trial, owners[faces]] = scores.edge[rows[trial], columns[faces]]
        gallery, probes = [fold.gallery[c] for c in columns[first]], [fold.probes[r] for r in rows]
        yield _Search(gallery, probes, rows, scores.rule, raw, edge, photos > 0)
