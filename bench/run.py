"""Times crosspose beside its peers and tuned NumPy versions, and checks that the answers agree.

Each module in SUITES lists `harness.Row`s: ROWS for the main table, and optionally SIZES and
BATCHES. The run fails if two answers differ; a missed target is only marked.
"""

import timing

timing.use_threads(1)

import argparse
import sys
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_limits

from crosspose import runtime
from harness import DATA, Case, Row, Unavailable, compare, machine_limits, peak_memory
from timing import duration

sys.path.append(str(Path(__file__).parents[1] / "tests"))  # for the tests' oracles

SUITES = [
    "cases.subspace",
    "cases.descriptors",
    "cases.matching",
    "cases.illumination",
    "cases.rasterizer",
    "cases.fitting",
    "cases.photos",
]
RIVAL_COLUMNS = "crosspose,Peer,Ratio,Target,Tuned,Ratio,Gap,Memory,Of the limit"
THREAD_COLUMNS = "One thread,Two threads,Ratio,Target"
TWO_THREAD_TARGET = 1.7


def times(ratio: float) -> str:
    return f"{ratio:.1f}x" if ratio < 100 else f"{ratio:,.0f}x"


def verdict(ratio: float, target: float | None) -> str:
    return f"{target:g}x{' **missed**' * (ratio < target)}" if target else ""


def beside_rivals(row: Row, case: Case, options: argparse.Namespace) -> tuple[list[str], list[str]]:
    """The row's cells, and how its answers differ."""
    peer = None if options.no_peers else case.peer
    rivals = [rival for rival in (peer, case.tuned) if rival]
    ours, seconds, gaps = compare(case.ours, rivals, options.seconds)
    cells = [
        [f"{rival.name} {duration(theirs)}", times(theirs / ours)]
        for rival, theirs in zip(rivals, seconds, strict=True)
    ]
    memory = peak_memory(case.ours)
    return [
        duration(ours),
        *([*cells[0], verdict(seconds[0] / ours, row.target)] if peer else [""] * 3),
        *(cells[-1] if case.tuned else [""] * 2),
        f"{gaps[0]:.0e}" if gaps else "",
        "" if memory is None else f"{memory / 1e6:.1f} MB",
        machine_limits().share(case, ours),
    ], [
        f"{row.name}: {rival.name} is {gap:.3g} away, but may be {rival.tolerance:g}"
        for rival, gap in zip(rivals, gaps, strict=True)
        if not gap <= rival.tolerance
    ]


def on_two_threads(_: Row, case: Case, options: argparse.Namespace) -> tuple[list[str], list[str]]:
    """BLAS gets as many threads as the kernels, as it has by default."""
    case.ours()
    best = {1: float("inf"), 2: float("inf")}
    for count in 1, 2, 1, 2:
        runtime.set_thread_count(count)
        with threadpool_limits(count):
            seconds = timing.race({"ours": case.ours}, options.seconds / 2)["ours"]
        best[count] = min(best[count], seconds)
    runtime.set_thread_count(None)
    ratio = best[1] / best[2]
    return [*map(duration, best.values()), times(ratio), verdict(ratio, TWO_THREAD_TARGET)], []


def chosen_rows(table: str, words: list[str]) -> list[Row]:
    return [
        row
        for suite in SUITES
        for row in getattr(import_module(suite), table, [])
        if not words or any(word.lower() in f"{suite} {row.name}".lower() for word in words)
    ]


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*", help="run the rows whose name or module holds one")
    table = parser.add_mutually_exclusive_group()
    table.add_argument("--sizes", action="store_true", help="small, large and odd sizes")
    table.add_argument("--threads", action="store_true", help="batches, on one and two threads")
    parser.add_argument("--no-peers", action="store_true", help="skip the peers, which are slow")
    parser.add_argument("--data", type=Path, help="a folder with london/ and models/surrey/")
    parser.add_argument("--seconds", type=float, default=0.6, help="for each contender")
    return parser.parse_args()


def main() -> None:
    options = arguments()
    DATA.folder = options.data
    table = "SIZES" if options.sizes else "BATCHES" if options.threads else "ROWS"
    if not (rows := chosen_rows(table, options.words)):
        raise SystemExit("no row has any of those words in its name")
    limits = machine_limits()
    print(
        f"{timing.processor()}, {runtime.instruction_set()}; on one thread, BLAS does "
        f"{limits.flops / 1e9:.0f} GFLOP/s and memory {limits.bandwidth / 1e9:.0f} GB/s\n"
    )
    measure = on_two_threads if options.threads else beside_rivals
    columns = ["Work", *(THREAD_COLUMNS if options.threads else RIVAL_COLUMNS).split(",")]
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    disagreements = []
    for row in rows:
        try:
            case = row.make()
        except (Unavailable, ModuleNotFoundError) as reason:
            print(f"| {row.name} | skipped: {reason} |")
            continue
        cells, faults = measure(row, case, options)
        print("|", " | ".join([row.name, *cells]), "|", flush=True)
        disagreements += faults
    if disagreements:
        raise SystemExit("\n".join(["The answers differ.", *disagreements]))


if __name__ == "__main__":
    main()
