"""Sample sheets: a table with a row for each sample or lane, a GEO file, or a list of classes."""

import os
import re
from collections.abc import Iterable, Sequence

import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.numbers import holds_numbers
from wherefrom.core.run import note
from wherefrom.core.samples import match_names, name_words, names_a_batch
from wherefrom.formats.files import PathLike, TextSource, plain_name, text_file
from wherefrom.formats.tables.columns import are_row_numbers, find_column, looks_numeric
from wherefrom.formats.tables.geo import is_geo, read_geo_samples
from wherefrom.formats.tables.table import (
    TableSource,
    read_table,
    source_of,
    start_of,
    with_rows,
    with_source,
    without_rows,
)

_SAMPLE_COLUMNS = ("sample", "sample_id", "sample_name", "samples")
_ILLUMINA_DATA = re.compile(r"^\[(?:BCLConvert_)?Data\].*\n((?:[^\[\n].*\n?)+)", re.MULTILINE)
_LARGEST_MB = 10  # of a sheet that is no table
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
        return _read_classes(source, in_order)
    table = with_rows(_read(source))
    table, position = by_sample(table, names, needs_header=False)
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
    sheet = without_rows(sheet, sheet.index == "", "no sample name")
    return _one_row_each(sheet, names).rename(columns={"sample": "sample_label"})


def _read(source: TableSource) -> pd.DataFrame:
    if is_geo(start := start_of(source)):
        return read_geo_samples(source)
    if start.startswith("[Header]"):  # Illumina's sheet has its table in a section of its own
        section = _ILLUMINA_DATA.search(text_file(source, _LARGEST_MB, "Illumina's sample sheet").read())
        source = TextSource.of(section[1], source) if section else source
    return read_table(source, name="the sample sheet")


def by_sample(table: pd.DataFrame, known: Sequence[str], *, needs_header: bool) -> tuple[pd.DataFrame, int]:
    """A table of samples with those in its rows, and the position of the column that names them.

    Samples' names in the header mean that the table is turned, or that it has no header.
    """
    source, headed = source_of(table), find_column(table, *_SAMPLE_COLUMNS)
    if headed and table[headed].is_unique and table[headed].isin(known).all():
        return table, list(table.columns).index(headed)
    pairs = _matches(table, known)
    best = max(range(len(pairs)), key=lambda position: len(pairs[position]))
    if len(match_names(table.columns[1:], known)) > len(pairs[best]):
        note(f"{source} has its samples in columns.")
        numbered = are_row_numbers(table.iloc[:, 0]) and not looks_numeric(table.iloc[:, 1])
        names, *rows = table.iloc[:, int(numbered) :].T.reset_index().to_numpy().tolist()
        table = pd.DataFrame(rows, columns=names, dtype=object)
    elif not headed and match_names(table.columns[[best]], known):
        if needs_header:
            raise InputError(f"{source} has no header: its first row is the sample {table.columns[best]}.")
        names = [f"column {position + 1}" for position in range(table.shape[1])]
        note(f"{source} has no header, so its columns go by {listing(map(repr, names), 3)}.")
        table = pd.DataFrame([list(table.columns), *table.to_numpy().tolist()], columns=names, dtype=object)
    else:
        return table, _sample_position(table, pairs)
    return table, _sample_position(with_source(table, source), _matches(table, known))


def _matches(table: pd.DataFrame, known: Sequence[str]) -> list[dict[str, str]]:
    return [match_names(cells.unique()[: 2 * len(known) + 1000], known) for _, cells in table.items()]


def _sample_position(table: pd.DataFrame, pairs: list[dict[str, str]]) -> int:
    """The column with the most matches. Numbers can match numbered samples by chance, so headings count too."""
    headed, numbered = find_column(table, *_SAMPLE_COLUMNS), are_row_numbers(table.iloc[:, 0])
    if not (most := max(map(len, pairs))):
        return list(table.columns).index(headed) if headed else int(numbered and len(pairs) > 1)
    likely = [_names_samples(heading) or not (place or numbered) for place, heading in enumerate(table.columns)]
    has_likely = any(is_likely and 2 * len(found) >= most for is_likely, found in zip(likely, pairs, strict=True))
    ranks = [
        (is_likely or not (has_likely and all(map(str.isdigit, found))), len(found), heading == headed, is_likely)
        for heading, found, is_likely in zip(table.columns, pairs, likely, strict=True)
    ]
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


def _read_classes(path: PathLike, samples: Sequence[str] | None) -> pd.DataFrame:
    """GSEA's .cls gives each column of an expression table, in order, a class (`group`) or numeric phenotypes."""
    if samples is None:
        raise InputError(f"{path} names no samples, so it fits only an expression table. Give a sample sheet here.")
    lines = [line.strip() for line in text_file(path, _LARGEST_MB, "A .cls file").read().splitlines() if line.strip()]
    if len(lines) < 3 or not lines[1].startswith("#"):
        raise InputError(f"{path} is not a .cls file: it needs a line of sizes, '#' with the classes, and the labels.")
    if lines[0].lower().replace(" ", "") == "#numeric":
        columns = {name.lstrip("# "): cells.split() for name, cells in zip(lines[1::2], lines[2::2], strict=False)}
    else:
        columns = {"group": _class_names(" ".join(lines[2:]).split(), lines[1].lstrip("#").split(), path)}
    for cells in columns.values():
        if len(cells) != len(samples):
            found = counted(len(cells), "label")
            raise InputError(f"{path} has {found}, but the expression table has {counted(len(samples), 'sample')}.")
    note(f"Gave the {listing(columns)} in {path} to the expression table's columns in their order.")
    return with_source(pd.DataFrame(columns, pd.Index(samples, name="sample"), dtype=object), path)


def _class_names(labels: list[str], classes: list[str], path: PathLike) -> list[str]:
    """GSEA gives the first class to the first label that it meets, and GenePattern gives it to the label 0."""
    used = list(dict.fromkeys(labels))
    if set(used) <= set(classes):
        return labels
    if len(used) != len(classes):
        raise InputError(f"{path} names the classes {listing(classes)}, but its labels are {listing(used)}.")
    if all(map(str.isdigit, used)) and used != (ordered := sorted(used, key=int)):
        place = next(place for place, label in enumerate(used) if label != ordered[place])
        raise InputError(
            f"In {path}, the label {used[place]} could be {classes[place]}, by the order of first appearance, or "
            f"{classes[ordered.index(used[place])]}, by its number. Write the classes' names in place of the numbers."
        )
    return [classes[used.index(label)] for label in labels]
