"""Input past a limit of docs/limits.md is refused within a little memory and CPU time."""

import bz2
import io
import json
import struct
import sys
import zipfile
import zlib
from pathlib import Path

import joblib
import numpy as np
import pytest
from PIL import Image

from crosspose import ImageError, Recognizer, subspace
from crosspose.datasets import Sample, read_manifest
from crosspose.evaluation import workers
from crosspose.evaluation.batches import Batches
from crosspose.evaluation.cache import Cache
from crosspose.evaluation.pictures import Picture
from crosspose.images import load_image
from crosspose.landmarks import find_faces, read_landmarks
from crosspose.morphable import Mesh, MorphableModel, read_shapes
from hostile import capped

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the caps")


def refused(read, path, cause="limit"):
    with capped(), pytest.raises(ValueError, match=cause) as error:
        read(path)
    assert path.name in str(error.value)


def sparse_file(path, megabytes):
    with path.open("wb") as file:
        file.truncate(megabytes * 10**6 + 1)
    return path


@pytest.fixture(scope="module")
def load_mesh():
    pytest.importorskip("trimesh")
    return Mesh.load


@pytest.mark.parametrize(
    ("read", "name", "megabytes"),
    [(read_manifest, "a.csv", 500), (read_landmarks, "a.pts", 2), (read_shapes, "a.bin", 2000)],
)
def test_file_sizes(tmp_path, read, name, megabytes):
    refused(read, sparse_file(tmp_path / name, megabytes))


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "BMP"])
def test_a_photo_s_pixels(tmp_path, monkeypatch, file_format):
    """A tiny file, whose header is changed to say 16,000 by 16,000."""
    Image.new("L", (77, 77)).save(path := tmp_path / "a", file_format)
    code = {"JPEG": ">2H", "PNG": ">2I", "BMP": "<2I"}[file_format]
    content = path.read_bytes().replace(struct.pack(code, 77, 77), struct.pack(code, 16000, 16000))
    if file_format == "PNG":
        content = content[:29] + struct.pack(">I", zlib.crc32(content[12:29])) + content[33:]
    path.write_bytes(content)
    with capped(), pytest.raises(ImageError, match="178 megapixels: raise PIL"):
        load_image(path)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", None)
    with capped(), pytest.raises(ImageError, match="limit of 250 megapixels"):
        load_image(path)


def test_the_command_reads_a_phone_s_200_megapixels(tmp_path, photo_of, command):
    photo, face = Image.new("L", (16320, 12240), 200), Image.fromarray(photo_of(0))
    photo.paste(face.convert("L").resize((4000, 4000)), (9000, 2000))
    photo.save(tmp_path / "large.jpg"), face.save(tmp_path / "small.png")
    assert command("verify", "large.jpg", "small.png", cwd=tmp_path).stderr == ""


def test_the_command_refuses_a_gif_frame_that_pillow_would_allocate(tmp_path, command):
    screen = b"GIF89a\1\0\1\0\x80\0\0" + bytes(6)
    frame = b"!\xf9\4\x08\0\0\0\0," + struct.pack("<4H", 0, 0, 65535, 65535) + b"\0\2\2D\1\0;"
    (path := tmp_path / "a.gif").write_bytes(screen + frame)
    with capped(1000):
        assert "limit of 250 megapixels" in command("verify", path, path, status=2).stderr


def test_workers_have_their_parent_s_limit(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 12345)
    with workers(2):
        assert joblib.Parallel()([joblib.delayed(lambda: Image.MAX_IMAGE_PIXELS)()]) == [12345]


def test_faces_too_small_for_their_photo_are_not_searched_for(photo_of):
    """That bounds the work: here are 2,500 faces, each large enough by itself."""
    tile = np.asarray(Image.fromarray(photo_of(0)[50:270, 50:270]).resize((90, 90)))
    assert len(find_faces(tile)) == 1
    with capped(600, 20):
        assert len(find_faces(np.tile(tile, (50, 50, 1)))) <= 400


@pytest.mark.parametrize(
    "name", ["PLSRegression", "PLSCanonical", "PLSSVD", "LDA", "BilinearModel"]
)
def test_wide_data_makes_no_features_by_features_matrix(name):
    """It would take 3.2 GB."""
    x, y = np.random.default_rng(0).random((2, 200, 20_000))
    data = {"LDA": (x, np.arange(200) % 5), "BilinearModel": ([x, y],)}.get(name, (x, y))
    model = getattr(subspace, name)(2)
    with capped(1000, 20):
        assert model.fit(*data).n_components_ == 2


def test_a_file_without_an_end(tmp_path):
    (tmp_path / "a.tem").symlink_to("/dev/zero")
    refused(read_landmarks, tmp_path / "a.tem")


def test_a_photo_file_in_an_evaluation(tmp_path):
    sample, batches = (
        Sample(sparse_file(tmp_path / "a.tif", 2000), "A"),
        Batches(Cache(None), None, None),
    )
    with capped():
        batches.content(sample)
    assert "limit" in batches.errors[sample]


def test_a_bzip2_photo_that_expands_to_ten_gigabytes():
    content = bz2.compress(b"P5 9 9 255 " + bytes(10**6)) * 10**4
    with capped(), pytest.raises(ImageError, match="limit"):
        Picture(Sample(Path("a.pgm.bz2"), "A"), content).face()


def archive(path, shape=(), descr="<f8", listed_size=None, method=zipfile.ZIP_DEFLATED):
    """Every member that a reader starts with claims this shape, and holds eight bytes."""
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": descr, "fortran_order": False, "shape": shape}
    )
    with zipfile.ZipFile(path, "w", method) as file:
        for name in "format.npy", "mean.npy":
            file.writestr(name, header.getvalue() + bytes(8))
            file.getinfo(name).file_size = listed_size or file.getinfo(name).file_size
    return path


@pytest.mark.parametrize("read", [Recognizer.load, MorphableModel.load, read_shapes])
@pytest.mark.parametrize(
    ("claims", "cause"),
    [
        ({"shape": (10**8,), "listed_size": 9 * 10**8}, "limit"),
        ({"shape": (10**12,)}, "claims"),
        ({"shape": (10**12, 0)}, "claims"),
        ({"shape": (10**12,), "descr": "<U0"}, "claims"),
        ({"method": zipfile.ZIP_BZIP2}, "compressed"),
    ],
)
def test_archives_that_claim_to_be_huge(tmp_path, read, claims, cause):
    refused(read, archive(tmp_path / "a.npz", **claims), cause)


def test_an_eos_file_whose_matrices_would_broadcast(tmp_path):
    count = 300_000
    matrices = [(3, 1), (count, 1), (count, 1)]  # one mode, and many variances
    parts = [struct.pack("<II", *shape) + bytes(4 * shape[0]) for shape in matrices]
    (tmp_path / "a.bin").write_bytes(struct.pack("<I", 1) + b"".join(parts) + bytes(8))
    refused(read_shapes, tmp_path / "a.bin", "variance")


def test_mesh_files(tmp_path, load_mesh):
    refused(load_mesh, sparse_file(tmp_path / "a.glb", 2000))
    (tmp_path / "a.obj").write_bytes(b"\nv 1" * (20 * 10**6 + 1))
    refused(load_mesh, tmp_path / "a.obj")
    for element in "vertex 20000001", "face 40000001":
        (tmp_path / "a.ply").write_text(f"ply\nformat ascii 1.0\nelement {element}\nend_header\n")
        refused(load_mesh, tmp_path / "a.ply")


def glb(path, vertices, copies, stored=True):
    data = np.arange(3 * vertices if stored else 3, dtype="<f4").tobytes()
    accessor = {"componentType": 5126, "count": vertices, "type": "VEC3"}
    tree = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": list(range(copies))}],
        "nodes": [{"mesh": 0}] * copies,
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "accessors": [accessor | ({"bufferView": 0} if stored else {})],
        "bufferViews": [{"buffer": 0, "byteLength": len(data)}],
        "buffers": [{"byteLength": len(data)}],
    }
    text = json.dumps(tree).encode()
    text += b" " * (-len(text) % 4)
    body = struct.pack("<I4s", len(text), b"JSON") + text
    body += struct.pack("<I4s", len(data), b"BIN") + data
    path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body)
    return path


def test_a_small_glb_file_that_stands_for_a_huge_mesh(tmp_path, load_mesh):
    assert len(load_mesh(glb(tmp_path / "a.glb", 30, 2)).vertices) == 60
    refused(load_mesh, glb(tmp_path / "a.glb", 90_000, 300))
    refused(load_mesh, glb(tmp_path / "a.glb", 3 * 10**8, 1, stored=False))
