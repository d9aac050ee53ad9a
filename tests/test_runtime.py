import os
import signal
import subprocess
import sys
import threading

import joblib
import numpy as np
import pytest

from crosspose import runtime
from crosspose._batches import stop_if_abandoned, threaded_map
from crosspose.filters import gaussian_blur
from crosspose.matching import chi2_distances


@pytest.fixture(autouse=True)
def default_threads(monkeypatch):
    monkeypatch.delenv("CROSSPOSE_THREADS", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT", raising=False)
    yield
    runtime.set_thread_count(None)


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs CPU affinity")
def test_thread_count_follows_setting_then_variable_then_affinity(monkeypatch):
    monkeypatch.setenv("CROSSPOSE_THREADS", "5")
    runtime.set_thread_count(3)
    assert runtime.thread_count() == 3
    runtime.set_thread_count(None)
    assert runtime.thread_count() == 5
    monkeypatch.delenv("CROSSPOSE_THREADS")
    cores = os.sched_getaffinity(0)
    assert runtime.thread_count() == len(cores)
    for share, expected in ("1", 1), ("1,4", 1), ("9999", len(cores)), ("many", len(cores)):
        monkeypatch.setenv("OMP_NUM_THREADS", share)
        assert runtime.thread_count() == expected
    os.sched_setaffinity(0, [min(cores)])
    try:
        assert runtime.thread_count() == 1
    finally:
        os.sched_setaffinity(0, cores)


@pytest.mark.parametrize("count", [0, -1, 1.5, "2"])
def test_bad_thread_count_is_refused(count):
    with pytest.raises(ValueError, match="count"):
        runtime.set_thread_count(count)


def test_threads_do_not_multiply_with_joblib_s_workers():
    counts = joblib.Parallel(2)(joblib.delayed(runtime.thread_count)() for _ in range(2))
    assert 2 * max(counts) <= max(runtime.thread_count(), 2)


def test_threads_do_not_multiply_in_a_batch_and_a_lone_item_keeps_them():
    runtime.set_thread_count(3)
    assert list(threaded_map(lambda _: runtime.thread_count(), range(9))) == [1] * 9
    assert list(threaded_map(lambda _: runtime.thread_count(), range(1))) == [3]


def test_a_batch_reads_only_a_few_items_ahead():
    runtime.set_thread_count(2)
    items = iter(range(1000))
    results = threaded_map(abs, items)
    assert next(results) == 0
    results.close()
    assert next(items) < 10


def test_a_stopped_batch_ends_the_jobs_under_way():
    def job(rounds):
        for _ in range(rounds):
            stop_if_abandoned()
        finished.append(rounds)

    runtime.set_thread_count(2)
    finished, results = [], threaded_map(job, [1, 10**8, 10**8])
    next(results)
    results.close()
    assert finished == [1]


@pytest.fixture
def on_tick():
    """Runs a handler after each 10 ms of the process's own CPU time, which load cannot stretch."""

    def start(handler):
        signal.signal(signal.SIGVTALRM, lambda *_: handler())
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.01, 0.01)

    yield start
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, signal.SIG_IGN)


def long_distances():
    rows = np.ones((12_000, 4000), np.float32)
    return lambda: chi2_distances(rows, rows)


def long_blur():
    images = np.ones((200, 500, 500), np.float32)
    return lambda: gaussian_blur(images, 400)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("prepare", [long_distances, long_blur])
def test_a_signal_s_exception_ends_a_long_kernel(on_tick, prepare, threads):
    """Were signals to wait for the kernel's end, the handler would not run so many times."""
    runtime.set_thread_count(threads)
    kernel, ticks = prepare(), []

    def handler():
        ticks.append(sys._getframe(2).f_lasti)
        if ticks[-3:] == ticks[-1:] * 3:  # thrice within one call
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            raise KeyboardInterrupt

    on_tick(handler)
    with pytest.raises(KeyboardInterrupt):
        kernel()
    assert chi2_distances(np.eye(300), np.eye(300))[0, 1] == 2


def test_a_handler_that_returns_leaves_the_result_whole(on_tick):
    rows = np.random.default_rng(0).random((900, 3000), np.float32)
    expected, beside = chi2_distances(rows, rows), []
    on_tick(lambda: chi2_distances(rows[:9], rows[:9]))
    other = threading.Thread(target=lambda: beside.append(chi2_distances(rows, rows)))
    other.start()
    assert np.array_equal(chi2_distances(rows, rows), expected)
    other.join()
    assert np.array_equal(beside[0], expected)


def test_python_may_exit_while_daemon_threads_are_in_kernels():
    program = """if True:
        import threading, numpy
        from crosspose.matching import chi2_distances
        rows, started = numpy.ones((50, 2000)), threading.Barrier(3)
        def repeat():
            started.wait()
            while True:
                chi2_distances(rows, rows)
        for _ in range(2):
            threading.Thread(target=repeat, daemon=True).start()
        started.wait()
        chi2_distances(rows, rows)
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
