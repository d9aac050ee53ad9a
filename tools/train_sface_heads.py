"""Trains the layers that read landmarks and coverings off SFace's feature map, on painted heads."""

import numpy as np
from joblib import Parallel, delayed
from scipy.optimize import minimize
from scipy.special import softmax

from crosspose._arrays import Array
from crosspose.faces.face import faces_in
from crosspose.features.sface import heads
from crosspose.features.sface.heads import CELLS, GRID, NEIGHBOURS
from crosspose.imaging.warping import Photo, transform_points
from crosspose.landmarks import alignment
from crosspose.landmarks.schemes import from_mesh
from crosspose.morphable import MorphableModel, RenderedPerson
from crosspose.networks import sface
from occluders import KINDS, occluded
from painted_heads import turned_head
from train_coverings import logistic_weights

HEADS, STEPS = 3200, 30
START_ERROR = 5, 0.12, np.radians(12)  # pixels, the log of the scale, and the roll
HEAT_SPREAD = 4.5  # pixels
WEIGHT_DECAY = 1.0


def train() -> dict[str, Array]:
    examples = Parallel(-1)(map(delayed(example), range(HEADS)))
    maps, points, covered = map(np.array, zip(*examples, strict=True))
    pooled = np.array(list(map(heads.pooled, maps)))
    coverings = logistic_weights(pooled, covered, pooled.std(axis=0) + 1e-3, 0.01)
    return {
        "landmarks": landmark_weights(maps, points),
        "coverings": coverings,
        "rendered": rendered_direction(),
    }


def rendered_direction() -> Array:
    people = map(RenderedPerson, range(10_000, 10_060))
    photos = (person.photo(yaw) for person in people for yaw in (0, 25, 50))
    mean = np.mean([sface.run(faces_in(photo)[0].head.aligned())[0] for photo in photos], axis=0)
    return mean / np.linalg.norm(mean)


def example(seed: int) -> tuple[Array, Array, list[bool]]:
    """The feature map of a badly aligned head, its five points in the crop, and its covering."""
    random, model = np.random.default_rng([seed, 1]), MorphableModel.bundled()
    pixels, camera, coefficients = turned_head(seed, (-10 if seed % 2 else 40, 102))
    mesh = model.landmark_map(468).blend(model.shape(coefficients))
    kind = random.choice([*KINDS, *[""] * 6])
    pixels = occluded(pixels, camera, mesh, kind, random) if kind else pixels
    points = from_mesh(camera.project(mesh), 5)
    if random.random() < 0.6:  # a tight crop
        margins = np.linalg.norm(points[0] - points[3]) * random.uniform(1, [[2.6, 2.2], [1.5, 2]])
        (left, top), (right, bottom) = (
            (points.mean(axis=0) + margins * [[-1], [1]]).clip(0).astype(int)
        )
        pixels, points = pixels[top:bottom, left:right], points - [left, top]
    shift, zoom, roll = (random.normal(0, spread, 2) for spread in START_ERROR)
    middle, template = alignment.TEMPLATE.mean(axis=0), alignment.TEMPLATE @ [1, 1j]
    moved = (template - template.mean()) * np.exp(zoom[0] + 1j * roll[0])
    target = np.column_stack([moved.real, moved.imag]) + middle + shift
    crop, matrix = alignment.aligned(Photo(pixels), points, target)
    in_crop = transform_points(np.linalg.inv([*matrix, [0, 0, 1]])[:2], points)
    return sface.run(crop)[1], in_crop, [kind == each for each in KINDS]


def landmark_weights(maps: Array, points: Array) -> Array:
    """Least cross-entropy with Gaussian heat maps. A softmax needs no bias."""
    scales = 0.02 / (maps[::8].std(axis=(0, 1, 2)) + 1e-3)  # also sizes the first step
    maps = maps * scales
    distances = ((CELLS[:, None] - points[:, None]) ** 2).sum(axis=-1)
    wanted = softmax(-distances / (2 * HEAT_SPREAD**2), axis=1).astype(np.float32)
    decay = WEIGHT_DECAY * 0.02**2

    def cost(flat: Array) -> tuple[float, Array]:
        weights = flat.reshape(len(scales), -1).astype(np.float32)
        heat = heads.heat_maps((maps.reshape(-1, len(scales)) @ weights).reshape(len(maps), -1))
        error = np.pad((heat - wanted).reshape(-1, GRID, GRID, 5), [(0, 0), (1, 1), (1, 1), (0, 0)])
        errors = np.concatenate(
            [error[:, 2 - y :, 2 - x :][:, :GRID, :GRID] for y, x in NEIGHBOURS], 3
        )
        slope = (errors.reshape(-1, weights.shape[1]).T @ maps.reshape(-1, len(scales))).T
        entropy = -(wanted * np.log(heat + 1e-20)).sum(dtype=float) / len(maps)
        return entropy + decay * flat @ flat, slope.ravel() / len(maps) + 2 * decay * flat

    start = np.zeros(len(scales) * len(NEIGHBOURS) * 5)
    found = minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxiter": STEPS})
    return (found.x.reshape(len(scales), -1) * scales[:, None]).astype(np.float16)
