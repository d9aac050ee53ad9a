"""A result boiled down to what is printed and drawn, so that a sweep need not keep its scores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crosspose._arrays import Array
from crosspose.datasets import Sample, Where
from crosspose.datasets.loading import RENDERED
from crosspose.datasets.pair_lists import Pair
from crosspose.evaluation.folds import in_order
from crosspose.evaluation.pair_result import PairResult
from crosspose.evaluation.printed import printed_tables
from crosspose.evaluation.protocols import Protocol
from crosspose.evaluation.rates import Rate
from crosspose.evaluation.result import Result

FALSE_RATE = 0.01
_CURVE_RATES = 0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1
_CURVE_RANKS = *range(1, 11), 12, 15, 20, 30, 50
_PUBLISHED_FOLDS = 10
_MISTAKES, _PROJECTORS = 12, 8


class Figure(NamedTuple):
    """The rate called ``name`` among the trials whose column ``by`` is ``group``.

    ``at`` is the rank, or the share of false accepts, that some rates are taken at.
    """

    by: str
    group: str
    name: str
    at: float | None
    rate: Rate


class Mistake(NamedTuple):
    probe: Sample
    chosen: Sample
    right: Sample
    chosen_score: float
    right_score: float


@dataclass(frozen=True, eq=False)
class Summary:
    """``groups`` has the values of each column that the ``figures`` are broken down by."""

    protocol: Protocol
    method: str
    figures: list[Figure]
    groups: dict[str, list[str]]
    grid: tuple[list[str], list[str]] | None
    yaws: dict[float, Array]  # the fitted yaws at each nominal one
    mistakes: list[Mistake]
    projectors: dict[str, Array]
    settings: dict[str, str]
    notes: list[str]
    errors: dict[Path, str]
    worst_pairs: list[tuple[Pair, float]] = field(default_factory=list)

    def rate(
        self, name: str, at: float | None = None, by: str = "", group: str = ""
    ) -> Rate | None:
        return self._rates.get((by, group, name, at))

    @cached_property
    def _rates(self) -> dict[tuple[object, ...], Rate]:
        return {figure[:4]: figure.rate for figure in self.figures}


def summarize(
    result: Result | PairResult, by: Sequence[str] = (), enrolled: int | None = None
) -> Summary:
    """Every figure overall, by the protocol's own columns, and ``by`` these too.

    ``enrolled`` is the number of people in the gallery for the open-set rates, by default half.
    """
    if isinstance(result, PairResult):
        if by or enrolled:
            raise ValueError("a pair list is broken down by its folds alone, and has no open set")
        return _of_pairs(result)
    protocol = result.protocol
    own = [name for name in protocol.by if _known(result, name)]
    groups = {name: result.values(name) for name in (*own, *by)}
    figures = list(_figures(result, "", "", {}, enrolled, curves=True))
    for place, (name, values) in enumerate(groups.items()):
        for value in values:
            figures += _figures(result, name, value, {name: value}, enrolled, curves=not place)

    cells: dict[tuple[str, str], Where] = {}
    grid = None
    if all(_known(result, name) for name in protocol.grid):
        grid = result.values(protocol.grid[0]), result.values(protocol.grid[1])
        name = "+".join(protocol.grid)
        cells |= {(name, cell): {name: cell} for cell in result.values(name) if name not in groups}
    for table in printed_tables(protocol.name):
        if not table.pairs:
            cells |= {(table.title, label): where for label, where in table.columns.items()}
    for place_of_cell, where in cells.items():
        if found := result.rank(1, **where):
            figures.append(Figure(*place_of_cell, "rank", 1, found))

    pictured = (
        getattr(result.recognizers[0]._method.extractor, "projector_images", dict)
        if result.recognizers
        else dict
    )
    return Summary(
        protocol,
        result.method,
        figures,
        groups,
        grid,
        _yaws(result),
        _mistakes(result),
        {view: images[:_PROJECTORS] for view, images in pictured().items()},
        _settings(result, enrolled),
        list(_notes(result)),
        dict(result.errors),
    )


def _of_pairs(result: PairResult) -> Summary:
    true, false = result.verification()
    folds = sorted(set(result.folds.tolist()), key=in_order)
    rates = [
        ("", "accuracy", None, result.accuracy()),
        ("", "missed", None, result.missed()),
        *(("", "true_accepts", *point) for point in result.true_accepts(_CURVE_RATES).items()),
        ("", "verified", None, true),
        ("", "falsely_verified", None, false),
        *((fold, "accuracy", None, result.accuracy(fold)) for fold in folds),
    ]
    rising = [n for n in np.argsort(result.scores, kind="stable") if np.isfinite(result.scores[n])]
    worst = [n for n in rising if result.same[n]][: _MISTAKES // 2]
    worst += [n for n in reversed(rising) if not result.same[n]][: _MISTAKES // 2]
    notes = sorted({pair.first.get("dataset") for pair in result.pairs} - {""})
    if result.protocol.pair_list is None and len(folds) != _PUBLISHED_FOLDS:
        notes.append(
            f"Published figures are the mean of {_PUBLISHED_FOLDS} folds, and this of {len(folds)}."
        )
    return Summary(
        result.protocol,
        result.method,
        [Figure(fold and "fold", fold, name, at, rate) for fold, name, at, rate in rates if rate],
        groups={"fold": folds},
        grid=None,
        yaws={},
        mistakes=[],
        projectors={},
        settings=_method_settings(result),
        notes=notes,
        errors=dict(result.errors),
        worst_pairs=[(result.pairs[n], float(result.scores[n])) for n in worst],
    )


def _known(result: Result, name: str) -> bool:
    parts = ["pose" if part == "gallery_pose" else part for part in name.split("+")]
    return all(any(probe.get(part) for probe in result.probes) for part in parts)


def _figures(
    result: Result, by: str, group: str, where: Where, enrolled: int | None, curves: bool
) -> Iterator[Figure]:
    ranks = [k for k in _CURVE_RANKS if k <= result.scores.shape[1]] if curves else [1]
    shares = _CURVE_RATES if curves else [FALSE_RATE]
    true, false = result.verification(**where)
    strangers, rightly, wrongly, curve = result.open_set(enrolled, shares, **where)
    rates = [
        *(("rank", k, result.rank(k, **where)) for k in ranks),
        ("missed", None, result.missed(**where)),
        *(("true_accepts", *point) for point in result.true_accepts(shares, **where).items()),
        *(("open_set", *point) for point in curve.items()),
        ("verified", None, true),
        ("falsely_verified", None, false),
        ("named_rightly", None, rightly),
        ("named_wrongly", None, wrongly),
        ("strangers_named", None, strangers),
    ]
    return (Figure(by, group, name, at, rate) for name, at, rate in rates if rate)


def _yaws(result: Result) -> dict[float, Array]:
    yaws: dict[float, list[float]] = {}
    for probe, yaw in dict(zip(result.probes, result.yaws.tolist(), strict=True)).items():
        if not np.isnan(yaw) and (angles := probe.angles):
            yaws.setdefault(angles[0], []).append(yaw)
    return {nominal: np.array(yaws[nominal]) for nominal in sorted(yaws)}


def _mistakes(result: Result) -> list[Mistake]:
    """Those in which a wrong person leads the right one by the most."""
    wrong = np.flatnonzero(np.isfinite(result.ranks) & (result.ranks > 1))
    best = result.scores[wrong].max(axis=1)
    mistakes = []
    for trial in wrong[np.argsort(result.genuine[wrong] - best, kind="stable")[:_MISTAKES]]:
        people = [result.scores[trial].argmax(), result.truth[trial]]
        chosen, right = (result.galleries[result.search[trial]][j] for j in people)
        scores = result.scores[trial, people].tolist()
        mistakes.append(Mistake(result.probes[trial], chosen, right, *scores))
    return mistakes


def _each(values: Sequence[object]) -> str:
    return ", ".join(map(str, values)) or "none"


def _settings(result: Result, enrolled: int | None) -> dict[str, str]:
    taught = [len({sample.person for sample in fold.training}) for fold in result.folds]
    return {
        "People learned from": _each(taught),
        "People in a gallery": _each(sorted(set(map(len, result.galleries)))),
        "Enrolled for the open set": "half" if enrolled is None else str(enrolled),
        **_method_settings(result),
    }


def _method_settings(result: Result | PairResult) -> dict[str, str]:
    recognizers = result.recognizers
    return {
        "Method": _each([recognizer.method for recognizer in recognizers[:1]]),
        "Threshold": _each([f"{r.threshold:.4g}" for r in recognizers if r.threshold is not None]),
        "Recogniser's key": _each([recognizer.key[:12] for recognizer in recognizers]),
        "Seconds": f"{result.seconds:.1f}",
    }


def _notes(result: Result) -> Iterator[str]:
    yield from sorted({probe.get("dataset") for probe in result.probes} - {"", RENDERED})
    if any(probe.get("dataset") == RENDERED for probe in result.probes):
        yield "These faces are rendered. The figures say nothing of accuracy on the real data set."
    size = len({probe.person for probe in result.probes}), len(result.probes)
    if (complete := result.protocol.size) and size != complete:
        yield (
            "The complete protocol has {:,} test people and {:,} probes, and this run has {:,} and "
            "{:,}: its figures are not comparable with others'.".format(*complete, *size)
        )
    if absent := int((result.truth < 0).sum()):
        yield f"Probes of people who are not in their gallery count only as strangers: {absent}."
    if failed := result.not_enrolled:
        yield (
            f"{result.method}: gallery photos without a usable face, such as "
            f"{failed[0].path.name}: {len(failed)}. A person who is not enrolled is always missed."
        )
