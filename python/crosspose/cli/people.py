"""``crosspose list`` and ``crosspose remove``"""

from typing import Annotated

import typer

from crosspose.cli.formats import Format, print_rows
from crosspose.cli.options import FormatOption, GalleryPath
from crosspose.cli.terminal import count, say
from crosspose.gallery import Gallery


def list_people(gallery: GalleryPath, output: FormatOption = Format.table) -> None:
    """Show who is enrolled, and with how many photos."""
    print_rows(("name", "photos"), Gallery(gallery, create=False).people().items(), output)


def remove(
    gallery: GalleryPath,
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="As `list` shows it.")],
) -> None:
    """Erase people from a gallery, for good."""
    photos = Gallery(gallery, create=False).remove(*names)
    say(f"Erased {', '.join(names)} ({count(photos, 'photo')})")
