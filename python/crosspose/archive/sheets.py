"""One self-contained page of contact sheets. Needs the ``report`` extra."""

import os
import shlex
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from crosspose._batches import threaded_map
from crosspose._files import FilePath, replacing
from crosspose._pages import data_url, rendered
from crosspose.archive.archive import Archive
from crosspose.faces.head_crop import HeadCrop
from crosspose.gallery import ScannedFace
from crosspose.gallery.scanned import Stored
from crosspose.imaging.reading import encode_image
from crosspose.imaging.warping import Photo, Window
from crosspose.landmarks.detection import QUARTER_TURN
from crosspose.morphable import fit

_PER_SHEET, _PER_PAGE = 24, 6000  # faces
_PIXELS, _MILLIMETRES = 96, 230  # of a picture's side


class _Sheet(NamedTuple):
    cluster: int | None
    name: str | None
    size: int
    shown: list[ScannedFace]


def write_sheets(archive: Archive, path: FilePath, gallery: str | None = None) -> None:
    """A contact sheet of each cluster, largest first, with the command that names it.

    ``gallery`` is how those commands spell the gallery. The page holds faces and photos' paths.
    """
    faces = archive.faces()
    grouped = sorted((face for face in faces if face.cluster), key=attrgetter("cluster"))
    groups = [list(own) for _, own in groupby(grouped, attrgetter("cluster"))]
    groups.sort(key=len, reverse=True)
    lone = [face for face in faces if not face.cluster]
    sheets = list(_fitting(groups))
    others = _Sheet(None, None, len(lone), _spread(lone, 4 * _PER_SHEET))
    crops = archive._scanned.crops([face.id for each in [*sheets, others] for face in each.shown])
    values = {
        "sheets": sheets,
        "others": others,
        "groups": len(groups),
        "faces": len(faces),
        "gallery": gallery or archive.gallery._store.label,
        "pictures": dict(threaded_map(_picture, crops)),
    }
    page = rendered("archive", "sheets.html", values, shell=shlex.quote)
    with replacing(path) as file:
        os.fchmod(file.fileno(), 0o600)  # as the gallery is
        file.write(page)


def _fitting(groups: Sequence[list[ScannedFace]]) -> Iterator[_Sheet]:
    room = _PER_PAGE
    for own in groups:
        shown = _spread(own, _PER_SHEET)
        if (room := room - len(shown)) < 0:
            return
        yield _Sheet(own[0].cluster, own[0].name, len(own), shown)


def _spread(faces: list[ScannedFace], most: int) -> list[ScannedFace]:
    """Evenly, so that one burst does not fill a sheet."""
    count = min(most, len(faces))
    return [faces[place * len(faces) // count] for place in range(count)]


def _picture(stored: Stored) -> tuple[int, str]:
    """Upright, and without the slow profile fit."""
    head = HeadCrop.decode(stored.crop, stored.landmarks)
    camera = fit(head.landmarks, modes=0).camera
    x, y = camera.project([[0, 0, 40]])[0]
    window = Window(x, y, _MILLIMETRES * camera.scale, round(camera.roll / 90) * QUARTER_TURN)
    pixels = Photo(head.pixels).crop_on_black(window.photo_from_crop(_PIXELS), (_PIXELS, _PIXELS))
    return stored.id, data_url("image/jpeg", encode_image(pixels, "JPEG", quality=80))
