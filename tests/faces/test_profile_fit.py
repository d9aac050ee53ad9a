import numpy as np
import pytest

from crosspose.faces import profile_fit
from crosspose.faces.face import faces_in
from crosspose.faces.head_crop import _SHAPE_PRIOR, HeadCrop, projected_mesh
from crosspose.imaging.warping import Photo
from crosspose.morphable import RenderedPerson, fit

PERSON = RenderedPerson(4)


def head_with_points_of(true_yaw, read_yaw, roll=0):
    points = PERSON.landmarks(PERSON.camera(read_yaw, 0, roll), 468)
    return HeadCrop(PERSON.photo(true_yaw, 0, roll), points)


@pytest.mark.parametrize(("yaw", "roll"), [(80, 0), (-80, 0), (65, 30), (-65, 30), (-90, 180)])
def test_a_profile_whose_landmarks_say_three_quarters_gives_its_true_turn(yaw, roll):
    head = head_with_points_of(yaw, np.sign(yaw) * 38, roll).fit
    assert head.camera.yaw == pytest.approx(yaw, abs=7)
    truth = PERSON.landmarks(PERSON.camera(yaw, 0, roll), 468)
    assert np.linalg.norm(projected_mesh(head) - truth, axis=1).mean() < 4 * head.camera.scale


def test_a_three_quarter_face_keeps_the_fit_of_its_landmarks():
    head = head_with_points_of(38, 38)
    assert head.fit.camera == fit(head.landmarks, prior=_SHAPE_PRIOR).camera


@pytest.mark.parametrize("level", [0, 255])
def test_landmarks_on_a_blank_picture_keep_their_fit(level):
    blank = np.full((320, 320, 3), level, np.uint8)
    head = HeadCrop(blank, PERSON.landmarks(PERSON.camera(35), 68))
    assert head.fit.camera.yaw == pytest.approx(35, abs=3)


def test_a_frontal_face_runs_no_network(monkeypatch):
    monkeypatch.delattr(profile_fit, "refine")
    assert head_with_points_of(20, 20).fit.camera.yaw == pytest.approx(20, abs=3)


def test_a_web_profile_that_the_mesh_under_reads(shared):
    photo = Photo(shared / "data/cfp/Data/Images/001/profile/01.jpg").pixels
    right, left = (faces_in(pixels)[0].yaw for pixels in (photo, photo[:, ::-1]))
    assert right > 60
    assert left == pytest.approx(-right, abs=4)


def test_studio_profiles_and_three_quarter_views_are_told_apart(london):
    assert max(abs(face.yaw) for face in london("smiling_left_3quarter")) < 58
    assert min(abs(face.yaw) for face in london("smiling_left_profile")) > 68
