"""Fetches a wheel to read as an archive. Nothing in it is installed or run."""

import subprocess
import sys
import tempfile
from pathlib import Path

# One platform's wheel serves every machine, and always has the same hash.
_TARGET = "--python-version", "3.11", "--platform", "manylinux_2_28_x86_64"


def download(requirement: str) -> bytes:
    pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", *_TARGET]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*pip, "--dest", folder, requirement], check=True)
        (wheel,) = Path(folder).glob("*.whl")
        return wheel.read_bytes()
