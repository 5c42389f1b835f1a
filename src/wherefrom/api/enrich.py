"""`enrich`: what the genes of each list have in common."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from wherefrom.api.gene_lists import (
    GeneSource,
    Query,
    TimedExpression,
    load_query,
    load_timed,
    mapping_table,
    match_query,
)
from wherefrom.api.result import Result
from wherefrom.api.set_collections import load_collections, match_column_sets
from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.expression import Scale
from wherefrom.core.gene_sets import GeneSets
from wherefrom.core.run import note, recording
from wherefrom.enrichment.identifiers import match_ids
from wherefrom.enrichment.overlap import Rules, enrich_lists, fold_redundant
from wherefrom.enrichment.timecourse import Timecourse, mean_by_time
from wherefrom.formats.expression import ExpressionSource
from wherefrom.formats.files import PathLike, plain_name
from wherefrom.formats.tables import TableSource, read_table

if TYPE_CHECKING:
    from wherefrom.report.page import Page

# Beyond this a GO term ("binding", "cellular process") says little but that a gene is well studied.
LARGEST_GO_TERM = 2000


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Enrichment(Result):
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
        table = self.enrichment
        features = table[table["collection"].isin(self.summary["columns"])]
        if "q_under" not in table or not (features["q_under"] <= self.summary["fdr"]).any():
            return self._enriched()
        rare = features.loc[features["p_under"].idxmin()]
        where = f" in {rare['list']}" if self.summary["lists"] > 1 else ""
        return f"{self._enriched()} The most depleted is {rare['name']}{where} (q = {rare['q_under']:.2g})."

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
            f"{level:g}. The strongest is {best['name']}{' in ' + best['list'] if lists > 1 else ''} "
            f"({counted(best['hits'], 'gene')}{depth}, {best['fold']:.3g} times the expected number, "
            f"q = {best['q']:.2g})."
        )

    def page(self) -> Page:
        from wherefrom.report.enrich import enrich_page

        return enrich_page(self.enrichment, self.followed, self.summary)


def enrich(
    genes: GeneSource,
    *,
    sets: PathLike | Sequence[PathLike] | None = None,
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
    test: Literal["hypergeometric", "ease"] = "hypergeometric",
    fdr: float = 0.05,
    expression: ExpressionSource | None = None,
    samples: TableSource | None = None,
    time: str | None = None,
    follow: str | None = None,
    scale: Scale | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Enrichment:
    """Test gene lists against GO terms, GMT sets, or the values in the columns of a gene table.

    `genes` is a file, a list of ids, a series of scores, a dict of lists, or the result (or output folder) of
    `assign`, `cycle`, `cluster` or `compare`, whose tested genes become the background. `species` alone uses the
    GO files that `fetch` cached. With `expression`, the set named by `follow` (by default the X chromosome) is
    followed over the times in the sample sheet. docs/enrich.md describes every option.
    """
    with recording("enrich", locals()) as run:
        query = load_query(
            genes, background=background, ranked=ranked, rank_by=rank_by, mapping=mapping, species=species
        )
        annotated_only = None if universe is None else universe == "annotated"
        rules = Rules(min_size, max_size, annotated_only, test == "ease", top, fdr)
        _check_options(rules, query.lists.ranked, test, universe)
        if expression is None and (samples is not None or time or follow):
            raise OptionError("--samples, --time and --follow need --expression.")
        table = None if gene_table is None else read_table(gene_table, name="the gene table")
        collections, release = load_collections(
            sets, ontology, annotations, species, namespace, exclude_evidence, table is not None
        )
        if table is not None:
            collections += match_column_sets(table, columns, query, required=not collections)
            query = replace(query, tables=[*query.tables, mapping_table(table)])
        elif columns:
            raise OptionError("--column needs --gene-table.")
        enrichment, identifiers = _test(query, collections, rules)
        followed = None
        if expression is not None:
            followed = _follow(load_timed(expression, samples, query, time, scale), query, collections, follow)
        summary = _summary(enrichment, identifiers, query) | {"fdr": fdr, "go_release": release}
        summary |= {"test": "minimum hypergeometric" if query.lists.ranked else test, "top": top}
        summary["columns"] = [_label(sets) for sets in collections if sets.kind == "column"]
    return Enrichment(run=run, summary=summary, enrichment=enrichment, identifiers=identifiers, followed=followed)


def _check_options(rules: Rules, ranked: bool, test: str, universe: str | None) -> None:
    if test not in ("hypergeometric", "ease") or universe not in (None, "annotated", "all"):
        raise OptionError("The test is hypergeometric or ease, and the universe is annotated or all.")
    if not 0 < rules.fdr < 1:
        raise OptionError("--fdr must lie between 0 and 1.")
    if rules.min_size < 1 or (rules.max_size is not None and rules.max_size < rules.min_size):
        raise OptionError("--min-size must be at least 1, and no more than --max-size.")
    if ranked and rules.ease:
        raise OptionError("EASE tests plain lists. A ranked list gets the minimum-hypergeometric test.")
    if rules.top is not None and (not ranked or rules.top < 1):
        raise OptionError("--top needs a ranked list, and must be at least 1.")


def _test(query: Query, collections: list[GeneSets], rules: Rules) -> tuple[pd.DataFrame, pd.DataFrame]:
    if not query.lists.background and not query.lists.ranked:
        note("No --background was given, so the lists are compared with every annotated gene, expressed or not.")
    matched = {sets.catalogue.source: sets.catalogue for sets in collections}
    matches = {source: match_query(query, catalogue) for source, catalogue in matched.items()}
    tables, labels = [], list(map(_label, collections))
    for sets, label in zip(collections, labels, strict=True):
        own = replace(rules, max_size=rules.max_size or LARGEST_GO_TERM) if sets.is_go else rules
        table = enrich_lists(query.lists, matches[sets.catalogue.source][0], sets, own)
        group = table["term"].where(table["called"], "")
        for _, rows in table[table["called"] & (sets.kind != "column")].groupby("list"):
            group[rows.index] = fold_redundant(rows)
        is_unclear = sets.kind == "sets" and labels.count(label) > 1
        table.insert(3, "collection", sets.catalogue.source if is_unclear else label)
        table.insert(table.shape[1] - 1, "group", group)
        tables.append(table)
    enrichment = pd.concat(tables, ignore_index=True)
    order = np.lexsort((enrichment["p"], pd.Index(list(query.lists.lists)).get_indexer(enrichment["list"])))
    identifiers = pd.concat([table for _, table in matches.values()], ignore_index=True)
    return enrichment.iloc[order].reset_index(drop=True), identifiers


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
