"""The default's methods on galleries that no protocol covers: mixed cameras, and enrolled profiles.

python bench/hard_galleries.py DATA
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from crosspose import datasets
from crosspose.evaluation import PROTOCOLS, Protocol, evaluate, workers
from crosspose.evaluation.tables import percent
from crosspose.scoring.rule import SHORTLIST

MIXES = (1, 4), (1, 20), (2, 8), (7, 7), (7, 60)  # people from the probes' camera, and from others
REPEATS = 100


def mixed_cameras(data, method):
    def chosen(name, role, **where):
        samples = datasets.load(data / name, name, where=PROTOCOLS[name].photos | where)
        return [replace(s, person=f"{name} {s.person}", columns={"role": role}) for s in samples]

    gallery = [
        s
        for n in ("london", "pointing04", "yaleb")
        for s in chosen(n, "gallery", **PROTOCOLS[n].gallery)
    ]
    result = evaluate(
        Protocol(), gallery + chosen("pointing04", "probe", session="2", range="near"), method
    )
    own = np.array([sample.person.startswith("pointing04") for sample in result.galleries[0]])
    random = np.random.default_rng(0)
    for counts in MIXES:
        strangers, rightly = [], []
        for _ in range(REPEATS):
            groups = zip((own, ~own), counts, strict=True)
            people = np.concatenate([random.permutation(np.flatnonzero(g))[:n] for g, n in groups])
            first, ranking = result._searches[0].ranked(people, SHORTLIST)
            named = (ranking.scores[:, 0] >= result.thresholds) & ~ranking.tied
            known = np.isin(result.truth, people)
            strangers += list(named[~known])
            rightly += list((named & (first[:, 0] == result.truth))[known])
        rates = (f"{100 * np.mean(each):.1f}" for each in (strangers, rightly))
        print(f"| {method} | {counts[0]} | {counts[1]} | {' | '.join(rates)} |")


def enrolled_profiles(data, method):
    london, cfp = PROTOCOLS["london"], PROTOCOLS["cfp"]
    left = {"expression": "neutral", "pose": "left_profile"}
    for plan in (
        replace(london, gallery=left, probes={"pose": "right_profile"}),
        replace(cfp, photos={"pose": "profile"}, gallery={"shot": "01"}),
    ):
        result = evaluate(plan, data / plan.layout, method)
        rates = map(percent, [result.rank(), *result.open_set()[:2]])
        print(f"| {method} | {plan.name} | {' | '.join(rates)} |")


if __name__ == "__main__":
    with workers():
        for part in mixed_cameras, enrolled_profiles:
            for name in "sface", "edges":
                part(Path(sys.argv[1]), name)
