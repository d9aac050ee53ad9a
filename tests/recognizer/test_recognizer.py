import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageFilter
from scipy.spatial.distance import cosine

from crosspose import FaceError, Gallery, ModelError, Recognizer
from crosspose.morphable import RenderedPerson


def test_verify_tells_people_apart_in_either_order(photo_of):
    recognizer = Recognizer()
    same = recognizer.verify(photo_of(0), photo_of(0, 30))
    assert same
    assert same == recognizer.verify(photo_of(0, 30), photo_of(0))
    different = recognizer.verify(photo_of(0), photo_of(1, 30))
    assert not different
    assert different.score < different.threshold < same.score
    assert not Recognizer(threshold=same.score + 0.01).verify(photo_of(0), photo_of(0, 30))


def test_a_mirrored_selfie_scores_nearly_as_well(photo_of):
    recognizer, photo = Recognizer(), photo_of(2, 15)
    plain, mirrored = (recognizer.verify(photo_of(2), p).score for p in (photo, photo[:, ::-1]))
    assert mirrored > 0.8 * plain > recognizer.threshold


def test_every_form_of_a_picture_gives_one_result(photo_of, tmp_path):
    photo, recognizer = photo_of(0, 30), Recognizer()
    Image.fromarray(photo).save(tmp_path / "a.png")
    forms = photo, photo / 255, Image.fromarray(photo), tmp_path / "a.png"
    assert len({recognizer.verify(photo_of(0), form) for form in forms}) == 1


def test_a_large_photo_keeps_a_small_crop(photo_of):
    recognizer = Recognizer()
    face = recognizer.face(Image.fromarray(photo_of(0, 30)).resize((3000, 3000)))
    assert max(face.head.pixels.shape) < 300
    expected = np.multiply(recognizer.face(photo_of(0, 30)).box, 3000 / 320)
    np.testing.assert_allclose(face.box, expected, atol=40)
    assert recognizer.verify(photo_of(0), face)


def test_a_saved_recogniser_is_the_same_one(photo_of, tmp_path):
    recognizer = Recognizer("Default", threshold=4.5)
    recognizer.save(tmp_path / "mine.npz")
    loaded, pair = Recognizer.load(tmp_path / "mine.npz"), (photo_of(0), photo_of(0, 30))
    assert loaded.verify(*pair) == recognizer.verify(*pair)
    assert loaded.key == recognizer.key == Recognizer().key


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="method"):
        Recognizer("best")
    with pytest.raises(ValueError, match="threshold"):
        Recognizer(threshold=float("nan"))
    with pytest.raises(TypeError, match="treshold"):
        Recognizer(treshold=1)


def test_naming_a_face_needs_no_heavy_library(tmp_path, photo_of):
    Image.fromarray(photo_of(0)).save(tmp_path / "a.png")
    program = (
        "import sys, crosspose\n"
        "assert 'numpy' not in sys.modules\n"
        "import crosspose.cli\n"
        "assert crosspose.Recognizer().verify('a.png', 'a.png')\n"
        "assert not {'onnx', 'huggingface_hub'} & set(sys.modules)\n"
        "assert not {'scipy', 'sklearn', 'cv2', 'trimesh', 'pywt'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


@pytest.mark.parametrize("yaw", [-90, -70, 75, 88])
def test_a_profile_has_its_yaw_and_its_person(photo_of, yaw):
    recognizer = Recognizer()
    face = recognizer.face(photo_of(1, yaw))
    assert face.yaw == pytest.approx(yaw, abs=12)
    assert np.argmax([recognizer.verify(photo_of(seed), face).score for seed in range(4)]) == 1


def test_a_blurred_face_is_not_guessed_at(photo_of):
    blurred = Image.fromarray(photo_of(0)).filter(ImageFilter.GaussianBlur(3.5))
    assert "blurred" in Recognizer().verify(blurred, blurred).reason


@pytest.mark.parametrize("offset", [0, 190])
def test_landmarks_on_a_blank_picture_match_nobody(offset):
    person, recognizer = RenderedPerson(0), Recognizer()
    face = recognizer.face(np.full((320, 320), 0.5), person.landmarks(person.camera()) + offset)
    result = recognizer.verify(face, face)
    assert not result
    assert np.isfinite(result.score)


@pytest.fixture(scope="module")
def people(photo_of):
    recognizer = Recognizer()
    return [[recognizer.face(photo_of(seed, yaw)) for yaw in (0, 20)] for seed in range(20, 32)]


def thumbnail(pixels):
    small = np.asarray(Image.fromarray(pixels).resize((6, 6)), float)
    return small - small.mean()


def test_an_embedding_alone_scores_by_cosine(photo_of, tmp_path):
    recognizer = Recognizer("embedding", function=thumbnail, threshold=0.9)
    faces = [recognizer.face(photo_of(seed)) for seed in (0, 1)]
    a, b = (thumbnail(face.head.aligned()).ravel() for face in faces)
    assert recognizer.verify(*faces).score == pytest.approx(1 - cosine(a, b), abs=1e-5)

    other = Recognizer("embedding", function=lambda pixels: -thumbnail(pixels), threshold=0.9)
    Gallery(tmp_path / "g.db", other).enroll("Ada", faces[0])
    assert Gallery(tmp_path / "g.db", recognizer).identify(faces[0])[0].name == "Ada"


def test_a_fused_embedding_is_trained_and_saved_without_its_code(people, photo_of, tmp_path):
    fused = Recognizer.train(people, "embedding", function=thumbnail, fusion=2)
    assert fused.verify(photo_of(0), photo_of(0, 20))
    assert not fused.verify(photo_of(0), photo_of(1, 20))
    fused.save(tmp_path / "fused.npz")
    assert Recognizer.load(tmp_path / "fused.npz", function=thumbnail).key == fused.key
    with pytest.raises(ValueError, match="function"):
        Recognizer.load(tmp_path / "fused.npz")
    with pytest.raises(ValueError, match="another function"):
        Recognizer.load(tmp_path / "fused.npz", function=lambda crop: thumbnail(crop[::-1]))
    with pytest.raises(ValueError, match="12 people"):
        Recognizer.train(people[:5])


def test_an_embedding_gets_an_upright_aligned_crop(photo_of):
    recognizer = Recognizer("embedding", function=lambda crop: crop - crop.mean())
    level, leaning = photo_of(0), np.rot90(photo_of(0, 0, 0, 25, 480))
    assert recognizer.embed(level).shape == (112 * 112 * 3,)
    assert recognizer.embed(level) @ recognizer.embed(leaning) > 0.9


def test_an_untrained_embedding_asks_for_a_threshold(photo_of, tmp_path):
    gallery = Gallery(tmp_path / "g.db", recognizer := Recognizer("embedding", function=thumbnail))
    gallery.enroll("Ada", photo_of(0))
    assert gallery.threshold is recognizer.threshold is None
    for call in gallery.identify, lambda photo: recognizer.verify(photo, photo):
        with pytest.raises(ValueError, match="give a threshold"):
            call(photo_of(0))


def test_a_face_that_the_function_fails_on_is_neither_enrolled_nor_named(
    photo_of, tmp_path, caplog
):
    def fussy(crop):
        return thumbnail(crop) if crop.mean() > 80 else None

    gallery = Gallery(tmp_path / "g.db", Recognizer("embedding", function=fussy, threshold=-1))
    dark = photo_of(1) // 4
    with pytest.raises(FaceError, match="no vector"):
        gallery.enroll("Bob", dark)
    gallery.enroll("Ada", photo_of(0))
    assert gallery.people() == {"Ada": 1}
    (face,) = gallery.identify(dark)
    assert (face.name, "no vector" in face.reason) == (None, True)
    Gallery(tmp_path / "g.db").enroll("Bob", dark)
    assert gallery.identify(photo_of(0))[0].name == "Ada"
    assert "'Bob', is left out" in caplog.text


def test_verify_can_choose_among_faces(photo_of):
    pair = np.hstack([np.pad(photo_of(6, 0, 0, 0, 240), [(40, 40), (0, 0), (0, 0)]), photo_of(5)])
    recognizer = Recognizer()
    with pytest.raises(FaceError, match="2 faces"):
        recognizer.verify(photo_of(6, 20), pair)
    assert recognizer.verify(photo_of(6, 20), pair, second_face=1)
    assert not recognizer.verify(pair, photo_of(6, 20), first_face=0)


def test_without_the_network_the_default_is_edges_and_sface_never_falls_back(photo_of):
    assert Recognizer().verify(photo_of(0), photo_of(0)).method == "edges"
    with pytest.raises(ModelError, match="crosspose models --download"):
        Recognizer("sface")
    with pytest.raises(ModelError, match="sface"):
        Recognizer().embed(photo_of(0))
