"""The checks at enrolment, and what a stored crop may hold."""

import shutil
from collections import Counter

import numpy as np
import pytest

from crosspose import ConflictError, Gallery, Recognizer, datasets
from crosspose._batches import threaded_map
from crosspose.faces.face import faces_in
from crosspose.images import load_image
from crosspose.scoring.consistency import contradiction, linked_groups
from galleries import query


def side_by_side(left, right, cut):
    """Two London photos, each without ``cut`` pixels of its inner side."""
    return np.hstack([load_image(left)[:, :-cut], load_image(right)[:, cut:]])


@pytest.fixture(scope="module")
def fronts(shared):
    return sorted(shared.glob("data/london/neutral_front/*.jpg"))


@pytest.mark.parametrize("method", ["sface", "edges"])
@pytest.mark.parametrize("layout", ["{}/a.jpg", "{}.jpg", "100{}/front.jpg"])
def test_a_folder_of_several_people_is_not_one(command, fronts, tmp_path, network, layout, method):
    for name, photo in ("1", fronts[0]), ("2", fronts[1]):
        (path := tmp_path / "source/staff" / layout.format(name)).parent.mkdir(0o700, True, True)
        shutil.copy(photo, path)
    shutil.copy(fronts[2], tmp_path / "source/Cleo.jpg")
    said = command("enroll", "g.db", "source", "--method", method, cwd=tmp_path, status=1).stderr
    assert all(text in said for text in (*map(layout.format, "12"), "different people", "folder"))
    assert Gallery(tmp_path / "g.db").people() == {"Cleo": 1}
    command("enroll", "g.db", "source", "--method", method, "--force", cwd=tmp_path)
    assert Gallery(tmp_path / "g.db").people() == {"Cleo": 1, "staff": 2}


def test_another_person_is_not_added_to_a_name(path, photo_of, recognizer):
    gallery = Gallery(path, recognizer)
    with pytest.raises(ConflictError, match="face 1 and this photo plainly show different people"):
        gallery.enroll("Ada", photo_of(4))
    results = gallery.enroll_many([("Ada", photo_of(4)), ("Ada", photo_of(0, 15))])
    assert [result.added for result in results] == [False, True]


@pytest.mark.parametrize("yaw", [0, 15])
def test_one_person_gets_no_second_name_unless_forced(path, photo_of, recognizer, yaw):
    gallery = Gallery(path, recognizer)
    with pytest.raises(ConflictError, match="'Bob'"):
        gallery.enroll("Aaron", photo_of(1, yaw))
    assert "Aaron" not in gallery
    assert gallery.enroll("Aaron", photo_of(1, yaw), force=True)
    assert gallery.identify(photo_of(1, 7))[0].name is None
    assert gallery.enroll("Aaron", photo_of(1, -10))  # a twin's further photo


def test_one_photo_gets_no_second_name_under_a_method_without_a_scale(path, photo_of):
    with pytest.raises(ConflictError, match="already enrolled as 'Bob'"):
        Gallery(path, Recognizer("nc")).enroll("Aaron", photo_of(1))


@pytest.mark.parametrize("sources", ["kept", "unknown, as from format 1"])
def test_enrolling_again_on_another_instruction_set_adds_nothing(
    command, fronts, tmp_path, monkeypatch, sources
):
    command("enroll", path := tmp_path / "g.db", *fronts[:20])
    if sources != "kept":
        query(path, "UPDATE faces SET source = NULL, box = NULL")
    monkeypatch.setenv("CROSSPOSE_SIMD", "baseline")
    assert "20 already in the gallery" in command("enroll", path, *fronts[:20]).stderr


def test_two_faces_of_one_photo_are_two_faces(path, photo_of):
    gallery, collage = Gallery(path), np.hstack([photo_of(3), photo_of(3, 20)])
    assert [gallery.enroll("Dan", collage, face=n) for n in (0, 1, 0)] == [True, True, False]


@pytest.mark.parametrize("known", ["from the photo", "from the crop alone"])
def test_no_crop_holds_the_neighbour_s_face(fronts, recognizers, tmp_path, known):
    """The neighbour is aligned by their true landmarks, so no detector can hide a leak."""
    sface, before, after = recognizers["sface"], [], []
    gallery = Gallery(tmp_path / "g.db", sface)
    for n, cut in enumerate(range(135, 175, 3)):
        photo = side_by_side(*fronts[2 * n : 2 * n + 2], cut)
        face, neighbor = sorted(faces_in(photo), key=lambda face: face.box)
        given = face if known == "from the photo" else type(face)(face.head, face.box)
        gallery.enroll(str(n), given)
        zoom, *origin = face._placement
        points, vector = (neighbor.landmarks - origin) / zoom, sface.embed(neighbor)
        for pixels, found in (face.head.pixels, before), (gallery.crop(n + 1), after):
            wide = np.pad(pixels, [(0, 0), (0, 200), (0, 0)], "symmetric")
            found.append(sface.embed(wide, points) @ vector)
        assert gallery.identify(fronts[2 * n])[0].name == str(n)
    assert sum(cosine > 0.4 for cosine in before) >= 3
    assert max(after) < 0.33


def test_a_lone_portrait_s_crop_is_left_as_it_is(path, photo_of):
    difference = Gallery(path).crop(1).astype(int) - faces_in(photo_of(0))[0].head.pixels
    assert np.abs(difference).mean() < 2


@pytest.fixture(scope="module")
def cfp_faces(shared):
    """Of 25 people; bench/enrolment.py has all 250."""
    samples = [s for s in datasets.load(shared / "data/cfp", "cfp") if s.person <= "025"]
    found = zip(samples, threaded_map(lambda s: faces_in(s.path), samples), strict=True)
    return [(s.person, own[0]) for s, own in found if own and not own[0].flaw]


def test_cfp_s_folders_are_accepted_and_both_stores_give_the_same_names(
    cfp_faces, recognizer, tmp_path, new_schema
):
    enrolled, others = cfp_faces[::2], cfp_faces[1::2]
    file, server = Gallery(tmp_path / "g.db", recognizer), Gallery(new_schema(), recognizer)
    added = [result.added for result in file.enroll_many(enrolled)]
    assert added == [server.enroll(*pair) for pair in enrolled]  # which raises any conflict
    probes = [face for _, face in others]
    answers = list(file.identify_many(probes))
    assert answers == list(server.identify_many(probes))
    named = Counter(a.name == name for (a,), (name, _) in zip(answers, others, strict=True))
    assert named[True] > (0.9 if recognizer.method == "sface" else 0.3) * len(probes)


def test_groups_and_contradictions():
    scores = np.zeros((5, 5))
    scores[4, [2, 3]] = 4  # a late face joins two groups
    assert linked_groups(scores, 2).tolist() == [0, 0, 2, 2, 2]
    margins = np.full((5, 5), -1.0)
    margins[0, 2], margins[1, 4] = 1, -2
    assert contradiction(margins, np.array([0, 0, 2, 2, 2])) == (1, 4)
    assert contradiction(margins[:3, :3], np.array([0, 0, 2])) is None
    assert contradiction(np.full((2, 2), np.inf), np.arange(2)) is None
