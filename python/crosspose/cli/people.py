"""``crosspose list``, ``rename``, ``remove`` and ``copy``"""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from crosspose._files import write_new
from crosspose.archive import Archive
from crosspose.cli.formats import Format, print_json, print_rows
from crosspose.cli.options import (
    FormatOption,
    GalleryPath,
    Method,
    check_new_gallery,
    chosen_recognizer,
    opened,
    revealed,
)
from crosspose.cli.terminal import count, say
from crosspose.errors import ConflictError
from crosspose.gallery import EnrolledFace, Gallery
from crosspose.gallery.addresses import without_password
from crosspose.imaging.reading import encode_image

Name = Annotated[str, typer.Argument(help="As `list` shows it.")]
Names = Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="As `list` shows it.")]
_FACE_COLUMNS = "id", "name", "added", "source", "metadata"
_SHORT_DIGEST = 12  # characters


def list_people(
    gallery: GalleryPath,
    names: Names = None,
    faces: Annotated[bool, typer.Option("--faces", help="A row for each enrolled face.")] = False,
    crops: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write each face's crop there, as ID.png.")
    ] = None,
    output: FormatOption = Format.table,
) -> None:
    """Show who is enrolled and with how many photos, or their faces."""
    people = opened(gallery)
    if not (names or faces or crops):
        return print_rows(("name", "photos"), people.people().items(), output)
    found = (
        [f for name in dict.fromkeys(names) for f in people.faces(name)]
        if names
        else people.faces()
    )
    if crops:
        crops.mkdir(0o700, parents=True, exist_ok=True)
        for face in found:
            write_new(crops / f"{face.id}.png", encode_image(people.crop(face.id), "PNG"))
    if not (faces or crops):
        print_rows(("name", "photos"), Counter(face.name for face in found).items(), output)
    elif output is Format.json:
        for face in found:
            print_json(face.to_dict())
    else:
        print_rows(_FACE_COLUMNS, (_face_row(face, output) for face in found), output)


def rename(
    gallery: GalleryPath,
    old: Name,
    new: Annotated[str, typer.Argument(help="The name that they get.")],
    merge: Annotated[bool, typer.Option("--merge", help="Even if NEW is enrolled too.")] = False,
) -> None:
    """Give a person another name, or merge two names of one person."""
    try:
        photos = opened(gallery).rename(old, new, merge=merge)
    except ConflictError as error:
        raise ConflictError(f"{error}, with --merge") from error
    say(f"{old} is now {new} ({count(photos, 'photo')})")


def remove(
    gallery: GalleryPath,
    names: Names = None,
    face: Annotated[
        list[int] | None,
        typer.Option(metavar="ID", help="One face, as `list --faces` shows it. May be repeated."),
    ] = None,
    cluster: Annotated[
        int | None, typer.Option(min=0, help="A group of scanned faces, as `cluster` shows it.")
    ] = None,
    scan: Annotated[
        bool,
        typer.Option(
            "--scan", help="The whole scan, or that of the folders given in place of names."
        ),
    ] = False,
    method: Method = "default",
) -> None:
    """Erase people with their scanned faces, single faces, or the scan, for good."""
    if sum([bool(names) or scan, bool(face), cluster is not None]) != 1:
        raise ValueError("give either names, --face with an id, --cluster with one, or --scan")
    people = opened(gallery)
    scanned = (archive := Archive(people))._scanned.count()
    if scan:
        say(f"Erased the scan of {count(archive.erase(names or None), 'photo')}")
    elif cluster is not None:
        say(f"Erased {count(archive.erase_cluster(cluster), 'scanned face')}")
    elif face:
        say(f"Erased {count(people.remove_faces(*face), 'face')}")
    elif names:
        if scanned:  # only those need a recogniser to be found, and not the gallery's index
            people = Gallery(gallery, chosen_recognizer(method), create=False)
        photos = count(people.remove(*names), "photo")
        others = count(scanned - archive._scanned.count(), "scanned face")
        say(f"Erased {', '.join(names)} ({photos}{f' and {others}' * bool(scanned)})")


def copy(
    gallery: GalleryPath,
    target: Annotated[
        str, typer.Argument(metavar="NEW_GALLERY", help="A file or a URL.", callback=revealed)
    ],
) -> None:
    """Copy a gallery to another file, to a server, or from one."""
    check_new_gallery(target)
    say(f"Copied {count(opened(gallery).copy_to(target), 'face')} to {without_password(target)}")


def _face_row(face: EnrolledFace, output: Format) -> list[object]:
    record = face.to_dict()
    record["metadata"] = (
        None if face.metadata is None else json.dumps(face.metadata, ensure_ascii=False)
    )
    if output is Format.table:
        record["source"] = face.source and face.source[:_SHORT_DIGEST]
    return ["" if record[column] is None else record[column] for column in _FACE_COLUMNS]
