"""A recogniser's file. See docs/file-formats.md."""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np

from crosspose._arrays import real_number
from crosspose._files import FilePath, open_archive, save_archive
from crosspose.features.extractor import digest_of
from crosspose.recognizer.methods import METHODS, NETWORK, Method, build
from crosspose.scoring.rule import Moments, ScoringRule

_KIND, _FORMAT_VERSION = "crosspose recogniser", 2
_STATE, _RULE = "state/", "scoring/"


def save(path: FilePath, method: Method, chosen_threshold: float | None) -> None:
    arrays = {_STATE + name: value for name, value in method.state().items()}
    arrays |= {_RULE + name: value for name, value in method.rule.to_arrays().items()}
    if chosen_threshold is not None:
        arrays["threshold"] = chosen_threshold
    save_archive(path, _KIND, _FORMAT_VERSION, arrays | {"method": method.name})


def load(path: FilePath, options: dict[str, Any]) -> tuple[Method, float | None]:
    """The method, and any threshold that was chosen for it."""
    with open_archive(path, _KIND, _FORMAT_VERSION) as arrays:
        values: dict[str, Any] = {name: v if v.ndim else v.item() for name, v in arrays.items()}
        state, rule = (
            {n.removeprefix(prefix): v for n, v in values.items() if n.startswith(prefix)}
            for prefix in (_STATE, _RULE)
        )
        if (name := str(values["method"])) not in (*METHODS, NETWORK):
            raise ValueError(f"its method {name[:80]!r} is unknown")
        if "ab3dmm" in (name, state.get("features")):
            state.setdefault("preset", "legacy")
        chosen = real_number(values["threshold"], "threshold") if "threshold" in values else None
        if values["format_version"] == 1:
            return _from_first_format(name, state | options), chosen
        return build(name, state | options, ScoringRule.from_arrays(rule)), chosen


def first_format_key(method: Method) -> str:
    """What a calibration was stored under at format 1. It serves where scores have not changed."""
    state = method.state() | {_threshold_name(method.name): method.rule.threshold or 0.0}
    return digest_of(method.name, 1, state)


def _threshold_name(method: str) -> str:
    names = {"default": "cutoff", "embedding": "cutoff", "ab3dmm": "learned_threshold"}
    return names.get(method, "accept_from")


def _from_first_format(name: str, state: dict[str, Any]) -> Method:
    threshold = real_number(state.pop(_threshold_name(name)), "the method's threshold")
    if "stranger" in state:
        state["impostor_model"] = state.pop("stranger")
    if name == "embedding":
        return _first_embedding(threshold, **state)
    method = build("edges" if name == "default" else name, state)
    if name == "default":  # its threshold was learned for small galleries of studio photos
        threshold = max(threshold, method.rule.threshold or threshold)
    return method.with_threshold(threshold)


def _first_embedding(
    threshold: float, /, *, fingerprint: str, fusion: float, moments: Any = None, **state: Any
) -> Method:
    """Its scale was learned on whole heads, so its function keeps getting those."""
    from crosspose.features.embedding import OTHER_FUNCTION, unit_vector
    from crosspose.morphable import RenderedPerson
    from crosspose.recognizer.training import standard_rule

    method = build("embedding", state | {"crop": "head"})
    example = unit_vector(state["function"](RenderedPerson(0).photo()), "the function")
    if hashlib.sha256((example.round(4) + 0).tobytes()).hexdigest() != fingerprint:
        raise ValueError(OTHER_FUNCTION)
    if moments is None:
        return method
    rule = standard_rule(Moments(*np.ravel(moments).tolist()), real_number(fusion, "fusion"))
    return replace(
        method, rule=ScoringRule.from_arrays(rule.to_arrays() | {"threshold": threshold})
    )
