"""Lists of pairs of photos, each of one person or of two: LFW's, CFP's, and a user's table."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from crosspose._files import FilePath
from crosspose._tables import table, text_lines
from crosspose.datasets.folders import PHOTO_SUFFIXES
from crosspose.datasets.manifest import MAX_MANIFEST_BYTES, Files
from crosspose.datasets.sample import Sample

_OPENING_LINES = 10
_FOLDS = 10  # of a list that states none
_COLUMNS = {
    "first": ["first", "path1", "path_1", "file_x", "a"],
    "second": ["second", "path2", "path_2", "file_y", "b"],
}
_ANSWERS = dict.fromkeys(["1", "yes", "true", "same"], True) | dict.fromkeys(
    ["0", "no", "false", "different"], False
)


class Pair(NamedTuple):
    first: Sample
    second: Sample
    same: bool
    fold: str


def read_pairs(path: FilePath, samples: Sequence[Sample]) -> list[Pair]:
    """The pairs of a file in LFW's form, of a CSV table, or of one of CFP's folders of splits.

    Their photos are among the ``samples``. A fold that has none of them is left out.
    """
    path = Path(path)
    pairs = list(_cfp(path, samples) if path.is_dir() else _listed(path, samples))
    known = set(samples)
    present = {pair.fold for pair in pairs if pair.first in known or pair.second in known}
    pairs = [pair for pair in pairs if pair.fold in present]
    if len({pair.same for pair in pairs}) < 2:
        raise ValueError(f"{path} must list pairs of one person and of two, among these photos")
    if len(present) > 1:
        return pairs
    ordered = sorted(pairs, key=lambda pair: pair.same)  # so that each fold has both kinds
    return [pair._replace(fold=str(n % _FOLDS + 1)) for n, pair in enumerate(ordered)]


def _listed(path: Path, samples: Sequence[Sample]) -> list[Pair]:
    with text_lines(path, MAX_MANIFEST_BYTES) as lines:
        opening = list(map(_cells, lines[:_OPENING_LINES]))
        suffixes = {Path(cell).suffix.lower() for cells in opening for cell in cells}
        if any(map(_is_lfw_pair, opening)) and suffixes.isdisjoint(PHOTO_SUFFIXES):
            return list(_lfw(lines, samples))
        return list(_table(lines, path.parent, samples))


def _cells(line: str) -> list[str]:
    return re.findall(r'[^\s,;|"]+', line)


def _is_lfw_pair(cells: list[str]) -> bool:
    return len(cells) in (3, 4) and cells[1].isdecimal() and cells[-1].isdecimal()


def _lfw(lines: list[str], samples: Sequence[Sample]) -> Iterator[Pair]:
    by_name = {sample.path.stem: sample for sample in samples}

    def photo(name: str, number: str) -> Sample:
        stem = f"{name}_{int(number):04d}"
        return by_name.get(stem) or Sample(
            samples[0].path.parent.parent / name / f"{stem}.jpg", name
        )

    count, fold_size = 0, len(lines)
    for line, cells in enumerate(map(_cells, lines), 1):
        if _is_lfw_pair(cells):
            same = len(cells) == 3
            second = photo(cells[0 if same else 2], cells[-1])
            yield Pair(photo(*cells[:2]), second, same, str(count // fold_size + 1))
            count += 1
        elif count and cells:
            raise ValueError(f"line {line} must be NAME NUMBER NUMBER, or NAME NUMBER NAME NUMBER")
        elif len(cells) == 2 and all(map(str.isdecimal, cells)):  # folds, and pairs of each kind
            fold_size = max(2 * int(cells[1]), 1)


def _table(lines: list[str], folder: Path, samples: Sequence[Sample]) -> Iterator[Pair]:
    by_path = {sample.path.resolve(): sample for sample in samples}
    common = Path(os.path.commonpath([sample.path.absolute().parent for sample in samples]))
    finders = [Files(root).find for root in (folder, common, common.parent)]

    def photo(text: str, line: int) -> Sample:
        for find in finders:
            if sample := by_path.get(find(text).resolve()):
                return sample
        raise ValueError(f"line {line}: {text} is not among the data set's photos")

    for line, row in table(lines, _COLUMNS).rows:
        first, second = photo(row["first"], line), photo(row["second"], line)
        same = _answer(row["same"]) if "same" in row else first.person == second.person
        if same is None:
            raise ValueError(f"line {line}: same must be 1, 0, yes or no, not {row['same'][:40]!r}")
        if row.get("fold") == "":
            raise ValueError(f"line {line} has no fold")
        yield Pair(first, second, same, row.get("fold", ""))


def _answer(text: str) -> bool | None:
    with suppress(ValueError):
        text = f"{float(text.replace(',', '.')):g}"  # a spreadsheet's 1.0
    return _ANSWERS.get(text.lower())


def _cfp(folder: Path, samples: Sequence[Sample]) -> Iterator[Pair]:
    """``folder`` is ``Protocol/Split/FP`` or ``FF``, whose letters name each side's list."""
    by_ending = {sample.path.parts[-3:]: sample for sample in samples}
    if folder.name not in ("FP", "FF"):
        raise ValueError(f"{folder} is a folder: give a file of pairs")
    sides = []
    for letter in folder.name:
        with text_lines(folder.parents[1] / f"Pair_list_{letter}.txt", MAX_MANIFEST_BYTES) as lines:
            listed = dict(line.split(maxsplit=1) for line in lines if line.strip())
        paths = {number: folder.parents[1] / text.strip() for number, text in listed.items()}
        sides.append(
            {n: by_ending.get(p.parts[-3:]) or Sample(p, p.parts[-3]) for n, p in paths.items()}
        )
    for path in sorted([*folder.glob("*/same.txt"), *folder.glob("*/diff.txt")]):
        with text_lines(path, MAX_MANIFEST_BYTES) as lines:
            for line, numbers in enumerate((re.findall(r"\d+", text) for text in lines), 1):
                photos = [side.get(number) for side, number in zip(sides, numbers, strict=False)]
                if len(numbers) == 2 and photos[0] and photos[1]:
                    yield Pair(photos[0], photos[1], path.stem == "same", path.parent.name)
                elif numbers:
                    raise ValueError(f"line {line} must be the numbers of two listed photos")
