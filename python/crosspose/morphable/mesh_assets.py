"""Finds the material files and colour maps that a mesh file names."""

import io
import os
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from PIL import Image

from crosspose._extras import extra
from crosspose._files import FilePath

# One option of an MTL map, before the file's name: up to three numbers, or one word.
_OPTION = re.compile(
    r"-(?:(s|o|t|mm)((?:\s+[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?){1,3})"
    r"|(?:blend[uv]|bm|boost|cc|clamp|colorspace|imfchan|texres|type)\s+\S+)\s+",
    re.IGNORECASE,
)
_NEUTRAL = {"s": 1, "o": 0}  # a scale and an offset that leave u and v alone


class Assets:
    """Gives trimesh a ``resolver``, and keeps the failures that trimesh would swallow."""

    def __init__(self, path: FilePath) -> None:
        self.resolver = extra("trimesh", "meshes").resolvers.FilePathResolver(os.fspath(path))
        self._read, self.resolver.get = self.resolver.get, self._get
        self._root, self._material_folder = Path(path).parent, PurePosixPath()
        self.missing_materials: list[str] = []
        self.map_faults: list[str] = []

    def _get(self, line: str) -> bytes:
        if line.lower().rstrip('"').endswith(".mtl"):
            return self._materials(line)
        name, moved = _without_options(line)
        try:
            content = self._find(name)[1]
            if moved:
                raise ValueError("is scaled or shifted by -s or -o, which is not supported")
        except ValueError as error:
            self.map_faults.append(f"{name} {error}")
            raise ValueError(self.map_faults[-1]) from None
        try:
            Image.open(io.BytesIO(content))
        except (OSError, Image.DecompressionBombError):  # it may be a buffer, and no map
            self.map_faults.append(f"{name} is not a picture that can be read")
        return content

    def _materials(self, line: str) -> bytes:
        texts = []
        for name in re.split(r"(?<=\.mtl)\s+", line, flags=re.IGNORECASE):
            try:
                path, text = self._find(name)
            except ValueError:
                self.missing_materials.append(name)
            else:
                self._material_folder = path.parent
                texts.append(text.removeprefix(BOM_UTF8))
        return b"\n".join(texts)

    def _find(self, name: str) -> tuple[PurePosixPath, bytes]:
        for path in self._spellings(PurePosixPath(name.strip('"').replace("\\", "/"))):
            with suppress(OSError, ValueError):
                return path, self._read(str(path))
        raise ValueError("is not in the mesh's folder")

    def _spellings(self, path: PurePosixPath) -> Iterator[PurePosixPath]:
        """Beside the material file, beside the mesh, and in any letter case, as on Windows."""
        for each in self._material_folder / path, path, PurePosixPath(path.name):
            yield each
            if not each.is_absolute() and ".." not in each.parts:
                found = PurePosixPath()
                with suppress(OSError, KeyError, ValueError):
                    for part in each.parts:
                        names = {p.name.lower(): p.name for p in (self._root / found).iterdir()}
                        found /= names[part.lower()]
                    yield found


def _without_options(line: str) -> tuple[str, bool]:
    """The file's name, and whether the options move the map."""
    moved = False
    while option := _OPTION.match(line):
        if option[1] in _NEUTRAL:
            moved |= any(float(each) != _NEUTRAL[option[1]] for each in option[2].split()[:2])
        line = line[option.end() :]
    return line, moved
