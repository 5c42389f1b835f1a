"""Cell counts, fractions or percentages: wide, long, or one labelled row per cell."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from wherefrom.core.composition import Composition
from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import note
from wherefrom.core.samples import match_names, name_key, names_a_batch, one_spelling
from wherefrom.core.types import Floats
from wherefrom.formats.tables.numbers import looks_numeric, parse_numbers
from wherefrom.formats.tables.sample_sheets import SAMPLE_COLUMNS
from wherefrom.formats.tables.table import MISSING, TableSource, find_column, read_table, source_of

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
_COUNTS = ("count", "counts", "n", "cells", "n_cells", "cell_count", "number", "freq")
_SHARES = ("fraction", "proportion", "share", "percent", "percentage", "pct", "frequency", "value")
_CELL_IDS = ("barcode", "cell", "cell_id", "cell_barcode")
_TOTAL = re.compile(r"(grand)?(total|sum|all)(of)?(cells?|counts?|counted|events|n)?|n|ncells|cells(counted)?")
_DESCRIBES_SAMPLE = re.compile(
    r"(age|time|timepoint|days?|weeks?|hours?)(dpp|days?|weeks?|years?|h)?|dpp|group|sex|dose|rin"
)


def read_composition(source: TableSource, *, known: Sequence[str]) -> Composition:
    """`known` holds the expression table's sample names, which tell which column or row has the samples."""
    table = read_table(source, name="the composition table")
    if table.empty or table.shape[1] < 2:
        raise InputError(f"{source_of(table)} needs sample names and the populations' counts or shares.")
    matches = [len(match_names(cells.unique(), known)) for _, cells in table.items()]
    # A column of counts can match numbered samples by chance, so a heading or the first place wins a near tie.
    headed = find_column(table, *SAMPLE_COLUMNS)
    preferred = 0 if headed is None else list(table.columns).index(headed)
    position = preferred if matches[preferred] >= max(matches) / 2 else int(np.argmax(matches))
    if len(match_names(table.columns[1:], known)) > matches[position]:
        amounts = _wide(table, 0).T
    else:
        table = table[table.iloc[:, position] != ""]
        label = _label_column(table, position) if table.iloc[:, position].duplicated().any() else None
        amounts = _wide(table, position) if label is None else _long(table, position, label)
    for names, kind in ((amounts.index, "sample"), (amounts.columns, "population")):
        if names.has_duplicates:
            raise InputError(
                f"{source_of(table)} names the {kind} {listing(names[names.duplicated()].unique())} twice."
            )
    # Rows that are not samples, such as a mean or a total, must not be judged as if they were.
    if samples := match_names(amounts.index, known):
        if strangers := [name for name in amounts.index if name not in samples]:
            note(
                f"Left out {counted(len(strangers), 'sample')} of {source_of(table)} with no expression: "
                f"{listing(strangers)}."
            )
        amounts = amounts.drop(index=strangers)
    in_percent = any("%" in text for text in (*table.columns, *table.head(50).to_numpy().ravel()))
    return _as_shares(_populations_only(amounts, source_of(table)), source_of(table), in_percent)


def _wide(table: pd.DataFrame, position: int) -> pd.DataFrame:
    numeric = np.array([looks_numeric(cells) for _, cells in table.items()])
    # An unnamed column holds row numbers, not cells.
    numeric &= (table.columns != "") & (np.arange(len(numeric)) != position)
    if texts := [name for index, name in enumerate(table.columns) if name and not numeric[index] and index != position]:
        note(f"Ignored the text in {listing(texts)} of {source_of(table)}. Give such columns in the sample sheet.")
    return pd.DataFrame(parse_numbers(table.loc[:, numeric]), table.iloc[:, position].tolist(), table.columns[numeric])


def _label_column(table: pd.DataFrame, position: int) -> str | None:
    """The column that names a row's population, in a table with several rows for a sample."""
    if named := find_column(table, *_LABELS):
        return named
    samples = table.iloc[:, position]
    candidates = [
        name
        for name, cells in table.items()
        if not looks_numeric(cells)
        and cells.nunique() < len(cells) / 2
        and cells.groupby(samples).nunique().median() > 1
    ]
    if len(candidates) > 1:
        raise InputError(
            f"In {source_of(table)}, {listing(candidates)} could each name the populations. Head one 'population'."
        )
    return str(candidates[0]) if candidates else None


def _long(table: pd.DataFrame, position: int, label: str) -> pd.DataFrame:
    source = source_of(table)
    if (unlabelled := table[label].isin(MISSING)).any():
        note(f"Left out {counted(int(unlabelled.sum()), 'row')} of {source} with no {label}.")
        table = table[~unlabelled]
    samples, labels = (one_spelling(cells) for cells in (table.iloc[:, position], table[label]))
    repeated = pd.concat([samples, labels], axis=1).duplicated().any()
    column = find_column(table, *_COUNTS, *_SHARES)
    if repeated and (column is None or find_column(table, *_CELL_IDS)):
        note(f"Counted the {len(table):,} rows of {source} as one cell each, by their {label}.")
        values: Floats = np.ones(len(table))
    else:
        numeric = [
            name for name, cells in table.items() if name and name not in (samples.name, label) and looks_numeric(cells)
        ]
        if column is None and len(numeric) != 1:
            raise InputError(
                f"{source} needs one column named count, fraction or percent. It has {listing(table.columns, 8)}."
            )
        if repeated and name_key(column) not in map(name_key, _COUNTS):
            raise InputError(f"{source} gives some sample's {column} of one {label} twice.")
        if repeated:
            note(f"Added up the rows of {source} that share a sample and a {label}.")
        values = parse_numbers(table[[column or numeric[0]]])[:, 0]
    (rows, sample_names), (columns, populations) = pd.factorize(samples), pd.factorize(labels)
    amounts = np.zeros((len(sample_names), len(populations)))
    np.add.at(amounts, (rows, columns), values)
    return pd.DataFrame(amounts, sample_names.tolist(), populations.tolist())


def _populations_only(amounts: pd.DataFrame, source: str) -> pd.DataFrame:
    def drop(names: list[str], reason: str) -> pd.DataFrame:
        if names:
            note(f"Left out {listing(names)} of {source}: {reason}.")
        return amounts.drop(columns=names)

    amounts = drop(
        [name for name in amounts if _DESCRIBES_SAMPLE.fullmatch(name_key(name)) or names_a_batch(name)], "not cells"
    )
    # N may be neutrophils and ALL a leukaemia, so a total must also be the largest value of every row.
    largest = amounts.ge(amounts.max(axis=1), axis=0).all()
    totals = [
        name
        for name in amounts
        if re.fullmatch(r"(grand)?total(cells?|counts?|events)?", name_key(name))
        or (_TOTAL.fullmatch(name_key(name)) and largest[name])
    ]
    if not totals and amounts.shape[1] > 2:
        totals = [name for name in amounts if np.allclose(2 * amounts[name], amounts.sum(axis=1), rtol=0.002)]
    amounts = drop(totals, "a total, not a population")
    if (negative := np.argwhere(amounts.to_numpy() < 0)).size:
        row, column = negative[0]
        raise InputError(
            f"{source} has a negative value, {amounts.iat[row, column]:g}, for {amounts.columns[column]} "
            f"in {amounts.index[row]}."
        )
    amounts = drop(list(amounts.columns[amounts.sum() == 0]), "never seen")
    if amounts.shape[1] < 2:
        raise InputError(f"{source} needs at least two populations; it has {listing(amounts.columns) or 'none'}.")
    if (empty := amounts.sum(axis=1) == 0).any():
        note(f"Left out {listing(amounts.index[empty])}: no cells in {source}.")
    return amounts[~empty].rename_axis(index="sample", columns=None)


def _as_shares(amounts: pd.DataFrame, source: str, in_percent: bool) -> Composition:
    totals, values = amounts.sum(axis=1), amounts.fillna(0).to_numpy()
    whole = _whole(values, totals, in_percent)
    # An empty cell is a zero only where the other shares leave no room for it.
    explained = np.zeros(len(totals), dtype=bool) if whole is None else np.abs(totals / whole - 1) < 0.02
    if (gaps := np.argwhere(amounts.isna().to_numpy() & ~np.asarray(explained)[:, None])).size:
        raise InputError(
            f"{source} has no value for {amounts.columns[gaps[0, 1]]} in {amounts.index[gaps[0, 0]]}. "
            "Write 0 if none were seen, or remove that sample's row."
        )
    amounts = amounts.fillna(0)
    if whole is None:
        are_counts = bool((values == np.rint(values)).all())
        if not are_counts:
            note(
                f"Took the values of {source} as amounts of cells, and turned them into shares of each sample's total."
            )
        return Composition(amounts.div(totals, axis=0), totals if are_counts else None)
    sums = totals / whole
    span = f"{100 * sums.min():.0f}% to {100 * sums.max():.0f}%"
    if sums.max() > 1.1 or (abs(sums.median() - 1) < 0.01 and sums.min() < 0.9):
        worst = (sums - 1).abs().idxmax()
        raise InputError(
            f"The shares of {worst} in {source} sum to {100 * sums[worst]:.0f}%, not 100%. "
            "Check for a mistyped value, or for a population that is part of another."
        )
    if (sums - 1).abs().max() > 0.015:
        note(f"The shares in {source} sum to {span}; rescaled each sample to 100%.")
    return Composition(amounts.div(totals, axis=0), total=sums)


def _whole(values: Floats, totals: pd.Series, in_percent: bool) -> float | None:
    """What a sample's values should sum to: 1, 100, or None for counts and other amounts."""
    if values.max() <= 1 and not in_percent:
        return 1
    if values.max() > 100:
        return None
    if (values == np.rint(values)).all() and not in_percent:
        return 100 if (totals - 100).abs().max() <= 3 else None
    if totals.median() < 1.1:
        return 1
    return 100 if in_percent or 50 <= totals.median() <= 200 else None
