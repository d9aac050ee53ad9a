"""Builds a morphable model from scans, or its albedo from photos (Hu et al., section 3.1.2)."""

import io
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from crosspose._arrays import Array, one_of, whole_number
from crosspose._files import FilePath
from crosspose.errors import FaceError
from crosspose.illumination import METHODS
from crosspose.imaging.reading import ImageSource
from crosspose.imaging.warping import Photo
from crosspose.morphable.albedo import Views, learn_albedos
from crosspose.morphable.fitting import Fit, fit
from crosspose.morphable.frame import HEAD_SPAN, HeadFrame
from crosspose.morphable.mesh import Mesh
from crosspose.morphable.model import MorphableModel, principal_modes
from crosspose.morphable.photometric import largest_face
from crosspose.morphable.registration import Registration, register
from crosspose.morphable.renderer import Light
from crosspose.morphable.scan_landmarks import photograph, studio_camera

_SCAN_VIEWS = (0, 0), (-45, 0), (45, 0), (-90, 0), (90, 0), (0, 40), (0, -40)
_WIDEST_YAW = 65
_ONE_PHOTO = str, os.PathLike, bytes, io.IOBase, Image.Image, np.ndarray


def build_model(
    scans: Iterable[Mesh | FilePath | Registration],
    template: MorphableModel | None = None,
    *,
    normalizers: Sequence[str] = tuple(METHODS),
    shape_modes: int = 60,
    albedo_modes: int = 12,
) -> MorphableModel:
    """The principal components of two or more scans' shapes and albedos (Eqs. 3 to 6).

    The model has the ``template``'s triangles and landmark maps. A scan that is not yet registered
    to it will be. If no scan has colours, the template's albedos stay.
    """
    template, names = template or MorphableModel.bundled(), _checked(normalizers)
    whole_number(shape_modes, "shape_modes", 0), whole_number(albedo_modes, "albedo_modes", 0)
    shapes, people = [], []
    for scan in scans:
        found = scan if isinstance(scan, Registration) else register(scan, template)
        if found.vertices.shape != template.mean.shape:
            raise ValueError("scans must be registered to the template")
        shapes.append(found.vertices)
        if found.scan.texture is not None:
            people.append(_scan_views(found, template))
    if len(shapes) < 2:
        raise ValueError(f"a shape model needs at least two scans, not {len(shapes)}")
    mean = np.mean(shapes, axis=0)
    model = replace(template, mean=mean, basis=principal_modes(shapes - mean, shape_modes))
    return _with_albedos(model, people, names, albedo_modes) if people else model


def build_albedo(
    people: Iterable[ImageSource | Iterable[ImageSource | tuple[Array, Fit]]],
    model: MorphableModel | None = None,
    *,
    normalizers: Sequence[str] = tuple(METHODS),
    modes: int | None = None,
) -> MorphableModel:
    """The model with albedos learned from each person's photos, best from the front and both sides.

    By default there is one mode for every five people, too few to rebuild any of them.
    """
    head = model or MorphableModel.bundled()
    views = (
        [photo if isinstance(photo, tuple) else fitted_view(photo, head) for photo in photos]  # type: ignore[arg-type]
        for photos in ([each] if isinstance(each, _ONE_PHOTO) else each for each in people)
    )
    count = None if modes is None else whole_number(modes, "modes", 0)
    return _with_albedos(head, views, _checked(normalizers), count)


def fitted_view(source: ImageSource, model: MorphableModel) -> tuple[Array, Fit]:
    """A photo's largest head, cut out small, and its fit."""
    photo = Photo(source)
    found = fit(largest_face(photo), model)
    if abs(found.camera.yaw) > _WIDEST_YAW:
        raise FaceError("the face is turned too far to learn from")
    frame = HeadFrame.around(photo, found.camera, HEAD_SPAN)
    return frame.pixels, replace(found, camera=frame.from_photo(found.camera))


def _checked(normalizers: Sequence[str]) -> list[str]:
    names = [normalizers] if isinstance(normalizers, str) else normalizers
    choices = {name: name for name in METHODS}
    return list(dict.fromkeys(one_of(name, "a normalizer", choices) for name in names))


def _scan_views(found: Registration, template: MorphableModel) -> Views:
    """Unlit pictures of a scan, since normalisers are made for pictures and not for colour maps."""
    exact = MorphableModel(found.vertices, template.basis[:0], template.triangles)
    return [
        (
            photograph(found.scan, found.scan.vertices, camera, Light(ambient=1)),
            Fit(exact, camera, np.zeros(0), 0, 0, True),
        )
        for camera in (studio_camera(*angles) for angles in _SCAN_VIEWS)
    ]


def _with_albedos(
    model: MorphableModel, people: Iterable[Views], normalizers: list[str], modes: int | None
) -> MorphableModel:
    if model.albedo is None:
        raise ValueError("the model has no surface map for an albedo: use import_model")
    albedo, normalized = learn_albedos(model, model.albedo.uv, people, normalizers, modes)
    return replace(model, albedo=albedo, normalized=normalized)
