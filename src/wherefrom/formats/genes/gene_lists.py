"""Gene lists: plain, ranked, or several in one table."""

import itertools

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import left_out, note
from wherefrom.core.samples import natural_order, one_spelling, resolve_names
from wherefrom.core.types import Flags
from wherefrom.formats.genes.id_tables import LIST_COLUMNS
from wherefrom.formats.genes.scores import places, refuse_unfiltered, score_columns
from wherefrom.formats.tables.table import MISSING, find_column, source_of

MOST_LISTS = 2000
_YES, _NO = ["TRUE", "YES", "1"], ["FALSE", "NO", "0"]


def called_rows(table: pd.DataFrame) -> Flags | None:
    """In a table of all tested genes with a column of calls, the rows that were called."""
    column = find_column(table.iloc[:, 1:], "called")
    if column is None:
        return None
    cells = table[column].str.upper()
    return cells.isin(_YES).to_numpy(dtype=bool) if cells.isin(_NO).any() else None


def list_labels(table: pd.DataFrame) -> pd.Series:
    """Each row's list. Genes that go against a population, or the other way in a comparison, are a list apart."""
    split, direction = find_column(table.iloc[:, 1:], *LIST_COLUMNS), find_column(table.iloc[:, 1:], "direction")
    labels = one_spelling(_filled_down(table[split], source_of(table))) if split else pd.Series("genes", table.index)
    ways = table[direction].str.lower() if direction else pd.Series("", table.index)
    if ways.isin(["concordant", "negative"]).any():
        return labels.where((ways != "negative") | (labels == ""), "anti-" + labels)
    if ways.isin(["up", "down"]).any():
        return (labels + ": " + ways).where(labels != "", "") if split else ways
    return labels


def _filled_down(labels: pd.Series, name: str) -> pd.Series:
    """A label that is written once, in a merged cell or above blanks, stands for the rows below it."""
    written = labels[labels != ""]
    if len(written) and labels.iloc[0] and written.is_unique and 2 * len(written) <= len(labels):
        note(f"Each {labels.name} of {name} is written once, so it was taken to hold for the rows below it.")
        return written.reindex(labels.index).ffill()
    return labels.mask(labels.isin(MISSING), "")


def lists_in(table: pd.DataFrame, *, ranked: bool, rank_by: str | None) -> dict[str, pd.Series]:
    """The table's lists by name. Each value is a gene's place: smaller ranks higher."""
    name, split = source_of(table), find_column(table.iloc[:, 1:], *LIST_COLUMNS)
    others = table.iloc[:, 1:].drop(columns=[split] if split else [])
    scores = others[resolve_names([rank_by], others.columns, f"column of {name}")] if rank_by else score_columns(others)
    scores.attrs["source"] = name
    if scores.shape[1] and not ranked:
        refuse_unfiltered(scores)
        note(f"Used every row of {name} as a plain list. If it is a ranking, give --ranked or --rank-by.")
    labels = list_labels(table)
    names = labels[labels != ""].unique().tolist()
    refuse_too_many_lists(len(names), f"The column {split} of {name} makes")
    if len(names) > 1:
        note(f"Split {name} into {len(names):,} lists: {listing(names)}.")
    if unlisted := int((labels == "").sum()):
        note(f"Left out {counted(unlisted, 'gene')} of {name} with no {split or 'direction'}.")
        left_out(table.iloc[(labels == "").to_numpy(), 0], f"no {split or 'direction'}")
    lists, rows_of = {}, labels.groupby(labels.to_numpy()).indices
    for label in natural_order(names) if all(map(str.isdigit, names)) else names:
        rows = rows_of[label]
        ids, order = table.iloc[rows, 0].tolist(), np.arange(len(rows), dtype=float)
        if ranked and scores.shape[1]:
            order = places(scores.iloc[rows], chosen=bool(rank_by))
        elif ranked:
            _refuse_alphabetical(ids, name)
        lists[label] = pd.Series(order, ids).dropna()
        left_out(itertools.compress(ids, np.isnan(order)), "no score to rank it by")
    return lists


def refuse_too_many_lists(count: int, subject: str) -> None:
    if count > MOST_LISTS:
        raise InputError(f"{subject} {count:,} lists. The limit is {MOST_LISTS:,}.")


def _refuse_alphabetical(ids: list[str], name: str) -> None:
    """The alphabet puts families of genes side by side, so thousands of terms would look enriched."""
    capitals = [gene.upper() for gene in ids]
    rising = sum(one <= following for one, following in itertools.pairwise(capitals))
    if len(ids) >= 20 and rising >= 0.95 * (len(ids) - 1) and len({gene[0] for gene in capitals}) >= 5:
        raise InputError(f"{name} is in alphabetical order, not ranked. Add a column of scores, or leave out --ranked.")
