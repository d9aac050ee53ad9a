"""What ``crosspose evaluate`` and ``crosspose train`` share."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Annotated

import typer

from crosspose._files import user_cache
from crosspose.cli.terminal import progress_bar, say
from crosspose.datasets import LAYOUTS, Where

Data = Annotated[
    Path,
    typer.Argument(metavar="DATA", help="A data set's folder, a folder per person, or a manifest."),
]
Layout = Annotated[str | None, typer.Option(help=f"How the files are named: {', '.join(LAYOUTS)}.")]
Pattern = Annotated[
    str | None,
    typer.Option(help="A regular expression for the paths, with groups such as (?P<person>...)."),
]
Landmarks = Annotated[
    Path | None, typer.Option(help="A folder of .pts, .tem or .csv files, named as the photos are.")
]
Jobs = Annotated[int | None, typer.Option(min=1, help="Processes. Default: one per core.")]
Scheduler = Annotated[
    str | None, typer.Option(help="A Dask scheduler's address. The photos are sent to its workers.")
]
CacheFolder = Annotated[
    Path | None, typer.Option("--cache", help="A folder that keeps the work for later runs.")
]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Keep nothing, and reuse nothing.")]


def selection(text: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="COLUMN=A,B", help=f"{text} May be repeated.")


def conditions(settings: Iterable[str]) -> Where:
    where = {}
    for setting in settings:
        column, equals, values = setting.partition("=")
        if not equals or not (column := column.strip().lower()) or column in where:
            raise ValueError(f"write each column once, as COLUMN=A,B, not {setting!r}")
        where[column] = [value.strip() for value in values.split(",")]
    return where


def cache_folder(given: Path | None, no_cache: bool) -> AbstractContextManager[Path | None]:
    from crosspose.evaluation.cache import passing_cache

    def tell(path: Path) -> None:
        say(f"Faces' templates stay in {path}, so that this run can resume. Else delete that file.")

    if no_cache or given:
        return nullcontext(None if no_cache else given)
    return passing_cache(user_cache() / "crosspose", tell)


@contextmanager
def working(jobs: int | None, scheduler: str | None) -> Iterator[Callable[[str, int, int], None]]:
    """Starts the workers, and gives a function that shows each stage's progress."""
    from crosspose._workers import workers

    warnings.filterwarnings("ignore", ".* tasks ", module="joblib")  # those that a stop cancels
    with workers(jobs, scheduler), ExitStack() as bar:
        updates: list[Callable[[int, int], None]] = []

        def show(stage: str, done: int, total: int) -> None:
            if done == 1:
                bar.close()
                updates[:] = [bar.enter_context(progress_bar(stage))]
            updates[0](done, total)

        yield show
