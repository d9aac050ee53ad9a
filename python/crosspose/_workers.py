"""Runs one job over many photos in batches on joblib: in local processes, or on a Dask cluster."""

import os
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TypeVar

import joblib
from PIL import Image

from crosspose._arrays import whole_number
from crosspose._extras import extra
from crosspose.networks.models import MODEL_VARIABLES
from crosspose.runtime import set_thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")

_BATCH_PHOTOS, _BATCH_BYTES = 64, 2**24
_latest = threading.local()


@contextmanager
def workers(
    jobs: int | None = None,
    scheduler: str | None = None,
    setup: Callable[[], object] | None = None,
) -> Iterator[None]:
    """Run the batches in ``jobs`` processes, by default one per core, or on a Dask cluster.

    The photos are sent to the workers of the ``scheduler`` at that address. ``setup`` runs once in
    each local process.
    """
    with ExitStack() as stack:
        if scheduler is None:
            count = -1 if jobs is None else whole_number(jobs, "jobs", 1, 1024)
            settings = [setup, Image.MAX_IMAGE_PIXELS, [os.environ.get(n) for n in MODEL_VARIABLES]]
            config = joblib.parallel_config(
                "loky", n_jobs=count, initializer=_start, initargs=settings
            )
        else:
            stack.enter_context(extra("distributed", "dask").Client(scheduler))
            config = joblib.parallel_config("dask", n_jobs=-1)
        with config:
            yield


def _start(setup: Callable[[], object] | None, pillow_limit: int | None, _: object) -> None:
    """joblib keeps its workers until these arguments change: the last says where the models are."""
    set_thread_count(1)
    Image.MAX_IMAGE_PIXELS = pillow_limit  # a worker reads the photos that its parent would
    if setup:
        setup()


def in_batches(
    job: Callable[[Item], Result], items: Iterable[Item], count: int, size_of: Callable[[Item], int]
) -> Iterator[list[Result]]:
    """The results for about ``count`` items, in order, from the `workers`. Sizes are in bytes."""
    token = uuid.uuid4()
    most = min(_BATCH_PHOTOS, -(-count // (2 * joblib.effective_n_jobs(None))))
    return joblib.Parallel(return_as="generator", batch_size=1, max_nbytes=None)(
        joblib.delayed(_run_batch)(token, job, batch) for batch in _batched(items, most, size_of)
    )


def _batched(
    items: Iterable[Item], most: int, size_of: Callable[[Item], int]
) -> Iterator[list[Item]]:
    batch: list[Item] = []
    for item in items:
        batch.append(item)
        if len(batch) == most or sum(map(size_of, batch)) > _BATCH_BYTES:
            yield batch
            batch = []
    if batch:
        yield batch


def _run_batch(token: uuid.UUID, job: Callable[[Item], Result], items: list[Item]) -> list[Result]:
    # Each batch brings a copy of the job. The first copy has built its model's tables already.
    if getattr(_latest, "token", None) != token:
        _latest.token, _latest.job = token, job
    return list(map(_latest.job, items))
