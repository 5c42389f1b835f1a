"""Running batches against a genome: here or on a Dask cluster, and only those that no earlier run has finished."""

import logging
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from wherefrom.core.errors import InputError, require
from wherefrom.core.progress import Advance, progress
from wherefrom.core.threads import using_threads
from wherefrom.core.version import VERSION
from wherefrom.formats.files import PathLike
from wherefrom.inputs import work_folder as work
from wherefrom.inputs.genomes import Reference
from wherefrom.probes.search.genome import Genome

Batch = TypeVar("Batch")
# What is done to each batch. It must pickle, and what it passes to its last argument adds up to 1.
Task = Callable[[Genome, Batch, Advance], work.Arrays]

_CONNECT_SECONDS = 15
# Not notes: how a result was reached must not change its files.
_log = logging.getLogger("wherefrom")


@dataclass(frozen=True)
class Workers:
    client: Any  # of Dask, or None to work in this process
    folder: PathLike | None  # the work folder
    threads: int  # for each worker of a cluster


@contextmanager
def connected(scheduler: Any, folder: PathLike | None, threads: int | None) -> Iterator[Workers]:
    """`scheduler` is an address, a Dask client (which is left open) or None. A cluster always gets a work folder."""
    with ExitStack() as stack:
        client = scheduler
        if isinstance(scheduler, str):
            distributed = require("distributed", extra="dask")
            try:
                client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
            except (OSError, ValueError) as error:
                raise InputError(f"No Dask scheduler answers at {scheduler} ({error}).") from error
            stack.enter_context(client)
        if client is not None and folder is None:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="wherefrom-work-", dir="."))
        yield Workers(client, folder, threads or 1)


def run_batches(
    task: Task[Batch], batches: Mapping[str, Batch], reference: Reference, workers: Workers, label: str
) -> list[work.Arrays]:
    """What the task gives for each batch, in order. A batch's key is a digest of all that its result depends on."""
    folder = reference.folder
    stored = {key: work.load_arrays(folder, f"batch-{key}") for key in batches} if folder else {}
    done = {key: arrays for key, arrays in stored.items() if arrays}
    waiting = {key: batch for key, batch in batches.items() if key not in done}
    if done:
        _log.info(f"Resuming: {len(done)} of {len(batches)} batches are in {folder}.")
    with progress(label, len(waiting)) as advance:
        results: Iterator[tuple[str, work.Arrays]]
        if workers.client is None:
            results = ((key, task(reference.genome, batch, advance)) for key, batch in waiting.items())
        else:
            results = _on_cluster(task, waiting, reference, workers, advance)
        for key, arrays in results:
            done[key] = arrays
            if folder:
                work.save_arrays(folder, f"batch-{key}", arrays)
    return [done[key] for key in batches]


def _on_cluster(
    task: Task[Batch], batches: Mapping[str, Batch], reference: Reference, workers: Workers, advance: Advance
) -> Iterator[tuple[str, work.Arrays]]:
    """Batches as they finish. Everything sent is a Dask task, which the scheduler runs again if its worker dies."""
    distributed, client = require("distributed", extra="dask"), workers.client
    if batches and not client.nthreads():
        _log.info("Waiting for workers to join the cluster.")
    sent_once = client.submit(partial(tuple, [task]), pure=False)
    run = partial(_run_on_worker, VERSION, reference.folder, reference.key, workers.threads)
    futures = {client.submit(partial(run, batch), sent_once, pure=False): key for key, batch in batches.items()}
    try:
        for future in distributed.as_completed(futures, loop=client.loop):
            yield futures[future], future.result()
            advance(1)
    except distributed.KilledWorker as error:
        raise InputError("One batch killed several workers. Give them more memory, or lower --batch.") from error
    finally:
        client.cancel([sent_once, *futures])


def _run_on_worker(
    version: str, folder: Any, key: str, threads: int, batch: Batch, sent: tuple[Task[Batch]]
) -> work.Arrays:
    if version != VERSION:
        raise InputError(f"A worker has wherefrom {VERSION} and this machine has {version}. Install the same on both.")
    genome = work.load_genome(Path(folder), key)
    if genome is None:
        raise InputError(f"A worker cannot read the genome in {folder}. Put --work on a file system that they share.")
    with using_threads(threads):
        return sent[0](genome, batch, lambda _: None)
