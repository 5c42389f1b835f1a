"""Expression and its samples, loaded and matched by name: the first step of every command that reads expression."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.expression import Expression, ExpressionSource, Scale, check_scale, infer_scale, sums_to_a_million
from wherefrom.core.numbers import holds_numbers, is_number
from wherefrom.core.run import note, note_left_out
from wherefrom.core.samples import match_names, name_words, natural_order, shared_samples
from wherefrom.formats.tables.expression import read_expression
from wherefrom.formats.tables.gene_ids import tidy_genes
from wherefrom.formats.tables.matrices import Matrix, heads_ids
from wherefrom.formats.tables.sample_sheets import read_sample_sheet
from wherefrom.formats.tables.table import TableSource, source_of

_MOST_SAMPLE_ROWS = 2000
# LN alone is a lymph node, and log10 of p is no expression.
_LOGS = {
    math.e: r"natural.log|log1p|(?<![a-z])(log.?e(?![a-z])|ln.?(\(|tpm|cpm|[fr]pkm|counts? ?\+|transform|ratio))",
    10: r"log.?10(?!\d|\W*(p|q|fdr)\b)|log.base.10",
    2: r"log.?2(?!\d|\W*(fold|fc))|log.base.2",
}
_COUNTS, _PER_MILLION = r"(?<!ac)count|scaledtpm", r"(?<![a-z])(tpm|cpm|[fr]pkm)|million"
_LARGEST_LOG = 30
_NO_IDS = "{} has no gene ids: its first column is the sample {}. Save it with its row names."


def load_study(
    expression: ExpressionSource,
    samples: TableSource | None,
    *,
    scale: Scale | None = None,
    transcripts: TableSource | None = None,
    layer: str | None = None,
    prefer_counts: bool = True,
) -> tuple[Expression, pd.DataFrame]:
    """Expression and its sample sheet (text columns), holding the samples they share in the sheet's order.

    With no sheet the samples are the columns, and their sheet is whatever the file says of them.
    """
    matrix = read_matrix(expression, scale=scale, transcripts=transcripts, layer=layer, prefer_counts=prefer_counts)
    if samples is None:
        loaded = as_expression(matrix, scale=scale)
        return loaded, loaded.sample_info.astype(str)
    sheet = read_sample_sheet(samples, known=possible_samples(matrix), in_order=_file_order(matrix))
    loaded = as_expression(matrix, scale=scale, samples=list(sheet.index), listed_in=source_of(sheet))
    return loaded, sheet.loc[loaded.values.columns]


def sheet_for(samples: TableSource | None, data: Expression, matrix: Matrix) -> pd.DataFrame:
    """A sheet that only describes the samples: it has a row for each of them, blank for one that it lacks."""
    names = data.values.columns
    if samples is None:
        return data.sample_info.fillna("")
    sheet = read_sample_sheet(samples, known=names, in_order=_file_order(matrix))
    pairs = shared_samples(names, "the expression", sheet.index, "the sample sheet")
    if absent := [name for name in names if name not in pairs]:
        note(f"The sample sheet does not list {listing(absent)}.")
    return sheet.reindex([pairs.get(name) for name in names], fill_value="").set_axis(names.rename("sample"))


def _file_order(matrix: Matrix) -> list[str] | None:
    """The order of the samples, which is all that a .cls file goes by. A folder's files have none."""
    return None if Path(matrix.source).is_dir() else list(matrix.values.columns)


def read_matrix(
    expression: ExpressionSource,
    *,
    scale: Scale | None,
    transcripts: TableSource | None,
    layer: str | None = None,
    prefer_counts: bool,
) -> Matrix:
    """Where the input holds both counts and TPM, `scale` chooses, and failing that `prefer_counts`."""
    counts = scale == "counts" if scale else prefer_counts
    matrix = read_expression(expression, counts=counts, transcripts=transcripts, layer=layer)
    return matrix if scale or matrix.scale else _with_stated_scale(matrix)


def possible_samples(matrix: Matrix) -> list[str]:
    """Every name that a sample could go by, while it is not yet known which way the table is turned."""
    rows = matrix.values.index if len(matrix.values) <= max(matrix.values.shape[1], _MOST_SAMPLE_ROWS) else []
    aliases = [name for names in _aliases(matrix) for name in names]
    # In a table saved without its ids, the first sample heads the first column.
    values = matrix.values
    no_ids = len(values) > values.shape[1] and not heads_ids(values.index.name) and is_number(values.index[0])
    corner = [str(values.index.name)] * no_ids
    return [*matrix.values.columns, *rows, *aliases, *corner]


def _aliases(matrix: Matrix) -> list[dict[str, str]]:
    """Other names that the file gives its samples, such as GEO's titles, each leading to the sample's column."""
    info = matrix.sample_info[matrix.sample_info.index.isin(matrix.values.columns)]
    distinct = (cells for _, cells in info.items() if len(cells) and cells.is_unique and not holds_numbers(cells))
    return [dict(zip(cells, info.index, strict=True)) for cells in distinct]


def as_expression(
    matrix: Matrix,
    *,
    scale: Scale | None,
    samples: Sequence[str] | None = None,
    listed_in: str = "the sample sheet",
    expected_extra: Sequence[str] = (),
) -> Expression:
    """Turn the table the right way, keep `samples` in their order and spelling, and settle its ids and scale."""
    _refuse_without_header(matrix, samples or [])
    if samples is not None:
        matrix = _select(_turn(matrix, samples), samples, listed_in, expected_extra)
    _refuse_without_ids(matrix)
    _refuse_repeated_samples(matrix.values.columns, matrix.source)
    values, annotation = tidy_genes(matrix.values, matrix.annotation)
    array = values.to_numpy()
    if (empty := np.isnan(array).all(axis=0)).any():
        raise InputError(f"{matrix.source} has no values for the sample {listing(values.columns[empty])}.")
    scale = _settle_scale(matrix, values, scale)
    if scale != "log2" and (silent := np.nanmax(array, axis=0) <= 0).any():
        raise InputError(f"Nothing is expressed in {listing(values.columns[silent])} of {matrix.source}. Leave it out.")
    is_tpm = scale == "linear" and (matrix.is_tpm or sums_to_a_million(array))
    sample_info = matrix.sample_info.reindex(values.columns).rename_axis("sample").drop(columns="file", errors="ignore")
    values.columns = values.columns.rename(None)
    return Expression(values, scale, annotation, sample_info, is_tpm)


def _refuse_without_header(matrix: Matrix, samples: Sequence[str]) -> None:
    """Numbers head the columns of a time course, but they are also what a first gene's values would be."""
    names, corner = matrix.values.columns, matrix.values.index.name
    if heads_ids(corner) or not all(map(is_number, names)):
        return
    ascending = len(names) > 3 and names.is_unique and list(names) == natural_order(names)
    if not ascending and 2 * len(match_names(samples, names)) <= len(names):
        raise InputError(
            f"{matrix.source} seems to have no header: its first row holds {corner} and the numbers "
            f"{listing(names, 3)}. Put the samples' names above the columns."
        )


def _refuse_without_ids(matrix: Matrix) -> None:
    """Numbers may be ids, as Entrez's are. But those are whole, above zero, and headed unlike the samples."""
    ids, heading = matrix.values.index[:1000], str(matrix.values.index.name or "")
    if heads_ids(heading) or not all(map(is_number, ids)):
        return
    alike = name_words(heading) in map(name_words, matrix.values.columns)
    if alike or not all(gene.isdigit() and int(gene) for gene in ids):
        raise InputError(_NO_IDS.format(matrix.source, heading))


def _turn(matrix: Matrix, samples: Sequence[str]) -> Matrix:
    in_columns = len(match_names(samples, matrix.values.columns))
    # Numbered genes can match numbered samples by chance, so rows win only where the columns mostly fail.
    if in_columns >= min(len(samples), matrix.values.shape[1]) / 2:
        return matrix
    if len(match_names(samples, matrix.values.index)) <= in_columns:
        return matrix
    note(f"{matrix.source} has its samples in rows.")
    turned = matrix.values.T
    annotation = matrix.sample_info[~matrix.sample_info.index.duplicated()].reindex(turned.index)
    return replace(matrix, values=turned, annotation=annotation, sample_info=matrix.annotation)


def _select(matrix: Matrix, samples: Sequence[str], listed_in: str, expected_extra: Sequence[str]) -> Matrix:
    columns = matrix.values.columns
    spellings = [dict(zip(columns, columns, strict=True)), *_aliases(matrix)]
    best = max(spellings, key=lambda names: len(match_names(samples, names)))
    pairs = {name: best[found] for name, found in shared_samples(samples, listed_in, best, matrix.source).items()}
    absent = [name for name in samples if name not in pairs]
    if (heading := matrix.values.index.name) and match_names([heading], absent):
        raise InputError(_NO_IDS.format(matrix.source, heading))
    used = columns.isin(list(pairs.values()))
    _refuse_repeated_samples(columns[used], matrix.source)
    kept, theirs = list(pairs), list(pairs.values())
    if respelled := [name for name in kept if pairs[name] != name]:
        example = f"'{pairs[respelled[0]]}' is '{respelled[0]}'"
        note(f"Matched {counted(len(respelled), 'sample name')} spelled differently in the two tables ({example}).")
    note_left_out(absent, "sample", f"of {listed_in} with no expression")
    extra = columns[~used & ~columns.isin(list(match_names(expected_extra, columns).values()))]
    note_left_out(extra, "column", f"of {matrix.source} not in {listed_in}")
    info = matrix.sample_info[~matrix.sample_info.index.duplicated()].reindex(theirs).set_axis(kept)
    values = matrix.values
    if theirs != list(columns):
        values = values.iloc[:, np.flatnonzero(used)[columns[used].get_indexer(theirs)]]
    return replace(matrix, values=pd.DataFrame(values.to_numpy(), values.index, kept, copy=False), sample_info=info)


def _refuse_repeated_samples(names: pd.Index, source: str) -> None:
    if names.has_duplicates:
        repeated = listing(names[names.duplicated()].unique())
        raise InputError(f"{source} names the sample {repeated} more than once. Give each sample its own name.")


def _with_stated_scale(matrix: Matrix) -> Matrix:
    """What a file's name, title or GEO description says of its values, where format and user leave the scale open."""
    values, file_name = matrix.values.to_numpy(), Path(matrix.source).name
    name = file_name.lower()
    if np.isnan(values).all():
        return matrix
    if (largest := np.nanmax(values)) > _LARGEST_LOG:
        # Estimated and length-scaled counts are fractions, and TPM may be rounded.
        counts, per_million = re.search(_COUNTS, name), re.search(_PER_MILLION, name)
        if per_million and not counts:
            return replace(matrix, scale="linear")
        raw = counts and not per_million and not re.search("(?<!un)norm", name) and np.nanmin(values) >= 0
        return replace(matrix, scale="counts") if raw and not sums_to_a_million(values) else matrix
    possible = [base for base in _LOGS if largest * math.log2(base) <= _LARGEST_LOG]
    bases = [base for base in possible if re.search(_LOGS[base], f"{name}\n{matrix.description.lower()}")]
    # Logs of a whole table of TPM or CPM give their base away.
    bases = bases or [base for base in possible if np.allclose(np.nansum(base ** values[:, :5] - 1, 0), 1e6, 1e-3)]
    if len(bases) > 1:
        named = " and ".join(f"{base:.3g}" for base in bases)
        raise InputError(
            f"{matrix.source} speaks of logarithms to the bases {named}. If its values are log2, give --scale log2; "
            "otherwise convert them to log2."
        )
    says_ln = math.e in possible and "ln" in name_words(file_name).split()
    if not (bases or says_ln) or np.array_equal(values, np.rint(values), equal_nan=True):
        return matrix
    if not bases:
        way_on = "If they are natural logs, put natural_log in its name"
        if "LN" in file_name:
            note(f"Took LN in the name of {matrix.source} for a lymph node, and not for its values' logs. {way_on}.")
            return matrix
        raise InputError(
            f"In the name of {matrix.source}, ln could be a lymph node or mark its values as logs. {way_on}; "
            "otherwise give --scale."
        )
    if bases == [2]:
        return matrix if infer_scale(values) else replace(matrix, scale="log2")
    note(f"Converted {matrix.source} to log2 from logarithms to base {bases[0]:.3g} (--scale log2 prevents this).")
    return replace(matrix, values=matrix.values * math.log2(bases[0]), scale="log2")


def _settle_scale(matrix: Matrix, values: pd.DataFrame, given: Scale | None) -> Scale:
    array = values.to_numpy()
    scale = given or matrix.scale or infer_scale(array)
    if scale is None:
        raise InputError(
            f"The scale of {matrix.source} is not clear from its values ({np.nanmin(array):.4g} to "
            f"{np.nanmax(array):.4g}). Give --scale counts, linear or log2. Convert other logarithms to log2 first."
        )
    if matrix.scale == "log2" != scale:
        raise InputError(f"{matrix.source} says that it holds logarithms, so --scale {scale} cannot be right.")
    check_scale(array, scale, matrix.source)
    if given is None:
        basis = "its format or name" if matrix.scale else "its values (--scale overrides this)"
        note(f"Took the scale of {matrix.source} to be {scale}, from {basis}.")
    return scale
