"""Measures the default's two methods beside OpenCV, and rewrites their rows in docs/accuracy.md.

    python bench/recognition.py DATA [sface] [edges] [OpenCV]

DATA holds lfw/, cfp/, london/, pointing04/, yaleb/ and models/opencv/.
"""

from functools import partial
from pathlib import Path

from crosspose.evaluation import ImageFunction, evaluate
from doc_tables import run

DOCS = Path(__file__).parents[1] / "docs" / "accuracy.md"
METHODS = "sface", "edges", "OpenCV"
PROTOCOLS = "lfw", "cfp-fp", "cfp", "lfw-strangers", "london", "pointing04", "yaleb"
LFW_SIZES = 1, 10, 100, 1000, 1500
AGES = (18, 24), (25, 29), (30, 54)
THREE_QUARTER = {"turn": "three-quarter"}


def opencv(data, protocol):
    import opencv_peer

    settings = {"tight": protocol.startswith(("cfp", "yaleb")), "middle": "lfw" in protocol}
    function = partial(opencv_peer.embedding, data / "models" / "opencv", **settings)
    version = f"{Path(opencv_peer.__file__).read_text()} {settings}"
    return ImageFunction(function, max_distance=1 - opencv_peer.THRESHOLD, version=version)


def tables_of(method, data, **settings):
    """For each table of the docs, this method's rows without their first cell."""
    results = []
    for protocol in PROTOCOLS:
        chosen = opencv(data, protocol) if method == "OpenCV" else method
        results.append(evaluate(protocol, data / protocol.split("-")[0], chosen, **settings))
        if errors := results[-1].errors:
            raise SystemExit(f"unreadable photos: {errors}")
    lfw, cfp_pairs, cfp, crowd, london, pointing, yale = results
    web = [(cfp, {"pose": pose}) for pose in ("frontal", "profile")]
    studio = [
        (london, THREE_QUARTER),
        (london, {"turn": "profile"}),
        (pointing, {"range": "near"}),
        (pointing, {"range": "far"}),
        (yale, {}),
    ]
    names = (
        "London three-quarter",
        "London profile",
        "Pointing'04 near",
        "Pointing'04 far",
        "Yale B",
    )
    galleries = [
        *(("LFW", size, crowd, {}) for size in LFW_SIZES),
        *((f"CFP {where['pose']}", n, cfp, where) for _, where in web for n in (1, None)),
        *((name, n, *each) for name, each in zip(names, studio, strict=True) for n in (1, None)),
    ]
    return {
        "web": [[lfw.accuracy(), cfp_pairs.accuracy(), *(r.rank(**where) for r, where in web)]],
        "studio": [[result.rank(**where) for result, where in studio]],
        "missed": [
            [r.missed(**where) for r, where in [(crowd, {}), *web, *studio[1::2], studio[4]]]
        ],
        "strangers": [
            [name, f"{size:,}" if size else "half", *rates[:2], rates.at_false_rates.get(0.01)]
            for name, size, result, where in galleries
            for rates in [result.open_set(size, **where)]
        ],
        "groups": [] if method == "OpenCV" else list(group_rows(london)),
    }


def group_rows(london):
    def errors(rate):
        return rate._replace(value=1 - rate.value, low=1 - rate.high, high=1 - rate.low)

    groups = [(g, {c: g}) for c in ("gender", "ethnicity") for g in london.values(c)]
    groups += [(f"aged {a}-{b}", {"age": list(map(str, range(a, b + 1)))}) for a, b in AGES]
    for label, where in groups:
        profile = london.rank(turn="profile", **where)
        strangers, rightly, *_ = london.open_set(**where)
        yield [
            label.replace("_", " "),
            str(profile.people),
            errors(profile),
            errors(rightly),
            strangers,
        ]


if __name__ == "__main__":
    run(__doc__, DOCS, METHODS, tables_of)
