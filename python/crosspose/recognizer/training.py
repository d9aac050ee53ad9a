"""Learns a method from people: first its extractor, then its threshold."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from crosspose._arrays import Array, real_number
from crosspose._batches import threaded_map
from crosspose.errors import FaceError
from crosspose.faces.head_crop import HeadCrop, most_frontal
from crosspose.features import ab3dmm, baselines
from crosspose.features.edges import learning as edge_learning
from crosspose.features.extractor import Features, People
from crosspose.recognizer.methods import (
    COUPLED,
    DEFAULTS,
    NETWORK,
    Method,
    build,
    fitted,
    vectors_of,
)
from crosspose.scoring.fusion import Fusion
from crosspose.scoring.rule import SHORTLIST, Moments, ScoringRule
from crosspose.scoring.thresholds import threshold_for
from crosspose.subspace import RankWarning

_PARTS = 4  # each is held out in turn
_FEWEST_HELD_OUT, _FEWEST_PEOPLE, _MOST_PEOPLE = 2 * _PARTS, 12, 200
# Of strangers' photos: for normalised scores, and for raw ones. Then of strangers' pairs.
_NORMALISED_RATE, _RAW_RATE, _PAIR_RATE = 0.005, 0.01, 0.001
_NORMAL_GROWTH = 1 / 3  # the steepest that the best of normal scores rises with their count's log

Impostors = tuple[Array, Array]  # each photo's falling scores with other people, and edge scores


def learned(name: str, people: People, options: dict[str, Any]) -> Method:
    people = [heads for heads in people if heads]
    if name in DEFAULTS:
        method = build(name, edge_learning.learn(people, **options))
        # The bundled threshold has met more kinds of people than any one collection holds.
        found = _threshold(method.rule, [impostors(method, people)], _NORMALISED_RATE)
        return method.with_threshold(max(found, method.rule.threshold or found))
    if name in ("embedding", NETWORK):
        return _standardized(name, people, **options)
    if name == "ab3dmm":
        people = ab3dmm.teachable(people)
        method = build(name, ab3dmm.learn(people, **options))
        return method.with_threshold(pair_threshold(method, people))
    if name in COUPLED:
        from crosspose.features import coupled_learning  # scikit-learn is slow to import

        learn = coupled_learning.learner(name, people, vectors_of, **options)
        return _held_out(name, people, learn)
    learn = baselines.learn_eigenfaces if name == "eigenfaces" else lambda _, **same: same
    return _held_out(name, people, partial(learn, **options))


def impostors(method: Method, people: People) -> Impostors:
    """Each photo against the other people's most frontal ones. A face that fails is left out."""

    def extracted(head: HeadCrop) -> list[Features]:
        with suppress(FaceError):
            return [extractor.extract([head])[0] for extractor in method.extractors]
        return []

    def compared(probe: tuple[int, HeadCrop]) -> list[Array]:
        person, head = probe
        features = known[person] if head is fronts[person] else extracted(head)
        parts = zip(method.extractors, features, templates, strict=False)
        return [np.delete(each.compare(own, rows), person) for each, own, rows in parts]

    people = people[:_MOST_PEOPLE]
    # A user's function need not be safe on several threads.
    each = threaded_map if method.name in DEFAULTS else map
    everyone = zip(people, each(extracted, map(most_frontal, people)), strict=True)
    usable = [(heads, features) for heads, features in everyone if features]
    if len(usable) < 2:
        raise ValueError("fewer than two people have a face that the method can describe")
    fronts, known = [most_frontal(heads) for heads, _ in usable], [own for _, own in usable]
    templates = [np.array([own.template for own in column]) for column in zip(*known, strict=True)]
    probes = [(person, head) for person, (heads, _) in enumerate(usable) for head in heads]
    scores = np.array(list(filter(None, each(compared, probes))))
    scores = np.take_along_axis(scores, np.argsort(-scores[:, :1], axis=2), 2)
    return scores[:, 0], scores[:, -1]


def pair_threshold(method: Method, people: People) -> float:
    return threshold_for(impostors(method, people)[0], _PAIR_RATE)


def standard_rule(moments: Moments, fusion: float) -> ScoringRule:
    """For an embedding: its standard score and ``fusion`` times the edge score, at unit variance.

    Its cohort and further photos count as they do for `sface`.
    """
    length, like = math.hypot(1, fusion), ScoringRule.from_arrays(fitted("sface")).normalization
    return ScoringRule(
        moments=Moments(moments.mean, moments.deviation * length),
        fusion=Fusion(fusion / length, -math.inf, SHORTLIST, -math.inf) if fusion else None,
        normalization=like and like._replace(offset=0, growth=_NORMAL_GROWTH, caution=0),
    )


def _standardized(name: str, people: People, /, fusion: float = 0, **options: Any) -> Method:
    if len(people) < _FEWEST_PEOPLE:
        raise ValueError(f"an embedding needs {_FEWEST_PEOPLE} people to learn from")
    method = build(name, options)
    if fusion := real_number(fusion, "fusion"):
        method = build(name, options | edge_learning.learn(people))
    found = impostors(method, people)
    rule = standard_rule(Moments(float(found[0].mean()), max(float(found[0].std()), 1e-6)), fusion)
    return replace(method, rule=rule).with_threshold(_threshold(rule, [found], _NORMALISED_RATE))


def _held_out(name: str, people: People, learn: Callable[[People], dict[str, Any]]) -> Method:
    """For a method that fits its training people too well to be judged on them."""
    if len(people) < _FEWEST_HELD_OUT:
        raise ValueError(f"learning needs at least {_FEWEST_HELD_OUT} people, not {len(people)}")

    def parts() -> Iterator[Impostors]:
        for part in range(_PARTS):
            others = [heads for i, heads in enumerate(people) if i % _PARTS != part]
            yield impostors(build(name, learn(others)), people[part::_PARTS])

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RankWarning)  # fewer people hold fewer dimensions
        threshold = _threshold(ScoringRule(), parts(), _RAW_RATE)
    return build(name, learn(people)).with_threshold(threshold)


def _threshold(rule: ScoringRule, galleries: Iterable[Impostors], rate: float) -> float:
    best = [rule.rank(*found, found[0].shape[1]).scores[:, 0] for found in galleries]
    return threshold_for(np.concatenate(best), rate)
