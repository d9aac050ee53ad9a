"""Fetches a model from the Hugging Face hub, once.

The hub's client runs in a process of its own. It can then be stopped when it stalls, where it would
retry for minutes, and its telemetry is off without a change to the host program's settings.
"""

import fcntl
import hashlib
import os
import select
import subprocess
import sys
import time
from collections.abc import Generator
from contextlib import closing, suppress
from pathlib import Path

from crosspose._files import user_cache
from crosspose.errors import ModelError
from crosspose.networks.models import HubModel, hub_cache

_PATIENCE, _SHORT_PATIENCE = 30, 4  # seconds without any progress
_STARTING = 60  # seconds for Python to start, on a busy machine
_REST = 24 * 3600  # seconds after a failure in which an optional download is not tried again
_QUIET = ("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_XET", "HF_HUB_DISABLE_IMPLICIT_TOKEN")
# The wait is timed here. A huge value, set to mean no limit, overflows in the hub's client.
_TIMEOUTS = "HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"
_failures: dict[Path, float] = {}  # for a process that cannot write the mark of one


def obtain(model: HubModel, *, optional: bool = False) -> Path:
    """The model's file, from this machine if it is here. Raises `ModelError` if it cannot be had.

    An ``optional`` download gives up sooner, and is not tried again soon after a failure.
    """
    if path := model.find():
        return path
    try:
        return _download(model, optional)
    except (ModelError, OSError) as error:
        wrong = "".join(f"{path} has the wrong SHA-256; " for path in model.own_copies())
        raise ModelError(
            f"the {model.name} network is not here ({wrong}{error}): run `crosspose models "
            f"--download`, or set CROSSPOSE_MODELS to a folder with {model.file}"
        ) from error


def _download(model: HubModel, optional: bool) -> Path:
    if os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE"):
        raise ModelError("HF_HUB_OFFLINE is set")
    (cache := hub_cache()).mkdir(parents=True, exist_ok=True)
    source = f"{os.environ.get('HF_ENDPOINT')} {cache} {model.sha256}".encode(errors="replace")
    mark = user_cache() / "crosspose" / f"failed-{hashlib.sha256(source).hexdigest()[:16]}"
    (cache / ".locks").mkdir(exist_ok=True)
    with (cache / ".locks" / f"crosspose-{model.name}.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # a second process waits for the first one's outcome
        if path := model.find():
            return path
        if optional and 0 <= time.time() - _last_failure(mark) < _REST:
            raise ModelError("its download failed within the last day")
        try:
            return _checked_transfer(model, _SHORT_PATIENCE if optional else _PATIENCE)
        except ModelError:
            _failures[mark] = time.time()
            with suppress(OSError):
                mark.parent.mkdir(0o700, parents=True, exist_ok=True)
                mark.touch()
            raise


def _last_failure(mark: Path) -> float:
    with suppress(OSError):
        return mark.stat().st_mtime
    return _failures.get(mark, 0)


def _checked_transfer(model: HubModel, patience: float) -> Path:
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), DownloadColumn()
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task(f"Downloading {model.name}", total=model.size)
    try:
        with closing(_transfer(model, patience)) as steps:
            for received in steps:
                bar.start()
                bar.update(task, completed=received)
                if received > model.size:
                    raise ModelError("the hub's file is larger than the published one")
    finally:
        bar.live.stop()
    if path := model.find():
        return path
    if not (wrong := list(model.downloaded_copies())):
        raise ModelError("the hub's client ended without the file")
    for link in wrong:
        for file in link.resolve(), link:
            file.unlink(missing_ok=True)
    raise ModelError("the hub's file has the wrong SHA-256")


def _transfer(model: HubModel, patience: float) -> Generator[int, None, None]:
    """The bytes received, each time that they are more than ever before."""
    command = sys.executable, "-m", "crosspose.networks.hub_client", model.repository, model.file
    with subprocess.Popen(
        [*command, hub_cache().absolute()],
        bufsize=0,  # a buffered line would be hidden from select
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd="/",  # -m would import from the working folder
        env=os.environ | dict.fromkeys(_QUIET, "1") | dict.fromkeys(_TIMEOUTS, str(_PATIENCE)),
    ) as client:
        assert client.stdout
        deadline, most = time.monotonic() + _STARTING, -1
        try:
            while select.select([client.stdout], [], [], max(deadline - time.monotonic(), 0))[0]:
                word, _, cause = client.stdout.readline().decode().strip().partition(" ")
                if not word:
                    return
                if word == "failed":
                    raise ModelError(f"its download failed: {cause}")
                if word == "started":
                    deadline = time.monotonic() + patience
                elif word.isdecimal() and int(word) > most:
                    deadline, most = time.monotonic() + patience, int(word)
                    yield most
            raise ModelError(f"its download made no progress for {patience} seconds")
        finally:
            client.kill()
