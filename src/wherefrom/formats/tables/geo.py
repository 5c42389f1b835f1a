"""GEO series matrices and SOFT files (DataSets, series families and platforms)."""

import csv
import re
from collections import defaultdict
from dataclasses import replace
from itertools import takewhile
from typing import Any, TextIO

import pandas as pd

from wherefrom.core.errors import InputError
from wherefrom.core.expression import Scale
from wherefrom.core.run import note
from wherefrom.formats.files import PathLike, TextSource, decoded, text_file, unpacked
from wherefrom.formats.tables.columns import require_column
from wherefrom.formats.tables.matrices import Matrix, as_matrix
from wherefrom.formats.tables.table import MAX_MB, read_table, start_of, with_source

SampleInfo = defaultdict[str, dict[str, str]]
_Content = tuple[Matrix | None, SampleInfo, str]  # the values, the samples, and how the values were made
_MORE_NAMES = ["source_name", "description", "description 2", "library_name"]  # these head supplementary tables
_NO_VALUES = (
    "{} describes its samples but holds no expression values, as is usual for RNA-seq. "
    "Download the counts or TPM from the series' supplementary files. Give those, with this file as the sheet."
)
_CUT_SHORT = "{} is cut short: its table has no end line. Download it again."
_LARGEST_PLATFORM_MB = 600
# GEO calls any untransformed single-channel intensity a 'count'.
_DATASET_SCALES: dict[str, Scale] = {"count": "linear", "log2 ratio": "log2"}


def is_geo(start: str) -> bool:
    return start.lstrip('"').upper().startswith(("!SERIES_", "!SAMPLE_", "^DATABASE", "^DATASET", "^SERIES"))


def read_geo(path: PathLike) -> Matrix:
    matrix, info, description = _read(path, values=True)
    if matrix is None:
        raise InputError(_NO_VALUES.format(path))
    return replace(matrix, sample_info=info.drop(columns=_MORE_NAMES, errors="ignore"), description=description)


def read_geo_samples(path: Any) -> pd.DataFrame:
    """The samples as a table: their accessions, titles and characteristics."""
    info = _read(path, values=False)[1]
    table = info.rename_axis("sample" if "accession" in info else "accession").reset_index(allow_duplicates=True)
    return with_source(table, path)


def read_platform(path: Any) -> pd.DataFrame | None:
    """The platform's table, if this is a SOFT file. Every sample's table may follow it, so the rest is not read."""
    if not re.match(r"[!^]|(#.*\n)+[!^]", start_of(path)):
        return None
    content = bytearray()
    for block in unpacked(path):
        lines, end, _ = block.partition(b"!platform_table_end")
        content += lines
        if len(content) > _LARGEST_PLATFORM_MB * 10**6:
            raise InputError(f"{path} is too large. A platform's table may hold {_LARGEST_PLATFORM_MB} MB.")
        if end:
            break
    text = decoded(bytes(content))
    if (begin := text.find("!platform_table_begin")) < 0:
        return None
    if not end:
        raise InputError(_CUT_SHORT.format(path))
    return read_table(TextSource.of(text, path), skip=text.count("\n", 0, begin) + 1)


def _read(path: PathLike, *, values: bool) -> tuple[Matrix | None, pd.DataFrame, str]:
    # One file may hold submitters' descriptions in several encodings.
    file = text_file(path, MAX_MB, "A GEO file", errors="replace")
    read = _read_soft if start_of(path).startswith("^") else _read_series_matrix
    with file.open() as stream:
        matrix, info, description = read(stream, file, values)
    return matrix, pd.DataFrame.from_dict(info, orient="index").fillna(""), description


def _read_series_matrix(stream: TextIO, file: TextSource, values: bool) -> _Content:
    described = list(takewhile(lambda line: "!series_matrix_table_begin" not in line.lower(), stream))
    lines = [line for line in described if line.lstrip('"').startswith("!Sample_")]
    rows = [next(csv.reader([line.rstrip("\n")], delimiter="\t")) for line in lines]
    accessions = next((row[1:] for row in rows if row[0] == "!Sample_geo_accession"), [])
    info: SampleInfo = defaultdict(dict)
    for key, *texts in rows:
        for accession, text in zip(filter(None, accessions), texts, strict=False):
            _describe(info[accession], key.lower(), text)
    processing = "\n".join(" ".join(row[1:2]) for row in rows if row[0] == "!Sample_data_processing")
    if not values or stream.readline().startswith("!") or stream.readline()[:1] in ("!", ""):
        return None, info, processing
    table = read_table(file, numbers=True, skip=len(described) + 1)
    if table.empty or table.iat[-1, 0].lower() != "!series_matrix_table_end":
        raise InputError(_CUT_SHORT.format(file.source))
    return as_matrix(table.iloc[:-1]), info, processing


def _read_soft(stream: TextIO, file: TextSource, values: bool) -> _Content:
    info: SampleInfo = defaultdict(dict)
    fields: dict[str, str] = {}
    samples: dict[str, pd.Series] = {}
    source, dataset, platforms = file.source, None, set()
    for line in stream:
        key, _, text = (part.strip() for part in line.partition("="))
        key = key.lower()
        if key[:1] in "!^#":
            fields[key] = text
        if values and key == "!dataset_table_begin":
            dataset = as_matrix(_embedded_table(stream, source))
        elif values and key == "!sample_table_begin":
            table = _embedded_table(stream, f"{source}, sample {fields.get('^sample')}")
            if len(table):
                column = as_matrix(table[[table.columns[0], require_column(table, "VALUE")]]).values.iloc[:, 0]
                samples[fields.get("^sample", "")] = column[~column.index.duplicated()]
                platforms.add(fields.get("!sample_platform_id", ""))
        elif key == "!subset_type":
            for sample in fields.get("!subset_sample_id", "").split(","):
                info[sample.strip()][text] = fields.get("!subset_description", "")
        elif key.startswith("!sample_") and "^sample" in fields:
            _describe(info[fields["^sample"]], key, text)
    kind = fields.get("!dataset_value_type", "")
    if dataset is not None:
        return replace(dataset, scale=_DATASET_SCALES.get(kind)), info, kind
    if not samples:
        return None, info, ""
    if len(platforms) > 1:
        raise InputError(f"{source} mixes the platforms {', '.join(sorted(platforms))}. Use one's series matrix.")
    note(f"Took the VALUE column of each sample in {source}.")
    table = pd.DataFrame(samples)
    return Matrix(table, source, table.iloc[:, :0]), info, fields.get("#value", "")


def _embedded_table(stream: TextIO, source: str) -> pd.DataFrame:
    lines: list[str] = []
    for line in stream:
        if line.startswith("!"):
            return read_table(TextSource.of("".join(lines), source), numbers=True)
        lines.append(line)
    raise InputError(_CUT_SHORT.format(source))


def _describe(sample: dict[str, str], key: str, text: str) -> None:
    if key == "!sample_title":
        sample["title"] = text
        if bracketed := re.search(r"\[(.+)\]$", text):
            sample["library_name"] = bracketed[1]
    elif (name := key.removeprefix("!sample_").removesuffix("_ch1")) in _MORE_NAMES:
        name = "library_name" if text.startswith("Library name: ") else "description 2" if name in sample else name
        sample[name] = text.removeprefix("Library name: ")
    elif key.startswith("!sample_characteristics") and ":" in text:
        name, _, value = map(str.strip, text.partition(":"))
        sample[name] = value if sample.get(name, value) == value else f"{sample[name]}; {value}"
