"""The frameworks of Sharma et al. as recognisers: faces matched in coupled latent spaces."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crosspose._arrays import Array, finite
from crosspose.faces.head_crop import HeadCrop
from crosspose.faces.views import ViewedHead, measured
from crosspose.features.coupled_inputs import Crops, Vectors
from crosspose.features.extractor import UNTRAINED, Template, digest_of, floats
from crosspose.matching import cosine_distances
from crosspose.subspace import CoupledProjectors
from crosspose.subspace._projectors import LAYOUT


class CoupledExtractor:
    """A head's view is the one that it names, or else the nearest to its fitted pose.

    ``views`` are their names, and ``seen`` the typical fitted yaw and pitch in each. The rest are
    the projectors' arrays, and the options of `Crops` or, if they name ``features``, of
    ``vectors``. A template has the input's coordinates in its view.
    """

    def __init__(
        self,
        framework: str,
        vectors: Callable[..., Vectors],
        /,
        *,
        views: ArrayLike | None = None,
        seen: ArrayLike = (),
        **rest: Any,
    ) -> None:
        if views is None:
            raise ValueError(f"{framework} {UNTRAINED}")
        self._framework, self._views = framework, np.asarray(views, str).tolist()
        self._seen = finite(seen, "seen", (len(self._views), 2))
        arrays = {n: np.asarray(rest.pop(n)) for n in list(rest) if n.split("/")[0] in LAYOUT}
        self._projectors = CoupledProjectors.from_arrays(arrays)
        self._inputs = vectors(**rest) if "features" in rest else Crops.taken_from(rest)
        bases = [arrays[f"bases_/{view}"] for view in range(len(self._seen))]
        if isinstance(crops := self._inputs, Crops) and len(bases[0]) != math.prod(crops.stacked):
            raise ValueError("the size of the crops does not fit the projectors")
        self._lengths = [basis.shape[1] for basis in bases]
        self.template_type = np.dtype([("view", "<i4"), ("place", floats(max(self._lengths)))])

    @cached_property
    def key(self) -> str:
        return digest_of(self._framework, 2, self._space() | self._inputs.identity())

    def state(self) -> dict[str, Any]:
        return self._space() | self._inputs.state()

    def extract(self, heads: Sequence[HeadCrop]) -> list[Template]:
        templates = np.zeros(len(heads), self.template_type)
        for template, (view, place) in zip(templates, map(self._coordinates, heads), strict=True):
            template["view"], template["place"][: place.size] = view, place[0]
        return [Template(np.asarray(template)) for template in templates]

    def compare(self, probe: Template, templates: Array) -> Array:
        def latent(view: int, places: Array, pair: tuple[int, int] | None) -> Array:
            projection = self._projectors.from_coordinates(view, pair)
            return projection.apply(places[:, : self._lengths[view]])

        view, place = int(probe.template["view"]), probe.template["place"][None]
        scores = np.empty(len(templates), np.float32)
        for other in np.unique(templates["view"]).tolist():
            rows, pair = templates["view"] == other, self._pair(other, view)
            known = latent(other, templates["place"][rows], pair)
            scores[rows] = 1 - cosine_distances(latent(view, place, pair), known)[0]
        return scores

    def projector_images(self) -> dict[str, Array]:
        """Each view's leading directions as pictures (the paper's Fig. 9)."""
        if not isinstance(crops := self._inputs, Crops):
            return {}
        return {
            name: self._projectors.projection(view, self._pair(view, view)).weights.T.reshape(
                -1, *crops.stacked
            )
            for view, name in enumerate(self._views)
        }

    def _space(self) -> dict[str, Any]:
        return {"views": np.array(self._views), "seen": self._seen} | self._projectors.to_arrays()

    def _pair(self, gallery_view: int, probe_view: int) -> tuple[int, int] | None:
        """One view is matched with itself in the space of all the views.

        PLS has none, so there a view borrows one that it shares with another.
        """
        if gallery_view != probe_view:
            return gallery_view, probe_view
        return (gallery_view, abs(gallery_view - 1)) if self._framework == "pls" else None

    def _coordinates(self, head: HeadCrop) -> tuple[int, Array]:
        if isinstance(head, ViewedHead) and head.view in self._views:
            view = self._views.index(head.view)
        else:
            view = int(np.linalg.norm(self._seen - measured(head), axis=1).argmin())
        row = self._inputs(head, tuple(self._seen[view]))
        return view, self._projectors.coordinates(row[None], view)
