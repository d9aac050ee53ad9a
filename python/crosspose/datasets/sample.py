"""One photo of a known person, and the choice of photos by their columns."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from crosspose._arrays import Array, finite, refuse_masked
from crosspose._tables import plain_numbers
from crosspose.landmarks import read_landmarks
from crosspose.landmarks.schemes import fittable

# For each column, the value or values that it must have.
Where = Mapping[str, str | Collection[str]]
ANGLES = "yaw", "pitch"


@dataclass(frozen=True)
class Sample:
    """``columns`` holds whatever else is known of the photo or the person, as text.

    ``pose`` names the view, ``yaw`` and ``pitch`` are its nominal angles, and ``light`` and
    ``session`` are labels. ``landmarks`` are points, or a file of them, that replace the detector.
    """

    path: Path
    person: str
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)
    landmarks: Path | tuple[tuple[float, float], ...] | None = None

    def get(self, column: str) -> str:
        """A column's text, which is empty if it is not known."""
        if column in ("path", "person"):
            return str(getattr(self, column))
        return self.columns.get(column, "")

    def matches(self, where: Where) -> bool:
        return all(
            self.get(column) in ([wanted] if isinstance(wanted, str) else wanted)
            for column, wanted in where.items()
        )

    @property
    def angles(self) -> tuple[float, float] | None:
        """The nominal yaw and pitch in degrees, if the yaw is known."""
        if not self.get("yaw"):
            return None
        cells = {f"the {name} of {self.path}": self.get(name) or "0" for name in ANGLES}
        yaw, pitch = finite([*map(float, plain_numbers(cells))], "yaw and pitch", (2,)).tolist()
        return yaw, pitch

    def points(self) -> Array | None:
        """The given landmarks as an array. The London set's 189 points are reduced to five."""
        if not isinstance(self.landmarks, str | Path):
            refuse_masked(self.landmarks, "landmarks")
            return None if self.landmarks is None else np.array(self.landmarks, float)
        return fittable(read_landmarks(self.landmarks))
