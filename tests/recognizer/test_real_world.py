"""Both default methods on web photos, and on faces that share a covering."""

import itertools
import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from crosspose import Gallery, Recognizer, datasets
from crosspose._batches import threaded_map
from crosspose.evaluation import PROTOCOLS, evaluate, workers
from crosspose.faces.face import faces_in
from occluders import KINDS, occluded
from scoring_data import face_of


def enrolled(path, recognizer, faces, first=0):
    """By force, since LFW has a few people under two names."""
    gallery = Gallery(path, recognizer)
    results = gallery.enroll_many(((str(n), f) for n, f in enumerate(faces, first)), force=True)
    assert all(result.added for result in results)
    return gallery


def answers(gallery, faces, top=5):
    return [found[0] for found in threaded_map(lambda face: gallery.identify(face, top), faces)]


def share_named(gallery, faces):
    return np.mean([answer.name is not None for answer in answers(gallery, faces)])


@pytest.fixture(scope="module")
def crowd(shared):
    """One LFW photo each of 700 people."""
    samples = {sample.person: sample for sample in datasets.load(shared / "data/lfw", "lfw")}
    chosen = np.random.default_rng(0).permutation(list(samples.values()))[:705]
    return [face for face in threaded_map(lambda s: face_of("lfw", s), chosen) if not face.flaw][
        :700
    ]


def test_strangers_stay_unknown_and_a_calibration_holds_as_a_gallery_grows(
    recognizer, crowd, tmp_path
):
    gallery, strangers = enrolled(tmp_path / "g.db", recognizer, crowd[:12]), crowd[400:]
    gallery.calibrate([(f"other {n}", face) for n, face in enumerate(crowd[12:312])], 0.05)
    enrolled(tmp_path / "g.db", recognizer, crowd[12:400], 12)
    found = answers(gallery, strangers, 3)
    assert np.mean([answer.name is not None for answer in found]) <= 0.05
    assert (
        np.mean([answer.candidates[0].score >= recognizer.threshold for answer in found]) <= 0.014
    )
    for few, many in zip(found, answers(gallery, strangers[:40], 60), strict=False):
        assert few == replace(many, candidates=many.candidates[:3])


def test_cfp_profiles(shared, recognizers, network):
    people = {"person": [f"{n:03d}" for n in range(1, 61)]}
    plan = replace(PROTOCOLS["cfp"], photos=people, probes={"pose": "profile"})
    with workers():
        result = evaluate(plan, shared / "data" / "cfp")
    assert result.rank().value >= 0.92
    assert result.missed().value <= 0.01
    assert result.open_set().named_rightly.value >= 0.68


def test_the_commands_name_cfp_s_people(shared, network, command, tmp_path):
    people = sorted((shared / "data/cfp/Data/Images").iterdir())[:8]
    rows = "".join(f"{folder / 'frontal/01.jpg'},{folder.name}\n" for folder in people[:5])
    (tmp_path / "people.csv").write_text("path,name\n" + rows)
    assert not command("enroll", tmp_path / "g.db", tmp_path / "people.csv").notices
    run = command(
        "identify", tmp_path / "g.db", *(p / "frontal/02.jpg" for p in people), "--format", "json"
    )
    found = [json.loads(line) for line in run.stdout.splitlines()]
    assert [record["name"] for record in found] == [p.name for p in people[:5]] + [None] * 3
    assert ({record["method"] for record in found}, run.stderr) == ({"sface"}, "")


def test_two_people_in_dark_rims_are_two(shared, recognizer):
    first, second = (shared / "cases" / f"rims-{letter}.jpg" for letter in "ab")
    assert not recognizer.verify(first, second)
    assert recognizer.verify(first, shared / "data/london/smiling_front/001_08.jpg")


@pytest.mark.parametrize("kind", KINDS)
def test_strangers_who_share_a_covering_are_not_named(recognizers, crowd, tmp_path, kind):
    """The coverings were fitted on CFP, and these are LFW's people."""

    def covered(face):
        fit, random = face.head.fit, np.random.default_rng(face.box)
        mesh = fit.model.landmark_map(468).blend(fit.vertices)
        return faces_in(occluded(face.head.pixels, fit.camera, mesh, kind, random))[:1]

    faces = [f for f in itertools.chain(*threaded_map(covered, crowd[:130])) if not f.flaw]
    for method, recognizer in recognizers.items():
        assert share_named(enrolled(tmp_path / method, recognizer, faces[:20]), faces[20:]) <= 0.02


def side_by_side(*faces):
    return np.hstack([Image.fromarray(face.head.pixels).resize((280, 280)) for face in faces])


def test_of_two_look_alikes_in_a_photo_the_better_keeps_the_name(recognizer, london, tmp_path):
    fronts, smiles = london("neutral_front"), london("smiling_front")
    gallery = enrolled(tmp_path / "g.db", recognizer, fronts[:1])
    scores = [answer.candidates[0].score for answer in answers(gallery, smiles[1:20])]
    lenient = Recognizer._of(recognizer._method, max(scores) - 1)
    photo = side_by_side(smiles[0], smiles[1 + np.argmax(scores)])
    right, alike = sorted(Gallery(tmp_path / "g.db", lenient).identify(photo), key=lambda f: f.box)
    assert (right.name, alike.name) == ("0", None)
    assert alike.reason == "another face in the photo matches 0 better"
    collage = side_by_side(smiles[0], london("neutral_left_3quarter")[0], fronts[0])
    assert [face.name for face in gallery.identify(collage)].count("0") >= 2 + (
        recognizer.method == "sface"
    )


def test_embed(recognizers, london):
    recognizer, faces = (
        recognizers["sface"],
        london("neutral_front")[:2] + london("smiling_front")[:1],
    )
    ada, bob, ada_again = vectors = np.array([recognizer.embed(face) for face in faces])
    assert (vectors.dtype, vectors.shape) == (np.float32, (3, 128))
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert ada @ ada_again > 0.7 > 0.4 > ada @ bob


def test_sface_is_saved_and_gives_the_same_scores(recognizers, network, london, tmp_path):
    recognizers["sface"].save(tmp_path / "r.npz")
    loaded, pair = Recognizer.load(tmp_path / "r.npz"), london("neutral_front")[:2]
    assert loaded.key == recognizers["sface"].key
    assert loaded.verify(*pair) == recognizers["sface"].verify(*pair)
