"""Recognition across pose in coupled latent spaces: the frameworks of Table 3."""

from __future__ import annotations

from contextlib import nullcontext
from functools import partial
from itertools import permutations
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from crosspose import _core
from crosspose._arrays import Array, one_of, real_number
from crosspose._batches import threaded_map
from crosspose.matching import nearest
from crosspose.runtime import thread_count
from crosspose.subspace import _inputs
from crosspose.subspace._blas_threads import one_blas_thread
from crosspose.subspace._block import DEFAULT_RIDGE
from crosspose.subspace._frameworks import FRAMEWORKS, Framework, Pair, PoseLayout, view_pairs
from crosspose.subspace._multiview import MultiViewEstimator, Views, on_present, refuse_present
from crosspose.subspace._projection import Projection
from crosspose.subspace._projectors import ALL_VIEWS, KIND, LAYOUT, CoupledProjectors
from crosspose.subspace._saving import Layout

if TYPE_CHECKING:
    from typing_extensions import Self

_METRICS = {"cosine": "cosine", "euclidean": "euclidean"}
_MANY_SPACES = 8  # then our threads gain more, a space each, than BLAS's do within one


class CoupledSpace(MultiViewEstimator):
    """Latent spaces in which one person's images agree across views.

    ``method`` is ``"pls"``, ``"cca"``, ``"blm"``, ``"mcls"``, ``"dcls"``, ``"dmcls"`` or
    ``"admcls"``. All but ``"dmcls"`` learn a space for each pair of a gallery view and a probe
    view, or for those in ``pairs``. All but ``"pls"`` also learn one space from all the views.

    ``poses`` gives each view's yaw, or yaw and pitch, in degrees. Views adjoin if they are at most
    ``adjacent`` degrees apart, or are listed in it as a pair. ``ridge`` is that of the ``maxvar``
    `CCA`, and ``shrinkage`` that of the `LDA`. ``metric`` is ``"cosine"`` or ``"euclidean"``.
    ``n_components`` and ``widths`` are as in `CCA`.
    """

    _kind = KIND
    _layout: ClassVar[Layout] = {**LAYOUT, "column_names_": "*?"}

    def __init__(
        self,
        n_components: int | float | None = 25,
        *,
        method: str = "dmcls",
        poses: ArrayLike | None = None,
        adjacent: float | ArrayLike = 20.0,
        pairs: ArrayLike | None = None,
        ridge: float = DEFAULT_RIDGE,
        shrinkage: float | str | None = None,
        metric: str = "cosine",
        widths: ArrayLike | None = None,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.poses = poses
        self.adjacent = adjacent
        self.pairs = pairs
        self.ridge = ridge
        self.shrinkage = shrinkage
        self.metric = metric
        self.widths = widths

    def fit(self, views: Views, y: None = None, *, present: ArrayLike | None = None) -> Self:
        """Learn from a table for each view, in which row i is the same person.

        Unless the method is ``"pls"`` or ``"blm"``, ``present`` may mark missing rows as in `CCA`.
        """
        arrays, people = _inputs.without_absent(self._training_views(views), present)
        self.incomplete_ = present is not None
        one_of(self.metric, "metric", _METRICS)
        framework = one_of(self.method, "method", FRAMEWORKS)
        layout = PoseLayout(self.poses, self.adjacent, len(arrays))
        groups = self._groups(framework, layout)
        for poses, _ in groups.values():
            _inputs.require_linked(people, poses)
        concurrent = len(groups) >= _MANY_SPACES and thread_count() > 1
        with one_blas_thread() if concurrent else nullcontext():
            self.means_, self.bases_, spaces = _core.fit_coupled(
                arrays,
                people=people,
                groups=list(groups.values()),
                coupling=framework.coupling,
                size=_inputs.dimension(self.n_components),
                ridge=real_number(self.ridge, "ridge"),
                discriminant=framework.discriminant,
                shrinkage=_inputs.shrinkage_share(self.shrinkage),
                adjacent=np.argwhere(layout.adjacent & framework.adjacent_projections).tolist(),
                concurrent=concurrent,
            )
        self.method_, self.poses_ = self.method.lower(), layout.poses
        self.members_ = [
            np.array([*pair, view])
            for pair, (poses, kept) in groups.items()
            for view in poses[:kept]
        ]
        self.weights_ = [weights for space in spaces for weights, _ in space]
        self.offsets_ = [offset for space in spaces for _, offset in space]
        self._derive()
        self.n_components_ = min(map(len, self.offsets_))
        _inputs.warn_if_fewer(self.n_components_, self.n_components)
        return self

    def transform(
        self,
        X: Views,
        view: int | None = None,
        pair: Pair | None = None,
        *,
        present: ArrayLike | None = None,
    ) -> Any:
        """The scores of one view's rows, in the space of ``pair = (gallery view, probe view)``.

        Without ``pair`` the space is that of all the views. Only scores from the same space can
        be compared. Without ``view``, ``X`` holds all the views, as in `CCA`.
        """
        if view is None and pair is None:
            return super().transform(X, present=present)
        refuse_present(present)
        i = self._view(view)
        return self.projectors_.transform(self._checked(X, i, "X"), i, pair)

    def projection(self, view: int, pair: Pair | None = None) -> Projection:
        """The plain arrays that `transform` applies."""
        self._require_fitted()
        return self.projectors_.projection(view, pair)

    def match(
        self, gallery: ArrayLike, probes: ArrayLike, *, gallery_view: int, probe_view: int
    ) -> Array:
        """For each probe, the row of its nearest neighbour in the gallery."""
        pair = self._view(gallery_view, "gallery_view"), self._view(probe_view, "probe_view")
        space = pair if pair[0] != pair[1] else None
        scores = [
            self.projectors_.transform(self._checked(rows, view, name), view, space, name=name)
            for rows, view, name in ((gallery, pair[0], "gallery"), (probes, pair[1], "probes"))
        ]
        if not len(scores[0]):
            raise ValueError("gallery must not be empty")
        return self._nearest(*scores)

    def accuracies(self, views: Views, *, present: ArrayLike | None = None) -> dict[Pair, float]:
        """The rank-1 rate for each (gallery view, probe view), where row i is one person.

        A pair is tested on the people who are ``present`` in both views, and left out if none is.
        """
        arrays = self._test_views(views)
        mask = self._presence(arrays, present)
        coordinates = [
            on_present(
                partial(self.projectors_.coordinates, view=i, name=f"views[{i}]"), rows, mask[:, i]
            )
            for i, rows in enumerate(arrays)
        ]
        if not len(coordinates[0]):
            raise ValueError("views must not be empty")
        complete, shared = mask.all(), mask.T @ mask.astype(int)
        pairs = [pair for pair in self._pairs(len(coordinates)) if shared[pair]]
        symmetric = FRAMEWORKS[self.method_].symmetric
        sharing_scores: dict[Pair, list[Pair]] = {}
        for pair in pairs:
            sharing_scores.setdefault((min(pair), max(pair)) if symmetric else pair, []).append(
                pair
            )

        def rates_of(orders: list[Pair]) -> dict[Pair, float]:
            both = slice(None) if complete else mask[:, orders[0]].all(axis=1)
            people = np.arange(shared[orders[0]])
            scores = {
                i: self.projectors_.from_coordinates(i, orders[0]).apply(coordinates[i])[both]
                for i in orders[0]
            }
            return {
                (i, j): np.count_nonzero(self._nearest(scores[i], scores[j]) == people)
                / len(people)
                for i, j in orders
            }

        rates: dict[Pair, float] = {}
        for some in threaded_map(rates_of, sharing_scores.values()):
            rates |= some
        return {pair: float(rates[pair]) for pair in pairs}

    def score(self, views: Views, y: None = None, *, present: ArrayLike | None = None) -> float:
        """The mean of `accuracies`, which a grid search maximises."""
        return float(np.mean(list(self.accuracies(views, present=present).values()) or 0))

    def truncate(self, n_components: int) -> Self:
        """The first components alone. Not for methods whose projectors depend on their number."""
        self._require_fitted()
        if self.method_ not in ("cca", "mcls"):
            raise ValueError(
                f"method={self.method_!r} must be fitted again to change n_components, "
                "since each of its directions depends on all the components"
            )
        return super().truncate(n_components)

    def _pairs(self, count: int) -> list[Pair]:
        if self.pairs is None:
            return list(permutations(range(count), 2))
        if not (pairs := view_pairs(self.pairs, "pairs", count)):
            raise ValueError("pairs must not be empty")
        return pairs

    def _groups(
        self, framework: Framework, layout: PoseLayout
    ) -> dict[Pair, tuple[list[int], int]]:
        """For each space, the views that it is learned from and how many get a projector."""
        pairs = self._pairs(layout.count)
        groups = {}
        if framework.symmetric:
            pairs = [(min(pair), max(pair)) for pair in pairs]
            groups[ALL_VIEWS] = list(range(layout.count)), layout.count
        if framework.poses != "all":
            groups |= {pair: (layout.training_poses(framework, pair), 2) for pair in pairs}
        return groups

    def _derive(self) -> None:
        self.projectors_ = CoupledProjectors(vars(self))

    def _nearest(self, gallery: Array, probes: Array) -> Array:
        return nearest(probes, gallery, 1, one_of(self.metric, "metric", _METRICS))[0][:, 0]
