"""``crosspose train``"""

import os
from pathlib import Path
from typing import Annotated

import typer

from crosspose import datasets
from crosspose.cli import data_options as shared
from crosspose.cli.options import check_output
from crosspose.cli.terminal import count, say


def train(
    data: shared.Data,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The file to save the recogniser in.")
    ] = Path("recognizer.npz"),
    method: Annotated[
        str,
        typer.Option(
            help="What to learn, with options: admcls:n_components=40, or admcls:features=sface."
        ),
    ] = "admcls",
    replace: Annotated[bool, typer.Option("--replace", help="Even if the file exists.")] = False,
    only: Annotated[list[str] | None, shared.selection("Learn from these photos alone.")] = None,
    layout: shared.Layout = None,
    pattern: shared.Pattern = None,
    landmarks: shared.Landmarks = None,
    jobs: shared.Jobs = None,
    scheduler: shared.Scheduler = None,
    cache: shared.CacheFolder = None,
    no_cache: shared.NoCache = False,
) -> None:
    """Learn a recogniser from photos of many people, each seen in several poses."""
    from crosspose import evaluation
    from crosspose.evaluation.methods import parse

    check_output(output, ".npz", inputs=[data, *parse(method)[1].values()])
    if os.path.lexists(output) and not replace:
        raise ValueError(f"{output} exists: choose another --output, or add --replace")
    where = shared.conditions(only or [])
    samples = datasets.load(data, layout, pattern=pattern, where=where, landmarks=landmarks)
    unused = set()

    def skip(path: Path, reason: str) -> None:
        unused.add(path)
        say(f"{path}: {reason}")

    with shared.cache_folder(cache, no_cache) as kept, shared.working(jobs, scheduler) as progress:
        recognizer = evaluation.train(samples, method, cache=kept, progress=progress, skipped=skip)
    recognizer.save(output)
    people = [sample.person for sample in samples if sample.path not in unused]
    say(
        f"Learned {method} from {count(len(people), 'photo')} of "
        f"{count(len(set(people)), 'person', 'people')}. Use it with --method {output}"
    )
    raise typer.Exit(1 if unused else 0)
