"""What all the estimators share: saving, fewer components, and scikit-learn's input rules."""

from __future__ import annotations

import copy
import json
from collections.abc import Container
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from crosspose._arrays import Array, finite, refuse_masked, whole_number
from crosspose._files import FilePath
from crosspose.subspace import _inputs, _saving

if TYPE_CHECKING:
    from typing_extensions import Self


class Estimator(BaseEstimator):
    _kind: ClassVar[str]  # a subclass is saved as its parent
    _layout: ClassVar[_saving.Layout]
    _added_layout: ClassVar[_saving.Layout] = {}  # what files of format 1, or some fits, lack
    _deferred_names: ClassVar[Container[str]] = ()  # the results of ``_deferred_``
    n_components: int | float | None
    n_components_: int

    def truncate(self, n_components: int) -> Self:
        """A model of the first components alone, equal to a fit with that many. No refit."""
        self._require_fitted()
        count = whole_number(n_components, "n_components", 1, self.n_components_)
        smaller = copy.copy(self)
        smaller._keep_first(count)
        if "n_components" in vars(self):
            smaller.n_components = count
        return smaller

    def save(self, path: FilePath) -> None:
        """Write a versioned ``.npz`` file that later versions of crosspose will read."""
        self._require_fitted()
        layout = {**self._held_layout(), "n_components_": ""}
        if hasattr(self, "feature_names_in_"):
            layout["feature_names_in_"] = "?"
        arrays = _saving.to_arrays({name: getattr(self, name) for name in layout}, layout)
        _saving.save_model(path, self._kind, self.get_params(deep=False), arrays)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Read a file from `save`. Nothing in it is unpickled."""
        with _saving.open_model(path, cls._kind) as archive:
            model = cls(**json.loads(str(archive["parameters"])))
            added = {name: axes for name, axes in cls._added_layout.items() if name in archive}
            model.__dict__.update(
                _saving.from_arrays(archive, {**cls._layout, **added, "n_components_": ""})
            )
            if "feature_names_in_" in archive:
                model.feature_names_in_ = archive["feature_names_in_"].astype(object)
            model._derive()
        return model

    def __getattr__(self, name: str) -> Any:
        if name not in self._deferred_names or not self.__sklearn_is_fitted__():
            return super().__getattribute__(name)  # raises the error again
        results = self._deferred_.get() if "_deferred_" in vars(self) else {}
        if name not in results:
            raise _lacking(name)
        return results[name]

    def _added(self, name: str) -> Any:
        self._require_fitted()
        if not hasattr(self, name):
            raise _lacking(name)
        return getattr(self, name)

    def _held_layout(self) -> _saving.Layout:
        added = {name: axes for name, axes in self._added_layout.items() if hasattr(self, name)}
        return {**self._layout, **added}

    def _keep_first(self, count: int) -> None:
        for name, axes in self._held_layout().items():
            setattr(self, name, _saving.first_components(getattr(self, name), axes, count))
        self.n_components_ = count
        self._derive()

    def _derive(self) -> None:
        """Sets the attributes that follow from those in the layout."""

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)

    def __sklearn_is_fitted__(self) -> bool:
        return "n_components_" in vars(self)

    def _start_fit(self) -> None:
        """Forgets the last fit, so that one which fails cannot leave a mixture of the two."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def _samples(self, X: ArrayLike, *, fitting: bool = False) -> Array:
        """``X`` as a table whose columns are recorded, or checked against the record."""
        if not fitting:
            self._require_fitted()
        # scikit-learn's checks take longer than a small fit, so a plain array goes around them.
        if is_plain(X) and not hasattr(self, "feature_names_in_"):
            if fitting:
                self.n_features_in_ = np.shape(X)[1]
            if np.shape(X)[1] == self.n_features_in_:
                return _inputs.table(X, "X")
        rows = checked_table(X, "X")
        validate_data(self, X, reset=fitting, skip_check_array=True)
        return rows

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if tags.transformer_tags is not None:
            tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _lacking(name: str) -> NotFittedError:
    return NotFittedError(
        f"this model lacks {name.lstrip('_')}, since its file did not hold that or its training "
        "data were changed after the fit: fit it again"
    )


def is_plain(X: Any) -> bool:
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind in "biuf"


def checked_table(values: Any, name: str, *, allow_column: bool = False) -> Array:
    """A table by scikit-learn's rules and with its messages, which name the argument here."""
    if allow_column and type(values) is np.ndarray and values.ndim == 1:
        values = values[:, None]
    if not is_plain(values):
        refuse_masked(values, name)
        try:
            values = check_array(
                values, ensure_all_finite=False, ensure_2d=not allow_column, input_name=name
            )
        except ValueError as error:
            raise ValueError(f"{name} is not a usable table. {error}") from error
    return _inputs.table(values[:, None] if values.ndim == 1 else values, name)


def class_numbers(y: Any) -> tuple[Array, Array]:
    """The classes in order, and each label's place among them."""
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuU"):
        if y is None:
            raise ValueError("a classifier requires y to be passed, but the target y is None")
        refuse_masked(y, "y")
        y = column_or_1d(y, warn=True)
        if y.dtype.kind == "f":
            finite(y, "y", (None,))
        try:
            check_classification_targets(y)
        except TypeError as error:
            message = f"y must hold labels of one kind, with none missing: {error}"
            raise ValueError(message) from error
    return np.unique(y, return_inverse=True)
