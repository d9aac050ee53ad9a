"""OpenCV's SFace (Zhong et al. 2021), on the core's MobileNet."""

from functools import cache

from crosspose import _core
from crosspose._arrays import Array
from crosspose.networks.converted import converted
from crosspose.networks.models import SFACE

_SIDE = 112
_MAPPED_BLOCK = 8  # landmarks are found best here: earlier blocks know less, and later ones blur


def run(crop: Array) -> tuple[Array, Array]:
    """The vector and a 14 x 14 x 512 feature map of an aligned 112 x 112 uint8 RGB crop."""
    return network().run(crop, _MAPPED_BLOCK)


@cache
def network() -> _core.MobileNet:
    arrays = converted(SFACE)
    made = _core.MobileNet(_SIDE, arrays["stem"])
    for block, stride in enumerate(arrays["strides"].tolist()):
        made.add_block(arrays[f"depthwise_{block}"], stride, arrays[f"pointwise_{block}"])
    return made
