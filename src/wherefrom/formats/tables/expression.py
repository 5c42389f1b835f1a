"""Every kind of expression input, told apart by content where a name would not do."""

import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, OptionError, listing
from wherefrom.core.expression import ExpressionSource
from wherefrom.core.findings import Findings, find_outputs, outputs_of
from wherefrom.core.run import note
from wherefrom.formats.tables.folders import own_parts, read_folder, refuse_single_sample
from wherefrom.formats.tables.geo import is_geo, read_geo
from wherefrom.formats.tables.h5ad import is_anndata, read_anndata
from wherefrom.formats.tables.matrices import Matrix, as_matrix
from wherefrom.formats.tables.table import TableSource, is_text_file, read_table, start_of
from wherefrom.formats.tables.transcripts import genes_of

_UNIT = r"((?:read_?|raw_?)?counts?|tpm|[fr]pkm)"
_MEASURE = re.compile(rf"^{_UNIT}[ ._:-]|[ ._:-]{_UNIT}$", re.IGNORECASE)
_BAM_ENDING = re.compile(r"[._]?(Aligned\.(sortedByCoord\.)?out|sorted)?\.(bam|sam|cram)$", re.IGNORECASE)
_FEATURECOUNTS = ["chr", "start", "end", "strand", "length"]


def read_expression(
    source: ExpressionSource, *, counts: bool = False, transcripts: TableSource | None = None, layer: str | None = None
) -> Matrix:
    """Read any supported input. Where it holds both counts and TPM, `counts` chooses."""
    if layer is not None and not is_anndata(source):
        raise OptionError("--layer applies only to an h5ad file or an AnnData.")
    # A folder of quantifier files may hold some other command's result as well.
    if made := find_outputs(source) if isinstance(source, Findings) else outputs_of("summarize", source):
        matrix = replace(_read_one(made.table("expression"), counts), scale=made.record["summary"]["scale"])
    elif isinstance(source, str | os.PathLike) and Path(source).is_dir():
        return read_folder(Path(source), counts=counts, transcripts=transcripts)
    else:
        matrix = read_anndata(source, layer, counts) if is_anndata(source) else _read_one(source, counts)
    if transcripts is None:
        return matrix
    if matrix.scale == "log2" or (matrix.scale is None and np.nanmax(matrix.values.to_numpy()) < 40):
        raise InputError(f"{matrix.source} looks logged, and transcripts can be summed only as counts or TPM.")
    genes, symbols = genes_of(matrix.values.index, transcripts)
    return replace(matrix, values=matrix.values.groupby(genes.to_numpy(), sort=False).sum(), annotation=symbols)


def _read_one(source: ExpressionSource, counts: bool) -> Matrix:
    if not is_text_file(source):
        return _from_table(read_table(source, name="the expression table", numbers=True), counts)
    path = Path(source)
    if is_geo(start := start_of(path)):
        return read_geo(path)
    if start.startswith("N_unmapped"):
        raise InputError(f"{path} holds STAR's counts with no samples' names. Give the folder with all samples' files.")
    if re.match(r"#1\.[23]\b", start):
        return _read_gct(path, start.partition("\n")[2].partition("\n")[0])
    return _from_table(read_table(path, numbers=True), counts)


def _from_table(table: pd.DataFrame, counts: bool) -> Matrix:
    refuse_single_sample(table)
    if [name.lower() for name in table.columns[1:6]] != _FEATURECOUNTS:
        return _one_measure(as_matrix(table), counts)
    paths = list((matrix := as_matrix(table)).values.columns)
    names = own_parts([_BAM_ENDING.sub("", path) for path in paths]) or paths
    values, files = matrix.values.set_axis(names, axis=1), pd.DataFrame({"file": paths}, names)
    return Matrix(values, matrix.source, matrix.annotation.iloc[:, 5:], "counts", sample_info=files)


def _one_measure(matrix: Matrix, counts: bool) -> Matrix:
    """Sequencing services give each sample's counts and FPKM side by side, as `C1_count` and `C1_fpkm`."""
    measures: dict[str, dict[str, str]] = {}
    for column in matrix.values.columns:
        if found := _MEASURE.search(column):
            measure = (found[1] or found[2]).lower()
            sample = column[: found.start()] + column[found.end() :]
            measures.setdefault("count" if "count" in measure else measure, {})[column] = sample
    if len(measures) < 2 or len({frozenset(samples.values()) for samples in measures.values()}) > 1:
        return matrix
    order = ("count", "tpm", "fpkm", "rpkm") if counts else ("tpm", "fpkm", "rpkm", "count")
    chosen = next(measure for measure in order if measure in measures)
    note(f"{matrix.source} has columns of {listing(measures)}. Took those of {chosen} alone.")
    values = matrix.values[list(measures[chosen])].rename(columns=measures[chosen])
    return replace(matrix, values=values, scale="counts" if chosen == "count" else "linear", is_tpm=chosen == "tpm")


def _read_gct(path: Path, second_line: str) -> Matrix:
    sizes = [int(size) for size in re.findall(r"\d+", second_line)]
    table = read_table(path, numbers=True, skip=2)
    if len(sizes) not in (2, 4):
        raise InputError(f"{path} starts as a GCT file, but its second line does not give the table's size.")
    genes, samples, gene_fields, sample_fields = [*sizes, 1, 0][:4]
    if table.shape != (genes + sample_fields, 1 + gene_fields + samples):
        raise InputError(
            f"{path} promises {genes:,} genes × {samples:,} samples but holds "
            f"{len(table) - sample_fields:,} × {table.shape[1] - 1 - gene_fields:,}. It may be cut short."
        )
    described, rows = table.iloc[:sample_fields], table.iloc[sample_fields:]
    matrix = as_matrix(rows.iloc[:, [0, *range(1 + gene_fields, table.shape[1])]])
    if len(matrix.values) < genes:
        raise InputError(f"{path} has rows of words among its {genes:,} genes.")
    return replace(
        matrix,
        annotation=rows.iloc[:, 1 : 1 + gene_fields].set_axis(matrix.values.index),
        sample_info=described.iloc[:, 1 + gene_fields :].set_axis(described.iloc[:, 0].tolist()).T.astype(str),
    )
