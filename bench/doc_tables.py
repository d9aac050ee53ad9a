"""Runs an accuracy benchmark, and writes its figures into the manual's tables."""

import argparse
from pathlib import Path

from crosspose.cli.data_options import cache_folder, working
from crosspose.evaluation.tables import percent


def run(description, page, methods, tables_of):
    """``tables_of(method, data, **settings)`` gives the method's rows, by each table's name."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("methods", nargs="*", default=methods)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    with working(arguments.jobs, None) as progress, cache_folder(None, False) as cache:
        settings = {"cache": cache, "progress": progress}
        for method in arguments.methods:
            tables = tables_of(method, arguments.data.resolve(), **settings)
            text = page.read_text("utf-8")
            for table, rows in tables.items():
                text = rewritten(text, table, method, rows, methods)
            page.write_text(text, "utf-8")
            print(f"Wrote {method} to {page}", flush=True)


def rewritten(text, table, method, rows, order):
    """The page, with a method's rows replaced in the table that follows ``<!-- table -->``."""
    before, marker, rest = text.partition(f"<!-- {table} -->\n")
    old, gap, after = (rest + "\n").partition("\n\n")
    if not marker:
        raise SystemExit(f"the page has no table called {table}")
    heading, rule, *lines = old.splitlines()
    start = f"| {method} |"
    lines = [line for line in lines if not line.startswith(start)]
    for row in rows:
        cells = (cell if isinstance(cell, str) else percent(cell) for cell in row)
        lines.append(f"{start} {' | '.join(cells)} |")
    places = {name: place for place, name in enumerate(order)}
    lines.sort(key=lambda line: places.get(line.split()[1].split(":")[0], len(places)))
    return before + marker + "\n".join([heading, rule, *lines]) + (gap + after).removesuffix("\n")
