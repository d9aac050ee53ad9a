"""Distance matrices and nearest neighbours. Rows of 12,544 bins are the LPQ histograms of faces."""

from functools import cache, partial

import numpy as np

from cases.faces import faces
from crosspose import matching
from crosspose.descriptors import lpq_histograms
from harness import Case, Rival, Row

PEER_PROBES = 12


@cache
def histograms():
    return lpq_histograms(faces(2249))


def probes_and_gallery(probes, gallery, bins):
    rows = np.resize(histograms(), (probes + gallery, bins))
    return rows[:probes], rows[probes:]


def relative_gap(ours, theirs):
    """Over the probes that the rival did."""
    return np.abs(ours[: len(theirs)] - theirs).max() / ours.max()


@cache
def compiled_chi2():
    """Numba's loop, which is ten times as fast as any on NumPy."""
    import numba

    @numba.njit("f4[:, ::1](f4[:, ::1], f4[:, ::1])", fastmath=True, error_model="numpy")
    def distances(probes, gallery):
        out = np.empty((len(probes), len(gallery)), np.float32)
        for first in range(0, len(gallery), 4):  # these rows stay in the cache
            for i in range(len(probes)):
                for j in range(first, min(first + 4, len(gallery))):
                    a, b, total = probes[i], gallery[j], np.float32(0)
                    for k in range(len(a)):
                        total += (a[k] - b[k]) * (a[k] - b[k]) / (a[k] + b[k] + np.float32(1e-30))
                    out[i, j] = total
        return out

    return distances


def chi2_case(*shape):
    import cv2

    probes, gallery = probes_and_gallery(*shape)
    some = probes[:PEER_PROBES]

    def opencv():
        method = cv2.HISTCMP_CHISQR_ALT  # which is twice our sum
        return np.array([[cv2.compareHist(a, b, method) for b in gallery] for a in some]) / 2

    return Case(
        partial(matching.chi2_distances, probes, gallery),
        Rival("OpenCV", opencv, relative_gap, share=len(some) / len(probes)),
        Rival("Numba", partial(compiled_chi2(), probes, gallery), relative_gap, 1e-5),
        flops=14 / 4 / 2 * np.count_nonzero(probes) * len(gallery),  # 14 for four filled bins
        traffic=probes.nbytes + gallery.nbytes,
    )


def numpy_distances(probes, gallery, metric):
    """One BLAS product. Unlike ours, its Euclidean distances lose digits between near rows."""
    products = probes @ gallery.T
    left, right = (np.einsum("ij,ij->i", rows, rows) for rows in (probes, gallery))
    if metric == "cosine":
        products *= left[:, None] ** -0.5
        products *= right**-0.5
        return np.subtract(1, products, out=products)
    products *= -2
    products += left[:, None]
    products += right
    return np.sqrt(products.clip(0, out=products), out=products)


def embeddings(probes, gallery, width):
    rows = np.random.default_rng(0).standard_normal((probes + gallery, width), np.float32)
    return rows[:probes], rows[probes:]


def product_case(metric, *shape):
    probes, gallery = embeddings(*shape)
    return Case(
        partial(getattr(matching, f"{metric}_distances"), probes, gallery),
        tuned=Rival("NumPy", partial(numpy_distances, probes, gallery, metric), relative_gap, 1e-5),
        flops=len(probes) * gallery.size,
        traffic=probes.nbytes + gallery.nbytes,
    )


def nearest_case(k, *shape):
    probes, gallery = embeddings(*shape)

    def numpy():
        distances = numpy_distances(probes, gallery, "cosine")
        if k == 1:
            best = distances.argmin(axis=1)[:, None]
        else:
            best = distances.argpartition(k, axis=1)[:, :k]
        return np.sort(np.take_along_axis(distances, best, axis=1))

    return Case(
        lambda: matching.nearest(probes, gallery, k, "cosine")[1],
        tuned=Rival("NumPy", numpy, relative_gap, 1e-5),
        flops=len(probes) * gallery.size,
        traffic=probes.nbytes + gallery.nbytes,
    )


def ranking_case(*shape):
    probes, gallery = embeddings(*shape)

    def numpy():
        distances = numpy_distances(probes, gallery, "cosine")
        return np.take_along_axis(distances, distances.argsort(axis=1, kind="stable"), axis=1)

    return Case(
        lambda: matching.nearest(probes, gallery, len(gallery), "cosine")[1],
        tuned=Rival("NumPy", numpy, relative_gap, 1e-5),
    )


def rows_of(name, case, shapes, target=None):
    return [
        Row(f"{name}, {' x '.join(f'{n:,}' for n in shape)}", partial(case, *shape), target)
        for shape in shapes
    ]


EMBEDDING_SHAPES = (
    (25, 200, 51),
    (237, 237, 25),
    (1, 20000, 512),
    (249, 2000, 512),
    (997, 9973, 128),
)
ROWS = rows_of("Chi-squared", chi2_case, [(249, 2000, 12544)], 15)
SIZES = [
    *rows_of(
        "Chi-squared",
        chi2_case,
        [(1, 2000, 12544), (25, 200, 1255), (101, 997, 59), (249, 20000, 2891)],
    ),
    *rows_of("Cosine", partial(product_case, "cosine"), EMBEDDING_SHAPES),
    *rows_of("Euclidean", partial(product_case, "euclidean"), EMBEDDING_SHAPES),
    *rows_of("Nearest by cosine", partial(nearest_case, 1), EMBEDDING_SHAPES),
    *rows_of("Nearest 10 by cosine", partial(nearest_case, 10), EMBEDDING_SHAPES[-1:]),
    *rows_of("Nearest, all in order", ranking_case, [(1, 200000, 32), (25, 20000, 32)]),
]
BATCHES = [*ROWS, *rows_of("Nearest by cosine", partial(nearest_case, 1), EMBEDDING_SHAPES[-1:])]
