from dataclasses import replace

import numpy as np
import pytest

from crosspose.landmarks import find_faces
from crosspose.morphable import Camera, Light, MorphableModel, RenderedPerson, fit, frontalize


def angles(camera):
    return np.array([camera.yaw, camera.pitch, camera.roll])


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("distance", [np.inf, 500])
def test_exact_landmarks_give_back_the_pose_and_shape(seed, distance):
    random, model = np.random.default_rng(seed), MorphableModel.bundled()
    yaw, pitch, roll = random.uniform(-1, 1, 3) * [75, 30, 170]
    camera = Camera(
        yaw=yaw, pitch=pitch, roll=roll, scale=10 ** random.uniform(-1, 1), distance=distance
    )
    coefficients = random.normal(size=8)
    head = model.landmark_map(468).blend(model.shape(coefficients))
    for _ in range(10):  # the fit takes the optical axis to pass through the landmarks' mean
        offset = camera.project(head).mean(axis=0) / camera.scale * [1, -1]
        camera = replace(camera, translation=camera.translation - offset)
    found = fit(camera.project(head) + 300, modes=8, prior=1e-6, distance=distance)
    assert found.converged
    np.testing.assert_allclose(angles(found.camera), angles(camera), atol=0.05)
    np.testing.assert_allclose(found.coefficients, coefficients, atol=0.02)
    assert found.error < 0.01


@pytest.mark.parametrize(("count", "tolerance"), [(4, 9), (5, 9), (68, 3), (468, 3)])
def test_each_scheme_recovers_a_rendered_pose(count, tolerance):
    errors = []
    for seed, yaw in enumerate([-50, -25, 0, 30, 55]):
        person = RenderedPerson(seed)
        camera = person.camera(yaw, 10, -15)
        errors.append(angles(fit(person.landmarks(camera, count)).camera) - angles(camera))
    assert np.abs(errors).mean(axis=0).max() < tolerance


@pytest.mark.parametrize("pose", [(0, 0, 0), (-35, 0, 0), (25, 15, 20), (40, -10, -10)])
def test_the_pose_is_recovered_from_the_picture(pose):
    (face,) = find_faces(RenderedPerson(3).photo(*pose))
    np.testing.assert_allclose(angles(fit(face.landmarks).camera), pose, atol=10)


def test_the_frontal_view_of_a_turned_face_equals_that_of_the_front():
    person, views = RenderedPerson(1), []
    for yaw in 0, 40:
        photo = person.photo(yaw, light=Light(ambient=1))
        views.append(frontalize(photo, fit(person.landmarks(person.camera(yaw), 468), prior=5)))
    front, turned = views
    both = (front.visibility > 0.3) & (turned.visibility > 0.3)
    assert both.mean() > 0.4
    assert np.abs(front.pixels - turned.pixels)[both].mean() < 6
    # A face turned to image-right shows its image-left half.
    assert turned.visibility[:, :60].mean() > 1.5 * turned.visibility[:, 60:].mean()


@pytest.mark.parametrize(
    "points",
    [
        [[0, 0], [9, 0], [5, 9]],
        [[0, 0], [1, 1], [2, 2], [3, 3]],
        [[5, 5]] * 68,
        [[0, 0], [9, 0], [5, 5], [5, np.nan]],
        np.ones((68, 3)),
    ],
)
def test_useless_landmarks_are_refused(points):
    with pytest.raises(ValueError, match="landmarks"):
        fit(points)


def test_a_model_is_saved_whole_and_damage_is_named(tmp_path):
    model, path = MorphableModel.bundled(), tmp_path / "head.npz"
    model.save(path)
    loaded = MorphableModel.load(path).to_arrays()
    for name, array in model.to_arrays().items():
        np.testing.assert_array_equal(loaded[name], array)
    assert path.stat().st_size < 10e6
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(ValueError, match=r"head\.npz"):
        MorphableModel.load(path)
