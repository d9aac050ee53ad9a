import numpy as np
import pytest

from crosspose import Gallery, Recognizer
from crosspose.descriptors import lbp_histograms
from crosspose.morphable import fit_image, normalize_pose_and_light


@pytest.mark.parametrize("options", [{}, {"normalizer": "TT", "descriptor": "lbp"}])
def test_names_turned_faces_from_a_gallery(tmp_path, photo_of, options):
    with Gallery(tmp_path / "g.db", recognizer=Recognizer("ab3dmm", **options)) as gallery:
        for seed in range(5):
            gallery.enroll(str(seed), photo_of(seed))
        found = [gallery.identify(photo_of(seed, 25))[0].candidates[0].name for seed in range(5)]
    assert found == list("01234")


def test_the_score_is_the_chi_squared_distance_of_the_papers_stages(photo_of):
    recognizer = Recognizer("ab3dmm", normalizer="dog", descriptor="lbp")
    faces = [recognizer.face(photo_of(seed, yaw)) for seed, yaw in ((0, 0), (1, 25))]
    fits = [fit_image(f.head.pixels, f.head.landmarks, normalizer="dog") for f in faces]
    a, b = lbp_histograms([normalize_pose_and_light(fit).pixels for fit in fits])
    distance = np.sum((a - b) ** 2 / np.maximum(a + b, 1e-30))
    assert recognizer.verify(*faces).score == pytest.approx(1 - distance / 98, abs=1e-4)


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


@pytest.mark.parametrize("name", ["normalizer", "descriptor", "normaliser"])
def test_bad_options_are_refused(name):
    with pytest.raises((ValueError, TypeError), match=name):
        Recognizer("ab3dmm", **{name: "best"})
