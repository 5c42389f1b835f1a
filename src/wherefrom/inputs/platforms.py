"""The expression tables that `titration` sets side by side, each with its name, sheet and annotation."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.expression import Scale
from wherefrom.core.findings import Findings
from wherefrom.differential.preparation import Normalization
from wherefrom.differential.titration.platforms import TitrationPlatform
from wherefrom.formats.affymetrix.probeset_annotation import read_probeset_annotation
from wherefrom.formats.tables.expression import ExpressionSource
from wherefrom.formats.tables.table import TableSource, find_column
from wherefrom.inputs.designed_arrays import load_annotation, normalization_for, summarize_folder, summary_method
from wherefrom.inputs.expression import load_study


@dataclass(frozen=True)
class PlatformSource:
    expression: Any  # an `ExpressionSource`, or several before `platform_sources` parts them
    samples: TableSource
    scale: Scale | None
    layer: str | None = None
    scale_option: str = "--scale"


def platform_sources(first: PlatformSource, versus: PlatformSource, names: Sequence[str]) -> dict[str, PlatformSource]:
    """The first's expression may be a dict of tables by name, and that of `versus` a list."""
    given = first.expression
    others = list(versus.expression) if isinstance(versus.expression, list | tuple) else [versus.expression]
    if isinstance(given, Mapping):
        if others or names or not given:
            raise OptionError(
                "Give either a dict of expression tables by name, or one table with `versus` and `names`."
            )
        return {str(name): replace(first, expression=table) for name, table in given.items()}
    sources = [first, *(replace(versus, expression=table) for table in others)]
    if names and not len(set(names)) == len(names) == len(sources):
        raise OptionError(f"--names needs {counted(len(sources), 'different name')}, one for each expression table.")
    labels = list(names) or [_file_name(source.expression) for source in sources]
    if "" in labels or len(set(labels)) < len(labels):
        labels = [f"{label or 'platform'} {number}" for number, label in enumerate(labels, 1)]
    return dict(zip(labels, sources, strict=True))


def load_platforms(
    sources: Mapping[str, PlatformSource],
    annotation: TableSource | Findings | None,
    transcripts: TableSource | None,
    normalize: Normalization,
) -> Iterator[TitrationPlatform]:
    """One at a time, so that each table can be let go once it is measured."""
    known, annotated = pd.DataFrame() if annotation is None else _probesets(annotation), annotation is None
    for name, source in sources.items():
        try:
            data, sheet = load_study(
                source.expression, source.samples, scale=source.scale, transcripts=transcripts, layer=source.layer
            )
        except InputError as error:
            raise InputError(str(error).replace("--scale", source.scale_option)) from error
        annotated = annotated or bool(data.values.index.isin(known.index).any())
        labels = _with_sizes(known.reindex(data.values.index), source.expression)
        yield TitrationPlatform(name, data, sheet, labels, normalization_for(source.expression, normalize))
    if not annotated:
        raise InputError(f"No probeset is in the annotation, which has {listing(known.index, 3)}.")


def _probesets(annotation: TableSource | Findings) -> pd.DataFrame:
    """Any kind of gene id will do to match platforms."""
    table = load_annotation(annotation).probesets()
    column = find_column(table, "gene", "gene_id", "symbol", "gene_symbol")
    return table.assign(gene=table[column].replace([".", "---", "NA"], "")) if column else table


def _with_sizes(labels: pd.DataFrame, source: ExpressionSource) -> pd.DataFrame:
    """The probeset sizes that `summarize` recorded are those really measured."""
    if isinstance(source, Findings):
        labels["probes"] = source.tables()["probesets"]["probes"].astype(str)
    elif (folder := summarize_folder(source)) and (folder / "probesets.tsv").exists():
        labels["probes"] = read_probeset_annotation(folder / "probesets.tsv").probesets()["probes"]
    return labels.fillna("").astype(str)


def _file_name(source: ExpressionSource) -> str:
    if not isinstance(source, str | os.PathLike):
        return summary_method(source) or ""
    return re.sub(r"(\.[a-z]\w{1,3})+$", "", (summarize_folder(source) or Path(source)).absolute().name)
