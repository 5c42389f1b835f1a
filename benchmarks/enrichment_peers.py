"""The peers' side of enrichment.py: JOB INPUT... OUTPUT. Each job imports only its own peer."""

import gzip
import sys
from pathlib import Path

import numpy as np
import pandas as pd


def read_sets(path: str) -> dict[str, list[str]]:
    with (gzip.open if path.endswith(".gz") else open)(path, "rt") as stream:
        return {cells[0]: cells[2:] for cells in (line.rstrip("\n").split("\t") for line in stream)}


def ranked(ranking: str, gmt: str, largest: str) -> pd.DataFrame:
    import xlmhglite

    sets = read_sets(gmt)
    annotated = set().union(*sets.values())
    places = {gene: at for at, gene in enumerate(g for g in pd.read_csv(ranking, sep="\t")["ID"] if g in annotated)}
    rows = []
    for term, genes in sets.items():
        hits = np.array(sorted(places[gene] for gene in genes if gene in places), np.uint16)
        if 5 <= len(hits) <= int(largest):
            rows.append((term, xlmhglite.get_xlmhg_test_result(len(places), hits, X=1, L=len(places)).pval))
    return pd.DataFrame(rows)


def read_lists(path: str) -> list[list[str]]:
    return pd.read_table(path, keep_default_na=False).groupby("list")["gene"].agg(list).tolist()


def listed(lists: str, tested: str, gmt: str) -> pd.DataFrame:
    import gseapy

    options = {"gene_sets": read_sets(gmt), "background": Path(tested).read_text().split(), "outdir": None}
    return pd.concat(gseapy.enrich(gene_list=genes, **options).results for genes in read_lists(lists))


def recovery(lists: str, path: str) -> pd.DataFrame:
    from ctxcore.genesig import GeneSignature
    from ctxcore.recovery import leading_edge, recovery
    from ctxcore.rnkdb import FeatherRankingDatabase

    database, tables = FeatherRankingDatabase(path, "database"), []
    for genes in read_lists(lists):
        ranks = database.load(GeneSignature(name="list", gene2weight=genes))
        curves, auc = recovery(ranks, database.total_genes, np.ones(ranks.shape[1]), 5000, 0.03)
        nes, threshold = (auc - auc.mean()) / auc.std(), curves.mean(axis=0) + 2 * curves.std(axis=0)
        values, names = ranks.to_numpy(), ranks.columns.to_numpy()
        edges = [leading_edge(curves[m], threshold, values[m], names) if nes[m] >= 3 else "" for m in range(len(nes))]
        tables.append(pd.DataFrame({"auc": auc, "nes": nes, "edge": edges}, ranks.index))
    return pd.concat(tables)


if __name__ == "__main__":
    job, *inputs, output = sys.argv[1:]
    {"ranked": ranked, "listed": listed, "recovery": recovery}[job](*inputs).to_csv(output, sep="\t")
