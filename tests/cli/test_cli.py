import csv
import json
import shutil
import signal
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from PIL import Image

from commands import hear_ctrl_c
from crosspose import Gallery
from crosspose.cli.options import is_saved
from crosspose.cli.sources import labelled, listed_photos

NAMES = ["007", "=1+1", "[red]José"]
KEYS = ["path", "box", "yaw", "name", "reason", "candidates", "error", "method", "pitch", "roll"]
KEYS += ["landmarks", "confidence", "threshold", "face_id", "metadata"]


def records(run):
    return [json.loads(line) for line in run.stdout.splitlines()]


@pytest.fixture(scope="module")
def prepared(tmp_path_factory, photo_of, command):
    folder = tmp_path_factory.mktemp("cli")
    pictures = {
        f"people/{NAMES[0]}.jpg": photo_of(0),
        f"people/{NAMES[1]}/a.png": photo_of(1),
        f"people/{NAMES[1]}/b.png": photo_of(1, 10),
        f"people/{NAMES[2]}.JPG": photo_of(2),
        "new/1.jpg": photo_of(0, 30),
        "new/2/\x1b[2J.jpg": photo_of(1, -30),
        "new/3 stranger.jpg": photo_of(3),
        "new/4 wall.png": np.full((99, 99), 200, np.uint8),
    }
    for name, pixels in pictures.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / name, quality=90)
    run = command("enroll", "g.db", "people", cwd=folder)
    assert (run.stdout, run.stderr.count("\n")) == ("", 1)
    assert "4 photos of 3 people" in run.stderr
    assert "new gallery g.db" in run.stderr
    return folder


@pytest.fixture(autouse=True)
def folder(prepared, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(prepared, tmp_path / "work"))
    return tmp_path / "work"


def test_json_has_every_key_and_a_bad_photo_does_not_stop_the_rest(
    command, folder, several_threads
):
    (folder / "new/0 cut.jpg").write_bytes((folder / "new/1.jpg").read_bytes()[:2000])
    run = command("identify", "g.db", "new", "gone.jpg", "--top", 2, "--format", "json", status=1)
    cut, first, second, stranger, wall, gone = records(run)
    assert all(record.keys() == set(KEYS) for record in records(run))
    assert (first["path"], first["name"], second["name"]) == ("new/1.jpg", *NAMES[:2])
    assert (stranger["name"], len(stranger["candidates"])) == (None, 2)
    assert stranger["reason"]
    assert wall["error"] == "no face found"
    assert all(record["error"] and not record["candidates"] for record in (cut, wall, gone))
    assert [line.split(":")[0] for line in run.stderr.splitlines()] == ["new/0 cut.jpg", "gone.jpg"]


def test_text_is_inert_in_tables_and_csv(command):
    table = command("identify", "g.db", "new").stdout
    assert "[red]José" in table
    assert "unknown" in table
    text = command("identify", "g.db", "new", "--format", "CSV").stdout
    assert "\x1b" not in table + text
    rows = list(csv.DictReader(text.splitlines()))
    assert [row["name"] for row in rows] == ["007", "'=1+1", "", ""]
    assert float(rows[1]["yaw"]) < 0


def test_list_remove_and_enrol_again(command, folder):
    command("remove", "g.db", NAMES[1])
    (folder / "more.csv").write_text("Name;Path\nNew;new\\3 stranger.jpg\nWall;new/4 wall.png\n")
    assert "4 wall.png: no face" in command("enroll", "g.db", "more.csv", status=1).stderr
    command("enroll", "g.db", "new/1.jpg", "people/007.jpg", "--name", "007")
    assert records(command("list", "g.db", "--format", "json")) == [
        {"name": "007", "photos": 2},
        {"name": "New", "photos": 1},
        {"name": NAMES[2], "photos": 1},
    ]


def test_the_command_s_json_is_python_s(command):
    gallery, as_json = Gallery("g.db"), ["--format", "json"]
    for photo in "new/1.jpg", "new/3 stranger.jpg":
        expected = [face.to_dict() for face in gallery.identify(photo, 3)]
        assert records(command("identify", "g.db", photo, *as_json)) == expected
    assert records(command("list", "g.db", "--faces", *as_json)) == [
        face.to_dict() for face in gallery.faces()
    ]
    pair = "people/007.jpg", "new/1.jpg"
    assert records(command("verify", *pair, *as_json)) == [
        gallery.recognizer.verify(*pair).to_dict()
    ]


def test_single_faces_renaming_and_copying_on_either_store(command, new_address, folder):
    command("copy", "g.db", path := new_address())
    command("enroll", path, "new/1.jpg", "--name", "Bond", "--force", "--metadata", '"=A1"')
    assert "merge" in command("rename", path, "Bond", "007", status=2).stderr
    command("rename", path, "Bond", "007", "--merge")
    command("remove", path, "--face", 1, "--face", 2)
    text = command("list", path, "007", "--crops", "out", "--format", "csv").stdout
    (row,) = csv.DictReader(text.splitlines())
    assert (row["id"], row["name"], row["metadata"]) == ("5", "007", '"=A1"')
    (found,) = records(command("identify", path, "out", "--format", "json"))
    assert (found["path"], found["face_id"], found["metadata"]) == ("out/5.png", 5, "=A1")
    assert Gallery(path).people() == dict.fromkeys(NAMES, 1)


def test_the_library_prints_nothing(network):
    script = """
from crosspose import Gallery
gallery = Gallery("g.db")
gallery.enroll_many([("New", "new/3 stranger.jpg"), ("Wall", "new/4 wall.png")])
assert next(gallery.identify_many(["new/1.jpg"] * 3))[0].name == "007"
gallery.remove("New")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert done.stdout + done.stderr == b""


def test_verify_answers_in_its_exit_status(command):
    assert "same person" in command("verify", "people/007.jpg", "new/1.jpg").stdout
    run = command("verify", "new/1.jpg", "new/3 stranger.jpg", "--format", "json", status=1)
    assert records(run)[0]["same"] is False


def test_verify_can_choose_a_face(command, folder, photo_of):
    small = np.pad(photo_of(0, 20, 0, 0, 240), [(40, 40), (0, 0), (0, 0)])
    Image.fromarray(np.hstack([small, photo_of(5)])).save(folder / "two.png")
    assert "choose a face" in command("verify", "people/007.jpg", "two.png", status=2).stderr
    command("verify", "people/007.jpg", "two.png", "--face", 1)
    command("verify", "two.png", "people/007.jpg", "--first-face", 0, status=1)


def test_the_fallback_is_told_once_and_only_where_it_matters(command):
    run = command("identify", "g.db", "new", "--format", "json")
    assert {record["method"] for record in records(run)} == {"edges"}
    (notice,) = run.notices
    assert "crosspose models --download" in notice
    assert not command("identify", "g.db", "new/1.jpg", "--method", "edges").notices
    assert not command("list", "g.db").notices


def test_frontalize_replaces_no_file(command, folder):
    written = command("frontalize", "new/1.jpg", "new/1.jpg", "-o", "out").stdout.splitlines()
    assert written == ["out/1-frontal.png", "out/1-frontal-2.png"]
    assert records(command("identify", "g.db", "out", "--format", "json"))[0]["name"] == "007"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["identify", "typo.db", "new"], "no gallery"),
        (["list", "typo.db"], "no gallery"),
        (["remove", "g.db", "Nobody"], "Nobody"),
        (["remove", "g.db"], "either names"),
        (["remove", "g.db", "--face", "99"], "no face with id 99"),
        (["list", "g.db", "Nobody"], "Nobody"),
        (["rename", "g.db", "Nobody", "Ada"], "Nobody"),
        (["copy", "typo.db", "other.db"], "no gallery"),
        (["enroll", "g.db", "people", "--metadata", "{a: 1}"], "JSON"),
        (["enroll", "new/1.jpg", "people"], "not a crosspose gallery"),
        (["enroll", "people", "new"], "folder"),
        (["enroll", "missing/g.db", "people"], "cannot create"),
        (["enroll", "typo.db", "peeple"], "peeple"),
        (["enroll", "g.db", "new/1.jpg", "--name", " "], "name"),
        (["enroll", "Ada.jpg", "people"], "gallery comes first"),
        (["enroll", "g.db", ""], "empty"),
        (["calibrate", "typo.db"], "no gallery"),
        (["remove", "typo.db", "007"], "no gallery"),
        (["frontalize", "new/1.jpg", "-o", "new/1.jpg"], "folder"),
        (["frontalize", "new/1.jpg", "-o", "front.png"], "folder"),
        (["demo", "-o", "g.db"], ".png"),
        (["build-model", "people", "-o", "link.npz"], "exists"),
        (["train", "people", "-o", "link.npz"], "exists"),
        (["train", "people", "-o", "g.db", "--replace"], ".npz"),
        (
            ["train", "people", "--method", "ab3dmm:model=g.db", "-o", "link.npz", "--replace"],
            "input",
        ),
        (["evaluate", "custom", "people/007.jpg", "--no-cache"], "one photo"),
        (["verify", "new/1.jpg", "new/4 wall.png"], "4 wall.png: no face"),
        (["identify", "g.db", "new", "--method", "best"], "method"),
        (["identify", "g.db", "new", "--method", "sface"], "HF_HUB_OFFLINE"),
        (["identify", "g.db", "new", "--method", "gone.onnx"], "gone.onnx"),
        (["models", "--download"], "CROSSPOSE_MODELS"),
        (["identify", "g.db", "new", "--method", "new/1.jpg"], "recogniser"),
    ],
)
def test_a_mistake_is_one_line_and_changes_nothing(command, folder, arguments, cause):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}

    (folder / "link.npz").symlink_to("g.db")
    before = contents()
    (line,) = command(*arguments, status=2).stderr.splitlines()
    assert cause in line
    assert contents() == before


def test_two_folders_with_one_file_name_are_not_merged(command, folder):
    shutil.copytree(folder / "people" / NAMES[1], folder / "other")
    assert "both" in command("enroll", "g.db", f"people/{NAMES[1]}", "other", status=2).stderr


def test_a_run_without_one_usable_photo_leaves_no_gallery(command, folder):
    command("enroll", "new.db", "new/4 wall.png", "gone.jpg", "--name", "Ada", status=1)
    assert not (folder / "new.db").exists()


def test_one_rule_tells_a_method_from_a_file(folder):
    (folder / "pls").touch(), (folder / "ours").touch()
    assert all(map(is_saved, ["ours", "./pls", "gone.NPZ"]))
    assert not any(map(is_saved, ["PLS", "best", "cca:ridge=0.1", "ab3dmm:model=head.npz"]))


@pytest.mark.parametrize("listing", [listed_photos, labelled])
def test_folders_are_walked_and_not_held(folder, listing):
    for person in range(50):
        (folder / f"many/{person}").mkdir(parents=True)
        for photo in range(40):
            (folder / f"many/{person}/{photo}.jpg").touch()
    list(listing(["many"]))  # the first walk fills Python's own caches
    tracemalloc.start()
    count = sum(1 for _ in listing(["many"]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 2000
    assert peak < 25 * count  # a path alone takes over 60 bytes


@pytest.mark.parametrize("output", ["table", "csv"])
def test_results_appear_during_a_batch_and_ctrl_c_ends_it_quietly(several_threads, output):
    line = [sys.executable, "-m", "crosspose", "identify", "g.db", *["new/1.jpg"] * 20_000]
    with subprocess.Popen(
        [*line, "--format", output],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=hear_ctrl_c,
    ) as run:
        assert b"007" in run.stdout.readline() + run.stdout.readline()
        run.send_signal(signal.SIGINT)
        rest, messages = run.communicate()
    assert (run.returncode, messages.count(b"\n")) == (130, 1)  # that edges is in use
    assert rest.count(b"\n") < 10_000


@pytest.mark.parametrize("method", ["edges", "sface"])
def test_demo(command, folder, request, method):
    if method == "sface":
        request.getfixturevalue("network")
    output = command("demo").stdout
    assert "rendered" in output
    assert method in output
    assert "24 of 24 right" in output
    with Image.open(folder / "crosspose-demo.png") as sheet:
        assert min(sheet.size) >= 1000
