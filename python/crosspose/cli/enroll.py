"""``crosspose enroll``"""

import json
from collections import Counter
from functools import cache, partial
from itertools import islice
from typing import Annotated

import typer

from crosspose.cli.options import (
    GalleryPath,
    Method,
    MinFace,
    check_new_gallery,
    chosen_recognizer,
    opened,
)
from crosspose.cli.sources import labelled
from crosspose.cli.terminal import count, explain, say, under_bar
from crosspose.errors import ConflictError
from crosspose.gallery.enrolment import Options, enroll_each
from crosspose.gallery.names import checked_name

_CONFLICT_HELP = (
    "A photo is named after its file, or after the source's subfolder that it is in: if a folder "
    "holds several people, give that folder as the source. To add to someone who is enrolled, use "
    "their --name. If the names are right, as for twins, add --force."
)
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
    metadata: Annotated[
        str | None, typer.Option(metavar="JSON", help="Kept with each face, and given back.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Even if the faces contradict the names.")
    ] = False,
    min_face: MinFace = None,
    method: Method = "default",
) -> None:
    """Add people to a gallery, which is made if it does not exist."""
    new = check_new_gallery(gallery)
    try:
        options = Options(face, metadata and json.loads(metadata), force, min_face)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"""--metadata must be JSON, such as '{{"badge": 7}}': {error}"""
        ) from error
    samples = labelled(sources, None if name is None else checked_name(name))
    recognizer = chosen_recognizer(method)
    people = cache(partial(opened, gallery, recognizer, create=True))
    if not new:  # a new one waits for its first face
        people()
    batch = partial(
        enroll_each, recognizer, options=options, commit=lambda *a: people()._commit(*a)
    )

    added: Counter[str] = Counter()
    failed = repeated = conflicts = 0
    for sample, result in under_bar("Enrolling", batch, samples):
        if result.error:
            say(f"{sample.path}: {explain(result.error, sample.path)}")
            failed += 1
            conflicts += isinstance(result.error, ConflictError)
        elif result.added:
            added[result.name] += 1
        else:
            repeated += 1
    if conflicts:
        say(_CONFLICT_HELP)

    shown = ", ".join([*islice(added, _NAMES_SHOWN)] + ["..."] * (len(added) > _NAMES_SHOWN))
    say(
        f"Enrolled {count(added.total(), 'photo')}"
        + f" of {count(len(added), 'person', 'people')} ({shown})" * bool(added)
        + f" in the new gallery {gallery}" * (new and bool(added))
        + f"; {repeated} already in the gallery" * bool(repeated)
        + f"; {failed} failed" * bool(failed)
        + f"; {samples.skipped.total()} skipped" * bool(samples.skipped)
    )
    raise typer.Exit(1 if failed else 0)
