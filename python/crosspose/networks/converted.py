"""A published network as the core's tables, converted once and kept in the user's cache."""

from contextlib import suppress
from importlib import import_module
from typing import Any

import numpy as np

from crosspose._arrays import Array
from crosspose._files import open_arrays, replacing, user_cache
from crosspose.networks.download import obtain
from crosspose.networks.models import HubModel

_CONVERSION = 2  # rises whenever a `convert` changes its result


def converted(model: HubModel) -> dict[str, Array]:
    """A kept file that lacks an array, or fails a checksum, is made again."""
    path = user_cache() / "crosspose" / f"{model.name}-{_CONVERSION}.npz"
    with suppress(OSError, ValueError), open_arrays(path, "network") as kept:
        return {name: kept[name] for name in kept["names"].tolist()}
    conversion = import_module(f"crosspose.networks.{model.name}_conversion")  # slow to import
    arrays: dict[str, Any] = conversion.convert(obtain(model).read_bytes())
    with suppress(OSError, ValueError):
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with replacing(path) as file:
            np.savez(file, names=list(arrays), **arrays)
    return arrays
