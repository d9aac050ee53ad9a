"""Trains the cascade that fits turned heads, on painted heads."""

import numpy as np
from scipy.linalg import solve

from crosspose._arrays import Array
from crosspose.faces import profile_fit
from crosspose.faces.profile_fit import POSE
from crosspose.imaging.warping import Photo
from painted_heads import turned_head

HEADS, STARTS = 3000, 4
START_BIAS = [-7, 0, 0, 0, 0, 0]  # FaceMesh under-reads large turns
START_ERROR = np.array([13, 9, 8, 0.11, 9, 7])  # in the units of a step
RIDGE = 0.06  # per sample; strong, since real faces are not painted ones


def train() -> Array:
    random = np.random.default_rng(0)
    heads = [turned_head(seed) for seed in range(HEADS)]
    truths = np.array([profile_fit.state_of(*head[1:]) for head in heads]).repeat(STARTS, axis=0)
    states = truths.copy()
    states[:, POSE:] = 0
    stages: list[Array] = []
    spread = 1.0
    for step in profile_fit.STEPS:
        # Fresh errors at each stage teach it to recover from what earlier ones never got wrong.
        errors = np.zeros_like(states)
        errors[:, :POSE] = spread * START_ERROR * random.standard_normal((len(states), POSE))
        errors[:, :POSE] += START_BIAS if not stages else 0
        states = np.array(list(map(profile_fit.advanced, states, errors)))
        seen = np.array(
            [
                profile_fit.features(photo, state, step)
                for head, own in zip(heads, states.reshape(len(heads), STARTS, -1), strict=True)
                for photo in [Photo(head[0])]
                for state in own
            ]
        )
        wanted = truths - states
        frames = np.array(list(map(profile_fit.frame, states)))
        wanted[:, 4:POSE] = np.linalg.solve(frames, wanted[:, 4:POSE, None])[..., 0]
        print(f"{step} mm: errors before", wanted[:, :POSE].std(axis=0).round(2), flush=True)
        stages.append(ridge(seen, wanted).astype(np.float16))
        states = np.array(list(map(profile_fit.advanced, states, seen @ stages[-1].T.astype("f4"))))
        spread = 0.35 if spread == 1 else 0.7 * spread
    return np.array(stages)


def ridge(seen: Array, wanted: Array) -> Array:
    """The last feature is the constant, which is not shrunk."""
    middle = seen[:, :-1].mean(axis=0)
    centred = seen[:, :-1] - middle
    scatter = (centred.T @ centred).astype(np.float64) / len(seen)
    moments = centred.T @ (wanted - wanted.mean(axis=0)).astype(np.float32) / len(seen)
    slopes = solve(scatter + RIDGE * np.eye(len(scatter)), moments, assume_a="pos").T
    return np.column_stack([slopes, wanted.mean(axis=0) - slopes @ middle])
