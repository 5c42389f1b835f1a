"""`enrich`: what the genes of each list have in common."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.expression import Scale
from wherefrom.core.gene_sets import GeneSets
from wherefrom.core.run import note, recording
from wherefrom.enrichment.folding import fold_terms
from wherefrom.enrichment.identifiers import match_ids
from wherefrom.enrichment.sets.overlap import Rules, call_sets, enrich_lists
from wherefrom.enrichment.timecourse import Timecourse, mean_by_time
from wherefrom.formats.files import PathLike, plain_name
from wherefrom.formats.tables.expression import ExpressionSource
from wherefrom.formats.tables.table import TableSource, read_table
from wherefrom.inputs.gene_lists import Query, check_top, load_query, mapping_table, match_query
from wherefrom.inputs.gene_sources import GeneSource
from wherefrom.inputs.set_collections import SetSource, load_collections, match_column_sets
from wherefrom.inputs.timed_expression import TimedExpression, load_timed
from wherefrom.report.result import Result

if TYPE_CHECKING:
    from wherefrom.report.page import Page

# Beyond this a GO term ("binding", "cellular process") says little but that a gene is well studied.
LARGEST_GO_TERM = 2000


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
        if "q_under" not in features:
            return ""
        # A list that is full of one chromosome is short of the others, which is no second finding.
        excess = features.groupby(["list", "collection"])["p"].transform("min")
        rare = features[(features["q_under"] <= self.summary["fdr"]) & (features["p_under"] < excess)]
        if rare.empty:
            return ""
        best = rare.loc[rare["p_under"].idxmin()]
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
    annotations: PathLike | None = None,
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
        sets: One or more GMT files, or dicts from each set's name to its genes.
        ontology: GO's OBO file.
        annotations: A GAF file for that ontology.
        species: The genes' species. With no `sets` or `ontology`, the GO files that `fetch` cached are used.
        gene_table: A table of genes whose columns define sets.
        columns: Its columns to test; by default the chromosome and the biotype.
        ranked: Take `genes` as a ranking, best first, or as ids with scores.
        rank_by: The column to rank by: p and q upwards, anything else downwards.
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
    """
    with recording("enrich", locals()) as run:
        _check_options(run.options)
        query = load_query(
            genes, background=background, ranked=ranked, rank_by=rank_by, mapping=mapping, species=species
        )
        if query.lists.ranked and method == "ease":
            raise OptionError("EASE tests plain lists. A ranked list gets the minimum-hypergeometric test.")
        check_top(top, query)
        annotated_only = None if universe is None else universe == "annotated"
        rules = Rules(min_size, max_size, annotated_only, method == "ease", top, fdr)
        table = None if gene_table is None else read_table(gene_table, name="the gene table")
        collections, release = load_collections(
            sets, ontology, annotations, species, namespace, exclude_evidence, table is not None
        )
        if table is not None:
            collections += match_column_sets(table, columns, query, required=not collections)
            query = replace(query, tables=[*query.tables, mapping_table(table)])
        enrichment, identifiers = _test(query, collections, rules)
        followed = None
        if expression is not None:
            timed = load_timed(expression, samples, query, time=time, scale=scale, transcripts=transcripts, layer=layer)
            followed = _follow(timed, query, collections, follow)
        summary = _summary(enrichment, identifiers, query) | {"fdr": fdr, "go_release": release}
        summary |= {"method": "minimum hypergeometric" if query.lists.ranked else method, "top": top}
        summary["columns"] = [_label(sets) for sets in collections if sets.kind == "column"]
    return EnrichResult(run=run, summary=summary, enrichment=enrichment, identifiers=identifiers, followed=followed)


def _check_options(options: Mapping[str, Any]) -> None:
    if options["method"] not in ("hypergeometric", "ease") or options["universe"] not in (None, "annotated", "all"):
        raise OptionError("The method is hypergeometric or ease, and the universe is annotated or all.")
    if not 0 < options["fdr"] < 1:
        raise OptionError("--fdr must lie between 0 and 1.")
    if options["min_size"] < 1 or (options["max_size"] is not None and options["max_size"] < options["min_size"]):
        raise OptionError("--min-size must be at least 1, and no more than --max-size.")
    if options["columns"] and not options["gene_table"]:
        raise OptionError("--column needs --gene-table.")
    if not options["expression"] and any(
        options[name] for name in ("samples", "time", "follow", "transcripts", "layer")
    ):
        raise OptionError("--samples, --time, --follow, --transcripts and --layer need --expression.")


def _test(query: Query, collections: list[GeneSets], rules: Rules) -> tuple[pd.DataFrame, pd.DataFrame]:
    if not query.lists.background and not query.lists.ranked:
        note("No --background was given, so the lists are compared with every annotated gene, expressed or not.")
    matched = {sets.catalogue.source: sets.catalogue for sets in collections}
    matches = {source: match_query(query, catalogue) for source, catalogue in matched.items()}
    tables, labels = [], list(map(_label, collections))
    for sets, label in zip(collections, labels, strict=True):
        own = replace(rules, max_size=rules.max_size or LARGEST_GO_TERM) if sets.is_go else rules
        table = enrich_lists(query.lists, matches[sets.catalogue.source][0], sets, own)
        is_unclear = sets.kind == "sets" and labels.count(label) > 1
        table.insert(3, "collection", sets.catalogue.source if is_unclear else label)
        tables.append(table)
    features = [label for sets, label in zip(collections, labels, strict=True) if sets.kind == "column"]
    enrichment = call_sets(pd.concat(tables, ignore_index=True), rules.fdr, both_tails=features)
    enrichment.insert(enrichment.shape[1] - 1, "group", _groups(enrichment, features))
    order = np.lexsort((enrichment["p"], pd.Index(list(query.lists.lists)).get_indexer(enrichment["list"])))
    identifiers = pd.concat([table for _, table in matches.values()], ignore_index=True)
    return enrichment.iloc[order].reset_index(drop=True), identifiers


def _groups(enrichment: pd.DataFrame, features: list[str]) -> pd.Series:
    """The term that each call is folded under. The values of a gene table's column stand alone."""
    group = enrichment["term"].where(enrichment["called"], "")
    foldable = enrichment[enrichment["called"] & ~enrichment["collection"].isin(features)]
    for _, rows in foldable.groupby(["list", "collection"]):
        group[rows.index] = fold_terms(dict(zip(rows["term"], rows["genes"].str.split(","), strict=True)))
    return group


def _label(sets: GeneSets) -> str:
    if sets.kind == "column":
        return str(sets.terms["namespace"].iloc[0])
    return "GO" if sets.kind == "ontology" else Path(plain_name(sets.catalogue.source)).stem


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


def _follow(timed: TimedExpression, query: Query, collections: list[GeneSets], wanted: str | None) -> Timecourse:
    if timed.times is None:
        raise InputError(
            "Following a set over time needs two or more times. Give --samples with a column named time or age, "
            "or name the column with --time."
        )
    sets, row = _find_term(collections, wanted)
    means = mean_by_time(timed.values, timed.times).dropna().rename_axis(columns=timed.times.name)
    matches = match_ids(means.index.tolist(), sets.catalogue, timed.tables, query.species)
    tested = set(map(matches.gene, query.lists.background or means.index))
    usable = [matches.gene(name) in tested and (name in matches.known or sets.kind != "column") for name in means.index]
    # Genes that never reach 1 TPM or CPM would pile up at no change and hide the others.
    values = means.to_numpy()
    means = means[np.array(usable) & (np.ptp(values, axis=1) > 0) & ((values.max(axis=1) >= 1) | (values.min() < 0))]
    members = {sets.catalogue.genes[gene] for gene in sets.gene_rows[sets.term_rows == row]}
    inside = np.array([matches.gene(name) in members for name in means.index], dtype=bool)
    name = sets.terms["name"].iloc[row]
    if inside.all() or not inside.any():
        raise InputError(f"The expression table needs genes both in and outside {name} to compare them.")
    note(f"Followed {counted(int(inside.sum()), 'expressed gene')} of {name}, against {(~inside).sum():,} others.")
    return Timecourse(name, means, inside)


def _find_term(collections: list[GeneSets], wanted: str | None) -> tuple[GeneSets, int]:
    for sets in collections:
        terms, names = sets.terms["term"].str.lower(), sets.terms["name"].str.lower()
        found = (
            (terms == wanted.lower()) | (names == wanted.lower())
            if wanted
            else terms.str.fullmatch(r"(chr|seq)[^=]*=(chr)?x")
        )
        if found.any():
            return sets, int(found.to_numpy().argmax())
    cause = f"There is no set named {wanted}." if wanted else "No set is the X chromosome."
    raise InputError(
        f"{cause} Give --follow a set to plot over time, such as {listing(collections[-1].terms['term'][:2])}."
    )
