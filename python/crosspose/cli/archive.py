"""``crosspose scan``, ``cluster``, ``label`` and ``search``"""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from crosspose._extras import extra
from crosspose.archive import Archive, write_sheets
from crosspose.cli.data_options import Scheduler
from crosspose.cli.formats import BOX_COLUMNS, Format, print_json, print_rows
from crosspose.cli.options import (
    FormatOption,
    GalleryPath,
    Method,
    MinFace,
    Photos,
    Threshold,
    check_new_gallery,
    check_output,
    chosen_recognizer,
)
from crosspose.cli.sources import listed_photos
from crosspose.cli.terminal import count, explain, progress_bar, say
from crosspose.datasets.folders import PHOTO_SUFFIXES
from crosspose.errors import ConflictError
from crosspose.gallery import Gallery, ScannedFace
from crosspose.gallery.addresses import is_url

_NO_SCAN = "nothing has been scanned, or no face was found: run `crosspose scan` first"


def scan(
    gallery: GalleryPath,
    photos: Photos,
    min_face: MinFace = None,
    scheduler: Scheduler = None,
    method: Method = "default",
) -> None:
    """Remember every face in photos, without enrolling it. Run it again to catch up."""
    if check_new_gallery(gallery):
        for source in photos:  # a mistake leaves no empty gallery
            Path(source).stat()
        listed_photos(photos)
    with _archive(gallery, method, create=True) as archive, progress_bar("Scanning") as update:
        done = archive.scan(
            photos,
            min_face=min_face,
            scheduler=scheduler,
            progress=update,
            report=lambda path, error: say(f"{path}: {explain(error, path)}"),
        )
    say(
        f"Scanned {count(done.scanned, 'photo')} with {count(done.faces, 'face')}"
        + f"; {done.unchanged} unchanged" * bool(done.unchanged)
        + f"; {done.forgotten} gone, and forgotten" * bool(done.forgotten)
        + f"; {len(done.errors)} failed" * bool(done.errors)
    )
    raise typer.Exit(1 if done.errors else 0)


def cluster(
    gallery: GalleryPath,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a page of contact sheets.")
    ] = None,
    output: FormatOption = Format.table,
    method: Method = "default",
    threshold: Threshold = None,
) -> None:
    """Group the scanned faces into people. The table has a row a cluster; CSV and JSON, a face."""
    if report:
        check_output(report, ".html", ".htm", inputs=[gallery])
        extra("jinja2", "report")
    with _archive(gallery, method, threshold) as archive:
        if not (faces := archive.cluster()):
            raise ValueError(_NO_SCAN)
        if report:  # a URL's label lacks the role and the password
            write_sheets(archive, report, "URL" if is_url(gallery) else gallery)
    sizes = Counter(face.cluster for face in faces if face.cluster)
    if output is Format.table:
        firsts = {face.cluster: face for face in reversed(faces)}
        rows = ((c, size, firsts[c].name or "", firsts[c].path) for c, size in sizes.most_common())
        print_rows(("cluster", "faces", "name", "first photo"), rows, output)
    else:
        _print_faces(faces, ("cluster", "name"), output)
    say(
        f"{count(len(faces), 'face')}: {sizes.total()} in {count(len(sizes), 'cluster')}"
        + f". The sheets are in {report}" * bool(report)
    )


def label(
    gallery: GalleryPath,
    cluster: Annotated[int, typer.Argument(min=0, help="As `cluster` shows it.")],
    name: Annotated[str, typer.Argument(help="A new person's, or one who is enrolled.")],
    force: Annotated[
        bool, typer.Option("--force", help="Even if the faces contradict the name.")
    ] = False,
    method: Method = "default",
) -> None:
    """Enrol a cluster's best few faces under a name."""
    with _archive(gallery, method) as archive:
        try:
            added = archive.label(cluster, name, force=force)
        except ConflictError as error:
            raise ValueError(f"{error}. `rename` corrects a name, and --force insists") from error
    say(f"Cluster {cluster} is {name}: {count(added, 'face')} enrolled")


def search(
    gallery: GalleryPath,
    who: Annotated[
        str, typer.Argument(metavar="NAME_OR_PHOTO", help="An enrolled name, or else a photo.")
    ],
    face: Annotated[
        int | None, typer.Option(min=0, help="Which of the photo's faces; 0 is the largest.")
    ] = None,
    output: FormatOption = Format.table,
    method: Method = "default",
    threshold: Threshold = None,
) -> None:
    """List the scanned faces of one person, best first."""
    with _archive(gallery, method, threshold) as archive:
        if not archive._scanned.count():
            raise ValueError(_NO_SCAN)
        is_photo = Path(who).suffix.lower() in PHOTO_SUFFIXES or os.path.isfile(who)  # noqa: PTH113, which never raises
        if is_photo and who not in archive.gallery.people():
            found = archive.search_photo(who, face=face)
        else:
            found = archive.search(who)
    _print_faces(found, ("score",), output)
    say(f"Found {count(len(found), 'face')}")


@contextmanager
def _archive(
    gallery: str, method: str, threshold: float | None = None, create: bool = False
) -> Iterator[Archive]:
    recognizer = chosen_recognizer(method, threshold)
    with progress_bar("Indexing") as update:
        yield Archive(Gallery(gallery, recognizer, create=create, progress=update))


def _print_faces(faces: Sequence[ScannedFace], columns: Sequence[str], output: Format) -> None:
    records = (face.to_dict() for face in faces)
    if output is Format.json:
        for record in records:
            print_json(record)
    else:
        rows = ([r["path"], *r["box"], *(r[column] for column in columns)] for r in records)
        print_rows(("path", *BOX_COLUMNS, *columns), rows, output)
