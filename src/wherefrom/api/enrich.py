"""`enrich`: what the genes of each list have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from wherefrom.core.errors import OptionError, counted
from wherefrom.core.expression import Scale
from wherefrom.core.run import recording
from wherefrom.enrichment.sets.collections import enrich_collections, strongest_depletion
from wherefrom.enrichment.sets.overlap import SetRules
from wherefrom.enrichment.timecourse import Timecourse, follow_set
from wherefrom.formats.files import PathLike
from wherefrom.formats.tables.expression import ExpressionSource
from wherefrom.formats.tables.table import TableSource
from wherefrom.inputs.gene_lists import ListOptions, Query, load_query, match_query
from wherefrom.inputs.gene_sources import GeneSource
from wherefrom.inputs.set_collections import SetSource, SetSources, load_collections
from wherefrom.inputs.timed_expression import ExpressionOptions, load_timed
from wherefrom.report.page import Page
from wherefrom.report.result import Result


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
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
    with recording("enrich", locals()) as run:
        if method not in ("hypergeometric", "ease") or universe not in (None, "annotated", "all"):
            raise OptionError("The method is hypergeometric or ease, and the universe is annotated or all.")
        if follow and expression is None:
            raise OptionError("--follow needs --expression.")
        annotated_only = None if universe is None else universe == "annotated"
        rules = SetRules(min_size, max_size, annotated_only, method == "ease", top, fdr)
        sources = SetSources(
            sets, ontology, annotations, species, gene_table, columns, namespace, exclude_evidence, bool(annotated_only)
        )
        measured = ExpressionOptions(expression, samples, time, scale, transcripts, layer)

        query = load_query(genes, ListOptions(ranked, rank_by, top, background, mapping, species))
        collections, query, release = load_collections(sources, query)
        catalogues = {each.catalogue.source: each.catalogue for each in collections}
        matches, tables = zip(*(match_query(query, catalogue) for catalogue in catalogues.values()), strict=True)
        identifiers = pd.concat(tables, ignore_index=True)
        enrichment = enrich_collections(query.lists, collections, dict(zip(catalogues, matches, strict=True)), rules)
        timed = load_timed(measured, query)
        followed = follow_set(timed, collections, follow, query.lists.background, query.species) if timed else None
        summary = _summary(enrichment, identifiers, query) | {"fdr": fdr, "go_release": release}
        summary |= {"method": "minimum hypergeometric" if query.lists.ranked else method, "top": top}
        summary["columns"] = [each.label for each in collections if each.kind == "column"]
    return EnrichResult(run=run, summary=summary, enrichment=enrichment, identifiers=identifiers, followed=followed)


def _summary(enrichment: pd.DataFrame, identifiers: pd.DataFrame, query: Query) -> dict[str, Any]:
    called = enrichment[enrichment["called"]]
    return {
        "lists": enrichment["list"].nunique(),
        "terms": len(enrichment.drop_duplicates(["collection", "term"])),
        "called": len(called),
        "groups": int((called["group"] == called["term"]).sum()),
        "has_background": bool(query.lists.background) or query.lists.ranked,
        "universe": enrichment.groupby("collection")["universe"].max().to_dict(),
        "matched_share": (identifiers["gene"] != "").groupby(identifiers["database"]).mean().to_dict(),
    }
