"""A seeded taste of fuzz_parsers.py, and what fuzzing has found."""

import random

import numpy as np
import pytest

from crosspose import Recognizer, datasets
from fuzz_parsers import PARSERS, check


@pytest.mark.parametrize("suffix", PARSERS)
@pytest.mark.filterwarnings("ignore:.*created on Python 2")
def test_a_mutated_file_is_read_or_refused(tmp_path, suffix):
    seeds, choose = list(PARSERS[suffix][1]()), random.Random(0)
    assert any(check(tmp_path, suffix, seed) for seed in seeds)
    for _ in range(150):
        content = bytearray(choose.choice(seeds))
        place = choose.randrange(len(content))
        content[place : place + choose.randrange(3)] = choose.choice(
            [b"", b"\xff" * 2, b"9" * 400, choose.randbytes(1), *map(str.encode, '\n",;.-e0')]
        )
        check(tmp_path, suffix, bytes(content))


def test_text_beyond_unicode_in_an_archive(tmp_path):
    Recognizer("nc").save(path := tmp_path / "a.npz")
    with np.load(path) as file:
        arrays = dict(file) | {"method": np.array([110, 0x110000], "u4").view("U2").reshape(())}
    np.savez(path, **arrays)
    with pytest.raises(ValueError, match="neither numbers nor text"):
        Recognizer.load(path)


def test_a_pattern_that_gives_a_layout_a_pose_it_lacks(tmp_path):
    (tmp_path / "1 sad above.jpg").touch()
    with pytest.raises(ValueError, match=r"above\.jpg does not fit the layout"):
        datasets.load(tmp_path, "london", pattern=r"(?P<person>1) (?P<expression>.+) (?P<pose>.+)")
