"""Sample sheets: a table with a row for each sample or lane, a GEO file, or a list of classes."""

import io
import os
import re
from collections.abc import Iterable, Sequence

import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.numbers import holds_numbers
from wherefrom.core.run import note
from wherefrom.core.samples import match_names, name_words, names_a_batch
from wherefrom.formats.files import open_text, plain_name
from wherefrom.formats.tables.classes import read_classes
from wherefrom.formats.tables.geo import is_geo, read_geo_samples
from wherefrom.formats.tables.table import (
    TableSource,
    are_row_numbers,
    find_column,
    first_line,
    parse_table,
    read_table,
    source_of,
)

SAMPLE_COLUMNS = ("sample", "sample_id", "sample_name", "samples")
# What may differ among the lanes or runs of one sample, in the sheets of nf-core, Illumina, SRA, ENA and ArrayExpress.
_OF_A_LANE = re.compile(
    r"\b(fastq|fq|files?|filename|path|ftp|ur[il]|md|bam|r|reads?|lanes?|unit|library|runs?|flow ?cell|barcode"
    r"|index|bases|bytes|spots?|date|version|experiment|scan name|assay name|datastore|q|yield|clusters)\b|^$"
)


def read_sample_sheet(
    source: TableSource, *, known: Iterable[str] = (), in_order: Sequence[str] | None = None
) -> pd.DataFrame:
    """Text columns by sample name. The names are in the column that matches `known`, else in `sample`.

    `in_order` holds the expression table's columns, for a .cls file, which names no samples.
    """
    names = list(known)
    if isinstance(source, str | os.PathLike) and plain_name(source).lower().endswith(".cls"):
        return read_classes(source, in_order)
    table = _read(source)
    if table.empty:
        raise InputError(f"{source_of(table)} has a header but no rows.")
    table = _by_sample(table, names)
    position = sample_position(table, names)
    samples, heading = table.iloc[:, position], str(table.columns[position])
    kept = [
        place
        for place, (name, cells) in enumerate(table.items())
        # The hours of a time course may be its samples' names too.
        if (place != position or (holds_numbers(cells) and not _names_samples(heading) and name))
        and not (place == 0 and are_row_numbers(cells))
        and not (name in table.columns[:place] and cells.nunique() == 1)  # as ArrayExpress's `Protocol REF`
    ]
    sheet = table.iloc[:, kept].set_axis(pd.Index(samples.tolist(), dtype=object, name="sample"))
    sheet.columns = [str(table.columns[place]) or f"column {place + 1}" for place in kept]
    if sheet.columns.has_duplicates:
        raise InputError(f"{source_of(table)} has two columns named '{sheet.columns[sheet.columns.duplicated()][0]}'.")
    if (unnamed := sheet.index == "").any():
        note(f"Left out {counted(int(unnamed.sum()), 'row')} of {source_of(table)} with no sample name.")
    return _one_row_each(sheet[~unnamed], names).rename(columns={"sample": "sample_label"})


def _read(source: TableSource) -> pd.DataFrame:
    if is_geo(line := first_line(source)):
        return read_geo_samples(source)
    if line.startswith("[Header]"):  # Illumina's sheet has its table in a section of its own
        with open_text(source) as stream:
            if section := re.search(r"^\[(?:BCLConvert_)?Data\].*\n((?:[^\[\n].*\n?)+)", stream.read(10**7), re.M):
                return parse_table(io.StringIO(section[1]), str(source))
    return read_table(source, name="the sample sheet")


def sample_position(table: pd.DataFrame, known: Sequence[str]) -> int:
    """The column that holds the samples' names. Numbers can match numbered samples by chance, so headings count too."""
    headed = find_column(table, *SAMPLE_COLUMNS)
    if headed and table[headed].is_unique and table[headed].isin(known).all():
        return list(table.columns).index(headed)
    pairs = [match_names(cells.unique()[: 2 * len(known) + 1000], known) for _, cells in table.items()]
    most = max(map(len, pairs))
    if not most:
        numbered = len(pairs) > 1 and are_row_numbers(table.iloc[:, 0])
        return list(table.columns).index(headed) if headed else int(numbered)
    named = [_names_samples(str(heading)) for heading in table.columns]
    likely = [named[0] or not are_row_numbers(table.iloc[:, 0]), *named[1:]]
    has_likely = any(is_likely and 2 * len(found) >= most for is_likely, found in zip(likely, pairs, strict=True))

    def evidence(position: int) -> tuple[bool, int, bool, bool]:
        by_chance = has_likely and not likely[position] and all(map(str.isdigit, pairs[position]))
        return not by_chance, len(pairs[position]), table.columns[position] == headed, likely[position]

    ranks = [evidence(position) for position in range(len(pairs))]
    best, *rivals = (position for position, rank in enumerate(ranks) if rank == max(ranks))
    for rival in rivals:
        ours, theirs = (table.iloc[:, position].map(pairs[position]).fillna("") for position in (best, rival))
        if not ours.equals(theirs):
            raise InputError(
                f"In {source_of(table)}, {table.columns[best] or 'the first column'} and {table.columns[rival]} could "
                "each name the samples, and they disagree. Head the right one 'sample'."
            )
    return best


def _names_samples(heading: str) -> bool:
    words = name_words(heading)
    of_a_group = re.search(r"\b(batch|lane|plate|rep|replicate|cage|litter|block|site|pair)\b", words)
    named = re.search(r"\b(samples?|specimen|library|name|mixture)\b", words) or names_a_batch(heading)
    return bool(named and not of_a_group)


def _by_sample(table: pd.DataFrame, known: list[str]) -> pd.DataFrame:
    """Samples' names in the header mean that the sheet is turned, or that it has no header."""
    if find_column(table, *SAMPLE_COLUMNS) and set(table.iloc[:, 0]) <= set(known):
        return table
    if not (in_header := match_names(table.columns, known)):
        return table
    listed = [match_names(cells, known) for _, cells in table.items()]
    most, source = max(listed, key=len), source_of(table)
    whole = pd.DataFrame([list(table.columns), *table.to_numpy().tolist()], dtype=object)
    if len(in_header) > max(len(most), 1):
        note(f"{source} has its samples in columns.")
        table = whole.T.iloc[1:].set_axis(whole[0].tolist(), axis=1)
    elif table.columns[listed.index(most)] in in_header:
        table = whole.rename(columns=lambda position: f"column {position + 1}")
        note(f"{source} has no header, so its columns go by {listing(map(repr, table.columns), 3)}.")
    table.attrs["source"] = source
    return table


def _one_row_each(sheet: pd.DataFrame, known: list[str]) -> pd.DataFrame:
    """Rows that differ only in their files, lanes or runs are one sample."""
    if sheet.index.is_unique:
        return sheet
    repeated = sheet.index[sheet.index.duplicated()].unique()
    differs = sheet.loc[list(match_names(repeated, known)) if known else repeated].groupby(level=0).nunique() > 1
    varying = list(differs.columns[differs.any()])
    for name in varying:
        if not _OF_A_LANE.search(name_words(name)):
            sample = differs.index[differs[name]][0]
            raise InputError(
                f"{source_of(sheet)} lists the sample {sample} twice, with a different {name}: "
                f"{listing(map(repr, sheet.loc[sample, name].unique()))}."
            )
    apart = f" Left out {listing(varying)}, in which they differ." if varying else ""
    note(f"{source_of(sheet)} has several rows for {listing(repeated)}. Took each sample once.{apart}")
    return sheet[~sheet.index.duplicated()].drop(columns=varying)
