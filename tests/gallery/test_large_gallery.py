"""A gallery of more people than are shortlisted, searched by vectors and then re-ranked."""

import numpy as np
import pytest

from crosspose import Gallery, Recognizer
from crosspose.gallery import templates
from crosspose.morphable import RenderedPerson
from galleries import query

PEOPLE = 24


def enrol(gallery, name, seed, yaw=0):
    person = RenderedPerson(seed)
    gallery.enroll(name, person.photo(yaw), person.landmarks(person.camera(yaw), 468), force=True)


@pytest.fixture(scope="module")
def enrolled(tmp_path_factory, recognizers):
    gallery = Gallery(path := tmp_path_factory.mktemp("large") / "crowd.db", recognizers["sface"])
    for seed in range(PEOPLE):
        enrol(gallery, f"P{seed}", seed)
    return path


@pytest.fixture
def path(enrolled, new_address, network):
    Gallery(enrolled).copy_to(address := new_address())
    return address


def test_only_the_reranked_are_made_from_their_crops(path, photo_of, monkeypatch):
    expected, made, plain = Gallery(path).identify(photo_of(5, 30)), [], templates.packed_templates
    query(path, "DELETE FROM templates")
    monkeypatch.setattr(templates, "packed_templates", lambda *a: made.append(1) or plain(*a))
    assert Gallery(path).identify(photo_of(5, 30)) == expected
    assert 1 <= len(made) <= 3


def test_the_edge_field_adds_to_a_match_from_one_sitting(path, photo_of, monkeypatch):
    (fused,) = Gallery(path).identify(photo_of(5, 30))
    monkeypatch.setattr(templates.Templates, "for_reranking", lambda *_: {})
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


def test_an_open_gallery_reads_only_what_was_added(path, photo_of, monkeypatch):
    (gallery := Gallery(path)).load()
    read, plain = [], gallery._store.entries
    monkeypatch.setattr(gallery._store, "entries", lambda *a: read.extend(plain(*a)) or plain(*a))
    enrol(Gallery(path), "New", 99)
    enrol(gallery, "P3", 3, 20)
    assert gallery.identify(photo_of(99, 25))[0].name == "New"
    assert [entry.name for entry in read] == ["New", "P3"]


def test_a_face_keeps_four_vectors_and_loses_them_with_its_person(path):
    Gallery(path).remove("P7")
    for row in range(40, 80, 10):
        last = Recognizer("embedding", function=lambda crop, row=row: np.ravel(crop[row]))
        Gallery(path, last).load()
    counts = dict(query(path, "SELECT recognizer, count(*) FROM vectors GROUP BY recognizer"))
    assert list(counts.values()) == [PEOPLE - 1] * 4
    assert Recognizer()._method.extractor.key not in counts
