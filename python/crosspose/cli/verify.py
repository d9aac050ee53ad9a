"""``crosspose verify``"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from crosspose.cli.formats import Format, print_csv, print_json
from crosspose.cli.options import FormatOption, Method, MinFace, Threshold, chosen_recognizer
from crosspose.cli.terminal import each_photo, explain
from crosspose.errors import FaceError
from crosspose.faces.face import chosen_face


def verify(
    first: Annotated[Path, typer.Argument(metavar="A", help="A photo of one face.")],
    second: Annotated[Path, typer.Argument(metavar="B", help="Another.")],
    face: Annotated[
        int | None,
        typer.Option(min=0, help="Which face of a photo with several; 0 is the largest."),
    ] = None,
    first_face: Annotated[int | None, typer.Option(min=0, help="Which of A's faces.")] = None,
    second_face: Annotated[int | None, typer.Option(min=0, help="Which of B's faces.")] = None,
    min_face: MinFace = None,
    output: FormatOption = Format.table,
    method: Method = "default",
    threshold: Threshold = None,
) -> None:
    """Say whether two photos show one person. The exit status is 0 if so, and 1 if not."""
    recognizer, faces = chosen_recognizer(method, threshold), []
    outcomes = list(
        each_photo("Verifying", partial(recognizer.faces, min_face=min_face), [first, second])
    )
    for (path, found), index in zip(outcomes, (first_face, second_face), strict=True):
        if isinstance(found, BaseException):
            raise ValueError(f"{path}: {explain(found, path)}")
        try:
            faces.append(chosen_face(found, face if index is None and len(found) > 1 else index))
        except FaceError as error:
            raise ValueError(f"{path}: {error}") from error
    result = recognizer.verify(*faces)
    record = result.to_dict()
    if output is Format.json:
        print_json(record)
    elif output is Format.csv:
        print_csv(record.keys())
        print_csv(record.values())
    else:
        verdict = "same person" if result else f"no match: {result.reason}"
        print(f"{verdict} (score {result.score:.2f}, threshold {result.threshold:.2f})")
    raise typer.Exit(0 if result else 1)
