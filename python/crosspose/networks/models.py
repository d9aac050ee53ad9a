"""The networks that crosspose uses: where each comes from, and where it is on this machine."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from crosspose._files import read_bytes, user_cache

MODEL_VARIABLES = "CROSSPOSE_MODELS", "HF_HOME", "HF_HUB_CACHE", "XDG_CACHE_HOME"


@dataclass(frozen=True)
class HubModel:
    """A ``file`` of a Hugging Face ``repository``."""

    name: str
    repository: str
    file: str
    size: int
    sha256: str
    licence: str

    def is_in(self, path: Path) -> bool:
        """Whether the file at ``path`` has exactly the published bytes."""
        try:
            status = path.stat()
            return _sha256(path, self.size, status.st_ino, status.st_ctime_ns) == self.sha256
        except (OSError, ValueError):
            return False

    def own_copies(self) -> list[Path]:
        """In ``CROSSPOSE_MODELS``, or in a folder within it."""
        if not (folder := os.environ.get("CROSSPOSE_MODELS")):
            return []
        root = Path(folder).expanduser()
        return [*root.glob(self.file), *sorted(root.glob(f"*/{self.file}"))]

    def downloaded_copies(self) -> Iterator[Path]:
        """By the hub cache's documented layout: its client takes 0.3 s to import."""
        folder = hub_cache() / f"models--{self.repository.replace('/', '--')}"
        return folder.glob(f"snapshots/*/{self.file}")

    def find(self) -> Path | None:
        """A sound copy, without any download."""
        return next(filter(self.is_in, [*self.own_copies(), *self.downloaded_copies()]), None)

    def is_here(self) -> bool:
        """Quick once it is, since it is asked for every photo."""
        place = self, *map(os.environ.get, MODEL_VARIABLES)
        if place not in _found and self.find():
            _found.add(place)
        return place in _found


_found: set[tuple[object, ...]] = set()
SFACE = HubModel(
    "sface",
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    10_667_852,
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    "Apache-2.0",
)
YUNET = HubModel(
    "yunet",
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar_int8bq.onnx",
    122_489,
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
    "MIT",
)
DOWNLOADED = SFACE, YUNET
# Those that the package carries: each one's name, source and licence.
BUNDLED = [
    (name, "Google's MediaPipe, bundled", "Apache-2.0") for name in ("blazeface", "facemesh")
]


@lru_cache(maxsize=4)
def _sha256(path: Path, most_bytes: int, *version: int) -> str:
    return hashlib.sha256(read_bytes(path, most_bytes)).hexdigest()


def hub_cache() -> Path:
    home = os.environ.get("HF_HOME") or user_cache() / "huggingface"
    chosen = os.environ.get("HF_HUB_CACHE") or os.environ.get("HUGGINGFACE_HUB_CACHE")
    return Path(os.path.expandvars(chosen or Path(home, "hub"))).expanduser()
