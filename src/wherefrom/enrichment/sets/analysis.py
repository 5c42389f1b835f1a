"""Testing a run's lists against its collections of sets, and gathering the findings in one table."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.gene_sets import Catalogue, GeneSets
from wherefrom.core.run import left_out, note
from wherefrom.core.types import Floats
from wherefrom.enrichment.calls import across_families, fold, refuse_too_many_tests, within_families
from wherefrom.enrichment.hypergeometric import ease_score, lower_tail, ranked_test, upper_tail
from wherefrom.enrichment.lists import GeneLists, match_lists

# Beyond this a GO term ("binding", "cellular process") says little but that a gene is well studied.
LARGEST_GO_TERM = 2000
# The genes behind a term are spelled out only where anyone would look, or the table would run to gigabytes.
LISTED_UP_TO_P = 0.05
# With this many sets, to be in any of them mostly means that a gene is well studied.
BROAD_COLLECTION = 50
_COLUMNS = ["term", "name", "list", "collection", "namespace", "p", "q", "q_within", "q_annotated", "called", "fold",
            "hits", "expected", "list_size", "set_size", "universe", "ease", "p_under", "q_under", "statistic",
            "group", "genes"]  # fmt: skip


@dataclass(frozen=True)
class SetRules:
    min_size: int = 5
    max_size: int | None = None
    universe: str | None = None  # by default "annotated" for ranked lists, and "all" within a background
    method: str = "hypergeometric"
    top: int | None = None
    fdr: float = 0.05

    def __post_init__(self) -> None:
        if self.max_size is not None and self.max_size < self.min_size:
            raise OptionError("--min-size must be no more than --max-size.")


def enrich_collections(
    lists: GeneLists, collections: Mapping[str, GeneSets], rules: SetRules
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each list and set, best first within a list; and what each listed id matched."""
    if lists.ranked and rules.method == "ease":
        raise OptionError("EASE tests plain lists. A ranked list gets the minimum-hypergeometric test.")
    catalogues = {sets.catalogue.source: sets.catalogue for sets in collections.values()}
    matched = {source: match_lists(lists, catalogue) for source, catalogue in catalogues.items()}
    if not lists.background and not lists.ranked:
        note("No --background was given, so the lists are compared with every annotated gene, expressed or not.")
    tests = (score_sets(matched[sets.catalogue.source][0], sets, rules, label) for label, sets in collections.items())
    features = [label for label, sets in collections.items() if sets.column]
    table = call_sets(pd.concat(tests, ignore_index=True), rules.fdr, both_tails=features)
    # The values of a gene table's column are not folded.
    table["group"] = table["term"].where(table["called"], "")
    for _, rows in table[table["called"] & ~table["collection"].isin(features)].groupby(["list", "collection"]):
        table.loc[rows.index, "group"] = fold(dict(zip(rows["term"], rows["genes"].str.split(","), strict=True)))
    order = np.lexsort((table["p"], pd.Index(list(lists.lists)).get_indexer(table["list"])))
    identifiers = pd.concat([own for _, own in matched.values()], ignore_index=True)
    return table.loc[order, [column for column in _COLUMNS if column in table]].reset_index(drop=True), identifiers


def score_sets(lists: GeneLists, sets: GeneSets, rules: SetRules, label: str) -> pd.DataFrame:
    """A row of counts and p-values for each matched list and term, best first within a list."""
    if not rules.max_size and (sets.release is not None or sets.terms["term"].str.startswith("GO:").all()):
        rules = replace(rules, max_size=max(LARGEST_GO_TERM, rules.min_size))
    annotated, background = pd.Index(sets.catalogue.genes, dtype=object), pd.Index(lists.background or (), dtype=object)
    # A gene table speaks of all its genes: an empty cell says that the gene is not in the set.
    annotated = annotated if sets.column else annotated[np.bincount(sets.gene_rows, minlength=len(annotated)) > 0]
    # One that describes most genes says nothing of the rest; one that lists a few says that the rest are out.
    describes_most = sets.column and 2 * background.isin(annotated).sum() > len(background)
    annotated_only = rules.universe == "annotated" if rules.universe else lists.ranked or describes_most
    is_broad = not sets.column and len(sets.terms) >= BROAD_COLLECTION
    tables, previous = [], None
    for name, order in lists.lists.items():
        universe = background if lists.background else order.index if lists.ranked else annotated
        universe = universe[universe.isin(annotated)] if annotated_only else universe
        if not universe.equals(previous):
            tested, previous = _within(sets, universe, rules), universe
            refuse_too_many_tests(len(lists.lists), len(tested.terms), "sets")
        places = order.reindex(universe).to_numpy(dtype=float, na_value=np.inf)
        chosen = np.isfinite(places)
        if not chosen.any():
            note(f"No gene of the list {name} is among those tested for {sets.catalogue.source}.")
            continue
        if not lists.ranked and chosen.all():
            raise InputError(
                f"The list {name} holds every gene of its background, so nothing can stand out. "
                "Give --ranked if it is a ranking, or else --background with all the genes that were tested."
            )
        table = _score_list(places, tested, rules, lists.ranked).assign(list=name, collection=label)
        if is_broad and lists.background and not lists.ranked and not rules.universe:
            among, test = chosen[universe.isin(annotated)], ease_score if rules.method == "ease" else upper_tail
            table["p_annotated"] = test(table["hits"], len(among), table["set_size"], int(among.sum()))
        tables.append(table.sort_values("p", kind="stable"))
    if not tables:
        raise InputError(f"No listed gene ({listing(lists.listed(), 3)}) is in {sets.catalogue.source}.")
    return pd.concat(tables, ignore_index=True)


def _within(sets: GeneSets, universe: pd.Index, rules: SetRules) -> GeneSets:
    """The sets that can be tested within a universe, which becomes their catalogue. Their terms gain a set_size."""
    rows = universe.get_indexer(pd.Index(sets.catalogue.genes, dtype=object))[sets.gene_rows]
    source, term_rows = sets.catalogue.source, sets.term_rows[rows >= 0]
    sizes = np.bincount(term_rows, minlength=len(sets.terms))
    largest = min(rules.max_size or len(universe), len(universe))
    kept = (sizes >= rules.min_size) & (sizes <= largest)
    if not kept.any():
        raise InputError(
            f"No set of {source} has {rules.min_size:,} to {largest:,} of the {len(universe):,} genes tested; "
            f"they have {min(sizes, default=0)} to {max(sizes, default=0)}. Change --min-size or --max-size."
        )
    if sizes[kept].min() == len(universe):
        raise InputError(
            f"The sets of {source} hold all {len(universe):,} genes that they can be compared with. "
            "Give --background with the genes that were tested, or --universe all for a ranked list."
        )
    if len(outside := sets.terms["name"][~kept & (sizes > 0)]):
        limits = f"fewer than {rules.min_size}" + (f" or more than {rules.max_size:,}" if rules.max_size else "")
        what = f"the column {sets.column}" if sets.column else source
        note(f"Left out {counted(len(outside), 'set')} of {what} with {limits} of the genes tested.")
        left_out(outside, f"a set with {limits} of the genes tested")
    terms = sets.terms.assign(set_size=sizes, universe=len(universe))
    return GeneSets(Catalogue(source, universe.tolist()), terms, term_rows, rows[rows >= 0]).only(kept)


def _score_list(places: Floats, sets: GeneSets, rules: SetRules, ranked: bool) -> pd.DataFrame:
    """`places` has each gene's place in the list, and is infinite for the other genes of the universe."""
    sizes, total = sets.terms["set_size"].to_numpy(), len(places)
    starts = np.cumsum(sizes) - sizes
    if ranked:
        table = ranked_test(places, sets.gene_rows, sizes, rules.top)
    else:
        chosen = np.isfinite(places)
        hits, drawn = np.add.reduceat(chosen[sets.gene_rows], starts, dtype=np.int64), int(chosen.sum())
        ease, under = ease_score(hits, total, sizes, drawn), lower_tail(hits, total, sizes, drawn)
        p = ease if rules.method == "ease" else upper_tail(hits, total, sizes, drawn)
        table = pd.DataFrame({"p": p, "hits": hits, "list_size": drawn, "ease": ease, "p_under": under})
    names, genes = np.array(sets.catalogue.genes, dtype=object), np.full(len(table), "", dtype=object)
    for row, count in table["hits"][table["p"] <= max(rules.fdr, LISTED_UP_TO_P)].items():
        members = sets.gene_rows[starts[row] : starts[row] + sizes[row]]
        genes[row] = ",".join(names[members[np.argsort(places[members], kind="stable")[:count]]])
    expected = table["list_size"] * sizes / total
    table = table.assign(expected=expected, fold=table["hits"] / expected, genes=genes)
    return sets.terms.reset_index(drop=True).join(table)


def call_sets(tests: pd.DataFrame, fdr: float, both_tails: Collection[str] = ()) -> pd.DataFrame:
    """Add q-values and calls to all the tests of a run. Each list in each collection is a family of tests.

    In the collections named by `both_tails` a depletion is a finding too, so that tail is a family of the run.
    """
    family = tests.groupby(["list", "collection"], sort=False).ngroup().to_numpy()
    p, under = tests["p"].to_numpy(), tests.get("p_under", tests["p"]).to_numpy()
    reported = tests["collection"].isin(both_tails).to_numpy() & ("p_under" in tests)
    families = np.append(family, family[reported] + family.max() + 1)
    q, q_reported = np.split(across_families(np.append(p, under[reported]), families), [len(p)])
    table = tests.assign(q=q, q_within=within_families(p, family), called=q <= fdr)
    if "p_annotated" in tests:
        stricter = across_families(np.append(tests["p_annotated"].fillna(tests["p"]), under[reported]), families)
        table["q_annotated"] = np.where(tests["p_annotated"].isna(), np.nan, stricter[: len(p)])
        if (unconfirmed := table["called"] & (table["q_annotated"] > fdr)).any():
            note(
                f"Did not call {counted(int(unconfirmed.sum()), 'finding')} that vanished when only annotated genes "
                "were compared (q_annotated): a list of well-studied genes is rich in every set."
            )
        table["called"] &= ~unconfirmed
    if "p_under" in table:
        table["q_under"] = across_families(under, family)
        table.loc[reported, "q_under"] = q_reported
    return table


def strongest_depletion(features: pd.DataFrame, fdr: float) -> pd.Series | None:
    """A list that is full of one chromosome is short of the others, which is no second finding."""
    if "q_under" not in features:
        return None
    excess = features.groupby(["list", "collection"])["p"].transform("min")
    rare = features[(features["q_under"] <= fdr) & (features["p_under"] < excess)]
    return None if rare.empty else rare.loc[rare["p_under"].idxmin()]
