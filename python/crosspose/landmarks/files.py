"""Landmark files: iBUG's ``.pts``, PsychoMorph's ``.tem``, and CSV."""

import re
from decimal import Context, Decimal
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from crosspose._arrays import Array, one_of
from crosspose._files import FilePath, replacing
from crosspose._tables import plain_numbers, table, text_lines
from crosspose.landmarks.schemes import checked_landmarks

MAX_LANDMARK_BYTES = 2 * 10**6
# In floats, adding 1 and taking it away again would change a point.
_EXACT = Context(prec=1100, traps=[])

Rows = list[tuple[int, list[str]]]  # each point's line and coordinates


def read_landmarks(path: FilePath) -> Array:
    """``(n, 2)`` points that count from 0; ``(n, 3)`` from a CSV file with a third coordinate."""
    read = one_of(Path(path).suffix, f"the suffix of {path}", READERS)
    with text_lines(path, MAX_LANDMARK_BYTES) as lines:
        points = read(lines)
        if not points.size or not np.isfinite(points).all():
            raise ValueError("it has no points, or infinite ones")
        return points


def write_pts(path: FilePath, landmarks: ArrayLike) -> None:
    """The file counts from 1, and `read_landmarks` gives back exactly the same numbers."""
    points = checked_landmarks(landmarks).tolist()
    rows = [" ".join(f"{_EXACT.add(Decimal(repr(x)), 1):f}" for x in point) for point in points]
    with replacing(path) as file:
        file.write("\n".join(["version: 1", f"n_points: {len(rows)}", "{", *rows, "}\n"]).encode())


def _pts(lines: list[str]) -> Array:
    marks = [line.strip() for line in lines]
    count = re.search(r"n_points\s*:\s*(\d{1,9})", " ".join(marks), re.IGNORECASE)
    if not count or marks.count("{") != 1 or marks.count("}") != 1:
        raise ValueError("it must have 'n_points:', then one set of points between lines { and }")
    first, last = marks.index("{") + 1, marks.index("}") + 1
    return _counted([row for row in _words(lines) if first < row[0] < last], int(count[1]), 1)


def _tem(lines: list[str]) -> Array:
    """The curves that follow the points are ignored."""
    rows = _words(lines)
    if not rows or not re.fullmatch(r"\d{1,9}", first := " ".join(rows[0][1])):
        raise ValueError("its first line must be the number of points")
    return _counted(rows[1 : int(first) + 1], int(first), 0)


def _csv(lines: list[str]) -> Array:
    """The columns x, y and perhaps z below a header; without one, exactly two columns."""
    separator, records = table(lines, {"x": ["x"], "y": ["y"]}, bare_numbers=True)
    rows = []
    for line, record in records:
        if {"total", "sum", "mean", "average"} & {cell.lower() for cell in record.values()}:
            raise ValueError(f"line {line} sums up the others: remove it")
        rows.append((line, [record[axis] for axis in "xyz" if axis in record]))
    return _points(rows, separator, 0)


READERS = {".pts": _pts, ".tem": _tem, ".csv": _csv}


def _words(lines: list[str]) -> Rows:
    return [(number, line.split()) for number, line in enumerate(lines, 1) if line.strip()]


def _counted(rows: Rows, count: int, origin: int) -> Array:
    if len(rows) != count:
        raise ValueError(f"it announces {count} points but has {len(rows)}")
    if wrong := [line for line, cells in rows if len(cells) != 2]:
        raise ValueError(f"line {wrong[0]} must have two numbers, with a space between them")
    return _points(rows, " ", origin)


def _points(rows: Rows, separator: str, origin: int) -> Array:
    cells = {f"line {line}: {'xyz'[k]}": cell for line, row in rows for k, cell in enumerate(row)}
    numbers = map(Decimal, plain_numbers(cells, separator))
    values = [float(_EXACT.subtract(number, origin)) for number in numbers]
    return np.reshape(values, (len(rows), -1) if rows else 0)
