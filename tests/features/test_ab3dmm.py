import itertools

import numpy as np
import pytest

from crosspose import Gallery, Recognizer
from crosspose._files import bundled_arrays
from crosspose.descriptors import lbp_histograms, lpq_codes
from crosspose.features.ab3dmm import DESCRIPTORS, PRESETS
from crosspose.illumination import METHODS
from crosspose.morphable import RenderedPerson, fit_image
from crosspose.morphable.views import matching_view


def fitted(face, **options):
    return fit_image(face.head.pixels, face.head.landmarks, **{"shape_prior": 80} | options)


@pytest.mark.parametrize("options", [{}, {"normalizer": "TT", "descriptor": "lbp"}])
def test_names_turned_faces_from_a_gallery(tmp_path, photo_of, options):
    with Gallery(tmp_path / "g.db", recognizer=Recognizer("ab3dmm", **options)) as gallery:
        for seed in range(5):
            gallery.enroll(str(seed), photo_of(seed))
        found = [gallery.identify(photo_of(seed, 25))[0].candidates[0].name for seed in range(5)]
    assert found == list("01234")


def test_the_score_is_the_chi_squared_distance_of_the_papers_stages(photo_of):
    recognizer = Recognizer("ab3dmm", preset="paper", normalizer="dog", descriptor="lbp")
    faces = [recognizer.face(photo_of(seed, yaw)) for seed, yaw in ((0, 0), (1, 25))]
    a, b = lbp_histograms([matching_view(fitted(face, normalizer="dog")).pixels for face in faces])
    distance = np.sum((a - b) ** 2 / np.maximum(a + b, 1e-30))
    assert recognizer.verify(*faces).score == pytest.approx(1 - distance / 98, abs=1e-4)


def test_each_block_counts_as_far_as_the_probe_shows_it(photo_of):
    def blocks(image):  # 136 x 114 codes part evenly
        return image.reshape(2, 68, 2, 57).swapaxes(1, 2).reshape(4, -1)

    recognizer = Recognizer("ab3dmm", grid=2, surround=9, shape_prior=30, threshold=0.5)
    faces = [recognizer.face(photo_of(seed, yaw)) for seed, yaw in ((0, 0), (1, 40))]
    views = [matching_view(fitted(face, shape_prior=30), surround=9) for face in faces]
    a, b = (
        np.array([np.bincount(c, minlength=256) / c.size for c in blocks(lpq_codes(view.pixels))])
        for view in views
    )
    distances = np.sum((a - b) ** 2 / np.maximum(a + b, 1e-30), axis=1)
    expected = 1 - np.average(distances, weights=blocks(views[1].visibility[3:-3, 3:-3]).sum(1)) / 2
    assert abs(expected - (1 - distances.mean() / 2)) > 1e-3
    extractor = recognizer._method.extractor
    known, probe = extractor.extract([face.head for face in faces])
    found = extractor.compare(probe, np.array([known.template, probe.template] * 20))
    assert found == pytest.approx([expected, 1] * 20, abs=1e-4)


def test_the_backdrop_hardly_changes_the_score():
    person, scores = RenderedPerson(0), {}
    for preset in "paper", "legacy":
        recognizer, points = (
            Recognizer("ab3dmm", preset=preset),
            person.landmarks(person.camera(40)),
        )
        faces = [recognizer.face(person.photo(40, background=[b] * 3), points) for b in (20, 255)]
        scores[preset] = recognizer.verify(*faces).score
    assert 1 - scores["paper"] < 0.7 * (1 - scores["legacy"])


def test_only_a_presets_own_settings_have_a_threshold():
    for options in itertools.product(PRESETS, METHODS, DESCRIPTORS):
        assert 0.3 < bundled_arrays("features", "ab3dmm.npz")["/".join(options)] < 1
    assert Recognizer("ab3dmm", surround=6.5).key == Recognizer("ab3dmm").key
    assert Recognizer("ab3dmm", surround=6.5).threshold == Recognizer("ab3dmm").threshold
    assert Recognizer("ab3dmm", grid=5).threshold is None


def test_a_trained_recogniser_is_saved_with_its_model(tmp_path, photo_of):
    people = [[Recognizer().face(photo_of(seed, yaw)) for yaw in (0, 25)] for seed in range(5)]
    trained = Recognizer.train(people, "ab3dmm", normalizer="web")
    trained.save(tmp_path / "r.npz")
    loaded, bundled = Recognizer.load(tmp_path / "r.npz"), Recognizer("ab3dmm", normalizer="web")
    assert loaded.key == trained.key != bundled.key
    assert loaded.verify(*people[0]) == trained.verify(*people[0]) != bundled.verify(*people[0])
    assert sum(bool(loaded.verify(people[0][0], other[1])) for other in people[1:]) == 0
    with pytest.raises(ValueError, match="two or more"):
        Recognizer.train(people[:1], "ab3dmm")


@pytest.mark.parametrize(
    "name",
    [
        "normalizer",
        "descriptor",
        "normaliser",
        "preset",
        "grid",
        "surround",
        "shape_prior",
        "weighted",
    ],
)
def test_bad_options_are_refused(name):
    with pytest.raises((ValueError, TypeError), match=name):
        Recognizer("ab3dmm", **{name: "best"})


@pytest.mark.parametrize("options", [{"preset": "legacy"}, {"normalizer": "tt"}])
def test_a_setting_that_would_do_nothing_is_refused(options):
    with pytest.raises(ValueError, match="surround"):
        Recognizer("ab3dmm", surround=9, **options)
