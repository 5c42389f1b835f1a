"""GEO series matrices and SOFT files (DataSets and series families)."""

import csv
import io
from collections import defaultdict
from dataclasses import replace
from typing import TextIO

import pandas as pd

from wherefrom.core.errors import InputError
from wherefrom.core.expression import Scale
from wherefrom.core.run import note
from wherefrom.formats.files import PathLike, open_text
from wherefrom.formats.sizes import refuse_larger
from wherefrom.formats.tables.matrices import Matrix, as_matrix
from wherefrom.formats.tables.table import MAX_BYTES, parse_table, require_column

SampleInfo = defaultdict[str, dict[str, str]]
_NO_VALUES = (
    "{} describes its samples but holds no expression values, as is usual for RNA-seq. "
    "Download the counts or TPM from the series' supplementary files and give those instead."
)
# GEO calls any untransformed single-channel intensity a 'count'.
_DATASET_SCALES: dict[str, Scale] = {"count": "linear", "log2 ratio": "log2"}


def is_geo(first_line: str) -> bool:
    return first_line.lstrip('"').upper().startswith(("!SERIES_", "!SAMPLE_", "^DATABASE", "^DATASET", "^SERIES"))


def read_geo(path: PathLike) -> Matrix:
    refuse_larger(path, MAX_BYTES // 10**6, "A GEO file")
    # Submitters' descriptions come in every encoding, and none of them matters here.
    with open_text(path, errors="replace") as stream:
        is_soft = stream.readline().startswith("^")
        stream.seek(0)
        return _read_soft(stream, str(path)) if is_soft else _read_series_matrix(stream, str(path))


def _read_series_matrix(stream: TextIO, source: str) -> Matrix:
    described = []
    while (line := stream.readline()) and "!series_matrix_table_begin" not in line.lower():
        described.append(line)
    if stream.readline().startswith("!") or stream.readline()[:1] in ("!", ""):
        raise InputError(_NO_VALUES.format(source))
    table = parse_table(stream, source, numbers=True, lines_before=len(described) + 1)
    if table.iat[-1, 0].lower() != "!series_matrix_table_end":
        raise InputError(f"{source} is cut short: its table has no end line. Download it again.")
    rows = list(csv.reader((line for line in described if line.startswith("!Sample_")), delimiter="\t"))
    accessions = next((row[1:] for row in rows if row[0] == "!Sample_geo_accession"), [])
    info: SampleInfo = defaultdict(dict)
    for key, *texts in rows:
        for accession, text in zip(accessions, texts, strict=False):
            _describe(info[accession], key.lower(), text)
    return replace(as_matrix(table.iloc[:-1]), sample_info=_frame(info))


def _read_soft(stream: TextIO, source: str) -> Matrix:
    info: SampleInfo = defaultdict(dict)
    fields: dict[str, str] = {}
    samples: dict[str, pd.Series] = {}
    dataset, platforms = None, set()
    for line in stream:
        key, _, text = (part.strip() for part in line.partition("="))
        key = key.lower()
        fields[key] = text
        if key == "!dataset_table_begin":
            dataset = as_matrix(_embedded_table(stream, source))
        elif key == "!sample_table_begin":
            table = _embedded_table(stream, f"{source}, sample {fields.get('^sample')}")
            if len(table):
                values = as_matrix(table[[table.columns[0], require_column(table, "VALUE")]]).values.iloc[:, 0]
                samples[fields.get("^sample", "")] = values[~values.index.duplicated()]
                platforms.add(fields.get("!sample_platform_id", ""))
        elif key == "!subset_type":
            for sample in fields.get("!subset_sample_id", "").split(","):
                info[sample.strip()][text] = fields.get("!subset_description", "")
        elif key.startswith("!sample_") and "^sample" in fields:
            _describe(info[fields["^sample"]], key, text)
    if dataset is not None:
        kind = fields.get("!dataset_value_type", "")
        return replace(dataset, scale=_DATASET_SCALES.get(kind), sample_info=_frame(info))
    if not samples:
        raise InputError(_NO_VALUES.format(source))
    if len(platforms) > 1:
        raise InputError(f"{source} mixes the platforms {', '.join(sorted(platforms))}. Use one's series matrix.")
    note(f"Took the VALUE column of each sample in {source}.")
    values = pd.DataFrame(samples)
    return Matrix(values, source, values.iloc[:, :0], sample_info=_frame(info))


def _embedded_table(stream: TextIO, source: str) -> pd.DataFrame:
    lines: list[str] = []
    for line in stream:
        if line.startswith("!"):
            return parse_table(io.StringIO("".join(lines)), source, numbers=True)
        lines.append(line)
    raise InputError(f"{source} is cut short: its table has no end line. Download it again.")


def _describe(sample: dict[str, str], key: str, text: str) -> None:
    if key == "!sample_title":
        sample["title"] = text
    elif key.startswith("!sample_characteristics") and ":" in text:
        name, _, value = text.partition(":")
        sample[name.strip()] = value.strip()


def _frame(info: SampleInfo) -> pd.DataFrame:
    return pd.DataFrame.from_dict(info, orient="index").fillna("")
