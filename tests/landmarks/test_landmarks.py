import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from crosspose.landmarks import find_faces
from crosspose.morphable import fit


def canvas(size, *placed):
    picture = Image.new("RGB", size, (205, 210, 215))
    for photo, side, corner in placed:
        picture.paste(Image.fromarray(photo).resize((side, side), Image.LANCZOS), corner)
    return picture


def middles(faces):
    return [(face.box[:2] + face.box[2:]) / 2 for face in faces]


def test_a_group_gives_one_face_each_largest_first(photo_of):
    places = [(300, (700, 50)), (240, (20, 300)), (200, (380, 20)), (160, (400, 500))]
    group = canvas((1100, 700), *((photo_of(n), *place) for n, place in enumerate(places)))
    expected = [np.add(corner, side / 2) for side, corner in places]
    np.testing.assert_allclose(middles(find_faces(group)), expected, atol=25)


@pytest.mark.parametrize("corner", [(0, 0), (900, 600), (1790, 1200)])
def test_a_face_of_a_twentieth_of_the_photo_is_found(photo_of, corner):
    found = find_faces(canvas((2000, 1500), (photo_of(2), 200, corner)))
    np.testing.assert_allclose(middles(found), [np.add(corner, 100)], atol=20)


@pytest.mark.parametrize(
    "change",
    [lambda a: a // 12, lambda a: a[95:245, 100:220], np.rot90, lambda a: np.rot90(a, 2)],
    ids=["dark", "tight", "sideways", "upside down"],
)
def test_hard_pictures_still_give_the_mesh(photo_of, change):
    (face,) = find_faces(change(photo_of(1)))
    assert face.landmarks.shape == (468, 2)
    assert fit(face.landmarks).error < 2.5


def test_mirroring_swaps_the_sides_and_the_sign_of_yaw(photo_of):
    photo = photo_of(2, 30)
    (plain,), (mirrored,) = find_faces(photo), find_faces(photo[:, ::-1])
    back = [photo.shape[1] - 1, 0] + mirrored.landmarks[[263, 33]] * [-1, 1]
    np.testing.assert_allclose(back, plain.landmarks[[33, 263]], atol=3)
    assert fit(mirrored.landmarks).camera.yaw == pytest.approx(-30, abs=7)


@pytest.mark.parametrize("sigma", [0, 2, 8, 1000])
def test_noise_has_no_face(sigma):
    noise = np.random.default_rng(sigma).normal(size=(240, 320, 3))
    noise = gaussian_filter(noise, (sigma, sigma, 0)) * (1 + 3 * sigma) * (sigma < 1000)
    assert find_faces((0.5 + 0.2 * noise).clip(0, 1)) == []


@pytest.mark.parametrize("shape", [(2, 2), (2, 5000), (5000, 3)])
def test_a_sliver_has_no_face(shape):
    assert find_faces(np.zeros(shape, np.uint8)) == []


@pytest.mark.parametrize("blur", [(2, 2), (1, 12)])
def test_a_round_object_is_no_face(blur):
    radius = np.hypot(*(np.indices((200, 200)) - 100))
    dial = 0.55 + 0.4 * (radius < 50) - 0.3 * (abs(radius - 52) < 4)
    assert find_faces(gaussian_filter(dial, blur)) == []
