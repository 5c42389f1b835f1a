"""Folders of RSEM, salmon or kallisto results: one file per sample."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import note
from wherefrom.core.samples import name_key
from wherefrom.core.threads import thread_map
from wherefrom.core.types import Floats
from wherefrom.formats.files import plain_name
from wherefrom.formats.tables.count_files import read_count_folder
from wherefrom.formats.tables.matrices import Matrix
from wherefrom.formats.tables.numbers import parse_numbers
from wherefrom.formats.tables.sample_files import by_sample, file_names, files_in, in_order_of, refuse_many_values
from wherefrom.formats.tables.table import TableSource, find_column, read_table, require_column, source_of
from wherefrom.formats.tables.transcripts import genes_of


@dataclass(frozen=True)
class _Quantifier:
    name: str
    file_ending: str
    counts: str
    length: str
    by_gene: bool


# Where a folder holds a program's gene and transcript files, the gene files are found first.
_QUANTIFIERS = (
    _Quantifier("RSEM", "genes.results", "expected_count", "effective_length", True),
    _Quantifier("RSEM", "isoforms.results", "expected_count", "effective_length", False),
    _Quantifier("salmon", "quant.genes.sf", "NumReads", "EffectiveLength", True),
    _Quantifier("salmon", ".sf", "NumReads", "EffectiveLength", False),
    _Quantifier("kallisto", "abundance.tsv", "est_counts", "eff_length", False),
)
_OTHER_MARKS = {"STAR": "strandedfirst", "Telescope": "finalconf", "StringTie": "coverage"}
_MEASURES = ["tpm", "reads", "length"]


def refuse_single_sample(table: pd.DataFrame) -> None:
    """One quantifier file looks like a table of samples named Length, TPM and so on."""
    keys = set(map(name_key, table.columns))
    marks = {quantifier.name: name_key(quantifier.counts) for quantifier in _QUANTIFIERS} | _OTHER_MARKS
    for program, mark in marks.items():
        if mark in keys and (program in _OTHER_MARKS or "tpm" in keys) and table.shape[1] < 20:
            raise InputError(
                f"{source_of(table)} is {program}'s result for one sample. "
                "Give the folder that holds the results of all samples."
            )


def read_folder(folder: Path, *, counts: bool, transcripts: TableSource | None) -> Matrix:
    """TPM, or counts free of changes in transcript length, summed by gene where genes are known."""
    paths = files_in(folder)
    found = {q: [path for path in paths if plain_name(path).lower().endswith(q.file_ending)] for q in _QUANTIFIERS}
    present = [quantifier for quantifier in _QUANTIFIERS if found[quantifier]]
    if transcripts is not None and (not present or present[0].by_gene):
        note(f"Did not need --transcripts: {folder} holds results by gene.")
    if not present:
        return read_count_folder(folder, paths)
    if len(programs := {quantifier.name for quantifier in present}) > 1:
        raise InputError(f"{folder} mixes the results of {listing(sorted(programs))}. Give a folder with one kind.")
    quantifier = present[0]
    files = by_sample(found[quantifier], folder)
    reference, *others = files.values()
    first = _read_sample(reference, quantifier)
    refuse_many_values(len(first), len(files), folder)

    def numbers_of(path: Path) -> Floats:
        return np.asarray(in_order_of(first, _read_sample(path, quantifier))[_MEASURES].to_numpy())

    samples = [first[_MEASURES].to_numpy(), *thread_map(numbers_of, others, label="Reading samples")]
    tpm, reads, length = (
        pd.DataFrame(np.column_stack([sample[:, measure] for sample in samples]), first.index, list(files), copy=False)
        for measure in range(len(_MEASURES))
    )
    note(f"Read {counted(len(files), f'{quantifier.name} result')} from {folder}, as {'counts' if counts else 'TPM'}.")
    genes, symbols = first.get("gene"), None
    if transcripts is not None and not quantifier.by_gene:
        genes, symbols = genes_of(first.index, transcripts)
    elif genes is None and not quantifier.by_gene:
        note("The rows are transcripts. Give a GTF or a transcript-to-gene table (--transcripts) to work with genes.")
    values = tpm if genes is None else tpm.groupby(genes, sort=False).sum()
    if counts:
        scaled = values.mul((length if genes is None else _gene_lengths(tpm, length, genes)).mean(axis=1), axis=0)
        values = scaled * ((reads if genes is None else reads[genes.notna()]).sum() / scaled.sum())
    annotation = values.iloc[:, :0] if symbols is None else symbols
    return Matrix(
        values, str(folder), annotation, "counts" if counts else "linear", not counts, file_names(files, folder)
    )


def _gene_lengths(tpm: pd.DataFrame, length: pd.DataFrame, genes: pd.Series) -> pd.DataFrame:
    """In each sample, the mean length of a gene's molecules (Soneson 2015).

    Counts are then TPM times one length for all samples, so a switch to a longer isoform does not change them. Where
    a gene is silent, its length is the geometric mean of the other samples'.
    """
    lengths = (tpm * length).groupby(genes, sort=False).sum() / tpm.groupby(genes, sort=False).sum()
    usual = np.exp(np.log(lengths.where(lengths > 0)).mean(axis=1))
    return lengths.mask(lengths.isna(), usual, axis=0).fillna(0)


def _read_sample(path: Path, quantifier: _Quantifier) -> pd.DataFrame:
    table = read_table(path, numbers=True)
    columns = [require_column(table, name) for name in ("TPM", quantifier.counts, quantifier.length)]
    numbers = parse_numbers(table[columns])
    if np.isnan(numbers).any() or table.iloc[:, 0].duplicated().any():
        raise InputError(f"{path} has empty cells or repeated ids; it may be cut short or edited.")
    sample = pd.DataFrame(numbers, pd.Index(table.iloc[:, 0].to_numpy()), _MEASURES)
    if not quantifier.by_gene and (gene := find_column(table, "gene_id")):
        sample["gene"] = table[gene].to_numpy()
    sample.attrs["source"] = str(path)
    return sample
