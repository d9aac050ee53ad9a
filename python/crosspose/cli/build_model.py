"""``crosspose build-model``"""

import itertools
import os
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from crosspose import morphable
from crosspose.cli.terminal import count, each_photo, printable, reported, say
from crosspose.datasets.folders import files_in, photos_in
from crosspose.illumination import METHODS
from crosspose.landmarks import read_landmarks
from crosspose.morphable import Mesh, MorphableModel, Registration
from crosspose.morphable.building import fitted_view
from crosspose.morphable.mesh import MESH_SUFFIXES

_WORST_REGISTRATION = 1.5  # millimetres


def build_model(
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA",
            help="A folder of OBJ, PLY or GLB scans; a folder of photos, for the albedo alone; "
            "or another shape model, as eos's .bin or an .npz of mean, basis and triangles.",
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The file to write, which must be new.")
    ] = Path("model.npz"),
    normalizer: Annotated[
        list[str] | None,
        typer.Option(help=f"Learn only these albedos. Repeat for several: {', '.join(METHODS)}."),
    ] = None,
    template: Annotated[
        Path | None, typer.Option(help="The model to start from. Default: the bundled head.")
    ] = None,
) -> None:
    """Build a 3D morphable model for frontalize and for the method ab3dmm."""
    if os.path.lexists(output):
        raise ValueError(f"{output} exists: choose another --output")
    if not output.parent.is_dir():
        raise ValueError(f"there is no folder {output.parent}")
    start = MorphableModel.load(template) if template else MorphableModel.bundled()
    names = normalizer or list(METHODS)
    failed: list[object] = []
    if not data.is_dir():
        if normalizer or template:
            raise ValueError("--normalizer and --template need a folder to learn from")
        shapes = morphable.read_shapes(data)
        model = morphable.import_model(*shapes)
    elif scans := list(files_in(data, MESH_SUFFIXES)):
        job = partial(_registered, template=start)
        found = reported(each_photo("Registering", job, scans), failed)
        model = morphable.build_model(
            itertools.starmap(_described, found), start, normalizers=names
        )
    elif photos := list(photos_in(data)):
        views = reported(each_photo("Fitting", partial(fitted_view, model=start), photos), failed)
        people = itertools.groupby(views, lambda pair: Path(pair[0]).relative_to(data).parts[0])
        own_views = ([view for _, view in pairs] for _, pairs in people)
        model = morphable.build_albedo(own_views, start, normalizers=names)
    else:
        raise ValueError(f"there are no scans or photos in {data}")
    model.save(output)
    albedo_modes = len(model.albedo.basis) if model.albedo else 0
    say(f"{count(len(model.basis), 'shape mode')}, {count(albedo_modes, 'albedo mode')}")
    print(printable(output))
    raise typer.Exit(1 if failed else 0)


def _registered(path: str, template: MorphableModel) -> Registration:
    scan, points = Mesh.load(path), Path(path).with_suffix(".csv")
    if scan.texture is None and scan.uv is not None and (picture := _picture_beside(Path(path))):
        scan = Mesh.load(path, picture)
    landmarks = read_landmarks(points) if points.exists() else None
    found = morphable.register(scan, template, landmarks=landmarks)
    if found.error > _WORST_REGISTRATION:
        raise ValueError(f"the template stays {found.error:.1f} mm from the face")
    return found


def _picture_beside(scan: Path) -> Path | None:
    """The picture with the scan's name, or the only one in a folder with no other scan."""
    pictures = [Path(path) for path in photos_in(scan.parent)]
    named = [path for path in pictures if path.with_suffix("") == scan.with_suffix("")]
    if not named and len(pictures) == len(list(files_in(scan.parent, MESH_SUFFIXES))) == 1:
        return pictures[0]
    return named[0] if named else None


def _described(path: str, found: Registration) -> Registration:
    colours = ", no colours" if found.scan.texture is None else ""
    say(f"{path}: {found.error:.2f} mm, {count(found.flipped, 'flipped triangle')}{colours}")
    return found
