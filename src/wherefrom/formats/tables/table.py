"""Tables as people save them: any common separator, a title above the header, empty rows, or a workbook."""

import io
import itertools
import os
import re
import warnings
from collections.abc import Iterator
from typing import TextIO, TypeAlias, TypeGuard

import numpy as np
import pandas as pd

from wherefrom.core import numbers
from wherefrom.core.errors import InputError, counted
from wherefrom.core.run import note, note_left_out
from wherefrom.core.threads import thread_imap
from wherefrom.core.tsv import as_typed
from wherefrom.core.types import Flags
from wherefrom.formats.files import MAX_LINE_BYTES, PathLike, TextSource, existing_file, text_file, text_start
from wherefrom.formats.tables.dialect import Dialect, find_dialect
from wherefrom.formats.tables.workbooks import split_workbook, workbook_text

TableSource: TypeAlias = PathLike | pd.DataFrame
MISSING = numbers.MISSING | {"None", "-", "."}  # in a column of ids, where these name nothing
MAX_MB, MAX_ROWS, MAX_COLUMNS, MAX_VALUES = 3000, 20_000_000, 1_000_000, 200_000_000
_SAMPLED_LINES, _SAMPLED_CHARACTERS = 200, 8_000_000
_PIECE_CHARACTERS, _PIECE_CHARACTERS_PER_COLUMN = 3_000_000, 30_000  # pandas pays for each column of each piece


def read_table(
    source: TableSource | TextSource,
    *,
    name: str = "the table",
    header: bool = True,
    numbers: bool = False,
    skip: int = 0,
    max_rows: int = MAX_ROWS,
) -> pd.DataFrame:
    """Read a table of trimmed text, with '' for an empty cell. Repeated column names are kept as they are.

    A file's rows are indexed by line number, and `source_of` gives its name for messages (`name` for a
    DataFrame). With `header=False` the columns are numbered. With `numbers=True`, columns after the first
    that hold only plain numbers arrive as numbers, which is far quicker for large tables. A text's first `skip`
    lines are no part of the table.
    """
    if isinstance(source, pd.DataFrame):
        _refuse_oversized(name, len(source), source.shape[1], max_rows)
        return _from_frame(source, name, numbers)
    if isinstance(source, str | os.PathLike):
        workbook = split_workbook(source)
        source = TextSource.of(workbook_text(*workbook), source) if workbook else text_file(source, MAX_MB, "A table")
    if not isinstance(source, TextSource):
        raise InputError(f"{name.capitalize()} must be a path or a DataFrame, not {type(source).__name__}.")
    name = source.source
    with source.open() as stream:
        if (dialect := find_dialect(_first_lines(_from_line(stream, skip)), header=header)) is None:
            raise InputError(f"{name} is empty.")
        skip += dialect.first_line
        if titles := [title for title in dialect.above if not title.startswith("#")]:
            note(f"Passed over {counted(len(titles), 'line')} above the table in {name}, from '{titles[0][:60]}'.")
        _refuse_oversized(name, source.lines - skip, len(dialect.names), max_rows)
        # With semicolons, 1.234 may be a thousand and more, so every number is looked at as text first.
        table = _parse_rows(_from_line(stream, skip), name, dialect, numbers and dialect.separator != ";")
    table.index = pd.RangeIndex(skip + 1, skip + 1 + len(table))
    table.attrs["titles"] = "\n".join(dialect.above)
    return _tidy(table, dialect.names, name, header)


def with_source(table: pd.DataFrame, source: object) -> pd.DataFrame:
    table.attrs["source"] = str(source)
    return table


def with_rows(table: pd.DataFrame) -> pd.DataFrame:
    if table.empty:
        raise InputError(f"{source_of(table)} has a header but no rows.")
    return table


def without_rows(table: pd.DataFrame, unwanted: pd.Series | Flags, reason: str, noun: str = "row") -> pd.DataFrame:
    note_left_out(unwanted.sum(), noun, f"of {source_of(table)} with {reason}")
    return table[~unwanted]


def source_of(table: pd.DataFrame) -> str:
    return str(table.attrs.get("source", "the table"))


def is_text_file(source: object) -> TypeGuard[PathLike]:
    return isinstance(source, str | os.PathLike) and not split_workbook(source)


def read_headerless(source: TableSource) -> pd.DataFrame:
    return read_table(source, header=False).rename(columns=lambda position: f"column {position + 1}")


def start_of(source: object) -> str:
    """The first lines of a text file, which may tell its format. A workbook or a DataFrame has none."""
    return text_start(existing_file(source)) if is_text_file(source) else ""


def _from_line(stream: TextIO, line: int) -> TextIO:
    stream.seek(0)
    for _ in range(line):
        stream.readline()
    return stream


def _first_lines(stream: TextIO) -> list[str]:
    lines, size = [], 0
    for line in itertools.islice(iter(stream.readline, ""), _SAMPLED_LINES):
        lines.append(line)
        size += len(line)
        if size > _SAMPLED_CHARACTERS and len(lines) > 10:
            break
    return lines


def _refuse_oversized(source: str, rows: int, columns: int, max_rows: int) -> None:
    if rows > max_rows or columns > MAX_COLUMNS or rows * columns > MAX_VALUES:
        raise InputError(
            f"{source} is too large. It may hold {max_rows:,} rows, {MAX_COLUMNS:,} columns and {MAX_VALUES:,} values."
        )


def _parse_rows(stream: TextIO, source: str, dialect: Dialect, numbers: bool) -> pd.DataFrame:
    """The rest of the stream, in pieces on all threads: a row for each line, in numbered columns."""
    width = len(dialect.names)
    # The second column may hold the ids, where NA is a name.
    gaps = {column: ["", "NA", "NaN", "nan"] if column > 1 else [""] for column in range(1, width)}
    types = {"converters": {0: str}, "na_values": gaps} if numbers else {"dtype": object, "na_filter": False}

    def parse(text: str) -> pd.DataFrame:
        # pandas would take the extra cells of a first row that is too long for an index, so a sound row goes first.
        return pd.read_csv(
            io.BytesIO(f"{dialect.separator.join('0' * width)}\n{text}".encode()),
            sep=r"\s+" if dialect.separator == " " else dialect.separator,
            names=range(width),
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            **types,
        ).iloc[1:]

    size = max(_PIECE_CHARACTERS, _PIECE_CHARACTERS_PER_COLUMN * min(width, 10_000))
    parts: list[pd.DataFrame] = []
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            parts.extend(thread_imap(parse, _pieces(stream, size)))
    except pd.errors.ParserError as error:
        offset = sum(map(len, parts)) - 1
        cause = str(error).rpartition("C error: ")[2].strip()
        cause = re.sub(r"(?<=line )\d+|(?<=row )\d+", lambda number: str(int(number[0]) + offset), cause)
        raise InputError(f"{source} is not a regular table. Counting from below the header: {cause}.") from error
    return pd.concat(parts or [parse("")], ignore_index=True)


def _pieces(stream: TextIO, size: int) -> Iterator[str]:
    """Whole lines, and never a part of a quoted cell that runs over several."""
    while text := stream.read(size):
        lines, beyond = [text, stream.readline()], 0
        quotes = sum(line.count('"') for line in lines if '"' in line)
        while quotes % 2 and beyond < MAX_LINE_BYTES and (line := stream.readline()):
            lines.append(line)
            quotes, beyond = quotes + line.count('"'), beyond + len(line)
        yield "".join(lines)


def _tidy(table: pd.DataFrame, names: list[str], source: str, header: bool) -> pd.DataFrame:
    """Trim the text, and drop empty rows, repeats of the header, and columns with neither name nor content."""
    filled = table.notna().to_numpy(copy=True)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind not in "fiu":
            cells = np.array(_trimmed(table[position]), dtype=object)
            table[position], filled[:, position] = pd.Series(cells, table.index, dtype=object), cells.astype(bool)
    rows = filled.any(axis=1)
    if header and len(names) > 1 and names[-1] and (last := table[len(names) - 1]).dtype == object:
        suspects = table[last == names[-1]]
        rows[table.index.get_indexer(suspects.index[(suspects == names).all(axis=1)])] = False
    columns = [position for position, name in enumerate(names) if name or filled[:, position].any()]
    if not rows.all() or len(columns) < len(names):
        table = table.iloc[rows, columns]
    table.columns = [names[position] for position in columns] if header else range(len(columns))
    return with_source(table, source)


def _trimmed(column: pd.Series) -> list[str]:
    cells = column.tolist()
    if pd.api.types.infer_dtype(cells, skipna=False) != "string":
        cells = ["" if gap else str(cell) for cell, gap in zip(cells, column.isna().tolist(), strict=True)]
    cells = list(map(str.strip, cells))
    return list(map(as_typed, cells)) if "\0'" in "\0" + "\0".join(cells) else cells


def _from_frame(frame: pd.DataFrame, name: str, numbers: bool) -> pd.DataFrame:
    """A DataFrame in the shape of a file: its index, unless that only numbers the rows, is the first column."""
    only_numbers_rows = frame.index.name is None and frame.index.dtype.kind in "iu"
    holds_no_ids = numbers and all(dtype.kind in "fiu" for dtype in frame.dtypes)
    labelled = not only_numbers_rows or holds_no_ids
    names = [str(level or "") for level in frame.index.names] * labelled + [str(c).strip() for c in frame.columns]
    table = frame.copy(deep=False)  # `set_axis` would copy the values in pandas 2
    table.index, table.columns = pd.RangeIndex(1, len(frame) + 1), range(len(names) - frame.shape[1], len(names))
    # pandas 3 reads each column into its own block, and then warns of any insert into a wide table.
    with warnings.catch_warnings(action="ignore", category=pd.errors.PerformanceWarning):
        for level in range(frame.index.nlevels * labelled):
            table.insert(level, level, frame.index.get_level_values(level).to_numpy(dtype=object))
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind in "fiu" and (position == 0 or not numbers):
            table[position] = table[position].astype(object)
    return _tidy(table, names, name, header=True)
