"""Sorts people's heads into views, and learns a coupled recogniser from them."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from crosspose._arrays import Array, flag, one_of, real_number, whole_number
from crosspose.errors import FaceError
from crosspose.faces.head_crop import HeadCrop
from crosspose.faces.views import Angles, ViewedHead, in_view, measured
from crosspose.features.coupled_inputs import Crops, Vectors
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
_ADJACENT = 20  # degrees
_MIRROR_REACH = 10  # degrees by which a view's mirror image may miss another view
_TUNED_CROPS = {
    "rows": 36,
    "columns": 30,
    "heights": (100, 180, 280),
    "fitted": True,
    "standardize": True,
}
_PRESETS: dict[str, dict[str, Any]] = {
    "tuned": _TUNED_CROPS | {"mirror": True, "samples": 2, "n_components": 50},
    "paper": {},
}


class _View(NamedTuple):
    nominal: Angles
    name: str
    seen: Angles
    heads: dict[int, list[ViewedHead]]  # by person


def learner(
    framework: str,
    everyone: People,
    vectors: Callable[..., Vectors],
    /,
    *,
    preset: str = "tuned",
    step: float = 30,
    adjacent: float | None = None,
    **given: Any,
) -> Callable[[People], dict[str, Any]]:
    """What learns a `CoupledExtractor`'s options from ``everyone``, or from some of them.

    Heads that name no view are sorted by their fitted yaw into views ``step`` degrees apart, which
    by default adjoin. A person's photos in a view are averaged into at most ``samples`` rows.
    ``mirror`` adds as many from the mirror images of the opposite view.

    ``adjacent``, ``n_components``, ``ridge`` and ``shrinkage`` are as in `CoupledSpace`. The other
    options are those of `Crops` or, if they name ``features``, of ``vectors``.
    """
    options = one_of(preset, "preset", _PRESETS) | given
    mirror = flag(options.pop("mirror", False), "mirror")
    samples = whole_number(options.pop("samples", 1), "samples", 1)
    space = {name: options.pop(name) for name in _SPACE_OPTIONS if name in options}
    inputs: Crops | Vectors
    if "features" in given:
        if given.get("mirror"):
            raise ValueError("mirror is for crops, and not for features")
        options = {name: value for name, value in given.items() if name in options}
        inputs, mirror = vectors(**options), False
    else:
        inputs = Crops.taken_from(options)
        if options:
            raise ValueError(f"{framework} has no option {next(iter(options))!r}")
    step = real_number(step, "step", positive=True)
    reach = _ADJACENT if adjacent is None else real_number(adjacent, "adjacent")
    in_all = framework in _NEED_EVERY_VIEW
    few = len(everyone) < _PEOPLE_FOR_PLAIN_LDA and "n_components" not in given
    if framework in _DISCRIMINATIVE and (few or preset.lower() == "tuned"):
        space.setdefault("shrinkage", "auto")
    viewed = {head: _viewed(head, step) for heads in everyone for head in heads}
    if adjacent is None and not all(isinstance(head, ViewedHead) for head in viewed):
        reach = max(reach, step)
    seen, row_of = _typical_angles(viewed.values()), cache(inputs.__call__)

    def learn(people: People) -> dict[str, Any]:
        views = _views([[viewed[head] for head in heads] for heads in people], seen, in_all)
        tables, present = _tables(views, len(people), row_of, samples, mirror)
        if in_all:
            tables, present = tables[:, present.all(axis=1)], present[present.all(axis=1)]
        poses = np.array([view.nominal for view in views])
        model = CoupledSpace(
            method=framework, poses=poses, adjacent=_adjoining(poses, reach), **space
        )
        model.fit(list(tables), present=None if present.all() else present)
        named = {"views": [view.name for view in views], "seen": [view.seen for view in views]}
        return options | named | inputs.state() | model.projectors_.to_arrays()

    return learn


def _viewed(head: HeadCrop, step: float) -> ViewedHead:
    if isinstance(head, ViewedHead):
        return head
    yaw = step * round(head.fit.camera.yaw / step)
    return in_view(head, f"{yaw:g}", (yaw, 0))


def _typical_angles(heads: Iterable[ViewedHead]) -> dict[str, Angles]:
    """Crops follow the fitted pose: nominal angles overstate turns, and differ in sign."""
    angles = defaultdict(list)
    for head in heads:
        angles[head.view].append(measured(head))
    return {view: tuple(np.median(each, axis=0).tolist()) for view, each in angles.items()}


def _views(people: list[list[ViewedHead]], seen: dict[str, Angles], in_all: bool) -> list[_View]:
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
            first = next(iter(owners.values()))[0]
            views.append(_View(first.nominal or seen[name], name, seen[name], owners))
    if len(views) < 2:
        raise ValueError("a coupled space needs at least two views that many of the people share")
    return sorted(views, key=lambda view: (view.nominal, view.name))


def _tables(
    views: list[_View], people: int, inputs: Callable[..., Array], samples: int, mirror: bool
) -> tuple[Array, Array]:
    """Views by rows by values, and which views each row is present in. A row is one person's."""

    def means(heads: list[ViewedHead], *how: Any) -> list[Array]:
        rows = []
        for head in heads:
            with suppress(FaceError):
                rows.append(inputs(head, *how))
        return [np.mean(rows[k::samples], axis=0) for k in range(min(samples, len(rows)))]

    opposites = [_opposite(view, views) if mirror else {} for view in views]
    rows: list[dict[int, Array]] = []
    for person in range(people):
        own = {}
        for number, (view, opposite) in enumerate(zip(views, opposites, strict=True)):
            direct = means(view.heads.get(person, []), view.seen)
            if both := direct + means(opposite.get(person, []), view.seen, True):
                own[number] = both
        for k in range(max(map(len, own.values()), default=0)):  # a view with fewer repeats them
            rows.append({number: each[k % len(each)] for number, each in own.items()})
    if not rows:
        raise ValueError("none of the faces to learn from can be described")
    tables = np.zeros((len(views), len(rows), len(next(iter(rows[0].values())))))
    present = np.zeros((len(rows), len(views)), bool)
    for place, row in enumerate(rows):
        for number, values in row.items():
            tables[number, place], present[place, number] = values, True
    return tables, present


def _opposite(view: _View, views: list[_View]) -> dict[int, list[ViewedHead]]:
    """The heads whose mirror images are in this view."""
    yaw, pitch = view.seen
    misses = [math.dist(other.seen, (-yaw, pitch)) for other in views]
    return views[np.argmin(misses)].heads if min(misses) <= _MIRROR_REACH else {}


def _adjoining(poses: Array, reach: float) -> list[list[int]]:
    """Views within reach of each other. A raised camera also adjoins the level one below it."""
    near = np.linalg.norm(poses[:, None] - poses, axis=2) <= reach + 1e-6
    alone, same_yaw = near.sum(axis=1) == 1, poses[:, :1] == poses[:, 0]
    near |= alone[:, None] & same_yaw & (poses[:, 1] == 0)
    return np.argwhere(np.triu(near | near.T, 1)).tolist()
