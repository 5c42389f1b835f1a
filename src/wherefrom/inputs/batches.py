"""Running a job in batches, here or on a Dask cluster. Each is saved, so that a later run does only those left."""

import logging
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from wherefrom.core.errors import InputError, counted, require
from wherefrom.core.progress import Advance, progress
from wherefrom.core.threads import using_threads
from wherefrom.core.version import VERSION
from wherefrom.formats.files import PathLike
from wherefrom.inputs import work_folder as work
from wherefrom.inputs.genomes import ReferenceGenome
from wherefrom.probes.search.genome import Genome

# Does one batch of the job's items, and gives arrays in parts. It must pickle, and its `Advance` adds up to 1.
Task = Callable[[Genome, slice, Advance], Sequence[work.Arrays]]

# The last release to change what a batch gives. Batches saved since then are still good.
_RULES_AS_OF = "0.3.0"
_CONNECT_SECONDS = 15
# Not notes: how a result was reached must not change its files.
_log = logging.getLogger("wherefrom")


@dataclass(frozen=True)
class Workers:
    client: Any  # of Dask, or None to work in this process
    folder: PathLike | None  # the work folder
    threads: int  # for each worker of a cluster

    def run(self, task: Task, job: str, batches: list[slice], reference: ReferenceGenome, label: str) -> work.Arrays:
        """The task's arrays for all batches, joined. `job` is a digest of all else that they depend on."""
        folder = reference.folder
        named = {f"batch-{work.digest(_RULES_AS_OF, reference.key, job, batch)}": batch for batch in batches}
        done = {name: arrays for name in named if folder and (arrays := work.load_arrays(folder, name))}
        waiting = {name: batch for name, batch in named.items() if name not in done}
        if done:
            _log.info(f"Resuming: {len(done)} of {len(batches)} batches are in {folder}.")
        if folder and waiting and (others := work.count(folder, "batch") - len(done)):
            unused = counted(others, "batch", "batches")
            _log.info(f"Not using {unused} in {folder}: damaged, of another job, or chosen by older rules.")
        reference.store()
        with progress(label, len(waiting)) as advance:
            here = ((name, task(reference.genome, batch, advance)) for name, batch in waiting.items())
            for name, parts in here if self.client is None else self._on_cluster(task, waiting, reference):
                done[name] = _joined(parts)
                advance(self.client is not None)  # a task that runs here counts for itself
                if folder:
                    work.save_arrays(folder, name, done[name])
        return _joined([done[name] for name in named])

    def _on_cluster(
        self, task: Task, batches: Mapping[str, slice], reference: ReferenceGenome
    ) -> Iterator[tuple[str, Sequence[work.Arrays]]]:
        """Batches as they finish. All that is sent is a Dask task, which is run again if its worker dies."""
        distributed, client = require("distributed", extra="dask"), self.client
        if batches and not client.nthreads():
            _log.info("Waiting for workers to join the cluster.")
        sent_once = client.submit(partial(tuple, [task]), pure=False)
        run = partial(_run_on_worker, VERSION, reference.folder, reference.key, self.threads)
        futures = {client.submit(partial(run, batch), sent_once, pure=False): name for name, batch in batches.items()}
        try:
            for future in distributed.as_completed(futures, loop=client.loop):
                yield futures[future], future.result()
        except distributed.KilledWorker as error:
            raise InputError(
                "One batch killed several workers. Raise their --memory-limit, or lower --batch."
            ) from error
        finally:
            client.cancel([sent_once, *futures])


@contextmanager
def connected(scheduler: Any, folder: PathLike | None, threads: int | None) -> Iterator[Workers]:
    """`scheduler` is an address, a Dask client (which is left open) or None. A cluster always gets a work folder."""
    with ExitStack() as stack:
        if isinstance(scheduler, str):
            try:
                client = require("distributed", extra="dask").Client
                scheduler = stack.enter_context(client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False))
            except (OSError, ValueError) as error:
                raise InputError(f"No Dask scheduler answers at {scheduler} ({error}).") from error
        if scheduler is not None and folder is None:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="wherefrom-work-", dir="."))
        yield Workers(scheduler, folder, threads or 1)


def _joined(parts: Sequence[work.Arrays]) -> work.Arrays:
    return {name: np.concatenate([arrays[name] for arrays in parts]) for name in parts[0]}


def _run_on_worker(
    version: str, folder: Path | None, key: str, threads: int, batch: slice, sent: tuple[Task]
) -> Sequence[work.Arrays]:
    if version != VERSION:
        raise InputError(f"A worker has wherefrom {VERSION} and this machine has {version}. Install the same on both.")
    if not (genome := folder and work.load_genome(folder, key)):
        raise InputError(f"A worker cannot read the genome in {folder}. Put --work on a file system that they share.")
    with using_threads(threads):
        return sent[0](genome, batch, lambda _: None)
