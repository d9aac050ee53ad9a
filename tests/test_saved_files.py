"""Files of every released format version must keep opening. Never regenerate `formats/`.

The gallery and the model show rendered people.
"""

import shutil
import sqlite3
import warnings
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from crosspose import Gallery, Recognizer
from crosspose.morphable import Camera, MorphableModel, fit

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


def test_gallery_1_loses_its_sign_codes(tmp_path, photo_of):
    gallery = Gallery(path := shutil.copy(FORMATS / "gallery-1-codes.sqlite", tmp_path))
    assert len(gallery.identify(photo_of(0))[0].candidates) == len(gallery.people()) > 0
    with closing(sqlite3.connect(path)) as db:
        assert not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'codes'").fetchone()


def test_cached_templates_are_not_stale(tmp_path, photo_of, recognizer):
    """If this fails, templates have changed: raise the revision in the extractor's key."""
    path, keys, scores = shutil.copy(FORMATS / "gallery-1-vectors.sqlite", tmp_path), [], []
    for _ in "cached", "fresh":
        scores.append(Gallery(path, recognizer).identify(photo_of(0, 20))[0].candidates[0].score)
        with closing(sqlite3.connect(path)) as db, db:
            keys.append(db.execute("SELECT count(*) FROM templates").fetchone())
            db.execute("DELETE FROM templates"), db.execute("DELETE FROM vectors")
    assert keys[0] == keys[1]
    assert scores[1] == pytest.approx(scores[0], rel=0.02)


def test_old_calibrations_hold_where_scores_are_the_same(tmp_path):
    path = shutil.copy(FORMATS / "gallery-1-calibrated.sqlite", tmp_path)
    assert Gallery(path, Recognizer("ab3dmm")).threshold == 0.625
    assert Gallery(path, Recognizer("nc")).threshold == 0.75
    with pytest.warns(UserWarning, match="calibrate again"):
        assert Gallery(path).threshold == Recognizer().threshold
    Gallery(path).reset_threshold()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert Gallery(path).threshold == Recognizer().threshold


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
