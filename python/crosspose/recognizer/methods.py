"""What a recognition method must offer, and the methods that can be chosen by name."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any, Protocol, TypeGuard

from crosspose._arrays import Array, one_of
from crosspose.recognizer.head_crop import HeadCrop


class Matcher(Protocol):
    """A method. Its constructor takes keywords only, and `state` gives them back.

    One whose strangers score about 0 with a deviation of 1 also sets ``standard_scores = True``.
    """

    revision: int  # rises whenever the same state would make other templates
    threshold: float  # the lowest score that earns a name

    @classmethod
    def learn(cls, people: Sequence[Sequence[HeadCrop]], **options: Any) -> "Matcher":
        """Learn from these people's photos alone whatever would otherwise be bundled."""

    def state(self) -> Mapping[str, Any]:
        """Arrays, numbers and strings."""

    def template(self, head: HeadCrop) -> Array:
        """An enrolled face as a flat int8 array, of one length for all faces."""

    def scores(self, head: HeadCrop, templates: Array) -> Array:
        """How well a probe matches each row of ``templates``. Higher is better."""


class CodingMatcher(Matcher, Protocol):
    """A method that can pick candidates from a large gallery without its templates."""

    def code(self, template: Array) -> Array:
        """A far shorter int8 array."""

    def shortlist(self, head: HeadCrop, codes: Array, least: int) -> Array:
        """At least so many rows of ``codes``, likeliest first."""


def has_codes(matcher: Matcher) -> TypeGuard[CodingMatcher]:
    return hasattr(matcher, "shortlist")


# Each is imported only when it is chosen.
METHODS = {
    "default": "default:DefaultMatcher",
    "ab3dmm": "ab3dmm:Ab3dmmMatcher",
    "embedding": "embedding:EmbeddingMatcher",
    "nc": "baselines:Correlation",
    "eigenfaces": "baselines:Eigenfaces",
    "pls": "coupled:Pls",
    "cca": "coupled:Cca",
    "blm": "coupled:Blm",
    "mcls": "coupled:Mcls",
    "dcls": "coupled:Dcls",
    "dmcls": "coupled:Dmcls",
    "admcls": "coupled:Admcls",
}


def matcher_class(method: str) -> type[Matcher]:
    module, name = one_of(method, "method", METHODS).split(":")
    return getattr(import_module(f"crosspose.recognizer.{module}"), name)
