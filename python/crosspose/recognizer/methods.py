"""The methods that can be chosen by name. A rare one's modules are imported only when it is."""

import json
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from crosspose._arrays import one_of, real_number
from crosspose._files import FilePath, bundled_arrays
from crosspose.errors import ModelError
from crosspose.faces.quality import LENIENT, STRICT, Gate
from crosspose.features.edges.extractor import EdgeExtractor
from crosspose.features.extractor import Extractor, digest_of
from crosspose.features.sface.extractor import SfaceExtractor
from crosspose.networks.download import obtain
from crosspose.networks.models import SFACE, YUNET
from crosspose.scoring.rule import ScoringRule

if TYPE_CHECKING:
    from crosspose.features.coupled_inputs import Vectors

DEFAULTS = "sface", "edges"  # what `default` can be
COUPLED = "pls", "cca", "blm", "mcls", "dcls", "dmcls", "admcls"
NETWORK, NETWORK_SUFFIXES = "network", (".onnx", ".tflite")
_CORRELATION_THRESHOLD = 0.97


@dataclass(frozen=True)
class Method:
    """Every face is compared by the ``extractor``, and the best few by the ``reranker`` too."""

    name: str
    extractor: Extractor
    rule: ScoringRule
    reranker: EdgeExtractor | None = None

    @property
    def extractors(self) -> list[Extractor]:
        return [self.extractor, *filter(None, [self.reranker])]

    @property
    def gate(self) -> Gate:
        """For probes. A user's network has not been measured on poor faces."""
        return LENIENT if self.name == "sface" else STRICT

    @property
    def takes_quick_search(self) -> bool:
        """For probes. The other methods lose by its landmarks, and by its smaller faces."""
        return self.name == "sface"

    @cached_property
    def key(self) -> str:
        """Covers all that a score depends on, and no threshold."""
        state = {name: v for name, v in self.state().items() if name not in ("file", "fingerprint")}
        rule = replace(self.rule, threshold=None).to_arrays()
        return digest_of(self.extractor.key, 1, state | rule)

    def with_threshold(self, threshold: float) -> "Method":
        return replace(self, rule=replace(self.rule, threshold=threshold))

    def state(self) -> dict[str, Any]:
        """The options with which `build` makes these extractors again."""
        return {name: value for each in self.extractors for name, value in each.state().items()}


def build(name: str, options: dict[str, Any], rule: ScoringRule | None = None) -> Method:
    """From a result of `resolved`. A ``rule`` replaces the method's own."""
    method = _BUILDERS[name](**options)
    if rule is None:
        return method
    if rule.fusion and not method.reranker:
        raise ValueError(f"{name} has no edge field to fuse")
    return replace(method, rule=rule)


def resolved(method: str | FilePath) -> tuple[str, dict[str, Any]]:
    """The name that ``method`` stands for here and now, and the options that it implies."""
    if is_network(method):
        return NETWORK, {"file": method}
    if (name := one_of(method, "method", METHODS)) != "default":  # type: ignore[arg-type]
        return name, {}
    try:
        obtain(SFACE, optional=True)
    except ModelError as error:
        _tell_once(f"crosspose: using the weaker method 'edges', since {error}")
        return "edges", {}
    return "sface", {}


def vectors_of(*, features: str | FilePath, **options: Any) -> "Vectors":
    """The vectors of the method ``features``, for a coupled space."""
    from crosspose.features.coupled_inputs import Vectors

    name, implied = (NETWORK, {}) if features == NETWORK else resolved(features)
    return Vectors(name, build(name, options | implied).extractor)


def is_network(method: object) -> bool:
    return isinstance(method, str | os.PathLike) and Path(method).suffix.lower() in NETWORK_SUFFIXES


def fitted(method: str) -> dict[str, Any]:
    """What tools/fit_scoring.py found for one of the `DEFAULTS`."""
    return json.loads((files("crosspose.recognizer") / "scoring.json").read_bytes())[method]


def _tell_once(notice: str) -> None:
    if not _told:
        _told.append(notice)
        logging.getLogger("crosspose").warning(notice)


_told: list[str] = []


def _sface(*, shared_gains: ArrayLike | None = None, **edge_options: Any) -> Method:
    reranker, scalars = EdgeExtractor(**edge_options), fitted("sface")
    if obtain(SFACE) not in SFACE.own_copies():  # whoever brings their own wants no download
        with suppress(ModelError):  # the bundled detector serves
            obtain(YUNET, optional=True)
    extractor = SfaceExtractor(scalars["shared_gains"] if shared_gains is None else shared_gains)
    return Method("sface", extractor, ScoringRule.from_arrays(scalars), reranker)


def _edges(**options: Any) -> Method:
    return Method("edges", EdgeExtractor(**options), ScoringRule.from_arrays(fitted("edges")))


def _embedding(
    *, fusion: float = 0, patterns: Any = None, impostor_model: Any = None, **options: Any
) -> Method:
    from crosspose.features.embedding import FunctionExtractor

    extractor = FunctionExtractor(**options)
    if real_number(fusion, "fusion"):
        raise ValueError("fusion needs the embedding's scale: make it with Recognizer.train")
    edges = (
        None
        if patterns is None
        else EdgeExtractor(patterns=patterns, impostor_model=impostor_model)
    )
    return Method("embedding", extractor, ScoringRule(), edges)


def _network(**options: Any) -> Method:
    from crosspose.features.own_network import NetworkExtractor

    return Method(NETWORK, NetworkExtractor(**options), ScoringRule())


def _ab3dmm(**options: Any) -> Method:
    from crosspose.features.ab3dmm import Ab3dmmExtractor

    extractor = Ab3dmmExtractor(**options)
    thresholds, variant = bundled_arrays("features", "ab3dmm.npz"), extractor.variant
    threshold = float(thresholds[variant]) if variant in thresholds else None
    return Method("ab3dmm", extractor, ScoringRule(threshold))


def _correlation() -> Method:
    from crosspose.features.baselines import Correlation

    return Method("nc", Correlation(), ScoringRule(_CORRELATION_THRESHOLD))


def _eigenfaces(**options: Any) -> Method:
    from crosspose.features.baselines import Eigenfaces

    return Method("eigenfaces", Eigenfaces(**options), ScoringRule())


def _coupled(framework: str, /, **options: Any) -> Method:
    from crosspose.features.coupled import CoupledExtractor

    return Method(framework, CoupledExtractor(framework, vectors_of, **options), ScoringRule())


_BUILDERS: dict[str, Callable[..., Method]] = {
    "sface": _sface,
    "edges": _edges,
    "ab3dmm": _ab3dmm,
    "embedding": _embedding,
    "nc": _correlation,
    "eigenfaces": _eigenfaces,
    **{framework: partial(_coupled, framework) for framework in COUPLED},
    NETWORK: _network,
}
METHODS = {name: name for name in ("default", *_BUILDERS) if name != NETWORK}
