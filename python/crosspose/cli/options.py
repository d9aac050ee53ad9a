"""Arguments that several commands share."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from crosspose.cli.formats import Format
from crosspose.cli.sources import TABLE_SUFFIXES
from crosspose.cli.terminal import progress_bar
from crosspose.datasets.folders import PHOTO_SUFFIXES
from crosspose.gallery import Gallery
from crosspose.gallery.addresses import is_url, without_password
from crosspose.landmarks.finder import LEAST_MIN_FACE
from crosspose.recognizer import Recognizer
from crosspose.recognizer.methods import METHODS, is_network

_urls: dict[str, str] = {}  # by their form without the password


def concealed(argument: str) -> str:
    """Only a gallery's argument gets its password back, so no message on another can show it."""
    _urls[hidden := without_password(argument)] = argument
    return hidden


def revealed(argument: str) -> str:
    return _urls.get(argument, argument)


GalleryPath = Annotated[
    str,
    typer.Argument(metavar="GALLERY", help="A file, or a postgresql:// URL.", callback=revealed),
]
Photos = Annotated[
    list[str], typer.Argument(metavar="PHOTO_OR_FOLDER...", help="Folders are searched in depth.")
]
FormatOption = Annotated[
    Format, typer.Option("--format", case_sensitive=False, help="json prints JSON Lines.")
]
Method = Annotated[
    str,
    typer.Option(
        "--method", help=f"{', '.join(METHODS)}, a .onnx or .tflite network, or a saved recogniser."
    ),
]
MinFace = Annotated[
    int | None,
    typer.Option(
        min=LEAST_MIN_FACE,
        metavar="PIXELS",
        help="The smallest face to search for. Default: 32, or a sixtieth of the longer side.",
    ),
]
Threshold = Annotated[
    float | None, typer.Option(help="The lowest score that earns a name. Default: the method's.")
]


def is_saved(method: str) -> bool:
    """Whether ``--method`` names a recogniser's file. A method's own name always wins."""
    name = method.partition(":")[0].strip()
    if name.lower() in METHODS or is_network(name) or is_network(method):
        return False
    return bool(Path(method).suffix) or Path(method).is_file()


def chosen_recognizer(method: str, threshold: float | None = None) -> Recognizer:
    if is_saved(method):
        recognizer = Recognizer.load(method)
    elif ":" in method and not is_network(method):
        from crosspose.evaluation.learning import as_given  # slow to import

        recognizer = as_given(method)
    else:
        recognizer = Recognizer(method)
    if threshold is not None:
        recognizer.threshold = threshold
    return recognizer


def opened(gallery: str, recognizer: Recognizer | None = None, create: bool = False) -> Gallery:
    """With its index loaded, if there is a ``recognizer``."""
    with progress_bar("Re-indexing") as update:
        people = Gallery(gallery, recognizer, create=create, progress=update)
        if recognizer:
            people.load()
    return people


def check_new_gallery(gallery: str) -> bool:
    """Whether it is a file that is yet to be made."""
    new = not is_url(gallery) and not Path(gallery).expanduser().exists()
    if new and Path(gallery).suffix.lower() in {*PHOTO_SUFFIXES, *TABLE_SUFFIXES}:
        raise ValueError(f"the gallery comes first, as in staff.db, and {gallery} is not one")
    return new


def check_output(path: Path, *suffixes: str, inputs: Iterable[object] = ()) -> None:
    """Before the long work. The suffix also keeps a photo or a gallery from being replaced."""
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise ValueError(f"{path} must be a file whose name ends in {suffixes[0]}")
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise ValueError(f"cannot write {path}: its folder is missing or read-only")
    for other in inputs:
        with suppress(OSError):  # either is no file
            if path.samefile(str(other)):
                raise ValueError(f"{path} is also an input: choose another name")
