"""What a gallery keeps when a process dies, the disk fills or others use it at once."""

import resource
import signal
import subprocess
import sys
import time
from subprocess import PIPE

import pytest
from PIL import Image

from commands import hear_ctrl_c
from crosspose import Gallery
from galleries import connected

ENROL_MANY = """
import sys
from crosspose import Gallery, GalleryError
gallery = Gallery(sys.argv[3])
face = gallery.recognizer.face("face.png")
try:
    for number in range(int(sys.argv[2])):
        gallery.enroll(name := f"{sys.argv[1]}{number}", face, force=True)
        print(name, flush=True)
except GalleryError:
    sys.exit(3)
"""


@pytest.fixture
def enrol(tmp_path, photo_of):
    Image.fromarray(photo_of(0)).save(tmp_path / "face.png")

    def start(path, prefix, count, **options):
        line = [sys.executable, "-c", ENROL_MANY, prefix, str(count), path]
        return subprocess.Popen(line, cwd=tmp_path, stdout=subprocess.PIPE, text=True, **options)

    return start


def assert_whole(path, names, photo):
    gallery = Gallery(path, create=False)
    assert set(names) <= set(gallery.people())
    assert len(gallery.identify(photo, top=10**6)[0].candidates) == len(gallery.people())


def test_a_killed_enrolment_keeps_all_before_it(enrol, new_address, photo_of):
    names, path = [], new_address()
    for attempt, delay in enumerate([0, 0.007, 0.013, 0.03]):
        process = enrol(path, f"run {attempt} ", 10**6)
        names.append(process.stdout.readline().strip())
        time.sleep(delay)
        process.kill()
        names += process.stdout.read().split("\n")[:-1]
        process.communicate()
        assert_whole(path, names, photo_of(0))


def test_a_full_disk_keeps_all_before_it(enrol, tmp_path, photo_of):
    process = enrol(
        "g.db",
        "p",
        99,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (400_000,) * 2),
    )
    names = process.communicate()[0].split()
    assert process.returncode == 3
    assert names
    assert_whole(tmp_path / "g.db", names, photo_of(0))


CHURN = """
import sys
from crosspose import Gallery
from crosspose.morphable import RenderedPerson
gallery, seed = Gallery(sys.argv[1]), int(sys.argv[2])
front, turned = (gallery.recognizer.face(RenderedPerson(seed).photo(yaw)) for yaw in (0, 15))
print(flush=True), input()
for number in range(12):
    assert gallery.enroll(name := f"{seed} {number}", front)
    assert gallery.identify(turned)[0].name == name
    if number < 11:
        assert gallery.remove(name) == 1
        assert gallery.identify(turned)[0].name is None
"""
RACE = """
import sys
from crosspose import ConflictError, Gallery
from crosspose.morphable import RenderedPerson
gallery = Gallery(sys.argv[1])
faces = [gallery.recognizer.face(RenderedPerson(n).photo(int(sys.argv[2]))) for n in range(5)]
print(flush=True), input()
for number, face in enumerate(faces):
    try:
        gallery.enroll(f"{number} by {sys.argv[2]}", face)
    except ConflictError:
        pass
"""


def three_at_once(script, path):
    lines = ([sys.executable, "-c", script, path, str(number)] for number in range(3))
    processes = [subprocess.Popen(line, stdin=PIPE, stdout=PIPE, bufsize=0) for line in lines]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write(b"\n")
    for process in processes:
        process.communicate(timeout=300)
    assert [process.returncode for process in processes] == [0, 0, 0]


@pytest.mark.parametrize("method", ["edges", "sface"])
def test_three_processes_enrol_remove_and_identify_at_once(new_address, method, request):
    if method == "sface":
        request.getfixturevalue("network")
    three_at_once(CHURN, path := new_address())
    assert Gallery(path).people() == {f"{seed} 11": 1 for seed in range(3)}


def test_processes_that_race_give_a_person_one_name(new_address):
    three_at_once(RACE, path := new_address())
    assert [name[0] for name in Gallery(path).people()] == list("01234")


@pytest.mark.parametrize("arguments", [["remove", "Ada"], ["identify", "a.png", "a.png"]])
def test_a_locked_gallery_says_that_it_waits_and_stops_at_once(
    new_address, photo_of, tmp_path, several_threads, arguments
):
    Image.fromarray(photo_of(0)).save(tmp_path / "a.png")
    Gallery(path := new_address()).enroll("Ada", photo_of(0))
    line = [sys.executable, "-m", "crosspose", arguments[0], path, *arguments[1:]]
    with connected(path) as db:
        db.execute("BEGIN; LOCK faces" if isinstance(path, str) else "BEGIN EXCLUSIVE")
        process = subprocess.Popen(
            line, stderr=PIPE, text=True, cwd=tmp_path, preexec_fn=hear_ctrl_c
        )
        assert any("waiting up to 120 s" in said for said in process.stderr)
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=20)
    assert process.returncode == 130
    assert Gallery(path).people() == {"Ada": 1}
