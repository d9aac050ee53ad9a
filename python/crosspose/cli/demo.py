"""``crosspose demo``"""

import tempfile
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from PIL import Image, ImageDraw, ImageFont

from crosspose._arrays import Array
from crosspose._files import write_new
from crosspose.cli.options import check_output
from crosspose.cli.terminal import print_table, printable, progress_bar
from crosspose.gallery import Gallery, Identification
from crosspose.imaging.reading import SUFFIXES, encode_image
from crosspose.morphable import Light, RenderedPerson

_NOTE = "These faces are rendered from the bundled 3D model. They are not real people."
_VIEWS = {
    "turned left": {"yaw": -40},
    "turned right, tilted": {"yaw": 30, "pitch": -12, "roll": 10},
    "side-lit": {"light": Light(65, 20, 0.1)},
    "turned and side-lit": {"yaw": -25, "light": Light(-60, 25, 0.12)},
}
_ENROLLED, _STRANGERS = 5, 1
_TILE, _LINE = 200, 26  # pixels
_RIGHT, _MISSED, _WRONG = "#106b21", "#8a5a00", "#c01515"

Cell = tuple[Array | None, str, str]  # a picture, its caption and the caption's colour


def demo(
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The contact sheet. No file is replaced.")
    ] = Path("crosspose-demo.png"),
) -> None:
    """Enrol rendered people from the front, then name them turned and side-lit."""
    formats = {suffix: name for name in ("PNG", "JPEG", "WEBP") for suffix in SUFFIXES[name]}
    check_output(output, *formats)
    names = [f"Person {number + 1}" for number in range(_ENROLLED)] + [None] * _STRANGERS
    people = [RenderedPerson(seed) for seed in range(len(names))]
    rows: list[list[Cell]] = [[(None, "not enrolled", "black")] for _ in names]
    with tempfile.TemporaryDirectory() as folder, progress_bar("Identifying") as update:
        gallery = Gallery(Path(folder, "demo.db"))
        for name, person, row in zip(names, people, rows, strict=True):
            if name:
                gallery.enroll(name, front := person.photo())
                row[0] = front, name, "black"
        for done, (name, person, row) in enumerate(zip(names, people, rows, strict=True), 1):
            for view in _VIEWS.values():
                photo = person.photo(**view)  # type: ignore[arg-type]
                row.append((photo, *_verdict(gallery.identify(photo), name)))
            update(done, len(names))

    header = ["enrolled", *_VIEWS]
    print(_NOTE)
    print_table(header, [[caption for _, caption, _ in row] for row in rows])
    colours = [colour for row in rows for _, _, colour in row[1:]]
    print(
        f"{colours.count(_RIGHT)} of {len(colours)} right; {colours.count(_WRONG)} wrongly named, "
        f"by the method {gallery.recognizer.method}."
    )
    sheet = encode_image(_contact_sheet(header, rows), formats[output.suffix.lower()])
    print(f"Contact sheet: {printable(write_new(output, sheet))}")


def _verdict(faces: list[Identification], truth: str | None) -> tuple[str, str]:
    if not faces:
        return "no face", _MISSED
    name = faces[0].name
    colour = _RIGHT if name == truth else _WRONG if name else _MISSED
    return f"{name or 'unknown'} ({faces[0].candidates[0].score:.2f})", colour


def _contact_sheet(header: list[str], rows: list[list[Cell]]) -> Array:
    size = len(header) * _TILE, 2 * _LINE + len(rows) * (_TILE + _LINE)
    sheet = Image.new("RGB", size, "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(16)

    def write(text: str, column: float, top: int, colour: str = "black") -> None:
        draw.text(((column + 0.5) * _TILE, top + _LINE / 2), text, colour, font, "mm")

    write(_NOTE, (len(header) - 1) / 2, 0)
    for column, heading in enumerate(header):
        write(heading, column, _LINE)
        for number, row in enumerate(rows):
            picture, caption, colour = row[column]
            top = 2 * _LINE + number * (_TILE + _LINE)
            if picture is not None:
                tile = Image.fromarray(picture).resize((_TILE - 4, _TILE))
                sheet.paste(tile, (column * _TILE + 2, top))
            write(caption, column, top + _TILE, colour)
    return np.asarray(sheet)
