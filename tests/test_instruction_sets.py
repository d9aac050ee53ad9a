"""Runs the kernels' tests again on each instruction set below this machine's best."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from crosspose import runtime

SETS = ["baseline", "avx2", "avx512"]
KERNEL_TESTS = [
    "features/test_edge_kernels.py",
    "scoring/test_search.py",
    "test_descriptors.py",
    "imaging/test_filters.py",
    "imaging/test_warping.py",
    "networks/test_layers.py",
    "test_matching.py",
    "morphable/test_rasterizer.py",
]


@pytest.mark.parametrize("name", SETS[:-1])
def test_kernels_on_a_lower_instruction_set(name):
    if SETS.index(name) >= SETS.index(runtime.instruction_set()):
        pytest.skip(f"{name} is not below the set in use")
    paths = [str(Path(__file__).parent / test) for test in KERNEL_TESTS]
    program = (
        "import sys, pytest, crosspose.runtime as runtime\n"
        f"assert runtime.instruction_set() == {name!r}\n"
        f"sys.exit(pytest.main(['-q', '-n0', '-p', 'no:cacheprovider', *{paths!r}]))"
    )
    environment = os.environ | {"CROSSPOSE_SIMD": name}
    run = subprocess.run(
        [sys.executable, "-c", program], env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr
