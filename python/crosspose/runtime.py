"""Which instructions and how many threads the kernels use."""

from crosspose import _core
from crosspose._arrays import whole_number


def instruction_set() -> str:
    """``"avx512"``, ``"avx2"`` or ``"baseline"``. The variable ``CROSSPOSE_SIMD`` caps it."""
    return _core.instruction_set()


def thread_count() -> int:
    """The most threads that one call may use.

    It is the count last set, else ``CROSSPOSE_THREADS``, else the number of cores in the CPU
    affinity, but at most ``OMP_NUM_THREADS``, which joblib and Dask set in their workers.
    """
    return _core.thread_count()


def set_thread_count(count: int | None) -> None:
    """Set the threads per call, for the whole process. ``None`` restores the default."""
    _core.set_thread_count(0 if count is None else whole_number(count, "count", 1, 4096))
