"""What a new process prints before it has anything to say."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = (Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8")
ENTRY = re.search(r'^crosspose = "(.+):main"$', PROJECT, re.MULTILINE)[1]
INTERRUPT_AT_IMPORT = """
import runpy, signal, sys

class Finder:
    def find_spec(name, *_):
        if name == {!r}:
            signal.raise_signal(signal.SIGINT)

sys.meta_path.insert(0, Finder)
"""


def run(program, handler=signal.SIG_DFL):
    return subprocess.run(
        [sys.executable, "-c", program, "--version"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, handler),
    )


@pytest.mark.parametrize("module", ["typer", "numpy", "crosspose.cli.verify"])
@pytest.mark.parametrize(
    "start", [f"from {ENTRY} import main; main()", "runpy.run_module('crosspose', {}, '__main__')"]
)
def test_ctrl_c_while_the_command_loads_is_silent(start, module):
    done = run(INTERRUPT_AT_IMPORT.format(module) + start)
    assert (done.returncode, done.stdout, done.stderr) == (130, "", "")


def test_a_command_that_was_told_to_ignore_ctrl_c_does():
    program = INTERRUPT_AT_IMPORT.format("numpy") + f"from {ENTRY} import main; main()"
    assert run(program, signal.SIG_IGN).stdout.startswith("crosspose ")


def test_running_the_networks_from_python_prints_nothing():
    done = run(
        "from crosspose.landmarks import find_faces\n"
        "from crosspose.morphable import RenderedPerson\n"
        "assert find_faces(RenderedPerson(0).photo())"
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
