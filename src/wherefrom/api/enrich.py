"""`enrich`: what the genes of each list have in common."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import pandas as pd

from wherefrom.core.errors import OptionError, counted
from wherefrom.core.expression import ExpressionSource, Scale
from wherefrom.core.options import as_list
from wherefrom.core.run import command
from wherefrom.enrichment.sets.analysis import SetRules, enrich_collections, strongest_depletion
from wherefrom.enrichment.timecourse import Timecourse, follow_set
from wherefrom.formats.files import PathLike
from wherefrom.formats.tables.table import TableSource, read_table
from wherefrom.inputs.gene_lists import GeneSource, load_lists, mapping_table
from wherefrom.inputs.set_collections import (
    SetSource,
    feature_sets,
    fetched_go,
    given_sets,
    labelled,
    load_go,
    within_namespaces,
)
from wherefrom.inputs.timed_expression import load_timed
from wherefrom.report.page import Page
from wherefrom.report.result import Result


class EnrichResult(Result):
    """`enrichment` has a row for every list and term tested; `identifiers` says what each listed id matched."""

    enrichment: pd.DataFrame
    identifiers: pd.DataFrame
    followed: Timecourse | None = None

    def tables(self) -> dict[str, pd.DataFrame]:
        if self.followed is None:
            return super().tables()
        return {**super().tables(), "timecourse": self.followed.by_time(), "timecourse_genes": self.followed.by_gene()}

    @property
    def answer(self) -> str:
        return f"{self._enriched()} {self._depleted()}".rstrip()

    def _named(self, row: pd.Series) -> str:
        where = f" in {'list ' * row['list'].isdigit()}{row['list']}" if self.summary["lists"] > 1 else ""
        return f"{row['name']}{where}"

    def _depleted(self) -> str:
        features = self.enrichment[self.enrichment["collection"].isin(self.summary["columns"])]
        if (best := strongest_depletion(features, self.summary["fdr"])) is None:
            return ""
        return (
            f"The most depleted is {self._named(best)} ({counted(best['hits'], 'gene')} where "
            f"{best['expected']:,.1f} were expected, q = {best['q_under']:.2g})."
        )

    def _enriched(self) -> str:
        called, lists, level = self.enrichment[self.enrichment["called"]], self.summary["lists"], self.summary["fdr"]
        if called.empty:
            tested = counted(self.summary["terms"], "set")
            return f"None of the {tested} tested is enriched at a false discovery rate of {level:g}."
        best = called.loc[called["p"].idxmin()]
        where = f" in {called['list'].nunique()} of {lists} lists" if lists > 1 else ""
        terms, depth = called["term"].nunique(), f" in the top {best['list_size']:,}" if "statistic" in best else ""
        return (
            f"{counted(terms, 'set')} {'is' if terms == 1 else 'are'} enriched{where} at a false discovery rate of "
            f"{level:g}. The strongest is {self._named(best)} "
            f"({counted(best['hits'], 'gene')}{depth}, {best['fold']:.3g} times the expected number, "
            f"q = {best['q']:.2g})."
        )

    def page(self) -> Page:
        from wherefrom.report.enrich import enrich_page

        return enrich_page(self.enrichment, self.followed, self.summary)


@command
def enrich(
    genes: GeneSource,
    *,
    sets: SetSource | Sequence[SetSource] | None = None,
    ontology: PathLike | None = None,
    annotations: TableSource | None = None,
    species: str | None = None,
    gene_table: TableSource | None = None,
    columns: Sequence[str] = (),
    ranked: bool = False,
    rank_by: str | None = None,
    top: int | None = None,
    background: GeneSource | None = None,
    universe: Literal["annotated", "all"] | None = None,
    mapping: TableSource | None = None,
    namespace: str | Sequence[str] = (),
    exclude_evidence: Sequence[str] = (),
    min_size: int = 5,
    max_size: int | None = None,
    method: Literal["hypergeometric", "ease"] = "hypergeometric",
    fdr: float = 0.05,
    expression: ExpressionSource | None = None,
    samples: TableSource | None = None,
    time: str | None = None,
    follow: str | None = None,
    scale: Scale | None = None,
    transcripts: TableSource | None = None,
    layer: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> EnrichResult:
    """Test gene lists against GO terms, GMT sets, or the values in the columns of a gene table.

    Args:
        genes: A file of ids, a list of ids, a series of scores, a dict of lists, or the result (or output folder)
            of `assign`, `cycle`, `cluster` or `compare`, whose tested genes become the background.
        sets: One or more GMT files, tables of gene and term, or dicts from each set's name to its genes.
        ontology: GO's OBO file.
        annotations: A GAF file for that ontology, or a table of genes and their GO ids.
        species: The genes' species. With no `sets` or `ontology`, the GO files that `fetch` cached are used.
        gene_table: A table of genes whose columns define sets.
        columns: Its columns to test; by default the chromosome and the biotype.
        ranked: Take `genes` as a ranking, best first, or as ids with scores.
        rank_by: The column to rank by: p-values and ranks upwards, anything else downwards.
        background: All the genes that were tested, or a result that tested them.
        mapping: A table that links the ids to the database's, or to orthologues.
        top: How far down a ranking a cut-off may lie.
        universe: Which genes of the background count: only the "annotated" ones, or "all".
        namespace: The GO namespaces to keep, such as "BP".
        exclude_evidence: GO evidence codes to leave out, such as "IEA".
        min_size: The fewest tested genes in a set.
        max_size: The most; by default 2,000 for GO and no limit otherwise.
        method: The test of a plain list. A ranking always gets the minimum-hypergeometric test.
        fdr: The false discovery rate, allowing for all the lists and collections of the run.
        expression: Genes × samples, to follow a set over time.
        follow: That set; by default the gene table's X chromosome.
        samples: A sample sheet with each sample's time; by default that of the result in `genes`.
        time: The sheet's column of times; by default one like time or age.
        scale: Of the expression values; by default from the format or from unambiguous values.
        transcripts: A transcript-to-gene table for the expression.
        layer: The layer of an h5ad file or AnnData to read, or "raw"; by default X.
        seed: Has no effect: nothing here is random.
        threads: By default, all cores.

    Returns:
        A result whose `enrichment` has a row for every list and set tested, best first.

    Example:
        >>> import wherefrom
        >>> from wherefrom.simulate.testis import simulate_testis
        >>> pure = simulate_testis(genes=500).pure
        >>> first = pure.iloc[:, 0]
        >>> sets = {"spermatogonial": pure.index[first > 1.2], "any": pure.index[::5]}
        >>> wherefrom.enrich(first, ranked=True, sets=sets).enrichment.query("called")["term"].tolist()
        ['spermatogonial']
    """
    rules = SetRules(min_size, max_size, universe, method, top, fdr)
    if follow and expression is None:
        raise OptionError("--follow needs --expression.")
    if (ontology is None) != (annotations is None):
        raise OptionError("GO needs both --ontology and --annotations.")
    if as_list(columns) and gene_table is None:
        raise OptionError("--column needs --gene-table.")
    lists = load_lists(genes, ranked, rank_by, top, background, mapping, species)
    collections = given_sets(sets, lists)
    if species and not collections and ontology is None:
        ontology, annotations = fetched_go(species, required=gene_table is None)
    if ontology is not None and annotations is not None:
        # A ranking's default universe is every gene that GO lists, even with no data.
        no_data = ["ND"] if universe == "annotated" or not lists.ranked else []
        collections.insert(0, load_go(ontology, annotations, [*as_list(exclude_evidence), *no_data], lists))
    elif as_list(exclude_evidence):
        raise OptionError("--exclude-evidence applies to GO annotations only.")
    if as_list(namespace):
        collections = within_namespaces(collections, as_list(namespace))
    if gene_table is not None:
        table = read_table(gene_table, name="the gene table")
        collections += feature_sets(table, as_list(columns), lists, required=not collections)
        lists = replace(lists, tables=[*lists.tables, mapping_table(table)])
    if not collections:
        raise OptionError("Give sets to test: --sets, --ontology with --annotations, --species or --gene-table.")
    timed = load_timed(expression, samples, time, genes, lists, scale=scale, transcripts=transcripts, layer=layer)
    by_label = labelled(collections)
    enrichment, identifiers = enrich_collections(lists, by_label, rules)
    followed = follow_set(timed, collections, follow, lists) if timed else None
    summary = {
        "lists": enrichment["list"].nunique(),
        "terms": len(enrichment.drop_duplicates(["collection", "term"])),
        "called": int(enrichment["called"].sum()),
        "groups": int((enrichment["group"] == enrichment["term"]).sum()),
        "has_background": bool(lists.background) or lists.ranked,
        "universe": enrichment.groupby("collection")["universe"].max().to_dict(),
        "matched_share": (identifiers["gene"] != "").groupby(identifiers["database"]).mean().to_dict(),
        "fdr": fdr,
        "go_release": collections[0].release,
        "method": "minimum hypergeometric" if lists.ranked else method,
        "top": top,
        "columns": [label for label, each in by_label.items() if each.column],
    }
    return EnrichResult(summary=summary, enrichment=enrichment, identifiers=identifiers, followed=followed)
