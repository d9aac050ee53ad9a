"""A fitted estimator as named arrays."""

import json
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from crosspose._arrays import Array
from crosspose._files import FilePath, open_archive, save_archive

FORMAT_VERSION = 2
_MAY_BE_TEXT = "classes_", "column_names_", "method_"

# For each fitted attribute, a letter for each axis. Equal letters are equal lengths, and "k"
# counts the components. A leading "*" marks a list with an array for each view, whose width is
# "v"; a leading "+" marks a list whose items each have a "k" of their own. "?" is any length.
Layout = Mapping[str, str]


def save_model(
    path: FilePath, kind: str, parameters: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    contents = {"parameters": json.dumps(parameters, default=_plain), **arrays}
    save_archive(path, f"{kind} model", FORMAT_VERSION, contents)


def open_model(path: FilePath, kind: str) -> AbstractContextManager[Mapping[str, Array]]:
    return open_archive(path, f"{kind} model", FORMAT_VERSION)


def to_arrays(state: Mapping[str, Any], layout: Layout) -> dict[str, Any]:
    arrays: dict[str, Any] = {}
    for name, axes in layout.items():
        if axes.startswith(("*", "+")):
            arrays[name] = np.array(len(state[name]))
            arrays |= {f"{name}/{i}": item for i, item in enumerate(state[name])}
        else:
            arrays[name] = _without_objects(np.asarray(state[name]), name)
    return arrays


def from_arrays(archive: Mapping[str, Array], layout: Layout) -> dict[str, Any]:
    """The fitted attributes, checked against the layout."""
    lengths: dict[str, int] = {}

    def agree(key: str, length: int, name: str) -> None:
        if key != "?" and lengths.setdefault(key, length) != length:
            raise ValueError(f"the size of {name} does not fit the other arrays")

    def read(name: str, axes: str, own_axes: str = "", index: int = 0) -> Any:
        array = archive[name]
        real = array.dtype.kind in "biuf"
        sound = np.isfinite(array).all() if real else name.startswith(_MAY_BE_TEXT)
        if array.ndim != len(axes) or not sound:
            raise ValueError(f"{name} is damaged")
        for axis, length in zip(axes, array.shape, strict=True):
            agree(f"{axis}{index}" if axis in own_axes else axis, length, name)
        return array if axes else array.item()

    state: dict[str, Any] = {}
    for name, axes in layout.items():
        if axes.startswith(("*", "+")):
            count = int(archive[name])
            agree(axes[0], count, name)
            own_axes = "v" if axes[0] == "*" else "k"
            state[name] = [read(f"{name}/{i}", axes[1:], own_axes, i) for i in range(count)]
        else:
            state[name] = read(name, axes)
    if "k" in lengths and "n_components_" in state:
        agree("k", state["n_components_"], "n_components_")
    return state


def first_components(value: Any, axes: str, count: int) -> Any:
    if axes.startswith(("*", "+")):
        return [first_components(item, axes[1:], count) for item in value]
    if "k" not in axes:
        return value
    return value[tuple(slice(count if axis == "k" else None) for axis in axes)].copy(order="K")


def _plain(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return sorted(value)
    plain = np.asarray(value).tolist()
    return repr(value) if plain is value else plain  # a splitter or an estimator, as a record


def _without_objects(array: Array, name: str) -> Array:
    """Text from pandas arrives as objects, which NumPy would pickle."""
    if array.dtype.kind == "O":
        array = np.array(array.tolist())
    if array.dtype.kind == "O":
        raise ValueError(f"{name} must hold only numbers or only text to be saved")
    return array
