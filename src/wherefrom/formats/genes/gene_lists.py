"""The lists in a table of genes: which rows are in which, which column ranks them, and which way."""

import itertools
import re

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, listing
from wherefrom.core.run import left_out, note, note_left_out
from wherefrom.core.samples import name_key, natural_order, one_spelling, resolve_names
from wherefrom.core.types import Flags, Floats
from wherefrom.formats.genes.id_tables import INFINITE, LIST_COLUMNS, holds_ids, holds_scores
from wherefrom.formats.tables.columns import find_column, parse_numbers
from wherefrom.formats.tables.table import MISSING, source_of

MOST_LISTS = 2000
_YES, _NO = ["TRUE", "YES", "1"], ["FALSE", "NO", "0"]
# These are searched for among a heading's words, since it often names the contrast too.
_P_VALUE = re.compile(
    r"\b(adj)?[pq](adj\w*)?\b|(?<!ex)[pq] ?val|padj|fdr|fwer|\b(pr|bh|bonferroni|lfsr|[se] ?value|significance)\b"
)
_LOGGED_P = re.compile(r"(log|ln)\d*(adj(usted)?)?([pq]|fdr)")
_ONE_MINUS = re.compile(r"(?i)(^|\()1 ?[-−–]|^X1\.|(1|one)[\W_]?minus")  # R turns 1-p into X1.p
_RANK = re.compile(r"\b(rank|ranks|ranking|order)\b")
_SCORE = re.compile(r"score|prob|weight|importance|count|\b(pp|pip|auc|r|cor\w*)\b")
_DESCRIPTION = re.compile(
    r".*(\bids?|entrez\w*|geneid)|(gene |transcript )?(start|end|stop|length|width)( position| bp)?"
    r"|(chr|chrom|chromosome)( name)?|seqnames?|strand|pos|position|index|version|unnamed 0|"
)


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
    scores = others[resolve_names([rank_by], others.columns, f"column of {name}")] if rank_by else _scores(others)
    scores.attrs["source"] = name
    if scores.shape[1] and not ranked:
        _refuse_unfiltered(scores)
        note(f"Used every row of {name} as a plain list. If it is a ranking, give --ranked or --rank-by.")
    labels = list_labels(table)
    names = labels[labels != ""].unique().tolist()
    if len(names) > MOST_LISTS:
        raise InputError(f"The column {split} of {name} makes {len(names):,} lists. The limit is {MOST_LISTS:,}.")
    if len(names) > 1:
        note(f"Split {name} into {len(names):,} lists: {listing(names)}.")
    note_left_out((labels == "").sum(), "gene", f"of {name} with no {split or 'direction'}")
    left_out(table.iloc[(labels == "").to_numpy(), 0], f"no {split or 'direction'}")
    lists, rows_of = {}, labels.groupby(labels.to_numpy()).indices
    for label in natural_order(names) if all(map(str.isdigit, names)) else names:
        rows = rows_of[label]
        ids, order = table.iloc[rows, 0].tolist(), np.arange(len(rows), dtype=float)
        if ranked and scores.shape[1]:
            order = _places(scores.iloc[rows], chosen=bool(rank_by))
        elif ranked:
            _refuse_alphabetical(ids, name)
        lists[label] = pd.Series(order, ids).dropna()
        left_out(itertools.compress(ids, np.isnan(order)), "no score to rank it by")
    return lists


def _refuse_alphabetical(ids: list[str], name: str) -> None:
    """The alphabet puts families of genes side by side, so thousands of terms would look enriched."""
    capitals = [gene.upper() for gene in ids]
    rising = sum(one <= following for one, following in itertools.pairwise(capitals))
    if len(ids) >= 20 and rising >= 0.95 * (len(ids) - 1) and len({gene[0] for gene in capitals}) >= 5:
        raise InputError(f"{name} is in alphabetical order, not ranked. Add a column of scores, or leave out --ranked.")


def _words(heading: str) -> str:
    return " ".join(re.findall(r"[a-z\d]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).casefold()))


def _scores(table: pd.DataFrame) -> pd.DataFrame:
    """The columns of numbers, without those that only identify or place a gene."""
    table = table.loc[:, [not _DESCRIPTION.fullmatch(_words(name)) for name in table.columns]]
    return table.loc[:, [holds_scores(cells) and not holds_ids(name, cells) for name, cells in table.items()]]


def _values(scores: pd.DataFrame) -> Floats:
    """A p-value of 0 has an infinite logarithm. Such genes tie for first or last."""
    words = {cell for cell in pd.unique(scores.to_numpy().ravel()) if not cell[-1:].isdigit()}
    finite = {cell: f"{found[1]}1e300" for cell in words if (found := INFINITE.fullmatch(cell))}
    return parse_numbers(scores.replace(finite) if finite else scores)


def _smallest_is_best(column: str, values: Floats) -> bool:
    """The name must say so and the values agree: a column named rank often holds a signed score."""
    values = values[~np.isnan(values)]
    if _RANK.search(_words(column)) and ((values >= 0) & (values % 0.5 == 0)).all():
        return True
    if _ONE_MINUS.search(column):
        return False
    if _LOGGED_P.search(name_key(column)):
        return bool((values <= 0).all())
    return bool(_P_VALUE.search(_words(column)) and ((values >= 0) & (values <= 1)).all())


def _refuse_unfiltered(scores: pd.DataFrame) -> None:
    """A whole table of results, taken as a list, would be rich in whatever the tissue expresses."""
    named = scores.loc[:, [bool(_P_VALUE.search(_words(column))) for column in scores]]
    columns = zip(named, _values(named).T, strict=True)
    large = {name: (p > 0.25).mean() for name, p in columns if _smallest_is_best(name, p) and not (abs(p) > 1).any()}
    if large and large[column := min(large, key=large.__getitem__)] > 0.25:
        raise InputError(
            f"{source_of(scores)} seems to hold every gene tested: many have a large {column}. Give --rank-by "
            f"{column}, or keep only the significant rows and give the whole table as --background."
        )


def _places(scores: pd.DataFrame, *, chosen: bool) -> Floats:
    """Each row's place, smaller first. A sorted file keeps its order, and its scores only tell the ties."""
    name, values = source_of(scores), _values(scores)
    # The first of a column's readings is the natural one.
    readings = []
    for column, cells in zip(scores.columns, values.T, strict=True):
        ways = {"largest": -cells, "smallest": cells, "largest absolute": -abs(cells)}
        natural = ["smallest"] if _smallest_is_best(column, cells) else ways
        readings += [(f"{way} {column}", ways[way]) for way in natural]
    steps = [np.diff(order[~np.isnan(order)]) for _, order in readings]
    levels = [0 if chosen or (step < 0).any() else int(np.count_nonzero(step)) for step in steps]
    if not any(levels) and scores.shape[1] > 1:
        raise InputError(f"{name} is not sorted. Sort it, or give --rank-by one of {listing(scores.columns, 8)}.")
    if not any(levels) and len(readings) > 1:
        _refuse_two_readings(str(scores.columns[0]), values[~np.isnan(values)], name, chosen)
    first, order = readings[int(np.argmax(levels))]
    note(f"Kept the order of {name}, which has the {first} first." if any(levels) else f"Ranked {name}, {first} first.")
    note_left_out(np.isnan(order).sum(), "gene", f"of {name} with no score")
    return np.asarray(order)


def _refuse_two_readings(column: str, values: Floats, name: str, chosen: bool) -> None:
    """Before a column of unknown name ranks from the largest down. A .rnk file holds scores by its definition."""
    if _SCORE.search(_words(column)) or re.search(r"(?i)\.rnk(\.\w+)?$", name) or len(values) < 10:
        return
    if ((values >= 0) & (values <= 1)).all() and ((values > 0) & (values < 1e-4)).mean() > 0.02:
        raise InputError(
            f"The {column} of {name} may hold p-values, best when small, or scores, best when large. "
            "Name that column pvalue or score."
        )
    if not chosen and ((values > 0) & (values % 1 == 0)).all() and len(np.unique(values)) == len(values):
        raise InputError(
            f"The {column} of {name} may hold ids, ranks or scores. Name that column entrez to keep the file's order, "
            "rank to put the smallest first, or score to put the largest first."
        )
