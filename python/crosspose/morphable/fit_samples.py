"""A model laid out for the photometric fit: points of the face at each level of detail."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from crosspose import _core
from crosspose._arrays import Array
from crosspose.imaging.filters import gaussian_blur
from crosspose.landmarks.schemes import IBUG_IN_MESH
from crosspose.morphable.albedo import surface_raster
from crosspose.morphable.model import Albedo, LandmarkMap, MorphableModel
from crosspose.morphable.rasterizer import vertex_normals
from crosspose.morphable.renderer import sample_texture


class Level(NamedTuple):
    blur: float  # millimetres
    grid: int  # samples along each side of the surface map
    reach: int  # millimetres within which the outline looks for edges
    iterations: int


LEVELS = Level(3, 36, 8, 6), Level(2, 48, 5, 6), Level(1, 64, 3, 12)
_MAP_MILLIMETRES = 360  # across the surface map, at the scale that it has on the face
_INDEPENDENT_SAMPLES = 350  # neighbours err together, so all samples weigh only as much as these

_prepared: WeakKeyDictionary[MorphableModel, dict[tuple[str, int], _core.FitModel]]
_prepared = WeakKeyDictionary()
_landmarks: WeakKeyDictionary[MorphableModel, dict[int, "SteadyLandmarks"]] = WeakKeyDictionary()


class SteadyLandmarks(NamedTuple):
    """Those of a scheme's landmarks that keep their place on a turning face."""

    chosen: Array
    shape: Array
    normals: Array


def fit_model(model: MorphableModel, normalizer: str, modes: int) -> _core.FitModel:
    known = _prepared.setdefault(model, {})
    if (normalizer, modes) not in known:
        shape = np.concatenate([model.mean[None], model.basis[:modes]])
        albedo = model.normalized_albedo(normalizer)
        _, y, z = model.mean[model.triangles].mean(axis=1).T
        known[normalizer, modes] = _core.FitModel(
            shape.reshape(len(shape), -1),
            model.triangles,
            np.flatnonzero((z > 30) & (y > -95) & (y < 60)).astype(np.int32),
            [_level(model, shape, albedo, level) for level in LEVELS],
        )
    return known[normalizer, modes]


def steady_landmarks(model: MorphableModel, count: int) -> SteadyLandmarks:
    known = _landmarks.setdefault(model, {})
    if count not in known:
        marks, chosen = model.landmark_map(count), np.arange(count)
        if count in (68, 468):  # the jaw's points slide along with the outline
            chosen = np.array(IBUG_IN_MESH if count == 468 else chosen)[np.r_[7:10, 17:68]]
        chosen = np.intersect1d(chosen, marks.used)
        known[count] = SteadyLandmarks(
            chosen,
            _at_points(np.concatenate([model.mean[None], model.basis]), marks[chosen]),
            marks[chosen].blend(vertex_normals(model.mean, model.triangles)),
        )
    return known[count]


def _at_points(shape: Array, points: LandmarkMap) -> Array:
    """The mean and modes as the core takes them: ``(1 + modes, 3, points)``."""
    return np.ascontiguousarray(points.blend(shape).swapaxes(1, 2))


def _level(model: MorphableModel, shape: Array, albedo: Albedo, level: Level) -> _core.FitLevel:
    raster = surface_raster(model, albedo.uv, (level.grid, level.grid))
    _, y, z = np.moveaxis(raster.interpolate(model.mean), 2, 0)
    face = raster.mask & (z > 15) & (y > -100) & (y < 70)
    points = LandmarkMap(model.triangles[raster.triangle[face]], raster.barycentric[face])
    maps = np.concatenate([albedo.mean[None], albedo.basis])
    maps = gaussian_blur(maps, level.blur * len(albedo.mean) / _MAP_MILLIMETRES)
    values = sample_texture(np.moveaxis(maps, 0, 2), points.blend(albedo.uv)).T
    values[0] -= values[0].mean()
    # What the modes miss is greatest where they vary most, as at the hairline.
    variance = (values[1:] ** 2).sum(axis=0) if len(values) > 1 else values[0].var() / 4
    noise = 0.5 * np.sqrt(0.7 * variance + 0.3 * np.median(variance) + np.full(face.sum(), 1e-3))
    return _core.FitLevel(
        _core.AlbedoSamples(_at_points(shape, points).reshape(len(shape), -1), values, noise),
        raster.triangle[face],
        points.weights,
        np.full(len(noise), _INDEPENDENT_SAMPLES / len(noise)),
        level.reach,
        level.iterations,
    )
