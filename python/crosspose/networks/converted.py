"""A published network in the form that runs here, converted once and kept in the user's cache."""

import hashlib
from contextlib import suppress
from importlib import import_module

from crosspose._files import read_bytes, replacing, user_cache
from crosspose.networks.download import obtain
from crosspose.networks.models import HubModel

_CONVERSION = 2  # rises whenever a `convert` changes its result
_DIGEST_BYTES = 32
_MOST_GROWTH = 4  # from 8-bit weights to floats


def converted(model: HubModel) -> bytes:
    """The kept file ends in its own digest, since a damaged network would give wrong names."""
    path = user_cache() / "crosspose" / f"{model.name}-{_CONVERSION}.network"
    with suppress(OSError, ValueError):
        kept = read_bytes(path, _MOST_GROWTH * model.size)
        if hashlib.sha256(content := kept[:-_DIGEST_BYTES]).digest() == kept[-_DIGEST_BYTES:]:
            return content
    conversion = import_module(f"crosspose.networks.{model.name}_conversion")  # slow to import
    content = conversion.convert(obtain(model).read_bytes())
    with suppress(OSError, ValueError):
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(content + hashlib.sha256(content).digest())
    return content
