"""Trains the classifier that sees glasses and masks on a UV texture, on painted heads."""

import numpy as np
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression

from crosspose._arrays import Array
from crosspose.faces.face import faces_in
from crosspose.features.edges.coverings import cell_features
from crosspose.features.edges.relighting import random_relighting
from crosspose.features.edges.uv_texture import uv_texture
from crosspose.morphable import MorphableModel
from occluders import KINDS, occluded
from painted_heads import turned_head

HEADS = 1800


def train() -> Array:
    found = [pair for own in Parallel(-1)(map(delayed(examples), range(HEADS))) for pair in own]
    features, covered = map(np.array, zip(*found, strict=True))
    return logistic_weights(features, covered, np.ones(features.shape[1]), 0.02)


def examples(seed: int) -> list[tuple[Array, tuple[bool, bool]]]:
    """One head, bare and covered, as the finder sees it."""
    random, model = np.random.default_rng([seed, 2]), MorphableModel.bundled()
    bare, camera, coefficients = turned_head(seed, (0, 30 if seed % 2 else 85))
    mesh, made = model.landmark_map(468).blend(model.shape(coefficients)), []
    for kind in "", KINDS[seed % len(KINDS)]:
        for face in faces_in(occluded(bare, camera, mesh, kind, random) if kind else bare)[:1]:
            texture = uv_texture(face.head)
            texture = random_relighting(random)(texture) if random.random() < 0.4 else texture
            made.append((cell_features(texture), ("glasses" in kind, kind == "mask")))
    return made


def logistic_weights(features: Array, truths: Array, scale: Array, freedom: float) -> Array:
    """A column for each of ``truths``, whose last row is its bias."""
    mean, columns = features.mean(axis=0), []
    for truth in truths.T:
        model = LogisticRegression(C=freedom, max_iter=500).fit((features - mean) / scale, truth)
        slopes = model.coef_[0] / scale
        columns.append([*slopes, model.intercept_[0] - slopes @ mean])
    return np.array(columns, np.float32).T
