"""Runs the `crosspose` command in this process, which has its networks and models loaded.

What only a new process can show is in cli/test_start.py, test_faults.py and test_manual.py.
"""

import logging
import os
import signal
import sys
import warnings
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import TemporaryFile

import pytest
from PIL import Image

from crosspose import cli
from crosspose.recognizer import methods

NOTICE = "crosspose: using the weaker method 'edges'"


@dataclass
class Output:
    """The lines that say why `edges` is in use are in `notices`, and not in `stderr`."""

    stdout: str
    stderr: str
    notices: list[str]


def run(*arguments, status=0, cwd="."):
    """Checks the exit status. A crash is raised as it is."""
    with (
        _captured("stdout", 1) as printed,
        _captured("stderr", 2) as said,
        _as_in_a_new_process(arguments, cwd),
        pytest.raises(SystemExit) as end,
    ):
        cli.main()
    assert end.value.code == status, "".join(said)
    notices = [line for line in said if line.startswith(NOTICE)]
    return Output("".join(printed), "".join(line for line in said if line not in notices), notices)


def hear_ctrl_c():
    """A `preexec_fn`: a child inherits that a job in the background ignores Ctrl-C."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextmanager
def _as_in_a_new_process(arguments, cwd):
    """Also undoes what the command sets for the rest of its process."""
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings():
        patch.chdir(cwd)
        patch.setattr(sys, "argv", ["crosspose", *map(str, arguments)])
        patch.setattr(methods, "_told", [])
        patch.setattr(logging.getLogger("crosspose"), "handlers", [])
        patch.setattr(Image, "MAX_IMAGE_PIXELS", Image.MAX_IMAGE_PIXELS)
        for hidden in DeprecationWarning, PendingDeprecationWarning, ResourceWarning:
            warnings.simplefilter("ignore", hidden)
        yield


@contextmanager
def _captured(stream, descriptor):
    """A list that has the stream's lines afterwards, with those that native libraries wrote."""
    lines, saved = [], os.dup(descriptor)
    with TemporaryFile("w+", 1, "utf-8") as file, pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, stream, file)
        os.dup2(file.fileno(), descriptor)
        try:
            yield lines
        finally:
            os.dup2(saved, descriptor)
            os.close(saved)
        file.seek(0)
        lines += file
