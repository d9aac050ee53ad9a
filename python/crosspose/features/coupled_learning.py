"""Sorts people's heads into views, and learns a coupled recogniser from their crops."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from crosspose._arrays import Array, real_number
from crosspose.errors import FaceError
from crosspose.faces.head_crop import HeadCrop
from crosspose.faces.views import Angles, ViewedHead, in_view, measured
from crosspose.features.cropping import Cropping
from crosspose.features.extractor import People
from crosspose.subspace import CoupledSpace

_FEWEST_SHARED = 3
_LEAST_SHARE = 0.25  # of the people; a rarer view would cap the dimension of its spaces
_NEED_EVERY_VIEW = "pls", "blm"
_DISCRIMINATIVE = "dcls", "dmcls", "admcls"
# With fewer, the default number of components leaves a pair's scatter within classes nearly
# singular, and every cosine is 1 or -1.
_PEOPLE_FOR_PLAIN_LDA = 34
_SPACE_OPTIONS = "n_components", "ridge", "shrinkage"


class _View(NamedTuple):
    nominal: Angles
    name: str
    seen: Angles
    heads: dict[int, list[ViewedHead]]  # by person


def learner(
    framework: str, everyone: int, /, *, step: float = 30, adjacent: float = 20, **options: Any
) -> Callable[[People], dict[str, Any]]:
    """What learns a `CoupledExtractor`'s options from ``everyone``, or from some of them.

    Heads that name no view are sorted by their fitted yaw into views ``step`` degrees apart.

    ``adjacent``, ``n_components``, ``ridge`` and ``shrinkage`` are as in `CoupledSpace`, and the
    other options as in `Cropping`.
    """
    cropping = Cropping.taken_from(options)
    if unknown := [name for name in options if name not in _SPACE_OPTIONS]:
        raise ValueError(f"{framework} has no option {unknown[0]!r}")
    step, adjacent = real_number(step, "step", positive=True), real_number(adjacent, "adjacent")
    in_all = framework in _NEED_EVERY_VIEW
    few = everyone < _PEOPLE_FOR_PLAIN_LDA and "n_components" not in options
    if few and framework in _DISCRIMINATIVE:
        options.setdefault("shrinkage", "auto")

    def learn(people: People) -> dict[str, Any]:
        views = _views([[_viewed(head, step) for head in heads] for heads in people], in_all)
        tables, present = _tables(views, len(people), cropping)
        if in_all:
            tables, present = tables[:, present.all(axis=1)], present[present.all(axis=1)]
        poses = np.array([view.nominal for view in views])
        model = CoupledSpace(
            method=framework, poses=poses, adjacent=_adjoining(poses, adjacent), **options
        ).fit(list(tables), present=None if present.all() else present)
        named = {"views": [view.name for view in views], "seen": [view.seen for view in views]}
        return named | asdict(cropping) | model.projectors_.to_arrays()

    return learn


def _viewed(head: HeadCrop, step: float) -> ViewedHead:
    if isinstance(head, ViewedHead):
        return head
    yaw = step * round(head.fit.camera.yaw / step)
    return in_view(head, f"{yaw:g}", (yaw, 0))


def _views(people: list[list[ViewedHead]], in_all: bool) -> list[_View]:
    """The commonest views that enough people share: two by two or, if ``in_all``, all at once."""
    grouped: dict[str, dict[int, list[ViewedHead]]] = defaultdict(dict)
    for person, heads in enumerate(people):
        for head in heads:
            grouped[head.view].setdefault(person, []).append(head)
    views: list[_View] = []
    least = max(_FEWEST_SHARED, _LEAST_SHARE * len(people))
    for name, owners in sorted(grouped.items(), key=lambda item: -len(item[1])):
        shared = [set(owners), *(owners.keys() & view.heads.keys() for view in views)]
        if (len(set.intersection(*shared)) if in_all else min(map(len, shared))) >= least:
            heads = [head for own in owners.values() for head in own]
            # Crops follow the fitted pose: nominal angles overstate turns, and differ in sign.
            seen = tuple(np.median([measured(head) for head in heads], axis=0).tolist())
            views.append(_View(heads[0].nominal or seen, name, seen, owners))
    if len(views) < 2:
        raise ValueError("a coupled space needs at least two views that many of the people share")
    return sorted(views, key=lambda view: (view.nominal, view.name))


def _tables(views: list[_View], people: int, cropping: Cropping) -> tuple[Array, Array]:
    """Views by people by pixels, each a person's mean crop, and who is present in each view."""
    means = {}
    for number, view in enumerate(views):
        for person, heads in view.heads.items():
            crops = []
            for head in heads:
                with suppress(FaceError):
                    crops.append(cropping(head, view.seen))
            if crops:
                means[number, person] = np.mean(crops, axis=0)
    tables = np.zeros((len(views), people, len(next(iter(means.values())))))
    present = np.zeros((people, len(views)), bool)
    for (number, person), mean in means.items():
        tables[number, person], present[person, number] = mean, True
    return tables[:, present.any(axis=1)], present[present.any(axis=1)]


def _adjoining(poses: Array, reach: float) -> list[list[int]]:
    """Views within reach of each other. A raised camera also adjoins the level one below it."""
    near = np.linalg.norm(poses[:, None] - poses, axis=2) <= reach + 1e-6
    alone, same_yaw = near.sum(axis=1) == 1, poses[:, :1] == poses[:, 0]
    near |= alone[:, None] & same_yaw & (poses[:, 1] == 0)
    return np.argwhere(np.triu(near | near.T, 1)).tolist()
