"""Threads, resumed runs and clusters all write the same files."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import pandas as pd
import pytest

import wherefrom
from tests.probes.design.reference import write_fasta
from wherefrom.api import design
from wherefrom.inputs import batches, genomes

BATCH = 1500
# Processes kill themselves at a set point. A kill from outside comes too late whenever the test is kept waiting.
KILLED_AFTER_A_BATCH = """
import os, signal
from wherefrom.cli.main import main
from wherefrom.inputs import work_folder

def save_arrays(folder, name, arrays, save=work_folder.save_arrays):
    save(folder, name, arrays)
    if name.startswith("batch"):
        os.kill(os.getpid(), signal.SIGKILL)

work_folder.save_arrays = save_arrays
main()
"""


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def run(family, folder, **options):
    return contents(wherefrom.design(family.bed, family.genome, batch=BATCH, **options).write(folder, report=False))


def die_once(marker):
    """On a worker: the first one to start a batch is killed in it."""
    using_threads = batches.using_threads

    def start(threads):
        with suppress(FileExistsError):
            marker.touch(exist_ok=False)
            os.kill(os.getpid(), signal.SIGKILL)
        return using_threads(threads)

    batches.using_threads = start


@pytest.fixture(scope="module")
def expected(family, tmp_path_factory):
    return run(family, tmp_path_factory.mktemp("expected"), threads=1)


@pytest.fixture
def calls(monkeypatch):
    """The batches that this process designs."""
    seen, design_batch = [], design.design_batch
    monkeypatch.setattr(design, "design_batch", lambda *given: seen.append(given[3]) or design_batch(*given))
    return seen


def test_threads_and_batch_size_change_nothing(family, designed, expected, tmp_path):
    assert run(family, tmp_path / "two", threads=2) == expected
    whole = contents(designed.write(tmp_path / "whole", report=False))
    assert {name for name in whole if whole[name] != expected[name]} == {"run.json"}


def test_a_killed_command_resumes(family, expected, command, calls, tmp_path):
    arguments = ["design", family.bed, family.genome, "--batch", BATCH, "--no-report", "-o", tmp_path / "out"]
    killed = subprocess.run([sys.executable, "-c", KILLED_AFTER_A_BATCH, *map(str, arguments)])
    assert killed.returncode == -signal.SIGKILL
    assert not (tmp_path / "out").exists()
    done = command(*arguments)
    assert f"Resuming: 1 of {1 + len(calls)} batches" in done.stderr
    assert contents(tmp_path / "out") | {"run.json": b""} == expected | {"run.json": b""}
    assert not (tmp_path / "out.work").exists()


def test_stored_work_is_reused_unless_damaged(family, expected, calls, monkeypatch, tmp_path):
    work = tmp_path / "work"
    assert run(family, tmp_path / "first", work=work) == expected
    for path in (next(work.glob("*batch*")), next(work.glob("*genome*.npy"))):
        stored = bytearray(path.read_bytes())
        stored[len(stored) // 2] ^= 0xFF
        path.write_bytes(stored)
    calls.clear()
    assert run(family, tmp_path / "repaired", work=work) == expected
    assert len(calls) == 1
    monkeypatch.setattr(genomes, "pack_genome", None)
    assert run(family, tmp_path / "again", work=work) == expected
    assert len(calls) == 1


def test_batches_chosen_by_older_rules_are_left_aside(family, expected, calls, monkeypatch, caplog, tmp_path):
    with monkeypatch.context() as older:
        older.setattr(batches, "_RULES_AS_OF", "0.1.0")
        run(family, tmp_path / "old", work=tmp_path / "work")
    saved = len(calls)
    monkeypatch.setattr(genomes, "pack_genome", None)
    with caplog.at_level("INFO", "wherefrom"):
        assert run(family, tmp_path / "new", work=tmp_path / "work") == expected
    assert len(calls) == 2 * saved
    assert f"Not using {saved} batches" in caplog.text


def test_work_from_another_genome_or_other_options_is_not_used(family, designed, tmp_path):
    genome = write_fasta(tmp_path / "genome.fa", family.records | {"chr3": "A" * len(family.records["chr3"])})
    first = wherefrom.design(family.bed, genome, work=tmp_path / "work")
    write_fasta(genome, family.records)
    second = wherefrom.design(family.bed, genome, work=tmp_path / "work")
    assert "ODD_hidden" in set(first.probes["locus"])
    pd.testing.assert_frame_equal(second.probes, designed.probes)
    assert len(wherefrom.design(family.bed, genome, work=tmp_path / "work", strand="sense").probes) < len(second.probes)


def test_a_cluster_that_loses_a_worker_gives_the_same_files(family, expected, calls, tmp_path):
    distributed = pytest.importorskip("distributed")
    local = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path / "dask",
    )
    with local, distributed.Client(local, set_as_default=False) as client:
        client.run(die_once, tmp_path / "killed")
        assert run(family, tmp_path / "out", work=tmp_path / "work", scheduler=local.scheduler_address) == expected
        assert (tmp_path / "killed").exists()
        client.wait_for_workers(2)  # a cluster cannot close cleanly while it is restarting a worker
        assert run(family, tmp_path / "by-client", work=tmp_path / "other", scheduler=client) == expected
    assert not calls
