"""Running batches against a genome on a Dask cluster."""

import logging
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, TypeVar

from wherefrom.core.errors import InputError, require
from wherefrom.core.progress import Advance
from wherefrom.core.threads import using_threads
from wherefrom.core.version import VERSION
from wherefrom.probes.search.genome import Genome

Batch = TypeVar("Batch")
Outcome = TypeVar("Outcome")
# What is done to each batch. It must pickle, and what it passes to its last argument adds up to 1.
Task = Callable[[Genome, Batch, Advance], Outcome]

_CONNECT_SECONDS = 15


def client_at(address: str) -> Any:
    distributed = require("distributed", extra="dask")
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address} ({error}).") from error


def on_cluster(
    client: Any, task: Task[Batch, Outcome], batches: Mapping[str, Batch], genome: Callable[[], Genome], threads: int
) -> Iterator[tuple[str, Outcome]]:
    """Batches as they finish. Everything sent is a Dask task, which the scheduler runs again if its worker dies."""
    distributed = require("distributed", extra="dask")
    if batches and not client.nthreads():
        logging.getLogger("wherefrom").info("Waiting for workers to join the cluster.")
    sent_once = client.submit(partial(tuple, [task]), pure=False)
    run = partial(_run_on_worker, VERSION, genome, threads)
    futures = {client.submit(partial(run, batch), sent_once, pure=False): key for key, batch in batches.items()}
    try:
        for future in distributed.as_completed(futures, loop=client.loop):
            yield futures[future], future.result()
    except distributed.KilledWorker as error:
        raise InputError("One batch killed several workers. Raise their --memory-limit, or lower --batch.") from error
    finally:
        client.cancel([sent_once, *futures])


def _run_on_worker(
    version: str, genome: Callable[[], Genome], threads: int, batch: Batch, sent: tuple[Task[Batch, Outcome]]
) -> Outcome:
    if version != VERSION:
        raise InputError(f"A worker has wherefrom {VERSION} and this machine has {version}. Install the same on both.")
    with using_threads(threads):
        return sent[0](genome(), batch, lambda _: None)
