"""Parsing the rows of a text table, in pieces on all threads."""

import io
import re
import warnings
from collections.abc import Iterator
from functools import partial
from typing import TextIO

import pandas as pd

from wherefrom.core.errors import InputError
from wherefrom.core.threads import thread_imap
from wherefrom.formats.files import MAX_LINE_BYTES
from wherefrom.formats.tables.dialect import Dialect

_PIECE_CHARACTERS = 3_000_000
_PIECE_CHARACTERS_PER_COLUMN = 30_000  # pandas pays for each column of each piece


def parse_rows(stream: TextIO, source: str, dialect: Dialect, *, numbers: bool) -> pd.DataFrame:
    """The rest of the stream, a row for each line, in numbered columns of text or, where allowed, of numbers."""
    size = max(_PIECE_CHARACTERS, _PIECE_CHARACTERS_PER_COLUMN * min(dialect.width, 10_000))
    parts: list[pd.DataFrame] = []
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            for part in thread_imap(partial(_parse_piece, dialect=dialect, numbers=numbers), _pieces(stream, size)):
                parts.append(part)
    except pd.errors.ParserError as error:
        offset = sum(map(len, parts)) - 1
        cause = str(error).rpartition("C error: ")[2].strip()
        cause = re.sub(r"(?<=line )\d+|(?<=row )\d+", lambda number: str(int(number[0]) + offset), cause)
        raise InputError(f"{source} is not a regular table. Counting from below the header: {cause}.") from error
    return pd.concat(parts, ignore_index=True) if parts else _parse_piece("", dialect, numbers).copy()


def _pieces(stream: TextIO, size: int) -> Iterator[str]:
    """Whole lines, and never a part of a quoted cell that runs over several."""
    while text := stream.read(size):
        lines, beyond = [text, stream.readline()], 0
        quotes = sum(line.count('"') for line in lines if '"' in line)
        while quotes % 2 and beyond < MAX_LINE_BYTES and (line := stream.readline()):
            lines.append(line)
            quotes, beyond = quotes + line.count('"'), beyond + len(line)
        yield "".join(lines)


def _parse_piece(text: str, dialect: Dialect, numbers: bool) -> pd.DataFrame:
    # The second column may hold the ids, where NA is a name.
    gaps = {column: ["", "NA", "NaN", "nan"] if column > 1 else [""] for column in range(1, dialect.width)}
    # pandas would take the extra cells of a first row that is too long for an index, so a sound row goes first.
    sound_row = dialect.separator.join("0" * dialect.width)
    table = pd.read_csv(
        io.BytesIO(f"{sound_row}\n{text}".encode()),
        sep=r"\s+" if dialect.separator == " " else dialect.separator,
        names=range(dialect.width),
        dtype={0: object} if numbers else object,
        keep_default_na=False,
        na_values=gaps if numbers else [],
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    return table.iloc[1:]
