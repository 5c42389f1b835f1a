"""Saving batches as they finish, so that a later run does only those that are left."""

import logging
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from wherefrom.core.errors import InputError, counted
from wherefrom.core.progress import progress
from wherefrom.formats.files import PathLike
from wherefrom.inputs import work_folder as work
from wherefrom.inputs.genomes import ReferenceGenome
from wherefrom.probes.cluster import Batch, Task, client_at, on_cluster
from wherefrom.probes.search.genome import Genome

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
        client = stack.enter_context(client_at(scheduler)) if isinstance(scheduler, str) else scheduler
        if client is not None and folder is None:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="wherefrom-work-", dir="."))
        yield Workers(client, folder, threads or 1)


def run_batches(
    task: Task[Batch, work.Arrays],
    batches: Mapping[str, Batch],
    reference: ReferenceGenome,
    workers: Workers,
    label: str,
) -> list[work.Arrays]:
    """What the task gives for each batch, in order. A batch's key is a digest of all that its result depends on."""
    folder = reference.folder
    stored = {key: work.load_arrays(folder, f"batch-{key}") for key in batches} if folder else {}
    done = {key: arrays for key, arrays in stored.items() if arrays}
    waiting = {key: batch for key, batch in batches.items() if key not in done}
    if done:
        _log.info(f"Resuming: {len(done)} of {len(batches)} batches are in {folder}.")
    if folder and waiting and (others := work.count(folder, "batch") - len(done)):
        unused = counted(others, "batch", "batches")
        _log.info(f"Not using {unused} in {folder}: damaged, of another job, or chosen by older rules.")
    with progress(label, len(waiting)) as advance:
        results: Iterator[tuple[str, work.Arrays]]
        if workers.client is None:
            results = ((key, task(reference.genome, batch, advance)) for key, batch in waiting.items())
        else:
            shared = partial(_shared_genome, folder, reference.key)
            results = on_cluster(workers.client, task, waiting, shared, workers.threads)
        for key, arrays in results:
            done[key] = arrays
            advance(workers.client is not None)  # a task that runs here counts for itself
            if folder:
                work.save_arrays(folder, f"batch-{key}", arrays)
    return [done[key] for key in batches]


def _shared_genome(folder: Path | None, key: str) -> Genome:
    genome = work.load_genome(folder, key) if folder else None
    if genome is None:
        raise InputError(f"A worker cannot read the genome in {folder}. Put --work on a file system that they share.")
    return genome
