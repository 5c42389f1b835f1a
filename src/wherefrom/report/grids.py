"""A page's tables as data for the browser: cut to the size limit, and tied to each other."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.expression import symbol_column
from wherefrom.report.packing import packed_column, script_json
from wherefrom.report.page import Table

_TRIAL_ROWS, _FEWEST_ROWS = 4000, 100
_KEY = {
    "p": "How often chance alone would give a result this strong, for one test. With many tests, judge by q.",
    "q": "The false discovery rate among the rows with this q or less. Lower is better; 0.05 is a usual limit.",
}


def flattened(table: Table) -> Table:
    """With its index as columns, text for their names, and a name."""
    frame = table.frame
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    name = table.name or PurePath(table.file or "table").stem
    return replace(table, frame=frame.set_axis(list(map(str, frame.columns)), axis=1), name=name)


def grid_data(tables: Sequence[Table], budget: int) -> list[dict[str, Any]]:
    """For tables that are `flattened`. Together they take about `budget` bytes at most."""
    links = [_links(table, tables) for table in tables]
    grids = []
    for number, (table, content) in enumerate(zip(tables, _contents([t.frame for t in tables], budget), strict=True)):
        frame = table.frame
        sought = [name for each in links for link in each if link["table"] == number for name in link["by"]]
        grids.append(
            {
                "name": table.name,
                "file": table.file,
                "names": list(frame.columns),
                **content,
                "total": len(frame),
                "symbols": symbol_column(frame.iloc[:, 1:]),
                "labels": [*table.labels, *sought],
                "geneLists": list(table.gene_lists),
                "key": [[name, text] for name in frame.columns if (text := table.key.get(name, _KEY.get(name)))],
                "links": links[number],
            }
        )
    return grids


def _contents(frames: Sequence[pd.DataFrame], budget: int, *, borrow: bool = True) -> list[dict[str, Any]]:
    """Long tables of the same genes, such as contrasts, borrow the columns that they share from the first of them."""
    long = [number for number, frame in enumerate(frames) if len(frame) > _TRIAL_ROWS and borrow]
    stored, borrowed = list(frames), {}
    if len(long) > 1 and (genes := pd.Index(frames[long[0]].iloc[:, 0])).is_unique:
        for number in long[1:]:
            if found := _without_shared(frames[number], frames[long[0]], genes):
                stored[number], borrowed[number] = found
    cut = _fitted(stored, budget)
    if borrowed and cut[long[0]][0] < len(genes):
        return _contents(frames, budget, borrow=False)
    return [
        {"rows": rows, "columns": columns, "lender": long[0] if number in borrowed else None}
        | {"borrowed": borrowed.get(number, [])}
        for number, (rows, columns) in enumerate(cut)
    ]


def _without_shared(
    frame: pd.DataFrame, lender: pd.DataFrame, genes: pd.Index
) -> tuple[pd.DataFrame, list[str]] | None:
    """The table's own columns followed by its rows' places in the lender, and the names of the columns it borrows."""
    rows = genes.get_indexer(frame.iloc[:, 0])
    if (rows < 0).any() or not (frame.columns.is_unique and lender.columns.is_unique):
        return None
    common = frame.columns.intersection(lender.columns)
    shared = [name for name in common if frame[name].array.equals(lender[name].array.take(rows))]
    own = frame.drop(columns=shared)
    own.insert(own.shape[1], "", rows, allow_duplicates=True)
    return own, shared


def _columns(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return [packed_column(column) for _, column in frame.items()]


def _fitted(frames: Sequence[pd.DataFrame], budget: int) -> list[tuple[int, list[dict[str, Any]]]]:
    """Each table's number of rows that fit, and those rows packed."""
    if 2 * sum(frame.size for frame in frames) < budget:  # a cell takes about two bytes
        whole = [(len(frame), _columns(frame)) for frame in frames]
        if len(script_json(whole)) <= budget:
            return whole
    return [_cut(frame, *share) for frame, share in zip(frames, _shares(frames, budget), strict=True)]


def _cut(frame: pd.DataFrame, rows: int, size: float) -> tuple[int, list[dict[str, Any]]]:
    """The best rows may be larger than the average, as enriched terms list more genes."""
    while True:
        columns = _columns(frame.head(rows))
        if rows in (len(frame), _FEWEST_ROWS) or (excess := len(script_json(columns)) / size) <= 1.02:
            return rows, columns
        rows = max(int(rows / excess**1.5), _FEWEST_ROWS)


def _shares(frames: Sequence[pd.DataFrame], budget: int) -> list[tuple[int, float]]:
    """Each table's rows and bytes. Half of the budget is shared equally; the rest goes to the first tables."""
    lengths = np.array([len(frame) for frame in frames], dtype=int)
    trials = [frame.iloc[:: len(frame) // _TRIAL_ROWS + 1] for frame in frames]
    row_bytes = np.array([len(script_json(_columns(trial))) / max(len(trial), 1) for trial in trials])
    needs = lengths * row_bytes
    given = np.minimum(needs, budget / 2 / max(len(frames), 1))
    wanted = needs - given
    given += np.clip(budget - given.sum() - (np.cumsum(wanted) - wanted), 0, wanted)
    rows = np.minimum(lengths, np.maximum(np.rint(given / row_bytes), _FEWEST_ROWS)).astype(int)
    return list(zip(rows.tolist(), given.tolist(), strict=True))


def _links(table: Table, tables: Sequence[Table]) -> list[dict[str, Any]]:
    """Those whose target is on the page."""
    links, names = [], [each.name for each in tables]
    for link in table.links:
        if link.table in names and link.column in tables[target := names.index(link.table)].frame:
            first = table.frame.columns[0]
            by = {link.column: first} | {name: name for name in link.within}
            links.append({"table": target, "on": link.on or first, "by": by})
    return links
