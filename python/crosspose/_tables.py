"""Text files, CSV tables and their numbers, as people and spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, product, repeat
from typing import NamedTuple

from crosspose._files import FilePath, read_bytes

Headings = Mapping[str, Sequence[str]]  # each needed column, and the names that it may go by
_LINES_BEFORE_HEADER = 50
# A comma may be a decimal mark or part of a heading, so the other separators come first.
_SEPARATORS = ";\t|", ","
_PLAIN_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)
# No coordinate or angle has more than five digits, so 123.456 is never a whole number.
_THOUSANDS = re.compile(r"[-+]?[1-9]\d?([.,'\u2019\u00a0\u202f])\d{3}(?![\deE])")


class Table(NamedTuple):
    """``rows`` has each line's number and its cells by their lower-case headings."""

    separator: str
    rows: Iterator[tuple[int, dict[str, str]]]


@contextmanager
def text_lines(path: FilePath, most_bytes: int) -> Iterator[list[str]]:
    """A UTF-8 file's lines. A ``ValueError`` in the block is raised again with the file's name."""
    content = read_bytes(path, most_bytes)
    try:
        if b"\0" in content:  # UTF-16, or a workbook
            raise UnicodeError
        # Joining two files leaves a byte-order mark in the middle.
        text = content.decode().replace("\N{BYTE ORDER MARK}", "")
    except UnicodeError:
        raise ValueError(f"{path} is not UTF-8 text: save it as UTF-8, or 'CSV UTF-8'") from None
    try:
        yield io.StringIO(text, newline=None).readlines()
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def table(lines: list[str], needed: Headings, *, bare_numbers: bool = False) -> Table:
    """Titles above the header, empty rows and repeats of the header are skipped.

    With ``bare_numbers``, rows of just the ``needed`` columns' numbers need no header.
    """
    starts = list(_possible_starts(lines[:_LINES_BEFORE_HEADER]))
    for number, separator, cells in starts:
        if needed.keys() <= set(header := _headings(cells, needed)):
            if twice := [name for name, count in Counter(header).items() if name and count > 1]:
                raise ValueError(f"line {number} has two columns called {twice[0]}")
            return Table(separator, _records(lines, number, separator, header, needed))
    for _, separator, cells in starts[:1] if bare_numbers else ():
        if sum(map(bool, cells)) == len(needed) and all(map(_readings, cells[: len(needed)])):
            return Table(separator, _records(lines, 0, separator, list(needed), needed))
    raise ValueError(f"no header with {' and '.join(map(repr, needed))} was found")


def plain_numbers(cells: Mapping[str, str], separator: str = ",") -> list[str]:
    """Each cell as Python writes a number. The keys name the cells in messages.

    1,234 may be a fraction or over a thousand. The other cells' decimal mark decides; if they show
    none, a mark is decimal only where that is usual: a comma between semicolons, else a point.
    """
    readings = list(map(_readings, cells.values()))
    shown = {mark for each in readings if len(each) == 1 for mark in each}
    usual, numbers = "," if separator == ";" else ".", []
    for (name, text), each in zip(cells.items(), readings, strict=True):
        if not each:
            raise ValueError(f"{name} must be a plain number such as -22.5, not {text[:40]!r}")
        if len(set(each.values())) == 1:
            numbers.append(each.popitem()[1])
        elif len(shown) == 1 or (not shown and usual in text):
            numbers.append(each[next(iter(shown), usual)])
        else:
            raise ValueError(f"{name}, {text}, may be {each['.']} or {each[',']}: write it in full")
    return numbers


def _readings(text: str) -> dict[str, str]:
    """For each decimal mark under which the text is a number, that number."""
    text = text.replace("\N{MINUS SIGN}", "-").removesuffix("\N{DEGREE SIGN}")
    grouped, found = _THOUSANDS.match(text), {}
    for mark, other in ".,", ",.":
        digits = text.replace(grouped[1], "", 1) if grouped and grouped[1] != mark else text
        if other not in digits and _PLAIN_NUMBER.fullmatch(plain := digits.replace(mark, ".")):
            found[mark] = plain
    return found


def _possible_starts(lines: list[str]) -> Iterator[tuple[int, str, list[str]]]:
    """The number, separator and cells of each line that is more than separators."""
    for (number, line), allowed in product(enumerate(lines, 1), _SEPARATORS):
        with suppress(csv.Error, ValueError):
            separator = csv.Sniffer().sniff(line[:500].strip("\n"), allowed).delimiter
            if any(cells := next(_rows([line], 0, separator))[1]):
                yield number, separator, cells


def _rows(lines: list[str], start: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The cells from ``lines[start]`` on, with the number of each row's first line."""
    read = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    reader, done = read([*lines[start:], "\n"]), start  # an open quote takes in that last line
    try:
        for row in reader:
            end = start + reader.line_num
            if end > done + 1:  # a stray quote would swallow the rows below it unseen
                next(read(lines[done:end], strict=True))
            yield done + 1, [cell.strip() for cell in row]
            done = end
    except csv.Error as error:
        raise ValueError(f"line {done + 1} has an unclosed quote or an endless cell") from error


def _records(
    lines: list[str], start: int, separator: str, header: list[str], needed: Headings
) -> Iterator[tuple[int, dict[str, str]]]:
    for line, cells in _rows(lines, start, separator):
        if not any(cells) or _headings(cells, needed) == header:
            continue
        if any(cells[len(header) :]):
            raise ValueError(
                f"line {line} has more cells than the header: quote each {separator!r}"
            )
        record = dict(zip(header, chain(cells, repeat("")), strict=False))
        record.pop("", None)
        for column in needed:
            if not record[column]:
                raise ValueError(f"line {line} has no {column}")
        yield line, record


def _headings(cells: list[str], needed: Headings) -> list[str]:
    """In lower case. The first synonym that is present stands for each needed column."""
    names = [cell.lower() for cell in cells]
    for column, synonyms in needed.items():
        chosen = next((synonym for synonym in synonyms if synonym in names), None)
        names = [column if name == chosen else name for name in names]
    return names
