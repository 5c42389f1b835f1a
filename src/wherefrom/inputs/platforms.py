"""The expression tables that `titration` sets side by side: their names, and what is known of their probesets."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from wherefrom.core.errors import OptionError, counted
from wherefrom.core.expression import ExpressionSource
from wherefrom.core.findings import Findings, outputs_of
from wherefrom.formats.tables.columns import find_column
from wherefrom.formats.tables.table import TableSource, read_table
from wherefrom.inputs.annotations import load_annotation, summary_method


def named_platforms(expression: Any, versus: Any, names: Sequence[str]) -> dict[str, ExpressionSource]:
    """`expression` may be a dict of tables by name, and `versus` a list."""
    others = list(versus) if isinstance(versus, list | tuple) else [versus]
    if isinstance(expression, Mapping):
        if others or names or not expression:
            raise OptionError("Give either a dict of expression tables by name, or one with `versus` and `names`.")
        return {str(name): table for name, table in expression.items()}
    sources = [expression, *others]
    if names and not len(set(names)) == len(names) == len(sources):
        raise OptionError(f"--names needs {counted(len(sources), 'different name')}, one for each expression table.")
    labels = list(names or map(_file_name, sources))
    if "" in labels or len(set(labels)) < len(labels):
        labels = [f"{label or 'platform'} {number}" for number, label in enumerate(labels, 1)]
    return dict(zip(labels, sources, strict=True))


def _file_name(source: ExpressionSource) -> str:
    if not isinstance(source, str | os.PathLike):
        return summary_method(source) or ""
    made = outputs_of("summarize", source)
    return re.sub(r"(\.[a-z]\w{1,3})+$", "", ((made and made.folder) or Path(source)).absolute().name)


def annotated_probesets(annotation: TableSource | Findings | None) -> pd.DataFrame:
    """Any kind of gene id will do to match platforms."""
    table = pd.DataFrame() if annotation is None else load_annotation(annotation).probesets()
    column = find_column(table, "gene", "gene_id", "symbol", "gene_symbol")
    return table.assign(gene=table[column].replace([".", "---", "NA"], "")) if column else table


def with_sizes(labels: pd.DataFrame, source: ExpressionSource) -> pd.DataFrame:
    """The probeset sizes that `summarize` recorded are those really measured."""
    if (made := outputs_of("summarize", source)) and "probesets" in made.tables:
        table = made.tables["probesets"]
        sizes = table if isinstance(table, pd.DataFrame) else read_table(table).set_index("probeset")
        labels["probes"] = sizes["probes"].astype(str)
    return labels.fillna("").astype(str)
