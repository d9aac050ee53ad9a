"""``crosspose enroll``"""

from collections import Counter
from functools import cache
from itertools import islice
from typing import Annotated

import typer

from crosspose.cli.options import GalleryPath, Method, chosen_recognizer
from crosspose.cli.sources import TABLE_SUFFIXES, labelled
from crosspose.cli.terminal import count, each_photo, reported, say
from crosspose.datasets import Sample
from crosspose.datasets.folders import PHOTO_SUFFIXES
from crosspose.errors import FaceError, GalleryError
from crosspose.gallery import Gallery
from crosspose.gallery.names import checked_name

_NAMES_SHOWN = 8


def enroll(
    gallery: GalleryPath,
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE...",
            help="NAME.jpg; a folder of those, or with a subfolder per person; or a CSV manifest.",
        ),
    ],
    name: Annotated[str | None, typer.Option(help="Enrol every photo under this name.")] = None,
    face: Annotated[
        int | None, typer.Option(min=0, help="Which of a photo's faces; 0 is the largest.")
    ] = None,
    method: Method = "default",
) -> None:
    """Add people to a gallery, which is made if it does not exist."""
    new = not gallery.expanduser().exists()
    if new and gallery.suffix.lower() in {*PHOTO_SUFFIXES, *TABLE_SUFFIXES}:
        raise ValueError(f"the gallery comes first, as in staff.db, and {gallery} is not one")
    samples = labelled(sources, None if name is None else checked_name(name))
    recognizer = chosen_recognizer(method)
    people = cache(lambda: Gallery(gallery, recognizer))  # a new one waits for its first face
    if not new:
        people()

    def add(sample: Sample) -> bool:
        person = checked_name(sample.person)
        if (found := recognizer.face(sample.path, sample.points(), face)).flaw:
            raise FaceError(found.flaw)
        return people().enroll(person, found)

    added: Counter[str] = Counter()
    failed: list[object] = []
    repeated = 0
    for sample, fresh in reported(each_photo("Enrolling", add, samples, GalleryError), failed):
        if fresh:
            added[checked_name(sample.person)] += 1
        else:
            repeated += 1

    shown = ", ".join([*islice(added, _NAMES_SHOWN)] + ["..."] * (len(added) > _NAMES_SHOWN))
    say(
        f"Enrolled {count(added.total(), 'photo')}"
        + f" of {count(len(added), 'person', 'people')} ({shown})" * bool(added)
        + f" in the new gallery {gallery}" * (new and bool(added))
        + f"; {repeated} already in the gallery" * bool(repeated)
        + f"; {len(failed)} failed" * bool(failed)
    )
    raise typer.Exit(1 if failed else 0)
