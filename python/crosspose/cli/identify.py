"""``crosspose identify``"""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Any

import typer

from crosspose.cli.formats import Format, print_csv, print_json
from crosspose.cli.options import (
    FormatOption,
    GalleryPath,
    Method,
    Photos,
    Threshold,
    chosen_recognizer,
)
from crosspose.cli.sources import listed_photos
from crosspose.cli.terminal import each_photo, explain, print_table, progress_bar, say
from crosspose.errors import GalleryError
from crosspose.faces.face import NO_FACE
from crosspose.gallery import Gallery, Identification

Record = dict[str, Any]
_BOX = "left", "top", "right", "bottom"
_PAGE_ROWS = 50  # a table waits for all its rows, to know its widths


def identify(
    gallery: GalleryPath,
    photos: Photos,
    top: Annotated[int, typer.Option(min=1, help="Candidates to give for each face.")] = 3,
    output: FormatOption = Format.table,
    method: Method = "default",
    threshold: Threshold = None,
) -> None:
    """Name every face in photos. A stranger is "unknown"."""
    recognizer, unreadable = chosen_recognizer(method, threshold), []
    with progress_bar("Re-indexing") as update:
        people = Gallery(gallery, recognizer, create=False, progress=update)
        paths = listed_photos(photos)
        top = min(top, max(len(people.people()), 1))
        recognizer._required(people.threshold)
        people.load()

    def records() -> Iterator[Record]:
        outcomes = each_photo("Identifying", lambda p: people.identify(p, top), paths, GalleryError)
        for path, outcome in outcomes:
            if isinstance(outcome, BaseException):
                unreadable.append(path)
                say(f"{path}: {explain(outcome, path)}")
                yield _record(path, recognizer.method, error=explain(outcome, path))
            elif not outcome:
                yield _record(path, recognizer.method, error=NO_FACE)
            else:
                yield from (_record(path, recognizer.method, face) for face in outcome)

    if output is Format.json:
        for record in records():
            print_json(record)
    elif output is Format.csv:
        ranked = [f"{key}_{rank + 1}" for rank in range(top) for key in ("candidate", "score")]
        print_csv(["path", *_BOX, "yaw", "name", "reason", "error", *ranked, "method"])
        for record in records():
            print_csv(_csv_row(record, top))
    else:
        rows = map(_table_row, records())
        while page := list(islice(rows, _PAGE_ROWS)):
            print_table(["photo", "name", "box", "yaw", "candidates"], page)
    raise typer.Exit(1 if unreadable else 0)


def _record(
    path: str, method: str, face: Identification | None = None, error: str | None = None
) -> Record:
    candidates = face.candidates if face else []
    return {
        "path": path,
        "box": face and list(face.box),
        "yaw": face and round(face.yaw, 1),
        "name": face and face.name,
        "reason": face and face.reason,
        "candidates": [{"name": name, "score": round(score, 4)} for name, score in candidates],
        "error": error,
        "method": method,
    }


def _csv_row(record: Record, top: int) -> list[object]:
    ranked = [value for candidate in record["candidates"] for value in candidate.values()]
    return [
        record["path"],
        *(record["box"] or [None] * len(_BOX)),
        *(record[key] for key in ("yaw", "name", "reason", "error")),
        *(ranked + [None] * (2 * top - len(ranked))),
        record["method"],
    ]


def _table_row(record: Record) -> list[str]:
    if record["error"]:
        return [record["path"], f"({record['error']})"]
    return [
        record["path"],
        record["name"] or f"unknown ({record['reason']})",
        ",".join(map(str, record["box"])),
        f"{round(record['yaw']):+d}",
        ", ".join(f"{entry['name']} {entry['score']:.2f}" for entry in record["candidates"]),
    ]
