"""Table 3 and section 4.7.3 as data: the model, poses and classifier of each framework."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from crosspose._arrays import Array, finite, numeric
from crosspose._core import Coupling

Pair = tuple[int, int]  # the numbers of a gallery view and a probe view


@dataclass(frozen=True)
class Framework:
    coupling: Coupling
    poses: Literal["pair", "intermediate", "adjacent", "all"]
    discriminant: bool = False
    adjacent_projections: bool = False

    @property
    def symmetric(self) -> bool:
        """Whether the gallery's and the probe's views play the same part."""
        return self.coupling != Coupling.pls


FRAMEWORKS = {
    "pls": Framework(Coupling.pls, "pair"),
    "cca": Framework(Coupling.cca, "pair"),
    "blm": Framework(Coupling.bilinear, "pair"),
    "mcls": Framework(Coupling.cca, "intermediate"),
    "dcls": Framework(Coupling.cca, "pair", discriminant=True),
    "dmcls": Framework(Coupling.cca, "all", discriminant=True, adjacent_projections=True),
    "admcls": Framework(Coupling.cca, "adjacent", discriminant=True, adjacent_projections=True),
}


def view_pairs(pairs: Any, name: str, count: int) -> list[Pair]:
    if isinstance(pairs, list | tuple) and not pairs:
        return []
    array = numeric(pairs, name, (2,))
    if array.dtype.kind not in "iu" or array.shape[1] != 2 or (array < 0).any():
        raise ValueError(f"{name} must hold pairs of view numbers, not {pairs!r}")
    if (array >= count).any() or (array[:, 0] == array[:, 1]).any():
        raise ValueError(f"{name} must pair different views from 0 to {count - 1}, not {pairs!r}")
    return [(first, second) for first, second in array.tolist()]


class PoseLayout:
    """Which poses adjoin one another, and which lie between two others."""

    def __init__(self, poses: ArrayLike | None, adjacent: Any, count: int) -> None:
        self.count = count
        self.poses = np.empty((0, 2)) if poses is None else _yaws_and_pitches(poses, count)
        self.angles = None if poses is None else angles_between(self.poses, self.poses)
        self.adjacent = np.zeros((count, count), bool)
        self.knows_adjacency = self.angles is not None or not isinstance(adjacent, Real)
        if not isinstance(adjacent, Real):
            for first, second in view_pairs(adjacent, "adjacent", count):
                self.adjacent[first, second] = self.adjacent[second, first] = True
        elif not float(adjacent) >= 0:
            raise ValueError(f"adjacent must be an angle of 0 or more, not {adjacent!r}")
        elif self.angles is not None:
            self.adjacent = (self.angles <= float(adjacent) + 1e-6) & ~np.eye(count, dtype=bool)

    def training_poses(self, framework: Framework, pair: Pair) -> list[int]:
        """The pair, then the other poses that its space is learned from."""
        first, second = pair
        chosen = self.adjacent[first] | self.adjacent[second]
        if framework.poses == "pair":
            return [first, second]
        if framework.poses == "intermediate":
            if self.angles is None:
                raise ValueError("poses must give each view's angle for method='mcls'")
            farther = np.maximum(self.angles[first], self.angles[second])
            chosen &= farther < self.angles[first, second] - 1e-6
        elif not self.knows_adjacency:
            raise ValueError("poses must give each view's angle for method='admcls'")
        return [first, second, *(i for i in np.flatnonzero(chosen).tolist() if i not in pair)]


def angles_between(first: Array, second: Array) -> Array:
    """In degrees, between the directions in which faces at these yaws and pitches look."""
    a, b = _gazes(first), _gazes(second)
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(a[:, None], b[None]), axis=2), a @ b.T))


def _gazes(poses: Array) -> Array:
    yaw, pitch = np.radians(poses.T)
    return np.column_stack(
        [np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)]
    )


def _yaws_and_pitches(poses: ArrayLike, count: int) -> Array:
    if numeric(poses, "poses", (1, 2)).ndim == 2:
        return finite(poses, "poses", (count, 2)).copy()
    return np.column_stack([finite(poses, "poses", (count,)), np.zeros(count)])
