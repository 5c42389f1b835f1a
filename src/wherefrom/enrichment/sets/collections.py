"""Testing a run's lists against all its collections, and gathering the findings in one table."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from wherefrom.core.errors import OptionError
from wherefrom.core.gene_sets import GeneLists, GeneSets
from wherefrom.core.run import note
from wherefrom.enrichment.folding import fold_terms
from wherefrom.enrichment.identifiers import Matches
from wherefrom.enrichment.sets.overlap import SetRules, call_sets, enrich_lists

# Beyond this a GO term ("binding", "cellular process") says little but that a gene is well studied.
LARGEST_GO_TERM = 2000


def enrich_collections(
    lists: GeneLists, collections: list[GeneSets], matches: Mapping[str, Matches], rules: SetRules
) -> pd.DataFrame:
    """A row for each list and set, best first within a list. `matches` goes by the source of each catalogue."""
    if lists.ranked and rules.ease:
        raise OptionError("EASE tests plain lists. A ranked list gets the minimum-hypergeometric test.")
    if not lists.background and not lists.ranked:
        note("No --background was given, so the lists are compared with every annotated gene, expressed or not.")
    tables, labels = [], [sets.label for sets in collections]
    for sets in collections:
        own = replace(rules, max_size=rules.max_size or max(LARGEST_GO_TERM, rules.min_size)) if sets.is_go else rules
        table = enrich_lists(lists, matches[sets.catalogue.source], sets, own)
        is_shared = sets.kind == "sets" and labels.count(sets.label) > 1
        table.insert(3, "collection", sets.catalogue.source if is_shared else sets.label)
        tables.append(table)
    features = [sets.label for sets in collections if sets.kind == "column"]
    enrichment = call_sets(pd.concat(tables, ignore_index=True), rules.fdr, both_tails=features)
    enrichment.insert(enrichment.shape[1] - 1, "group", _groups(enrichment, features))
    order = np.lexsort((enrichment["p"], pd.Index(list(lists.lists)).get_indexer(enrichment["list"])))
    return enrichment.iloc[order].reset_index(drop=True)


def _groups(enrichment: pd.DataFrame, features: list[str]) -> pd.Series:
    """The term that each call is folded under. The values of a gene table's column stand alone."""
    group = enrichment["term"].where(enrichment["called"], "")
    foldable = enrichment[enrichment["called"] & ~enrichment["collection"].isin(features)]
    for _, rows in foldable.groupby(["list", "collection"]):
        group[rows.index] = fold_terms(dict(zip(rows["term"], rows["genes"].str.split(","), strict=True)))
    return group


def strongest_depletion(features: pd.DataFrame, fdr: float) -> pd.Series | None:
    """A list that is full of one chromosome is short of the others, which is no second finding."""
    if "q_under" not in features:
        return None
    excess = features.groupby(["list", "collection"])["p"].transform("min")
    rare = features[(features["q_under"] <= fdr) & (features["p_under"] < excess)]
    return None if rare.empty else rare.loc[rare["p_under"].idxmin()]
