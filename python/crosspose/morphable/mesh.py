"""A coloured triangle mesh, and its files. Reading and writing need the ``meshes`` extra."""

import io
import json
import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from crosspose._arrays import Array, finite, indices, one_of
from crosspose._extras import extra
from crosspose._files import FilePath, read_bytes, replacing
from crosspose.imaging.reading import ImageSource, load_image
from crosspose.morphable.mesh_assets import Assets
from crosspose.morphable.renderer import as_bytes, sample_texture

MESH_SUFFIXES = {".glb": "glb", ".obj": "obj", ".ply": "ply"}
MAX_MESH_BYTES, MAX_VERTICES, MAX_TRIANGLES = 2 * 10**9, 20 * 10**6, 40 * 10**6


@dataclass(frozen=True, eq=False)
class Mesh:
    """``texture`` is an RGB map if each vertex has a ``uv``, else a colour per vertex, or absent.

    Colours run from 0 to 255, and a ``uv`` of (0, 0) is the map's top left corner.
    """

    vertices: Array
    triangles: Array
    texture: Array | None = None
    uv: Array | None = None

    def __post_init__(self) -> None:
        vertices = finite(self.vertices, "vertices", (None, 3))
        count = len(vertices)
        checked = {
            "vertices": vertices,
            "triangles": indices(self.triangles, "triangles", 3, count),
        }
        if not len(checked["triangles"]):
            raise ValueError("a mesh must have triangles, and a point cloud has none")
        if self.uv is not None:
            checked["uv"] = finite(self.uv, "uv", (count, 2))
        if self.texture is not None:
            shape = (count, 3) if self.uv is None else (None, None, 3)
            checked["texture"] = finite(self.texture, "texture", shape, np.float32)
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @classmethod
    def load(cls, path: FilePath, texture: ImageSource | None = None) -> "Mesh":
        """Read an OBJ, PLY or GLB file, with the colours that it holds or names.

        ``texture`` is a colour map that is kept apart from the file. Whatever the format, the
        file's v then counts from the bottom of that map, as in OBJ. Without it, a map that the
        file names and that cannot be read is an error.
        """
        trimesh, file_type = extra("trimesh", "meshes"), _file_type(path)
        content = read_bytes(path, MAX_MESH_BYTES)
        picture = None if texture is None else load_image(texture)
        try:
            content = _plain_obj(content) if file_type == "obj" else content
            _check_counts(*_announced_counts(content, file_type))
            assets = Assets(path)
            scene = trimesh.load_scene(
                io.BytesIO(content), file_type, assets.resolver, process=False
            )
            # A small GLB file may place one part very many times.
            parts = [scene.geometry[scene.graph[node][1]] for node in scene.graph.nodes_geometry]
            _check_counts(
                *(
                    sum(len(getattr(part, name, ())) for part in parts)
                    for name in ("vertices", "faces")
                )
            )
            if picture is None and any(map(_lacks_map, parts)):
                if assets.map_faults:
                    raise ValueError(f"its colour map {assets.map_faults[0]}")
                for name in assets.missing_materials:
                    warnings.warn(f"{path} names {name}, which is missing", stacklevel=2)
            mesh = scene.to_mesh()
            if (uv := getattr(mesh.visual, "uv", None)) is None:
                if picture is not None:
                    raise ValueError("it has no texture coordinates for that texture")
                painted = mesh.visual.kind in ("vertex", "face")
                colours = mesh.visual.vertex_colors[:, :3] if painted else None
                return cls(mesh.vertices, mesh.faces, colours)
            if picture is None:
                picture = None if _lacks_map(mesh) else load_image(_own_map(mesh))
            elif file_type == "glb":
                uv = _flipped(uv)
            return cls(mesh.vertices, mesh.faces, picture, _flipped(uv))
        except MemoryError:
            raise
        except Exception as error:  # trimesh's parsers raise many types for damaged files
            raise ValueError(f"cannot read {path} as a mesh: {error}") from error

    def save(self, path: FilePath) -> None:
        """Write one file: GLB holds the colour map, OBJ and PLY a colour per vertex."""
        content = self.encode(_file_type(path))
        with replacing(path) as file:
            file.write(content)

    def encode(self, file_type: str) -> bytes:
        """The bytes of a ``"glb"``, ``"obj"`` or ``"ply"`` file."""
        trimesh, file = extra("trimesh", "meshes"), io.BytesIO()
        mesh = trimesh.Trimesh(self.vertices, self.triangles, process=False)
        if self.texture is not None and self.uv is not None and file_type == "glb":
            material = trimesh.visual.material.PBRMaterial(
                baseColorTexture=Image.fromarray(as_bytes(self.texture)), metallicFactor=0
            )
            mesh.visual = trimesh.visual.TextureVisuals(_flipped(self.uv), material)
        elif self.texture is not None:
            colours = self.texture if self.uv is None else sample_texture(self.texture, self.uv)
            mesh.visual.vertex_colors = as_bytes(colours)
        mesh.export(file, file_type)
        return file.getvalue()


def _own_map(part: Any) -> Any:
    material = part.visual.material
    return getattr(material, "baseColorTexture", getattr(material, "image", None))


def _lacks_map(part: Any) -> bool:
    """Whether it has texture coordinates and no map, or the 2 x 2 pixels that trimesh stands in."""
    if getattr(part.visual, "uv", None) is None:
        return False
    return (own := _own_map(part)) is None or min(own.size) <= 2


def _plain_obj(content: bytes) -> bytes:
    """trimesh skips a vertex that is indented or has a tab, and so shifts all the later ones."""
    text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")
    return re.sub("\n +", "\n", "\n" + text.replace("\t", " ")).encode()


def _announced_counts(content: bytes, file_type: str) -> tuple[int, int]:
    """At least so many vertices and triangles, known long before the file is parsed."""
    if file_type == "obj":
        return content.count(b"\nv "), content.count(b"\nf ")
    if file_type == "ply":
        counts = dict(
            re.findall(rb"element (\w+) (\d{1,18})", content[: content.find(b"end_header")])
        )
        return int(counts.get(b"vertex", 0)), int(counts.get(b"face", 0))
    # An accessor needs no bytes behind it: it then stands for zeros.
    tree = content[20 : 20 + int.from_bytes(content[12:16], "little")]
    accessors = json.loads(tree).get("accessors", [])
    return sum(each["count"] for each in accessors if "bufferView" not in each), 0


def _check_counts(vertices: int, triangles: int) -> None:
    if vertices > MAX_VERTICES or triangles > MAX_TRIANGLES:
        raise ValueError(
            f"it is past the limit of {MAX_VERTICES:,} vertices or {MAX_TRIANGLES:,} triangles"
        )


def _flipped(uv: ArrayLike) -> Array:
    """trimesh counts v from the bottom of the map."""
    return np.multiply(uv, (1, -1)) + np.array([0, 1])


def _file_type(path: FilePath) -> str:
    return one_of(Path(path).suffix, f"the suffix of {path}", MESH_SUFFIXES)
