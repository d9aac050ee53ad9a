"""Learns the default method's common patterns, stranger model and threshold from people."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from crosspose._arrays import Array
from crosspose.recognizer import comparison, edges, rivals
from crosspose.recognizer.conditions import random_condition
from crosspose.recognizer.default import standardized
from crosspose.recognizer.head_crop import HeadCrop
from crosspose.recognizer.surface import Skin, unroll

_CONDITIONS, _FACES_PER_CONDITION = 64, 12
_TRIALS, _PEOPLE_PER_TRIAL = 36, 34
# Shared patterns also tell of identity, so only this part of their effect is taken off.
_CORRECTED_SHARE = 0.5


class _Photo(NamedTuple):
    skin: Skin
    yaw: float
    error: float  # of the fit; it grows with expression


def learn(people: Sequence[Sequence[HeadCrop]]) -> dict[str, Any]:
    if sum(map(bool, people)) < _FACES_PER_CONDITION:
        raise ValueError(f"the default method needs {_FACES_PER_CONDITION} people to learn from")
    random = np.random.default_rng(0)
    photos = [
        [_Photo(unroll(head), head.fit.camera.yaw, head.fit.error) for head in heads]
        for heads in people
        if heads
    ]
    fields = _mean_fields([photo for own in photos for photo in own], random)
    patterns = edges.common_patterns(fields).astype(np.float16).astype(np.float32)
    trials = [found for n in range(_TRIALS) for found in _strangers(photos, patterns, n, random)]

    scores = np.concatenate([found.scores for found in trials])
    conditions = np.concatenate([found.conditions for found in trials])
    mean = _CORRECTED_SHARE * np.linalg.lstsq(conditions, scores, rcond=None)[0]
    mean[0] += (scores - conditions @ mean).mean()
    deviations = np.sqrt(np.pi / 2) * np.abs(scores - conditions @ mean)
    spread = np.linalg.lstsq(conditions, deviations, rcond=None)[0]
    spread[0] = max(spread[0], deviations.mean() / 2)
    stranger = np.array([mean, spread])
    cutoff = rivals.cutoff((standardized(found, stranger) for found in trials), random)
    return {"patterns": patterns, "stranger": stranger, "cutoff": cutoff}


def _mean_fields(photos: list[_Photo], random: np.random.Generator) -> Iterator[Array]:
    """Each is the mean of many people, in one pose and expression, under one light."""
    traits = np.array([(abs(photo.yaw) / 10, photo.error / 0.3) for photo in photos])
    chances = np.exp(-traits[:, 0] / 4)  # most photos are near the front
    for number in range(_CONDITIONS):
        anchor = random.choice(traits, p=chances / chances.sum())
        alike = np.argsort(((traits - anchor) ** 2).sum(axis=1))[: 2 * _FACES_PER_CONDITION]
        show, side = random_condition(random), random.choice([-1, 1])
        fields = []
        for index in random.choice(alike, _FACES_PER_CONDITION, replace=False):
            skin, yaw, _ = photos[index]
            skin = skin if yaw * side > 0 else skin.mirrored()
            grey, visibility = show(skin) if number % 8 else skin
            fields.append(edges.edge_field(grey) * np.sqrt(visibility)[..., None])
        yield np.mean(fields, axis=0)


def _strangers(
    people: list[list[_Photo]], patterns: Array, number: int, random: np.random.Generator
) -> Iterator[comparison.Comparison]:
    """A photo of each person against the others' most frontal ones; at times all in one light."""
    chosen = [people[index] for index in random.permutation(len(people))[:_PEOPLE_PER_TRIAL]]
    show = random_condition(random) if number % 3 == 0 else lambda skin: skin
    fronts = [min(own, key=lambda photo: abs(photo.yaw)) for own in chosen]
    templates = np.array([comparison.template(show(front.skin), patterns) for front in fronts])
    for index, own in enumerate(chosen):
        grey, visibility = show(own[random.integers(len(own))].skin)
        others = np.delete(templates, index, axis=0)
        probe = comparison.probe(edges.edge_field(grey), visibility, patterns)
        yield comparison.compare(probe, others)
