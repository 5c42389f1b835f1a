"""Which column of a table of genes ranks it, and which way."""

import re

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import note
from wherefrom.core.samples import name_key
from wherefrom.core.types import Floats
from wherefrom.formats.genes.id_tables import INFINITE, holds_ids, holds_scores
from wherefrom.formats.tables.numbers import parse_numbers
from wherefrom.formats.tables.table import source_of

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


def _words(heading: str) -> str:
    return " ".join(re.findall(r"[a-z\d]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).casefold()))


def score_columns(table: pd.DataFrame) -> pd.DataFrame:
    """The columns of numbers, without those that only identify or place a gene."""

    def ranks(name: str, cells: pd.Series) -> bool:
        describes = _DESCRIPTION.fullmatch(_words(name)) or holds_ids(name, cells)
        return not describes and holds_scores(cells)

    return table.loc[:, [ranks(name, cells) for name, cells in table.items()]]


def _values(scores: pd.DataFrame) -> Floats:
    """A p-value of 0 has an infinite logarithm. Such genes tie for first or last."""
    words = {cell for cell in pd.unique(scores.to_numpy().ravel()) if not cell[-1:].isdigit()}
    finite = {cell: f"{found[1]}1e300" for cell in words if (found := INFINITE.fullmatch(cell))}
    return parse_numbers(scores.replace(finite) if finite else scores)


def _is_p_value(column: str, values: Floats) -> bool:
    return bool(_P_VALUE.search(_words(column))) and not ((values < 0) | (values > 1)).any()


def _smallest_is_best(column: str, values: Floats) -> bool:
    """The name must say so and the values agree: a column named rank often holds a signed score."""
    values = values[~np.isnan(values)]
    if _RANK.search(_words(column)) and ((values >= 0) & (values % 0.5 == 0)).all():
        return True
    if _ONE_MINUS.search(column):
        return False
    return bool((values <= 0).all()) if _LOGGED_P.search(name_key(column)) else _is_p_value(column, values)


def refuse_unfiltered(scores: pd.DataFrame) -> None:
    """A whole table of results, taken as a list, would be rich in whatever the tissue expresses."""
    named = scores.loc[:, [bool(_P_VALUE.search(_words(column))) for column in scores]]
    columns = zip(named, _values(named).T, strict=True)
    large = {name: (p > 0.25).mean() for name, p in columns if _is_p_value(name, p) and _smallest_is_best(name, p)}
    if large and large[column := min(large, key=large.__getitem__)] > 0.25:
        raise InputError(
            f"{source_of(scores)} seems to hold every gene tested: many have a large {column}. Give --rank-by "
            f"{column}, or keep only the significant rows and give the whole table as --background."
        )


def places(scores: pd.DataFrame, *, chosen: bool) -> Floats:
    """Each row's place, smaller first. A sorted file keeps its order, and its scores only tell the ties."""
    name, values = source_of(scores), _values(scores)
    # The first of a column's readings is the natural one.
    readings = []
    for column, cells in zip(scores.columns, values.T, strict=True):
        own = [
            (f"largest {column}", -cells),
            (f"smallest {column}", cells),
            (f"largest absolute {column}", -abs(cells)),
        ]
        readings += own[1:2] if _smallest_is_best(column, cells) else own
    steps = [np.diff(order[~np.isnan(order)]) for _, order in readings]
    levels = [0 if chosen or (step < 0).any() else int(np.count_nonzero(step)) for step in steps]
    if not any(levels) and scores.shape[1] > 1:
        raise InputError(f"{name} is not sorted. Sort it, or give --rank-by one of {listing(scores.columns, 8)}.")
    if not any(levels) and len(readings) > 1:
        _refuse_two_readings(str(scores.columns[0]), values[~np.isnan(values)], name, chosen)
    first, order = readings[int(np.argmax(levels))]
    note(f"Kept the order of {name}, which has the {first} first." if any(levels) else f"Ranked {name}, {first} first.")
    if missing := int(np.isnan(order).sum()):
        note(f"Left out {counted(missing, 'gene')} of {name} with no score.")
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
