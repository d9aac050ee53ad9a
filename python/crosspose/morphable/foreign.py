"""Other people's shape models, made ready for fitting."""

import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from crosspose._arrays import Array, numeric, one_of
from crosspose._files import FilePath, open_arrays, read_bytes
from crosspose.morphable.mesh import MAX_MESH_BYTES, Mesh
from crosspose.morphable.model import LandmarkMap, MorphableModel
from crosspose.morphable.rasterizer import vertex_normals
from crosspose.morphable.regions import exposed_triangles
from crosspose.morphable.registration import register
from crosspose.morphable.surface import Surface

_REACH = 4  # millimetres from a landmark to the surface, beyond which the model lacks that part
_EOS_VERSIONS = range(1, 5)


def import_model(
    mean: ArrayLike, basis: ArrayLike, triangles: ArrayLike, *, landmarks: ArrayLike | None = None
) -> MorphableModel:
    """A ``(vertices, 3)`` mean and ``(modes, vertices, 3)`` modes of one standard deviation each.

    The model is moved and scaled to where the bundled head is. That head is registered to it, and
    hands over its landmark maps and albedos. ``landmarks`` are as for `register`.
    """
    given, head = (
        MorphableModel(
            numeric(mean, "mean", (2,)),
            numeric(basis, "basis", (3,)),
            numeric(triangles, "triangles", (2,)),
        ),
        MorphableModel.bundled(),
    )
    found = register(Mesh(given.mean, given.triangles), head, landmarks=landmarks)
    turn = found.placement.scale * found.placement.rotation
    model = MorphableModel(found.scan.vertices, given.basis @ turn.T, found.scan.triangles)

    outside = Surface(model.mean, model.triangles[exposed_triangles(model)])
    normals = vertex_normals(found.vertices, head.triangles)
    maps: dict[int, LandmarkMap] = {
        count: outside.nearest(marks.blend(found.vertices), marks.blend(normals), _REACH)
        for count, marks in head.landmarks.items()
    }
    on_head = Surface(found.vertices, head.triangles[exposed_triangles(head)]).nearest(model.mean)
    assert head.albedo
    uv = on_head.blend(head.albedo.uv).astype(np.float32)
    return replace(
        model,
        landmarks=maps,
        albedo=replace(head.albedo, uv=uv),
        normalized={name: replace(albedo, uv=uv) for name, albedo in head.normalized.items()},
    )


def read_shapes(path: FilePath) -> tuple[Array, Array, Array]:
    """The arguments of `import_model`, from a file.

    That is an ``.npz`` of ``mean``, ``basis`` and ``triangles``, or a ``.bin`` of the library
    eos, such as the Surrey Face Model.
    """
    readers = {".npz": _read_arrays, ".bin": _read_eos}
    return one_of(Path(path).suffix, f"the suffix of {path}", readers)(path)


def _read_arrays(path: FilePath) -> tuple[Array, Array, Array]:
    with open_arrays(path, "shape model") as arrays:
        return _checked(arrays["mean"], arrays["basis"], arrays["triangles"])


def _read_eos(path: FilePath) -> tuple[Array, Array, Array]:
    data = read_bytes(path, MAX_MESH_BYTES)
    try:
        return _checked(*_eos(data))
    except (struct.error, OverflowError, ValueError) as error:
        raise ValueError(f"cannot read {path} as a shape model: {error}") from error


def _checked(mean: Array, basis: Array, triangles: Array) -> tuple[Array, Array, Array]:
    MorphableModel(mean, basis, triangles)
    return mean, basis, triangles


def _eos(data: bytes) -> tuple[Array, Array, Array]:
    """A version; three column-major matrices, each after its two sizes; the counted triangles."""
    (version,), offset = struct.unpack_from("<I", data), 4
    if version not in _EOS_VERSIONS:
        raise ValueError(f"its format version would be {version}, not 1 to 4")
    matrices = []
    for _ in range(3):
        rows, cols = struct.unpack_from("<II", data, offset)
        matrices.append(np.frombuffer(data, "<f4", rows * cols, offset + 8).reshape(cols, rows))
        offset += 8 + 4 * rows * cols
    (count,) = struct.unpack_from("<Q", data, offset)
    triangles = np.frombuffer(data, "<i4", 3 * count, offset + 8).reshape(-1, 3)
    mean, directions, variances = matrices
    if variances.shape != (1, len(directions)):
        raise ValueError("it must have one variance for each mode")
    with np.errstate(all="ignore"):  # what is not finite is refused next
        basis = directions * np.sqrt(np.abs(variances.T))
    return mean.reshape(-1, 3), basis.reshape(len(basis), -1, 3), triangles
