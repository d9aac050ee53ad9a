"""Measures methods on the public data, and rewrites their rows in docs/evaluation.md.

    python bench/accuracy.py DATA [METHOD ...]

DATA holds london/, pointing04/ and yaleb/. By default every method is measured, and dlib.
"""

import argparse
from functools import partial
from pathlib import Path

import dlib_peer
from crosspose import datasets
from crosspose.cli.data_options import cache_folder, working
from crosspose.evaluation import ImageFunction, evaluate
from crosspose.evaluation.tables import percent
from crosspose.landmarks import find_faces

DOCS = Path(__file__).parents[1] / "docs" / "evaluation.md"
BUNDLED = "default", "ab3dmm"  # they have learned from London already
COUPLED = "pls", "cca", "blm", "mcls", "dcls", "dmcls", "admcls"
METHODS = "default", "dlib", "default+dlib", "ab3dmm", *COUPLED, "eigenfaces", "nc"
IN_DETAIL = "default", "dlib"
AGES = (18, 24), (25, 29), (30, 54)
EMBEDDINGS = {}
THREE_QUARTER, NEAR = {"turn": "three-quarter"}, {"range": "near"}
SETS = {"London three-quarter": ("london", THREE_QUARTER), "Pointing'04 near": ("pointing04", NEAR)}


def our_box(pixels):
    return next((face.detection.box for face in find_faces(pixels)), None)


def whole_picture(pixels):
    return 0, 0, pixels.shape[1] - 1, pixels.shape[0] - 1


def dlib_on_head(pixels):
    """Learning asks for the same heads again and again."""
    if (key := hash(pixels.tobytes())) not in EMBEDDINGS:
        EMBEDDINGS[key] = dlib_peer.embedding(pixels, our_box)
    return EMBEDDINGS[key]


def arguments_for(method, protocol):
    if method == "default+dlib":
        return {"method": "embedding:fusion=1", "options": {"function": dlib_on_head}}
    if method == "dlib":
        fallback = whole_picture if protocol == "yaleb" else our_box
        embedding = partial(dlib_peer.embedding, fallback=fallback)
        return {"method": ImageFunction(embedding, "euclidean", max_distance=0.6, version="dlib 1")}
    return {"method": method}


def results_of(method, data, **settings):
    london = datasets.load(data / "london", "london")
    results = {}
    for protocol in "london", "london-pairs", "pointing04", "yaleb":
        folder = protocol.removesuffix("-pairs")
        ready = folder == "london" or method.split(":")[0] in (*BUNDLED, "dlib")
        chosen = arguments_for(method, protocol) | {"train": () if ready else london}
        results[protocol] = evaluate(protocol, data / folder, **chosen, **settings)
        if errors := results[protocol].errors:
            raise SystemExit(f"unreadable photos: {errors}")
    return results


def rows_of(method, results):
    """For each table of the docs, this method's rows without their first cell."""
    london, pairs, pointing, yale = results.values()
    turns = "front", "three-quarter", "profile"
    hard = (london, THREE_QUARTER), (pointing, NEAR), (yale, {})
    tables = {
        "london": [[*(london.rank(turn=turn) for turn in turns), pairs.rank()]],
        "elsewhere": [[pointing.rank(**NEAR), pointing.rank(range="far"), yale.rank()]],
        "accepts": [[result.true_accepts(**where)[0.01] for result, where in hard]],
    }
    if method in IN_DETAIL:
        missed = london.missed(), pointing.missed(**NEAR), pointing.missed(range="far")
        tables["missed"] = [[*missed, yale.missed()]]
        tables["strangers"] = [
            [name, str(enrolled or "half"), *results[protocol].open_set(enrolled, **where)[:3]]
            for name, (protocol, where) in SETS.items()
            for enrolled in (None, 5, 1)
        ]
        tables["verification"] = [
            [name, *results[protocol].verification(**where)]
            for name, (protocol, where) in SETS.items()
        ]
        tables["groups"] = [
            group_row(london, column, group)
            for column in ("gender", "ethnicity")
            for group in london.values(column)
        ] + [
            group_row(
                london, "age", [str(age) for age in range(low, high + 1)], f"aged {low}-{high}"
            )
            for low, high in AGES
        ]
    return tables


def group_row(london, column, group, label=None):
    def errors(rate):
        return rate._replace(value=1 - rate.value, low=1 - rate.high, high=1 - rate.low)

    turned, profile = (london.rank(turn=t, **{column: group}) for t in ("three-quarter", "profile"))
    strangers, rightly, *_ = london.open_set(**THREE_QUARTER, **{column: group})
    rates = errors(turned), errors(profile), errors(rightly), strangers
    return [label or group.replace("_", " "), str(turned.people), *rates]


def rewritten(text, table, method, rows):
    """The docs, with a method's rows replaced in the table that follows ``<!-- table -->``."""
    before, marker, rest = text.partition(f"<!-- {table} -->\n")
    old, gap, after = rest.partition("\n\n")
    if not marker:
        raise SystemExit(f"{DOCS} has no table called {table}")
    heading, rule, *lines = old.splitlines()
    start = f"| {method} |"
    lines = [line for line in lines if not line.startswith(start)]
    for row in rows:
        cells = (cell if isinstance(cell, str) else percent(cell) for cell in row)
        lines.append(f"{start} {' | '.join(cells)} |")
    places = {name: place for place, name in enumerate(METHODS)}
    lines.sort(key=lambda line: places.get(line.split()[1].split(":")[0], len(places)))
    return before + marker + "\n".join([heading, rule, *lines]) + gap + after


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("methods", nargs="*", default=METHODS)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    settings = {"cache": cache_folder(None, False)}
    with working(arguments.jobs, None) as progress:
        for method in arguments.methods:
            results = results_of(method, arguments.data, progress=progress, **settings)
            text = DOCS.read_text("utf-8")
            for table, rows in rows_of(method, results).items():
                text = rewritten(text, table, method, rows)
            DOCS.write_text(text, "utf-8")
            print(method, *(f"{name} {percent(each.rank())}" for name, each in results.items()))


if __name__ == "__main__":
    main()
