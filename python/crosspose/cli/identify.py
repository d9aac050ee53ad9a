"""``crosspose identify``"""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Annotated, Any

import typer

from crosspose.cli.formats import Format, print_csv, print_json
from crosspose.cli.options import (
    FormatOption,
    GalleryPath,
    Method,
    MinFace,
    Photos,
    Threshold,
    chosen_recognizer,
    opened,
)
from crosspose.cli.sources import listed_photos
from crosspose.cli.terminal import explain, print_table, say, under_bar
from crosspose.faces.face import NO_FACE
from crosspose.recognizer.enrolled import faceless_record

Record = dict[str, Any]
_BOX = "left", "top", "right", "bottom"
_LAST_COLUMNS = "method", "pitch", "roll", "confidence", "threshold", "face_id"
_PAGE_ROWS = 50  # a table waits for all its rows, to know its widths


def identify(
    gallery: GalleryPath,
    photos: Photos,
    top: Annotated[int, typer.Option(min=1, help="Candidates to give for each face.")] = 3,
    output: FormatOption = Format.table,
    min_face: MinFace = None,
    method: Method = "default",
    threshold: Threshold = None,
) -> None:
    """Name every face in photos. A stranger is "unknown"."""
    recognizer, unreadable = chosen_recognizer(method, threshold), []
    paths, people = listed_photos(photos), opened(gallery, recognizer)
    top = min(top, max(people._search.current().people, 1))
    recognizer._required(people.threshold)

    def records() -> Iterator[Record]:
        for path, outcome in under_bar(
            "Identifying", partial(people.identify_many, top=top, min_face=min_face), paths
        ):
            if isinstance(outcome, Exception):
                unreadable.append(path)
                say(f"{path}: {explain(outcome, path)}")
                yield faceless_record(path, recognizer.method, explain(outcome, path))
            elif not outcome:
                yield faceless_record(path, recognizer.method, NO_FACE)
            else:
                yield from (face.to_dict() for face in outcome)

    if output is Format.json:
        for record in records():
            print_json(record)
    elif output is Format.csv:
        ranked = [f"{key}_{rank + 1}" for rank in range(top) for key in ("candidate", "score")]
        print_csv(["path", *_BOX, "yaw", "name", "reason", "error", *ranked, *_LAST_COLUMNS])
        for record in records():
            print_csv(_csv_row(record, top))
    else:
        rows = map(_table_row, records())
        while page := list(islice(rows, _PAGE_ROWS)):
            print_table(["photo", "name", "box", "yaw", "candidates"], page)
    raise typer.Exit(1 if unreadable else 0)


def _csv_row(record: Record, top: int) -> list[object]:
    ranked = [value for candidate in record["candidates"] for value in candidate.values()]
    return [
        record["path"],
        *(record["box"] or [None] * len(_BOX)),
        *(record[key] for key in ("yaw", "name", "reason", "error")),
        *(ranked + [None] * (2 * top - len(ranked))),
        *(record[key] for key in _LAST_COLUMNS),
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
