"""`compare` beside limma, as whole processes from the same files to a written table and in a session; and `titration`.

With --accuracy: how often `compare` errs on real data with made-up groups, how it ranks real spikes, and how
well it tells expressed loci from their silent paralogs on simulated arrays.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from installed import has_r_packages
from timing import Timing, benchmark, parser, print_header, time_process

import wherefrom
from wherefrom.api.design import DesignResult
from wherefrom.api.models import load_model
from wherefrom.formats.fasta import read_fasta
from wherefrom.simulate.comparisons import simulate_comparison, simulate_titration
from wherefrom.simulate.hybridisation import simulate_hybridisation
from wherefrom.simulate.repeats import simulate_repeats

LIMMA = """
suppressMessages(library(limma))
values <- as.matrix(read.delim("{expression}", row.names = 1, colClasses = c("character", rep("numeric", {samples}))))
sheet <- read.delim("{sheet}")
analyse <- function() {{
design <- model.matrix(~ group + batch, sheet)
{model}
topTable(fit, 2, number = Inf, confint = TRUE)
}}
"""
WRITE = 'write.table(analyse(), "{out}", sep = "\\t", quote = FALSE)'
# The first call loads packages, which a session does only once.
REPEAT = 'cat(min(replicate({repeats}, system.time(analyse())[["elapsed"]])), file = "{out}")'
ARRAYS = "fit <- eBayes(lmFit(values, design), trend = TRUE, robust = TRUE)"
COUNTS = """
counts <- edgeR::DGEList(values)
counts <- edgeR::calcNormFactors(counts[edgeR::filterByExpr(counts, design), , keep.lib.sizes = FALSE])
fit <- eBayes(lmFit(voom(counts, design), design), robust = TRUE)
"""


def beside_limma(folder: Path, genes: int, samples: int, counts: bool) -> None:
    study = simulate_comparison(genes=genes, replicates=samples // 2, counts=counts)
    expression, sheet = study.write(folder)
    model, scale, peer = (COUNTS, "counts", "edgeR and limma") if counts else (ARRAYS, "log2", "limma")
    script, out, repeats = folder / "limma.R", folder / "limma.out", 4 if genes * samples < 10**5 else 2

    def run_r(ending: str, runs: int) -> Timing:
        start = LIMMA.format(expression=expression, sheet=sheet, samples=samples, model=model)
        script.write_text(start + ending.format(out=out, repeats=repeats))
        return time_process(["Rscript", script], repeats=runs)

    design, contrast, peers, session_peers = "~ group + batch", ("group", "B", "A"), {}, {}
    if has_r_packages("limma", "edgeR", "statmod"):
        peers[peer] = run_r(WRITE, repeats)
        run_r(REPEAT, 1)
        seconds = float(out.read_text())
        session_peers[peer] = Timing(seconds, seconds)
    benchmark(
        f"`compare`, {genes:,} genes × {samples}, {scale}",
        ["compare", expression, sheet, "--scale", scale, "--design", design, "--contrast", *contrast],
        partial(wherefrom.compare, study.expression, study.samples, scale=scale, design=design, contrast=contrast),
        peers=peers,
        session_peers=session_peers,
        repeats=repeats,
    )


def titration(folder: Path, probesets: int) -> None:
    study = simulate_titration(genes=probesets)
    benchmark(
        f"`titration`, {probesets:,} probesets × 12",
        ["titration", *study.write(folder)],
        partial(wherefrom.titration, study.expression, study.samples),
        repeats=2 if probesets < 10**5 else 1,
    )


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", index_col=0)


def null_calibration(data: Path, runs: int = 20) -> None:
    rng = np.random.default_rng(0)
    liver = read(data / "expression/gse108688_liver_circadian/samples.tsv.gz")
    studies = {
        "gse108688_liver_circadian": ("~ diet * C(time) + sham", liver),
        "gse107011_pbmc": ("~ sham", None),
    }
    print("| Study | Genes with p < 0.01 | Runs with any call | Most calls in a run |\n|---|--:|--:|--:|")
    for name, (design, sheet) in studies.items():
        values = read(data / f"expression/{name}/expression.tsv.gz")
        sheet = pd.DataFrame(index=values.columns) if sheet is None else sheet
        shams = (rng.permutation(np.arange(len(sheet)) % 2) for _ in range(runs))
        tables = [
            wherefrom.compare(values, sheet.assign(sham=s), design=design, term="sham").differential for s in shams
        ]
        small, calls = np.mean([(t["p"] < 0.01).mean() for t in tables]), [t["called"].sum() for t in tables]
        print(f"| {name} | {small:.2%} | {np.count_nonzero(calls)} of {runs} | {max(calls)} |")


def spike_ranks(study: Path) -> None:
    spikes = read(study / "concentrations_pM.tsv").columns
    print(
        "\n| Values | Trend and robust | Spikes in the top 16 | Spikes called | Others called |\n|---|---|--:|--:|--:|"
    )
    for method in ("rma", "mas5"):
        for both in (False, True):
            files = study / f"ref/{method}.tsv.gz", study / "samples.tsv"
            called = wherefrom.compare(*files, trend=both, robust=both).differential["called"]
            spiked = called.index.isin(spikes)
            print(f"| {method} | {both} | {spiked[:16].sum()} | {called[spiked].sum()} | {called[~spiked].sum()} |")


def simulated_families(folder: Path, seed: int, *, copies: int) -> tuple[DesignResult, dict[str, str]]:
    truth = simulate_repeats(copies=copies, seed=seed)
    files = truth.write(folder)
    loci = wherefrom.loci(files["genome.fa.out"], families=files["families.tsv"])
    return wherefrom.design(loci, files["genome.fa"], seed=seed), truth.genome


def real_family(fasta: Path) -> tuple[DesignResult, dict[str, str]]:
    copies = {record.name: record.sequence for record in read_fasta(fasta)}
    targets = [(name, 0, len(sequence), name, "+") for name, sequence in copies.items()]
    return wherefrom.design(pd.DataFrame(targets, columns=["chrom", "start", "end", "name", "strand"]), fasta), copies


def tally_calls(
    folder: Path, array: DesignResult, genome: dict[str, str], each: int, both_ways: bool, seed: int
) -> np.ndarray:
    """Switched loci, then those found and the others called under each rule. `each` in a family are steady."""
    chosen = array.loci.query("probesets > 0").groupby("family").sample(3 * each, random_state=seed)["locus"].tolist()
    steady, first, second = (chosen[start::3] for start in range(3))
    expressed = {"A": steady + first, "B": steady + second} if both_ways else {"A": steady, "B": chosen}
    scans = simulate_hybridisation(array.tables()["order"], array.loci, genome, load_model(), expressed, seed=seed)
    cels, sheet = scans.write(folder)
    values = wherefrom.summarize(cels, layout=array.write(folder / "design", report=False), qc=False).expression
    tests = wherefrom.compare(values, sheet, scale="log2", normalize="none", annotation=array)
    table, switched = tests.differential.query("locus != '' and q <= 0.05"), {*first, *second}
    rules = table["locus"], table["locus"][table["log2_fold"].abs() >= 1], tests.loci.query("called").index
    counts = [len(part) for called in map(set, rules) for part in (called & switched, called - switched)]
    return np.array([len(switched), *counts])


def paralog_calls(data: Path) -> None:
    print(
        "\n| Array | Runs | Switched loci | q alone: found, false | With 2-fold | Default |\n|---|--:|--:|--:|--:|--:|"
    )
    hml2 = real_family(data / "design/herv/HML2_loci_hg38.fa.gz")
    studies = {
        "Real HML-2 copies, 6 switched on": (lambda *_: hml2, 3, False, 20),
        "60 simulated loci, 6 switched on": (partial(simulated_families, copies=20), 1, False, 20),
        "240 simulated loci, 12 on and 12 off": (partial(simulated_families, copies=80), 4, True, 5),
    }
    for study, (make_array, each, both_ways, runs) in studies.items():
        tally = np.zeros(7, int)
        for seed in range(100, 100 + runs):
            with tempfile.TemporaryDirectory() as scratch:
                tally += tally_calls(Path(scratch), *make_array(Path(scratch), seed), each, both_ways, seed)
        pairs = " | ".join(f"{found}, {false}" for found, false in tally[1:].reshape(-1, 2))
        print(f"| {study} | {runs} | {tally[0]} | {pairs} |")


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--accuracy", action="store_true", help="measure accuracy instead of speed")
    arguments = options.parse_args()
    if arguments.accuracy:
        null_calibration(arguments.data)
        spike_ranks(arguments.data / "arrays/u95a_spikein")
        paralog_calls(arguments.data)
        return
    large = arguments.large
    arrays = [(500_000, 30)] if large else [(12_000, 6), (120_000, 6), (55_000, 100)]
    counts = [(20_000, 500)] if large else [(20_000, 12), (20_000, 120)]
    print_header()
    with tempfile.TemporaryDirectory() as scratch:
        for sizes, are_counts in ((arrays, False), (counts, True)):
            for genes, samples in sizes:
                beside_limma(Path(scratch), genes, samples, are_counts)
        for probesets in () if large else (50_000, 500_000):
            titration(Path(scratch), probesets)


if __name__ == "__main__":
    main()
