"""`summarize` beside Bioconductor's affy and preprocessCore, as whole processes on real HG-U95A arrays.

Larger batches repeat the six spike-in arrays. R is given its layout already parsed. Needs affy and makecdfenv.
With --large: RMA with quality on 2,000 arrays, for its memory. With --spike-in: how each method ranks the spikes.
"""

import gzip
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import parser, print_header, print_row, time_command, time_process

import wherefrom

LI_WONG = (
    'expresso(a, bg.correct=FALSE, normalize.method="invariantset", pmcorrect.method="pmonly", summary.method="liwong")'
)
QUALITY = """
library(preprocessCore)
fits <- subrcModelPLM(log2(normalize.quantiles(rma.background.correct(pm(a)))), probeNames(a))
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


def spike_in(study, layout):
    spikes = pd.read_csv(study / "concentrations_pM.tsv", sep="\t", index_col=0)
    doubled = spikes.columns[(spikes.iloc[0] > 0) & (spikes.iloc[-1] == 2 * spikes.iloc[0])]
    print("| Method | Spikes in the top 16 | In the top 100 | Average precision | Median log2 fold of a doubling |")
    print("|---|--:|--:|--:|--:|")
    for method in ("rma", "rma-controls", "li-wong", "mas5"):
        with tempfile.TemporaryDirectory() as scratch:
            folder = wherefrom.summarize(study / "cel", layout=layout, method=method, qc=False).write(scratch)
            result = wherefrom.compare(folder, study / "samples.tsv", design="~ group", contrast=("group", "b", "a"))
            table = pd.read_csv(result.write(folder / "c", report=False) / "differential.tsv", sep="\t", index_col=0)
        ranks = np.flatnonzero(table.sort_values("p").index.isin(spikes.columns)) + 1
        precision = (np.arange(1, len(ranks) + 1) / ranks).sum() / spikes.shape[1]
        fold = table["log2_fold"].reindex(doubled).median()
        print(f"| `{method}` | {(ranks <= 16).sum()} | {(ranks <= 100).sum()} | {precision:.2f} | {fold:.2f} |")


def main():
    options = parser(__doc__)
    options.add_argument("--spike-in", action="store_true", help="measure accuracy instead of speed")
    arguments = options.parse_args()
    study = arguments.data / "arrays/u95a_spikein"
    layout, real = arguments.data / "arrays/layout/HG_U95A.derived.binary.CDF.gz", sorted((study / "cel").iterdir())
    if arguments.spike_in:
        spike_in(study, layout)
        return
    print_header()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.large:
            for count in (200, 2000):
                timing = time_command("summarize", batch(scratch, real, count), "--layout", layout)
                print_row(f"RMA with quality report, {count:,} arrays", timing)
        else:
            beside_r(Path(scratch), real, layout)


if __name__ == "__main__":
    main()
