import struct
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from PIL import Image

import unseen_faces as unseen
from crosspose import morphable
from crosspose.errors import FaceError
from crosspose.images import encode_image
from crosspose.morphable import Camera, Mesh, MorphableModel, RenderedPerson, register
from crosspose.morphable.model import principal_modes
from crosspose.morphable.renderer import sample_texture
from crosspose.morphable.surface import Similarity, Surface

HEAD = MorphableModel.bundled()


def scan_of(seed):
    person = RenderedPerson(seed)
    return Mesh(person.vertices, HEAD.triangles, person.texture, person.uv)


@pytest.mark.parametrize("seed", range(3))
def test_nearest_points_match_brute_force(seed):
    random = np.random.default_rng(seed)
    vertices, points = random.normal(size=(60, 3)), random.normal(0, 2, (50, 3))
    triangles = np.array([random.choice(60, 3, replace=False) for _ in range(41)], np.int32)
    pairs = np.tile(vertices[triangles], (50, 1, 1)), points.repeat(41, axis=0)
    gaps = np.linalg.norm(trimesh.triangles.closest_point(*pairs) - pairs[1], axis=1)
    expected, surface = gaps.reshape(50, 41).min(axis=1), Surface(vertices, triangles)
    np.testing.assert_allclose(surface.distances(points), expected, atol=1e-9)
    assert surface.nearest(points, reach=1).used.tolist() == np.flatnonzero(expected < 1).tolist()


def test_principal_modes_reproduce_the_covariance():
    samples = np.random.default_rng(0).normal(size=(6, 20))
    modes = principal_modes(samples - samples.mean(axis=0), 99)
    assert len(modes) == 5
    np.testing.assert_allclose(modes.T @ modes, np.cov(samples.T), atol=1e-12)
    assert len(principal_modes(np.zeros((3, 20)), 99)) == 0


@pytest.mark.parametrize("suffix", [".glb", ".obj", ".PLY"])
def test_a_saved_mesh_keeps_its_shape_and_colours(tmp_path, suffix):
    mesh = scan_of(0)
    mesh.save(tmp_path / f"é{suffix}")
    loaded = Mesh.load(tmp_path / f"é{suffix}")
    np.testing.assert_allclose(
        loaded.vertices[loaded.triangles], mesh.vertices[mesh.triangles], atol=1e-4
    )
    colours = loaded.texture if loaded.uv is None else sample_texture(loaded.texture, loaded.uv)
    np.testing.assert_allclose(
        colours, sample_texture(mesh.texture, mesh.uv).clip(0, 255), atol=0.6
    )


def test_an_obj_file_as_editors_leave_it(tmp_path):
    text = b"# caf\xe9\rv 0 0 0\r\n  v 1 0 0\nv\t0\t1\t0\nv 0 0 1\nv 2 2 2\n\tf 1 2 3\n"
    (tmp_path / "a.obj").write_bytes(text)
    mesh = Mesh.load(tmp_path / "a.obj")
    assert mesh.vertices[mesh.triangles].tolist() == [[[0, 0, 0], [1, 0, 0], [0, 1, 0]]]


@pytest.mark.parametrize("suffix", [".glb", ".obj", ".ply"])
def test_a_damaged_mesh_is_named(tmp_path, suffix):
    path = tmp_path / f"broken{suffix}"
    for content in b"", b"not a mesh\xff", scan_of(0).encode(suffix[1:])[:900]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match="broken"):
            Mesh.load(path)
    with pytest.raises(FileNotFoundError):
        Mesh.load(tmp_path / f"missing{suffix}")


def test_an_obj_without_its_picture_has_no_colours_until_given_one(tmp_path):
    (tmp_path / "a.obj").write_text(
        "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 0 1\nf 1/1 2/2 3/3\n"
    )
    assert Mesh.load(tmp_path / "a.obj").texture is None
    mesh = Mesh.load(tmp_path / "a.obj", np.array([[10, 20], [30, 40]], np.uint8))
    assert sample_texture(mesh.texture, mesh.uv)[:, 0].tolist() == [30, 40, 10]


def textured_obj(folder, line, picture, library="a.mtl"):
    triangle = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 0 1\nusemtl skin\nf 1/1 2/2 3/3\n"
    for name, content in {
        "a.obj": f"mtllib {library}\n{triangle}".encode(),
        library.split()[-1].replace("\\", "/"): f"\ufeffnewmtl skin\r\nmap_Kd {line}\r\n".encode(),
        picture: encode_image(np.full((4, 4, 3), 77, np.uint8), "PNG"),
    }.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    return folder / "a.obj"


@pytest.mark.parametrize(
    "names",
    [
        (r"tex\c.png", "tex/c.png"),
        (r".\TEX\C.PNG", "tex/c.png"),
        (r"C:\scans\Ada\c.png", "c.png"),
        ("-s 1 1 1 a.png", "a.png"),
        ("-o 0.0 0 -clamp on -mm 0 1 -bm .5 1 a.png", "1 a.png"),
        ('"my skin.png"', "my skin.png"),
        ("c.png", "materials/c.png", r"materials\a.mtl"),
        ("c.png", "c.png", "unused.mtl a.mtl"),
    ],
)
def test_a_colour_map_is_found_as_exporters_name_it(tmp_path, names):
    np.testing.assert_array_equal(Mesh.load(textured_obj(tmp_path, *names)).texture, 77)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("b.png", "b.png is not in"),
        ("a.obj", "a.obj is not a pic"),
        ("-s 2 2 c.png", "c.png is sc"),
    ],
)
def test_a_colour_map_that_cannot_be_used_is_named(tmp_path, line, cause):
    path = textured_obj(tmp_path, line, "c.png")
    with pytest.raises(ValueError, match=cause):
        Mesh.load(path)
    np.testing.assert_array_equal(Mesh.load(path, tmp_path / "c.png").texture, 77)


def test_a_missing_material_file_is_named(tmp_path):
    path = textured_obj(tmp_path, "c.png", "c.png")
    (tmp_path / "a.mtl").unlink()
    with pytest.warns(UserWarning, match=r"a\.mtl, which is missing"):
        assert Mesh.load(path).texture is None


@pytest.mark.parametrize("given", [None, 5])
def test_a_scan_registers_in_any_units_orientation_and_winding(given):
    scan = scan_of(7)
    move = Similarity(0.001, Camera(yaw=170, pitch=80, roll=30).rotation, np.array([5, -2, 9]))
    moved = replace(scan, vertices=move(scan.vertices), triangles=scan.triangles[:, ::-1])
    landmarks = given and HEAD.landmark_map(given).blend(moved.vertices)
    found = register(moved, landmarks=landmarks)
    misses = np.linalg.norm(move.undo(found.placement.undo(found.vertices)) - scan.vertices, axis=1)
    assert misses[unseen.face_vertices(HEAD)].mean() < 1
    assert found.error < 0.1


def test_what_is_no_head_is_refused():
    ball = trimesh.creation.icosphere()
    with pytest.raises(FaceError, match="give its landmarks"):
        register(Mesh(ball.vertices, ball.faces))
    for landmarks in (
        np.ones((5, 3)),
        np.outer(range(5), [1, 2, 3]),
        np.eye(3),
        np.full((4, 3), np.nan),
    ):
        with pytest.raises(ValueError, match="landmarks"):
            register(scan_of(0), landmarks=landmarks)
    with pytest.raises(ValueError, match="two scans"):
        morphable.build_model([])


@pytest.mark.parametrize("name", ["james", "lee"])
def test_real_scans_register_closely_without_folds(shared, name):
    found = register(unseen.real_scans(shared / "data")[name])
    assert found.error < 0.5
    assert found.flipped == 0
    # The other way round, which a shrunken template would fail.
    x, y, z = found.scan.vertices.T
    cheeks = found.scan.vertices[(z > 60) & (np.abs(x) > 30) & (y > -70) & (y < 0)]
    assert Surface(found.vertices, HEAD.triangles).distances(cheeks).mean() < 0.5


def test_resampled_heads_find_their_correspondence_and_make_a_model(shared):
    data = shared / "data"
    found, errors = zip(
        *(unseen.correspondence_error(data, s) for s in range(100, 103)), strict=True
    )
    assert np.mean(errors) < 2
    model = morphable.build_model(found, unseen.bare_ict(data))
    new = [unseen.shape_errors(model, unseen.resampled_head(data, s)[1]) for s in range(200, 205)]
    from_mean, from_model = np.mean(new, axis=0)
    assert from_model < 0.99 * from_mean


def test_an_imported_model_gets_its_own_landmarks_back_and_fits(shared, photo_of):
    model, arrays = unseen.ict(shared / "data"), unseen.ict_arrays(shared / "data")
    misses = model.landmark_map(68).blend(model.mean) - model.mean[arrays["landmarks68"]]
    assert np.median(np.linalg.norm(misses[17:], axis=1)) < 3
    move = Similarity.between(arrays["mean"], model.mean)
    np.testing.assert_allclose(
        model.shape([2, -1]),
        move(arrays["mean"] + 2 * arrays["basis"][0] - arrays["basis"][1]),
        atol=1e-2,
    )
    assert morphable.fit_image(photo_of(1, 40), model=model).camera.yaw == pytest.approx(40, abs=5)


def test_the_surrey_file_is_imported(shared, photo_of, command, tmp_path):
    command("build-model", shared / "data/models/surrey/sfm_shape_3448.bin", cwd=tmp_path)
    model = MorphableModel.load(tmp_path / "model.npz")
    assert model.basis.shape == (63, 3448, 3)
    published = {9: 33, 31: 114, 37: 177, 58: 411}  # iBUG's number, and the vertex
    found = model.landmark_map(68).blend(model.mean)[np.array(list(published)) - 1]
    assert np.linalg.norm(found - model.mean[list(published.values())], axis=1).mean() < 4
    photo = photo_of(1, -30)
    fit = morphable.fit_image(photo, model=model)
    assert fit.camera.yaw == pytest.approx(-30, abs=5)
    view = morphable.normalize_pose(photo, fit)
    assert view.visibility.mean() > 0.4
    assert view.pixels[90:125, 45:75].min(axis=2).max() < 255  # no backdrop between the lips


def test_an_eos_file_is_read_by_columns_and_damage_is_named(tmp_path):
    directions = np.arange(18, dtype="<f4").reshape(9, 2)
    content = struct.pack("<III9fII", 4, 9, 1, *range(9), 9, 2) + directions.tobytes("F")
    content += struct.pack("<II2fQ3i", 2, 1, 4, 9, 1, 0, 1, 2)
    (tmp_path / "a.bin").write_bytes(content)
    mean, basis, triangles = morphable.read_shapes(tmp_path / "a.bin")
    assert (mean[1].tolist(), triangles.tolist()) == ([3, 4, 5], [[0, 1, 2]])
    np.testing.assert_array_equal(basis.reshape(2, 9), (directions * [2, 3]).T)
    for length in range(0, len(content), 7):
        for name in "a.bin", "a.npz":
            (tmp_path / name).write_bytes(content[:length])
            with pytest.raises(ValueError, match=name):
                morphable.read_shapes(tmp_path / name)


def test_build_model_learns_from_scans_and_reports_a_bad_one(command, tmp_path, photo_of):
    (tmp_path / "scans").mkdir()
    for seed, name in enumerate(["a.glb", "b.ply"]):
        scan_of(seed).save(tmp_path / "scans" / name)
    (tmp_path / "scans/c.obj").write_text("")
    run = command("build-model", "scans", "--normalizer", "tt", status=1, cwd=tmp_path)
    assert "c.obj" in run.stderr
    model = MorphableModel.load(tmp_path / "model.npz")
    assert (len(model.basis), list(model.normalized)) == (1, ["tt"])
    from_mean, from_model = unseen.shape_errors(model, RenderedPerson(0).vertices)
    assert from_model < 0.7 * from_mean
    colours = np.mean([sample_texture(scan_of(s).texture, HEAD.albedo.uv) for s in (0, 1)], axis=0)
    learned = sample_texture(model.albedo.mean, HEAD.albedo.uv)
    assert np.median(np.abs(learned - colours)[unseen.face_vertices(HEAD)]) < 8
    assert "exists" in command("build-model", "scans", status=2, cwd=tmp_path).stderr

    Image.fromarray(photo_of(0, 30)).save(tmp_path / "a.png")
    command("frontalize", "a.png", "--model", "model.npz", cwd=tmp_path)
    assert (
        "tt"
        in command(
            "frontalize",
            "a.png",
            "--model",
            "model.npz",
            "--normalizer",
            "ssr",
            status=2,
            cwd=tmp_path,
        ).stderr
    )


def test_build_model_learns_an_albedo_from_photos(command, tmp_path, photo_of):
    (tmp_path / "photos").mkdir()
    for seed in range(5):
        Image.fromarray(photo_of(seed)[..., ::-1]).save(tmp_path / f"photos/{seed}.png")
    command("build-model", "photos", "--normalizer", "dog", "-o", "blue.npz", cwd=tmp_path)
    model = MorphableModel.load(tmp_path / "blue.npz")
    np.testing.assert_array_equal(model.basis, HEAD.basis)
    red, _, blue = model.albedo.mean[128, 100]
    assert blue > red + 20
    assert model.normalized["dog"].basis.shape == (1, 256, 256)


def test_frontalize_turns_normalises_and_exports(command, tmp_path, photo_of):
    person = RenderedPerson(2)
    Image.fromarray(photo_of(2, 30)).save(tmp_path / "a.png")
    np.savetxt(tmp_path / "a.csv", person.landmarks(person.camera(30)), delimiter=",")
    options = "--yaw=-20", "--normalizer=tt", "--height=142", "--mesh=glb", "--landmarks=a.csv"
    picture, head = command("frontalize", "a.png", *options, cwd=tmp_path).stdout.split()
    assert np.asarray(Image.open(tmp_path / picture)).shape == (142, 120)
    mesh, face = Mesh.load(tmp_path / head), unseen.face_vertices(HEAD)
    shapes = [
        np.linalg.norm((v - person.vertices)[face], axis=1).mean()
        for v in (mesh.vertices, HEAD.mean)
    ]
    assert shapes[0] < shapes[1]
    colours = [sample_texture(each.texture, each.uv)[face].mean(axis=1) for each in (mesh, person)]
    assert np.corrcoef(*colours)[0, 1] > 0.7
