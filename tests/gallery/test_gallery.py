import multiprocessing
import pickle
import shutil
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from crosspose import FaceError, Gallery, GalleryError, Recognizer
from crosspose.gallery import index, store
from crosspose.morphable import RenderedPerson

NAMES = ["Ada", "Bob", "Cleo"]


@pytest.fixture(scope="module")
def enrolled(tmp_path_factory, photo_of):
    path = tmp_path_factory.mktemp("gallery") / "staff.db"
    with Gallery(path) as gallery:
        for seed, name in enumerate(NAMES):
            gallery.enroll(name, photo_of(seed))
    return path


@pytest.fixture
def path(enrolled, tmp_path):
    return shutil.copy(enrolled, tmp_path / "staff #1 100%.db")


def query(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement).fetchall()


def test_turned_faces_get_their_names_and_a_stranger_none(path, photo_of):
    gallery = Gallery(path)
    for seed, name in enumerate([*NAMES, None]):
        (face,) = gallery.identify(photo_of(seed, -35), top=2)
        assert face.name == name
        assert (face.reason is None) == (name is not None)
        assert len(face.candidates) == 2
        assert face.candidates[0].score > face.candidates[1].score
        assert face.yaw == pytest.approx(-35, abs=8)


def test_a_person_is_one_candidate_with_their_best_photo(path, photo_of):
    gallery, probe = Gallery(path), photo_of(0, 45)
    before = gallery.identify(probe)[0].candidates
    assert gallery.enroll("Ada", photo_of(0, 40))
    assert not gallery.enroll(" Ada ", photo_of(0, 40))
    after = gallery.identify(probe)[0].candidates
    assert gallery.people() == {"Ada": 2, "Bob": 1, "Cleo": 1}
    assert after[0].score > before[0].score
    assert [name for name, _ in after] == [name for name, _ in before]


def test_an_empty_gallery_and_an_empty_picture(tmp_path, photo_of):
    gallery = Gallery(tmp_path / "new.db")
    (face,) = gallery.identify(photo_of(0))
    assert (face.name, face.reason, face.candidates) == (None, "the gallery is empty", [])
    assert gallery.identify(np.zeros((99, 99))) == []
    with pytest.raises(FaceError, match="no face"):
        gallery.enroll("Ada", np.zeros((99, 99)))


@pytest.mark.parametrize("count", [4, 5, 68, 468])
def test_given_landmarks_replace_the_detector(path, photo_of, count):
    person, gallery = RenderedPerson(4), Gallery(path)
    gallery.enroll("Dan", photo_of(4), person.landmarks(person.camera(), count))
    (face,) = gallery.identify(
        photo_of(4, 20), landmarks=person.landmarks(person.camera(20), count)
    )
    assert face.name == "Dan"
    np.testing.assert_allclose(face.box, gallery.identify(photo_of(4, 20))[0].box, atol=20)


def test_two_faces_are_refused_unless_one_is_chosen(path, photo_of):
    gallery, small = Gallery(path), np.pad(photo_of(6, 0, 0, 0, 240), [(40, 40), (0, 0), (0, 0)])
    pair = np.hstack([small, photo_of(5)])
    for face, message in (None, "2 faces"), (2, "no face 2"):
        with pytest.raises(FaceError, match=message):
            gallery.enroll("Eve", pair, face=face)
    gallery.enroll("Eve", pair, face=1)
    assert [face.name for face in gallery.identify(pair)] == [None, "Eve"]
    assert gallery.identify(photo_of(6, 20))[0].name == "Eve"


def test_a_tiny_face_is_neither_enrolled_nor_named(path, photo_of):
    gallery, tiny = Gallery(path), Image.fromarray(photo_of(0)).reduce(5)
    (face,) = gallery.identify(tiny)
    assert (face.name, face.reason) == (None, "the face is too small")
    with pytest.raises(FaceError, match="too small"):
        gallery.enroll("Ada", tiny)


def test_names_stay_text(tmp_path, photo_of):
    gallery = Gallery(tmp_path / "names.db")
    face = gallery.recognizer.face(photo_of(0))
    names = [
        "007",
        "7",
        "123456789012345678",
        "1e3",
        "O'Neil",
        "=1+1",
        "A B",
        "%",
        "Jos\u00e9",
        "김",
    ]
    for name in [*names, "Jose\u0301", "A\u00a0 B"]:
        gallery.enroll(name, face)
    assert gallery.people() == dict.fromkeys(names, 1)
    assert gallery.remove("%", "Jose\u0301") == 2
    for name in "", " ", "a\nb", "\x1b[31m", 7, None, "\udce9":
        with pytest.raises(ValueError, match="name"):
            gallery.enroll(name, face)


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
    fresh.enroll("Ada", photo_of(0))
    fresh.enroll("Cleo", photo_of(2))
    for reopened in gallery, Gallery(path):
        assert reopened.identify(photo_of(7, 20)) == fresh.identify(photo_of(7, 20))


def test_an_unknown_name_removes_nobody(path):
    with pytest.raises(GalleryError, match="'ada'"):
        Gallery(path).remove("Bob", "ada")
    assert list(Gallery(path).people()) == NAMES


def test_changes_by_others_are_seen(path, photo_of):
    reader, writer = Gallery(path), Gallery(path)
    assert reader.identify(photo_of(1, 20))[0].name == "Bob"
    writer.remove("Bob")
    writer.enroll("Robert", photo_of(1))
    assert reader.identify(photo_of(1, 20)) == Gallery(path).identify(photo_of(1, 20))
    assert reader.identify(photo_of(1, 20))[0].name == "Robert"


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


def test_reindexing_resumes_and_gives_what_enrolling_gave(path, photo_of, monkeypatch):
    expected, calls = Gallery(path).identify(photo_of(0, 20)), []
    query(path, "UPDATE templates SET recognizer = 'older', data = x'00'")
    monkeypatch.setattr(index, "_SAVE_EVERY", 1)

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Gallery(path, progress=interrupt).load()
    for _ in range(2):
        gallery = Gallery(path, progress=lambda *call: calls.append(call))
        assert gallery.identify(photo_of(0, 20)) == expected
    assert calls == [(1, 2), (2, 2)]


def test_a_file_that_cannot_be_written_is_indexed_in_memory(path, photo_of):
    query(path, "DELETE FROM templates")
    content = bytearray(path.read_bytes())
    content[18] = 3  # SQLite opens such a file read-only, even for root
    path.write_bytes(content)
    assert Gallery(path).identify(photo_of(2, 20))[0].name == "Cleo"
    with pytest.raises(GalleryError, match="readonly"):
        Gallery(path).enroll("Dan", photo_of(3))
    assert path.read_bytes() == content


def test_the_cache_is_bounded(path, photo_of, monkeypatch):
    query(path, "UPDATE templates SET recognizer = 'older'")
    monkeypatch.setattr(store, "CACHE_BYTES", 2.5 * query(path, "SELECT size FROM templates")[0][0])
    assert Gallery(path).identify(photo_of(2, 20))[0].name == "Cleo"
    assert (
        query(path, "SELECT recognizer FROM templates")
        == [(Recognizer()._method.extractor.key,)] * 2
    )


def test_a_damaged_crop_names_its_person(path):
    query(path, "DELETE FROM templates")
    query(path, "UPDATE faces SET crop = substr(crop, 1, 5000) WHERE name = 'Bob'")
    with pytest.raises(GalleryError, match="Bob"):
        Gallery(path).load()
    Gallery(path).remove("Bob")
    Gallery(path).load()


def test_threads_share_a_gallery(path, photo_of):
    gallery, probes = Gallery(path), [photo_of(seed % 4, 20) for seed in range(16)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(gallery.identify, probes)) == list(map(gallery.identify, probes))


@pytest.mark.parametrize("start", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_worker_processes_give_the_serial_result(path, photo_of, start):
    gallery, probes = Gallery(path), [photo_of(seed, 20) for seed in range(2)]
    expected = list(map(gallery.identify, probes))
    with multiprocessing.get_context(start).Pool(2) as pool:
        assert pool.map_async(gallery.identify, probes).get(120) == expected
    assert pickle.loads(pickle.dumps(gallery)).identify(probes[0]) == expected[0]


def test_someone_under_two_names_is_told_so(path, photo_of):
    gallery = Gallery(path)
    gallery.enroll("ada", photo_of(0))
    (face,) = gallery.identify(photo_of(0, 10))
    assert face.name is None
    assert face.reason.startswith("both Ada and ada match")


def test_a_method_s_name_is_no_recogniser(path):
    with pytest.raises(ValueError, match="Recognizer"):
        Gallery(path, "ab3dmm")
