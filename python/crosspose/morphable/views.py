"""Complete views of a fitted head: visible parts from the photo, hidden ones from the albedo."""

from dataclasses import replace

import numpy as np

from crosspose._arrays import Array, real_number, whole_number
from crosspose.illumination import normalize
from crosspose.imaging.filters import gaussian_blur
from crosspose.imaging.reading import ImageSource, grey_levels
from crosspose.imaging.warping import Photo, as_photo, sample, transform_points
from crosspose.morphable.albedo import fill_hidden, surface_raster, trusted_share
from crosspose.morphable.camera import Camera
from crosspose.morphable.fitting import Fit
from crosspose.morphable.frame import FACE_SPAN, HEAD_SPAN, HeadFrame
from crosspose.morphable.frontal import FRONTAL_SHAPE, FrontalView, view_raster
from crosspose.morphable.mesh import Mesh
from crosspose.morphable.model import Albedo
from crosspose.morphable.photometric import ImageFit
from crosspose.morphable.rasterizer import Raster, rasterize
from crosspose.morphable.renderer import as_bytes

_COARSE = 0.6  # pixels per millimetre of the head's silhouette
# Millimetres by which the fitted silhouette may be off. A view for matching takes more risk than a
# picture, in which one speck of the background would show.
_FACE_DOUBT, _MATCHING_DOUBT, _HEAD_DOUBT = 3, 1.8, 9
_SKIN_REACH = 6  # millimetres over which skin is blurred into the backdrop


def normalize_pose(
    image: ImageSource | Photo,
    fit: Fit,
    shape: tuple[int, int] = FRONTAL_SHAPE,
    *,
    yaw: float = 0,
    pitch: float = 0,
    grey: bool = False,
    background: float = 255,
    symmetric: bool = False,
) -> FrontalView:
    """The face from the front or any other side, in uint8 RGB or ``grey``.

    The view's ``visibility`` is the share of each pixel that comes from the photo. If
    ``symmetric``, the half that is turned away takes its colours from the other half.
    """
    raster, scale = view_raster(fit, shape, yaw, pitch)
    span = HEAD_SPAN if yaw or pitch else FACE_SPAN
    frame = HeadFrame.around(as_photo(image), fit.camera, span, min(max(scale, 0.1), 8))
    view = _completed(frame, frame.pixels, fit, raster, _colours(fit), background, symmetric)
    if not grey and np.ptp(frame.pixels[::8, ::8], axis=2).any():
        return view
    levels = as_bytes(grey_levels(view.pixels))  # the albedo must not tint a grey photo
    return replace(view, pixels=levels if grey else np.dstack([levels] * 3))


def normalize_pose_and_light(
    fit: ImageFit,
    shape: tuple[int, int] = FRONTAL_SHAPE,
    *,
    yaw: float = 0,
    pitch: float = 0,
    symmetric: bool = False,
) -> FrontalView:
    """`normalize_pose` of the normalised photo with its fitted albedo (Hu et al., 3.2.1)."""
    if not isinstance(fit, ImageFit):
        raise ValueError("fit must come from fit_image")
    fitted = _fitted_albedo(fit)
    raster = view_raster(fit, shape, yaw, pitch)[0]
    background = float(fitted.mean.mean())
    return _completed(
        fit.frame, fit.normalized, fit, raster, fitted, background, symmetric, _MATCHING_DOUBT
    )


def matching_view(fit: ImageFit, **params: float) -> FrontalView:
    """`normalize_pose_and_light` for matching: no backdrop, and every visible pixel is the photo's.

    ``params`` are the normaliser's. The ``visibility`` is that of `frontalize`.
    """
    raster, camera = view_raster(fit, FRONTAL_SHAPE, 0, 0)[0], fit.frame.from_photo(fit.camera)
    values = normalize(_without_backdrop(fit.frame.grey, fit, camera), fit.normalizer, **params)
    places, visibility = raster.locate(fit.vertices, camera, values.shape)
    view = FrontalView(sample(values, places), visibility * _in_photo(fit.frame, places), raster)
    albedo, seen = _fitted_albedo(fit), (view.visibility > 0).astype(np.float32)
    return replace(view, pixels=fill_hidden(view, albedo, float(albedo.mean.mean()), seen))


def textured_mesh(
    image: ImageSource | Photo, fit: Fit, side: int = 512, *, symmetric: bool = False
) -> Mesh:
    """The fitted head in millimetres, with a colour map of ``side`` x ``side`` pixels."""
    albedo = _colours(fit)
    raster = surface_raster(fit.model, albedo.uv, (whole_number(side, "side", 16, 2048),) * 2)
    frame = HeadFrame.around(as_photo(image), fit.camera, HEAD_SPAN, side / 360)
    view = _completed(frame, frame.pixels, fit, raster, albedo, albedo.mean.mean(), symmetric)
    return Mesh(fit.vertices, fit.model.triangles, view.pixels, albedo.uv)


def _colours(fit: Fit) -> Albedo:
    if fit.model.albedo is None:
        raise ValueError("the model has no albedo to fill hidden parts from")
    return fit.model.albedo


def _fitted_albedo(fit: ImageFit) -> Albedo:
    albedo = fit.model.normalized_albedo(fit.normalizer)
    return Albedo(albedo.uv, albedo.texture(fit.albedo_coefficients), albedo.basis[:0])


def _without_backdrop(grey: Array, fit: Fit, camera: Camera) -> Array:
    """Blurred skin around the head: a normaliser turns a bright backdrop into a dark halo."""
    mask = rasterize(
        fit.vertices, fit.model.triangles, camera, grey.shape, cull_back_faces=True
    ).mask
    head = _well_inside(gaussian_blur(mask.astype(np.float32), 1))
    total, weight = gaussian_blur(np.array([grey * head, head]), _SKIN_REACH)
    mean = total.sum() / max(weight.sum(), 1)
    skin = (total + 1e-3 * mean) / (weight + 1e-3)  # the mean, far from the head
    return skin + head * (grey - skin)


def _well_inside(blurred_mask: Array) -> Array:
    return np.clip((blurred_mask - 0.85) / 0.13, 0, 1)


def _in_photo(frame: HeadFrame, places: Array) -> Array:
    x, y = np.moveaxis(transform_points(frame.unit_from_frame.astype(np.float32), places), 2, 0)
    return (x >= 0) & (x <= 1) & (y >= 0) & (y <= 1)


def _completed(
    frame: HeadFrame,
    values: Array,
    fit: Fit,
    raster: Raster,
    albedo: Albedo,
    background: float,
    symmetric: bool,
    doubt: float = _FACE_DOUBT,
) -> FrontalView:
    camera = frame.from_photo(fit.camera)
    places, visibility = raster.locate(fit.vertices, camera, values.shape[:2])
    if symmetric:
        far = raster.interpolate(fit.model.mean[:, 0]) * camera.yaw > 0
        twins = _locate_twins(fit, raster, camera, values.shape[:2])
        places[far], visibility[far] = (each[far] for each in twins)
    visibility *= _in_photo(frame, places)
    trust = trusted_share(visibility) * _inland(fit, camera, places, raster, len(values), doubt)
    view = FrontalView(sample(values, places), visibility, raster)
    pixels = fill_hidden(view, albedo, real_number(background, "background"), trust)
    return FrontalView(pixels, trust, raster)


def _locate_twins(
    fit: Fit, raster: Raster, camera: Camera, shape: tuple[int, int]
) -> tuple[Array, Array]:
    """`Raster.locate` for each pixel's counterpart on the other half of the head."""
    from scipy.spatial import KDTree

    mean = fit.model.mean
    mirrored = mean * [-1, 1, 1]
    twins = mirrored + (fit.vertices - mean)[KDTree(mean).query(mirrored)[1]]
    # A mirror turns triangles inside out, unless their corners are reversed too.
    corners, weights = (a[..., ::-1].copy() for a in (raster.triangles, raster.barycentric))
    return replace(raster, triangles=corners, barycentric=weights).locate(twins, camera, shape)


def _inland(
    fit: Fit, camera: Camera, places: Array, raster: Raster, side: int, doubt: float
) -> Array:
    """Fades to 0 near the head's silhouette, which is less sure the further it is from the face."""
    zoom = min(_COARSE / camera.scale, 1)
    small = replace(camera, scale=zoom * camera.scale, center=tuple(zoom * np.array(camera.center)))
    shape = (int(zoom * side) + 2,) * 2
    mask = rasterize(fit.vertices, fit.model.triangles, small, shape, cull_back_faces=True).mask
    blurs = [gaussian_blur(mask.astype(np.float32), small.scale * d) for d in (doubt, _HEAD_DOUBT)]
    near, far = np.moveaxis(sample(np.dstack(blurs), np.float32(zoom) * places), 2, 0)
    _, y, z = fit.model.mean.T
    beyond = raster.interpolate(np.clip(np.maximum.reduce([35 - z, y - 50, -88 - y]) / 20, 0, 1))
    return _well_inside(near + beyond * (far - near)) ** 2
