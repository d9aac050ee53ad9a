"""Every public call, with each argument in turn replaced by something wrong or awkward.

The calls are those of the API reference. Arguments come from `sound`, by their names, so a new
function is either covered or fails here until it is given some. A seeded choice of the stand-ins
is tried; CROSSPOSE_EVERY_CASE=1 tries them all.
"""

import dataclasses
import inspect
import io
import os
import pickle
import random
import re
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import partial, reduce
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from crosspose import Gallery, Recognizer, evaluation, morphable, runtime, subspace
from crosspose.archive import Archive, Tracker
from crosspose.datasets import read_manifest
from crosspose.images import encode_image
from crosspose.imaging.warping import Photo
from crosspose.landmarks import find_faces, write_pts
from crosspose.matching import PatchMatcher
from hostile import capped, layouts, spoiled

pytest.importorskip("trimesh")
pytest.importorskip("matplotlib")

EVERY_CASE = bool(os.environ.get("CROSSPOSE_EVERY_CASE"))
# A sound call takes seconds and has tests of its own, so these get only what they must refuse.
SLOW = {"build_albedo", "build_model", "import_model", "register", "write_report"}
# Arithmetic on what the library itself made, in its inner loops: they check nothing.
UNCHECKED = {
    "Detection.window",
    "LandmarkMap.blend",
    "grey_levels",
}
NOT_CALLED = {"PairResult", "Result", "Where"}  # what `evaluate` makes, and an alias
MAY_BE_INFINITE = {"depth", "distance", "threshold"}


def public_calls():
    """Each function, method and constructor, but those of plain records and of errors."""
    reference = (Path(__file__).parents[1] / "docs" / "api.md").read_text("utf-8")
    reference = reference.partition("## Types and constants")[0]
    for level, name in re.findall(r"^(###?) (\S+)$", reference, re.MULTILINE):
        if level == "##":
            module = import_module(name)
        elif inspect.isfunction(item := getattr(module, name)):
            yield name, item
        elif inspect.isclass(item) and not issubclass(item, Exception):
            record = dataclasses.is_dataclass(item) or issubclass(item, tuple)
            if name not in NOT_CALLED and (not record or hasattr(item, "__post_init__")):
                yield name, item
            for member, value in inspect.getmembers(item, inspect.isroutine):
                own = str(getattr(value, "__module__", "")).startswith("crosspose")
                if own and not member.startswith("_"):
                    yield f"{name}.{member}", value


CALLS = dict(public_calls())


@pytest.fixture(scope="module")
def sound(tmp_path_factory, photo_of):
    """Arguments by name: for all calls, and then for a class or for one call."""
    folder, normal = tmp_path_factory.mktemp("sound"), np.random.default_rng(0).normal
    person, image = morphable.RenderedPerson(0), photo_of(0)
    camera, head = person.camera(), morphable.MorphableModel.bundled()
    points = person.landmarks(camera)
    rows = "".join(f"{n}.jpg,P{n % 2},front\n" for n in range(4))
    (manifest := folder / "all.csv").write_text("path,name,pose\n" + rows)
    for n in range(4):
        (folder / f"{n}.jpg").write_bytes(encode_image(photo_of(n % 2, 5 * (n // 2)), "JPEG"))
    write_pts(folder / "0.pts", points)

    corners, triangles = 9 * np.eye(3), np.array([[0, 1, 2]])
    shapes = {"mean": corners, "basis": normal(size=(2, 3, 3)), "triangles": triangles}
    np.savez(folder / "shapes.npz", **shapes)
    uv, colours, small = (
        corners[:, :2] / 9,
        np.full((4, 4, 3), 99.0),
        morphable.Camera(center=(2, 9)),
    )
    recognizer, fit = Recognizer("nc"), morphable.fit_image(image, points)
    face, gallery = recognizer.face(image, points), Gallery(folder / "people.db", recognizer)
    jpeg, stored = face.head.encode()
    gallery.enroll("Ada", face)
    views, labels = list(normal(size=(3, 12, 4))), np.arange(12) % 3
    result = evaluation.evaluate("custom", manifest, recognizer)
    (folder / "pairs.csv").write_text("first,second\n0.jpg,2.jpg\n1.jpg,3.jpg\n0.jpg,1.jpg\n")
    paired = evaluation.evaluate(
        evaluation.Protocol(pair_list=folder / "pairs.csv"), manifest, "nc"
    )
    summary, matcher = evaluation.summarize(result), PatchMatcher((24, 24, 2))
    field, poses = normal(size=matcher.shape), np.array([-15.0, 0, 15])
    objects = [
        *(person, camera, head.albedo, head.landmarks[5], face.head, recognizer, gallery, matcher),
        *(result, paired, summary, evaluation.Protocol(), read_manifest(manifest)[0]),
        *(gallery.faces()[0], gallery.identify(face)[0], recognizer.verify(face, face)),
        find_faces(image)[0].detection,
        morphable.Mesh(corners, triangles),
        morphable.rasterize(corners, triangles, small, (12, 12)),
        dataclasses.replace(head, basis=head.basis[:2], albedo=None, normalized={}),
        *(
            getattr(subspace, n)().fit(*views[:2])
            for n in ("PLSSVD", "PLSCanonical", "PLSRegression", "PLSRegressionCV")
        ),
        *(getattr(subspace, n)(2).fit(views) for n in ("CCA", "BilinearModel")),
        subspace.LDA().fit(views[0], labels),
        subspace.PLSDA().fit(views[0], labels),
        space := subspace.CoupledSpace(2, poses=poses).fit(views),
        space.projectors_,
        space.projection(0),
    ]
    special = {type(each).__name__: {"self": each} for each in objects}
    for name, each in special.items():
        if hasattr(each["self"], "save"):
            each["self"].save(path := folder / (name + (".ply" if name == "Mesh" else ".npz")))
            each["path"] = path
    special["CoupledProjectors"] |= {"path": folder / "CoupledSpace.npz"}
    special["Gallery"] |= {"path": folder / "people.db", "recognizer": recognizer, "image": face}
    special["LDA"] |= {"y": labels, "n_components": 1, "shrinkage": 0.1, "priors": np.ones(3) / 3}
    special["Albedo"] |= {"mean": colours, "basis": colours[None]}
    special["PatchMatcher"] |= {"shape": field.shape, "gallery": matcher.pack(field)[None]}
    special["Recognizer"] |= {"method": "nc", "landmarks": points, "threshold": 0.5}
    special["CoupledSpace"] |= {"poses": poses, "shrinkage": 0.1, "pair": (0, 1)}
    special["MorphableModel"] |= {"landmarks": {}}
    for name in "MorphableModel", "CoupledProjectors":
        special[name]["arrays"] = special[name]["self"].to_arrays()
    special["PLSDA"] |= {"y": labels}
    for name in "PLSSVD", "PLSCanonical", "PLSRegression", "PLSRegressionCV":
        special[name]["y"] = views[1]
    for name in "PLSCanonical", "PLSRegression", "BilinearModel":
        special[f"{name}.inverse_transform"] = {"X": views[0][:, :2], "y": views[1][:, :2]}
    for name in "PLSDA", "PLSRegressionCV":
        width = special[name]["self"].n_components_
        special[f"{name}.inverse_transform"] = {"X": views[0][:, :width], "y": None}
    archive = Archive(Gallery(folder / "scan.db", recognizer))
    archive.scan(folder / "0.jpg")
    archive.gallery.enroll("Ada", face)
    tracker = Tracker(gallery)
    (track,) = tracker.update(image, 0)
    special |= {
        "Archive": {"self": archive, "gallery": gallery, "sources": folder / "0.jpg", "face_id": 1},
        "Archive.erase": {"refused": "no scanned", "sources": folder / "1.jpg"},
        "Archive.label": {"refused": "no cluster", "cluster": 99},
        "Archive.erase_cluster": {"refused": "no cluster", "cluster": 99},
        "Archive.search_photo": {"image": face},
        "ScannedFace": {"self": archive.faces()[0]},
        "Track": {"self": track},
        "Tracker": {"self": partial(Tracker, gallery), "gallery": gallery, "frame": image},
        "Tracker.update": {"time": 0.0},
        "draw": {"faces": [track]},
        "identify_video": {"refused": "not a video", "gallery": gallery, "path": manifest},
        "write_sheets": {"archive": archive, "gallery": "g.db"},
    }
    grey = image[100:140, 100:136, 0]
    special |= {
        "Gallery.calibrate": {"refused": "too few"},
        "CoupledSpace.truncate": {"self": subspace.CoupledSpace(2, method="cca").fit(views)},
        "Gallery.remove": {"refused": "nobody", "names": "Bob"},
        "Gallery.set_metadata": {"refused": "no face", "face_id": 99, "metadata": 1},
        "Gallery.remove_faces": {"refused": "no face", "face_ids": 99},
        "Gallery.crop": {"face_id": 1},
        "Gallery.rename": {"refused": "nobody", "old": "Bob", "new": "Rob"},
        "Gallery.copy_to": {"refused": "faces already"},
        "Gallery.enroll_many": {"photos": {"Ada": face}},
        "Gallery.identify_many": {"images": [face]},
        "Recognizer.embed_many": {
            "self": Recognizer("embedding", function=np.ravel),
            "images": [face],
        },
        "HeadCrop.decode": {"landmarks": stored},
        "LandmarkMap.blend": {"values": head.mean},
        "MorphableModel.normalized_albedo": {"self": head},
        "Recognizer.embed": {
            "self": Recognizer("embedding", function=np.ravel),
            "image": image,
            "landmarks": points,
        },
        "Recognizer.train": {"people": [[face], [face]], "refused": "people"},
        "Recognizer.verify": {"first": face, "second": face},
        "PatchMatcher.scores": {"probe": field, "weights": np.ones(matcher.patches)},
        "Result.column": {"name": "pose"},
        "Result.values": {"name": "pose"},
        "build_albedo": {"people": [image], "modes": 1},
        "build_model": {"scans": [folder / "0.pts"]},
        "decode_image": {"source": partial(io.BytesIO, jpeg)},
        "encode_image": {"pixels": grey},
        "evaluate": {"method": recognizer},
        "fit": {"prior": 10, "distance": 900},
        "fit_image": {"landmarks": points, "distance": 900},
        "import_model": {"landmarks": normal(size=(5, 3))},
        "lbp_histograms": {"weights": grey / 255},
        "lpq_histograms": {"weights": grey / 255},
        "load": {"source": manifest, "landmarks": folder},
        "load_image": {"source": grey},
        "normalize": {"method": "ssr"},
        "read_landmarks": {"path": folder / "0.pts"},
        "read_manifest": {"path": manifest},
        "read_shapes": {"path": folder / "shapes.npz"},
        "register": {"scan": special["Mesh"]["self"], "landmarks": normal(size=(5, 3))},
        "render": {"texture": colours, "uv": uv},
        "render_population": {"folder": folder / ".new", "people": [1], "poses": ["05_1"]},
        "textured_mesh": {"side": 32},
        "train": {"method": "nc", "refused": "people"},
        "workers": {"jobs": 1},
    }
    needed = shapes | {
        **{"image": image, "images": grey, "rgb": image, "photo": Photo(image), "jpeg": jpeg},
        **{"landmarks": points, "frontal": points, "turned": person.landmarks(person.camera(20))},
        **{"X": views[0], "views": views, "view": 0, "gallery_view": 0, "probe_view": 1, "k": 1},
        **{"probes": views[0] ** 2, "gallery": views[1] ** 2, "field": field, "n_components": 1},
        **{"down": np.ones(3), "across": np.ones(3), "sigma": 1.5, "count": 5, "yaw": 10},
        **{"vertices": corners, "points": corners, "attributes": corners, "uv": uv, "fit": fit},
        **{"camera": small, "shape": (12, 12), "normalizer": "ssr", "seed": 1, "margin": 1.5},
        **{"name": "Ada"},
        **{"path": folder / "new", "source": folder, "folder": folder, "data": manifest},
        **{"protocol": "custom", "method": "nc", "result": result, "summaries": [summary]},
        **{"samples": read_manifest(manifest), "column": "pose", "where": {}, "function": np.ravel},
        **{"file_format": "PNG", "file_type": "ply", "state": vars(space)},
    }
    optional = {"view": 0, "coefficients": np.ones(1)}
    special["dct"] = {"coefficients": 9}

    def arguments(name):
        own = special.get(name.partition(".")[0], {}) | special.get(name, {})
        chosen = {}
        for key, parameter in inspect.signature(CALLS[name]).parameters.items():
            if parameter.default is not parameter.empty:
                chosen[key] = (optional | own).get(key, parameter.default)
            elif key in own or parameter.kind not in (
                parameter.VAR_KEYWORD,
                parameter.VAR_POSITIONAL,
            ):
                chosen[key] = (needed | own)[key]
        unset = {key for key, value in chosen.items() if repr(value) == "<factory>"}
        return {key: chosen[key] for key in chosen if key not in unset}, own.get("refused")

    return arguments


def call(name, arguments):
    """With the work that a generator, a context or an estimator puts off."""
    arguments = {key: v() if isinstance(v, partial) else v for key, v in arguments.items()}
    if name.endswith((".fit", ".fit_transform")):
        arguments["self"] = pickle.loads(pickle.dumps(arguments["self"]))
    parameters = inspect.signature(CALLS[name]).parameters
    first = [key for key in arguments if parameters[key].kind != inspect.Parameter.KEYWORD_ONLY]
    positional = [arguments.pop(key) for key in first]
    made = CALLS[name](*positional, **arguments)
    if isinstance(made, AbstractContextManager):
        with made:
            return None
    return list(made) if isinstance(made, Iterator) else made


def numbers(value):
    """Every array of numbers in a result."""
    if isinstance(value, np.ndarray | np.number | float):
        return [np.asarray(value)] if np.asarray(value).dtype.kind in "biuf" else []
    if isinstance(value, evaluation.Result):
        return numbers(value.rank())
    if isinstance(value, dict):
        value = [v for key, v in value.items() if key not in MAY_BE_INFINITE]
    if isinstance(value, list | tuple):
        return reduce(list.__iadd__, map(numbers, value), [])
    if dataclasses.is_dataclass(value):
        return numbers({f.name: getattr(value, f.name) for f in dataclasses.fields(value)})
    return numbers({key: v for key, v in getattr(value, "__dict__", {}).items() if key[-1] == "_"})


def fault(attempt, must_refuse=False):
    """What is wrong with how a call took a spoiled argument, if anything."""
    try:
        with capped(1500, 8), np.errstate(all="ignore"):
            found = numbers(attempt())
    except (ValueError, OSError):
        return None
    except (Exception, pytest.fail.Exception) as error:
        return repr(error)[:200]
    if not all(np.isfinite(array).all() for array in found):
        return "NaN or infinity in the result"
    return "accepted" if must_refuse else None


def assert_none(faults):
    if lines := [f"{key}: {label}: {text}" for (key, label), text in faults.items() if text]:
        pytest.fail("\n".join(lines), pytrace=False)


def some(cases, count, seed):
    cases = list(cases)
    return cases if EVERY_CASE else random.Random(seed).sample(cases, min(count, len(cases)))


@pytest.fixture(autouse=True)
def settings():
    warnings.simplefilter("ignore", subspace.RankWarning)
    yield
    runtime.set_thread_count(None)


@pytest.mark.parametrize("name", CALLS)
def test_a_call_gives_finite_numbers_or_a_clear_error(sound, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    arguments, refused = sound(name)
    if refused:
        with pytest.raises(ValueError, match=refused):
            call(name, arguments)
    elif name not in SLOW:
        expected = numbers(made := call(name, arguments))
        assert all(np.isfinite(array).all() for array in expected)
        arrays = {key: v for key, v in arguments.items() if isinstance(v, np.ndarray)}
        others = ((key, *pair) for key, array in arrays.items() for pair in layouts(array))
        for key, label, other in some(others, 5, name):
            other.flags.writeable = False  # so it is never changed either
            found = numbers(call(name, arguments | {key: other}))
            for got, wanted in zip(found, expected, strict=True):
                np.testing.assert_allclose(got, wanted, 1e-6, 1e-9, err_msg=f"{key}: {label}")
        if inspect.isclass(CALLS[name]) and hasattr(made, "fit"):
            data = sound(f"{name}.fit")[0]
            del data["self"]

    def attempt(changed):
        made = call(name, changed)
        return made.fit(**data) if inspect.isclass(CALLS[name]) and hasattr(made, "fit") else made

    faults = {}
    for key, value in {} if name in UNCHECKED else arguments.items():
        cases = list(spoiled(value, tmp_path))
        sure = [case for case in cases if re.search("NaN|infinity|nan|masked", case[0])]
        for label, make in dict(
            sure + ([] if name in SLOW else some(cases, 3, name + key))
        ).items():
            changed = arguments | {key: make()}
            faults[key, label] = fault(partial(attempt, changed), (label, make) in sure)
    assert_none(faults)


@pytest.mark.parametrize(
    ("kind", "use"),
    [
        ("MorphableModel", "at_landmarks"),
        ("Recognizer", "verify"),
        ("LDA", "predict_proba"),
        ("PLSRegression", "predict"),
        ("CCA", "transform"),
        ("CoupledSpace", "match"),
    ],
)
def test_a_saved_file_with_a_spoiled_array(sound, tmp_path, kind, use):
    arguments = sound(f"{kind}.{use}")[0]
    arguments["self"].save(path := tmp_path / "a.npz")
    with np.load(path) as file:
        arrays = dict(file)

    def attempt():
        return call(f"{kind}.{use}", arguments | {"self": CALLS[f"{kind}.load"](path)})

    assert attempt() is not None
    faults = {}
    for key, array in arrays.items():
        for label, make in some(spoiled(array, tmp_path), 3, key):
            if not isinstance(other := make(), list):
                np.savez(path, **arrays | {key: other})
                faults[key, label] = fault(attempt)
    assert_none(faults)
