"""OpenCV's SFace (Zhong et al. 2021), converted once to a LiteRT file in the user's cache."""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from crosspose._arrays import Array
from crosspose._files import read_bytes, replacing, user_cache
from crosspose.networks.download import obtain
from crosspose.networks.litert import LiteRtNetwork
from crosspose.networks.models import SFACE

_CONVERSION = 1  # rises whenever `to_litert` changes
_LEVELS = (np.arange(256, dtype=np.float32) - 127.5) / 128
_DIGEST_BYTES = 32


def run(crop: Array) -> tuple[Array, Array]:
    """The vector and the feature map of an aligned 112 x 112 uint8 RGB crop."""
    vector, feature_map = network().run(crop, _LEVELS)
    return vector, feature_map


@cache
def network() -> LiteRtNetwork:
    return LiteRtNetwork(_converted(user_cache() / "crosspose" / f"sface-{_CONVERSION}.litert"))


def _converted(path: Path) -> bytes:
    """The kept file ends in its own digest, since a damaged network would give wrong names."""
    with suppress(OSError, ValueError):
        kept = read_bytes(path, 2 * SFACE.size)
        if hashlib.sha256(content := kept[:-_DIGEST_BYTES]).digest() == kept[-_DIGEST_BYTES:]:
            return content
    from crosspose.networks.conversion import to_litert  # onnx is slow to import

    content = to_litert(obtain(SFACE).read_bytes())
    with suppress(OSError, ValueError):
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(content + hashlib.sha256(content).digest())
    return content
