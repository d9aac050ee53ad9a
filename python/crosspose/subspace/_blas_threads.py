"""Keeps BLAS's threads from multiplying with ours."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

import scipy.linalg  # noqa: F401 - only a BLAS that is loaded can be limited
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped, unused-ignore]

_pools = cache(ThreadpoolController)  # finding the libraries takes milliseconds
_lock, _limit, _users = Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit holds for the whole process, so of overlapping uses the last one lifts it."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_pools().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()
