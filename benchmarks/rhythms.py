"""`cycle --cycle-length` beside a limma cosinor and MetaCycle's JTK_CYCLE: time in a session, and true calls.

limma gets voom for counts, and a robust trend otherwise. JTK_CYCLE gets the one period of 24 hours, and log2 CPM for
counts. All test the genes that `cycle` keeps. JTK_CYCLE is slow, so without `--large` it gets a part of them, and is
timed and scored against `cycle` on that part.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from installed import has_data, has_r_packages
from timing import Timing, parser, print_header, print_row, time_call, time_command, time_process

import wherefrom
from wherefrom.simulate.courses import simulate_rhythms, simulate_trial
from wherefrom.stats.fdr import benjamini_hochberg

JTK_GENES = 2000
FRAME = """
given <- commandArgs(TRUE); sheet <- read.delim(given[2]); counts <- given[4] == "counts"
table <- as.matrix(read.delim(given[1], row.names = 1, check.names = FALSE))[, sheet$sample]
suppressMessages(library(%s)); test <- function() { %s }
took <- sapply(seq_len(%d), function(run) system.time(p <<- test())[c("elapsed", "user.self")])
write.table(data.frame(gene = rownames(table), p), given[3], sep = "\\t", row.names = FALSE)
cat("\\n", apply(took, 1, min))
"""
LIMMA = """
design <- cbind(1, cos(sheet$time * pi / 12), sin(sheet$time * pi / 12))
if (counts) table <- voom(table, design, lib.size = colSums(table) * edgeR::calcNormFactors(table))
fit <- eBayes(lmFit(table, design), trend = !counts, robust = TRUE)
topTable(fit, coef = 2:3, number = Inf, sort.by = "none")$P.Value
"""
JTK = """
if (counts) table <- log2(t(t(table + 0.5) / colSums(table)) * 1e6)
found <- meta2d("table.csv", filestyle = "csv", timepoints = sheet$time, minper = 24, maxper = 24, cycMethod = "JTK",
    outputFile = FALSE, releaseNote = FALSE, inDF = data.frame(id = rownames(table), table))$JTK
found$ADJ.P[match(rownames(table), found$CycID)]
"""
PEERS = {"limma": (("limma", "edgeR", "statmod"), LIMMA, 3), "JTK_CYCLE": (("MetaCycle",), JTK, 1)}
LARGEST = """
import numpy as np, pandas as pd, wherefrom
values = np.random.default_rng(0).normal(8, 0.3, (60_000, 500))
table = pd.DataFrame(values, [f"g{at}" for at in range(60_000)], [f"s{at}" for at in range(500)], copy=False)
sheet = pd.DataFrame({"time": np.arange(500) // 2 % 12 * 4, "genotype": ["WT", "KO"] * 250}, table.columns)
wherefrom.cycle(table, sheet, cycle_length=24, scale="log2")
"""


def run_peer(name: str, table: pd.DataFrame, sheet: pd.DataFrame, scale: str) -> tuple[Timing, pd.Series]:
    packages, body, repeats = PEERS[name]
    with tempfile.TemporaryDirectory() as scratch:
        script, values, samples, output = (Path(scratch) / file for file in ("peer.R", "e.tsv", "s.tsv", "p.tsv"))
        script.write_text(FRAME % (packages[0], body, repeats))
        table.to_csv(values, sep="\t")
        sheet.rename_axis("sample").to_csv(samples, sep="\t")
        done = subprocess.run(["Rscript", script, values, samples, output, scale], capture_output=True, check=True)
        return Timing(*map(float, done.stdout.split()[-2:])), pd.read_table(output, index_col=0)["p"]


def score(p: pd.Series, truth: pd.Series) -> str:
    """At q ≤ 0.05, and down the ranking until 5% of the labelled genes called are flat. `truth` is 1, 0 or NaN."""
    called = truth[p.index][benjamini_hochberg(p.to_numpy()) <= 0.05]
    ranked = truth[p.sort_values(kind="stable").index].dropna().to_numpy()
    right = np.cumsum(ranked)
    best = right[right >= 0.95 * np.arange(1, len(ranked) + 1)].max(initial=0)
    return f"{len(called):,} | {np.sum(called == 1):,} | {np.sum(called == 0):,} | {best:,.0f}"


def compare(job: str, table: pd.DataFrame, sheet: pd.DataFrame, truth: pd.Series, scale: str, large: bool) -> list[str]:
    """Print the rows of timings, and give those of accuracy."""
    call = partial(wherefrom.cycle, samples=sheet, scale=scale, cycle_length=24)
    table, rows = table.loc[call(table).genes.index.sort_values(), sheet.index], []
    for name, (packages, _, _) in PEERS.items():
        part = table if large or name == "limma" else table[:: len(table) // JTK_GENES]
        title, found, peers = f"{job}, {len(part):,} genes × {len(sheet)}", {"wherefrom": call(part).genes["p"]}, {}
        if has_r_packages(*packages):
            peers[name], found[name] = run_peer(name, part, sheet, scale)
        print_row(title, library=time_call(partial(call, part), repeats=3), session_peers=peers)
        rows += [f"| {title} | {method} | {score(p, truth)} |" for method, p in found.items()]
    return rows


def main() -> None:
    options, rows = parser(__doc__).parse_args(), []
    print_header()
    for job, scale, design in (
        ("Simulated counts, every 4 h in triplicate", "counts", {}),
        ("Simulated log2, every 2 h for two days", "log2", {"times": range(0, 48, 2), "replicates": 1}),
    ):
        study = simulate_rhythms(genes=20_000, scale=scale, **design)
        truth = study.truth["rhythmic"].astype(float)
        rows += compare(job, study.expression, study.samples[["time"]], truth, scale, options.large)
    if has_data(liver := options.data / "expression/gse108688_liver_circadian"):
        counts, mice, truth = (
            pd.read_table(liver / f"{name}.tsv.gz", index_col=0) for name in ("expression", "samples", "truth")
        )
        labels = truth["label"].map({"rhythmic": 1, "flat": 0})
        chow = mice.loc[mice["diet"] == "NC", ["time"]]
        rows += compare("Liver of chow-fed mice", counts, chow, labels, "counts", options.large)
    with tempfile.TemporaryDirectory() as scratch:
        paths = simulate_trial(genes=20_000).write(Path(scratch))
        timing = time_command("cycle", paths["expression"], paths["samples"], "--scale", "log2", "--no-report")
        print_row("`cycle`, 12 subjects in two arms, 20,000 genes × 60", command=timing)
    print_row("Rhythms in two conditions, 60,000 genes × 500", command=time_process([sys.executable, "-c", LARGEST]))
    print("\n| Data | Method | Calls | True | False | True at 5% false |\n|---|---|--:|--:|--:|--:|")
    print("\n".join(dict.fromkeys(rows)))


if __name__ == "__main__":
    main()
