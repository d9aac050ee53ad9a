import json
import shutil

import numpy as np
import pytest
from PIL import Image
from scipy.stats import binom

from crosspose import Gallery, Recognizer
from crosspose.scoring.calibration import Growth, Trial, calibrated


def trials(scores):
    return [Trial(str(number % 20), score, None) for number, score in enumerate(scores)]


@pytest.mark.parametrize(("count", "rate"), [(299, 0.01), (1000, 0.01), (40, 0.2), (50_000, 0.05)])
def test_the_threshold_is_the_lowest_that_a_binomial_test_allows(count, rate):
    scores = np.random.default_rng(0).normal(size=count)
    errors = (scores >= calibrated(trials(scores), rate).threshold).sum()
    assert binom.cdf(errors, count, rate) <= 0.05 < binom.cdf(errors + 1, count, rate)


def test_too_few_photos_or_people_are_named():
    with pytest.raises(ValueError, match=r"needs 299, and these 50 support only 5\.9%"):
        calibrated(trials(range(50)), 0.01)
    with pytest.raises(ValueError, match="too few people"):
        calibrated([Trial("Ada", score, None) for score in range(999)], 0.01)


@pytest.fixture(scope="module")
def prepared(tmp_path_factory, photo_of):
    folder = tmp_path_factory.mktemp("calibration")
    (folder / "new").mkdir()
    for seed in range(20, 32):
        Gallery(folder / "g.db").enroll(str(seed), photo_of(seed, 0))
        Image.fromarray(photo_of(seed, 20)).save(folder / "new" / f"{seed}.png")
    return folder


@pytest.fixture
def folder(prepared, tmp_path):
    return shutil.copytree(prepared, tmp_path / "work")


def test_the_command_stores_a_threshold_that_keeps_strangers_out(folder, command):
    default = Recognizer().threshold
    assert "too few photos" in command("calibrate", "g.db", "new", cwd=folder, status=2).stderr
    assert Gallery(folder / "g.db").threshold == default

    assert "100.0%" in command("calibrate", "g.db", "new", "--far", 0.25, cwd=folder).stdout
    threshold = Gallery(folder / "g.db").threshold
    assert threshold != default
    assert Gallery(folder / "g.db", Recognizer(threshold=9)).threshold == 9
    command("remove", "g.db", "20", cwd=folder)
    run = command("identify", "g.db", "new/20.png", "--format", "json", cwd=folder)
    assert json.loads(run.stdout)["name"] is None

    command("calibrate", "g.db", "--reset", cwd=folder)
    assert Gallery(folder / "g.db").threshold == default


def test_a_threshold_serves_only_the_recogniser_that_it_was_made_for(folder, caplog):
    result = Gallery(folder / "g.db").calibrate(false_accepts=0.25)
    assert (result.photos, result.people, result.true_accepts) == (12, 12, None)
    other = Recognizer(impostor_model=[[0.2, 0, 0], [0.02, 0, 0]])
    assert Gallery(folder / "g.db", other).threshold == other.threshold
    assert "calibrate again" in caplog.text


def test_photos_may_come_as_a_mapping(folder):
    photos = {path.stem: path for path in (folder / "new").iterdir()}
    assert Gallery(folder / "g.db").calibrate(photos, 0.25).true_accepts == 1


@pytest.mark.parametrize(("first", "grown"), [(1, 50), (2, 100), (12, 1200), (400, 4001)])
def test_a_calibration_of_raw_scores_keeps_its_rate_as_the_gallery_grows(first, grown):
    scores = 0.1 + 0.07 * np.random.default_rng(0).standard_normal((3000, grown), np.float32)
    tops = np.sort(scores[:, :first], axis=1)[:, ::-1].tolist()
    made = [
        Trial(str(n), top[0], None, "", top[0] - top[1] if top[1:] else None)
        for n, top in enumerate(tops)
    ]
    threshold, growth = calibrated(made, 0.05).threshold, Growth.of(made, first, 0.05)
    assert growth.rise(first, None) == 0
    assert (scores.max(axis=1) >= threshold).mean() > 0.25
    assert 0.002 < (scores.max(axis=1) >= threshold + growth.rise(grown, None)).mean() < 0.06


def test_misnamed_photos_do_not_set_the_threshold(folder):
    gallery, photos = Gallery(folder / "g.db"), sorted((folder / "new").iterdir())
    with pytest.raises(ValueError, match=r"'p(\d+)' scores .* as '\1'"):
        gallery.calibrate([(f"p{path.stem}", path) for path in photos], 0.3)
    assert gallery.threshold == Recognizer().threshold
