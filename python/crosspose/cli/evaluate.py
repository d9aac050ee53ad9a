"""``crosspose evaluate``"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crosspose import datasets
from crosspose._arrays import one_of
from crosspose.cli import data_options as shared
from crosspose.cli.formats import Format, print_csv, print_json
from crosspose.cli.options import FormatOption, check_output, is_saved
from crosspose.cli.terminal import print_table, printable, say
from crosspose.recognizer import Recognizer
from crosspose.recognizer.methods import METHODS

if TYPE_CHECKING:
    from crosspose.evaluation import Summary

_PROTOCOLS = (
    "lfw, lfw-strangers, cfp, cfp-fp, cfp-ff, london, london-pairs, pointing04, yaleb, fei, "
    "pie-pairs, feret-pairs, multipie-pairs, pie-lights, multipie-lights, "
    "or custom for your own set."
)
_METHODS = (
    f"{', '.join(METHODS)}, a network's .onnx or .tflite file, or a saved recogniser's .npz file. "
    "Options follow colons, and commas sweep them: cca:n_components=10,20:ridge=0.1. "
    "May be repeated."
)


def evaluate(
    protocol: Annotated[str, typer.Argument(metavar="PROTOCOL", help=_PROTOCOLS)],
    data: shared.Data,
    method: Annotated[list[str] | None, typer.Option(help=_METHODS)] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Break the figures down by it; a+b crosses two."),
    ] = None,
    enrolled: Annotated[
        int | None, typer.Option(min=1, help="People enrolled for the open set. Default: half.")
    ] = None,
    output: FormatOption = Format.table,
    report: Annotated[Path | None, typer.Option(help="Also write this HTML file.")] = None,
    baseline: Annotated[
        str, typer.Option(help="The method that the report maps gains over, or none.")
    ] = "nc",
    pictures: Annotated[
        bool | None, typer.Option(help="Faces in the report. Default: not of restricted sets.")
    ] = None,
    only: Annotated[list[str] | None, shared.selection("Use these photos alone.")] = None,
    gallery: Annotated[list[str] | None, shared.selection("Enrol these photos.")] = None,
    probes: Annotated[list[str] | None, shared.selection("Probe with these photos.")] = None,
    split: Annotated[
        str | None, typer.Option(metavar="N|halves", help="The people to learn from.")
    ] = None,
    pairs: Annotated[
        bool, typer.Option("--pairs", help="Each pose is the gallery in turn.")
    ] = False,
    pair_list: Annotated[
        Path | None,
        typer.Option(help="Compare these pairs alone: a CSV table, or as LFW's pairs.txt."),
    ] = None,
    train: Annotated[Path | None, typer.Option(help="Another data set, to learn from.")] = None,
    train_layout: shared.Layout = None,
    layout: shared.Layout = None,
    pattern: shared.Pattern = None,
    landmarks: shared.Landmarks = None,
    jobs: shared.Jobs = None,
    scheduler: shared.Scheduler = None,
    cache: shared.CacheFolder = None,
    no_cache: shared.NoCache = False,
) -> None:
    """Measure methods on a data set. An interrupted run resumes."""
    from crosspose import evaluation
    from crosspose.evaluation.report import require_extra
    from crosspose.evaluation.result import check_columns

    plan = one_of(protocol, "PROTOCOL", evaluation.PROTOCOLS)
    changes: dict[str, Any] = {}
    if only:
        changes["photos"] = {**plan.photos, **shared.conditions(only)}
    if gallery:
        changes["gallery"] = shared.conditions(gallery)
    if probes:
        changes["probes"] = shared.conditions(probes)
    if split:
        changes["split"] = int(split) if split.isdecimal() else split.lower()
    if pair_list:
        changes["pair_list"] = pair_list
    plan = replace(plan.in_pairs() if pairs else plan, **changes)
    if (plan.pair_list or plan.own_pair_list) and (by or enrolled):
        raise ValueError("--by and --enrolled are not for a pair list")

    methods = {
        name: made for text in method or ["default"] for name, made in _methods(text).items()
    }
    shown, compared = list(methods), None
    if report:
        check_output(report, ".html", ".htm", inputs=[data, train, *methods])
        require_extra()
        if baseline.lower() != "none":
            compared = next(iter(choices := _methods(baseline)))
            methods[compared] = choices[compared]
    samples = datasets.load(
        data, layout or plan.layout, pattern=pattern, where=plan.photos, landmarks=landmarks
    )
    others = datasets.load(train, train_layout) if train else []
    columns = [name.strip().lower() for name in by or []]
    check_columns(columns, samples)

    summaries = {}
    with shared.cache_folder(cache, no_cache) as kept, shared.working(jobs, scheduler) as progress:
        for name, chosen in methods.items():
            result = evaluation.evaluate(
                plan, samples, chosen, name=name, train=others, cache=kept, progress=progress
            )
            summaries[name] = evaluation.summarize(result, columns, enrolled)
    wanted = [summaries[name] for name in shown]
    _print(wanted, output, columns)
    errors = {path: error for summary in wanted for path, error in summary.errors.items()}
    for message in dict.fromkeys(note for summary in wanted for note in summary.notes):
        say(message)
    for path, error in errors.items():
        say(f"{path}: {error}")
    if report:
        base = summaries[compared] if compared else None
        evaluation.write_report(report, wanted, baseline=base, pictures=pictures)
        say(f"Report: {report}")
    raise typer.Exit(1 if errors else 0)


def _methods(text: str) -> dict[str, str | Recognizer]:
    from crosspose.evaluation import sweep

    if is_saved(text):
        return {text: Recognizer.load(text)}
    return {name: name for name in sweep(text)}


def _print(summaries: list["Summary"], output: Format, by: list[str]) -> None:
    from crosspose.evaluation import tables

    if output is not Format.table:
        for number, record in enumerate(tables.records(summaries)):
            if output is Format.json:
                print_json(record)
                continue
            if not number:
                print_csv(record.keys())
            print_csv(record.values())
        return
    shown = list(tables.overview(summaries, by))
    if summaries[0].protocol.pairs:
        shown += [grid.table() for grid in map(tables.grid, summaries) if grid]
    for table in *shown, *tables.beside_printed(summaries):
        if table.rows:
            print(f"{printable(table.title)}, in per cent")
            # Of a paper's many variants, only its best.
            print_table(table.header, table.rows[: len(table.rows) - table.printed + 1])
            print()
