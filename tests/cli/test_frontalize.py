import numpy as np
import pytest
from PIL import Image

from crosspose.morphable import RenderedPerson, fit, normalize_pose, render, textured_mesh
from crosspose.morphable.renderer import sample_texture


def green(pixels):
    return pixels[..., 1].astype(int) > pixels[..., 0].astype(int) + 60


def marked_profile(yaw):
    """A head with a green spot on its near cheek; its true points; and the other cheek's vertex."""
    person = RenderedPerson(3)
    model, camera = person.model, person.camera(yaw)
    near, far = (
        np.linalg.norm(model.mean - [side * 42, -18, 65], axis=1)
        for side in (-np.sign(yaw), np.sign(yaw))
    )
    colours = sample_texture(person.texture, person.uv)
    colours[near < 13] = 0, 255, 0
    photo = render(person.vertices, model.triangles, camera, (320, 320), texture=colours)
    return photo, person.landmarks(camera, 468), far.argmin()


@pytest.mark.parametrize("yaw", [-75, 75])
def test_symmetry_copies_the_near_cheek_to_the_far_one(yaw):
    photo, points, far_cheek = marked_profile(yaw)
    head = fit(points)
    plain, both = (green(normalize_pose(photo, head, symmetric=s).pixels) for s in (False, True))
    assert plain.sum() > 100
    assert not (plain & plain[:, ::-1]).any()
    assert (both & both[:, ::-1]).sum() > 1.6 * plain.sum()
    meshes = (textured_mesh(photo, head, 128, symmetric=s) for s in (False, True))
    assert [green(sample_texture(m.texture, m.uv)[far_cheek]) for m in meshes] == [False, True]


@pytest.mark.parametrize(("yaw", "halves"), [(15, 1), (-70, 2)])
def test_only_a_turned_face_is_completed_by_symmetry(command, tmp_path, yaw, halves):
    photo, points, _ = marked_profile(yaw)
    Image.fromarray(photo).save(tmp_path / "a.png")
    np.savetxt(tmp_path / "a.csv", points, delimiter=",")
    command("frontalize", "a.png", "--landmarks=a.csv", cwd=tmp_path)
    spots = green(np.asarray(Image.open(tmp_path / "a-frontal.png")))
    assert sum(half.sum() > 100 for half in np.hsplit(spots, 2)) == halves


def test_a_face_that_is_turned_away_is_refused(command, tmp_path):
    photo, points, _ = marked_profile(108)
    Image.fromarray(photo).save(tmp_path / "a.png")
    np.savetxt(tmp_path / "a.csv", points, delimiter=",")
    done = command("frontalize", "a.png", "--landmarks=a.csv", "-o", "out", status=1, cwd=tmp_path)
    assert "a.png: the face is turned" in done.stderr
    assert "would be made up" in done.stderr
    assert not (tmp_path / "out").exists()


def test_subfolders_are_kept_and_each_output_is_traced(command, tmp_path, photo_of):
    inputs = "photos/Ada/1.png", "photos/Bob/1.png", "loose/1.png"
    for seed, name in enumerate(inputs):
        (tmp_path / name).parent.mkdir(parents=True)
        Image.fromarray(photo_of(seed)).save(tmp_path / name)
    done = command("frontalize", "photos", "loose/1.png", "-o", "out", cwd=tmp_path)
    outputs = ["out/Ada/1-frontal.png", "out/Bob/1-frontal.png", "out/1-frontal.png"]
    assert done.stdout.splitlines() == outputs
    assert all((tmp_path / name).is_file() for name in outputs)
    assert done.stderr.splitlines() == [f"{a} -> {b}" for a, b in zip(inputs, outputs, strict=True)]
