"""Feeds mutated files to the parsers. Each must give a sound result or a ``ValueError``.

pip install atheris
python tests/fuzz_parsers.py .csv -max_total_time=60
"""

import gc
import inspect
import io
import struct
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from crosspose import Recognizer, datasets
from crosspose.landmarks import read_landmarks
from crosspose.morphable import MorphableModel, read_shapes
from crosspose.subspace import CCA

SPLIT = b"|||"  # between an archive's names and members, which spares the fuzzer its checksums
TRIANGLE = np.eye(3, dtype="<f4"), np.ones((1, 3, 3), "<f4"), np.array([[0, 1, 2]], "<i4")


def manifest(path):
    return [each for s in datasets.read_manifest(path) for each in (s.angles, s.landmarks)]


def file_name(path):
    """The content is a photo's path, which every layout is tried on."""
    names = path.read_bytes().decode(errors="replace").split("/")
    if len(names) > 4 or not all(name.strip(".") and "\0" not in name for name in names):
        return []
    with tempfile.TemporaryDirectory() as folder:
        try:
            Path(folder, *names[:-1]).mkdir(parents=True, exist_ok=True)
            Path(folder, *names).touch()
        except OSError:  # too long
            return []
        for layout in *datasets.LAYOUTS, None:
            with suppress(ValueError):
                return [sample.angles for sample in datasets.load(folder, layout)]
    return []


def archive(path):
    """The content as it is, or else as the members of a sound zip file."""
    if SPLIT in (content := path.read_bytes()):
        parts = content.split(SPLIT)
        with zipfile.ZipFile(path, "w") as file:
            for name, member in dict(zip(parts[::2], parts[1::2], strict=False)).items():
                file.writestr(
                    name.hex() if b"\0" in name else name.decode("latin-1") or "_", member
                )
    for load in (
        lambda: read_shapes(path),
        lambda: [MorphableModel.load(path).shape()],
        lambda: [Recognizer.load(path).threshold],
        lambda: [CCA.load(path).transform(np.eye(3), view=0)],
    ):
        with suppress(ValueError):
            return load()
    return []


def _archives():
    models = MorphableModel(*TRIANGLE), Recognizer("nc"), CCA(1).fit([np.eye(3), np.eye(3)])
    with tempfile.TemporaryDirectory() as folder:
        for model in models:
            model.save(path := Path(folder, "a.npz"))
            yield (content := path.read_bytes())
            with zipfile.ZipFile(io.BytesIO(content)) as file:
                yield SPLIT.join(p for n in file.namelist() for p in (n.encode(), file.read(n)))


def _eos():
    matrices = (struct.pack("<II", rows, 1) + np.ones(rows, "<f4").tobytes() for rows in (9, 9, 1))
    yield struct.pack("<I", 1) + b"".join(matrices) + struct.pack("<Q3i", 1, 0, 1, 2)


def _texts(*texts):
    return lambda: (text.encode() for text in texts)


def _points(path):
    return [read_landmarks(path)]


# By the suffix of the file: its parser, and sound files to start from.
PARSERS = {
    ".tsv": (
        manifest,
        _texts(
            'Staff\npath,name,yaw,landmarks\n"a\\b.jpg",Ada,-22.5,\n',
            "file;person;x1;y1;x2;y2;x3;y3;x4;y4\r\na;B;1,5;2;3;4;5;6;1.200,5;8\r\n",
        ),
    ),
    ".csv": (_points, _texts("id;x;y;z\na;1,5;2e1;-3\n", '1.5,"1,200.5"\n3,4\n')),
    ".pts": (_points, _texts("version: 1\nn_points: 2\n{\n1.5 2\n3e2 -4\n}\n")),
    ".tem": (_points, _texts("2\n1.5\t2\n3\t4\n0\n")),
    ".name": (file_name, _texts(*(layout.example for layout in datasets.LAYOUTS.values()))),
    ".bin": (read_shapes, _eos),
    ".npz": (archive, _archives),
}


def check(folder, suffix, content):
    """Whether the content gave any numbers, which must be finite."""
    (path := Path(folder, "input" + suffix)).write_bytes(content)
    try:
        results = PARSERS[suffix][0](path)
    except ValueError:
        return False
    numbers = [each for each in results if each is not None and not isinstance(each, Path)]
    assert all(np.isfinite(each).all() for each in numbers), content
    return bool(numbers)


if __name__ == "__main__":
    import atheris

    # Its import hook does not see an editable install.
    for function in filter(inspect.isfunction, gc.get_objects()):
        if str(function.__module__).startswith("crosspose"):
            atheris.instrument_func(function)
    chosen, *options = sys.argv[1:]
    with tempfile.TemporaryDirectory() as corpus, tempfile.TemporaryDirectory() as scratch:
        for number, seed in enumerate(PARSERS[chosen][1]()):
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup([sys.argv[0], corpus, *options], lambda data: check(scratch, chosen, data))
        atheris.Fuzz()
