"""Results that take another pass over the training data, and so wait until they are asked for."""

from collections.abc import Callable, Sequence
from threading import Lock
from typing import Any

import numpy as np

from crosspose._arrays import Array

Results = dict[str, Any]
_WITNESSES = 16  # along each axis
_lock = Lock()


def _witnesses(rows: Array) -> Array:
    return rows[:: 1 + len(rows) // _WITNESSES, :: 1 + rows.shape[1] // _WITNESSES]


class Deferred:
    """``work(model, tables)`` for the model as it is now, done at the first `get`.

    Until then it refers to the caller's tables. A pickle holds the results, and never the tables.
    """

    def __init__(
        self,
        work: Callable[[Any, list[Array]], Results],
        model: object,
        tables: Sequence[Array],
        means: Sequence[Array],
        weights: Array | None,
    ) -> None:
        snapshot = object.__new__(type(model))  # the model itself would make a reference cycle
        vars(snapshot).update(vars(model))
        witnesses = [_witnesses(rows).copy() for rows in tables]
        self._pending: Any = work, snapshot, tables, means, witnesses, weights
        self._results: Results = {}

    def get(self) -> Results:
        """Empty if the tables had been changed by then."""
        with _lock:
            if self._pending:
                work, model, tables, means, witnesses, weights = self._pending
                parts = zip(tables, means, witnesses, strict=True)
                if all(_is_unchanged(*part, weights) for part in parts):
                    self._results = work(model, [rows.astype(float, copy=False) for rows in tables])
                self._pending = None
        return self._results

    def __getstate__(self) -> dict[str, Any]:
        return {"_pending": None, "_results": self.get()}


def _is_unchanged(rows: Array, mean: Array, witnesses: Array, weights: Array | None) -> bool:
    with np.errstate(all="ignore"):
        drift = np.abs(np.average(rows.astype(float, copy=False), 0, weights) - mean)
    still = (drift <= 1e-9 * np.maximum(rows.max(axis=0), -rows.min(axis=0), dtype=float)).all()
    return bool(still) and np.array_equal(_witnesses(rows), witnesses)
