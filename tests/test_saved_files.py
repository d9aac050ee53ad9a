"""Files of every released format version must keep opening. Never regenerate `formats/`.

The gallery and the model show rendered people.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from crosspose import Gallery, GalleryError, Recognizer
from crosspose.gallery import migration
from crosspose.gallery.store import Calibrated
from crosspose.images import load_image
from crosspose.morphable import Camera, MorphableModel, RenderedPerson, fit
from crosspose.scoring.calibration import Growth
from galleries import make_read_only, query

FORMATS = Path(__file__).parent / "formats"


@pytest.fixture
def gallery_path(tmp_path):
    return shutil.copy(FORMATS / "gallery-1.sqlite", tmp_path / "g.db")


@pytest.mark.parametrize("method", ["default", "ab3dmm"])
def test_gallery_1_serves_any_method_without_its_photos(gallery_path, photo_of, method):
    gallery = Gallery(gallery_path, Recognizer(method))
    assert gallery.people() == {"007": 1, "José": 1}
    found = [gallery.identify(photo_of(seed, 20))[0].candidates[0].name for seed in (0, 1)]
    assert found == ["José", "007"]


def test_gallery_1_gains_the_network_without_its_photos(gallery_path, photo_of, network):
    found = [Gallery(gallery_path).identify(photo_of(seed, 20))[0] for seed in range(3)]
    assert [(face.name, face.method) for face in found] == [
        (n, "sface") for n in ("José", "007", None)
    ]


@pytest.mark.parametrize("fixture", sorted(FORMATS.glob("gallery-1*")), ids=lambda path: path.stem)
@pytest.mark.parametrize("way", ["upgraded", "read-only", "copied from read-only"])
def test_every_gallery_1_opens_with_all_its_faces(fixture, way, tmp_path):
    path = shutil.copy(fixture, tmp_path / "g.db")
    faces = query(path, "SELECT id, name FROM faces ORDER BY id")
    thresholds = query(path, "SELECT * FROM thresholds")
    content = make_read_only(path) if way != "upgraded" else None
    gallery = Gallery(path)
    if way == "copied from read-only":
        gallery.copy_to(tmp_path / "new.db")
        gallery = Gallery(tmp_path / "new.db")
    assert [(face.id, face.name) for face in gallery.faces()] == faces
    for face, name in faces:
        assert gallery.identify(gallery.crop(face))[0].candidates[0].name == name
    assert query(Path(gallery._store.label), "SELECT * FROM thresholds") == thresholds
    if way == "read-only":
        with pytest.raises(GalleryError, match="readonly"):
            gallery.remove(faces[0][1])
    else:
        assert gallery.remove_faces(faces[0][0]) == 1
    assert path.read_bytes() == content if content else query(path, "PRAGMA user_version") == [(2,)]


@pytest.mark.parametrize("way", ["upgraded", "copied from read-only"])
def test_gallery_1_loses_its_neighbours_faces(tmp_path, way):
    path = shutil.copy(FORMATS / "gallery-1-neighbours.sqlite", tmp_path / "g.db")
    old = [crop for (crop,) in query(path, "SELECT crop FROM faces ORDER BY id")]
    if way != "upgraded":
        make_read_only(path)
        Gallery(path).copy_to(path := tmp_path / "new.db")
    gallery = Gallery(path)
    for face, (jpeg, side) in enumerate(zip(old, (np.s_[-50:], np.s_[:50]), strict=True), 1):
        before, after = (p[:, side].astype(int) for p in (load_image(jpeg), gallery.crop(face)))
        assert np.abs(np.diff(after, axis=0)).max() < 10 < np.abs(np.diff(before, axis=0)).max() / 4
        assert not any(jpeg[at : at + 48] in path.read_bytes() for at in range(2000, 9000, 500))


def test_an_upgrade_that_is_stopped_leaves_format_1_whole(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    path = shutil.copy(FORMATS / "gallery-1-neighbours.sqlite", tmp_path / "g.db")
    monkeypatch.setattr(migration, "note_erasure", interrupt)
    with pytest.raises(KeyboardInterrupt):
        Gallery(path)
    assert path.read_bytes() == (FORMATS / "gallery-1-neighbours.sqlite").read_bytes()


def test_gallery_1_with_a_damaged_crop_is_upgraded_so_that_it_can_go(gallery_path, photo_of):
    query(gallery_path, "UPDATE faces SET crop = substr(crop, 1, 999) WHERE name = '007'")
    assert Gallery(gallery_path).remove("007") == 1
    assert Gallery(gallery_path).identify(photo_of(0, 20))[0].name == "José"


def test_gallery_2(tmp_path, photo_of, recognizer):
    """If the scores differ, templates have changed: raise the revision in the extractor's key."""
    path = shutil.copy(FORMATS / "gallery-2.sqlite", tmp_path / "g.db")
    faces = Gallery(path).faces()
    assert [(f.id, f.name, f.metadata) for f in faces] == [
        (1, "José", {"badge": 7}),
        (3, "007", None),
    ]
    assert all(len(face.source) == 64 and face.box and face.added for face in faces)
    (cached,) = Gallery(path, recognizer).identify(photo_of(0, 20))
    query(path, "DELETE FROM templates"), query(path, "DELETE FROM vectors")
    (fresh,) = Gallery(path, recognizer).identify(photo_of(0, 20))
    assert fresh.face_id == cached.face_id == 1
    assert fresh.candidates[0].score == pytest.approx(cached.candidates[0].score, rel=0.02)


def test_old_calibrations_hold_where_scores_are_the_same(tmp_path, caplog):
    path = shutil.copy(FORMATS / "gallery-1-calibrated.sqlite", tmp_path)
    assert Gallery(path, Recognizer("ab3dmm", preset="legacy")).threshold == 0.625
    assert Gallery(path, Recognizer("nc")).threshold == 0.75
    for _ in "calibrated", "reset":
        assert Gallery(path).threshold == Recognizer().threshold
        assert caplog.text.count("calibrate again") == 1
        Gallery(path).reset_threshold()


@pytest.mark.parametrize("preset", ["tuned", "paper"])
def test_ab3dmm_does_not_take_a_calibration_of_its_legacy_scores(tmp_path, caplog, preset):
    first = shutil.copy(FORMATS / "gallery-1-calibrated.sqlite", tmp_path)
    second, old = tmp_path / "g.db", Recognizer.load(FORMATS / "recognizer-2-ab3dmm.npz")
    Gallery(second, old)._thresholds.set(Calibrated(old.key, 0.625, Growth(1, 0.01, 0.01)))
    assert Gallery(second, old).threshold == pytest.approx(0.625, abs=0.01)
    new = Recognizer("ab3dmm", preset=preset)
    assert [Gallery(path, new).threshold for path in (first, second)] == [new.threshold] * 2
    assert caplog.text.count("calibrate again") == 2


@pytest.mark.parametrize(
    ("method", "key", "threshold", "scores"),
    [
        ("ab3dmm", "ce5c835ced3e58e72fe46a30f2afe588", 0.6099, [0.7144, 0.5555]),
        ("admcls", "72b93148003285b8e189253d2820fd9b", 0.9049, [0.8809, -0.3021]),
        ("pls", "b998f7801c96538153addf234a093a4b", 0.6617, [-0.3572, -0.2679]),
    ],
)
def test_the_papers_recognizers_2_keep_their_keys_and_scores(
    tmp_path, method, key, threshold, scores
):
    original = Recognizer.load(FORMATS / f"recognizer-2-{method}.npz")
    original.save(tmp_path / "again.npz")
    known, *probes = (
        original.face(person.photo(yaw), person.landmarks(person.camera(yaw)))
        for person, yaw in zip(map(RenderedPerson, (0, 0, 1)), (0, 30, 30), strict=True)
    )
    for recognizer in original, Recognizer.load(tmp_path / "again.npz"):
        assert (recognizer.key, round(recognizer.threshold, 4)) == (key, threshold)
        found = [recognizer.verify(known, probe).score for probe in probes]
        assert found == pytest.approx(scores, abs=3e-3)


def test_crops_that_do_not_fit_a_saved_space_are_refused():
    with pytest.raises(ValueError, match="does not fit the projectors"):
        Recognizer.load(FORMATS / "recognizer-2-pls.npz", heights="100+200")


def test_embedding_1_keeps_its_crop_and_refuses_another_function(photo_of):
    def thumbnail(pixels):
        small = np.asarray(Image.fromarray(pixels).resize((6, 6)), float)
        return np.sign(small - small.mean())

    recognizer = Recognizer.load(FORMATS / "recognizer-1-embedding.npz", function=thumbnail)
    face = recognizer.face(photo_of(0))
    assert np.sign(recognizer.embed(face)).tolist() == thumbnail(face.head.pixels).ravel().tolist()
    assert recognizer.verify(face, face)
    with pytest.raises(ValueError, match="another function"):
        Recognizer.load(FORMATS / "recognizer-1-embedding.npz", function=np.ravel)


def test_recognizer_2(photo_of):
    recognizer = Recognizer.load(FORMATS / "recognizer-2.npz")
    assert (recognizer.method, recognizer.threshold) == ("nc", 0.5)
    assert recognizer.verify(photo_of(0), photo_of(0)).score == pytest.approx(1)


def test_recognizer_1(photo_of):
    recognizer = Recognizer.load(FORMATS / "recognizer-1.npz")
    assert (recognizer.method, recognizer.threshold) == ("edges", 4)
    assert recognizer.verify(photo_of(0), photo_of(0, 20))
    assert not recognizer.verify(photo_of(1), photo_of(0, 20))


def test_model_1():
    model = MorphableModel.load(FORMATS / "model-1.npz")
    assert (len(model.basis), model.albedo.texture([1]).shape) == (2, (32, 32, 3))
    points = Camera(yaw=25).project(model.landmark_map(68).blend(model.mean))
    assert fit(points, model).camera.yaw == pytest.approx(25, abs=0.1)
