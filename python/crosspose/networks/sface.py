"""OpenCV's SFace (Zhong et al. 2021), on LiteRT."""

from functools import cache

import numpy as np

from crosspose._arrays import Array
from crosspose.networks.converted import converted
from crosspose.networks.litert import LiteRtNetwork
from crosspose.networks.models import SFACE

_LEVELS = (np.arange(256, dtype=np.float32) - 127.5) / 128


def run(crop: Array) -> tuple[Array, Array]:
    """The vector and the feature map of an aligned 112 x 112 uint8 RGB crop."""
    vector, feature_map = network().run(crop, _LEVELS)
    return vector, feature_map


@cache
def network() -> LiteRtNetwork:
    return LiteRtNetwork(converted(SFACE))
