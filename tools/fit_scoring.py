"""Fits every scalar of the scoring rules of `sface` and `edges`, and writes scoring.json.

    python tools/fit_scoring.py DATA [--cache FOLDER]

They are fitted on DATA's lfw/, cfp/ and yaleb/, on CFP's photos with painted glasses and masks,
on London's profiles against each other, and on rendered people.
It prints the rates of the fit, and then those on each half of the people when fitted on the other.
"""

import argparse
import itertools
import json
import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import Memory
from scipy.optimize import differential_evolution

from crosspose._arrays import Array
from crosspose.features.sface.extractor import COVARIATES
from crosspose.scoring.fusion import Fusion
from crosspose.scoring.normalization import Normalization, terms
from crosspose.scoring.rule import SHORTLIST, Moments, ScoringRule
from crosspose.scoring.thresholds import threshold_for
from occluders import KINDS
from scoring_data import Comparisons, collect

OUTPUT = Path(__file__).parents[1] / "python" / "crosspose" / "recognizer" / "scoring.json"
THRESHOLD = 3.0  # of both methods, so that a threshold that a user gives means the same in each
# Of strangers named in the worst of the fitted galleries: 1% less a margin for other photos.
# The edge field's scores differ more from one camera to the next.
RATES = {"sface": 0.0085, "edges": 0.005}
GAIN_RATE = 0.009  # in the sets where all share a pose, a covering or a renderer
PAIR_RATE = 0.002  # the part of strangers' pairs at which the growth with photos is fitted
SIZES = 1, 3, 9, 30, 100, 300, 1000, 1500
STRANGERS = 30_000  # trials for each set and size
CANDIDATES, FLOOR = 3, 1.5  # that are re-ranked: more would cost time, and change no name
FUSIONS = list(itertools.product([0.05, 0.1, 0.15, 0.2, 0.3], [0.5, 1, 1.5, 2]))
SEVERAL_PHOTOS = "CFP, five photos"
PLAIN = "LFW", "CFP frontal", "Yale B"
# The sets that settle each shared gain, in the order of fitting, and the values that are tried.
GAIN_SETS = {
    -1: (["CFP profile"], np.arange(-0.03, 0.01, 0.01)),
    COVARIATES.index("turned"): (["CFP profiles enrolled"], np.arange(0, 0.21, 0.02)),
    COVARIATES.index("profile"): (["London profiles enrolled"], np.arange(0, 0.41, 0.04)),
    **{COVARIATES.index(kind): ([f"CFP, {kind}"], np.arange(0.02, 0.31, 0.01)) for kind in KINDS},
    COVARIATES.index("rendered"): (["Rendered"], np.arange(0.6, 1.55, 0.1)),
}
# The growth, the caution and the cohort's weight. Over 1 that would reward unlike neighbours.
WEIGHT_BOUNDS = (0, 0.6), (0, 3), (0, 0.9)
Sets = dict[str, Comparisons]


class Searches(NamedTuple):
    """Shortlists from random galleries of one size: of strangers, or of enrolled people."""

    raw: Array
    edge: Array
    own: Array  # which entry is the probe's person


class Cell(NamedTuple):
    name: str
    size: int
    strangers: Searches
    enrolled: Searches

    def best(self, rule: ScoringRule) -> tuple[Array, Array]:
        """The strangers' best scores, and the enrolled people's where the right one is first."""
        strangers, enrolled = (rule.rank(*each[:2], self.size) for each in self[2:])
        right = np.take_along_axis(self.enrolled.own, enrolled.order[:, :1], 1)[:, 0]
        return strangers.scores[:, 0], np.where(right, enrolled.scores[:, 0], -np.inf)


def fitted(method: str, sets: Sets) -> tuple[ScoringRule, Array | None]:
    if method == "edges":
        rule = normalized(
            RATES[method],
            ScoringRule(THRESHOLD),
            cells_of(sets, sets.keys() - {SEVERAL_PHOTOS}, None),
        )
        return with_photo_growth(rule, sets[SEVERAL_PHOTOS], None), None
    gains, cosines = np.zeros(len(COVARIATES) + 1), sets["LFW"].cosines[impostor_pairs(sets["LFW"])]
    rule = ScoringRule(THRESHOLD, Moments(float(cosines.mean()), float(cosines.std())))
    cells = cells_of(sets, PLAIN, gains)
    rule = normalized(RATES[method], rule, cells)
    fusions = [replace(rule, fusion=Fusion(*each, CANDIDATES, FLOOR)) for each in FUSIONS]
    rule = max(fusions, key=lambda each: named_rightly(each, cells))
    for _ in range(2):  # a few of the plain sets' faces are turned or covered too
        rule = normalized(RATES[method], rule, cells_of(sets, PLAIN, gains))
        for place, (names, tried) in GAIN_SETS.items():
            gains[place] = least_gain(rule, sets, names, gains, place, tried)
    rule = normalized(RATES[method], rule, cells_of(sets, PLAIN, gains))
    return with_photo_growth(rule, sets[SEVERAL_PHOTOS], gains), gains


def cells_of(sets: Sets, names: Collection[str], gains: Array | None) -> list[Cell]:
    return [cell for name in sorted(names) for cell in galleries(name, sets[name], gains)]


def least_gain(
    rule: ScoringRule, sets: Sets, names: list[str], gains: Array, place: int, tried: Array
) -> float:
    """The first with which those sets keep `GAIN_RATE` or, failing that, come nearest to it."""
    trial, rates = gains.copy(), []
    for trial[place] in tried:
        cells = cells_of(sets, names, trial)
        rates.append(max((cell.best(rule)[0] >= THRESHOLD).mean() for cell in cells))
        if rates[-1] <= GAIN_RATE:
            break
    return float(tried[np.argmin(rates)])


def impostor_pairs(found: Comparisons) -> Array:
    return found.probe_people[:, None] != found.gallery_people


def shared_terms(probe: Array, gallery: Array) -> Array:
    """As `SfaceExtractor.compare` weighs them."""
    return np.concatenate([probe * gallery, probe[..., :1] + gallery[..., :1]], axis=-1)


def raw_scores(found: Comparisons, gains: Array | None) -> Array:
    if gains is None:
        return found.edge_scores
    covariates = found.probe_covariates[:, None], found.gallery_covariates
    return found.cosines - shared_terms(*covariates) @ gains.astype(np.float32)


def galleries(name: str, found: Comparisons, gains: Array | None) -> Iterator[Cell]:
    """A probe that is its person's gallery photo serves as a stranger; if any does, no other."""
    raw, people = raw_scores(found, gains), len(found.gallery_people)
    random, strange = np.random.default_rng(0), found.itself | (not found.itself.any())
    for size in (
        size
        for size in SIZES
        if size <= people / 2 or (found.itself.any() and size < 0.95 * people)
    ):
        parts: tuple[list[Searches], list[Searches]] = [], []
        for _ in range(min(math.ceil(STRANGERS / strange.sum() / (1 - size / people)), 100)):
            chosen = random.permutation(people)[:size]
            count = min(size, SHORTLIST)
            best = chosen[np.argpartition(-raw[:, chosen], count - 1, axis=1)[:, :count]]
            best = np.take_along_axis(best, np.argsort(-np.take_along_axis(raw, best, 1), 1), 1)
            scores = [np.take_along_axis(each, best, 1) for each in (raw, found.edge_scores)]
            own = found.gallery_people[best] == found.probe_people[:, None]
            known = np.isin(found.probe_people, found.gallery_people[chosen])
            for part, rows in zip(parts, (~known & strange, known & ~found.itself), strict=True):
                part.append(Searches(scores[0][rows], scores[1][rows], own[rows]))
        strangers, enrolled = (Searches(*map(np.concatenate, zip(*p, strict=True))) for p in parts)
        yield Cell(name, size, strangers, enrolled)


def normalized(rate: float, rule: ScoringRule, cells: list[Cell]) -> ScoringRule:
    """The weights that name most enrolled people while every gallery keeps the ``rate``."""
    plain, parts = replace(rule, normalization=None), []
    for cell in cells:
        tables = [
            terms(plain.rank(*each[:2], cell.size).scores, cell.size)[:, 1:4] for each in cell[2:]
        ]
        parts.append(list(zip(cell.best(plain), tables, strict=True)))

    def level(weights: Array) -> float:
        return max(threshold_for(best - rows @ weights, rate) for (best, rows), _ in parts)

    def unnamed(weights: Array) -> float:
        least = level(weights)
        return float(
            np.average(
                [(best - rows @ weights < least).mean() for _, (best, rows) in parts],
                weights=importance(cells),
            )
        )

    weights = differential_evolution(
        unnamed, WEIGHT_BOUNDS, maxiter=30, popsize=8, tol=1e-4, seed=0, polish=False
    ).x
    # The scale of an exponential tail, from the largest gallery.
    (best, rows), _ = parts[np.argmax([cell.size for cell in cells])]
    tail = np.ptp(np.quantile(best - rows @ weights, [0.9, 0.99])) / math.log(10)
    growth, caution, cohort_weight = weights.tolist()
    offset = level(weights) - THRESHOLD
    return replace(
        rule, normalization=Normalization(offset, growth, caution, cohort_weight, tail, 0)
    )


def named_rightly(rule: ScoringRule, cells: list[Cell]) -> float:
    """The mean over the galleries, each at its own threshold."""
    scores = (cell.best(rule) for cell in cells)
    shares = [(own >= threshold_for(others, RATES["sface"])).mean() for others, own in scores]
    return float(np.average(shares, weights=importance(cells)))


def importance(cells: list[Cell]) -> Array:
    """Few people are enrolled in a tiny gallery, so its share of them is mostly noise."""
    return np.array([min(cell.size, 100) for cell in cells])


def with_photo_growth(rule: ScoringRule, found: Comparisons, gains: Array | None) -> ScoringRule:
    """How far strangers' highest scores rise from a person's one photo to the best of several."""
    raw, pairs, (_, firsts) = (
        raw_scores(found, gains),
        impostor_pairs(found),
        np.unique(found.gallery_people, return_index=True),
    )
    best = np.maximum.reduceat(np.where(pairs, raw, -np.inf), firsts, axis=1)
    rise = threshold_for(best[np.isfinite(best)], PAIR_RATE) - threshold_for(raw[pairs], PAIR_RATE)
    growth = rise / rule.moments.deviation / math.log(raw.shape[1] / len(firsts))
    assert rule.normalization
    return replace(rule, normalization=rule.normalization._replace(photo_growth=growth))


def half(found: Comparisons, parity: int) -> Comparisons:
    rows, columns = (people % 2 == parity for people in found[4:6])
    pairs = (each[np.ix_(rows, columns)] for each in found[:2])
    sides = zip(found[2:], (rows, columns, rows, columns, rows), strict=True)
    return Comparisons(*pairs, *(values[kept] for values, kept in sides))


def report(title: str, rule: ScoringRule, gains: Array | None, sets: Sets) -> None:
    print(f"{title}: people enrolled, per cent of strangers named / of the enrolled named rightly")
    for name, found in sets.items():
        if name != SEVERAL_PHOTOS:
            shares = [
                (cell.size, *(100 * (each >= THRESHOLD).mean() for each in cell.best(rule)))
                for cell in galleries(name, found, gains)
            ]
            print(f"  {name:22}", *("{}: {:.2f} / {:.1f} ".format(*each) for each in shares))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, help="keeps the scores, which are biometric data")
    options = parser.parse_args()
    sets, written = collect(options.data, Memory(options.cache, verbose=0).cache), {}
    for method in "sface", "edges":
        rule, gains = fitted(method, sets)
        arrays = rule.to_arrays() | ({} if gains is None else {"shared_gains": gains})
        written[method] = {name: values.round(4).tolist() for name, values in arrays.items()}
        report(method, rule, gains, sets)
        halves = [{name: half(found, parity) for name, found in sets.items()} for parity in (0, 1)]
        for learned, tested in halves, halves[::-1]:
            report(f"{method}, on people held out", *fitted(method, learned), tested)
    OUTPUT.write_text(json.dumps(written, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
