"""Applies a protocol to samples. Nobody is ever both learned from and tested."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from crosspose._arrays import listed, whole_number
from crosspose.datasets import Sample, Where
from crosspose.datasets.pair_lists import Pair, read_pairs
from crosspose.evaluation.protocols import Protocol
from crosspose.gallery.names import checked_name

_DEEPEST_PHOTO = 5  # folders below its data set's own


@dataclass(frozen=True)
class Fold:
    training: list[Sample]
    gallery: list[Sample]
    probes: list[Sample]


def folds(
    protocol: Protocol, samples: Sequence[Sample], others: Sequence[Sample] = ()
) -> list[Fold]:
    """``others`` are samples from elsewhere, to learn from if the protocol has none."""
    samples, others = tidy(_matching(samples, protocol.photos, "photos")), tidy(others)
    if protocol.pairs:
        if protocol.gallery or protocol.probes:
            raise ValueError(
                "with pose pairs every photo is both gallery and probe: choose neither"
            )
        samples = _first_in_each_pose(samples)
    elif protocol.gallery is None and any(sample.get("role") for sample in samples):
        protocol = _by_role(protocol, samples)
    made = []
    for training, test in _splits(protocol, samples):
        if training and others:
            raise ValueError(f"the {protocol.name} protocol has its own people to learn from")
        gallery, probes = (test, test) if protocol.pairs else _gallery_and_probes(protocol, test)
        if protocol.gallery_strangers and not protocol.pairs:
            probes = probes + gallery
        made.append(Fold(training or others, gallery, probes))
        _require_apart(made[-1].training, test)
    return made


def listed_pairs(
    protocol: Protocol, samples: Sequence[Sample], others: Sequence[Sample] = ()
) -> tuple[Fold, list[Pair]]:
    """Each pair's first photo is in the gallery, and its second among the probes."""
    if protocol.pairs or protocol.split or protocol.training or protocol.gallery or protocol.probes:
        raise ValueError("a pair list chooses the photos: leave out the gallery, probes and split")
    samples = tidy(_matching(samples, protocol.photos, "photos"))
    if (path := protocol.pair_list) is None:
        above = samples[0].path.absolute().parents[:_DEEPEST_PHOTO]
        places = [folder / str(protocol.own_pair_list) for folder in above]
        if not (path := next(filter(Path.exists, places), None)):
            raise ValueError(
                f"no folder above the photos has {protocol.own_pair_list}: give a pair list"
            )
    pairs = read_pairs(path, samples)
    gallery = list(dict.fromkeys(pair.first for pair in pairs))
    probes = list(dict.fromkeys(pair.second for pair in pairs))
    _require_apart(tidy(others), gallery + probes)
    return Fold(tidy(others), gallery, probes), pairs


def tidy(samples: Iterable[Sample]) -> list[Sample]:
    """In order of path, and with each name as a `Gallery` would keep it."""
    named = (
        replace(sample, person=checked_name(sample.person)) for sample in listed(samples, "samples")
    )
    return sorted(named, key=lambda sample: in_order(str(sample.path)))


def in_order(text: str) -> list[str | int]:
    """A sorting key by which 2 comes before 10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", text))]


def _splits(protocol: Protocol, samples: list[Sample]) -> list[tuple[list[Sample], list[Sample]]]:
    if protocol.training is not None:
        if protocol.split:
            raise ValueError("the photos to learn from are already chosen: leave out the split")
        training = _matching(samples, protocol.training, "training photos")
        return [(training, [s for s in samples if not s.matches(protocol.training)])]
    people = sorted({sample.person for sample in samples}, key=lambda name: (in_order(name), name))
    halves = protocol.split == "halves"
    count = len(people) // 2 if halves else whole_number(protocol.split, "split, if not halves,", 0)
    if len(people) - count < 2 or (halves and count < 2):
        raise ValueError(
            f"{len(people)} people are too few to learn from {count} and test at least 2 others"
        )
    first = set(people[:count])
    parts = [s for s in samples if s.person in first], [s for s in samples if s.person not in first]
    return [parts, parts[::-1]] if halves else [parts]


def _gallery_and_probes(
    protocol: Protocol, test: list[Sample]
) -> tuple[list[Sample], list[Sample]]:
    if protocol.gallery is None:
        gallery = list({sample.person: sample for sample in reversed(test)}.values())[::-1]
    else:
        gallery = _matching(test, protocol.gallery, "gallery photos")
    enrolled = {sample.path for sample in gallery}
    probes = _matching([s for s in test if s.path not in enrolled], protocol.probes, "probes")
    if not {sample.person for sample in gallery} & {sample.person for sample in probes}:
        raise ValueError("none of the probes is of a person in the gallery")
    return gallery, probes


def _by_role(protocol: Protocol, samples: list[Sample]) -> Protocol:
    roles: dict[str, set[str]] = {"train": set(), "gallery": set(), "probe": set()}
    for sample in samples:
        if (role := sample.get("role")).lower() not in roles:
            raise ValueError(f"the role of {sample.path} must be train, gallery or probe: {role!r}")
        roles[role.lower()].add(role)
    return replace(
        protocol,
        training={"role": roles["train"]} if roles["train"] else protocol.training,
        gallery={"role": roles["gallery"] or "gallery"},
    )


def _first_in_each_pose(samples: list[Sample]) -> list[Sample]:
    first: dict[tuple[str, str], Sample] = {}
    for sample in sorted(samples, key=lambda sample: in_order(sample.get("session"))):
        if not sample.get("pose"):
            raise ValueError(f"pose pairs need a pose for every photo, and {sample.path} has none")
        first.setdefault((sample.person, sample.get("pose")), sample)
    if len(first) == len({person for person, _ in first}):
        raise ValueError("pose pairs need people who are seen in at least two poses")
    return list(first.values())


def _matching(samples: Sequence[Sample], where: Where, name: str) -> list[Sample]:
    if found := [sample for sample in samples if sample.matches(where)]:
        return found
    if not samples:
        raise ValueError(f"there are no {name}: each person needs more than one photo")
    wanted = " and ".join(
        f"{column}={values if isinstance(values, str) else ','.join(values)}"
        for column, values in where.items()
    )
    raise ValueError(f"there are no {name}: nothing has {wanted}")


def _require_apart(training: list[Sample], test: list[Sample]) -> None:
    """Two public sets may number their people alike, so a name counts within its set."""
    learned: dict[str, set[str]] = {}
    for sample in training:
        learned.setdefault(sample.person, set()).add(sample.get("dataset"))
    for sample in test:
        sets, own = learned.get(sample.person, set()), sample.get("dataset")
        if sets and (not own or sets & {own, ""}):
            raise ValueError(f"{sample.person!r} is among both the training and the test people")
