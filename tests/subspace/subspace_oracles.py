"""Plain statements of each method, with none of the core's short cuts, and data to try them on."""

import numpy as np
from scipy.linalg import block_diag, eigh


def related_tables(samples, widths, seed=0, factors=6, noise=0.5):
    random = np.random.default_rng(seed)
    shared = random.standard_normal((samples, factors)) * np.linspace(2, 1, factors)
    return [
        shared @ random.standard_normal((factors, width))
        + noise * random.standard_normal((samples, width))
        + random.uniform(-5, 5, width)
        for width in widths
    ]


def assert_close(actual, expected, tolerance=1e-8):
    """Relative to the largest expected entry."""
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def assert_same_columns(actual, expected, tolerance=1e-8):
    """Each up to its sign, and relative to its own length."""
    assert actual.shape == expected.shape
    factors = np.sign((actual * expected).sum(axis=0))
    lengths = np.linalg.norm(expected, axis=0)
    assert_close(actual * factors / lengths, expected / lengths, tolerance)


def centred(table):
    return table - table.mean(axis=0)


def standard(table):
    return centred(table) / table.std(axis=0, ddof=1)


def simpls(x, y, count):
    """De Jong's algorithm on centred tables: the unit weights, and the regression coefficients."""
    cross, weights, loadings = x.T @ y, [], []
    for _ in range(count):
        weights.append(np.linalg.svd(cross, full_matrices=False)[0][:, 0])
        loadings.append(x.T @ (x @ weights[-1]))
        basis = np.linalg.qr(np.transpose(loadings))[0]
        cross = cross - basis @ (basis.T @ cross)
    weights = np.transpose(weights)
    return weights, weights @ np.linalg.lstsq(x @ weights, y, rcond=None)[0]


def nipals_predictions(x, y, count):
    """Deflates both centred tables outright, which is stable on any data."""
    residual = y
    for _ in range(count):
        score = x @ np.linalg.svd(x.T @ residual, full_matrices=False)[0][:, :1]
        score /= np.linalg.norm(score)
        x, residual = x - score @ (score.T @ x), residual - score @ (score.T @ residual)
    return y - residual


def ridged(scatter, ridge):
    mean_eigenvalue = np.trace(scatter) / np.linalg.matrix_rank(scatter, hermitian=True)
    return scatter + ridge * mean_eigenvalue * np.eye(len(scatter))


def block_problem(views, ridge, objective):
    """Both sides of Eq. 3, in full."""
    left = np.cov(np.hstack(views).T, ddof=0)
    own = [centred(view).T @ centred(view) / len(view) for view in views]
    right = block_diag(*map(ridged, own, np.broadcast_to(ridge, len(views))))
    return left + (right - block_diag(*own) if objective == "sumcor" else 0), right


def block_solution(views, count, ridge, objective):
    values, vectors = eigh(*block_problem(views, ridge, objective))
    edges = np.cumsum([view.shape[1] for view in views])[:-1]
    return values[::-1][:count], np.split(vectors[:, ::-1][:, :count], edges)


def cosines(first, second):
    first, second = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (first, second))
    return first @ second.T


def smooth_spectra(random, samples, features, decades):
    """25 orthonormal scores, and a table of them whose singular values fall by so many decades."""
    left = np.linalg.qr(centred(random.standard_normal((samples, 25))))[0]
    right = np.linalg.qr(random.standard_normal((features, 25)))[0]
    return left, left * np.logspace(0, -decades, 25) @ right.T
