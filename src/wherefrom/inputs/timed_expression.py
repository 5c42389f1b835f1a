"""Expression with each sample's time, for following gene sets and signing regulators' links."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.errors import listing
from wherefrom.core.expression import Scale, log2_values
from wherefrom.core.run import note
from wherefrom.core.samples import resolve_names
from wherefrom.cycles.times import TIME_COLUMNS, order_times
from wherefrom.formats.tables.expression import ExpressionSource
from wherefrom.formats.tables.table import MISSING, TableSource, find_column, read_table
from wherefrom.inputs.expression import load_expression, load_study
from wherefrom.inputs.gene_lists import Query, id_columns


@dataclass(frozen=True)
class TimedExpression:
    values: pd.DataFrame  # log2
    times: pd.Series | None  # an ordered categorical by sample, named after its column
    tables: list[pd.DataFrame]


def load_timed(
    expression: ExpressionSource,
    samples: TableSource | None,
    query: Query,
    *,
    time: str | None,
    scale: Scale | None,
    transcripts: TableSource | None,
    layer: str | None,
) -> TimedExpression:
    """Expression, with times from the given sheet, or else from the sheet of the run that made the lists."""
    samples = query.sheet if samples is None else samples
    if samples is None:
        loaded = load_expression(expression, scale=scale, transcripts=transcripts, layer=layer, prefer_counts=False)
        sheet = loaded.sample_info.astype(str)
    else:
        loaded, sheet = load_study(
            expression, samples, scale=scale, transcripts=transcripts, layer=layer, prefer_counts=False
        )
    annotation = read_table(loaded.annotation.rename_axis("id"), name="the expression table")
    tables = [*query.tables, *id_columns(annotation)]
    values = log2_values(loaded)
    column = (
        resolve_names([time], sheet.columns, "sample-sheet column")[0] if time else find_column(sheet, *TIME_COLUMNS)
    )
    if column is None:
        return TimedExpression(values, None, tables)
    labels = sheet[column][~sheet[column].isin(MISSING)]
    if len(labels) < len(sheet):
        note(f"Left out the samples with no {column}: {listing(sheet.index.difference(labels.index))}.")
    if labels.nunique() < 2:
        return TimedExpression(values, None, tables)
    return TimedExpression(values[labels.index], _ordered(labels), tables)


def _ordered(labels: pd.Series) -> pd.Series:
    numbers, settled = order_times(labels.tolist())
    names = labels.groupby(np.array(numbers)).first()
    if not settled:
        note(f"The labels do not give the order of the times. Took it from the sheet: {listing(names, 12)}.")
    return pd.Series(pd.Categorical.from_codes(numbers, names, ordered=True), labels.index, name=labels.name)
