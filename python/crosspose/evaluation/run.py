"""Runs one method through one protocol."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from crosspose._arrays import Array, one_of
from crosspose._files import FilePath
from crosspose.datasets import Sample, load
from crosspose.datasets.pair_lists import Pair
from crosspose.evaluation.batches import Batches, Progress
from crosspose.evaluation.cache import digest, open_cache
from crosspose.evaluation.comparing import compared
from crosspose.evaluation.folds import Fold, folds, listed_pairs
from crosspose.evaluation.learning import for_fold
from crosspose.evaluation.methods import ImageFunction
from crosspose.evaluation.pair_result import PairResult
from crosspose.evaluation.protocols import PROTOCOLS, Protocol
from crosspose.evaluation.result import Result
from crosspose.recognizer import Recognizer

Method = str | Recognizer | ImageFunction | Callable[[Array], ArrayLike | None]


def evaluate(
    protocol: str | Protocol,
    data: FilePath | Sequence[Sample],
    method: Method = "default",
    *,
    name: str | None = None,
    options: Mapping[str, Any] | None = None,
    train: Sequence[Sample] = (),
    cache: FilePath | None = None,
    progress: Progress | None = None,
) -> Result | PairResult:
    """Score every probe of a protocol, on a data set's folder, a manifest or samples.

    A ``method`` given as text learns afresh from each fold's training people or, if the protocol
    has none, from the ``train`` samples. ``options`` are those of its options that text cannot
    hold. A `Recognizer` or a function is used as it is.
    Work that is in the ``cache`` folder is not repeated. A protocol with a pair list gives a
    `PairResult`.
    """
    if options and not isinstance(method, str):
        raise ValueError("options are for a method that is given by name")
    start = time.perf_counter()
    plan = protocol if isinstance(protocol, Protocol) else one_of(protocol, "protocol", PROTOCOLS)
    samples = (
        load(data, plan.layout, where=plan.photos)
        if isinstance(data, str | os.PathLike)
        else list(data)
    )
    pairs: list[Pair] = []
    if plan.pair_list or plan.own_pair_list:
        fold, pairs = listed_pairs(plan, samples, train)
        parts, (partners, places) = [fold], _partners(fold, pairs)
    else:
        parts, partners = folds(plan, samples, train), None
    scored, recognizers = [], []
    with open_cache(cache) as kept:
        batches = Batches(kept, progress, plan)
        for fold in parts:
            teacher = (
                Batches(kept, progress) if train else batches
            )  # others' photos stay as they are
            _require_different_photos(fold, teacher, batches)
            chosen: Recognizer | ImageFunction
            if isinstance(method, str):
                chosen = for_fold(method, options or {}, fold.training, plan, teacher)
            else:
                chosen = (
                    method
                    if isinstance(method, Recognizer | ImageFunction)
                    else ImageFunction(method)
                )
            recognizers += [chosen] if isinstance(chosen, Recognizer) else []
            settings: dict[str, Any] = {"known_pose": plan.known_pose, "partners": partners}
            scored.append(compared(chosen, fold.gallery, fold.probes, batches, **settings))
            batches.errors |= teacher.errors
    name = name or _name(method)
    limit = recognizers[0].threshold if recognizers else getattr(method, "max_distance", None)
    run: dict[str, Any] = {
        "decides": limit is not None,
        "errors": {sample.path: error for sample, error in batches.errors.items()},
        "seconds": time.perf_counter() - start,
    }
    if pairs:
        return PairResult(plan, name, pairs, scored[0], places, recognizers, **run)
    return Result(plan, name, parts, scored, recognizers, **run)


def _partners(fold: Fold, pairs: list[Pair]) -> tuple[list[list[int]], tuple[list[int], list[int]]]:
    """The gallery photos that each probe meets, and each pair's row and column in that table."""
    photos, probes = ({s: n for n, s in enumerate(each)} for each in (fold.gallery, fold.probes))
    partners: list[list[int]] = [[] for _ in probes]
    rows, columns = [probes[pair.second] for pair in pairs], []
    for row, pair in zip(rows, pairs, strict=True):
        columns.append(len(partners[row]))
        partners[row].append(photos[pair.first])
    return partners, (rows, columns)


def _name(method: Method) -> str:
    if isinstance(method, str | Recognizer):
        return method if isinstance(method, str) else method.method
    return getattr(getattr(method, "function", method), "__name__", "function")


def _require_different_photos(fold: Fold, teacher: Batches, batches: Batches) -> None:
    learned = {teacher.content(sample): sample for sample in fold.training}
    learned.pop(digest(b""), None)  # an unreadable file
    for sample in fold.gallery + fold.probes if learned else ():
        if same := learned.get(batches.content(sample)):
            raise ValueError(f"the training photo {same.path} is also the test photo {sample.path}")
