"""Times contenders side by side in one run."""

import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import median

_THREAD_VARIABLES = "CROSSPOSE_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"


def use_threads(count: int) -> None:
    """Call before NumPy is imported. Refuses settings that would slow the peers' BLAS."""
    if "numpy" in sys.modules:
        raise RuntimeError("NumPy has already chosen its thread count")
    if "OPENBLAS_CORETYPE" in os.environ or "OPENBLAS_L2_SIZE" in os.environ:
        raise SystemExit("Unset OPENBLAS_CORETYPE and OPENBLAS_L2_SIZE: they slow the peers.")
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(count)))


def race(contenders: Mapping[str, Callable[[], object]], seconds: float = 0.6) -> dict[str, float]:
    """The median seconds per call. Contenders take turns, so that they share any drift."""
    turns = 3
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(turns):
        for name, call in contenders.items():
            deadline, now = time.perf_counter() + seconds / turns, 0.0
            while now < deadline:
                start = time.perf_counter()
                call()
                now = time.perf_counter()
                times[name].append(now - start)
    return {name: median(samples) for name, samples in times.items()}


def duration(seconds: float) -> str:
    scale, unit = next((s, u) for s, u in ((1, "s"), (1e-3, "ms"), (0, "µs")) if seconds >= s)
    return f"{seconds / (scale or 1e-6):.3g} {unit}"


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.split(": ")[1] for line in lines if line.startswith("model name")]
    return names[0] if names else platform.machine()


def peak_megabytes(*arguments):
    """Of a whole `crosspose` command. Linux counts a parent's memory in a child's `rusage`."""
    script = """import atexit, runpy
atexit.register(lambda: print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]))
runpy.run_module('crosspose', run_name='__main__')"""
    printed = subprocess.check_output([sys.executable, "-c", script, *arguments])
    return int(printed.split()[-1]) * 1024 / 1e6
