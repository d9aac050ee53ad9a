"""LBP and LPQ histograms in a 7 x 7 grid."""

from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import convolve2d

from cases.faces import faces
from crosspose.descriptors import lbp_codes, lbp_histograms, lbp_variance, lpq_histograms
from harness import Case, Rival, Row

GRID, RADIUS, WINDOW = 7, 2, 7
FREQUENCIES = (1, 0), (0, 1), (1, 1), (-1, 1)
MAPPINGS = {"default": "none", "ror": "rotation", "uniform": "rotation_uniform"}


def block_edges(length):
    return np.arange(GRID + 1) * length // GRID


def counter(shape, bins):
    """A function from codes of this shape to their histograms."""
    down, across = (np.repeat(np.arange(GRID), np.diff(block_edges(side))) for side in shape)
    blocks = (down[:, None] * GRID + across).ravel()
    starts, shares = blocks * bins, np.repeat(1 / np.bincount(blocks), bins).astype(np.float32)
    return lambda codes: np.bincount(starts + codes.ravel(), minlength=len(shares)) * shares


def moved_share(ours, theirs):
    """Of the pixels, how many went to another bin."""
    return np.abs(ours - theirs.ravel()).sum() / 2 / GRID**2


def compiled_lbp():
    """Numba's loop, which is ten times as fast as any on NumPy. It serves radius 2 alone."""
    import numba

    far = np.float32(np.sqrt(2) - 1)
    near_weight, side_weight, far_weight = np.float32([(1 - far) ** 2, far * (1 - far), far**2])
    tie = np.float32(-7e-5)

    @numba.njit(fastmath=True, inline="always")
    def diagonal(level, near, side, other_side, corner):
        sides = side + other_side - level - level
        rise = near_weight * (near - level) + side_weight * sides + far_weight * (corner - level)
        return rise > tie

    @numba.njit(fastmath=True)
    def histograms(image, table, down, across):
        pixels, out = image.astype(np.float32), np.zeros((GRID, GRID, 59), np.float32)
        codes = np.empty(across[-1], np.uint8)
        for i in range(GRID):
            counts = np.zeros((GRID, 59), np.uint32)
            for y in range(down[i], down[i + 1]):
                a, b, c, d, e = (
                    pixels[y],
                    pixels[y + 1],
                    pixels[y + 2],
                    pixels[y + 3],
                    pixels[y + 4],
                )
                for x in range(len(codes)):
                    level = c[x + 2]
                    codes[x] = (
                        (c[x + 4] >= level)
                        | diagonal(level, b[x + 3], b[x + 4], a[x + 3], a[x + 4]) << 1
                        | (a[x + 2] >= level) << 2
                        | diagonal(level, b[x + 1], b[x], a[x + 1], a[x]) << 3
                        | (c[x] >= level) << 4
                        | diagonal(level, d[x + 1], d[x], e[x + 1], e[x]) << 5
                        | (e[x + 2] >= level) << 6
                        | diagonal(level, d[x + 3], d[x + 4], e[x + 3], e[x + 4]) << 7
                    )
                for j in range(GRID):
                    for code in codes[across[j] : across[j + 1]]:
                        counts[j, table[code]] += 1
            for j in range(GRID):
                share = np.float32(1 / counts[j].sum())
                for k in range(59):
                    out[i, j, k] = counts[j, k] * share
        return out

    return histograms


def lbp_case(rows, cols):
    from skimage.feature import local_binary_pattern

    (image,) = faces(1, rows, cols)
    uniform = np.array(
        [((code ^ (code << 1 | code >> 7)) & 255).bit_count() <= 2 for code in range(256)]
    )
    table = np.where(uniform, uniform.cumsum() - 1, 58).astype(np.uint8)
    shape = lbp_codes(image).shape
    count = counter(shape, 59)
    tuned = partial(compiled_lbp(), image, table, *map(block_edges, shape))
    tuned()

    def gap(ours, codes):
        return moved_share(ours, count(table[codes[RADIUS:-RADIUS, RADIUS:-RADIUS].astype(int)]))

    return Case(
        partial(lbp_histograms, image),
        # It rounds the neighbours' positions to five digits, which decides the ties.
        Rival("scikit-image", partial(local_binary_pattern, image, 8, RADIUS), gap, 0.01),
        Rival("Numba", tuned, moved_share),
        flops=36 / 4 * image.size,  # four interpolations and eight comparisons, in 16 bits
    )


def circle_case(points, radius, method):
    from skimage.feature import local_binary_pattern

    (image,) = faces(1, 142, 120)
    reach = int(np.ceil(radius))
    padded = np.pad(image, reach)  # so that both code every pixel
    theirs = partial(local_binary_pattern, image, points, radius, method)
    if method == "var":
        ours = partial(lbp_variance, padded, radius, points=points)
        return Case(ours, Rival("scikit-image", theirs, variance_gap, 1e-4))
    ours = partial(lbp_codes, padded, radius, points=points, mapping=MAPPINGS[method])
    # Ties, which its rounding decides, are common in an 8-bit face.
    return Case(ours, Rival("scikit-image", theirs, lambda a, b: np.mean(a != b), 0.03))


def variance_gap(ours, theirs):
    return np.abs(ours - np.nan_to_num(theirs)).max() / ours.max()


def circle_rows(*settings):
    return [
        Row(
            f"LBP {method}, {points} points, radius {radius}",
            partial(circle_case, points, radius, method),
            30,
        )
        for points, radius, method in settings
    ]


def lpq_filters():
    """The eight real kernels, and the matrix that decorrelates their responses."""
    v, u = np.indices((WINDOW, WINDOW)).reshape(2, -1) - WINDOW // 2
    waves = np.exp(2j * np.pi * (np.array(FREQUENCIES) @ [u, v]) / WINDOW)
    kernels = np.stack([waves.real, waves.imag], axis=1).reshape(8, -1)
    nudged = (1 + 1e-6 * np.arange(7, -1, -1))[:, None] * kernels
    correlation = 0.9 ** np.hypot(u - u[:, None], v - v[:, None])
    axes = np.linalg.eigh(nudged @ correlation @ nudged.T)[1].T[::-1]
    return kernels, np.array([axis * np.sign(axis[np.abs(axis) >= 0.5][0]) for axis in axes])


def lpq_case(rows, cols):
    (image,) = faces(1, rows, cols)
    kernels, axes = lpq_filters()
    count = counter((rows - WINDOW + 1, cols - WINDOW + 1), 256)
    mixed, bits = (axes @ kernels).astype(np.float32), 2 ** np.arange(8, dtype=np.float32)
    wave = np.exp(-2j * np.pi * (np.arange(WINDOW) - WINDOW // 2) / WINDOW)
    lines = {0: np.ones(WINDOW), 1: wave, -1: wave.conj()}

    def convolutions():
        down = {fy: convolve2d(image, lines[fy][:, None], "valid") for fy in (0, 1)}
        waves = [convolve2d(down[fy], lines[fx][None], "valid") for fx, fy in FREQUENCIES]
        parts = np.reshape([(z.real, z.imag) for z in waves], (8, -1))
        return count((bits @ (axes @ parts > 1e-7)).astype(np.uint8))

    def one_product():
        pixels = image.astype(np.float32) - 128
        shifts = sliding_window_view(pixels, (rows - WINDOW + 1, cols - WINDOW + 1))
        return count((bits @ (mixed @ shifts.reshape(WINDOW**2, -1) > 0)).astype(np.uint8))

    return Case(
        partial(lpq_histograms, image),
        Rival("SciPy", convolutions, moved_share),
        Rival("NumPy", one_product, moved_share, 0.01),  # float32 loses the faintest responses
        flops=130 / 2 * image.size,  # four separable transforms, then two 4 x 4 rotations
    )


ROWS = [
    Row("LBP histograms, 142 x 120", partial(lbp_case, 142, 120), 80),
    Row("LPQ histograms, 142 x 120", partial(lpq_case, 142, 120), 80),
    *circle_rows((24, 3, "uniform")),
]
SIZES = [
    Row(f"{name} histograms, {rows} x {cols}", partial(case, rows, cols))
    for name, case in (("LBP", lbp_case), ("LPQ", lpq_case))
    for rows, cols in ((45, 37), (131, 173), (451, 383))
] + circle_rows(
    *(
        (*circle, method)
        for circle in ((4, 1), (8, 1), (8, 1.5), (16, 2), (24, 3))
        for method in (*MAPPINGS, "var")
    )
)
BATCHES = [
    Row("LBP histograms, 1,000 faces", lambda: Case(partial(lbp_histograms, faces(1000)))),
    Row("LPQ histograms, 1,000 faces", lambda: Case(partial(lpq_histograms, faces(1000)))),
]
