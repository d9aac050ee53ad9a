"""``crosspose frontalize``"""

from enum import Enum
from pathlib import Path
from typing import Annotated, Any

import typer

from crosspose import morphable
from crosspose._arrays import Array, real_number
from crosspose._files import write_new
from crosspose.cli.options import MinFace, Photos
from crosspose.cli.sources import listed_photos, path_within
from crosspose.cli.terminal import each_photo, printable, reported, say
from crosspose.datasets.folders import PHOTO_SUFFIXES
from crosspose.errors import FaceError
from crosspose.faces.face import NO_FACE, fitted_mesh
from crosspose.faces.head_crop import MESH_WRONG, HeadCrop
from crosspose.illumination import METHODS
from crosspose.imaging.reading import encode_image
from crosspose.imaging.warping import Photo
from crosspose.landmarks import find_faces, read_landmarks
from crosspose.landmarks.schemes import fittable
from crosspose.morphable import MorphableModel
from crosspose.morphable.frontal import FRONTAL_SHAPE

_Files = list[tuple[str, bytes]]  # the ends of their names, and their contents

_SYMMETRIC = 30  # degrees of yaw, past which the far half is smeared or hidden
_LEAST_SHOWN = 0.25  # of the face in the result, which must come from the photo
_FEATURES = slice(30, 120), slice(15, 105)  # in `FRONTAL_SHAPE`


class MeshFormat(str, Enum):
    glb = "glb"
    obj = "obj"
    ply = "ply"


def frontalize(
    photos: Photos,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder to write to.")
    ] = Path(),
    yaw: Annotated[float, typer.Option(help="Degrees to turn the face to image-right.")] = 0,
    pitch: Annotated[float, typer.Option(help="Degrees to turn the face up.")] = 0,
    height: Annotated[int, typer.Option(min=16, max=2048, help="In pixels.")] = 213,
    grey: Annotated[bool, typer.Option("--grey", help="Write grey levels.")] = False,
    normalizer: Annotated[
        str | None, typer.Option(help=f"Also normalise the light, in grey: {', '.join(METHODS)}.")
    ] = None,
    mesh: Annotated[
        MeshFormat | None,
        typer.Option(case_sensitive=False, help="Also write the textured head, as PHOTO-head."),
    ] = None,
    model: Annotated[Path | None, typer.Option(help="A model from build-model.")] = None,
    landmarks: Annotated[
        Path | None, typer.Option(help="One photo's 4, 5, 68 or 468 points: .pts, .tem or .csv.")
    ] = None,
    min_face: MinFace = None,
) -> None:
    """Write each face as seen from the front, as PHOTO-frontal.png. No file is replaced.

    A profile is completed by symmetry. A folder's subfolders are kept.
    """
    if not output.is_dir() and (output.exists() or output.suffix.lower() in PHOTO_SUFFIXES):
        raise ValueError(f"--output is a folder to write to, not a file such as {output}")
    paths = list(listed_photos(photos))  # now, since the results may land among the photos
    if landmarks and len(paths) > 1:
        raise ValueError("--landmarks belong to one photo")
    given = [fittable(read_landmarks(landmarks))] if landmarks else []
    head = MorphableModel.load(model) if model else MorphableModel.bundled()
    fitted_under = normalizer or next(iter(head.normalized), "ssr")
    head.normalized_albedo(fitted_under)
    shape = height, round(height * FRONTAL_SHAPE[1] / FRONTAL_SHAPE[0])
    turn = real_number(yaw, "--yaw"), real_number(pitch, "--pitch")
    ending = f"yaw{yaw:+g}-pitch{pitch:+g}.png" if any(turn) else "frontal.png"

    def files_of_face(photo: Photo, points: Array) -> _Files | FaceError:
        fit = morphable.fit_image(photo, points, head, normalizer=fitted_under)
        symmetric = abs(fit.camera.yaw) > _SYMMETRIC
        if symmetric and (shown := _shown_share(photo, fit)) < _LEAST_SHOWN:
            return FaceError(
                f"the face is turned {abs(fit.camera.yaw):.0f} degrees, and the photo shows too "
                f"little of it: {1 - shown:.0%} would be made up"
            )
        options: dict[str, Any] = {"yaw": yaw, "pitch": pitch, "symmetric": symmetric}
        if normalizer:
            view = morphable.normalize_pose_and_light(fit, shape, **options)
        else:
            view = morphable.normalize_pose(photo, fit, shape, grey=grey, **options)
        files = [(ending, encode_image(view.pixels, "PNG"))]
        if mesh:
            textured = morphable.textured_mesh(photo, fit, symmetric=symmetric)
            files += [(f"head.{mesh.value}", textured.encode(mesh.value))]
        return files

    def faces_of_photo(path: str) -> list[_Files | FaceError]:
        photo = Photo(path)
        if not (
            faces := given
            or [_best_points(photo, f.landmarks) for f in find_faces(photo, min_face)]
        ):
            raise FaceError(NO_FACE)
        return [files_of_face(photo, points) for points in faces]

    failed: list[object] = []
    folders = [Path(source) for source in photos if Path(source).is_dir()]
    for path, faces in reported(each_photo("Frontalising", faces_of_photo, paths), failed):
        inner = path_within(folders, Path(path))
        for _, files in reported(((path, face) for face in faces), failed):
            (output / inner.parent).mkdir(parents=True, exist_ok=True)
            for name, content in files:
                written = write_new(output / inner.with_name(f"{inner.stem}-{name}"), content)
                print(printable(written))
                if len(paths) > 1:
                    say(f"{path} -> {written}")
    raise typer.Exit(1 if failed else 0)


def _shown_share(photo: Photo, fit: morphable.Fit) -> float:
    """Of the part of a symmetric front view that spans the eyes, nose and mouth."""
    view = morphable.normalize_pose(photo, fit, symmetric=True)
    return float(view.visibility[_FEATURES].mean())


def _best_points(photo: Photo, found: Array) -> Array:
    head = HeadCrop.cut(photo, found)
    return fitted_mesh(head, found) if abs(head.fit.camera.yaw) > MESH_WRONG else found
