"""`compare --composition`, beside TCA (Rahmani et al. 2019). Its accuracy is measured by within_accuracy.py.

TCA fits each gene by itself, so it runs on some of the genes and its time is scaled up to all of them.
"""

import tempfile
from functools import partial
from pathlib import Path

from installed import has_r_packages
from timing import Timing, benchmark, parser, print_header, time_process

import wherefrom
from wherefrom.simulate.comparisons import simulate_blood

PEER_GENES = 200
TCA = """
counts <- as.matrix(read.delim("{folder}/counts.tsv", row.names = 1))
cells <- as.matrix(read.delim("{folder}/cells.tsv", row.names = 1))
sheet <- read.delim("{folder}/samples.tsv", row.names = 1)
group <- matrix(as.numeric(sheet$group == "patient"), dimnames = list(rownames(sheet), "patient"))
levels <- t(t(counts) / colSums(counts))[1:{genes}, ]
library(TCA)
seconds <- system.time(
  tca(levels / rowMeans(levels), cells / rowSums(cells), C1 = group, vars.mle = {mle}, log_file = NULL, verbose = FALSE)
)
cat(seconds[["elapsed"]], file = "{folder}/seconds")
"""


def tca_timing(folder: Path, genes: int, mle: bool) -> Timing:
    (folder / "tca.R").write_text(TCA.format(folder=folder, genes=PEER_GENES, mle=str(mle).upper()))
    time_process(["Rscript", folder / "tca.R"])
    seconds = float((folder / "seconds").read_text()) * genes / PEER_GENES
    return Timing(seconds, seconds)


def beside_tca(folder: Path, genes: int, samples: int, populations: int, with_peer: bool) -> None:
    study = simulate_blood(genes=genes, samples=samples, populations=populations)
    counts, sheet, cells = study.write(folder)
    fits = {"TCA by likelihood": True, "TCA by moments": False} if with_peer and has_r_packages("TCA") else {}
    benchmark(
        f"`compare --composition`, {genes:,} genes × {samples} samples × {populations} populations",
        ["compare", counts, sheet, "--composition", cells],
        partial(wherefrom.compare, study.counts, study.samples, composition=study.cells),
        session_peers={f"{name}, scaled up": tca_timing(folder, genes, mle) for name, mle in fits.items()},
    )


if __name__ == "__main__":
    large = parser(__doc__).parse_args().large
    small = simulate_blood(genes=200)
    wherefrom.compare(small.counts, small.samples, composition=small.cells)  # compiles the kernels
    print_header()
    with tempfile.TemporaryDirectory() as scratch:
        beside_tca(Path(scratch), 20_000, 1000 if large else 100, 6, with_peer=not large)
