"""What a recogniser needs to know of a gallery, and what it answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from crosspose._arrays import Array
from crosspose.scoring.decision import Candidate


@dataclass(frozen=True, eq=False)
class Enrolled:
    """Row i of ``templates`` is a face of ``names[owners[i]]``.

    ``handicaps`` are the rule's for each person. ``edge_templates`` fetches the re-ranker's
    templates of a few rows, by row; it leaves out a face that has just been removed.
    """

    names: Sequence[str]
    owners: Array
    handicaps: Array
    templates: Array
    edge_templates: Callable[[list[int]], dict[int, Array]]


@dataclass(frozen=True)
class Identification:
    """One face of a photo. If ``name`` is ``None``, ``reason`` says why.

    ``method`` is the one that scored it: the default is ``"sface"`` or ``"edges"``.
    """

    name: str | None
    reason: str | None
    candidates: list[Candidate]
    box: tuple[int, int, int, int]
    yaw: float
    method: str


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
