"""`summarize` beside Bioconductor's affy and preprocessCore, on real HG-U95A arrays.

Larger batches repeat the six spike-in arrays. R is given its layout already parsed.
With --large: every method on 60 arrays, and RMA with quality on 2,000 arrays, for its memory.
With --accuracy: how each method ranks the spiked probesets, and the verdicts on simulated faults.
"""

import filecmp
import gzip
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
from installed import has_data, has_r_packages
from timing import Timing, benchmark, parser, print_header, print_row, time_command, time_process

import wherefrom
import wherefrom.arrays.probesets
from wherefrom.api.summarize import METHODS
from wherefrom.formats.affymetrix.layouts import read_layout
from wherefrom.simulate.arrays import Fault, simulate_arrays, simulate_expression

LI_WONG = (
    'expresso(a, bg.correct=FALSE, normalize.method="invariantset", pmcorrect.method="pmonly", summary.method="liwong")'
)
QUALITY = """
library(preprocessCore)
values <- log2(normalize.quantiles(rma.background.correct(pm(a)))); names <- probeNames(a)
fits <- subrcModelPLM(values, names)
part <- function(name) t(sapply(fits, function(fit) fit[[name]][seq_along(a)]))
errors <- part("StdErrors"); levels <- part("Estimates")
tables <- list(errors / rowMedians(errors), levels - rowMedians(levels), exprs(rma(a)))
"""
AFFY = """
library(affy); chip <- readRDS("{scratch}/chip.rds"); start <- proc.time()
a <- ReadAffy(celfile.path="{folder}", cdfname="chip")
{analysis}
cat((proc.time() - start)[["elapsed"]], file="{scratch}/seconds")
for (table in tables) write.table(table, "{scratch}/out.tsv", sep="\\t", quote=FALSE)
"""
# Each job's method, whether it assesses quality, and R's analysis.
JOBS = {
    "RMA": ("rma", False, "tables <- list(exprs(rma(a)))"),
    "RMA with NUSE and RLE": ("rma", True, QUALITY),
    "MAS5 with calls": ("mas5", False, "tables <- list(exprs(mas5(a)), exprs(mas5calls(a)))"),
    "Li-Wong": ("li-wong", False, f"tables <- list(exprs({LI_WONG}))"),
}
# The job, its number of arrays, and whether R is quick enough to be run beside it.
USUAL = [*((job, 6, True) for job in JOBS), ("RMA", 60, True), ("RMA with NUSE and RLE", 60, False)]
LARGE = [("RMA with NUSE and RLE", 60, True), ("MAS5 with calls", 60, False), ("Li-Wong", 60, False)]


def batch(scratch, real, count):
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for number in range(count):
        (folder / f"a{number}.CEL.gz").symlink_to(real[number % len(real)].resolve())
    return folder


def beside_r(scratch, real, layout, jobs):
    if has_affy := has_r_packages("affy", "makecdfenv"):
        (scratch / "chip.CDF").write_bytes(gzip.decompress(layout.read_bytes()))
        parse = f'saveRDS(makecdfenv::make.cdf.env("chip.CDF", "{scratch}"), "{scratch}/chip.rds")'
        time_process(["Rscript", "-e", parse])
    for job, count, with_peer in jobs:
        (method, qc, analysis), folder, peers = JOBS[job], batch(scratch, real, count), {}
        if with_peer and has_affy:
            (scratch / "job.R").write_text(AFFY.format(scratch=scratch, folder=folder, analysis=analysis))
            peers["peers"] = {"affy": time_process(["Rscript", scratch / "job.R"])}
            seconds = float((scratch / "seconds").read_text())
            peers["session_peers"] = {"affy": Timing(seconds, seconds)}
        benchmark(
            f"`summarize`, {job}, {count} arrays",
            ["summarize", folder, "--layout", layout, "--method", method, "--qc" if qc else "--no-qc"],
            partial(wherefrom.summarize, folder, layout=layout, method=method, qc=qc),
            repeats=2 if count < 10 else 1,
            **peers,
        )


def many_arrays(scratch, real, layout):
    for count in (200, 2000):
        folder = batch(scratch, real, count)
        timing = time_command("summarize", folder, "--layout", layout, "-o", scratch / "out")
        print_row(f"`summarize`, RMA with NUSE and RLE, {count:,} arrays", with_report=timing)
    wherefrom.arrays.probesets.MEMORY_LIMIT = 1 << 40
    wherefrom.summarize(folder, layout=layout, qc=False).write(scratch / "in-memory", report=False)
    same = filecmp.cmp(scratch / "out/expression.tsv", scratch / "in-memory/expression.tsv", shallow=False)
    print(f"\nexpression.tsv is {'identical to' if same else 'NOT the same as'} that of a run held in memory.")


def with_mismatch_background(cdf, folder):
    """The chip as PGF, CLF and BGP. It has no antigenomic probes, so its mismatch probes stand in for them."""
    chip, probes = read_layout([cdf]), pd.read_csv(cdf.with_name("HG-U95Av2_probe_tab.gz"), sep="\t")
    gc = np.zeros(chip.columns * chip.rows, int)
    gc[probes["Probe X"] + chip.columns * probes["Probe Y"]] = probes["Probe Sequence"].str.count("[GC]")
    pgf = ["#%chip_type=HG_U95A\n#%header0=probeset_id\n#%header1=\tatom_id\n#%header2=\t\tprobe_id\ttype\tgc_count\n"]
    for name, cells in zip(chip.probesets, np.split(chip.pm, chip.starts[1:-1]), strict=True):
        pgf += [f"{name}\n", *(f"\t{cell}\n\t\t{cell}\tpm:at\t{gc[cell]}\n" for cell in cells)]
    (folder / "chip.pgf").write_text("".join(pgf))
    (folder / "chip.clf").write_text(
        f"#%rows={chip.rows}\n#%cols={chip.columns}\n#%sequential=0\n#%order=col_major\nprobe_id\tx\ty\n"
    )
    pd.DataFrame({"probe_id": chip.mm, "gc_count": gc[chip.pm]}).to_csv(folder / "chip.bgp", sep="\t", index=False)
    return folder / "chip.pgf"


def spike_in(study, layout):
    spikes = pd.read_csv(study / "concentrations_pM.tsv", sep="\t", index_col=0)
    doubled = spikes.columns[(spikes.iloc[0] > 0) & (spikes.iloc[-1] == 2 * spikes.iloc[0])]
    print("| Method | Spikes in the top 16 | In the top 100 | Average precision | Median log2 fold of a doubling |")
    print("|---|--:|--:|--:|--:|")
    for method in METHODS:
        with tempfile.TemporaryDirectory() as scratch:
            chip = with_mismatch_background(layout, Path(scratch)) if method == "rma-gc" else layout
            folder = wherefrom.summarize(study / "cel", layout=chip, method=method, qc=False).write(f"{scratch}/s")
            result = wherefrom.compare(folder, study / "samples.tsv", design="~ group", contrast=("group", "b", "a"))
            table = pd.read_csv(result.write(folder / "c", report=False) / "differential.tsv", sep="\t", index_col=0)
        ranks = np.flatnonzero(table.sort_values("p").index.isin(spikes.columns)) + 1
        precision = (np.arange(1, len(ranks) + 1) / ranks).sum() / spikes.shape[1]
        fold = table["log2_fold"].reindex(doubled).median()
        print(f"| `{method}` | {(ranks <= 16).sum()} | {(ranks <= 100).sum()} | {precision:.2f} | {fold:.2f} |")


def verdicts():
    print("\n| Simulated array | good | check | distrust |\n|---|--:|--:|--:|")
    tally = {kind: Counter() for kind in ("sound", *get_args(Fault))}
    for seed, fault in enumerate(10 * [None, *get_args(Fault)]):
        truth, faults = simulate_expression(500, 4 + seed % 7, seed=seed), {"array1": fault} if fault else {}
        with tempfile.TemporaryDirectory() as scratch:
            cels, layout = simulate_arrays(truth, faults=faults, seed=seed).write(Path(scratch))
            for name, verdict in wherefrom.summarize(cels, layout=layout).qc["verdict"].items():
                tally[faults.get(name, "sound")][verdict] += 1
    for kind, counts in tally.items():
        print(f"| {kind} | {counts['good']} | {counts['check']} | {counts['distrust']} |")


def main():
    options = parser(__doc__)
    options.add_argument("--accuracy", action="store_true", help="measure accuracy instead of speed")
    arguments = options.parse_args()
    if not has_data(study := arguments.data / "arrays/u95a_spikein"):
        return
    layout, real = arguments.data / "arrays/layout/HG_U95A.derived.binary.CDF.gz", sorted((study / "cel").iterdir())
    if arguments.accuracy:
        spike_in(study, layout)
        verdicts()
        return
    print_header()
    with tempfile.TemporaryDirectory() as scratch:
        beside_r(Path(scratch), real, layout, LARGE if arguments.large else USUAL)
        if arguments.large:
            many_arrays(Path(scratch), real, layout)


if __name__ == "__main__":
    main()
