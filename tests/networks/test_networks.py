"""SFace's conversion against ONNX Runtime, and users' own networks."""

import json
import os
import pickle

import numpy as np
import onnx
import pytest
from onnx import helper
from PIL import Image

from crosspose import Gallery, ModelError, Recognizer
from crosspose.landmarks import yunet
from crosspose.networks import sface
from crosspose.networks.converted import converted
from crosspose.networks.models import SFACE, YUNET
from crosspose.networks.onnx_runtime import OnnxNetwork, onnx_content
from litert_graph import OPERATOR, Graph, options

WEIGHTS = np.random.default_rng(0).standard_normal((3, 112, 112, 24), np.float32)


def test_the_conversion_agrees_with_the_published_graph(models, recognizers, london):
    published = OnnxNetwork(onnx_content(models / SFACE.file))
    for face in london("neutral_front")[:6]:
        crop = face.head.aligned()
        ours, theirs = sface.run(crop)[0], published.run(crop.transpose(2, 0, 1), np.arange(256))[0]
        assert ours @ theirs / np.linalg.norm(ours) / np.linalg.norm(theirs) > 0.997


def test_yunet_s_conversion_agrees_with_the_published_graph(models, network, shared):
    pixels = np.array(Image.open(shared / "data/groups/10.jpg"))[:640, :640]
    model = onnx.load_from_string(onnx_content(models / YUNET.file))
    biases = {each.name for each in model.graph.initializer if len(each.dims) == 1}
    for node in model.graph.node:  # ONNX Runtime refuses a block size for a bias with one scale
        if node.op_type == "DequantizeLinear" and node.input[0] in biases:
            del node.attribute[:]
    published = OnnxNetwork(model.SerializeToString())
    theirs = published.run(pixels[..., ::-1].transpose(2, 0, 1), np.arange(256))
    maps = np.split(yunet.network().run(pixels, np.arange(256, dtype="f4")), [80**2, 80**2 + 40**2])
    maps = [each[..., part] for part in np.s_[:1, 1:2, 2:6, 6:] for each in maps]
    assert len(theirs) == len(maps) == 12
    for number, (ours, expected) in enumerate(zip(maps, theirs, strict=True)):
        values = 1 / (1 + np.exp(-ours)) if number < 6 else ours
        np.testing.assert_allclose(values.ravel(), expected.ravel(), atol=1e-3)


@pytest.mark.parametrize("place", [0, 5000, 100_000, -500, -100])
def test_a_damaged_conversion_is_made_again(network, tmp_path, monkeypatch, place):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    arrays = converted(YUNET)
    (path,) = tmp_path.glob("crosspose/*.npz")
    damaged = bytearray(content := path.read_bytes())
    damaged[place : place + 90] = bytes(90)
    path.write_bytes(damaged)
    np.testing.assert_equal(converted(YUNET), arrays)
    assert path.read_bytes() == content


def write_network(path, weights=WEIGHTS, shape=("batch", 3, 112, 112)):
    """One dense layer."""
    if path.suffix == ".tflite":
        graph, rows = Graph(), weights.transpose(3, 1, 2, 0)
        source = graph.tensor((1, 112, 112, 3))
        inputs = [source, graph.constant(rows.reshape(len(rows), -1)), -1]
        vector = graph.apply(
            OPERATOR.FULLY_CONNECTED, inputs, (1, len(rows)), options("FullyConnected")
        )
        path.write_bytes(graph.file(source, [vector]))
        return path
    nodes = [
        helper.make_node("Flatten", ["x"], ["f"]),
        helper.make_node("MatMul", ["f", "w"], ["y"]),
    ]
    ends = [
        [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, s)]
        for n, s in (("x", shape), ("y", None))
    ]
    constant = onnx.numpy_helper.from_array(weights.reshape(-1, weights.shape[-1]), "w")
    graph = helper.make_graph(nodes, "dense", *ends, [constant])
    onnx.save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]), path
    )
    return path


@pytest.mark.parametrize("name", ["Mine.ONNX", "mine.tflite"])
@pytest.mark.parametrize("options", [{}, {"levels": "unit", "colours": "bgr"}])
def test_a_user_s_network_gets_the_aligned_crop(tmp_path, photo_of, name, options):
    recognizer = Recognizer(write_network(tmp_path / name), **options)
    face = recognizer.face(photo_of(0, 20))
    levels = face.head.aligned()[..., ::-1] / 255 if options else face.head.aligned() / 127.5 - 1
    expected = np.einsum("yxc,cyxk->k", levels, WEIGHTS)
    assert recognizer.embed(face) @ expected / np.linalg.norm(expected) > 0.999
    assert np.array_equal(
        recognizer.embed(face.head.aligned(), aligned=True), recognizer.embed(face)
    )
    assert (recognizer.method, recognizer.threshold) == (name, None)
    assert np.array_equal(
        pickle.loads(pickle.dumps(recognizer)).embed(face), recognizer.embed(face)
    )


def test_a_network_that_scales_its_own_input_is_given_bytes(models, london):
    recognizer = Recognizer(models / SFACE.file, threshold=0.5)
    fronts = london("neutral_front")
    assert recognizer.verify(fronts[0], london("smiling_front")[0])
    assert not recognizer.verify(fronts[0], fronts[1])


def test_it_names_nobody_until_it_has_a_threshold(tmp_path, photo_of, command):
    method = "--method", write_network(tmp_path / "mine.onnx")
    (tmp_path / "people").mkdir()
    for seed in range(12):
        Image.fromarray(photo_of(seed)).save(tmp_path / "people" / f"P{seed}.png")
    command("enroll", "g.db", "people", *method, cwd=tmp_path)
    identify = "identify", "g.db", "people/P3.png", "--format", "json", *method
    assert "threshold" in command(*identify, cwd=tmp_path, status=2).stderr
    given = command(*identify, "--threshold", 0.5, cwd=tmp_path)
    command("calibrate", "g.db", "--far", 0.25, *method, cwd=tmp_path)
    for run in given, command(*identify, cwd=tmp_path):
        record = json.loads(run.stdout)
        assert (record["name"], record["method"], run.stderr, run.notices) == (
            "P3",
            "mine.onnx",
            "",
            [],
        )
    gallery = Gallery(tmp_path / "g.db", Recognizer(method[1]))
    before = gallery.threshold
    gallery.enroll("New", photo_of(12))
    assert gallery.threshold > before


def test_a_saved_recogniser_refuses_another_network(tmp_path):
    Recognizer(path := write_network(tmp_path / "a.tflite"), threshold=0.4).save(tmp_path / "r.npz")
    moved = path.rename(tmp_path / "b.tflite")
    assert Recognizer.load(tmp_path / "r.npz", file=moved).threshold == 0.4
    write_network(path, -WEIGHTS)
    with pytest.raises(ValueError, match="not the network"):
        Recognizer.load(tmp_path / "r.npz")


@pytest.mark.parametrize("suffix", [".onnx", ".tflite"])
@pytest.mark.parametrize("kept", [0, 40, 100_000])
def test_a_damaged_network_is_a_clear_error(tmp_path, suffix, kept):
    path = write_network(tmp_path / f"a{suffix}")
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ModelError, match=f"a{suffix} is not a network"):
        Recognizer(path)


def test_a_network_for_other_pictures_is_refused(tmp_path):
    with pytest.raises(ModelError, match="112 x 112"):
        Recognizer(write_network(tmp_path / "a.onnx", shape=(1, 3, 56, 224)))


def test_onnx_runtime_loads_with_its_telemetry_off(monkeypatch):
    def load(module, name):
        raise ImportError(f"{module}: {os.environ.get('ORT_DISABLE_TELEMETRY')}")

    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    monkeypatch.setattr("crosspose.networks.onnx_runtime.extra", load)
    with pytest.raises(ImportError, match="onnxruntime: 1"):
        OnnxNetwork(b"")
