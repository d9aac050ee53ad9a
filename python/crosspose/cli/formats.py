"""Results for other programs: JSON Lines and CSV."""

import csv
import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum

from crosspose.cli.terminal import print_table, printable

BOX_COLUMNS = "left", "top", "right", "bottom"


class Format(str, Enum):
    table = "table"
    csv = "csv"
    json = "json"


def print_json(record: Mapping[str, object]) -> None:
    print(json.dumps(record, allow_nan=False), flush=True)


def print_csv(row: Iterable[object]) -> None:
    writer = csv.writer(sys.stdout, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(_inert(cell) if isinstance(cell, str) else cell for cell in row)
    sys.stdout.flush()


def print_rows(header: Sequence[str], rows: Iterable[Sequence[object]], output: Format) -> None:
    if output is Format.json:
        for row in rows:
            print_json(dict(zip(header, row, strict=True)))
    elif output is Format.csv:
        for line in header, *rows:
            print_csv(line)
    else:
        print_table(header, rows)


def _inert(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
