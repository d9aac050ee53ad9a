"""``crosspose frontalize``"""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from crosspose import morphable
from crosspose._arrays import Array, real_number
from crosspose._files import write_new
from crosspose.cli.options import Photos
from crosspose.cli.sources import listed_photos
from crosspose.cli.terminal import each_photo, printable, reported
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
) -> None:
    """Write each face as seen from the front, as PHOTO-frontal.png. No file is replaced."""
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

    def files_of_face(photo: Photo, points: Array) -> list[tuple[str, bytes]]:
        fit = morphable.fit_image(photo, points, head, normalizer=fitted_under)
        if normalizer:
            view = morphable.normalize_pose_and_light(fit, shape, yaw=yaw, pitch=pitch)
        else:
            view = morphable.normalize_pose(photo, fit, shape, yaw=yaw, pitch=pitch, grey=grey)
        files = [(ending, encode_image(view.pixels, "PNG"))]
        if mesh:
            files += [
                (f"head.{mesh.value}", morphable.textured_mesh(photo, fit).encode(mesh.value))
            ]
        return files

    def files_of_photo(path: str) -> list[tuple[str, bytes]]:
        photo = Photo(path)
        if not (faces := given or [_best_points(photo, f.landmarks) for f in find_faces(photo)]):
            raise FaceError(NO_FACE)
        return [file for points in faces for file in files_of_face(photo, points)]

    failed: list[object] = []
    outcomes = each_photo("Frontalising", files_of_photo, paths)
    for path, files in reported(outcomes, failed):
        output.mkdir(parents=True, exist_ok=True)
        for name, content in files:
            print(printable(write_new(output / f"{Path(path).stem}-{name}", content)))
    raise typer.Exit(1 if failed else 0)


def _best_points(photo: Photo, found: Array) -> Array:
    head = HeadCrop.cut(photo, found)
    return fitted_mesh(head, found) if abs(head.fit.camera.yaw) > MESH_WRONG else found
