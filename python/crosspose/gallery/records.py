"""What a gallery tells of its faces, and of an attempt to add one."""

from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from crosspose.faces.face import Box


@dataclass(frozen=True)
class EnrolledFace:
    """Its ``id`` survives renaming, merging and copying, and is never given to another face.

    ``source`` is the photo's SHA-256 in hexadecimal, ``box`` the face's place in it, and ``added``
    a POSIX time. A face from a format-1 file has none of the three.
    """

    id: int
    name: str
    source: str | None
    box: Box | None
    added: float | None
    metadata: Any

    def to_dict(self) -> dict[str, Any]:
        """The record that ``crosspose list --faces --format json`` prints."""
        added = self.added and datetime.fromtimestamp(self.added, timezone.utc)
        return vars(self) | {
            "box": self.box and list(self.box),
            "added": added.isoformat(timespec="seconds") if added else None,
        }


@dataclass(frozen=True, slots=True)
class ScannedFace:
    """A face at ``box`` in the photo at ``path``.

    ``cluster`` is ``None`` for a face in no group, and ``name`` for someone who is not enrolled.
    Only a search gives a ``score``: the best with the faces that were sought.
    """

    id: int
    path: str
    box: Box
    cluster: int | None
    name: str | None
    score: float | None = None

    def to_dict(self) -> dict[str, Any]:
        """The JSON record of ``crosspose cluster`` or, with a score, of ``crosspose search``."""
        place = {"path": self.path, "box": list(self.box)}
        if self.score is None:
            return place | {"cluster": self.cluster, "name": self.name}
        return place | {"score": round(self.score, 4)}


@dataclass(frozen=True)
class Enrolment:
    """The outcome for one photo, from ``path`` if it has one.

    ``added`` is false if the person had it already, as ``face_id``, or if there is an ``error``.
    """

    name: str
    path: str | None
    face_id: int | None = None
    added: bool = False
    error: Exception | None = None
