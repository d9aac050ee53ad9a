"""The within-class covariance as a matrix, which LDA forms only when it is asked to."""

from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.covariance import ledoit_wolf_shrinkage, shrunk_covariance

from crosspose._arrays import Array, finite


def covariance_by_class(
    rows: Array, labels: Array, priors: Array, share: float | None, estimator: Any
) -> tuple[Array, float]:
    """The classes' covariances, and their shrinkage, each averaged by the priors or the sizes.

    A ``share`` of ``None`` is Ledoit and Wolf's, found for each class on standardised features.
    """
    if len(labels) != len(rows):
        raise ValueError("X and y must have the same number of samples")
    if estimator is not None and not hasattr(estimator, "fit"):
        raise ValueError(f"covariance_estimator must have a fit method, but is {estimator!r}")
    rows = finite(rows, "X", (None, None))
    weights = priors if priors.size else np.bincount(labels) / len(labels)
    total, mean_share = np.zeros(2 * rows.shape[1:]), 0.0
    for label, weight in enumerate(weights):
        members = rows[labels == label]
        if estimator is not None:
            total += weight * _estimated(members, estimator)
            continue
        members -= members.mean(axis=0)
        covariance = members.T @ members / len(members)
        if share is None:
            spreads = np.sqrt(covariance.diagonal())
            spreads[spreads == 0] = 1
            own = ledoit_wolf_shrinkage(members / spreads) if len(members) > 1 else 0
            units = np.outer(spreads, spreads)
            covariance = shrunk_covariance(covariance / units, float(np.clip(own, 0, 1))) * units
        else:
            own, covariance = share, shrunk_covariance(covariance, share)
        total += weight * covariance
        mean_share += weight * own
    return total, float(mean_share)


def towards_diagonal(covariance: Array, share: float) -> Array:
    return (1 - share) * covariance + share * np.diag(covariance.diagonal())


def _estimated(rows: Array, estimator: Any) -> Array:
    estimator = deepcopy(estimator)
    estimator.fit(rows)
    if not hasattr(estimator, "covariance_"):
        raise ValueError(f"covariance_estimator must set covariance_, as {estimator!r} does not")
    return finite(estimator.covariance_, "the estimator's covariance_", 2 * rows.shape[1:])
