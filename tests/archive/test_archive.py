"""Scanning, grouping, labelling, searching and erasing."""

import json
import os
import shutil
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from crosspose import ConflictError, Gallery, ModelError, NotEnrolledError, Recognizer
from crosspose.archive import Archive, scanning, write_sheets
from crosspose.gallery import sightings
from galleries import make_read_only, query

pytestmark = pytest.mark.usefixtures("several_threads")

LONE = {
    f"{name}/{n}.jpg": (seed, yaw)
    for seed, name in enumerate("ab")
    for n, yaw in enumerate((0, 12, -12))
}


@pytest.fixture(scope="module")
def originals(tmp_path_factory, photo_of):
    """Three photos each of a and b, one of both, one of c, and one of nobody."""
    folder = tmp_path_factory.mktemp("originals")
    pictures = {name: photo_of(*view) for name, view in LONE.items()}
    pictures["both.jpg"] = np.hstack([photo_of(0, 5), photo_of(1, -5)])
    pictures |= {"c.jpg": photo_of(2), "wall.png": np.full((64, 64, 3), 99, np.uint8)}
    for name, pixels in pictures.items():
        (folder / name).parent.mkdir(exist_ok=True)
        Image.fromarray(pixels).save(folder / name, quality=92)
    return folder


@pytest.fixture(scope="module")
def scanned(originals, tmp_path_factory):
    Archive(Gallery(path := tmp_path_factory.mktemp("scan") / "g.db")).scan(originals)
    return path


@pytest.fixture
def address(scanned, new_address):
    Gallery(scanned).copy_to(address := new_address())
    return address


@pytest.fixture
def archive(address):
    return Archive(Gallery(address))


@pytest.fixture
def photos(originals, tmp_path):
    return shutil.copytree(originals, tmp_path / "photos")


def places(faces):
    """Whose folder each is in, with the two halves of the shared photo as theirs."""
    folders = ((Path(face.path), face.box[0] > 320) for face in faces)
    return sorted(
        {"both": "ab"[right], "c": "c"}.get(path.stem, path.parent.name) for path, right in folders
    )


def cluster_of(archive, name):
    return next(face.cluster for face in archive.faces() if face.path.endswith(f"{name}/0.jpg"))


def test_from_a_scan_to_a_person_s_photos_and_their_erasure(archive, address, originals, photo_of):
    gallery = archive.gallery
    assert gallery.identify(photo_of(0))[0].reason == "the gallery is empty"
    faces = archive.cluster()
    a, b = (cluster_of(archive, name) for name in "ab")
    assert [places(archive.faces(each)) for each in (a, b)] == [["a"] * 4, ["b"] * 4]
    assert places(face for face in faces if face.cluster is None) == ["c"]

    assert archive.label(a, "Ada") == 4
    assert archive.label(a, "Ada") == 0
    assert not gallery.enroll("Ada", originals / "a/0.jpg")
    with pytest.raises(ConflictError, match="Ada"):
        archive.label(a, "Eve")
    assert gallery.identify(photo_of(0, 20))[0].name == "Ada"
    gallery.enroll("Cleo", photo_of(2, 8))
    gallery.rename("Ada", "Ann")
    assert places(face for face in archive.faces() if face.name == "Ann") == ["a"] * 4
    assert {face.name for face in archive.cluster()} == {"Ann", "Cleo", None}
    assert (cluster_of(archive, "a"), cluster_of(archive, "b")) == (a, b)

    found = archive.search("Ann")
    assert places(found) == ["a"] * 4
    assert [face.score for face in found] == sorted((f.score for f in found), reverse=True)
    assert places(archive.search_photo(photo_of(1, 8))) == ["b"] * 4
    assert archive.search_photo(photo_of(5)) == []

    crops = query(address, "SELECT crop FROM scanned_faces WHERE id = ?", a)
    gallery.remove("Ann")
    assert places(archive.faces()) == ["b"] * 4 + ["c"]
    if isinstance(address, Path):
        assert (
            b"Ann" not in address.read_bytes() and crops[0][0][700:760] not in address.read_bytes()
        )


def test_erased_faces_never_return_and_their_paths_go(
    archive, address, originals, photos, photo_of
):
    archive.gallery.enroll("Ada", photo_of(0, 3))
    archive.gallery.remove("Ada")
    assert [p for (p,) in query(address, "SELECT path FROM scanned_photos") if b"/a/" in p] == []
    archive.erase(originals)
    archive.scan(photos, min_face=40)
    assert places(archive.faces()) == ["b"] * 4 + ["c"]


def test_a_person_may_have_unlike_photos(archive):
    archive.cluster()
    for folder in "ab":
        archive.label(cluster_of(archive, folder), "Ada", force=True)
    assert places(face for face in archive.cluster() if face.name) == ["a"] * 4 + ["b"] * 4
    assert len(archive.search("Ada")) == 8
    archive.gallery.remove("Ada")
    assert places(archive.faces()) == ["c"]


def test_a_linked_or_renamed_folder_is_known_once(photos, tmp_path):
    archive, outside = Archive(Gallery(tmp_path / "g.db")), (photos / "b").rename(tmp_path / "b")
    (photos / "link").symlink_to(outside)
    archive.scan(photos)
    assert archive.scan(photos / "link").unchanged == 3
    (outside / "0.jpg").unlink()
    moved = archive.scan(photos.rename(tmp_path / "moved"))
    assert (moved.scanned, moved.forgotten, len(archive.faces())) == (6, 7, 8)
    assert archive.erase(tmp_path / "moved/link") == 2
    with pytest.raises(NotEnrolledError, match="no scanned photo"):
        archive.erase(outside)


def test_one_studio_s_strangers_stay_apart(shared, network, tmp_path):
    archive = Archive(Gallery(tmp_path / "g.db"))
    archive.scan(shared.glob("data/london/neutral_front/0[0-4]*.jpg"))
    assert [face.cluster for face in archive.cluster()] == [None] * 27


def test_removal_finds_faces_that_were_never_grouped_even_twice_in_a_photo(
    archive, photo_of, tmp_path
):
    Image.fromarray(np.hstack([photo_of(0, 7), photo_of(0, -7)])).save(tmp_path / "collage.png")
    archive.scan(tmp_path / "collage.png")
    archive.gallery.enroll("Ada", photo_of(0, 3))
    assert len(archive.search("Ada")) == 5
    archive.gallery.remove("Ada")
    assert places(archive.faces()) == ["b"] * 4 + ["c"]


def test_a_cluster_a_folder_and_the_whole_scan_can_be_erased(archive, address, originals, photo_of):
    archive.gallery.enroll("Cleo", photo_of(2))
    archive.cluster()
    b = cluster_of(archive, "b")
    assert archive.erase_cluster(b) == 4
    for call in archive.erase_cluster, archive.faces, lambda n: archive.label(n, "Bob"):
        with pytest.raises(NotEnrolledError, match="no cluster"):
            call(b)
    assert archive.erase(originals / "a") == 3
    assert places(archive.faces()) == ["a", "c"]
    assert archive.erase() == 3
    assert (archive.faces(), archive.gallery.people()) == ([], {"Cleo": 1})
    if isinstance(address, Path):
        assert b"both.jpg" not in address.read_bytes()


def test_a_second_scan_catches_up_and_looks_only_at_new_content(
    photos, new_address, photo_of, monkeypatch
):
    archive, before = Archive(Gallery(new_address())), (photos / "c.jpg").stat()
    first = archive.scan(photos)
    assert (first.scanned, first.faces, (photos / "c.jpg").stat().st_mtime_ns) == (
        9,
        9,
        before.st_mtime_ns,
    )
    ids, looked, find = {f.path: f.id for f in archive.faces()}, [], scanning.faces_in
    monkeypatch.setattr(scanning, "faces_in", lambda *a, **k: looked.append(1) or find(*a, **k))
    (photos / "a").rename(photos / "moved")
    (photos / "b/1.jpg").unlink()
    os.utime(photos / "b/0.jpg", ns=(1, 1))
    shutil.copy(photos / "c.jpg", photos / "d copy \udcff.jpg")
    Image.fromarray(photo_of(3)).save(photos / "c.jpg")
    monkeypatch.chdir(photos / "b")
    second = archive.scan("..")
    assert (second.scanned, second.unchanged, second.forgotten) == (6, 3, 4)
    assert len(looked) == 2  # the new c.jpg, and then the copy of the old one
    now = {f.path: f.id for f in archive.faces()}
    assert sorted(now) == sorted(str(path) for path in photos.rglob("*.jpg"))
    assert now[str(photos / "b/0.jpg")] == ids[str(photos / "b/0.jpg")]
    assert archive.scan(photos / "b").forgotten == 0
    assert archive.scan(photos / "b", min_face=20).scanned == 2


def test_an_interrupted_scan_resumes(originals, tmp_path):
    def stop(done, _):
        if done == 4:
            raise KeyboardInterrupt

    archive = Archive(Gallery(tmp_path / "g.db"))
    with pytest.raises(KeyboardInterrupt):
        archive.scan(originals, progress=stop)
    done = archive.scan(originals)
    assert (done.unchanged, done.scanned, len(archive.faces())) == (4, 5, 9)


def test_what_cannot_be_read_is_named_and_not_forgotten(photos, tmp_path, monkeypatch):
    archive, listing = Archive(Gallery(tmp_path / "g.db")), os.scandir
    archive.scan(photos)
    (photos / "empty.jpg").touch()
    (photos / "link.jpg").symlink_to("nowhere")

    def closed(folder):
        if folder.endswith("/a"):
            raise PermissionError(13, "Permission denied")
        return listing(folder)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", closed)
        done = archive.scan(photos)
    assert sorted(Path(path).name for path in done.errors) == ["a", "empty.jpg", "link.jpg"]
    shutil.rmtree(photos)
    with pytest.raises(FileNotFoundError):
        archive.scan(photos)
    photos.mkdir()  # as a drive that is not mounted
    with pytest.raises(ValueError, match="remove --scan"):
        archive.scan(photos)
    assert len(archive.faces()) == 9


def test_a_dask_cluster_finds_the_same_faces(originals, scanned, tmp_path):
    distributed = pytest.importorskip("distributed")
    archive = Archive(Gallery(tmp_path / "g.db"))
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, dashboard_address=None
    ) as dask:
        archive.scan(originals, scheduler=dask.scheduler_address)
        assert dask.scheduler.n_tasks > 0
    assert archive.faces() == Archive(Gallery(scanned)).faces()


def test_too_many_faces_for_a_method_without_vectors(scanned, monkeypatch):
    monkeypatch.setattr(sightings, "MOST_WITHOUT_VECTORS", 8)
    with pytest.raises(ModelError, match="sface"):
        Archive(Gallery(scanned)).cluster()


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_the_sheets_keep_names_as_text(scanned, tmp_path):
    archive = Archive(Gallery(shutil.copy(scanned, tmp_path / "g.db")))
    archive.cluster()
    archive.erase(archive.faces(a := cluster_of(archive, "a"))[1].path)
    archive.label(a, "<script>'; rm")
    write_sheets(archive, tmp_path / "people.html", "my g.db")
    page = Page(tmp_path / "people.html")
    assert [own["id"] for _, own in page.tags if "id" in own] == [
        f"cluster-{cluster_of(archive, name)}" for name in "ba"
    ]
    assert f"""crosspose label 'my g.db' {a} '<script>'"'"'; rm'""" in page.text
    assert [own["src"][:10] for _, own in page.tags if "src" in own] == ["data:image"] * 8
    assert "script" not in dict(page.tags)


def test_the_commands(command, photos, tmp_path):
    def records(*line):
        return list(map(json.loads, command(*line, "--format", "json").stdout.splitlines()))

    command("scan", path := tmp_path / "g.db", tmp_path / "none", status=2)
    assert not path.exists()
    (photos / "bad.jpg").write_text("no picture")
    said = command("scan", path, photos, status=1).stderr
    assert "bad.jpg" in said and "9 photos with 9 faces; 1 failed" in said
    faces = records("cluster", path, "--report", tmp_path / "r.html")
    assert [list(face) for face in faces] == [["path", "box", "cluster", "name"]] * 9
    command("label", path, faces[0]["cluster"], "Ada")
    found = records("search", path, "Ada")
    assert [list(face) for face in found] == [["path", "box", "score"]] * 4
    assert command("search", path, photos / "b/0.jpg", "--format", "csv").stdout.count("\n") == 5
    assert "4 scanned faces" in command("remove", path, "Ada").stderr
    assert "6 photos" in command("remove", path, "--scan").stderr
    assert "crosspose scan" in command("cluster", path, status=2).stderr


def test_real_people_under_the_network(shared, network, new_address, tmp_path):
    """Also that cached vectors are made again, and that a read-only file can be searched."""
    people = sorted((shared / "data/cfp/Data/Images").iterdir())[:4]
    archive = Archive(Gallery(address := new_address(), Recognizer("sface")))
    archive.scan(person / "frontal" for person in people)
    faces = archive.cluster()
    groups = {(face.cluster, Path(face.path).parts[-3]) for face in faces if face.cluster}
    assert len(groups) == len(dict(groups)) == 4
    assert sum(face.cluster is None for face in faces) <= 3
    query(address, "UPDATE scanned_vectors SET checksum = 0 WHERE face < 4")
    query(address, "DELETE FROM scanned_vectors WHERE face > 37")
    assert archive.cluster() == faces
    assert query(address, "SELECT count(*) FROM scanned_vectors WHERE checksum <> 0") == [
        (len(faces),)
    ]
    archive.gallery.copy_to(tmp_path / "copy.db")
    make_read_only(tmp_path / "copy.db")
    found = Archive(Gallery(tmp_path / "copy.db")).search_photo(people[2] / "frontal/01.jpg")
    assert [Path(face.path).parts[-3] for face in found] == [people[2].name] * 10
