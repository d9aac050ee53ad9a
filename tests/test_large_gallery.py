"""The shortlist, with its limit lowered so that a few dozen faces are a large gallery."""

import shutil
import sqlite3
import time
from contextlib import closing

import numpy as np
import pytest

from crosspose import Gallery, Recognizer
from crosspose.gallery import index, store
from crosspose.morphable import Light, RenderedPerson

PEOPLE = 48


def enrol(gallery, name, seed, yaw=0):
    person = RenderedPerson(seed)
    gallery.enroll(name, person.photo(yaw), person.landmarks(person.camera(yaw), 468))


def query(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement).fetchall()


@pytest.fixture(scope="module")
def enrolled(tmp_path_factory):
    gallery = Gallery(path := tmp_path_factory.mktemp("large") / "crowd.db")
    for seed in range(PEOPLE):
        enrol(gallery, f"P{seed}", seed)
    return path


@pytest.fixture
def path(enrolled, tmp_path, monkeypatch):
    monkeypatch.setattr(index, "EXHAUSTIVE_LIMIT", PEOPLE - 1)
    return shutil.copy(enrolled, tmp_path / "crowd.db")


def exhaustive(path, monkeypatch, *arguments):
    with monkeypatch.context() as patched:
        patched.setattr(index, "EXHAUSTIVE_LIMIT", 10**6)
        return Gallery(path).identify(*arguments)


@pytest.mark.parametrize(("seed", "yaw"), [(3, 0), (11, -40), (29, 70), (47, -85), (PEOPLE, 20)])
@pytest.mark.parametrize("mirrored", [False, True])
def test_the_answer_is_the_exhaustive_one(path, monkeypatch, seed, yaw, mirrored):
    photo = RenderedPerson(seed).photo(yaw, 10, light=Light(40, 20, 0.3))
    face = Recognizer().face(photo[:, ::-1] if mirrored else photo)
    (found,), (expected,) = Gallery(path).identify(face), exhaustive(path, monkeypatch, face)
    assert found.name == expected.name
    assert found.name == (f"P{seed}" if seed < PEOPLE else None) or mirrored
    assert found.candidates[0].score == pytest.approx(expected.candidates[0].score, 0.1, 0.3)


def test_only_the_shortlist_is_made_from_its_crops(path, photo_of, monkeypatch):
    expected, made = Gallery(path).identify(photo_of(5, 30)), []
    query(path, "DELETE FROM templates")
    plain = Recognizer.stored_template
    monkeypatch.setattr(Recognizer, "stored_template", lambda *a: made.append(1) or plain(*a))
    assert Gallery(path).identify(photo_of(5, 30)) == expected
    assert len(made) == 9


def test_asking_for_everyone_scores_everyone(path, photo_of, monkeypatch):
    found = Gallery(path).identify(photo_of(5, 30), 1000)
    assert len(found[0].candidates) == PEOPLE
    assert found == exhaustive(path, monkeypatch, photo_of(5, 30), 1000)


def test_a_person_with_many_photos_leaves_room_for_rivals(path, photo_of, monkeypatch):
    gallery = Gallery(path)
    for yaw in range(-24, 25, 2):
        enrol(gallery, "P5", 5, yaw)
    (found,) = gallery.identify(photo_of(5, 31), 20)
    (expected,) = exhaustive(path, monkeypatch, photo_of(5, 31))
    assert len({name for name, _ in found.candidates}) == 20
    assert found.candidates[0] == ("P5", pytest.approx(expected.candidates[0].score, 0.1))


def test_an_open_gallery_follows_changes_across_the_limit(path, photo_of):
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


def test_a_file_from_before_codes_gains_them(path, photo_of):
    expected, calls = Gallery(path).identify(photo_of(5, 30)), []
    query(path, "DROP TABLE codes")
    for _ in range(2):
        gallery = Gallery(path, progress=lambda *call: calls.append(call))
        assert gallery.identify(photo_of(5, 30)) == expected
    assert calls == [(done + 1, PEOPLE) for done in range(PEOPLE)]


def test_a_face_keeps_two_codes_and_loses_them_with_its_person(path):
    for cutoff in 4, 5:
        Gallery(path, Recognizer(cutoff=cutoff)).load()
    assert query(path, "SELECT count(*) FROM codes") == [(2 * PEOPLE,)]
    ((code,), _) = query(path, "SELECT data FROM codes JOIN faces ON id = face WHERE name = 'P7'")
    assert code[1000:1048] in path.read_bytes()
    Gallery(path).remove("P7")
    assert code[1000:1048] not in path.read_bytes()


def test_calibration_agrees_with_the_exhaustive_one(path, monkeypatch):
    found = Gallery(path).calibrate(false_accepts=0.2).threshold
    monkeypatch.setattr(index, "EXHAUSTIVE_LIMIT", 10**6)
    np.testing.assert_allclose(
        found, Gallery(path).calibrate(false_accepts=0.2).threshold, atol=0.3
    )


def test_misnamed_photos_do_not_set_the_threshold(path, photo_of):
    gallery = Gallery(path)
    faces = [gallery.recognizer.face(photo_of(seed, 20)) for seed in range(24)]
    with pytest.raises(ValueError, match=r"'p(\d+)' scores .* as 'P\1'"):
        gallery.calibrate([(f"p{seed}", face) for seed, face in enumerate(faces)], 0.3)
    assert gallery.threshold == Recognizer().threshold
    with pytest.warns(UserWarning, match="'slip' scores .* as 'P0'"):
        pairs = [(f"P{seed}" if seed else "slip", face) for seed, face in enumerate(faces)]
        assert gallery.calibrate(pairs, 0.3).threshold < 4
