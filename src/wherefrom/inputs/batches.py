"""Running a design's batches: here or on a Dask cluster, and only those that no earlier run has finished."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Any

from wherefrom.core.errors import InputError, require
from wherefrom.core.progress import Advance, progress
from wherefrom.core.threads import using_threads
from wherefrom.core.types import Flags
from wherefrom.core.version import VERSION
from wherefrom.inputs import work_folder as work
from wherefrom.inputs.genomes import Reference
from wherefrom.probes.design.batch import Batch, design_batch
from wherefrom.probes.design.outcomes import Outcomes, joined
from wherefrom.probes.design.rules import Rules
from wherefrom.probes.design.targets import LocusIndex
from wherefrom.probes.search.genome import Genome

_CONNECT_SECONDS = 15
# Not notes: how a result was reached must not change its files.
_log = logging.getLogger("wherefrom")

# The last release to change which probes a batch gives. Batches saved since then are still good.
_PROBES_AS_OF = "0.1.0"


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """A Dask client for an address. A client, or None, is passed through and left open."""
    if not isinstance(scheduler, str):
        yield scheduler
        return
    distributed = require("distributed", extra="dask")
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler} ({error}).") from error
    with client:
        yield client


def run_batches(
    reference: Reference, batches: list[Batch], rules: Rules, loci: LocusIndex, client: Any, threads: int | None
) -> tuple[Outcomes, Flags]:
    """The outcomes of all regions, and which controls have a site."""
    common = work.digest(
        _PROBES_AS_OF, reference.key, rules.model.fingerprint, *list(vars(rules).values())[1:], *astuple(loci)
    )
    names = [
        f"batch-{work.digest(common, *astuple(batch.targets), batch.first_region, batch.controls)}" for batch in batches
    ]
    done = {name: reference.folder and work.load_arrays(reference.folder, name) for name in names}
    waiting = {name: batch for name, batch in zip(names, batches, strict=True) if not done[name]}
    if len(waiting) < len(batches):
        _log.info(f"Resuming: {len(batches) - len(waiting)} of {len(batches)} batches are in {reference.folder}.")
    with progress("Designing probesets", len(waiting)) as advance:
        results: Iterator[tuple[str, work.Arrays]]
        if client is None:
            results = ((name, _run(reference.genome, batch, rules, loci, advance)) for name, batch in waiting.items())
        else:
            results = _on_cluster(client, reference, waiting, (rules, loci), threads or 1, advance)
        for name, arrays in results:
            done[name] = arrays
            if reference.folder:
                work.save_arrays(reference.folder, name, arrays)
    finished = [arrays for arrays in done.values() if arrays]
    outcomes = joined([Outcomes(*(arrays[field] for field in Outcomes._fields)) for arrays in finished])
    return outcomes, finished[0]["has_site"]


def _run(genome: Genome, batch: Batch, rules: Rules, loci: LocusIndex, advance: Advance) -> work.Arrays:
    outcomes, has_site = design_batch(genome, batch, rules, loci, advance)
    return {**outcomes._asdict(), "has_site": has_site}


def _on_cluster(
    client: Any,
    reference: Reference,
    batches: dict[str, Batch],
    shared: tuple[Rules, LocusIndex],
    threads: int,
    advance: Advance,
) -> Iterator[tuple[str, work.Arrays]]:
    """Batches as they finish. Everything sent is a task, which the scheduler runs again if its worker dies."""
    distributed = require("distributed", extra="dask")
    if batches and not client.nthreads():
        _log.info("Waiting for workers to join the cluster.")
    sent_once = client.submit(partial(tuple, shared), pure=False)
    task = partial(_run_on_worker, VERSION, reference.folder, reference.key, threads)
    futures = {client.submit(partial(task, batch), sent_once, pure=False): name for name, batch in batches.items()}
    try:
        for future in distributed.as_completed(futures, loop=client.loop):
            yield futures[future], future.result()
            advance(1)
    except distributed.KilledWorker as error:
        raise InputError("One batch killed several workers. Give them more memory, or lower --batch.") from error
    finally:
        client.cancel([sent_once, *futures])


def _run_on_worker(
    version: str, folder: Any, key: str, threads: int, batch: Batch, shared: tuple[Rules, LocusIndex]
) -> work.Arrays:
    if version != VERSION:
        raise InputError(f"A worker has wherefrom {VERSION} and this machine has {version}. Install the same on both.")
    genome = work.load_genome(Path(folder), key)
    if genome is None:
        raise InputError(f"A worker cannot read the genome in {folder}. Put --work on a file system that they share.")
    with using_threads(threads):
        return _run(genome, batch, *shared, lambda _: None)
