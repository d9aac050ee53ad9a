"""What a coupled space is learned on: a head's grey crops, or another extractor's vector."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from crosspose._arrays import Array, finite, flag
from crosspose.faces.head_crop import HeadCrop, projected_mesh
from crosspose.faces.views import Angles
from crosspose.features.cropping import HEIGHT, Cropping
from crosspose.features.extractor import Extractor
from crosspose.imaging.warping import Photo

_MOST_CROPS, _LOWEST, _HIGHEST = 8, 20, 1000
_WIDE_GAIN = 8  # about 1 over the deviation of a crop's square roots


@dataclass(frozen=True)
class Crops(Cropping):
    """Crops that cover each of these ``heights`` in millimetres, side by side: ``"100+180"``.

    If ``fitted``, the 3D head's points register them, and not the landmarks. If ``standardize``,
    they hold the levels' square roots less their mean, and the lowest crop has unit variance.
    """

    heights: Any = (HEIGHT,)
    fitted: bool = False
    standardize: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        # Plain types, so that equal settings give equal keys.
        vars(self).update(
            heights=_heights(self.heights),
            fitted=flag(self.fitted, "fitted"),
            standardize=flag(self.standardize, "standardize"),
        )

    @property
    def stacked(self) -> tuple[int, int]:
        return self.rows, self.columns * len(self.heights)

    def state(self) -> dict[str, Any]:
        """Without the unused additions to `Cropping`, so that older files keep their keys."""
        unused = {"heights": (HEIGHT,), "fitted": False, "standardize": False}
        return {name: value for name, value in asdict(self).items() if value != unused.get(name)}

    identity = state

    def __call__(self, head: HeadCrop, angles: Angles, mirrored: bool = False) -> Array:
        """If ``mirrored``, it is the head's mirror image that is seen at these ``angles``."""
        points = projected_mesh(head.fit) if self.fitted else head.landmarks
        photo, side = Photo(head.pixels), -1 if mirrored else 1
        angles = side * angles[0], angles[1]
        crops = np.array([self.cut(photo, points, angles, h) for h in self.heights])
        if self.standardize:
            crops = np.sqrt(crops)
            crops -= crops.mean(axis=(1, 2), keepdims=True)
            # The wider crops keep their contrast, which tells skin from hair.
            crops[0] /= max(crops[0].std(), 1e-6)
            crops[1:] *= _WIDE_GAIN
        return np.hstack(list(crops[..., ::side])).ravel()


class Vectors:
    """Those of the ``extractor`` of the method ``name``."""

    def __init__(self, name: str, extractor: Extractor) -> None:
        if extractor.template_type.base.kind != "f":
            raise ValueError(f"the method {name} has no vectors to learn a coupled space on")
        self._name, self._extractor = name, extractor

    def state(self) -> dict[str, Any]:
        return {"features": self._name, **self._extractor.state()}

    def identity(self) -> dict[str, Any]:
        return {"features": self._extractor.key}

    def __call__(self, head: HeadCrop, angles: Angles) -> Array:
        (features,) = self._extractor.extract([head])
        return getattr(features, "vector", features.template)


def _heights(value: Any) -> tuple[float, ...]:
    with suppress(ValueError):
        each = list(map(float, value.split("+"))) if isinstance(value, str) else value
        heights = np.sort(finite(np.atleast_1d(each), "heights", (None,)))
        if 0 < len(heights) <= _MOST_CROPS and _LOWEST <= heights[0] <= heights[-1] <= _HIGHEST:
            return tuple(heights.tolist())
    raise ValueError(
        f"heights must be up to {_MOST_CROPS} numbers of millimetres from {_LOWEST} to {_HIGHEST}, "
        f"such as 100+180, not {value!r}"
    )
