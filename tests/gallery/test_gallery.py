"""What a gallery does on either store."""

import io
import json
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from itertools import count, islice

import numpy as np
import pytest
from PIL import Image

from crosspose import (
    ConflictError,
    FaceError,
    Gallery,
    GalleryError,
    ImageError,
    NotEnrolledError,
    Recognizer,
)
from crosspose.gallery import cache, templates
from crosspose.images import encode_image
from crosspose.morphable import RenderedPerson
from galleries import NAMES, query

pytestmark = pytest.mark.usefixtures("several_threads")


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


def test_an_empty_gallery_and_an_empty_picture(new_address, photo_of):
    gallery = Gallery(new_address())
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


def test_names_stay_text(new_address, photo_of):
    gallery = Gallery(new_address())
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
        "%s ?",
        "".join(chr(0x20000 + n * 7919 % 40000) for n in range(1000)),
    ]
    for name in [*names, "Jose\u0301", "A\u00a0 B"]:
        gallery.enroll(name, face, force=True)
    assert list(gallery.people().items()) == [(name, 1) for name in sorted(names)]
    assert gallery.remove("%", "Jose\u0301") == 2
    for name in "", " ", "a\nb", "\x1b[31m", 7, None, "\udce9":
        with pytest.raises(ValueError, match="name"):
            gallery.enroll(name, face)


def test_an_unknown_name_removes_nobody(path):
    with pytest.raises(NotEnrolledError, match="'ada'"):
        Gallery(path).remove("Bob", "ada")
    assert list(Gallery(path).people()) == NAMES


def test_changes_by_others_are_seen(path, photo_of):
    reader, writer = Gallery(path), Gallery(path)
    assert reader.identify(photo_of(1, 20))[0].name == "Bob"
    writer.remove("Bob")
    writer.enroll("Robert", photo_of(1))
    assert reader.identify(photo_of(1, 20)) == Gallery(path).identify(photo_of(1, 20))
    assert reader.identify(photo_of(1, 20))[0].name == "Robert"


def test_reindexing_resumes_and_gives_what_enrolling_gave(path, photo_of, monkeypatch):
    expected, calls = Gallery(path).identify(photo_of(0, 20)), []
    query(path, "UPDATE templates SET recognizer = 'older'")
    monkeypatch.setattr(templates, "_SAVE_EVERY", 1)

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Gallery(path, progress=interrupt).load()
    for _ in range(2):
        gallery = Gallery(path, progress=lambda *call: calls.append(call))
        assert gallery.identify(photo_of(0, 20)) == expected
    assert calls == [(1, 2), (2, 2)]


def test_the_cache_is_bounded(path, photo_of, monkeypatch):
    query(path, "UPDATE templates SET recognizer = 'older'")
    monkeypatch.setattr(cache, "CACHE_BYTES", 2.5 * query(path, "SELECT size FROM templates")[0][0])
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
    gallery.enroll("ada", photo_of(0), force=True)
    (face,) = gallery.identify(photo_of(0, 10))
    assert face.name is None
    assert face.reason.startswith("both Ada and ada match")


def test_a_method_s_name_is_no_recogniser(path):
    with pytest.raises(ValueError, match="Recognizer"):
        Gallery(path, "ab3dmm")


def test_a_gallery_that_does_not_exist_is_not_made_by_reading(new_address):
    address = new_address()
    for _ in range(2):
        with pytest.raises(GalleryError, match="there is no gallery"):
            Gallery(address, create=False)


def test_a_result_names_its_face_with_the_metadata(path, photo_of):
    gallery, metadata = Gallery(path), {"badge": [7, None], "note": "caf\u00e9 \0 %s '"}
    upload = encode_image(photo_of(0, 40), "PNG")
    assert gallery.enroll("Ada", io.BytesIO(upload), metadata=metadata)
    assert not gallery.enroll("Ada", upload)
    front, turned = gallery.faces("Ada")
    assert (turned.source, turned.metadata) == (sha256(upload).hexdigest(), metadata)
    assert [face.name for face in gallery.faces()] == [*NAMES, "Ada"]
    for yaw, face in (0, front), (42, turned):
        (found,) = gallery.identify(photo_of(0, yaw))
        assert (found.face_id, found.metadata, found.threshold) == (face.id, face.metadata, 3)
    assert gallery.identify(photo_of(9))[0].face_id is None
    assert gallery.identify(gallery.crop(turned.id))[0].face_id == turned.id


@pytest.mark.parametrize("metadata", [{"a": float("nan")}, {1, 2}, b"x", "x" * 70_000])
def test_metadata_that_json_cannot_hold_is_refused(path, photo_of, metadata):
    with pytest.raises(ValueError, match="metadata"):
        Gallery(path).enroll("Dan", photo_of(3), metadata=metadata)
    assert "Dan" not in Gallery(path)


def test_results_carry_the_pose_and_the_landmarks_and_pickle_small(path):
    person, gallery = RenderedPerson(0), Gallery(path)
    zoomed = Image.fromarray(person.photo(20, 10, -15)).resize((1280, 1280))
    face, (found,) = gallery.recognizer.face(zoomed), gallery.identify(zoomed)
    assert (found.yaw, found.pitch, found.roll) == pytest.approx((20, 10, -15), abs=7)
    expected = 4 * person.landmarks(person.camera(20, 10, -15), 5)
    np.testing.assert_allclose(found.landmarks, expected, atol=25)
    assert 0.5 < found.confidence < 1
    assert json.loads(json.dumps(found.to_dict())) == found.to_dict()
    assert gallery.identify(face) == [found]
    assert len(pickle.dumps(found)) < 1000
    assert len(pickled := pickle.dumps(face)) < face.head.pixels.nbytes + 10_000
    assert gallery.identify(pickle.loads(pickled)) == [found]


def test_one_face_is_removed_and_its_id_is_never_used_again(path, photo_of):
    gallery = Gallery(path)
    gallery.enroll("Ada", photo_of(0, 20))
    first, last = (face.id for face in gallery.faces("Ada"))
    with pytest.raises(NotEnrolledError, match="id 99"):
        gallery.remove_faces(last, 99)
    assert gallery.remove_faces(last) == 1
    gallery.enroll("Ada", photo_of(0, -20))
    assert [face.id for face in gallery.faces("Ada")] == [first, last + 1]
    assert gallery.remove_faces(first, last + 1) == 2
    assert gallery.identify(photo_of(0))[0].name is None
    for call in lambda: gallery.faces("Ada"), lambda: gallery.crop(first):
        with pytest.raises(NotEnrolledError):
            call()


def test_renaming_and_merging(path, photo_of):
    reader, gallery = Gallery(path), Gallery(path)
    reader.load()
    for yaw in 0, 20:
        gallery.enroll("A. L.", photo_of(0, yaw), force=True)
    with pytest.raises(ConflictError, match="merge"):
        gallery.rename("A. L.", "Ada")
    with pytest.raises(NotEnrolledError):
        gallery.rename("Dan", "Ada", merge=True)
    assert gallery.rename("A. L.", "Ada", merge=True) == 1  # the other photo is there already
    assert gallery.rename("Ada", "Ada") == gallery.rename("Ada", "Augusta") == 2
    assert [face.id for face in gallery.faces("Augusta")] == [1, 5]
    assert reader.identify(photo_of(0, 10))[0].name == "Augusta"


@pytest.mark.parametrize(
    ("statement", "name"),
    [
        ("UPDATE faces SET name = 'Robert' WHERE name = 'Bob'", "Robert"),
        ("UPDATE faces SET name = 'Ada' WHERE name = 'Bob'", "Ada"),
        ("DELETE FROM faces WHERE name = 'Bob'", None),
        ("DELETE FROM faces", None),
    ],
)
def test_a_change_by_sql_is_seen_at_the_next_call(path, photo_of, recognizer, statement, name):
    gallery, probe = Gallery(path, recognizer), recognizer.face(photo_of(1, 10))
    assert gallery.identify(probe)[0].name == "Bob"
    query(path, statement)
    assert gallery.identify(probe)[0].name == name
    assert gallery.identify(probe) == Gallery(path, recognizer).identify(probe)
    assert query(path, "SELECT face FROM templates WHERE face NOT IN (SELECT id FROM faces)") == []


@pytest.mark.parametrize("table", ["vectors", "templates"])
@pytest.mark.parametrize("damage", ["zeroed", "random", "short", "another's"])
@pytest.mark.usefixtures("every_pass")
def test_a_damaged_template_is_made_again(path, photo_of, recognizers, table, damage):
    sface, probe = recognizers["sface"], recognizers["sface"].face(photo_of(1, 10))
    (open_one := Gallery(path, sface)).load()
    expected = [Gallery(path, each).identify(probe) for each in recognizers.values()]
    rows = f"SELECT data, checksum FROM {table} ORDER BY face"
    other, (data, checksum), _ = sound = query(path, rows)
    row = {
        "zeroed": (bytes(len(data)), checksum),
        "random": (np.random.default_rng(0).bytes(len(data)), checksum),
        "short": (data[:-4], checksum),
        "another's": other,
    }[damage]
    for gallery, wanted in zip(
        [open_one, *(Gallery(path, each) for each in recognizers.values())],
        [expected[0], *expected],
        strict=True,
    ):
        query(path, f"UPDATE {table} SET data = ?, checksum = ? WHERE face = 2", *row)
        assert gallery.identify(probe) == wanted
        if gallery.recognizer is sface:
            assert query(path, rows) == sound


def test_batches_stream_and_go_on_past_a_bad_photo(path, photo_of, recognizers, tmp_path):
    gallery, taken = Gallery(path), count()
    photos = [photo_of(0, 20), b"no picture", tmp_path / "missing.jpg", np.zeros((99, 99))]
    endless = (photos[n % 4] for n in taken)
    named, unreadable, missing, faceless = islice(gallery.identify_many(endless, 2), 4)
    assert (named, faceless) == (gallery.identify(photos[0], 2), [])
    assert (type(unreadable), type(missing)) == (ImageError, FileNotFoundError)
    vector, *errors = islice(recognizers["sface"].embed_many(iter(photos)), 4)
    assert vector.tolist() == recognizers["sface"].embed(photos[0]).tolist()
    assert list(map(type, errors)) == [ImageError, FileNotFoundError, FaceError]
    with pytest.raises(ValueError, match="not one str"):
        gallery.identify_many("ada.jpg")

    batch = [("Dan", photo_of(3), 7), ("Dan", photos[1]), ("Dan", photo_of(3)), ("", photos[0])]
    results = gallery.enroll_many(iter([*batch, ("Ada", photo_of(0))]), report=(told := []).append)
    assert told == results
    assert [(r.name, r.face_id, r.added, type(r.error)) for r in results] == [
        ("Dan", 4, True, type(None)),
        ("Dan", None, False, ImageError),
        ("Dan", 4, False, type(None)),
        ("", None, False, ValueError),
        ("Ada", 1, False, type(None)),
    ]
    assert gallery.faces("Dan")[0].metadata == 7


def test_a_copy_is_whole_and_never_overwrites(path, new_address, photo_of, tmp_path):
    gallery, probe = Gallery(path), photo_of(2, 20)
    gallery.enroll_many([("Dan", photo_of(3), {"a": 1}), ("Eve", photo_of(4))])
    gallery.remove("Bob", "Eve")
    query(path, "INSERT INTO thresholds VALUES ('edges', ?, 3.25)", gallery.recognizer.key)
    query(path, "INSERT INTO growth VALUES ('edges', 3, 0.01, 1)")
    assert gallery.copy_to(tmp_path / "between.db") == 3
    Gallery(tmp_path / "between.db").copy_to(last := new_address())
    copy = Gallery(last, progress=lambda *_: pytest.fail("the cache was not copied"))
    assert (copy.faces(), copy.threshold) == (gallery.faces(), 3.25)
    assert copy.identify(probe) == gallery.identify(probe)
    copy.enroll("Fay", photo_of(5))
    assert copy.faces("Fay")[0].id == 6
    for target in last, path:
        with pytest.raises(GalleryError, match="faces already"):
            gallery.copy_to(target)
    assert len(copy.faces()) == 4


def test_a_batch_s_source_may_reuse_its_buffer_and_close_its_files(path, photo_of):
    def stream():
        frame, note = photo_of(0).copy(), {}
        for seed in 4, 5, 6:
            frame[:], note["seed"] = photo_of(seed), seed
            yield f"P{seed}", frame, note

    def files():
        for _, frame, _ in stream():
            with io.BytesIO(encode_image(frame, "PNG")) as file:
                yield file
                with Image.open(file) as image:
                    yield image

    (gallery := Gallery(path)).enroll_many(stream())
    names = ["P4", "P5", "P6"]
    assert [gallery.faces(name)[0].metadata["seed"] for name in names] == [4, 5, 6]
    assert [gallery.identify(photo_of(seed))[0].name for seed in (4, 5, 6)] == names
    assert [f.name for (f,) in gallery.identify_many(frame for _, frame, _ in stream())] == names
    assert [f.name for (f,) in gallery.identify_many(files())] == sorted(names * 2)


def test_metadata_is_replaced_on_request_and_survives_a_merge(path, photo_of):
    gallery = Gallery(path)
    gallery.enroll("Eve", photo_of(4))
    gallery.enroll("E.", photo_of(4), metadata="é" * 20_000, force=True)
    assert not gallery.enroll("E.", photo_of(4), metadata=7)
    assert not gallery.enroll("E.", photo_of(4))
    gallery.set_metadata(kept := gallery.faces("Eve")[0].id, 8)
    with pytest.raises(ConflictError, match="different metadata"):
        gallery.rename("E.", "Eve", merge=True)
    gallery.set_metadata(kept, None)
    gallery.rename("E.", "Eve", merge=True)
    assert [(face.id, face.metadata) for face in gallery.faces("Eve")] == [(kept, 7)]
    with pytest.raises(NotEnrolledError):
        gallery.set_metadata(kept + 1, 1)


def test_a_copy_never_gives_a_removed_face_s_id_to_another(path, tmp_path):
    (gallery := Gallery(path)).copy_to(other := tmp_path / "other.db")
    gallery.remove(*gallery.people())
    with pytest.raises(GalleryError, match="had"):
        Gallery(other).copy_to(path)
