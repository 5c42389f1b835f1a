"""`cluster` beside scikit-learn's diagonal GaussianMixture and R's mclust, and `cycle` on a large table.

Every tool is a whole process that reads the same simulated table, tries the same range of K with the same number of
restarts, picks K by BIC and writes its labels. The peers know nothing of replicates, so they get the time-point means.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import pandas as pd
from sklearn.metrics import adjusted_rand_score
from timing import parser, print_header, print_row, time_command, time_process

from wherefrom.simulate.skin import simulate_clusters, simulate_skin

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
given <- commandArgs(TRUE); numbers <- as.integer(given[4:6]); set.seed(0)
table <- as.matrix(read.delim(given[1], row.names = 1)); time <- read.delim(given[2])$time
means <- t(rowsum(t(table), time) / as.vector(rowsum(rep(1, length(time)), time)))
fits <- lapply(seq_len(numbers[3]), function(restart) Mclust(means, numbers[1]:numbers[2], "VVI", verbose = FALSE,
    initialization = list(subset = sample(nrow(means), 1000))))
best <- fits[[which.max(sapply(fits, function(fit) fit$bic))]]
write.table(data.frame(gene = rownames(table), cluster = best$classification), given[3], sep = "\\t", row.names = FALSE)
"""


def accuracy(labels: Path, truth: pd.DataFrame) -> str:
    found = pd.read_csv(labels, sep="\t", index_col=0)["cluster"].reindex(truth.index)
    return f"K = {found.nunique()}, ARI {adjusted_rand_score(truth['cluster'], found):.3f}"


def compare_clustering(folder: Path, genes: int, fewest: int, most: int) -> None:
    study = simulate_clusters(genes=genes, clusters=30)
    paths = study.write(folder)
    inputs, output = (paths["expression"], paths["samples"]), folder / "ours"
    options = ("--scale", "log2", "--no-standardize", "--k-range", fewest, most, "--restarts", RESTARTS, "--no-report")
    ours = time_command("cluster", *inputs, *options, "-o", output, repeats=2)
    job = f"cluster, {genes:,} genes, K {fewest}–{most} ({accuracy(output / 'clusters.tsv', study.truth)})"
    peers = {"scikit-learn": [sys.executable, "-c", SCIKIT_LEARN]}
    if shutil.which("Rscript"):
        (folder / "peer.R").write_text(MCLUST)
        peers["mclust"] = ["Rscript", folder / "peer.R"]
    for name, command in peers.items():
        theirs = time_process([*command, *inputs, folder / "peer.tsv", fewest, most, RESTARTS])
        print_row(job, ours, f"{name} ({accuracy(folder / 'peer.tsv', study.truth)})", theirs)


def time_cluster(folder: Path, genes: int) -> None:
    study = simulate_clusters(genes=genes, clusters=30)
    paths, output = study.write(folder), folder / "ours"
    options = ("--scale", "log2", "--no-standardize", "-o", output)
    timing = time_command("cluster", paths["expression"], paths["samples"], *options)
    print_row(
        f"cluster, {genes:,} genes, K chosen, with the report ({accuracy(output / 'clusters.tsv', study.truth)})",
        timing,
    )


def time_cycle(folder: Path, genes: int) -> None:
    paths = simulate_skin(genes=genes, replicates=(12,) * 5 + (13, 13, 14), scale="counts").write(folder)
    for label, options in (("without", ["--no-report"]), ("with", [])):
        timing = time_command("cycle", paths["expression"], paths["samples"], *options, repeats=1 + (genes < 1e5))
        print_row(f"cycle, {genes:,} genes × 100 samples, {label} the report", timing)


def main() -> None:
    large = parser(__doc__).parse_args().large
    print_header()
    with tempfile.TemporaryDirectory() as scratch:
        if large:
            time_cluster(Path(scratch), 250_000)
            time_cycle(Path(scratch), 240_000)
        else:
            compare_clustering(Path(scratch), 2_500, 1, 40)
            compare_clustering(Path(scratch), 25_000, 27, 33)
            for genes in (2_500, 25_000):
                time_cluster(Path(scratch), genes)
            for genes in (6_000, 60_000):
                time_cycle(Path(scratch), genes)


if __name__ == "__main__":
    main()
