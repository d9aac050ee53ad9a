"""Crowds, small faces and turned ones, with YuNet and without any download."""

import csv
import json

import numpy as np
import pytest
from PIL import Image, ImageFilter

from crosspose import FaceError, Gallery, Recognizer
from crosspose.landmarks import find_faces
from crosspose.morphable import fit


@pytest.fixture(params=["yunet", "bundled"])
def detector(request):
    if request.param == "yunet":
        request.getfixturevalue("network")
    return request.param


@pytest.fixture(scope="module")
def portraits(shared):
    """Heads whose faces are half as high as the square."""
    paths = sorted(shared.glob("data/london/*_front/*.jpg"))
    return [Image.open(path).crop((60, 60, 480, 480)) for path in paths]


def sheet(size, heads, side, corners, turns=None):
    picture = Image.new("RGB", size, (150, 160, 170))
    for head, corner, turn in zip(heads, corners, turns or [0] * len(corners), strict=False):
        picture.paste(head.resize((side, side), Image.LANCZOS).rotate(-90 * turn), corner)
    return picture


def assert_one_each(faces, corners, side):
    middles = np.array([(face.box[:2] + face.box[2:]) / 2 for face in faces])
    gaps = np.linalg.norm(middles[:, None] - np.add(corners, side / 2), axis=-1)
    assert sorted(gaps.argmin(axis=1)) == list(range(len(corners)))
    assert gaps.min(axis=1).max() < side / 5
    return [faces[n] for n in gaps.argmin(axis=0)]


@pytest.mark.parametrize(
    ("size", "side", "columns", "rows"),
    [((4800, 3600), 400, 12, 9), ((4032, 3024), 240, 5, 4), ((10_000, 2000), 90, 5, 1)],
    ids=["a sheet of 108", "a phone's photo", "a panorama"],
)
def test_all_faces_of_a_large_photo(detector, portraits, size, side, columns, rows):
    corners = [
        (size[0] * col // columns, size[1] * row // rows)
        for col in range(columns)
        for row in range(rows)
    ]
    assert_one_each(find_faces(sheet(size, portraits, side, corners)), corners, side)


def test_each_face_may_lie_its_own_way(detector, portraits):
    corners = [(200 * col, 200 * row) for col in range(4) for row in range(3)]
    turns = [0, 1, 2, 3] * 3
    faces = find_faces(sheet((800, 600), portraits, 160, corners, turns))
    rolls = [fit(face.landmarks).camera.roll for face in assert_one_each(faces, corners, 160)]
    assert [round(roll / 90) % 4 for roll in rolls] == turns


@pytest.mark.parametrize("turn", [1, 2, 3])
def test_one_turned_face_among_upright_ones(detector, portraits, turn):
    corners = [(200 * col, 100) for col in range(4)]
    faces = find_faces(sheet((800, 600), portraits[20:], 150, corners, [0, 0, turn, 0]))
    assert assert_one_each(faces, corners, 150)[2].detection.turns == turn


@pytest.mark.parametrize("turns", [0, 1, 2])
def test_real_groups(detector, shared, turns):
    """The boxes are model-labelled. Turned, two photos do."""
    with (shared / "data/groups/boxes.csv").open() as file:
        rows = list(csv.reader(file))[1:]
    hits, false = [], 0
    for name in {"10.jpg", "21.jpg"} if turns else {row[0] for row in rows}:
        boxes = np.array([row[1:] for row in rows if row[0] == name], float)
        photo = Image.open(shared / "data/groups" / name)
        faces = find_faces(turned := photo.rotate(90 * turns, expand=True))
        middles = np.array([(face.box[:2] + face.box[2:]) / 2 for face in faces])
        upright = (middles - np.divide(turned.size, 2)) @ [1, 1j] * 1j**turns
        places = np.column_stack([upright.real, upright.imag]) + np.divide(photo.size, 2)
        inside = ((boxes[:, None, :2] < places) & (places < boxes[:, None, 2:4])).all(axis=-1)
        hits += list(inside[(boxes[:, 4] > 0.85) & (boxes[:, 3] - boxes[:, 1] >= 32)].any(axis=1))
        false += len(faces) - inside.any(axis=1).sum()
    assert len(hits) == (24 if turns else 86)
    assert np.mean(hits) >= (1 if turns else 0.95 if detector == "yunet" else 0.85)
    assert false <= 3


def test_min_face_lowers_and_raises_the_limit(detector, photo_of, command, tmp_path):
    small, large = (Image.fromarray(photo_of(seed)) for seed in (0, 1))
    picture = sheet((3600, 1900), [large], 600, [(100, 100)])
    picture.paste(small.resize((70, 70), Image.LANCZOS), (2000, 900))
    assert [len(find_faces(picture, least)) for least in (None, 30, 1000)] == [1, 2, 0]
    picture.save(photo := tmp_path / "Ada.png")
    command("enroll", tmp_path / "g.db", photo)
    run = command("identify", tmp_path / "g.db", photo, "--min-face", 30, "--format", "json")
    assert [json.loads(line)["name"] for line in run.stdout.splitlines()] == ["Ada", None]
    with pytest.raises(ValueError, match="at least 10"):
        Gallery(tmp_path / "g.db").identify_many([], min_face=0.05)


def test_a_face_far_behind_needs_no_choice(photo_of):
    recognizer, (near, far) = Recognizer(), (Image.fromarray(photo_of(seed)) for seed in (0, 1))
    picture = sheet((700, 400), [near], 400, [(0, 0)])
    picture.paste(far.resize((100, 100), Image.LANCZOS), (500, 50))
    assert recognizer.face(picture).box == recognizer.faces(picture)[0].box
    assert len(recognizer.faces(picture)) == 2
    picture.paste(far.resize((180, 180), Image.LANCZOS), (480, 30))
    with pytest.raises(FaceError, match="2 faces"):
        recognizer.face(picture)


@pytest.mark.parametrize(
    ("worsen", "reason"),
    [
        (lambda head: head.resize((72, 72), Image.LANCZOS), "too small"),
        (lambda head: head.filter(ImageFilter.GaussianBlur(5.5)), "blurred"),
    ],
)
def test_the_network_names_faces_that_edges_may_not(
    recognizers, portraits, tmp_path, worsen, reason
):
    gallery = Gallery(tmp_path / "g.db", recognizers["sface"])
    gallery.enroll_many((str(n), portraits[n]) for n in range(3))
    poor = [worsen(head) for head in portraits[:5]]
    assert [face.name for (face,) in gallery.identify_many(poor)] == ["0", "1", "2", None, None]
    assert recognizers["sface"].verify(poor[0], portraits[0])
    assert reason in recognizers["sface"].verify(poor[0], poor[0]).reason
    (face,) = Gallery(tmp_path / "g.db", recognizers["edges"]).identify(poor[0])
    assert (face.name, reason in face.reason) == (None, True)
    with pytest.raises(FaceError, match=reason):
        gallery.enroll("3", poor[3])
