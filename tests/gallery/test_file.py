"""What is particular to a gallery in an SQLite file."""

import os
import resource
import shutil
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from crosspose import Gallery, GalleryError, NotEnrolledError
from crosspose.gallery import sqlite
from crosspose.gallery.database import patiently
from galleries import make_read_only, query


@pytest.fixture
def path(enrolled, tmp_path):
    return shutil.copy(enrolled, tmp_path / "staff #1 100%.db")


def on_disk(folder):
    return b"".join(file.read_bytes() for file in folder.iterdir())


def test_removal_leaves_no_trace(path, photo_of, tmp_path):
    gallery, fresh = Gallery(path), Gallery(tmp_path / "fresh.db")
    gallery.enroll("Zebedee Quill", photo_of(7))
    assert gallery.identify(photo_of(7, 20))[0].name == "Zebedee Quill"
    (blobs,) = query(path, "SELECT crop, landmarks, data FROM faces JOIN templates ON face = id")[
        3:
    ]
    traces = [b"Zebedee", *(blob[len(blob) // 2 :][:48] for blob in blobs)]
    assert all(trace in path.read_bytes() for trace in traces)

    assert gallery.remove("Zebedee Quill", "Bob") == 2
    assert not any(trace in path.read_bytes() for trace in traces)
    assert sorted(tmp_path.iterdir()) == [tmp_path / "fresh.db", path]
    fresh.enroll_many({"Ada": photo_of(0), "Cleo": photo_of(2)})
    for reopened in gallery, Gallery(path):
        assert reopened.identify(photo_of(7, 20)) == fresh.identify(photo_of(7, 20))


def test_the_file_is_private(enrolled):
    assert stat.S_IMODE(enrolled.stat().st_mode) == 0o600


def other_database(path):
    path.unlink()
    query(path, "CREATE TABLE wages (amount)")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:50_000]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-1]), "damaged"),
        (lambda path: path.write_bytes(b"\xff\xd8 a photo" * 99), "not a crosspose gallery"),
        (lambda path: path.write_bytes(b"x"), "not a crosspose gallery"),
        (other_database, "not a crosspose gallery"),
        (lambda path: query(path, "PRAGMA user_version = 999"), "upgrade"),
    ],
)
def test_an_unusable_file_is_named_and_left_alone(path, damage, message):
    damage(path)
    before = path.read_bytes()
    with pytest.raises(GalleryError, match=message):
        Gallery(path)
    assert path.read_bytes() == before


def test_a_file_that_cannot_be_written_is_indexed_in_memory(path, photo_of, recognizer):
    query(path, "DELETE FROM templates")
    content, gallery = make_read_only(path), Gallery(path, recognizer)
    assert gallery.identify(photo_of(2, 20))[0].name == "Cleo"
    with pytest.raises(GalleryError, match="readonly"):
        Gallery(path).enroll("Dan", photo_of(3))
    assert path.read_bytes() == content


@pytest.mark.parametrize("replace", [os.replace, shutil.copyfile])
@pytest.mark.parametrize("history", ["its own", "shared"])
def test_a_replaced_file_is_seen_at_the_next_call(path, photo_of, tmp_path, replace, history):
    other = tmp_path / "other.db"
    if history == "shared":
        shutil.copy(path, other)
    else:
        Gallery(other).enroll_many(
            zip(["Ada", "Bob", "Cleo"], map(photo_of, range(3)), strict=True)
        )
    (gallery := Gallery(path)).enroll_many({"Dan": photo_of(3), "Fay": photo_of(5)})
    Gallery(other).enroll_many({"Eve": photo_of(4), "Fay": photo_of(5)})
    assert gallery.identify(photo_of(3, 10))[0].name == "Dan"
    replace(other, path)
    assert [gallery.identify(photo_of(seed, 10))[0].name for seed in (3, 4)] == [None, "Eve"]
    path.unlink()
    with pytest.raises(GalleryError, match="there is no gallery"):
        gallery.identify(photo_of(4))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_removal_writes_only_in_the_gallery_s_folder(path, monkeypatch, tmp_path):
    query(path, "CREATE TABLE ballast AS SELECT randomblob(20000000)")  # past SQLite's cache
    plain, opened = sqlite.SqliteFile._patiently, set()

    def files():
        links = (Path(f"/proc/self/fd/{n}") for n in os.listdir("/proc/self/fd"))  # noqa: PTH208
        return {link.readlink() for link in links if link.exists()}

    def watched(self, db, *arguments):
        db.set_progress_handler(lambda: opened.update(files()), 5)
        plain(self, db, *arguments)

    before = files()
    monkeypatch.setattr(sqlite.SqliteFile, "_patiently", watched)
    Gallery(path).remove("Bob")
    written = {file for file in opened - before if file.parts[:2] != ("/", "proc")}
    assert {file.parent for file in written} == {tmp_path}
    assert any(file.name.endswith("(deleted)") for file in written)  # VACUUM's copy
    assert query(path, "PRAGMA temp_store_directory") == []


def test_a_file_that_another_program_holds_in_wal_mode(path, photo_of, tmp_path, monkeypatch):
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("PRAGMA journal_mode = WAL")
        other.execute("SELECT * FROM faces").fetchall()
        for seed, name in (7, "Zebedee"), (8, "Quentin"):
            Gallery(path).enroll(name, photo_of(seed))
        assert Gallery(path).identify(photo_of(7, 20))[0].name == "Zebedee"
        assert b"Zebedee" in Path(f"{path}-wal").read_bytes()
        Gallery(path).remove("Zebedee")
        assert b"Zebedee" not in on_disk(tmp_path)

        other.execute("BEGIN")
        other.execute("SELECT * FROM faces").fetchall()
        monkeypatch.setattr(sqlite, "patiently", lambda *a: patiently(*a[:3], 0.3))
        with pytest.raises(GalleryError, match=r"not yet erased.*locked"):
            Gallery(path).remove("Quentin")
        other.execute("COMMIT")
        assert Gallery(path).remove("Quentin") == 1
        assert b"Quentin" not in on_disk(tmp_path)


def test_a_removal_that_met_a_full_disk_can_be_run_again(path, photo_of):
    query(path, "CREATE TABLE ballast AS SELECT randomblob(5000000)")
    line = [sys.executable, "-m", "crosspose", "remove", path, "Bob"]
    full = subprocess.run(
        line,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000,) * 2),
    )
    assert (full.returncode, "Run the same removal again" in full.stderr) == (2, True)
    assert Gallery(path).identify(photo_of(1))[0].name is None
    with pytest.raises(NotEnrolledError):
        Gallery(path).remove("Rob")
    assert Gallery(path).remove("Bob") == 1
    assert query(path, "PRAGMA freelist_count") == [(0,)]
    with pytest.raises(NotEnrolledError):
        Gallery(path).remove("Bob")
