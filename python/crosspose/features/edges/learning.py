"""Learns the nuisance patterns and the impostor model from people."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from crosspose._arrays import Array
from crosspose.features.edges import comparison
from crosspose.features.edges.extractor import EdgeFeatures
from crosspose.features.edges.field import edge_field, nuisance_patterns
from crosspose.features.edges.relighting import random_relighting
from crosspose.features.edges.uv_texture import UvTexture, uv_texture
from crosspose.features.extractor import People

_CONDITIONS, _FACES_PER_CONDITION = 64, 12
_TRIALS, _PEOPLE_PER_TRIAL = 36, 34
# Shared patterns also tell of identity, so only this part of their effect is taken off.
_CORRECTED_SHARE = 0.5


class _Photo(NamedTuple):
    texture: UvTexture
    yaw: float
    error: float  # of the fit; it grows with expression


def learn(people: People) -> dict[str, Any]:
    if sum(map(bool, people)) < _FACES_PER_CONDITION:
        raise ValueError(f"the edge field needs {_FACES_PER_CONDITION} people to learn from")
    random = np.random.default_rng(0)
    photos = [
        [_Photo(uv_texture(head), head.fit.camera.yaw, head.fit.error) for head in heads]
        for heads in people
        if heads
    ]
    fields = _mean_fields([photo for own in photos for photo in own], random)
    patterns = nuisance_patterns(fields).astype(np.float16).astype(np.float32)
    trials = [found for n in range(_TRIALS) for found in _impostors(photos, patterns, n, random)]

    scores = np.concatenate([found.scores for found in trials])
    covariates = np.concatenate([found.covariates for found in trials])
    mean = _CORRECTED_SHARE * np.linalg.lstsq(covariates, scores, rcond=None)[0]
    mean[0] += (scores - covariates @ mean).mean()
    deviations = np.sqrt(np.pi / 2) * np.abs(scores - covariates @ mean)
    spread = np.linalg.lstsq(covariates, deviations, rcond=None)[0]
    spread[0] = max(spread[0], deviations.mean() / 2)
    return {"patterns": patterns, "impostor_model": np.array([mean, spread])}


def _mean_fields(photos: list[_Photo], random: np.random.Generator) -> Iterator[Array]:
    """Each is the mean of many people, in one pose and expression, under one light."""
    traits = np.array([(abs(photo.yaw) / 10, photo.error / 0.3) for photo in photos])
    chances = np.exp(-traits[:, 0] / 4)  # most photos are near the front
    for number in range(_CONDITIONS):
        anchor = random.choice(traits, p=chances / chances.sum())
        alike = np.argsort(((traits - anchor) ** 2).sum(axis=1))[: 2 * _FACES_PER_CONDITION]
        show, side = random_relighting(random), random.choice([-1, 1])
        fields = []
        for index in random.choice(alike, _FACES_PER_CONDITION, replace=False):
            texture, yaw, _ = photos[index]
            texture = texture if yaw * side > 0 else texture.mirrored()
            grey, visibility = show(texture) if number % 8 else texture
            fields.append(edge_field(grey) * np.sqrt(visibility)[..., None])
        yield np.mean(fields, axis=0)


def _impostors(
    people: list[list[_Photo]], patterns: Array, number: int, random: np.random.Generator
) -> Iterator[comparison.Comparison]:
    """A photo of each person against the others' most frontal ones; at times all in one light."""
    chosen = [people[index] for index in random.permutation(len(people))[:_PEOPLE_PER_TRIAL]]
    show = random_relighting(random) if number % 3 == 0 else lambda texture: texture
    fronts = [min(own, key=lambda photo: abs(photo.yaw)) for own in chosen]
    templates = np.array([EdgeFeatures(show(each.texture), patterns).template for each in fronts])
    for index, own in enumerate(chosen):
        probe = EdgeFeatures(show(own[random.integers(len(own))].texture), patterns).probe()
        yield comparison.compare(probe, np.delete(templates, index))
