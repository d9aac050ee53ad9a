"""Methods as text, ``name:option=value:option=value``, and users' own functions."""

import itertools
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from crosspose._arrays import Array, one_of, real_number
from crosspose.matching import chi2_distances, cosine_distances, euclidean_distances
from crosspose.recognizer.methods import METHODS, is_network

METRICS = {"cosine": cosine_distances, "euclidean": euclidean_distances, "chi2": chi2_distances}


@dataclass(frozen=True)
class ImageFunction:
    """A ``function`` from a whole uint8 RGB photo to a vector, or to ``None`` if it finds no face.

    Scores are minus the distance by ``metric``, and a face is accepted up to ``max_distance``.
    Vectors are cached only under a ``version``, which must change whenever the function does.
    """

    function: Callable[[Array], ArrayLike | None]
    metric: str = "cosine"
    max_distance: float | None = None
    version: str | None = None

    def __post_init__(self) -> None:
        one_of(self.metric, "metric", METRICS)
        if not callable(self.function):
            raise ValueError(
                f"a method must be a name, a Recognizer or a function: {self.function!r}"
            )
        if self.max_distance is not None:
            real_number(self.max_distance, "max_distance")


def sweep(method: str, **options: Iterable[object]) -> list[str]:
    """The method with every combination of these values, and of those that commas part in it."""
    name, written = _split(method)
    choices = {key: [value.strip() for value in text.split(",")] for key, text in written.items()}
    for key, values in options.items():
        each = [values] if isinstance(values, str) or not isinstance(values, Iterable) else values
        choices[key] = [json.dumps(v) if v is None or isinstance(v, bool) else str(v) for v in each]
    return [
        ":".join([name, *map("{}={}".format, choices, values)])
        for values in itertools.product(*choices.values())
    ]


def parse(method: str) -> tuple[str, dict[str, Any]]:
    """The name and the options. Values are numbers, ``true``, ``false``, ``null`` or text."""
    name, written = _split(method)
    if any("," in text for text in written.values()):
        raise ValueError(f"{method} is several methods: take them in turn from sweep()")
    return name, {key: _value(text) for key, text in written.items()}


def _split(method: str) -> tuple[str, dict[str, str]]:
    name, *settings = (part.strip() for part in str(method).split(":"))
    name = name if is_network(name) else one_of(name, "method", METHODS)
    options = {}
    for setting in settings:
        key, _, text = (part.strip() for part in setting.partition("="))
        if not key or not text or key in options:
            raise ValueError(f"write each option of {name} once, as option=value, not {setting!r}")
        options[key] = text
    return name, options


def _value(text: str) -> Any:
    try:
        return json.loads(text.lower())
    except ValueError:
        return text
