"""`assign` on simulated studies, beside the published permutation null in plain NumPy."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from timing import Timing, benchmark, parser, print_header, print_row, time_call, time_command

import wherefrom
from wherefrom.core.tsv import write_tsv
from wherefrom.simulate.testis import TestisStudy, simulate_testis

TIMED_PERMUTATIONS = 20


def numpy_null(study: TestisStudy) -> Timing:
    """Shuffle, decompose and measure the distances; timed on a few permutations and scaled to 1,000."""
    x, y = (
        table - table.mean(axis=1, keepdims=True)
        for table in (study.cells.T.to_numpy(), np.log2(study.tpm + 1).to_numpy())
    )
    y, rng = np.ascontiguousarray(y), np.random.default_rng(0)

    def permute() -> None:
        for _ in range(TIMED_PERMUTATIONS):
            shuffled = rng.permuted(y, axis=1)
            covariance = x @ shuffled.T
            projection = np.linalg.eigh(covariance @ covariance.T)[1].T[1:] @ x
            zx, zy = (z / np.linalg.norm(z, axis=0) for z in (projection @ x.T, projection @ shuffled.T))
            np.maximum.accumulate(np.abs(zx[:, :, None] - zy[:, None]), axis=0)

    timing = time_call(permute, repeats=2)
    return Timing(*(1000 / TIMED_PERMUTATIONS * part for part in (timing.seconds, timing.cpu_seconds)))


def files(study: TestisStudy, folder: str) -> tuple[Path, Path]:
    write_tsv(study.tpm.round(2), expression := Path(folder, "tpm.tsv"))
    write_tsv(study.cells, cells := Path(folder, "cells.tsv"))
    return expression, cells


def usual(genes: int, folder: str) -> None:
    study = simulate_testis(genes=genes, samples=28)
    paths, peer, repeats = files(study, folder), numpy_null(study), 2 if genes < 50_000 else 1
    for method in ("pmca", "mixture"):
        benchmark(
            f"`assign --method {method}`, {genes:,} genes × 28",
            ["assign", *paths, "--method", method],
            partial(wherefrom.assign, study.tpm, study.cells, method=method),
            peers={"NumPy PMCA": peer},
            repeats=repeats,
        )


def largest(folder: str) -> None:
    shares = np.random.default_rng(0).dirichlet(np.full(20, 2.0), 1000)
    study = simulate_testis(genes=60_000, samples=1000, populations=20, true_shares=shares)
    print_row(
        "`assign`, 60,000 genes × 1,000 × 20 populations",
        with_report=time_command("assign", *files(study, folder)),
    )


if __name__ == "__main__":
    large = parser(__doc__).parse_args().large
    print_header()
    with tempfile.TemporaryDirectory() as scratch:
        if large:
            largest(scratch)
        else:
            usual(20_368, scratch)
            usual(203_680, scratch)
