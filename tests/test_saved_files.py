"""Files of every released format version must keep opening. Never regenerate `formats/`.

The gallery and the model show rendered people.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from crosspose import Gallery, Recognizer
from crosspose.gallery import index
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


def test_cached_templates_are_not_stale(gallery_path, photo_of):
    """If this fails, templates have changed: raise the matcher's revision."""
    cached = Gallery(gallery_path).identify(photo_of(0, 20))[0].candidates[0].score
    with closing(sqlite3.connect(gallery_path)) as db, db:
        db.execute("DELETE FROM templates")
    fresh = Gallery(gallery_path).identify(photo_of(0, 20))[0].candidates[0].score
    assert fresh == pytest.approx(cached, rel=0.01)


def test_cached_codes_are_not_stale(tmp_path, monkeypatch):
    """If this fails, codes have changed: raise the matcher's revision."""
    path, codes = shutil.copy(FORMATS / "gallery-1-codes.sqlite", tmp_path), []
    monkeypatch.setattr(index, "EXHAUSTIVE_LIMIT", 0)
    for _ in "cached", "fresh":
        Gallery(path).load()
        with closing(sqlite3.connect(path)) as db, db:
            rows = db.execute("SELECT data FROM codes WHERE recognizer = ?", [Recognizer().key])
            codes.append(np.unpackbits(np.frombuffer(rows.fetchone()[0], np.uint8)))
            db.execute("DELETE FROM codes")
    assert np.mean(codes[0] == codes[1]) > 0.99


def test_recognizer_1(photo_of):
    recognizer = Recognizer.load(FORMATS / "recognizer-1.npz")
    assert recognizer.threshold == 4
    assert recognizer.verify(photo_of(0), photo_of(0, 20))
    assert not recognizer.verify(photo_of(1), photo_of(0, 20))


def test_model_1():
    model = MorphableModel.load(FORMATS / "model-1.npz")
    assert (len(model.basis), model.albedo.texture([1]).shape) == (2, (32, 32, 3))
    points = Camera(yaw=25).project(model.landmark_map(68).blend(model.mean))
    assert fit(points, model).camera.yaw == pytest.approx(25, abs=0.1)
