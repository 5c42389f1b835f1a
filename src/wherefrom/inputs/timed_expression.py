"""Expression with each sample's time, for following gene sets and signing regulators' links."""

import re
from typing import Any

import pandas as pd

from wherefrom.core.errors import OptionError
from wherefrom.core.expression import ExpressionSource, log2_values
from wherefrom.core.run import note, note_left_out
from wherefrom.cycles.times import time_points
from wherefrom.enrichment.lists import GeneLists
from wherefrom.enrichment.timecourse import TimedExpression
from wherefrom.formats.tables.table import TableSource, read_table
from wherefrom.inputs.expression import load_study
from wherefrom.inputs.gene_lists import id_columns
from wherefrom.inputs.sheets import typed_sheet
from wherefrom.inputs.upstream_lists import find_upstream

_TIME_OF_DAY = re.compile(r"(?i)(?<![a-z])(zt|zeitgeber|circadian|ct ?0)(?![a-z])")


def load_timed(
    expression: ExpressionSource | None,
    samples: TableSource | None,
    time: str | None,
    genes: object,
    lists: GeneLists,
    **reading: Any,
) -> TimedExpression | None:
    """Expression, with times from the given sheet, or else from the sheet of the run that listed the `genes`."""
    if expression is None:
        if time or reading["layer"] or not (samples is reading["transcripts"] is None):
            raise OptionError("--samples, --time, --transcripts and --layer need --expression.")
        return None
    upstream = found.made if (found := find_upstream(genes)) else None
    samples = upstream.tables.get("samples") if upstream and samples is None else samples
    loaded, frame = load_study(expression, samples, **reading, prefer_counts=False)
    tables = [*lists.tables, *id_columns(read_table(loaded.annotation.rename_axis("id"), name="the expression table"))]
    values, sheet = log2_values(loaded), typed_sheet(frame, time=time)
    labels = sheet.role("time")
    words = [*values.columns, *([] if labels is None else [labels.name, *labels])]
    turns_back = bool(upstream and upstream.facts.get("cycle_length")) or bool(_TIME_OF_DAY.search(" ".join(words)))
    if labels is None or labels[labels != ""].nunique() < 2:
        if upstream and upstream.command in ("cycle", "cluster"):
            note("The lists come from a time course, but its times are not known here. Give them with --samples.")
            turns_back = True
        return TimedExpression(values, None, tables, turns_back)
    note_left_out(labels.index[labels == ""], "sample", f"with no {labels.name}")
    pooled = f", each the mean over every {sheet.roles['condition']}" if "condition" in sheet.roles else ""
    note(f"Took the times from the column {labels.name}{pooled}.")
    labels = labels[labels != ""]
    numbers, names = time_points(labels.tolist())
    times = pd.Series(pd.Categorical.from_codes(numbers, pd.Index(names), ordered=True), labels.index, name=labels.name)
    return TimedExpression(values[labels.index], times, tables, turns_back)
