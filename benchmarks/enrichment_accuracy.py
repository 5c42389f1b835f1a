"""How often `regulators` finds a motif planted in real fly promoters, and how often both commands call random lists."""

from pathlib import Path

import numpy as np
import pandas as pd
from timing import parser

import wherefrom
from wherefrom.core.sequences import encode
from wherefrom.enrichment.lists import GeneLists
from wherefrom.enrichment.regulators.promoters import rank_promoters
from wherefrom.enrichment.regulators.recovery import recover
from wherefrom.enrichment.sets.analysis import SetRules, enrich_collections
from wherefrom.formats.fasta import read_fasta
from wherefrom.formats.genes.motifs import read_jaspar
from wherefrom.formats.genes.term_tables import column_sets
from wherefrom.formats.tables.table import read_table
from wherefrom.inputs.set_collections import load_go
from wherefrom.simulate.annotation import plant_sites
from wherefrom.stats.fdr import benjamini_hochberg


def report_null(label: str, p: np.ndarray, nes: np.ndarray | None = None) -> None:
    """`p` and `nes` are lists × tests."""
    called = np.mean([benjamini_hochberg(row).min() <= 0.05 for row in p])
    paper = "" if nes is None else f"{(nes.max(axis=1) >= 4).mean():.1%}"
    print(f"| {label} | {len(p)} | {(p <= 0.01).mean():.2%} | {(p <= 0.001).mean():.3%} | {called:.1%} | {paper} |")


def fly(data: Path, rng: np.random.Generator) -> None:
    promoters = [encode(record.letters).copy() for record in read_fasta(data / "motifs/dm3_upstream500.fa.gz")]
    motifs, _ = read_jaspar(data / "motifs/JASPAR2024_CORE_insects.jaspar.gz")
    total, ranks = len(promoters), rank_promoters(promoters, motifs, seed=0)
    by_gc = np.argsort([np.isin(promoter, (1, 2)).mean() for promoter in promoters])
    for label, pool, size in (
        ("20", by_gc, 20),
        ("200", by_gc, 200),
        ("2,000", by_gc, 2000),
        ("200 GC-rich", by_gc[-total // 5 :], 200),
    ):
        found = [recover(ranks[rng.choice(pool, size, replace=False)], total) for _ in range(500)]
        report_null(
            f"regulators, {label} fly genes",
            *(np.array([getattr(one, name) for one in found]) for name in ("p", "nes")),
        )

    chosen, lists = rng.choice(len(motifs), 100, replace=False), rng.permutation(total)[:10_000].reshape(100, 100)
    counts = list(motifs.values())
    for motif, genes in zip(chosen, lists, strict=True):
        plant_sites([promoters[gene] for gene in genes[:50]], counts[motif], rng)
    ranks = rank_promoters(promoters, motifs, seed=0)
    rows = []
    for motif, genes in zip(chosen, lists, strict=True):
        found = recover(ranks[genes], total)
        shares = (counts[motif] + 0.25) / (counts[motif] + 0.25).sum(axis=1, keepdims=True)
        place, q = (found.auc > found.auc[motif]).sum(), benjamini_hochberg(found.p.to_numpy())[motif]
        rows.append(((shares * np.log2(4 * shares)).sum(), place == 0, place < 5, q <= 0.05, found.nes[motif] >= 4))
    table = pd.DataFrame(rows, columns=["bits", "first", "in top 5", "q ≤ 0.05", "NES ≥ 4"])
    print(f"\nOne site in 50 of 100 genes, among {total:,} promoters and {len(motifs)} motifs:")
    groups = table.groupby(pd.cut(table.pop("bits"), [0, 9, 12, 99]), observed=True)
    print(groups.sum().assign(motifs=groups.size()).to_string())


def human(data: Path, rng: np.random.Generator) -> None:
    genes = pd.read_csv(data / "mhg/human_foxa2ko.rnk", sep="\t")["ID"].to_numpy()
    go = {
        "ontology": data / "go/go-basic_2022-07-01.export.obo.gz",
        "annotations": data / "go/human_2022-09.export.gaf.gz",
    }
    lists = {str(number): rng.choice(genes, 300, replace=False) for number in range(100)}
    table = wherefrom.enrich(lists, background=genes, max_size=500, **go).enrichment
    report_null("enrich, 300 human genes", table["p"].to_numpy().reshape(len(lists), -1))
    lists = {str(number): rng.permutation(genes) for number in range(40)}
    table = wherefrom.enrich(lists, ranked=True, max_size=500, **go).enrichment
    report_null("enrich, shuffled human ranking", table["p"].to_numpy().reshape(len(lists), -1))


def whole_runs(data: Path, rng: np.random.Generator) -> None:
    """Twelve random lists a run, against GO, chromosomes and biotypes, with depletion for the last two."""
    genes = pd.read_csv(data / "mhg/human_foxa2ko.rnk", sep="\t")["ID"].to_numpy()
    files = data / "go/go-basic_2022-07-01.export.obo.gz", data / "go/human_2022-09.export.gaf.gz"
    go = load_go(*files, [], GeneLists({}))
    features = read_table(data / "genes/annotables_grch38.tsv.gz")
    collections = {"GO": go} | {column: column_sets(features, "symbol", column) for column in ("chr", "biotype")}
    runs, noisy = 100, []
    for _ in range(runs):
        drawn = {str(number): pd.Series(0.0, rng.choice(genes, 300, replace=False)) for number in range(12)}
        table, _ = enrich_collections(GeneLists(drawn, list(genes)), collections, SetRules())
        depleted = (table["q_under"] <= 0.05) & (table["collection"] != "GO")
        noisy.append([(table["q_within"] <= 0.05).any(), (table["called"] | depleted).any()])
    within, across = np.sum(noisy, axis=0)
    print(f"\nOf {runs} runs of 12 random lists, {within} have a q_within ≤ 0.05, and {across} a call or a depletion.")


if __name__ == "__main__":
    folder, generator = parser(__doc__).parse_args().data / "enrichment", np.random.default_rng(0)
    print("| Random lists | Lists | p ≤ 0.01 | p ≤ 0.001 | With a call | With NES ≥ 4 |\n|---|--:|--:|--:|--:|--:|")
    human(folder, generator)
    fly(folder, np.random.default_rng(0))
    whole_runs(folder, np.random.default_rng(0))
