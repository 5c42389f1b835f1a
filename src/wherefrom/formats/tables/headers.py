"""Headers of several rows, such as a group's name merged above its members' names."""

from wherefrom.core.numbers import is_gap, is_number
from wherefrom.core.samples import name_key

_MOST_ROWS = 3


def whole_header(rows: dict[int, list[str]], line: int) -> tuple[list[str], list[int]]:
    """The columns' names, and the lines that they take. Rows are joined only while some column lacks its own name."""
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
    while last - first + 1 < _MOST_ROWS and not _names_each(names, used[1:]):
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
