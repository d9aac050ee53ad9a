"""A gallery of more people than are shortlisted, searched by vectors and then re-ranked."""

import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from crosspose import Gallery, Recognizer
from crosspose.gallery import index, store
from crosspose.morphable import RenderedPerson

PEOPLE = 24


def enrol(gallery, name, seed, yaw=0):
    person = RenderedPerson(seed)
    gallery.enroll(name, person.photo(yaw), person.landmarks(person.camera(yaw), 468))


def query(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement).fetchall()


@pytest.fixture(scope="module")
def enrolled(tmp_path_factory, recognizers):
    gallery = Gallery(path := tmp_path_factory.mktemp("large") / "crowd.db", recognizers["sface"])
    for seed in range(PEOPLE):
        enrol(gallery, f"P{seed}", seed)
    return path


@pytest.fixture
def path(enrolled, tmp_path, network):
    return shutil.copy(enrolled, tmp_path / "crowd.db")


def test_only_the_reranked_are_made_from_their_crops(path, photo_of, monkeypatch):
    expected, made, plain = Gallery(path).identify(photo_of(5, 30)), [], index.packed_templates
    query(path, "DELETE FROM templates")
    monkeypatch.setattr(index, "packed_templates", lambda *a: made.append(1) or plain(*a))
    assert Gallery(path).identify(photo_of(5, 30)) == expected
    assert 1 <= len(made) <= 3


def test_the_edge_field_adds_to_a_match_from_one_sitting(path, photo_of, monkeypatch):
    (fused,) = Gallery(path).identify(photo_of(5, 30))
    monkeypatch.setattr(index, "_edge_templates", lambda *_: {})
    (alone,) = Gallery(path).identify(photo_of(5, 30))
    assert fused.name == alone.name == "P5"
    assert fused.candidates[0].score > alone.candidates[0].score + 0.5


def test_a_person_with_many_photos_leaves_room_for_others(path, photo_of):
    gallery = Gallery(path)
    for yaw in range(-24, 25, 2):
        enrol(gallery, "P5", 5, yaw)
    (found,) = gallery.identify(photo_of(5, 31), 1000)
    assert (found.name, len(dict(found.candidates))) == ("P5", PEOPLE)


def test_an_open_gallery_follows_changes(path, photo_of):
    reader, writer, probe = Gallery(path), Gallery(path), Recognizer().face(photo_of(99, 25))
    steps = [
        (lambda: None, None),
        (lambda: enrol(writer, "New", 99), "New"),
        (lambda: writer.remove("P0", "P1"), "New"),
        (lambda: [enrol(writer, "Next", 98), writer.remove("New")], None),
        (lambda: [enrol(writer, "Again", 99), enrol(writer, "Last", 97)], "Again"),
    ]
    for change, name in steps:
        change()
        assert reader.identify(probe) == Gallery(path).identify(probe)
        assert reader.identify(probe)[0].name == name


def test_a_change_is_seen_at_once_in_a_file_that_had_been_quiet(path, photo_of, monkeypatch):
    monkeypatch.setattr(store, "_SETTLED", 0.05)
    monkeypatch.setattr(store, "_TRUSTED", 1000)
    reader = Gallery(path)
    time.sleep(0.06)
    assert reader.identify(photo_of(5, 30))[0].name == "P5"
    Gallery(path).remove("P5")
    time.sleep(0.06)
    assert reader.identify(photo_of(5, 30))[0].name is None


def test_a_face_keeps_two_vectors_and_loses_them_with_its_person(path):
    ((vector,),) = query(path, "SELECT data FROM vectors JOIN faces ON id = face WHERE name = 'P7'")
    assert vector[100:148] in path.read_bytes()
    Gallery(path).remove("P7")
    assert vector[100:148] not in path.read_bytes()
    for row in 40, 50:
        Gallery(path, Recognizer("embedding", function=lambda crop, row=row: crop[row])).load()
    assert query(path, "SELECT count(*) FROM vectors") == [(2 * (PEOPLE - 1),)]
