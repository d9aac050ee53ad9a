"""The subspace methods. Shapes are samples x features of one view, and k counts components."""

import warnings
from contextlib import redirect_stdout
from functools import partial
from itertools import permutations

import numpy as np
from scipy.linalg import subspace_angles
from sklearn import cross_decomposition
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import LeaveOneOut

from cases import subspace_numpy as tuned
from crosspose.subspace import CCA, LDA, CoupledSpace, PLSRegression, PLSRegressionCV
from harness import Case, Rival, Row

RIDGE = 0.1
warnings.simplefilter("ignore", ConvergenceWarning)


def tables(samples, widths, factors=60, noise=1.0):
    """Views of shared factors whose strength decays, as that of images and spectra does."""
    random = np.random.default_rng(0)
    shared = random.standard_normal((samples, factors)) / np.sqrt(np.arange(1, factors + 1))
    return [
        shared @ random.standard_normal((factors, width))
        + noise * random.standard_normal((samples, width))
        for width in widths
    ]


def largest_angle(first, second):
    return subspace_angles(first, second).max()


def leading_angle(first, second):
    return largest_angle(first[:, : first.shape[1] // 2], second)


def subspace_case(ours, numpy, peer_name, peer, flops):
    """Each gives weights, whose spans are compared. `flops` counts the products with the data."""
    return Case(
        ours,
        Rival(peer_name, peer, largest_angle),
        Rival("NumPy", numpy, largest_angle),
        flops,
    )


def gram_flops(samples, features):
    return samples * features * min(samples, features)


def pls_case(samples, features, responses, count, peer_name, algorithm="nipals"):
    x, y = tables(samples, [features, responses])

    if peer_name == "ikpls":
        from ikpls.numpy import PLS as KernelPLS

    def scikit_learn():
        model = cross_decomposition.PLSRegression(count).fit(x, y)
        return model.x_rotations_ / x.std(axis=0)[:, None]

    def ikpls():
        model = KernelPLS(algorithm=2 if samples > features else 1, ddof=1).fit(x, y, count)
        return model.R / model.X_std.reshape(-1, 1)

    def ours():
        return PLSRegression(count, algorithm=algorithm).fit(x, y).projection().weights

    def numpy():
        return tuned.pls(x, y, count, algorithm == "simpls")

    through_grams = gram_flops(samples, features) + gram_flops(samples, responses)
    cross = 2 * samples * features * responses
    flops = cross + (gram_flops(samples, features) if samples > features else 4 * x.size * count)
    flops = through_grams if responses > samples else flops
    if peer_name == "ikpls":
        return subspace_case(ours, numpy, peer_name, ikpls, flops)
    # scikit-learn stops short of convergence, and has no SIMPLS: only the leading half is compared.
    peer = Rival(peer_name, scikit_learn, leading_angle, 0.1)
    return Case(ours, peer, Rival("NumPy", numpy, largest_angle), flops)


def validation_case(samples, features, responses, count, folds):
    """Each gives the error curve. Ours also fits the final model, which ikpls leaves to do."""
    from ikpls.fast_cross_validation.numpy import PLS as FastPLS

    x, y = tables(samples, [features, responses])
    cv = LeaveOneOut() if folds == samples else folds
    labels = np.arange(samples) * folds // samples
    peer = FastPLS(algorithm=2 if samples > features else 1, ddof=1)

    def squares(truth, predicted):
        return ((predicted - truth) ** 2).sum(axis=(1, 2))

    def ikpls():
        with redirect_stdout(None):
            errors = peer.cross_validate(x, y, count, labels, squares, n_jobs=1, verbose=0)
        return sum(errors.values()) / y.size

    passes = 2 * folds * count * features * min(features, 2 * samples)
    return Case(
        lambda: PLSRegressionCV(count, cv=cv).fit(x, y).mse_,
        Rival("ikpls", ikpls),
        flops=passes + (gram_flops(samples, features) if samples > features else 0),
    )


def shrinkages(views):
    """The values of cca-zoo's parameter that amount to RIDGE."""
    added = [
        RIDGE * view.var(axis=0, ddof=1).sum() / min(len(view) - 1, view.shape[1]) for view in views
    ]
    return [value / (1 + value) for value in added]


def cca_case(samples, features, view_count, count, objective="sumcor"):
    from cca_zoo.linear import GCCA, MCCA, RidgeCCA

    views = tables(samples, [features] * view_count)
    # cca-zoo weighs a view by its shrinkage, so give all the views the same one.
    views = [view / np.sqrt(view.var(axis=0).mean()) for view in views]
    peer = GCCA if objective == "maxvar" else MCCA if view_count > 2 else RidgeCCA
    shrinkage = shrinkages(views)
    return subspace_case(
        lambda: CCA(count, ridge=RIDGE, objective=objective).fit(views).weights_[0],
        lambda: tuned.cca(views, count, RIDGE, objective)[0],
        "cca-zoo",
        lambda: peer(count, shrinkage=shrinkage).fit(views).weights_[0],
        view_count * (gram_flops(samples, features) + 2 * samples * features * count),
    )


def lda_case(samples, features, classes):
    (x,) = tables(samples, [features])
    labels = np.arange(samples) % classes
    x += 0.3 * np.random.default_rng(1).standard_normal((classes, features))[labels]
    solver = "eigen" if samples > 2 * features else "svd"  # whichever is the faster
    count = min(classes - 1, features)
    return subspace_case(
        lambda: LDA().fit(x, labels).scalings_,
        lambda: tuned.lda(x, labels),
        "scikit-learn",
        lambda: LinearDiscriminantAnalysis(solver=solver).fit(x, labels).scalings_[:, :count],
        gram_flops(samples, features),
    )


def admcls_case(people, strangers, features, view_count, count, peer_name="GCCA", peer_pairs=3):
    """Learns and tests every ordered pair of views. The peer does a sample of the pairs."""
    from cca_zoo import linear

    peer = getattr(linear, peer_name)
    views = tables(people + strangers, [features] * view_count, noise=4)
    views = [view / np.sqrt(view[:people].var(axis=0).mean()) for view in views]
    train, test = [view[:people] for view in views], [view[people:] for view in views]
    groups = {
        pair: [i for i in range(view_count) if min(abs(i - j) for j in pair) <= 1]
        for pair in permutations(range(view_count), 2)
    }
    unordered = [pair for pair in groups if pair[0] < pair[1]]
    sample = unordered[len(unordered) // (2 * peer_pairs) :: len(unordered) // peer_pairs]

    def ours():
        poses = 15 * np.arange(view_count)
        return CoupledSpace(count, method="admcls", poses=poses).fit(train).accuracies(test)

    def loop():
        rates = {}
        for pair in sample:
            poses = groups[pair]
            members = [train[i] for i in poses]
            model = peer(count, shrinkage=shrinkages(members)).fit(members)
            weights = dict(zip(poses, model.weights_, strict=True))

            def scores(rows, pose, weights=weights):
                return (rows - train[pose].mean(axis=0)) @ weights[pose]

            seen = np.vstack([scores(train[i], j) for i in poses for j in poses if abs(i - j) <= 1])
            lda = LinearDiscriminantAnalysis().fit(seen, np.arange(len(seen)) % people)
            sides = [lda.transform(scores(test[i], i)) for i in pair]
            rates[pair], rates[pair[::-1]] = tuned.rank_one(*sides), tuned.rank_one(*sides[::-1])
        return rates

    def gap(first, second):
        return max(abs(first[pair] - rate) for pair, rate in second.items())

    # One fit serves both orders of a pair. The cost goes with the number of views in it.
    share = sum(len(groups[p]) for p in sample) / sum(len(groups[p]) for p in unordered)
    # MCCA's objective is sumcor, so its rates are only near ours.
    tolerance = 1e-6 if peer_name == "GCCA" else 0.1
    # Each view's Gram matrix and basis, and the coordinates of its test and adjacent images.
    flops = view_count * people * features * (7 * people + 2 * strangers)
    return Case(
        ours,
        Rival(f"`{peer_name}` loop", loop, gap, tolerance, share),
        Rival("NumPy", lambda: tuned.admcls(train, test, groups, count, RIDGE), gap),
        flops,
    )


def row(name, case, *arguments, target=None):
    return Row(name, partial(case, *arguments), target)


def pls(samples, features, responses, count, peer, algorithm="nipals", target=None):
    kind = "SIMPLS" if algorithm == "simpls" else "PLS1" if responses == 1 else "PLS2"
    narrow = f" to {responses:,}" if responses not in (1, features) else ""
    name = f"{kind}, {samples:,} x {features:,}{narrow}, k = {count}"
    return row(name, pls_case, samples, features, responses, count, peer, algorithm, target=target)


def validation(samples, features, responses, count, folds, target=None):
    scheme = "leave one out" if folds == samples else f"{folds} folds"
    name = f"PLS cross-validation, {samples:,} x {features:,} to {responses}, k = {count}, {scheme}"
    return row(name, validation_case, samples, features, responses, count, folds, target=target)


def cca(samples, features, views, count, objective="sumcor", target=None):
    kind = "Ridge CCA," if views == 2 else f"`{objective}`, {views} views of"
    name = f"{kind} {samples:,} x {features:,}, k = {count}"
    return row(name, cca_case, samples, features, views, count, objective, target=target)


def lda(samples, features, classes, target=None):
    name = f"LDA, {samples:,} x {features:,}, {classes} classes"
    return row(name, lda_case, samples, features, classes, target=target)


ADMCLS = row("ADMCLS, 210 pose pairs", admcls_case, 100, 237, 1600, 15, 25, target=100)
ROWS = [
    pls(100, 2000, 2000, 30, "scikit-learn", target=30),
    pls(20000, 200, 200, 20, "ikpls", target=2),
    pls(20000, 200, 10, 20, "ikpls", target=2),
    pls(200, 1000, 1, 15, "ikpls", target=2),
    pls(2000, 2000, 2000, 50, "scikit-learn", "simpls", target=10),
    validation(5000, 200, 1, 20, 10, target=2),
    validation(2000, 200, 1, 20, 2000, target=2),
    cca(100, 2000, 2, 30, target=8),
    cca(100, 1600, 15, 40, target=15),
    cca(100, 1600, 15, 40, "maxvar", target=500),
    ADMCLS,
    row("ADMCLS, beside `sumcor`", admcls_case, 100, 237, 1600, 15, 25, "MCCA", 15, target=100),
    lda(10000, 200, 10, target=2),
    lda(400, 2000, 40, target=2),
]
SIZES = [
    pls(20, 200, 200, 5, "scikit-learn"),
    pls(331, 517, 13, 11, "ikpls"),
    pls(300, 20000, 2000, 30, "scikit-learn"),
    pls(2000, 20, 20, 5, "ikpls"),
    pls(200000, 200, 10, 20, "ikpls"),
    *(
        pls(*shape, responses, 20, "ikpls", target=2)
        for shape in ((5000, 50), (100000, 30), (20000, 200), (15000, 300), (8000, 600))
        for responses in (1, 2, 10, 50, 200)
    ),
    pls(40, 100, 1, 5, "ikpls"),
    pls(2000, 3001, 1, 15, "ikpls"),
    pls(601, 599, 599, 20, "scikit-learn", "simpls"),
    validation(5000, 200, 10, 20, 10),
    validation(500, 200, 10, 20, 500),
    validation(100, 1000, 1, 15, 10),
    validation(100, 1000, 1, 15, 100),
    cca(20, 200, 2, 5),
    cca(1000, 5000, 2, 30),
    cca(20000, 101, 2, 10),
    cca(501, 499, 2, 10),
    *(
        cca(*shape, objective)
        for objective in ("sumcor", "maxvar")
        for shape in ((30, 160, 3, 5), (301, 997, 5, 13), (2000, 101, 6, 10))
    ),
    row("ADMCLS, 20 pose pairs", admcls_case, 30, 30, 160, 5, 10, "GCCA", 10),
    lda(150, 4, 3),
    lda(1601, 25, 100),
    lda(100000, 200, 10),
]
BATCHES = [ADMCLS]
