"""All that a gallery needs of SQLite or PostgreSQL, and the tables that it keeps in either."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol, TypeVar

from crosspose._batches import stop_if_abandoned
from crosspose.errors import GalleryError

Result = TypeVar("Result")
Row = Sequence[Any]

FORMAT_VERSION = 2
BLOCK_BITS = 12  # a block holds the faces whose ids differ only in so many low bits
PATIENCE = 120  # seconds to wait for another's transaction
BRIEF_PATIENCE = 0.5  # for a write that only saves work later
ONE_TRY = 0.2  # seconds in the database's own wait, which is deaf to Ctrl-C
_QUIET_WAIT = 1  # second

_OF_A_FACE = "face BIGINT NOT NULL REFERENCES faces ON DELETE CASCADE"
_OF_A_SCANNED_FACE = "face BIGINT NOT NULL REFERENCES scanned_faces ON DELETE CASCADE"
_CACHED = "recognizer TEXT NOT NULL, checksum BIGINT NOT NULL, data {blob} NOT NULL"
# See docs/file-formats.md. A table follows those that it refers to.
TABLES = {
    "faces": """id {id}, name TEXT NOT NULL, digest {blob} NOT NULL, source {blob}, box TEXT,
        added DOUBLE PRECISION, metadata TEXT, landmarks {blob} NOT NULL, crop {blob} NOT NULL""",
    "thresholds": """method TEXT PRIMARY KEY, recognizer TEXT NOT NULL,
        value DOUBLE PRECISION NOT NULL""",
    "growth": """method TEXT PRIMARY KEY REFERENCES thresholds ON DELETE CASCADE,
        size BIGINT NOT NULL, rate DOUBLE PRECISION NOT NULL, spread DOUBLE PRECISION NOT NULL""",
    "vectors": f"{_OF_A_FACE}, made DOUBLE PRECISION, {_CACHED}, UNIQUE (face, recognizer)",
    "templates": f"{_OF_A_FACE}, size BIGINT NOT NULL, {_CACHED}, UNIQUE (face, recognizer)",
    "blocks": f"number BIGINT NOT NULL, {_CACHED}, UNIQUE (number, recognizer)",
    "scanned_photos": """id {id}, path {blob} NOT NULL, size BIGINT NOT NULL,
        modified BIGINT NOT NULL, min_face DOUBLE PRECISION NOT NULL, source {blob} NOT NULL""",
    "scanned_faces": """id {id}, photo BIGINT NOT NULL REFERENCES scanned_photos ON DELETE CASCADE,
        box TEXT NOT NULL, digest {blob} NOT NULL, landmarks {blob} NOT NULL,
        crop {blob} NOT NULL""",
    "scanned_groups": f"{_OF_A_SCANNED_FACE} UNIQUE, cluster BIGINT, name TEXT",
    "scanned_vectors": f"{_OF_A_SCANNED_FACE}, {_CACHED}, UNIQUE (face, recognizer)",
    "scanned_gaps": "source {blob} NOT NULL, box TEXT NOT NULL, UNIQUE (source, box)",
    "erasures": "mark {blob} PRIMARY KEY, faces BIGINT NOT NULL",
}
INDEXES = (
    "CREATE INDEX faces_by_source ON faces (source)",
    "CREATE INDEX faces_by_digest ON faces (digest)",
    "CREATE INDEX template_sizes ON templates (recognizer, size)",
    "CREATE UNIQUE INDEX scanned_by_path ON scanned_photos (path)",
    "CREATE INDEX scanned_by_source ON scanned_photos (source)",
    "CREATE INDEX scanned_by_photo ON scanned_faces (photo)",
)


class Cursor(Protocol):
    @property
    def rowcount(self) -> int: ...

    @property
    def description(self) -> Any: ...

    def fetchone(self) -> Any: ...

    def fetchall(self) -> list[Any]: ...


class Connection(Protocol):
    """In a transaction. A statement marks each parameter with a question mark."""

    def execute(self, statement: str, parameters: Row = (), /) -> Cursor: ...

    def stream(self, query: str) -> Iterator[Row]:
        """Rows that need not fit in memory."""

    def insert(self, table: str, columns: Sequence[str], rows: Iterable[Row]) -> None: ...

    def last_id(self, table: str) -> int:
        """The highest that was ever given out."""

    def set_last_id(self, table: str, last: int) -> None: ...


class Database(Protocol):
    """Its table ``state`` has one row, whose ``edition`` changes with any edit of ``faces`` but
    an addition at their end. Any such edit, by any program, also deletes what was cached for it.
    """

    label: str  # for messages; it never holds a password

    def transaction(
        self, write: bool = False, patience: float = PATIENCE
    ) -> AbstractContextManager[Connection]:
        """It sees one state throughout, and has the only write lock if it is to ``write``.

        The database's own errors become `GalleryError`.
        """

    def connected(self) -> AbstractContextManager[None]:
        """This thread's next few transactions may share a connection. It holds no lock."""

    def scrub(self) -> None:
        """Destroy what deleted rows have left behind, as far as a client can."""

    def close(self) -> None:
        """Drop idle connections."""


def patiently(
    attempt: Callable[[], Result],
    is_locked: Callable[[Exception], bool],
    label: str,
    patience: float = PATIENCE,
) -> Result:
    """Try again while another program has a lock, and say so once."""
    start, told = time.monotonic(), False
    while True:
        try:
            return attempt()
        except Exception as error:
            if not is_locked(error):
                raise
        if (waited := time.monotonic() - start) >= patience:
            raise GalleryError(f"{label} is still locked by another program after {waited:.0f} s")
        if waited > _QUIET_WAIT and not told:
            told = True
            logging.getLogger("crosspose").warning(
                "waiting up to %d s for %s, which another program has locked", patience, label
            )
        stop_if_abandoned()
        time.sleep(0.001)  # some locks are refused without any wait
