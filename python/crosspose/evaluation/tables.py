"""Summaries laid out as tables of text, for the terminal and the report alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from crosspose.evaluation.printed import PrintedTable, printed_tables
from crosspose.evaluation.rates import Rate
from crosspose.evaluation.summary import FALSE_RATE, Summary

FEW_GROUPS = 7
RANKING = {
    "rank-1": ("rank", 1),
    "no face": ("missed", None),
    "accepts at 1% false": ("true_accepts", FALSE_RATE),
    "named at 1% strangers": ("open_set", FALSE_RATE),
}
DECISIONS = {
    "named rightly": ("named_rightly", None),
    "named wrongly": ("named_wrongly", None),
    "strangers named": ("strangers_named", None),
    "true accepts": ("verified", None),
    "false accepts": ("falsely_verified", None),
}
PAIRS = {"accuracy": ("accuracy", None)} | {
    n: RANKING[n] for n in ("no face", "accepts at 1% false")
}
PAIR_DECISIONS = {name: DECISIONS[name] for name in ("true accepts", "false accepts")}


@dataclass(frozen=True)
class Table:
    """The last ``printed`` rows are a paper's figures."""

    title: str
    header: list[str]
    rows: list[list[str]] = field(default_factory=list)
    printed: int = 0


@dataclass(frozen=True)
class Grid:
    """Rank-1 in per cent, or its gain in points, for each row and column that has one."""

    title: str
    axes: tuple[str, str]
    rows: list[str]
    columns: list[str]
    cells: dict[tuple[str, str], float]
    gain: bool = False

    def table(self) -> Table:
        rows = [[row, *(self.text(row, column) for column in self.columns)] for row in self.rows]
        return Table(self.title, [" \\ ".join(self.axes), *self.columns], rows)

    def text(self, row: str, column: str) -> str:
        value = self.cells.get((row, column))
        return "" if value is None else format(value, "+.1f" if self.gain else ".1f")


def percent(rate: Rate | None, interval: bool = True) -> str:
    if rate is None:
        return "-"
    # A second decimal keeps a rare event from reading as none.
    value, low, high = (
        f"{100 * share:.{2 if 1e-9 < min(share, 1 - share) < 0.001 else 1}f}" for share in rate[:3]
    )
    return f"{value} [{low}, {high}]" if interval else value


def breakdown(summaries: Sequence[Summary], by: str, decisions: bool = False) -> Table:
    """Each method overall if ``by`` is empty, and else in each group of that column."""
    columns = DECISIONS if decisions else RANKING
    if listed := summaries[0].rate("accuracy"):
        columns = PAIR_DECISIONS if decisions else PAIRS
    title = "At the method's own threshold" if decisions else "Pairs" if listed else "Ranking"
    table = Table(
        f"{title}, by {by}" if by else title,
        [by or "probes", "method", "people", "trials", *columns],
    )
    for group in summaries[0].groups[by] if by else [""]:
        for summary in summaries:
            rates = [summary.rate(name, at, by, group) for name, at in columns.values()]
            if any(rates) and (
                everything := summary.rate("accuracy" if listed else "missed", None, by, group)
            ):
                label = group or ("(blank)" if by else "all")
                table.rows.append(
                    [
                        label,
                        summary.method,
                        str(everything.people),
                        str(everything.probes),
                        *map(percent, rates),
                    ]
                )
    return table


def overview(summaries: Sequence[Summary], by: Sequence[str] = ()) -> Iterator[Table]:
    """Overall, by the first column that has few values, and ``by`` these."""
    first = [name for name, groups in summaries[0].groups.items() if len(groups) <= FEW_GROUPS][:1]
    for decisions in False, True:
        whole = breakdown(summaries, "", decisions)
        for name in dict.fromkeys([*first, *by]):
            rows = breakdown(summaries, name, decisions).rows
            whole.rows.extend([f"{name}: {group}", *rest] for group, *rest in rows)
        yield whole


def grid(summary: Summary, baseline: Summary | None = None) -> Grid | None:
    """A method's heat map or, with a ``baseline``, its gain over that."""
    if summary.grid is None:
        return None
    by, (rows, columns) = "+".join(summary.protocol.grid), summary.grid
    cells = {}
    for place in ((row, column) for row in rows for column in columns):
        if rate := summary.rate("rank", 1, by, ", ".join(place)):
            other = baseline.rate("rank", 1, by, ", ".join(place)) if baseline else None
            cells[place] = 100 * (rate.value - (other.value if other else 0))
    title = f"gain over {baseline.method}" if baseline else "rank-1"
    axes = summary.protocol.grid
    return Grid(f"{summary.method}: {title}", axes, rows, columns, cells, baseline is not None)


def printed_grids(summary: Summary) -> Iterator[Grid]:
    """With the poses in the order of our own heat map."""
    for table in printed_tables(summary.protocol.name):
        if table.pairs and summary.grid:
            poses = list(dict.fromkeys([*summary.grid[1], *table.columns]))
            yield Grid(
                f"{table.title} (printed)", summary.protocol.grid, poses, poses, _cells(table)
            )


def beside_printed(summaries: Sequence[Summary]) -> Iterator[Table]:
    """Our rank-1 above the paper's. A table of pose pairs gives each gallery pose's mean."""
    for table in printed_tables(summaries[0].protocol.name):
        by = "gallery_pose" if table.pairs else table.title
        labels = [*table.rows] if table.pairs else [*table.columns]
        rows = [
            [summary.method, *(percent(summary.rate("rank", 1, by, g), False) for g in labels)]
            for summary in summaries
        ]
        theirs = (
            {"mean of the cells": [_mean(row) for row in table.rows.values()]}
            if table.pairs
            else table.rows
        )
        rows += [
            [f"{name} (printed)", *("-" if value is None else f"{value:.2f}" for value in values)]
            for name, values in theirs.items()
        ]
        corner = "gallery pose" if table.pairs else "pose"
        yield Table(table.title, [corner, *labels], rows, len(theirs))


def records(summaries: Sequence[Summary]) -> Iterator[dict[str, Any]]:
    """Every figure as a flat record with the same keys, in shares from 0 to 1."""
    protocol = summaries[0].protocol

    def record(
        method: str, by: str, group: str, name: str, at: Any, rate: Sequence[Any]
    ) -> dict[str, Any]:
        place = {"protocol": protocol.name, "method": method, "by": by, "group": group}
        rounded = (None if number is None else round(number, 6) for number in rate)
        return place | {"figure": name, "at": at} | dict(zip(Rate._fields, rounded, strict=True))

    for summary in summaries:
        yield from (record(summary.method, *figure) for figure in summary.figures)
    for table in printed_tables(protocol.name):
        for (row, column), value in _cells(table).items():
            pair = table.title, "+".join(protocol.grid), f"{row}, {column}"
            method, by, group = pair if table.pairs else (row, table.title, column)
            yield record(f"{method} (printed)", by, group, "rank", 1, [value / 100, *[None] * 4])


def _cells(table: PrintedTable) -> dict[tuple[str, str], float]:
    return {
        (row, column): value
        for row, values in table.rows.items()
        for column, value in zip(table.columns, values, strict=True)
        if value is not None
    }


def _mean(row: list[float | None]) -> float | None:
    """Of a row of pose pairs, if it lacks only its diagonal."""
    known = [value for value in row if value is not None]
    return sum(known) / len(known) if len(known) == len(row) - 1 else None
