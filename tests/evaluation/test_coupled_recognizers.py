import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import zscore

from crosspose import Recognizer
from crosspose.datasets.layouts import MULTIPIE_CAMERAS
from crosspose.evaluation import PROTOCOLS, evaluate
from crosspose.faces.head_crop import HeadCrop, projected_mesh
from crosspose.faces.views import in_view
from crosspose.features.coupled_learning import _adjoining
from crosspose.subspace import CoupledSpace, crop_face

POSES = {"13_0": -30, "05_1": 0, "04_1": 30}


@pytest.fixture(scope="module")
def people(samples):
    """For each person, a face in each of the poses."""
    faces = {}
    for pose, yaw in POSES.items():
        for sample in (s for s in samples if s.matches({"pose": pose, "light": "07"})):
            face = Recognizer().face(sample.path)
            viewed = replace(face, head=in_view(face.head, pose, (yaw, 0)))
            faces.setdefault(sample.person, []).append(viewed)
    return list(faces.values())


def scores(recognizer, gallery, probes):
    extractor = recognizer._method.extractor
    known, asked = (extractor.extract([face.head for face in each]) for each in (gallery, probes))
    templates = np.array([features.template for features in known])
    return np.array([extractor.compare(features, templates) for features in asked])


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.mark.parametrize("method", ["pls", "cca", "blm", "mcls", "dcls", "dmcls", "admcls"])
def test_a_saved_recogniser_scores_as_the_estimator_does(people, method, tmp_path):
    Recognizer.train(people[:12], method, preset="paper", n_components=6, adjacent=30).save(
        tmp_path / "r.npz"
    )
    recognizer = Recognizer.load(tmp_path / "r.npz")
    views = list(zip(*people, strict=True))
    crops = [
        np.array([crop_face(f.head.pixels, f.head.landmarks, *seen).ravel() for f in faces], float)
        for faces, seen in zip(views, recognizer._method.state()["seen"], strict=True)
    ]
    space = CoupledSpace(6, method=method, poses=list(POSES.values()), adjacent=30)
    space.fit([view[:12] for view in crops])
    for pair in (1, 0), (0, 2):
        gallery, probes = (unit(space.transform(crops[i][12:], i, pair)) for i in pair)
        found = scores(recognizer, *(views[i][12:] for i in pair))
        assert found == pytest.approx(probes @ gallery.T, abs=1e-3)
    assert np.diag(scores(recognizer, views[2], views[2])) == pytest.approx(1, abs=1e-4)


def test_the_tuned_rows_are_each_photos_stacked_crops_and_their_mirror_images(people, tmp_path):
    def row(face, yaw, pitch, side=1):
        pixels, points = face.head.pixels, projected_mesh(face.head.fit)
        near, wide = (
            np.sqrt(crop_face(pixels, points, side * yaw, pitch, shape=(36, 30), height=height))
            for height in (90, 200)
        )
        return np.ravel([zscore(near, None)[:, ::side], 8 * (wide - wide.mean())[:, ::side]])

    options = {"n_components": 9, "heights": "200+90"}
    Recognizer.train(people[:12], "cca", **options).save(tmp_path / "r.npz")
    recognizer = Recognizer.load(tmp_path / "r.npz")
    views, seen = list(zip(*people, strict=True)), recognizer._method.state()["seen"]
    direct = [[row(face, *seen[v]) for face in views[v]] for v in range(3)]
    mirrored = [[row(face, *seen[v], -1) for face in views[2 - v][:12]] for v in range(3)]
    tables = [np.array(own[:12] + more, float) for own, more in zip(direct, mirrored, strict=True)]
    space = CoupledSpace(9, method="cca").fit(tables)
    gallery, probes = (unit(space.transform(direct[v][12:], v, (1, 2))) for v in (1, 2))
    found = scores(recognizer, views[1][12:], views[2][12:])
    assert found == pytest.approx(probes @ gallery.T, abs=1e-3)


def test_a_space_is_learned_on_another_methods_vectors(people, tmp_path):
    def thumbnail(pixels):
        return pixels[::8, ::8, 1]

    options = {"features": "embedding", "function": thumbnail, "n_components": 6}
    trained = Recognizer.train(people[:12], "cca", **options)
    trained.save(tmp_path / "r.npz")
    loaded = Recognizer.load(tmp_path / "r.npz", function=thumbnail)
    views, embed = (
        list(zip(*people, strict=True)),
        Recognizer("embedding", function=thumbnail).embed,
    )
    vectors = [np.array([embed(face) for face in faces], float) for faces in views]
    space = CoupledSpace(6, method="cca").fit([view[:12] for view in vectors])
    gallery, probes = (unit(space.transform(vectors[v][12:], v, (1, 2))) for v in (1, 2))
    assert loaded.key == trained.key
    found = scores(loaded, views[1][12:], views[2][12:])
    assert found == pytest.approx(probes @ gallery.T, abs=1e-3)
    with pytest.raises(ValueError, match="another function"):
        Recognizer.load(tmp_path / "r.npz", function=lambda pixels: 255 - thumbnail(pixels))


def test_a_space_on_the_networks_vectors_is_saved(people, network, tmp_path):
    trained = Recognizer.train(
        [own[1:] for own in people[:8]], "dmcls", features="default", n_components=4
    )
    trained.save(tmp_path / "r.npz")
    loaded = Recognizer.load(tmp_path / "r.npz")
    assert loaded._method.state()["features"] == "sface"
    assert loaded.verify(*people[9][1:]) == trained.verify(*people[9][1:])


def test_without_pose_labels_neighbouring_views_adjoin(people):
    def learned(method, **options):
        recognizer = Recognizer.train(plain, method, preset="paper", n_components=6, **options)
        return scores(recognizer, *([own[k] for own in plain[10:]] for k in (1, 2)))

    plain = [
        [replace(f, head=HeadCrop(f.head.pixels, f.head.landmarks)) for f in own] for own in people
    ]
    found, alone = learned("admcls"), learned("dcls")
    assert found == pytest.approx(learned("admcls", adjacent=30), abs=1e-4)
    assert alone == pytest.approx(learned("admcls", adjacent=20), abs=1e-4)
    assert np.abs(found - alone).max() > 0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"heights": bad}, "heights must") for bad in ("tall", [], 0, None, [100] * 9)),
        *(({name: "best"}, name) for name in ("preset", "mirror", "samples", "fitted")),
        ({"features": "edges"}, "no vectors"),
        ({"features": "nc", "mirror": True}, "mirror is for crops"),
    ],
)
def test_bad_options_are_refused(people, options, message):
    with pytest.raises(ValueError, match=message):
        Recognizer.train(people, "cca", **options)


def test_the_papers_protocols_use_the_papers_presets(few):
    def state(method):
        return evaluate("multipie-lights", photos, method).recognizers[0]._method.state()

    photos = [replace(s, columns={**s.columns, "light": "00"}) for s in few if s.person <= "002"]
    assert (state("ab3dmm")["grid"], state("ab3dmm:preset=tuned")["grid"]) == (7, 10)
    names = "pie-pairs", "feret-pairs", "multipie-pairs"
    assert {PROTOCOLS[name].coupled["preset"] for name in names} == {"paper"}


def test_the_baselines_equal_their_definitions(people):
    from sklearn.decomposition import PCA

    faces = [face for own in people for face in own]
    cameras = [face.head.fit.camera for face in faces]
    crops = np.array(
        [
            crop_face(face.head.pixels, face.head.landmarks, camera.yaw, camera.pitch).ravel()
            for face, camera in zip(faces, cameras, strict=True)
        ]
    )
    test = faces[36:]
    assert scores(Recognizer("nc"), test, test) == pytest.approx(np.corrcoef(crops[36:]), abs=1e-4)
    components = PCA(9, svd_solver="full").fit(crops[:36]).transform(crops[36:])
    found = scores(Recognizer.train(people[:12], "eigenfaces", n_components=9), test, test)
    expected = np.linalg.norm(components[:, None] - components, axis=2)
    assert -found == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("method", ["pls", "admcls"])
def test_people_may_lack_a_view(people, method):
    gappy = [own[:2] if number % 5 == 0 else own for number, own in enumerate(people)]
    recognizer = Recognizer.train(gappy, method, n_components=8)
    found = scores(recognizer, [own[1] for own in people], [own[2] for own in people])
    assert np.mean(found.argmax(axis=1) == range(16)) > 0.7


@pytest.mark.parametrize("method", ["pls", "admcls"])
def test_views_with_nobody_in_common_are_not_both_kept(people, method):
    apart = [own[:2] if number < 9 else own[1:] for number, own in enumerate(people)]
    views = Recognizer.train(apart, method, n_components=4)._method.state()["views"]
    assert views.tolist() == ["13_0", "05_1"]


@pytest.mark.parametrize("method", ["dcls", "dmcls", "admcls"])
def test_few_people_do_not_make_everyone_alike(people, method):
    found = scores(Recognizer.train(people, method), *([own[k] for own in people] for k in (1, 2)))
    assert np.median(np.abs(found[~np.eye(len(people), dtype=bool)])) < 0.5
    assert np.mean(found.argmax(axis=1) == range(len(people))) > 0.9


def test_too_little_to_learn_from(people):
    with pytest.raises(ValueError, match="at least 8 people"):
        Recognizer.train(people[:7], "cca")
    with pytest.raises(ValueError, match="two views"):
        Recognizer.train([own[:1] for own in people], "cca")
    with pytest.raises(ValueError, match="no option 'dimensions'"):
        Recognizer.train(people, "cca", dimensions=3)


def test_a_raised_camera_adjoins_the_one_below_it():
    names, poses = list(MULTIPIE_CAMERAS), np.array(list(MULTIPIE_CAMERAS.values()))
    pairs = [{names[a], names[b]} for a, b in _adjoining(poses, 20)]
    assert len(pairs) == 12 + 2
    assert [pair for pair in pairs if "08_1" in pair] == [{"08_1", "08_0"}]


def test_learning_beats_correlation_across_london_s_views(shared, cache):
    learned, plain = (
        evaluate("london-pairs", shared / "data" / "london", method, cache=cache).rank()
        for method in ("dcls", "nc")
    )
    assert learned.probes == 68 * 20
    assert learned.value > 2 * plain.value


def test_train_enroll_identify_from_folders_without_poses(
    samples, frontal, command, cache, tmp_path
):
    for sample in samples:
        if sample.person <= "013":
            (tmp_path / "ours" / sample.person).mkdir(parents=True, exist_ok=True)
            (tmp_path / "ours" / sample.person / sample.path.name).symlink_to(sample.path)
    (tmp_path / "ours" / "001" / "empty.jpg").touch()
    line = "train", "ours", "--jobs", 1, "--cache", cache
    said = command(*line, cwd=tmp_path, status=1).stderr
    assert "empty.jpg" in said
    assert "78 photos of 13 people" in said
    assert "--replace" in command(*line, cwd=tmp_path, status=2).stderr

    unseen = [s for s in samples if s.person > "013" and s.get("light") == "07"]
    rows = [f"{s.path},{s.person}" for s in unseen if s.get("pose") == "05_1"]
    (tmp_path / "m.csv").write_text("\n".join(["path,name", *rows]))
    command("enroll", "g.db", "m.csv", "--method", "recognizer.npz", cwd=tmp_path)
    probes = [s for s in unseen if s.get("pose") != "05_1"]
    line = [
        "identify",
        "g.db",
        *(s.path for s in probes),
        "--method=recognizer.npz",
        "--format=json",
    ]
    python = sys.executable, "-X", "importtime", "-m", "crosspose"
    done = subprocess.run(
        [*python, *line], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    expected = evaluate(frontal, unseen, Recognizer.load(tmp_path / "recognizer.npz"))
    assert expected.probes == probes
    best = [json.loads(record)["candidates"][0]["score"] for record in done.stdout.splitlines()]
    assert best == pytest.approx(expected.scores.max(axis=1), abs=1e-4)
    imported = {entry.split("|")[-1].strip() for entry in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"sklearn", "joblib", "matplotlib", "pandas", "jinja2"}
