"""`compare` on subjects with several samples, beside limma's duplicateCorrelation.

With --accuracy: how often it errs on real donors who are put into groups at random.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from installed import has_data, has_r_packages
from timing import Timing, benchmark, parser, print_header, time_process

import wherefrom
from wherefrom.simulate.comparisons import SimulatedStudy, simulate_comparison

LIMMA = """
suppressMessages(library(limma))
values <- as.matrix(read.delim("{folder}/expression.tsv", row.names = 1))
sheet <- read.delim("{folder}/samples.tsv")
design <- model.matrix(~ group + batch, sheet)
seconds <- system.time({{
  if ({counts}) values <- voom(values, design, lib.size = colSums(values) * edgeR::calcNormFactors(values))
  correlation <- duplicateCorrelation(values, design, block = sheet$patient)$consensus.correlation
  fit <- lmFit(values, design, block = sheet$patient, correlation = correlation)
  table <- topTable(eBayes(fit, trend = !{counts}, robust = TRUE), 2, number = Inf, confint = TRUE)
}})[["elapsed"]]
write.table(table, "{folder}/limma.tsv", sep = "\\t", quote = FALSE)
cat(seconds, file = "{folder}/seconds")
"""


def beside_limma(folder: Path, genes: int, patients: int, repeats: int, counts: bool) -> None:
    study = simulate_comparison(genes=genes, replicates=patients * repeats // 2, counts=counts)
    patient = np.repeat(np.arange(patients), repeats)
    effects = np.random.default_rng(1).normal(0, 0.25, (genes, patients))[:, patient]
    values = (study.expression * 2**effects).round() if counts else study.expression + effects
    study = SimulatedStudy(values, study.samples.assign(patient=[f"P{one}" for one in patient]), study.log2_fold)
    files, scale, design, peers = study.write(folder), "counts" if counts else "log2", "~ batch + group", {}
    if has_r_packages("limma", "edgeR", "statmod"):
        (folder / "limma.R").write_text(LIMMA.format(folder=folder, counts=str(counts).upper()))
        peers["peers"] = {"duplicateCorrelation": time_process(["Rscript", folder / "limma.R"])}
        seconds = float((folder / "seconds").read_text())
        peers["session_peers"] = {"duplicateCorrelation": Timing(seconds, seconds)}
    benchmark(
        f"`compare`, {genes:,} genes × {patients} patients × {repeats}, {scale}",
        ["compare", *files, "--scale", scale, "--design", design],
        partial(wherefrom.compare, study.expression, study.samples, scale=scale, design=design),
        repeats=2,
        **peers,
    )


def null_calibration(folder: Path, runs: int = 20) -> None:
    counts, sheet = (
        pd.read_csv(folder / f"linsley_{name}.tsv.gz", sep="\t", index_col=0) for name in ("sorted", "labels")
    )
    counts, rng = counts[counts.median(axis=1) >= 10], np.random.default_rng(0)
    print("| Samples of a donor | Subject | Genes with p < 0.01 | Splits with any call | Mean calls |")
    print("|---|---|--:|--:|--:|")
    for name, cells in (("CD4 and CD8 T cells", ["CD4T", "CD8T"]), ("Six populations", set(sheet["cell_type"]))):
        chosen = sheet.loc[sheet["cell_type"].isin(cells), ["donor", "cell_type"]]
        codes, donors = pd.factorize(chosen["donor"])
        sheets = [chosen.assign(sham=rng.permutation(len(donors))[codes] % 2) for _ in range(runs)]
        for subject in ("none", "donor"):
            options = {"design": "~ cell_type + sham", "scale": "counts", "subject": subject}
            tables = [wherefrom.compare(counts[chosen.index], one, **options).differential for one in sheets]
            small, calls = np.mean([(t["p"] < 0.01).mean() for t in tables]), [t["called"].sum() for t in tables]
            print(f"| {name} | {subject} | {small:.2%} | {np.count_nonzero(calls)} of {runs} | {np.mean(calls):.1f} |")


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--accuracy", action="store_true", help="measure accuracy instead of speed")
    arguments = options.parse_args()
    if arguments.accuracy:
        if has_data(references := arguments.data / "cohorts/references"):
            null_calibration(references)
    else:
        print_header()
        for job in [(20_000, 100, 3, True)] if arguments.large else [(20_000, 12, 3, False), (15_000, 12, 3, True)]:
            with tempfile.TemporaryDirectory() as scratch:
                beside_limma(Path(scratch), *job)
