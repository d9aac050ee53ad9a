"""Measures the papers' methods and dlib in the studio, for docs/results.md.

    python bench/accuracy.py DATA [METHOD ...]

DATA holds london/, pointing04/, yaleb/ and cfp/.
"""

from functools import partial
from pathlib import Path

from crosspose import datasets
from crosspose.evaluation import ImageFunction, evaluate
from crosspose.landmarks import find_faces
from doc_tables import run

DOCS = Path(__file__).parents[1] / "docs" / "results.md"
COUPLED = "pls", "cca", "blm", "mcls", "dcls", "dmcls", "admcls"
AB3DMM = "ab3dmm", "ab3dmm:preset=paper", "ab3dmm:preset=legacy"
METHODS = "dlib", *AB3DMM, *COUPLED, "eigenfaces", "nc"
CFP_FRONTALS = {"pose": "frontal", "person": [f"{person:03d}" for person in range(1, 51)]}
THREE_QUARTER, NEAR = {"turn": "three-quarter"}, {"range": "near"}


def our_box(pixels):
    return next((face.detection.box for face in find_faces(pixels)), None)


def whole_picture(pixels):
    return 0, 0, pixels.shape[1] - 1, pixels.shape[0] - 1


def arguments_for(method, protocol):
    if method == "dlib":
        import dlib_peer

        fallback = whole_picture if protocol == "yaleb" else our_box
        embedding = partial(dlib_peer.embedding, fallback=fallback)
        return {"method": ImageFunction(embedding, "euclidean", max_distance=0.6, version="dlib 1")}
    return {"method": method}


def results_of(method, data, **settings):
    london = datasets.load(data / "london", "london")
    results = {}
    for protocol in "london", "london-pairs", "pointing04", "yaleb":
        folder = protocol.removesuffix("-pairs")
        ready = folder == "london" or method.split(":")[0] in ("ab3dmm", "dlib")
        chosen = arguments_for(method, protocol) | {"train": () if ready else london}
        results[protocol] = evaluate(protocol, data / folder, **chosen, **settings)
        if errors := results[protocol].errors:
            raise SystemExit(f"unreadable photos: {errors}")
    return results


def tables_of(method, data, **settings):
    london, pairs, pointing, yale = results_of(method, data, **settings).values()
    turns = "front", "three-quarter", "profile"
    hard = (london, THREE_QUARTER), (pointing, NEAR), (yale, {})
    tables = {
        "london": [[*(london.rank(turn=turn) for turn in turns), pairs.rank()]],
        "elsewhere": [[pointing.rank(**NEAR), pointing.rank(range="far"), yale.rank()]],
        "accepts": [[result.true_accepts(**where)[0.01] for result, where in hard]],
    }
    if method in AB3DMM:
        frontals = datasets.load(data / "cfp", "cfp", where=CFP_FRONTALS)
        web = evaluate("cfp", frontals, method, **settings)
        names = "London three-quarter", "Pointing'04 near", "Yale B", "CFP frontal"
        tables["names"] = [
            [name, result.rank(**where), *result.open_set(**where)[:2]]
            for name, (result, where) in zip(names, [*hard, (web, {})], strict=True)
        ]
    return tables


if __name__ == "__main__":
    run(__doc__, DOCS, METHODS, tables_of)
