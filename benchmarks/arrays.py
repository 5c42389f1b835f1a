"""`summarize` beside Bioconductor's affy and preprocessCore, as whole processes on real HG-U95A arrays.

Larger batches repeat the six spike-in arrays. R is given its layout already parsed. Needs affy and makecdfenv.
With --large: MAS5 and Li-Wong with their reports, and RMA with quality on 2,000 arrays, for its memory.
With --accuracy: how each method ranks the spiked probesets, and the verdicts on simulated faults.
"""

import filecmp
import gzip
import tempfile
from collections import Counter
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
from timing import Timing, parser, print_header, print_row, time_call, time_command, time_process

import wherefrom
import wherefrom.core.scratch
from wherefrom.arrays.probe_model import fit_probe_model
from wherefrom.arrays.summaries import METHODS, RmaSummariser
from wherefrom.formats.cel_sources import cel_sources
from wherefrom.formats.layouts import read_layout
from wherefrom.simulate.arrays import Fault, simulate_arrays, simulate_expression

LI_WONG = (
    'expresso(a, bg.correct=FALSE, normalize.method="invariantset", pmcorrect.method="pmonly", summary.method="liwong")'
)
QUALITY = """
library(preprocessCore)
values <- log2(normalize.quantiles(rma.background.correct(pm(a)))); names <- probeNames(a)
cat(system.time(fits <- subrcModelPLM(values, names))[c("elapsed", "user.self")], file=paste0(out, ".seconds"))
part <- function(name) t(sapply(fits, function(fit) fit[[name]][seq_along(a)]))
errors <- part("StdErrors"); levels <- part("Estimates")
write.table(errors / rowMedians(errors), out); write.table(levels - rowMedians(levels), out)
write.exprs(rma(a), out)
"""
# The job, its number of arrays, our options and R's script.
JOBS = [
    ("RMA", 60, ["--no-qc"], "write.exprs(rma(a), out)"),
    (
        "MAS5 with calls",
        6,
        ["--no-qc", "--method", "mas5"],
        "write.exprs(mas5(a), out); write.exprs(mas5calls(a), out)",
    ),
    ("Li-Wong", 6, ["--no-qc", "--method", "li-wong"], f"write.exprs({LI_WONG}, out)"),
    ("RMA with NUSE and RLE, no report", 24, ["--no-report"], QUALITY),
]


def batch(scratch, real, count):
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for number in range(count):
        (folder / f"a{number}.CEL.gz").symlink_to(real[number % len(real)].resolve())
    return folder


def beside_r(scratch, real, layout):
    (scratch / "chip.CDF").write_bytes(gzip.decompress(layout.read_bytes()))
    parsed = scratch / "chip.rds"
    time_process(["Rscript", "-e", f'saveRDS(makecdfenv::make.cdf.env("chip.CDF", "{scratch}"), "{parsed}")'])
    for job, count, options, script in JOBS:
        folder = batch(scratch, real, count)
        (scratch / "job.R").write_text(
            f'library(affy); chip <- readRDS("{parsed}"); out <- "{scratch}/out.tsv"\n'
            f'a <- ReadAffy(celfile.path="{folder}", cdfname="chip")\n{script}\n'
        )
        ours = time_command("summarize", folder, "--layout", layout, *options, repeats=3)
        print_row(f"{job}, {count} arrays", ours, "affy", time_process(["Rscript", scratch / "job.R"]))
    quality_fit(scratch, folder, layout)


def quality_fit(scratch, cels, layout):
    """The probe-level fit alone, against the seconds that R's job recorded for its own."""
    chip = read_layout([layout])
    with cel_sources([cels]) as sources:
        rma = RmaSummariser(chip, len(sources))
        for array, source in enumerate(sources):
            rma.add(array, rma.prepare(source.intensities(source.header())))
    theirs = Timing(*map(float, (scratch / "out.tsv.seconds").read_text().split()))
    ours = time_call(lambda: fit_probe_model(rma.normalised, chip), repeats=2)
    print_row(f"Probe-level fit alone, {len(sources)} arrays", ours, "preprocessCore", theirs)


def with_reports(scratch, real, layout, methods):
    for method in methods:
        for count in (6, 60):
            timing = time_command("summarize", batch(scratch, real, count), "--layout", layout, "--method", method)
            print_row(f"{METHODS[method]} with quality report, {count} arrays", timing)


def many_arrays(scratch, real, layout):
    for count in (200, 2000):
        folder = batch(scratch, real, count)
        timing = time_command("summarize", folder, "--layout", layout, "-o", scratch / "out")
        print_row(f"RMA with quality report, {count:,} arrays", timing)
    wherefrom.core.scratch.MEMORY_LIMIT = 1 << 40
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
    study = arguments.data / "arrays/u95a_spikein"
    layout, real = arguments.data / "arrays/layout/HG_U95A.derived.binary.CDF.gz", sorted((study / "cel").iterdir())
    if arguments.accuracy:
        spike_in(study, layout)
        verdicts()
        return
    print_header()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.large:
            with_reports(Path(scratch), real, layout, ["mas5", "li-wong"])
            many_arrays(Path(scratch), real, layout)
        else:
            beside_r(Path(scratch), real, layout)
            with_reports(Path(scratch), real, layout, ["rma"])


if __name__ == "__main__":
    main()
