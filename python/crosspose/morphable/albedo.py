"""Learns the albedo model (Hu et al., Eq. 4) from photos, and fits it to one."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from crosspose._arrays import Array
from crosspose.illumination import normalize
from crosspose.imaging.filters import gaussian_blur
from crosspose.imaging.warping import Photo
from crosspose.morphable.camera import Camera
from crosspose.morphable.fitting import Fit
from crosspose.morphable.frame import HeadFrame
from crosspose.morphable.frontal import FrontalView, resample
from crosspose.morphable.model import Albedo, MorphableModel, principal_modes
from crosspose.morphable.rasterizer import Raster, rasterize
from crosspose.morphable.renderer import as_bytes, sample_texture

Views = Sequence[tuple[Array, Fit]]

_MAP_SHAPE = 256, 256
_OUTLINE_DOUBT = 9  # millimetres
_MOST_MODES = 12
_PEOPLE_PER_MODE = 5  # too few modes to rebuild any one person


def surface_raster(model: MorphableModel, uv: Array, shape: tuple[int, int]) -> Raster:
    """The mesh laid flat in its surface map. Where it folds over itself, the outer layer shows."""
    rows, cols = shape
    outwards = np.linalg.norm(model.mean, axis=1)
    flat = np.column_stack([uv[:, 0] * cols - 0.5, 0.5 - uv[:, 1] * rows, outwards])
    unbroken = np.ptp(uv[model.triangles, 0], axis=1) < 0.5  # not across the seam
    raster = rasterize(flat, model.triangles[unbroken], Camera(), shape)
    triangle = np.append(np.flatnonzero(unbroken), -1).astype(np.int32)[raster.triangle]
    return replace(raster, triangle=triangle, triangles=model.triangles)


def learn_albedo(model: MorphableModel, uv: Array, people: Iterable[Views]) -> Albedo:
    """The colour albedo alone."""
    return learn_albedos(model, uv, people, ())[0]


def learn_albedos(
    model: MorphableModel,
    uv: Array,
    people: Iterable[Views],
    normalizers: Sequence[str],
    modes: int | None = None,
) -> tuple[Albedo, dict[str, Albedo]]:
    """The mean and main modes of people's maps, in colour and under each of the ``normalizers``.

    A person is RGB photos and their fits. Each half of the head also informs the other, so the
    left of the map must mirror its right.
    """
    raster = surface_raster(model, uv, _MAP_SHAPE)
    colours, greys = [], []
    for views in people:
        total, weight = _gathered(views, raster)
        if not weight.any():
            raise ValueError("each person needs a photo that shows their face")
        colours.append(_completed(total + total[:, ::-1], weight))
        if normalizers:
            total, weight = _gathered((_normalized(*view, normalizers) for view in views), raster)
            direct, mirrored = np.split(total, 2, axis=2)
            greys.append(_completed(direct + mirrored[:, ::-1], weight).astype(np.float16))
    if not colours:
        raise ValueError("an albedo needs at least one person")
    return _principal_maps(uv, np.array(colours), modes, 4), {
        name: _principal_maps(uv, np.array([m[..., [k]] for m in greys], np.float32), modes, 2)
        for k, name in enumerate(normalizers)
    }


def _normalized(image: Array, fit: Fit, normalizers: Sequence[str]) -> tuple[Array, Fit]:
    """A channel per normaliser; then each as it treats the mirror image, since some tell sides."""
    frame = HeadFrame.around(Photo(image), fit.camera)
    direct = [normalize(frame.grey, name) for name in normalizers]
    mirrored = [normalize(frame.grey[:, ::-1], name)[:, ::-1] for name in normalizers]
    return np.dstack(direct + mirrored), replace(fit, camera=frame.from_photo(fit.camera))


def _principal_maps(uv: Array, maps: Array, modes: int | None, steps_per_level: int) -> Albedo:
    mean = maps.mean(axis=0)
    if modes is None:
        modes = min(_MOST_MODES, len(maps) // _PEOPLE_PER_MODE)
    basis = principal_modes(_blur(maps - mean, 1), modes)
    if mean.shape[2] == 1:
        mean, basis = mean[..., 0], basis[..., 0]
    # A coarse grid of levels compresses well.
    return Albedo(
        uv, *(np.round(steps_per_level * part) / steps_per_level for part in (mean, basis))
    )


def trusted_share(visibility: Array) -> Array:
    """A surface seen at a grazing angle is smeared, and is the first to catch the background."""
    trust = np.clip((visibility - 0.2) / 0.3, 0, 1)
    return np.minimum(trust, np.clip(2 * gaussian_blur(trust, len(trust) / 70) - 1, 0, 1))


def fill_hidden(
    view: FrontalView, albedo: Albedo, background: float = 255, trust: Array | None = None
) -> Array:
    """A view as uint8, with hidden pixels taken from the albedo that best fits the rest.

    Both are RGB or both are grey. ``trust`` is each pixel's share from the view.
    """
    share = (trusted_share(view.visibility) if trust is None else trust)[..., None]
    uv, seen = view.raster.interpolate(albedo.uv), np.atleast_3d(view.pixels)
    some = (slice(None, None, len(share) // 60 + 1),) * 2  # enough pixels to settle a few modes
    mean, *modes = (
        np.atleast_3d(sample_texture(m, uv[some])) for m in (albedo.mean, *albedo.basis)
    )
    tints = mean * np.eye(mean.shape[2])[:, None, None]
    root = np.sqrt(share[some] / max(share[some].sum(), 1))
    design = (np.array([*modes, *tints]) * root).reshape(len(modes) + len(tints), -1)
    target = ((seen[some] - mean) * root).ravel()
    weights = np.linalg.solve(design @ design.T + 10 * np.eye(len(design)), design @ target)
    coefficients, tint = np.split(weights.astype(np.float32), [len(modes)])
    fitted = np.atleast_3d(sample_texture(albedo.texture(coefficients) + tint * albedo.mean, uv))
    fitted += _spread(seen - fitted, share[..., 0], len(share) / 20)  # no step at the seam
    mask = view.raster.mask
    pixels = np.where(mask[..., None], fitted + share * (seen - fitted), np.float32(background))
    if (gaps := _enclosed(mask)).any():  # some models have nothing behind their parted lips
        pixels[gaps] = 0.6 * _spread(pixels, mask.astype(np.float32), len(mask) / 70)[gaps]
    return as_bytes(pixels).reshape(view.pixels.shape)


def _enclosed(mask: Array) -> Array:
    """The pixels outside a mask that have some of it to all four sides."""
    enclosed = ~mask
    for axis in 0, 1:
        counts = mask.cumsum(axis, np.int16)
        enclosed &= (counts > 0) & (counts < counts.take([-1], axis))
    return enclosed


def _gathered(views: Iterable[tuple[Array, Fit]], raster: Raster) -> tuple[Array, Array]:
    """The weighted sum of one person's views in the surface map, and the sum of the weights."""
    total, weight = np.zeros((*_MAP_SHAPE, 1)), np.zeros(_MAP_SHAPE)
    for image, fit in views:
        # Grazing views, and anything near the fitted outline, may show the backdrop.
        outline = rasterize(fit.vertices, fit.model.triangles, fit.camera, image.shape[:2]).mask
        inland = gaussian_blur(outline, _OUTLINE_DOUBT * fit.camera.scale) > 0.97
        values, visibility = resample(np.dstack([image, inland]), fit, raster)
        share = values[..., -1] * np.maximum(visibility - 0.4, 0) ** 2
        total = total + values[..., :-1] * share[..., None]
        weight += share
    return total, weight


def _completed(total: Array, weight: Array) -> Array:
    """A map from the ``total`` of both halves of the head. Unseen parts continue the rest."""
    weight = weight + weight[:, ::-1]
    colours = total / np.maximum(weight, 1e-9)[..., None]
    seen = np.minimum(weight / 0.02, 1)
    fill = np.tensordot(seen + 1e-9, colours) / (seen + 1e-9).sum() + np.zeros_like(colours)
    for sigma in 24, 6, 2:
        fill += _spread(colours - fill, seen, sigma)
    return fill + seen[..., None] * (colours - fill)


def _spread(values: Array, weights: Array, sigma: float) -> Array:
    """A local weighted mean of colours, which fades to 0 far from any weight."""
    return _blur(values * weights[..., None], sigma) / (
        gaussian_blur(weights, sigma)[..., None] + 0.02
    )


def _blur(colours: Array, sigma: float) -> Array:
    planes = np.moveaxis(colours, -1, 0)
    blurred = gaussian_blur(planes.reshape(-1, *planes.shape[-2:]), sigma)
    return np.moveaxis(blurred.reshape(planes.shape), 0, -1)
