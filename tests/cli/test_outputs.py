"""A file is written whole or not at all, and never over an input."""

import errno
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from crosspose import Recognizer
from crosspose._files import write_new
from crosspose.landmarks import write_pts
from crosspose.morphable import Mesh, MorphableModel
from crosspose.subspace import PLSSVD

TRIANGLE = np.eye(3), [[0, 1, 2]]
WRITERS = {
    "a.pts": lambda path: write_pts(path, [[1, 2]]),
    "a.ply": lambda path: pytest.importorskip("trimesh") and Mesh(*TRIANGLE).save(path),
    "model.npz": MorphableModel(TRIANGLE[0], np.ones((1, 3, 3)), TRIANGLE[1]).save,
    "recogniser.npz": lambda path: Recognizer("nc").save(path),
    "pls.npz": lambda path: PLSSVD(1).fit(np.eye(3), np.eye(3)).save(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_failed_write_is_named_and_keeps_the_old_file(tmp_path, monkeypatch, name):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / name).write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=name):
        WRITERS[name](tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_private_file_stays_private_and_a_link_s_target_stays_whole(tmp_path):
    (photo := tmp_path / "photo.jpg").write_text("photo")
    photo.chmod(0o600)
    (tmp_path / "a.pts").symlink_to(photo)
    write_pts(tmp_path / "a.pts", [[1, 2]])
    assert photo.read_text() == "photo"
    assert (tmp_path / "a.pts").stat().st_mode & 0o777 == 0o600


def test_what_is_no_file_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ValueError, match="device"):
        write_pts(tmp_path / "pipe", [[1, 2]])


def test_writers_of_one_name_each_get_their_own_file(tmp_path):
    (tmp_path / "a.png").symlink_to("missing")
    contents = [bytes([number]) for number in range(16)]
    with ThreadPoolExecutor(8) as pool:
        paths = list(pool.map(write_new, [tmp_path / "a.png"] * 16, contents))
    assert [path.read_bytes() for path in paths] == contents
    assert not (tmp_path / "missing").exists()
