"""Cell counts, fractions or percentages: wide, long, or one labelled row per cell."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from wherefrom.core.composition import Composition
from wherefrom.core.errors import InputError, listing
from wherefrom.core.run import note
from wherefrom.core.samples import match_names, name_key, name_words, names_a_batch, one_spelling
from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.formats.tables.columns import are_row_numbers, find_column, looks_numeric, parse_numbers
from wherefrom.formats.tables.gates import from_gates, without_parents
from wherefrom.formats.tables.matrices import split_notes
from wherefrom.formats.tables.sample_sheets import by_sample
from wherefrom.formats.tables.table import MISSING, TableSource, read_table, source_of, without_rows

# The headings of a long table, the surest first.
_LABELS = ("population", "celltype", "type", "stage", "substage", "label", "annotation", "class", "cluster", "variable")
_COUNTS = ("count", "counts", "n", "cells", "n_cells", "cell_count", "number", "freq", "events")
_SHARES = ("fraction", "proportion", "share", "percent", "percentage", "pct", "frequency", "value")
_CELL_IDS = ("barcode", "cell", "cell_id", "cell_barcode")
_TOTAL = re.compile(r"(grand)?(total|sum|all)(of)?(cells?|counts?|counted|events|n)?|n|ncells|cells(counted)?")
# Columns beside the populations: the sample's own facts and a deconvolution's fit, by `name_key`;
_NOT_CELLS = re.compile(
    r"(age|time|timepoint|days?|weeks?|hours?)(dpp|days?|weeks?|years?|h)?|dpp|group|sex|dose|rin|bmi"
    r"|(body)?weight(k?g)?|pval(ue)?|(pearson)?correlation|n?r?mse|rsq(uared?)?|residuals?|converge\w*"
)
# and a cytometer's other statistics, by any word of the name.
_STATISTIC = re.compile(r"\b(g?mfi|md ?fi|median|mean|geomean|fluorescence|intensity|r?sd|cv|ratio|score|viability)\b")
# Gates that a cytometer draws around all the populations.
_OUTER_GATE = re.compile(
    r"(all|total)?(live|viable|singlets?|single|events(acquired)?|ungated|cd45|leu[ck]ocytes|wbcs?|pbmcs?)+(cells|count)?"
)
_ROUNDING = 1e-3  # of a sample's total


def read_composition(source: TableSource, *, known: Sequence[str]) -> Composition:
    """`known` holds the expression table's sample names, which tell which column or row has the samples."""
    table = read_table(source, name="the composition table")
    name = source_of(table)
    if table.empty or table.shape[1] < 2:
        raise InputError(f"{name} needs sample names and the populations' counts or shares.")
    table = _sample_rows(table, known)
    repeated = not table.iloc[:, 0].is_unique
    amounts = _long(table) if repeated else None
    amounts = _wide(table) if amounts is None else amounts
    for names, kind in ((amounts.index, "sample"), (amounts.columns, "population")):
        if names.has_duplicates:
            raise InputError(f"{name} names the {kind} {listing(names[names.duplicated()].unique())} twice.")
    are_scores = any("absolutescore" in name_key(column) for column in amounts)  # CIBERSORT's, which sum to anything
    amounts, in_percent = from_gates(_cells_only(amounts, name), name)
    headings = table.columns if repeated else []
    in_percent |= any("%" in text for text in (*amounts.columns, *headings, *table.head(50).to_numpy().ravel()))
    unseen = amounts.columns[(amounts == 0).all()]
    seen = _populations_only(amounts.drop(columns=unseen), name)
    if len(names := [*seen.columns, *unseen]) < 2 or seen.empty:
        raise InputError(f"{name} needs at least two populations; it has {listing(seen.columns) or 'none'}.")
    amounts = seen.reindex(columns=names, fill_value=0.0)
    return _as_shares(amounts, name, None if are_scores else _whole(amounts, in_percent))


def _sample_rows(table: pd.DataFrame, known: Sequence[str]) -> pd.DataFrame:
    """The samples' rows, with their names first. A mean, a total or a note must not be judged as a sample."""
    table, position = by_sample(table, known, needs_header=True)
    names = table.iloc[:, position]
    pairs, spelled = match_names(names.unique(), known), one_spelling(names)
    is_sample = spelled.isin(spelled[names.isin(list(pairs))].unique()) if pairs else names != ""
    if len(others := names[~is_sample].unique()):
        named = listing(other[:40] or "rows with no name" for other in others)
        note(f"Left out of {source_of(table)} what is no sample of the expression: {named}.")
    # A cytometer names a sample by its file.
    files = {name: sample for name, sample in pairs.items() if name.lower().endswith(".fcs")}
    table = table[is_sample]
    rest = [place for place in range(are_row_numbers(table.iloc[:, 0]), table.shape[1]) if place != position]
    table = table.iloc[:, [position, *rest]].copy()
    table.isetitem(0, table.iloc[:, 0].replace(files))
    return table


def _wide(table: pd.DataFrame) -> pd.DataFrame:
    source, numeric = source_of(table), _numeric(table)
    numeric[0] = False
    if texts := list(filter(None, table.columns[~numeric][1:])):
        note(f"Ignored the text in {listing(texts)} of {source}. Give such columns in the sample sheet.")
    for _, cells in table.loc[:, numeric & (table.columns == "")].items():
        if cells.ne("").mean() > 0.5:
            raise InputError(f"A column of {source} has numbers but no name ({listing(cells, 3)}). Name or delete it.")
    numeric &= table.columns != ""
    table, _ = split_notes(table, numeric)
    return pd.DataFrame(parse_numbers(table.loc[:, numeric]), table.iloc[:, 0].tolist(), table.columns[numeric])


def _numeric(table: pd.DataFrame) -> Flags:
    return np.array([looks_numeric(cells) for _, cells in table.items()], dtype=bool)


def _long(table: pd.DataFrame) -> pd.DataFrame | None:
    """From a row for each population of a sample, or for each cell. None if no column names populations."""
    source, samples = source_of(table), one_spelling(table.iloc[:, 0])
    # What is the same throughout a sample, such as its age or its total, describes the sample.
    varies = table.set_axis(range(table.shape[1]), axis=1).groupby(samples).nunique().gt(1).mean()
    table = table.loc[:, varies.to_numpy() >= 0.5]
    if (label := _label_column(table, samples)) is None:
        return None
    table = without_rows(table, table[label].isin(MISSING), f"no {label}")
    samples = samples[table.index]
    (rows, sample_names), (columns, populations) = pd.factorize(samples), pd.factorize(one_spelling(table[label]))
    uses = np.unique(rows * len(populations) + columns, return_counts=True)[1]
    others = table.drop(columns=label)
    numeric = others.loc[:, _numeric(others)]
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


def _without(amounts: pd.DataFrame, names: list[str], source: str, reason: str) -> pd.DataFrame:
    if names:
        note(f"Left out {listing(names)} of {source}: {reason}.")
    return amounts.drop(columns=names)


def _is_complete(amounts: pd.DataFrame, within: float) -> bool:
    return any(np.allclose(amounts.sum(axis=1), whole, rtol=within) for whole in (1, 100))


def _cells_only(amounts: pd.DataFrame, source: str) -> pd.DataFrame:
    def describes(name: str) -> bool:
        if "|" in name:  # FlowJo's gate may be named anything, and its statistic follows the bar
            return bool(_STATISTIC.search(name_words(name.rpartition("|")[2])))
        above, _, below = (part.strip() for part in name.partition("/"))
        if {above, below} <= set(amounts):
            return bool(np.allclose(amounts[name] * amounts[below], amounts[above], rtol=0.1))
        # P may be pachytene, and R2 a gate among others like it.
        fit = name in ("p", "r", "R²") or (name_key(name) == "r2" and not {"R1", "R3"} & set(amounts))
        return fit or bool(_NOT_CELLS.fullmatch(name_key(name)) or _STATISTIC.search(name_words(name)))

    # Donor and host, or mouse and human, may be the populations.
    numbered = [] if _is_complete(amounts, 0.002) else list(filter(names_a_batch, amounts))
    return _without(amounts, [name for name in amounts if name in numbered or describes(name)], source, "not cells")


def _populations_only(amounts: pd.DataFrame, source: str) -> pd.DataFrame:
    # N may be neutrophils and ALL a leukaemia, so a total must also be the largest value of every row.
    largest = amounts.ge(amounts.max(axis=1), axis=0).all()
    totals = [
        name
        for name in amounts
        if re.fullmatch(r"(grand)?total(cells?|counts?|events)?", name_key(name))
        or (_TOTAL.fullmatch(name_key(name)) and largest[name])
    ]
    outer = [name for name in amounts if _OUTER_GATE.fullmatch(name_key(name)) and not name.rstrip().endswith("-")]
    inside = amounts.drop(columns=[*totals, *outer])
    if inside.shape[1] > 1 and not _is_complete(amounts, 0.02):
        totals += [name for name in outer if (amounts[name] >= 0.8 * inside.sum(axis=1)).all()]
    if not totals and amounts.shape[1] > 2:
        totals = [name for name in amounts if np.allclose(2 * amounts[name], amounts.sum(axis=1), rtol=0.002)]
    amounts = _without(amounts, totals, source, "a total, not a population")
    amounts = _without(amounts, _of_another_kind(amounts), source, "not counts or shares, as the other columns are")
    lowest = -np.minimum(_ROUNDING * amounts.abs().sum(axis=1).to_numpy(), 0.5)
    if (negative := np.argwhere(amounts.to_numpy() < lowest[:, None])).size:
        row, column = negative[0]
        raise InputError(
            f"{source} has a negative value, {amounts.iat[row, column]:g}, for {amounts.columns[column]} "
            f"in {amounts.index[row]}."
        )
    if (smallest := amounts.min().min()) < 0:
        note(f"Took values just below zero in {source} (down to {smallest:g}) as zero.")
    amounts = amounts.clip(lower=0)
    amounts = _without(amounts, list(amounts.columns[amounts.sum() == 0]), source, "never seen")
    if (empty := amounts.sum(axis=1) == 0).any():
        note(f"Left out {listing(amounts.index[empty])}: no cells in {source}.")
    amounts = amounts[~empty]
    if not _is_complete(amounts, 0.02):
        amounts = without_parents(amounts, source)
    amounts = _without(amounts, _beyond_the_whole(amounts), source, "the other columns sum to 100% in every sample")
    return amounts.rename_axis(index="sample", columns=None)


def _beyond_the_whole(amounts: pd.DataFrame) -> list[str]:
    """The columns beside most others that sum to 100%. Whether no cells or a gate within those, they do not count."""
    width = amounts.shape[1]
    if len(amounts) < 4 or _is_complete(amounts, 0.005):
        return []
    for size in range(1, (width + 1) // 2):
        for start in range(width) if size == 1 else (0, width - size):
            if _is_complete(amounts.drop(columns=(beyond := amounts.columns[start : start + size])), 0.001):
                return list(beyond)
    return []


def _of_another_kind(amounts: pd.DataFrame) -> list[str]:
    """Columns, such as fluorescence, with fractions among plain counts or large numbers among plain shares."""
    fractional = (amounts.fillna(0) % 1 > 0).mean()
    counts, shares = amounts.loc[:, fractional == 0], amounts.loc[:, fractional > 0.5]
    are_most = counts.shape[1] > max(2, 2 * (fractional > 0).sum())
    are_repeated = counts.shape == shares.shape and _is_complete(shares, 0.02)  # as percentages, beside the counts
    if (are_most or are_repeated) and counts.sum(axis=1).min() > 200:
        return list(shares)
    for whole in (1, 100):
        large = amounts.median() > 1.1 * whole
        sums = amounts.loc[:, ~large].sum(axis=1) / whole
        complete = len(sums) > 2 and sums.between(0.98, 1.02).all()
        partial = fractional[~large].any() and sums.between(0.5, 1.02).all() and (amounts.median()[large] > 100).all()
        if (~large).sum() > max(large.sum(), 1) and (complete or partial):
            return list(amounts.columns[large])
    return []


def _as_shares(amounts: pd.DataFrame, source: str, whole: float | None) -> Composition:
    totals, values = amounts.sum(axis=1), amounts.fillna(0).to_numpy()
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
            note(f"Took the values of {source} as amounts of cells, and made them shares of each sample's total.")
        return Composition(amounts.div(totals, axis=0), totals if are_counts else None)
    sums = totals / whole
    span = f"{100 * sums.min():.0f}% to {100 * sums.max():.0f}%"
    if sums.max() > 1.1 or (abs(sums.median() - 1) < 0.01 and sums.min() < 0.9):
        worst = (sums - 1).abs().idxmax()
        raise InputError(
            f"The shares of {worst} in {source} sum to {100 * sums[worst]:.0f}%, not 100%. "
            "Check for a mistyped value, or for nested gates: a population that is part of another counts twice."
        )
    if (sums - 1).abs().max() > 0.015:
        note(f"The shares in {source} sum to {span}; rescaled each sample to 100%.")
    return Composition(amounts.div(totals, axis=0), total=sums)


def _whole(amounts: pd.DataFrame, in_percent: bool) -> float | None:
    """What a sample's values should sum to: 1, 100, or None for counts and other amounts."""
    totals, values = amounts.sum(axis=1), amounts.fillna(0).to_numpy()
    if values.max() <= 1 and not in_percent:
        return 1
    if values.max() > 100:
        return None
    if (values == np.rint(values)).all() and not in_percent:
        return 100 if (totals - 100).abs().max() <= 3 else None
    if totals.median() < 1.1:
        return 1
    return 100 if in_percent or 50 <= totals.median() <= 200 else None
