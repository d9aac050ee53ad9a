"""``crosspose identify``"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from crosspose._batches import USER_ERRORS, outcome, outcomes
from crosspose.archive.tracking import TIME_KEYS
from crosspose.archive.video import identify_video
from crosspose.cli.copies import Copies
from crosspose.cli.formats import BOX_COLUMNS, Format, print_csv, print_json
from crosspose.cli.options import (
    FormatOption,
    GalleryPath,
    Method,
    MinFace,
    Threshold,
    chosen_recognizer,
    opened,
)
from crosspose.cli.sources import Listing, listed_photos
from crosspose.cli.terminal import explain, print_table, progress_bar, say, under_bar
from crosspose.errors import GalleryError
from crosspose.faces.face import NO_FACE
from crosspose.gallery import Gallery
from crosspose.imaging.formats import VIDEO_SUFFIXES, is_video
from crosspose.recognizer.enrolled import Identification, faceless_record

Record = dict[str, Any]
_LAST_COLUMNS = "method", "pitch", "roll", "confidence", "threshold", "face_id"
_VIDEOS_HINT = "--videos reads the videos in folders too"
_PAGE_ROWS = 50  # a table waits for all its rows, to know its widths


def identify(
    gallery: GalleryPath,
    sources: Annotated[
        list[str],
        typer.Argument(metavar="PHOTO_VIDEO_OR_FOLDER...", help="Folders are searched in depth."),
    ],
    top: Annotated[int, typer.Option(min=1, help="Candidates to give for each face.")] = 3,
    output: FormatOption = Format.table,
    draw: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            help="Write copies with boxes and names there: of a video, each track's best frame.",
        ),
    ] = None,
    videos: Annotated[
        bool, typer.Option("--videos", help="Read the videos in folders too.")
    ] = False,
    min_face: MinFace = None,
    method: Method = "default",
    threshold: Threshold = None,
) -> None:
    """Name every face in photos, and every track in videos. A stranger is "unknown"."""
    recognizer = chosen_recognizer(method, threshold)
    listing, people = _listed(sources, videos), opened(gallery, recognizer)
    top = min(top, max(people._search.current().people, 1))
    recognizer._required(people.threshold)
    timed = videos or any(map(is_video, sources))
    run = _Run(people, top, min_face, Copies(draw, sources) if draw else None)
    records = run.records(list(listing) if draw else listing)  # copies may land among the photos
    if output is Format.json:
        for record in records:
            print_json(record)
    elif output is Format.csv:
        ranked = [f"{key}_{rank + 1}" for rank in range(top) for key in ("candidate", "score")]
        last = [*_LAST_COLUMNS, *TIME_KEYS * timed]
        print_csv(["path", *BOX_COLUMNS, "yaw", "name", "reason", "error", *ranked, *last])
        for record in records:
            print_csv([*_csv_row(record, top), *map(record.get, last)])
    else:
        first = ["file", "start", "end"] if timed else ["photo"]
        rows = (_table_row(record, first[1:]) for record in records)
        while page := list(islice(rows, _PAGE_ROWS)):
            print_table([*first, "name", "box", "yaw", "candidates"], page)
    if not videos and VIDEO_SUFFIXES & listing.skipped.keys():
        say(_VIDEOS_HINT)
    raise typer.Exit(1 if run.failed else 0)


def _listed(sources: list[str], videos: bool) -> Listing[str]:
    try:
        return listed_photos(sources, videos)
    except ValueError as error:
        listed_photos(sources, with_videos=True)  # which raises too, unless videos were skipped
        raise ValueError(f"{error}: {_VIDEOS_HINT}") from None


@dataclass
class _Run:
    people: Gallery
    top: int
    min_face: int | None
    copies: Copies | None
    failed: bool = False

    def records(self, paths: Sequence[str] | Listing[str]) -> Iterator[Record]:
        for path, found in under_bar("Identifying", partial(outcomes, self._faces), paths):
            if found is None:
                yield from self._video(path)
            elif isinstance(found, Exception):
                yield self._failure(path, found)
            else:
                yield from [face.to_dict() for face in found] or [self._faceless(path, NO_FACE)]
                if self.copies:
                    self._draw(path, partial(self.copies.of_photo, path), found)

    def _faces(self, path: str) -> list[Identification] | None:
        """A video is left to the main thread, which prints as it goes."""
        return (
            None if is_video(path) else self.people.identify(path, self.top, min_face=self.min_face)
        )

    def _video(self, path: str) -> Iterator[Record]:
        drawn, last = [], self._faceless(path, NO_FACE)
        try:
            with progress_bar("Tracking") as update:
                for track in identify_video(
                    self.people, path, self.top, min_face=self.min_face, progress=update
                ):
                    yield track.to_dict()
                    drawn += [track] if self.copies else []
                    last = {}
        except GalleryError:
            raise
        except USER_ERRORS as error:
            last = self._failure(path, error)
        if last:
            yield last | dict.fromkeys(TIME_KEYS)
        if self.copies:
            self._draw(path, partial(self.copies.of_video, path), drawn)

    def _draw(self, path: str, write: Callable[[Any], None], found: object) -> None:
        if error := outcome(write, found):
            self._failure(path, error)

    def _failure(self, path: str, error: Exception) -> Record:
        self.failed = True
        say(f"{path}: {explain(error, path)}")
        return self._faceless(path, explain(error, path))

    def _faceless(self, path: str, error: str) -> Record:
        return faceless_record(path, self.people.recognizer.method, error)


def _csv_row(record: Record, top: int) -> list[object]:
    ranked = [value for candidate in record["candidates"] for value in candidate.values()]
    return [
        record["path"],
        *(record["box"] or [None] * len(BOX_COLUMNS)),
        *(record[key] for key in ("yaw", "name", "reason", "error")),
        *(ranked + [None] * (2 * top - len(ranked))),
    ]


def _table_row(record: Record, times: list[str]) -> list[str]:
    first = [record["path"], *("" if record.get(k) is None else f"{record[k]:.2f}" for k in times)]
    if record["error"]:
        return [*first, f"({record['error']})"]
    return [
        *first,
        record["name"] or f"unknown ({record['reason']})",
        ",".join(map(str, record["box"])),
        f"{round(record['yaw']):+d}",
        ", ".join(f"{entry['name']} {entry['score']:.2f}" for entry in record["candidates"]),
    ]
