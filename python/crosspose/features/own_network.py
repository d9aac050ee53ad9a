"""A user's ArcFace-style network, from an ``.onnx`` or ``.tflite`` file."""

import hashlib
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from crosspose._arrays import Array, one_of
from crosspose._files import FilePath, check_size
from crosspose.errors import ModelError
from crosspose.faces.head_crop import HeadCrop
from crosspose.features.embedding import CosineScores, Embedding, example_heads, unit_vector
from crosspose.features.extractor import digest_of, floats
from crosspose.landmarks.alignment import SIDE
from crosspose.networks.litert import LiteRtNetwork

if TYPE_CHECKING:
    from crosspose.networks.onnx_runtime import OnnxNetwork

MAX_NETWORK_BYTES = 2 * 10**9
_BYTES = np.arange(256, dtype=np.float32)
_LEVELS = {"signed": _BYTES / 127.5 - 1, "unit": _BYTES / 255, "bytes": _BYTES}
_BLIND, _SEEING = 0.9, 0.75  # mean cosines between rendered people


class NetworkExtractor(CosineScores):
    """It gives the network aligned 112 x 112 crops, and compares its first output by cosine.

    ``levels`` are ``"signed"`` (-1 to 1), ``"unit"`` (0 to 1) or ``"bytes"`` (0 to 255), and
    ``colours`` are ``"rgb"`` or ``"bgr"``. ``sha256`` comes from `state`, and refuses another file.
    """

    def __init__(
        self,
        *,
        file: FilePath,
        levels: str | None = None,
        colours: str = "rgb",
        sha256: str | None = None,
    ) -> None:
        self._file = Path(file).expanduser().absolute()
        self._step = one_of(colours, "colours", {"rgb": 1, "bgr": -1})
        _, self._sha256 = _opened(self._file)
        if sha256 not in (None, self._sha256):
            raise ModelError(f"{file} is not the network that the recogniser was made with")
        self._levels = self._fitting_levels() if levels is None else str(levels).lower()
        one_of(self._levels, "levels", _LEVELS)
        self.template_type = floats(
            len(self._run(np.zeros((SIDE, SIDE, 3), np.uint8), self._levels))
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_network"}

    @cached_property
    def key(self) -> str:
        return digest_of("network", 1, self.state() | {"file": ""})

    def state(self) -> dict[str, Any]:
        settings = {"levels": self._levels, "colours": "rgb"[:: self._step]}
        return {"file": str(self._file), "sha256": self._sha256, **settings}

    def extract(self, heads: Sequence[HeadCrop]) -> list[Embedding]:
        return [Embedding(self.embed_aligned(head.aligned())) for head in heads]

    def embed_aligned(self, crop: Array) -> Array:
        return self._vector(crop, self._levels)

    @cached_property
    def _network(self) -> "LiteRtNetwork | OnnxNetwork":
        network, sha256 = _opened(self._file)
        if sha256 != self._sha256:
            raise ModelError(f"{self._file} has changed since the recogniser was made")
        return network

    def _fitting_levels(self) -> str:
        """ArcFace's own, unless all people then look the same and in bytes they do not.

        That is what a network that scales its input by itself shows.
        """

        def likeness(levels: str) -> float:
            vectors = np.array([self._vector(head.aligned(), levels) for head in example_heads()])
            return float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean())

        return "bytes" if likeness("signed") > _BLIND and likeness("bytes") < _SEEING else "signed"

    def _vector(self, crop: Array, levels: str) -> Array:
        return unit_vector(self._run(crop, levels), "the network")

    def _run(self, crop: Array, levels: str) -> Array:
        network, window = self._network, crop[..., :: self._step]
        window = np.ascontiguousarray(
            window if network.shape[-1] == 3 else window.transpose(2, 0, 1)
        )
        try:
            return np.ravel(network.run(window, _LEVELS[levels])[0])
        except MemoryError:
            raise
        except Exception as error:  # the runtimes have many types of their own
            raise ModelError(f"{self._file} cannot be run on one crop: {_line(error)}") from error


def _opened(path: Path) -> tuple["LiteRtNetwork | OnnxNetwork", str]:
    """The network and its digest."""
    status = path.stat()
    check_size(path, status.st_size, MAX_NETWORK_BYTES)
    if not path.is_file():
        raise ModelError(f"{path} is a folder or a device, not a network's file")
    return _loaded(path, status.st_ctime_ns, status.st_size)


@lru_cache(maxsize=1)
def _loaded(path: Path, *version: int) -> tuple["LiteRtNetwork | OnnxNetwork", str]:
    network: LiteRtNetwork | OnnxNetwork
    try:
        if path.suffix.lower() == ".onnx":
            from crosspose.networks import onnx_runtime  # onnx is slow to import

            network = onnx_runtime.OnnxNetwork(content := onnx_runtime.onnx_content(path))
        else:
            network = LiteRtNetwork(content := path.read_bytes())
    except (ImportError, MemoryError, OSError):
        raise
    except Exception as error:
        raise ModelError(f"{path} is not a network that can be run: {_line(error)}") from error
    shape = tuple(length or SIDE for length in network.shape)
    if shape not in ((SIDE, SIDE, 3), (3, SIDE, SIDE)):
        raise ModelError(f"{path} takes the shape {network.shape}, not a 112 x 112 colour crop")
    return network, hashlib.sha256(content).hexdigest()


def _line(error: Exception) -> str:
    return " ".join(str(error).split())[:300]
