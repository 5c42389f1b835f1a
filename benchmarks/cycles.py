"""`cycle` beside the same tests in R, and `cluster` beside scikit-learn's diagonal GaussianMixture and R's mclust.

Every peer is a whole process that reads the same simulated table and writes its result. The clusterers try the same
range of K with the same number of restarts, and pick K by BIC. They know nothing of replicates, so they get the
time-point means. No other tool has the default test of `cycle`.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from installed import has_r_packages
from sklearn.metrics import adjusted_rand_score
from timing import Timing, benchmark, parser, print_header, time_process

import wherefrom
from wherefrom.simulate.courses import simulate_clusters, simulate_skin

RESTARTS = 3
SCIKIT_LEARN = """
import sys
import pandas as pd
from sklearn.mixture import GaussianMixture
expression, samples, output, fewest, most, restarts = *sys.argv[1:4], *map(int, sys.argv[4:])
table, sheet = (pd.read_csv(path, sep="\\t", index_col=0) for path in (expression, samples))
means = table.T.groupby(sheet["time"]).mean().T.to_numpy()
fits = [GaussianMixture(k, covariance_type="diag", n_init=restarts, random_state=0) for k in range(fewest, most + 1)]
best = min(fits, key=lambda fit: fit.fit(means).bic(means))
pd.DataFrame({"cluster": best.predict(means)}, table.index).to_csv(output, sep="\\t")
"""
# mclust starts from a hierarchical clustering, so a restart is one of another random subset.
MCLUST = """
suppressMessages(library(mclust))
numbers <- as.integer(given[4:6]); set.seed(0); time <- sheet$time
means <- t(rowsum(t(table), time) / as.vector(rowsum(rep(1, length(time)), time)))
fits <- lapply(seq_len(numbers[3]), function(restart) Mclust(means, numbers[1]:numbers[2], "VVI", verbose = FALSE,
    initialization = list(subset = sample(nrow(means), 1000))))
best <- fits[[which.max(sapply(fits, function(fit) fit$bic))]]
write.table(data.frame(gene = rownames(table), cluster = best$classification), given[3], sep = "\\t", row.names = FALSE)
"""
READ_IN_R = """
given <- commandArgs(TRUE); sheet <- read.delim(given[2])
table <- as.matrix(read.delim(given[1], row.names = 1, colClasses = c("character", rep("numeric", nrow(sheet)))))
finish <- function(ratio, p) write.table(data.frame(ratio, p, q = p.adjust(p, "BH")), given[3], sep = "\\t")
"""
F_TEST = """
pooled <- function(period) {
    own <- sheet$period == period; fit <- qr(model.matrix(~ time, sheet[own, ])); df <- sum(own) - fit$rank
    list(variance = colSums(qr.resid(fit, t(table[, own]))^2) / df, df = df)
}
early <- pooled("synchronous"); late <- pooled("asynchronous"); ratio <- late$variance / early$variance
finish(ratio, pf(ratio, late$df, early$df, lower.tail = FALSE))
"""
LIMMA = """
library(limma); design <- model.matrix(~ time, sheet)
fit <- eBayes(lmFit(table, design, weights = arrayWeights(table, design))[, -1], trend = TRUE, robust = TRUE)
finish(fit$F, fit$F.p.value)
"""
R_PACKAGES = {MCLUST: ["mclust"], F_TEST: ["stats"], LIMMA: ["limma", "statmod"]}


def in_r(script: str, folder: Path) -> list[object] | None:
    (folder / "peer.R").write_text(READ_IN_R + script)
    return ["Rscript", folder / "peer.R"] if has_r_packages(*R_PACKAGES[script]) else None


def time_cycle(folder: Path, genes: int) -> None:
    study = simulate_skin(genes=genes)
    paths, expression, repeats = study.write(folder), study.expression, 2 if genes < 50_000 else 1
    (times := study.samples[["time"]]).to_csv(folder / "times.tsv", sep="\t")
    for job, method, sheet, path, peer, script in (
        ("`cycle`", "phases", study.samples, paths["samples"], None, ""),
        ("`cycle --method f-test`", "f-test", study.samples, paths["samples"], "The F test in plain R", F_TEST),
        ("`cycle` with no asynchronous period", "phases", times, folder / "times.tsv", "limma", LIMMA),
    ):
        inputs, peers = (paths["expression"], path), {}
        if peer and (command := in_r(script, folder)):
            peers[peer] = time_process([*command, *inputs, folder / "peer.tsv"], repeats=repeats)
        benchmark(
            f"{job}, {genes:,} genes × 25",
            ["cycle", *inputs, "--scale", "log2", "--method", method],
            partial(wherefrom.cycle, expression, sheet, scale="log2", method=method),
            peers=peers,
            repeats=repeats,
        )


def accuracy(found: pd.DataFrame, truth: pd.DataFrame) -> str:
    labels = found["cluster"].reindex(truth.index)
    return f"K = {labels.nunique()}, ARI {adjusted_rand_score(truth['cluster'], labels):.3f}"


def clustering_peers(inputs: tuple[Path, Path], k_range: tuple[int, int], truth: pd.DataFrame) -> dict[str, Timing]:
    peers, output = {}, inputs[0].with_name("peer.tsv")
    commands = {"scikit-learn": [sys.executable, "-c", SCIKIT_LEARN], "mclust": in_r(MCLUST, output.parent)}
    for name, command in commands.items():
        if command:
            timing = time_process([*command, *inputs, output, *k_range, RESTARTS])
            peers[f"{name} ({accuracy(pd.read_table(output, index_col=0), truth)})"] = timing
    return peers


def time_cluster(folder: Path, genes: int, k_range: tuple[int, int] | None, remark: str = "") -> None:
    study = simulate_clusters(genes=genes, clusters=30)
    paths = study.write(folder)
    inputs = paths["expression"], paths["samples"]
    options = {"scale": "log2", "standardize": False, "k_range": k_range, "restarts": RESTARTS}
    call = partial(wherefrom.cluster, study.expression, study.samples, **options)
    arguments = ["cluster", *inputs, "--scale", "log2", "--no-standardize", "--restarts", RESTARTS]
    sizes = "K {}–{}".format(*k_range) if k_range else "K chosen"
    benchmark(
        f"`cluster`, {genes:,} genes, {sizes}{remark} ({accuracy(call().clusters, study.truth)})",
        [*arguments, "--k-range", *k_range] if k_range else arguments,
        call,
        peers=clustering_peers(inputs, k_range, study.truth) if k_range else {},
    )


def main() -> None:
    large = parser(__doc__).parse_args().large
    print_header()
    with tempfile.TemporaryDirectory() as scratch:
        if large:
            time_cycle(Path(scratch), 124_880)
            time_cluster(Path(scratch), 25_000, (1, 40))
            time_cluster(Path(scratch), 250_000, None)
        else:
            time_cycle(Path(scratch), 12_488)
            time_cluster(Path(scratch), 2_500, (1, 40))


if __name__ == "__main__":
    main()
