"""A gallery in one SQLite file.

No connection outlives a call, so threads, forks, other processes and a file that has been replaced
need no more care.
"""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path

from crosspose.errors import GalleryError
from crosspose.gallery.database import (
    BLOCK_BITS,
    FORMAT_VERSION,
    INDEXES,
    ONE_TRY,
    PATIENCE,
    TABLES,
    Row,
    patiently,
)

_APPLICATION_ID = int.from_bytes(b"Xpos", "big")
_TYPES = {"id": "INTEGER PRIMARY KEY AUTOINCREMENT", "blob": "BLOB"}
_NEW_COLUMNS = {"source": "BLOB", "box": "TEXT", "added": "REAL", "metadata": "TEXT"}  # in format 2
_FIRST_CACHES = "vectors", "templates", "codes"  # they have no checksums
_EDITED = "UPDATE state SET edition = random()"
# Not left to the foreign keys, which other programs seldom switch on.
_TRIGGERS = (
    f"""CREATE TRIGGER face_added AFTER INSERT ON faces BEGIN
        DELETE FROM blocks WHERE number = new.id >> {BLOCK_BITS};
        {_EDITED} WHERE new.id < (SELECT max(id) FROM faces); END""",
    f"""CREATE TRIGGER face_changed AFTER UPDATE ON faces BEGIN
        DELETE FROM blocks WHERE number IN (old.id >> {BLOCK_BITS}, new.id >> {BLOCK_BITS});
        {_EDITED}; END""",
    f"""CREATE TRIGGER face_removed AFTER DELETE ON faces BEGIN
        DELETE FROM blocks WHERE number = old.id >> {BLOCK_BITS};
        DELETE FROM vectors WHERE face = old.id; DELETE FROM templates WHERE face = old.id;
        {_EDITED}; END""",
)
_PROBLEMS = {
    "file is not a database": "it is not a crosspose gallery",
    "database disk image is malformed": "it is damaged or cut short",
}
_rewriting = threading.Lock()  # SQLite has one temporary folder for the whole process
_thread = threading.local()


class _Connection(sqlite3.Connection):
    def stream(self, query: str) -> Iterator[Row]:
        return self.execute(query)

    def insert(self, table: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
        places = ", ".join("?" * len(columns))
        self.executemany(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({places})", rows)

    def last_id(self, table: str) -> int:
        query = "SELECT coalesce(max(seq), 0) FROM main.sqlite_sequence WHERE name = ?"
        return self.execute(query, [table]).fetchone()[0]

    def set_last_id(self, table: str, last: int) -> None:
        self.execute("DELETE FROM sqlite_sequence WHERE name = ?", [table])
        self.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", [table, last])

    def pragma(self, name: str) -> object:
        return (self.execute(f"PRAGMA {name}").fetchone() or [None])[0]


class SqliteFile:
    def __init__(self, path: Path, create: bool) -> None:
        self.label = str(path)
        self._location = path.resolve()  # the working directory may change
        if path.is_dir():
            raise GalleryError(f"{path} is a folder, not a gallery file")
        if create:
            self._create()
        with self.transaction() as db:
            size = db.execute("SELECT * FROM pragma_page_count, pragma_page_size").fetchone()
            # In WAL mode the newest pages may lie in another file.
            if (
                db.pragma("journal_mode") != "wal"
                and self._location.stat().st_size < size[0] * size[1]
            ):
                raise GalleryError(f"{self.label} is damaged: its end is missing")

    @contextmanager
    def transaction(self, write: bool = False, patience: float = PATIENCE) -> Iterator[_Connection]:
        with self._transaction(write, patience) as db:
            if self._version(db) < FORMAT_VERSION:
                if write:
                    _require_writable(db)
                    raise GalleryError(f"{self.label} is in format 1: open it again to upgrade it")
                _thread.held = None  # the views are for this transaction alone
                self._show_as_current(db)
            yield db

    @contextmanager
    def connected(self) -> Iterator[None]:
        with self._connection() as db:
            _thread.held = self, db
            try:
                yield
            finally:
                _thread.held = None

    def is_outdated(self) -> bool:
        with self._transaction() as db:
            return self._version(db) < FORMAT_VERSION

    def is_writable(self) -> bool:
        with suppress(GalleryError), self._transaction(write=True) as db:
            _require_writable(db)
            db.execute("ROLLBACK")
            return True
        return False

    @contextmanager
    def upgrading(self) -> Iterator[_Connection | None]:
        """The transaction that brings format 1 up to date; `None` if another process just has."""
        with self._transaction(write=True) as db:
            if outdated := self._version(db) < FORMAT_VERSION:
                for table in _FIRST_CACHES:
                    db.execute(f"DROP TABLE IF EXISTS {table}")
                for column, kind in _NEW_COLUMNS.items():
                    db.execute(f"ALTER TABLE faces ADD COLUMN {column} {kind}")
                _make_tables(db)
            yield db if outdated else None

    def scrub(self) -> None:
        """Deleted rows are zeroed, but SQLite leaves old copies behind when it moves a row."""
        with _rewriting, self._connection() as db:
            with _temporary_files_in(db, self._location.parent):
                self._patiently(db, "VACUUM")

            def empty_the_log() -> None:
                if db.pragma("wal_checkpoint(TRUNCATE)"):
                    raise sqlite3.OperationalError("database is locked")

            patiently(empty_the_log, _is_locked, self.label)

    def close(self) -> None:
        pass

    def _create(self) -> None:
        try:
            with suppress(FileExistsError):
                os.close(os.open(self._location, os.O_CREAT | os.O_EXCL, 0o600))
            if self._location.stat().st_size:
                return
            if self._location.is_file():
                self._location.chmod(0o600)
        except OSError as error:
            raise GalleryError(f"cannot create {self.label}: {error.strerror}") from error
        with self._transaction(write=True) as db:
            if not db.execute("SELECT 1 FROM sqlite_master").fetchone():  # or another process won
                _make_tables(db)
                db.execute("CREATE UNIQUE INDEX faces_by_name ON faces (name, digest)")

    def _version(self, db: _Connection) -> int:
        if db.pragma("application_id") != _APPLICATION_ID:
            raise GalleryError(f"{self.label} is not a crosspose gallery")
        if (version := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
            raise GalleryError(f"{self.label} has format version {version}: upgrade crosspose")
        return version

    def _show_as_current(self, db: _Connection) -> None:
        """Temporary views and tables, which hide the file's own, let format 1 be read in place."""
        own = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
        for table in TABLES.keys() - own.difference(_FIRST_CACHES):
            db.execute(f"CREATE TEMP TABLE {table} ({TABLES[table].format(**_TYPES)})")
        columns = ", ".join(f"NULL AS {column}" for column in _NEW_COLUMNS)
        db.execute(f"CREATE TEMP VIEW faces AS SELECT *, {columns} FROM main.faces")
        looks = []
        for suffix in "", "-wal":
            with suppress(OSError):
                file = Path(f"{self._location}{suffix}").stat()
                looks += [file.st_ino, file.st_size, file.st_mtime_ns] * bool(file.st_size)
        db.execute(f"CREATE TEMP VIEW state AS SELECT {hash(tuple(looks))} AS edition")

    @contextmanager
    def _transaction(
        self, write: bool = False, patience: float = PATIENCE
    ) -> Iterator[_Connection]:
        with self._connection() as db:
            self._patiently(db, "BEGIN IMMEDIATE" if write else "BEGIN", patience)
            try:
                self._patiently(db, "SELECT 1 FROM sqlite_master LIMIT 1", patience)  # a read lock
                yield db
                if db.in_transaction:
                    self._patiently(db, "COMMIT", patience)
            finally:
                db.rollback()

    def _patiently(self, db: _Connection, statement: str, patience: float = PATIENCE) -> None:
        patiently(partial(db.execute, statement), _is_locked, self.label, patience)

    @contextmanager
    def _connection(self) -> Iterator[_Connection]:
        owner, held = getattr(_thread, "held", None) or (None, None)
        try:
            with nullcontext(held) if held and owner is self else closing(self._connect()) as db:
                yield db
        except sqlite3.Error as error:
            if not self._location.exists():
                raise GalleryError(f"there is no gallery at {self.label}") from error
            problem = _PROBLEMS.get(str(error), str(error))
            raise GalleryError(f"cannot use {self.label}: {problem}") from error

    def _connect(self) -> _Connection:
        address = f"{self._location.as_uri()}?mode=rw"  # never creates; read-only if it must be
        db = sqlite3.connect(address, ONE_TRY, uri=True, isolation_level=None, factory=_Connection)
        for setting in "foreign_keys = ON", "secure_delete = ON", "temp_store = MEMORY":
            db.pragma(setting)
        return db


def _make_tables(db: _Connection) -> None:
    for table, columns in TABLES.items():
        db.execute(f"CREATE TABLE IF NOT EXISTS {table} ({columns.format(**_TYPES)})")
    for statement in (
        "CREATE TABLE state AS SELECT random() AS edition",
        "CREATE INDEX faces_by_id ON faces (id, name, digest)",  # far smaller than their rows
        *INDEXES,
        *_TRIGGERS,
        f"PRAGMA application_id = {_APPLICATION_ID}",
        f"PRAGMA user_version = {FORMAT_VERSION}",
    ):
        db.execute(statement)


def _is_locked(error: Exception) -> bool:
    return isinstance(error, sqlite3.OperationalError) and str(error) == "database is locked"


def _require_writable(db: _Connection) -> None:
    db.pragma(f"application_id = {_APPLICATION_ID}")


@contextmanager
def _temporary_files_in(db: _Connection, folder: Path) -> Iterator[None]:
    """VACUUM copies the whole file. If the folder cannot be named, the copy stays in memory."""

    def choose(path: object) -> None:
        db.pragma("temp_store_directory = '{}'".format(str(path).replace("'", "''")))

    former = db.pragma("temp_store_directory") or ""
    try:
        with suppress(UnicodeError):
            choose(folder)
        if db.pragma("temp_store_directory") == str(folder):
            db.pragma("temp_store = FILE")
        yield
    finally:
        choose(former)
