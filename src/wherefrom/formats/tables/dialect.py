"""Finding a text table's separator, and its header of one row or several, from its first lines."""

import csv
import re
import statistics
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from wherefrom.core.numbers import is_gap, is_number
from wherefrom.core.samples import name_key
from wherefrom.core.tsv import as_typed

_MOST_HEADER_ROWS = 3
_SEPARATORS = "\t;,|"
_JOINED_ID = re.compile(r"^[^\s|]+\d\|[A-Za-z][^\s|]*$", re.MULTILINE)
_WORDS_AND_BAR = re.compile(r"[^|]*?^[^\d\n|]++\|", re.MULTILINE)


@dataclass(frozen=True)
class Dialect:
    separator: str
    above: list[str]  # titles and comments
    names: list[str]  # one for each field of the widest row, and empty where there is no header
    first_line: int  # zero-based line of the first row of data


def find_dialect(lines: list[str], *, header: bool) -> Dialect | None:
    """How these lines are laid out, or None if they hold nothing."""
    text = "".join(lines)
    # A list of StringTie's ids has a bar in each, and no header has one.
    if not _WORDS_AND_BAR.match(text) and len(_JOINED_ID.findall(text)) > len(lines) / 2:
        text = text.replace("|", "")
    candidates = [
        (separator, _split(lines, separator)) for separator in _SEPARATORS if separator == "\t" or separator in text
    ]
    separator, rows = max(candidates, key=lambda candidate: _regularity(candidate[1]))
    if _regularity(rows) == 0 and _regularity(spaced := _split(lines, " ")) > 0.8:
        separator, rows = " ", spaced
    if not rows:
        return None
    body = list(rows.values())[len(rows) // 2 :]
    reach = statistics.median_low(map(_reach, body))
    filled = statistics.median_low(map(_filled, body))
    full = [line for line, row in rows.items() if _is_full(row, reach, filled)] or list(rows)
    # A note with one field too few looks like R's header, until the real header follows it.
    if len(full) > 2 and _reach(rows[full[0]]) < reach and _is_words(rows[full[1]]) and not _is_words(rows[full[2]]):
        del full[0]
    first, below = rows[full[0]], [row for line, row in rows.items() if line > full[0]]
    names, taken = [], full[:1]
    # R writes no header cell above the row names.
    if header and below and min(map(len, body)) == len(first) + 1 and max(map(_reach, below)) > len(first):
        names = ["", *first]
    elif header:
        names, taken = _whole_header(rows, full[0])
    start = next((line for line in rows if line > taken[-1]), len(lines)) if header else full[0]
    above = [" ".join(filter(None, row)) for line, row in rows.items() if line < taken[0]]
    names = [as_typed(" ".join(map(str.strip, name.split("\n")))) for name in names]
    names += [""] * (max(map(len, [first, *below])) - len(names))
    return Dialect(separator, above, [names[0].lstrip("# "), *names[1:]], start)


def _split(lines: list[str], separator: str) -> dict[int, list[str]]:
    """The cells of each row that holds anything, by the number of its first line."""
    lines = [line.strip() + "\n" for line in lines] if separator == " " else lines
    rows, number = {}, 0
    while number < len(lines):
        cells, taken = _row(lines[number:], separator)
        if any(trimmed := list(map(str.strip, cells))):
            rows[number] = trimmed
        number += taken
    return rows


def _row(lines: list[str], separator: str) -> tuple[list[str], int]:
    """A quoted cell may run over several lines, unless its quote is never properly closed."""
    for text, strict in ((lines, True), ([lines[0].rstrip("\n")], False)):
        reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=strict)
        with suppress(csv.Error):
            return next(reader, []), reader.line_num
    return lines[:1], 1


def _regularity(rows: dict[int, list[str]]) -> float:
    """The share of rows that have the commonest width, or 0 if most rows are not split at all."""
    widths = [len(row) for row in rows.values() if not row[0].startswith("#")] or [1]
    split = Counter(width for width in widths if width > 1)
    if not split or sum(width > 1 for width in widths[-20:]) < len(widths[-20:]) / 3:
        return 0
    commonest, rows_like_it = split.most_common(1)[0]
    return (rows_like_it + 0.5 * split[commonest - 1]) / len(widths)


def _reach(row: list[str]) -> int:
    return next(index for index in range(len(row), 0, -1) if row[index - 1])


def _filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _is_full(row: list[str], reach: int, filled: int) -> bool:
    """Whether a row spans the table, as a header does and a title does not."""
    if reach == 1:
        return not row[0].startswith("#")
    if _filled(row) == 1:
        return reach == 2 and _reach(row) == 2
    return _reach(row) >= reach - 1 and _filled(row) >= 0.7 * filled - 1


def _is_words(row: list[str]) -> bool:
    return all(any(character.isalpha() for character in cell) for cell in row if cell)


def _whole_header(rows: dict[int, list[str]], line: int) -> tuple[list[str], list[int]]:
    """The columns' names, and the lines that they take.

    Rows are joined only while some column lacks its own name, as where a group's is merged above its members'.
    """
    lines, width = list(rows), max(map(len, rows.values()))
    if _names_each(rows[line] + [""] * width, list(range(1, width))):
        return rows[line], [line]
    place = lines.index(line)
    padded = [row + [""] * (width - len(row)) for row in rows.values()]
    body = padded[place + 1 :]
    body = body[len(body) // 2 :]
    used = [column for column in range(width) if 2 * sum(bool(row[column]) for row in body) > len(body)]
    numeric = [column for column in used[1:] if 2 * sum(is_number(row[column]) for row in body) > len(body)]
    names, first, last = padded[place], place, place
    while last - first + 1 < _MOST_HEADER_ROWS and not _names_each(names, used[1:]):
        if last + 2 < len(lines) and _continues(names, padded[last + 1], used, numeric):
            last += 1
            names = _joined(names, padded[last], used[1:])
        elif first and any(padded[first - 1][column] for column in used[1:]):
            first -= 1
            names = _joined(padded[first], names, used[1:])
        else:
            break
    if first == last or not _names_each(names, numeric):
        return rows[line], [line]
    return names, lines[first : last + 1]


def _names_each(names: list[str], columns: list[int]) -> bool:
    return len({names[column] for column in columns} - {""}) == len(columns)


def _continues(upper: list[str], row: list[str], used: list[int], numeric: list[int]) -> bool:
    """Whether a row is more of the header: it has words where the table has numbers, or no id of its own."""
    words = [row[column] for column in numeric if not is_gap(row[column])]
    corners = ("", name_key(upper[used[0]]), "gene", "geneid", "id", "sample")
    no_id = name_key(row[used[0]]) in corners and all(upper[column] or row[column] for column in used[1:])
    return no_id or (len(words) > 1 and not any(map(is_number, words)))


def _joined(upper: list[str], lower: list[str], columns: list[int]) -> list[str]:
    """The lower names if they tell the columns apart, as CD4 and CD8 do; else both, as in `Control 1`."""
    names = [below or above for above, below in zip(upper, lower, strict=True)]
    if _names_each(names, columns) and not (names[columns[0]] == "1" and is_number(names[columns[-1]])):
        return names
    spread = list(upper)
    for column in range(1, len(spread)):
        spread[column] = spread[column] or spread[column - 1]
    for column in [0, *columns] if lower[0] in lower[1:] else columns:  # tables side by side repeat the ids' heading
        if lower[column] and lower[column] != spread[column]:
            names[column] = f"{spread[column]} {lower[column]}".strip()
    return names
