"""Tuned NumPy versions of the subspace methods, which the core has to beat.

They take the same short cuts (Gram matrices, no deflation of the data), but check nothing.
Each fits a model and returns the weights that apply to centred rows.
"""

import numpy as np
from scipy.linalg import eigh, solve_triangular
from scipy.sparse.linalg import LinearOperator, eigsh


def _top(symmetric, count):
    size = len(symmetric)
    if size > 8 * count:
        values, vectors = eigh(symmetric, subset_by_index=(size - count, size - 1))
    else:
        values, vectors = np.linalg.eigh(symmetric)
    return values[: -count - 1 : -1], vectors[:, : -count - 1 : -1]


def _factor(table):
    """Principal coordinates, their scatter, and the map from their weights to the features'."""
    centred = table - table.mean(axis=0)
    wide = table.shape[1] >= len(table)
    values, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    kept = values > 1e-10 * values[-1]
    values, vectors = values[kept], vectors[:, kept]
    if not wide:
        return centred @ vectors, values, lambda weights: vectors @ weights
    roots = np.sqrt(values)
    return vectors * roots, values, lambda weights: centred.T @ (vectors / roots @ weights)


def _left_singular_vector(cross):
    if cross.shape[1] == 1:
        left = cross[:, 0]
    elif cross.shape[1] <= 400:
        left = cross @ _top(cross.T @ cross, 1)[1][:, 0]
    else:
        gram = LinearOperator((len(cross),) * 2, lambda v: cross @ (v @ cross), dtype=float)
        left = eigsh(gram, 1, tol=1e-10)[1][:, 0]
    return left / np.linalg.norm(left)


def pls(x, y, count, simpls=False):
    """Dayal and MacGregor's kernel NIPALS, or de Jong's SIMPLS."""
    scale = x.std(axis=0, ddof=1)
    x, y = (x - x.mean(axis=0)) / scale, y.reshape(len(y), -1)
    y = (y - y.mean(axis=0)) / y.std(axis=0, ddof=1)
    expand = None
    if y.shape[1] > len(y):
        (x, _, expand), y = _factor(x), _factor(y)[0]
    cross = x.T @ y
    scatter = x.T @ x if len(x) > 2 * x.shape[1] else None
    rotations, loadings = np.zeros((2, count, x.shape[1]))
    for k in range(count):
        rotation = _left_singular_vector(cross)
        if not simpls:
            rotation = rotation - loadings[:k] @ rotation @ rotations[:k]
        image = x @ rotation @ x if scatter is None else scatter @ rotation
        loading = image / (image @ rotation)
        if simpls:
            loading -= loadings[:k] @ loading @ loadings[:k]
            loading /= np.linalg.norm(loading)
        cross -= np.outer(loading, (loading if simpls else rotation) @ cross)
        rotations[k], loadings[k] = rotation, loading
    return (expand(rotations.T) if expand else rotations.T) / scale[:, None]


def _whiten(table, ridge):
    coordinates, scatter, expand = _factor(table)
    gains = (scatter + ridge * scatter.mean()) ** -0.5
    return coordinates * gains, lambda weights: expand(gains[:, None] * weights)


def _maxvar(blocks, count):
    stacked = np.hstack(blocks)
    if stacked.shape[1] < len(stacked):
        vectors = _top(stacked.T @ stacked, count)[1]
    else:
        values, people = _top(stacked @ stacked.T, count)
        vectors = stacked.T @ (people / np.sqrt(values))
    return _split(vectors, blocks)


def _split(vectors, blocks):
    return np.split(vectors, np.cumsum([block.shape[1] for block in blocks])[:-1])


def cca(views, count, ridge, objective):
    blocks, expanders = zip(*(_whiten(view, ridge) for view in views), strict=True)
    if objective == "maxvar":
        parts = _maxvar(blocks, count)
    elif len(views) == 2:
        cross = blocks[0].T @ blocks[1]
        values, right = _top(cross.T @ cross, count)
        parts = cross @ right / np.sqrt(values), right
    else:
        stacked = np.hstack(blocks)
        between, first = stacked.T @ stacked, 0
        for block in blocks:
            own = slice(first, first := first + block.shape[1])
            between[own, own] = 0
        parts = _split(_top(between, count)[1], blocks)
    return [expand(part) for expand, part in zip(expanders, parts, strict=True)]


def lda(x, labels):
    members = np.eye(labels.max() + 1)[labels]
    sizes = members.sum(axis=0)
    means = members.T @ x / sizes[:, None]
    residuals = x - means[labels]
    offsets = (means - x.mean(axis=0)) * np.sqrt(sizes)[:, None]
    if len(x) > x.shape[1] + len(sizes):
        root = np.linalg.cholesky(residuals.T @ residuals)
        whitened = solve_triangular(root, offsets.T, lower=True)
        left = np.linalg.svd(whitened, full_matrices=False)[0][:, : len(sizes) - 1]
        return solve_triangular(root.T, left)
    spreads = residuals.std(axis=0)
    residuals /= spreads
    coordinates, scatter, expand = _factor(residuals)
    whitened = (offsets / spreads) @ residuals.T @ coordinates / scatter**1.5
    right = np.linalg.svd(whitened, full_matrices=False)[2][: len(sizes) - 1]
    return expand(right.T / np.sqrt(scatter)[:, None]) / spreads[:, None]


def admcls(train, test, groups, count, ridge):
    """The rank-1 rate of each pair in ``groups``, with the views at steps of one neighbour."""
    whitened = [_whiten(view, ridge) for view in train]
    bases = [expand(np.eye(block.shape[1])) for block, expand in whitened]
    means = [view.mean(axis=0) for view in train]
    seen = {
        (source, pose): (train[source] - means[pose]) @ bases[pose]
        for pose in range(len(train))
        for source in range(max(pose - 1, 0), min(pose + 2, len(train)))
    }
    unseen = [(view - mean) @ basis for view, mean, basis in zip(test, means, bases, strict=True)]
    rates = {}
    for pair, poses in groups.items():
        if pair[0] > pair[1]:
            continue
        parts = dict(zip(poses, _maxvar([whitened[i][0] for i in poses], count), strict=True))
        scores = np.vstack([seen[i, j] @ parts[j] for i, j in seen if i in parts and j in parts])
        directions = lda(scores, np.arange(len(scores)) % len(train[0]))
        sides = [(unseen[i] @ parts[i] - scores.mean(axis=0)) @ directions for i in pair]
        rates[pair], rates[pair[::-1]] = rank_one(*sides), rank_one(*sides[::-1])
    return rates


def rank_one(gallery, probes):
    cosines = probes @ (gallery / np.linalg.norm(gallery, axis=1, keepdims=True)).T
    return np.mean(cosines.argmax(axis=1) == np.arange(len(probes)))
