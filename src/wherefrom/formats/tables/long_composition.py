"""Compositions with several rows for a sample: one for each population, or one for each cell."""

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import note
from wherefrom.core.samples import name_key, one_spelling
from wherefrom.core.types import Floats, Integers
from wherefrom.formats.tables.numbers import looks_numeric, parse_numbers
from wherefrom.formats.tables.table import MISSING, are_row_numbers, find_column, source_of

_LABELS = (
    "population",
    "cell_type",
    "type",
    "stage",
    "substage",
    "label",
    "annotation",
    "class",
    "cluster",
    "variable",
)
_COUNTS = ("count", "counts", "n", "cells", "n_cells", "cell_count", "number", "freq", "events")
_SHARES = ("fraction", "proportion", "share", "percent", "percentage", "pct", "frequency", "value")
_CELL_IDS = ("barcode", "cell", "cell_id", "cell_barcode")


def read_long(table: pd.DataFrame, position: int) -> pd.DataFrame | None:
    """Samples × populations, or None if no column names populations. The samples are in the column at `position`."""
    source, samples = source_of(table), one_spelling(table.iloc[:, position])
    table = table.iloc[:, [other for other in range(table.shape[1]) if other != position]]
    # What is the same throughout a sample, such as its age or its total, describes the sample.
    varies = table.set_axis(range(table.shape[1]), axis=1).groupby(samples).nunique().gt(1).mean()
    numbered = np.array([position > 0 and are_row_numbers(table.iloc[:, 0])] + [False] * (table.shape[1] - 1))
    table = table.loc[:, (varies.to_numpy() >= 0.5) & ~numbered]
    if (label := _label_column(table, samples)) is None:
        return None
    if (unlabelled := table[label].isin(MISSING)).any():
        note(f"Left out {counted(int(unlabelled.sum()), 'row')} of {source} with no {label}.")
        table, samples = table[~unlabelled], samples[~unlabelled]
    (rows, sample_names), (columns, populations) = pd.factorize(samples), pd.factorize(one_spelling(table[label]))
    uses = np.unique(rows * len(populations) + columns, return_counts=True)[1]
    others = table.drop(columns=label)
    numeric = others.loc[:, np.array([looks_numeric(cells) for _, cells in others.items()], dtype=bool)]
    named = find_column(numeric, *_COUNTS, *_SHARES)
    # Cells are many, and never equally many of each kind. A few repeats, or equally many, are rows of amounts.
    like_cells = numeric.empty or (named is None and uses.mean() > 3 and np.ptp(uses) > 0)
    if uses.max() > 1 and (like_cells or find_column(others, *_CELL_IDS)):
        note(f"Counted the {len(table):,} rows of {source} as one cell each, by their {label}.")
        values: Floats = np.ones(len(table))
    else:
        column = named or _amount_column(numeric, rows)
        if uses.max() > 1 and name_key(column) not in map(name_key, _COUNTS):
            raise InputError(f"{source} gives some sample's {column} of one {label} twice.")
        if uses.max() > 1:
            note(f"Added up the rows of {source} that share a sample and a {label}.")
        if numeric.shape[1] > 1:
            note(f"Took the amounts in {source} from {column}, not from {listing(numeric.columns.drop(column))}.")
        values = parse_numbers(table[[column]])[:, 0]
    amounts = np.zeros((len(sample_names), len(populations)))
    np.add.at(amounts, (rows, columns), values)
    return pd.DataFrame(amounts, sample_names.tolist(), populations.tolist())


def _label_column(table: pd.DataFrame, samples: pd.Series) -> str | None:
    """By its name; or else it has labels that recur in the samples, at best once in each. Clusters may be numbers."""
    if named := find_column(table, *_LABELS):
        return named
    recurring = [name for name, cells in table.items() if 1.5 * cells.nunique() <= len(cells)]
    texts = [name for name in recurring if not looks_numeric(table[name])]
    once = [name for name in texts or recurring if not pd.MultiIndex.from_arrays([samples, table[name]]).has_duplicates]
    if not texts:
        once = sorted(once, key=lambda name: table[name].nunique())[:1] or [
            n for n in recurring if "cluster" in n.lower()
        ]
    candidates = once or texts
    if len(candidates) > 1 and len(table[candidates].drop_duplicates()) > table[candidates].nunique().min():
        raise InputError(
            f"In {source_of(table)}, {listing(candidates)} could each name the populations. Head one 'population'."
        )
    return str(candidates[0]) if candidates else None


def _amount_column(numeric: pd.DataFrame, samples: Integers) -> str:
    """The one column of numbers; or, of several that give the same shares, the counts."""
    values = pd.DataFrame(np.column_stack([parse_numbers(numeric[[name]]) for name in numeric] or [samples * 1.0]))
    shares = values / values.groupby(samples).transform("sum")
    if numeric.empty or (shares.max(axis=1) - shares.min(axis=1)).max() > 0.01:
        raise InputError(
            f"{source_of(numeric)} needs one column of amounts, and has {listing(numeric.columns) or 'none'}. "
            "Head the right one count, fraction or percent."
        )
    return str(numeric.columns[values.sum().argmax()])
