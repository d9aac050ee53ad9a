"""What a recogniser needs to know of a gallery, and what it answers."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any, NamedTuple

from crosspose._arrays import Array
from crosspose.features.extractor import Features
from crosspose.scoring.decision import Candidate


class Neighbor(NamedTuple):
    """A person's best enrolled face, and its raw score less the person's handicap."""

    face_id: int
    name: str
    score: float


class Enrolled(NamedTuple):
    """``nearest`` gives a probe's best so many people, best first.

    ``edge_templates`` fetches the re-ranker's templates of a few faces, by id. Both leave out a
    face that has just been removed. If ``nearest`` is approximate, ``thorough`` is a slower and
    closer one.
    """

    people: int
    faces: int
    nearest: Callable[[Features, int], list[Neighbor]]
    edge_templates: Callable[[Sequence[int]], dict[int, Array]]
    thorough: Callable[[Features, int], list[Neighbor]] | None = None

    def size(self) -> tuple[int, int]:
        return self.people, self.faces


@dataclass(frozen=True)
class Identification:
    """One face of a photo. If ``name`` is ``None``, ``reason`` says why.

    Otherwise the first candidate reached the ``threshold``, by the enrolled face ``face_id``, which
    has that ``metadata``. ``method`` is the one that scored it: the default is ``"sface"`` or
    ``"edges"``. ``path`` is the photo's, if it came from one. The rest is as in `Face`.
    """

    name: str | None
    reason: str | None
    candidates: list[Candidate]
    box: tuple[int, int, int, int]
    yaw: float
    method: str
    pitch: float
    roll: float
    landmarks: tuple[tuple[float, float], ...]
    confidence: float | None
    threshold: float
    face_id: int | None
    metadata: Any = None
    path: str | None = field(default=None, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """The record that ``crosspose identify --format json`` prints, with rounded numbers."""
        return (
            faceless_record(self.path, self.method, None)
            | vars(self)
            | {angle: round(getattr(self, angle), 1) for angle in ("yaw", "pitch", "roll")}
            | {
                "box": list(self.box),
                "landmarks": [[round(x, 1), round(y, 1)] for x, y in self.landmarks],
                "confidence": self.confidence and round(self.confidence, 4),
                "threshold": round(self.threshold, 4),
                "candidates": [{"name": n, "score": round(s, 4)} for n, s in self.candidates],
            }
        )


def faceless_record(path: str | None, method: str, error: str | None) -> dict[str, Any]:
    """The keys of `Identification.to_dict`, for a photo that gave no face."""
    empty = dict.fromkeys(["path", *(each.name for each in fields(Identification))])
    return empty | {"path": path, "candidates": [], "method": method, "error": error}


@dataclass(frozen=True)
class Verification:
    """Whether two faces are the ``same`` person, and the ``reason`` if not. True if they are."""

    same: bool
    score: float
    threshold: float
    reason: str | None
    method: str

    def __bool__(self) -> bool:
        return self.same

    def to_dict(self) -> dict[str, Any]:
        """The record that ``crosspose verify --format json`` prints."""
        return asdict(self)
