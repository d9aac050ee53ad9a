"""Messages, progress and tables. Users' text is never read as markup or as control codes."""

import logging
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import tee
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text

from crosspose._batches import outcomes
from crosspose.cli.sources import Listing

Item = TypeVar("Item")
Result = TypeVar("Result")

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_messages = Console(stderr=True)


def printable(text: object) -> str:
    """With control codes, direction overrides and undecodable bytes spelled out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def say(message: str) -> None:
    _messages.print(Text(printable(message)), soft_wrap=True)


class Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def explain(error: BaseException, subject: object = None) -> str:
    """An error in plain words. It names its file, unless that is the ``subject`` already."""
    if isinstance(error, MemoryError):
        return "not enough memory"
    if isinstance(error, OSError) and error.strerror:
        named = isinstance(error.filename, str) and Path(error.filename) != Path(str(subject))
        return f"{error.filename}: {error.strerror}" if named else error.strerror
    return str(error)


def count(number: int, singular: str, plural: str | None = None) -> str:
    return f"{number} {singular if number == 1 else plural or singular + 's'}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in header:
        table.add_column(Text(printable(heading)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    # A pipe has no width, and a wrapped path would be no use there.
    Console(width=None if sys.stdout.isatty() else 100_000).print(table)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """A function of (done, total), whose first call shows the bar if there is a terminal."""
    bar = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=_messages,
        transient=True,
        disable=not _messages.is_terminal,
        redirect_stdout=sys.stdout.isatty(),
    )
    task = bar.add_task(label)

    def update(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        if done < total:
            bar.start()
        else:
            bar.live.stop()

    try:
        yield update
    finally:
        bar.live.stop()


def each_photo(
    label: str, job: Callable[[Item], Result], items: Sequence[Item] | Listing[Item]
) -> Iterator[tuple[Item, Result | BaseException]]:
    """Run a job under a progress bar. A bad photo's error is its result, and the rest go on."""
    return under_bar(label, partial(outcomes, job), items)


def under_bar(
    label: str,
    batch: Callable[[Iterable[Item]], Iterator[Result]],
    items: Sequence[Item] | Listing[Item],
) -> Iterator[tuple[Item, Result]]:
    """Each item with the result that the ``batch`` gives for it."""
    shown, given = tee(items)
    with progress_bar(label) as update, closing(batch(given)) as results:  # type: ignore[type-var]
        for done, pair in enumerate(zip(shown, results, strict=True), 1):
            yield pair
            update(done, len(items))


def reported(
    outcomes: Iterable[tuple[Item, Result | BaseException]], failed: list[object]
) -> Iterator[tuple[Item, Result]]:
    """The good outcomes of `each_photo`. Each other is told, and its path added to ``failed``."""
    for item, outcome in outcomes:
        if isinstance(outcome, BaseException):
            failed.append(path := getattr(item, "path", item))
            say(f"{path}: {explain(outcome, path)}")
        else:
            yield item, outcome
