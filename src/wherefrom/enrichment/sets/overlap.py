"""Testing gene lists against one collection of sets."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.gene_sets import GeneLists, GeneSets
from wherefrom.core.run import left_out, note
from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.enrichment.families import across_families, refuse_too_many_tests, within_families
from wherefrom.enrichment.hypergeometric import ease_score, lower_tail, upper_tail
from wherefrom.enrichment.identifiers import Matches
from wherefrom.enrichment.sets.ranked import prefix_lengths, ranked_test

# The genes behind a term are spelled out only where anyone would look, or the table would run to gigabytes.
LISTED_UP_TO_P = 0.05
# With this many sets, to be in any of them mostly means that a gene is well studied.
BROAD_COLLECTION = 50


@dataclass(frozen=True)
class SetRules:
    min_size: int = 5
    max_size: int | None = None
    annotated_only: bool | None = None  # by default yes for ranked lists, and no within a background
    ease: bool = False
    top: int | None = None
    fdr: float = 0.05

    def __post_init__(self) -> None:
        if not 0 < self.fdr < 1:
            raise OptionError("--fdr must lie between 0 and 1.")
        if self.min_size < 1 or (self.max_size is not None and self.max_size < self.min_size):
            raise OptionError("--min-size must be at least 1, and no more than --max-size.")


@dataclass(frozen=True)
class _Restricted:
    """The sets that can be tested within a universe. `members` holds their rows of the universe, end to end."""

    universe: pd.Index
    terms: pd.DataFrame
    members: Integers
    sizes: Integers

    def count(self, chosen: Flags) -> Integers:
        return np.add.reduceat(chosen[self.members], np.cumsum(self.sizes) - self.sizes, dtype=np.int64)


def by_gene(order: pd.Series, matches: Matches) -> pd.Series:
    """A list in the database's names, best first. A gene with several ids takes its best place."""
    named = pd.Series(order.to_numpy(), pd.Index([matches.gene(name) for name in order.index.tolist()], dtype=object))
    named = named.sort_values(kind="stable")
    return named[~named.index.duplicated()]


def enrich_lists(lists: GeneLists, matches: Matches, sets: GeneSets, rules: SetRules) -> pd.DataFrame:
    """A row of counts and p-values for each list and term, best first within a list. `call_sets` adds the calls."""
    annotated = _annotated(sets)
    background = pd.Index([matches.gene(name) for name in lists.background or ()], dtype=object).unique()
    annotated_only = rules.annotated_only
    if annotated_only is None:
        # A table that describes most genes says nothing of the rest; one that lists a few says that the rest are out.
        describes_most = sets.kind == "column" and bool(lists.background) and background.isin(annotated).mean() > 0.5
        annotated_only = lists.ranked or describes_most
    broad = sets.kind != "column" and len(sets.terms) >= BROAD_COLLECTION
    confirm = broad and bool(lists.background) and not lists.ranked and rules.annotated_only is None
    restricted: _Restricted | None = None
    tables = []
    for name, order in lists.lists.items():
        genes = by_gene(order, matches)
        universe = background if lists.background else genes.index if lists.ranked else annotated
        universe = universe[universe.isin(annotated)] if annotated_only else universe
        if restricted is None or not universe.equals(restricted.universe):
            restricted = _restrict(sets, universe, rules)
            refuse_too_many_tests(len(lists.lists), len(restricted.terms), "sets")
        places = genes.reindex(universe).to_numpy(dtype=float, na_value=np.inf)
        chosen = np.isfinite(places)
        if not chosen.any():
            note(f"No gene of the list {name} is among those tested for {sets.catalogue.source}.")
            continue
        if not lists.ranked and chosen.all():
            raise InputError(
                f"The list {name} holds every gene of its background, so nothing can stand out. "
                "Give --ranked if it is a ranking, or else --background with all the genes that were tested."
            )
        table = _ranked(places, restricted, rules) if lists.ranked else _listed(places, restricted, rules)
        if confirm:
            among, test = chosen[universe.isin(annotated)], ease_score if rules.ease else upper_tail
            table["p_annotated"] = test(table["hits"], len(among), table["set_size"], int(among.sum()))
        table.insert(2, "list", name)
        tables.append(table.sort_values("p", kind="stable"))
    if not tables:
        raise InputError(f"No listed gene ({listing(lists.listed(), 3)}) is in {sets.catalogue.source}.")
    return pd.concat(tables, ignore_index=True)


def call_sets(tests: pd.DataFrame, fdr: float, both_tails: Collection[str] = ()) -> pd.DataFrame:
    """Add q-values and calls to all the tests of a run. Each list in each collection is a family of tests.

    In the collections named by `both_tails` a depletion is a finding too, so that tail is a family of the run.
    """
    family = tests.groupby(["list", "collection"], sort=False).ngroup().to_numpy()
    p, under = tests["p"].to_numpy(), tests.get("p_under", tests["p"]).to_numpy()
    reported = tests["collection"].isin(both_tails).to_numpy() & ("p_under" in tests)
    families = np.append(family, family[reported] + family.max() + 1)
    q, q_reported = np.split(across_families(np.append(p, under[reported]), families), [len(p)])
    added = {"q": q, "q_within": within_families(p, family)}
    called = q <= fdr
    if "p_annotated" in tests:
        stricter = across_families(np.append(tests["p_annotated"].fillna(tests["p"]), under[reported]), families)
        added["q_annotated"] = np.where(tests["p_annotated"].isna(), np.nan, stricter[: len(p)])
        if (unconfirmed := called & (added["q_annotated"] > fdr)).any():
            note(
                f"Did not call {counted(int(unconfirmed.sum()), 'finding')} that vanished when only annotated genes "
                "were compared (q_annotated): a list of well-studied genes is rich in every set."
            )
        called &= ~unconfirmed
    table = tests.drop(columns="p_annotated", errors="ignore")
    for name, values in reversed({**added, "called": called}.items()):
        table.insert(table.columns.get_loc("p") + 1, name, values)
    if "p_under" in table:
        q_under = across_families(under, family)
        q_under[reported] = q_reported
        table.insert(table.columns.get_loc("p_under") + 1, "q_under", q_under)
    return table


def _annotated(sets: GeneSets) -> pd.Index:
    genes = pd.Index(sets.catalogue.genes, dtype=object)
    # A gene table speaks of all its genes: an empty cell says that the gene is not in the set.
    return genes if sets.kind == "column" else genes[np.bincount(sets.gene_rows, minlength=len(genes)) > 0]


def _restrict(sets: GeneSets, universe: pd.Index, rules: SetRules) -> _Restricted:
    rows = universe.get_indexer(pd.Index(sets.catalogue.genes, dtype=object))[sets.gene_rows]
    inside = rows >= 0
    sizes = np.bincount(sets.term_rows[inside], minlength=len(sets.terms))
    largest = min(rules.max_size or len(universe), len(universe))
    kept = (sizes >= rules.min_size) & (sizes <= largest)
    source = sets.catalogue.source
    if not kept.any():
        raise InputError(
            f"No set of {source} has {rules.min_size:,} to {largest:,} of the {len(universe):,} genes tested; "
            f"they have {sizes.min()} to {sizes.max()}. Change --min-size or --max-size."
        )
    if sizes[kept].min() == len(universe):
        raise InputError(
            f"The sets of {source} hold all {len(universe):,} genes that they can be compared with. "
            "Give --background with the genes that were tested, or --universe all for a ranked list."
        )
    if outside := int((~kept & (sizes > 0)).sum()):
        limits = f"fewer than {rules.min_size}" + (f" or more than {rules.max_size:,}" if rules.max_size else "")
        what = source if sets.kind != "column" else f"the column {sets.terms['namespace'].iloc[0]}"
        note(f"Left out {counted(outside, 'set')} of {what} with {limits} of the genes tested.")
        left_out(sets.terms["name"][~kept & (sizes > 0)], f"a set with {limits} of the genes tested")
    return _Restricted(
        universe, sets.terms[kept].reset_index(drop=True), rows[inside & kept[sets.term_rows]], sizes[kept]
    )


def _listed(places: Floats, sets: _Restricted, rules: SetRules) -> pd.DataFrame:
    chosen = np.isfinite(places)
    hits, drawn, total = sets.count(chosen), int(chosen.sum()), len(chosen)
    ease, under = ease_score(hits, total, sets.sizes, drawn), lower_tail(hits, total, sets.sizes, drawn)
    p = ease if rules.ease else upper_tail(hits, total, sets.sizes, drawn)
    extras = {"ease": ease, "p_under": under}
    return _table(sets, places, p, hits, np.full(len(p), drawn), extras, rules)


def _ranked(places: Floats, sets: _Restricted, rules: SetRules) -> pd.DataFrame:
    found = ranked_test(places, sets.members, sets.sizes, rules.top)
    p, hits, drawn = (found[column].to_numpy() for column in ("p", "hits", "drawn"))
    return _table(sets, places, p, hits, drawn, {"statistic": found["statistic"].to_numpy()}, rules)


def _table(
    sets: _Restricted,
    places: Floats,
    p: Floats,
    hits: Integers,
    drawn: Integers,
    extras: dict[str, Floats],
    rules: SetRules,
) -> pd.DataFrame:
    expected = drawn * sets.sizes / len(places)
    prefixes, names = prefix_lengths(places), sets.universe.to_numpy()
    ends = np.cumsum(sets.sizes)
    genes = np.full(len(p), "", dtype=object)
    for row in np.flatnonzero((p <= max(rules.fdr, LISTED_UP_TO_P)) & (hits > 0)):
        members = sets.members[ends[row] - sets.sizes[row] : ends[row]]
        genes[row] = ",".join(names[members[np.argsort(prefixes[members], kind="stable")[: hits[row]]]])
    fold = np.divide(hits, expected, out=np.full(len(p), np.nan), where=expected > 0)
    return sets.terms.assign(
        p=p, fold=fold, hits=hits, expected=expected, list_size=drawn, set_size=sets.sizes,
        universe=len(places), **extras, genes=genes,
    )  # fmt: skip
