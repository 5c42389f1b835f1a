"""Folders of RSEM, salmon or kallisto results: one file per sample."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import left_out, note
from wherefrom.core.samples import name_key
from wherefrom.core.threads import thread_map
from wherefrom.core.types import Floats
from wherefrom.formats.files import plain_name
from wherefrom.formats.tables.matrices import Matrix
from wherefrom.formats.tables.numbers import parse_numbers
from wherefrom.formats.tables.table import MAX_VALUES, TableSource, find_column, read_table, require_column, source_of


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
_MEASURES = ["tpm", "reads", "length"]
_GENERIC_NAME = re.compile(r"[._-]?(quant|abundance)?$", re.IGNORECASE)


def refuse_single_sample(table: pd.DataFrame) -> None:
    """One quantifier file looks like a table of samples named Length, TPM and so on."""
    keys = set(map(name_key, table.columns))
    for quantifier in _QUANTIFIERS:
        if {name_key(quantifier.counts), "tpm"} <= keys:
            raise InputError(
                f"{source_of(table)} is {quantifier.name}'s result for one sample. "
                "Give the folder that holds the results of all samples."
            )


def read_quantifier_folder(folder: Path, *, counts: bool, transcripts: TableSource | None) -> Matrix:
    """TPM, or counts free of changes in transcript length (Soneson 2015), summed by gene where genes are known."""
    quantifier, files = _find_files(folder)
    reference, *others = files.values()
    first = _read_sample(reference, quantifier)
    if len(first) * len(files) > MAX_VALUES:
        raise InputError(
            f"{folder} holds {len(first):,} rows for each of {len(files):,} samples. "
            f"The limit is {MAX_VALUES:,} values."
        )

    def numbers_of(path: Path) -> Floats:
        table = _read_sample(path, quantifier)
        if not table.index.equals(first.index):
            if len(table) != len(first) or not table.index.isin(first.index).all():
                raise InputError(f"{path} and {reference} were quantified against different references.")
            table = table.loc[first.index]
        return np.asarray(table[_MEASURES].to_numpy())

    samples = [first[_MEASURES].to_numpy(), *thread_map(numbers_of, others, label="Reading samples")]
    tpm, reads, length = (
        pd.DataFrame(np.column_stack([sample[:, measure] for sample in samples]), first.index, list(files), copy=False)
        for measure in range(len(_MEASURES))
    )
    note(f"Read {counted(len(files), f'{quantifier.name} result')} from {folder}, as {'counts' if counts else 'TPM'}.")
    values = tpm
    if counts:
        scaled = tpm.mul(length.mean(axis=1), axis=0)
        values = scaled * (reads.sum() / scaled.sum())
    if transcripts is not None and not quantifier.by_gene:
        values = sum_by_gene(values, transcripts)
    elif "gene" in first:
        values = values.groupby(first["gene"], sort=False).sum()
    elif not quantifier.by_gene:
        note("The rows are transcripts. Give a transcript-to-gene table (--transcripts) to work with genes.")
    return Matrix(values, str(folder), values.iloc[:, :0], "counts" if counts else "linear", is_tpm=not counts)


def sum_by_gene(values: pd.DataFrame, transcripts: TableSource) -> pd.DataFrame:
    """Add up transcripts. Ids match with or without their versions and GENCODE's `|` fields."""
    table = read_table(transcripts, name="the transcript-to-gene table", header=False)
    if table.shape[1] < 2:
        raise InputError(f"{source_of(table)} needs two columns: transcript and gene.")
    ids = pd.Series(values.index)
    matches = {
        (column, exact): _spelled(ids, exact).isin(_spelled(table.iloc[:, column], exact)).sum()
        for exact in (True, False)
        for column in range(table.shape[1])
    }
    column, exact = max(matches, key=lambda key: matches[key])
    if matches[column, exact] < 0.5 * len(ids):
        raise InputError(
            f"{source_of(table)} lists only {matches[column, exact]:,} of the {len(ids):,} transcripts "
            f"(such as {listing(ids, 3)}). Make it from the annotation that was used to quantify."
        )
    others = [other for other in range(table.shape[1]) if other != column and table.iloc[:, other].ne("").any()]
    headings = table.columns if isinstance(transcripts, pd.DataFrame) else table.iloc[0]
    gene_column = next((other for other in others if "gene" in list(headings)[other].lower()), others[0])
    pairs = pd.DataFrame({"id": _spelled(table.iloc[:, column], exact), "gene": table.iloc[:, gene_column]})
    pairs = pairs[pairs["gene"] != ""].drop_duplicates()
    if (repeated := pairs["id"].duplicated()).any():
        raise InputError(f"{source_of(table)} gives more than one gene for {listing(pairs['id'][repeated])}.")
    genes = _spelled(ids, exact).map(pairs.set_index("id")["gene"])
    if genes.isna().all():
        raise InputError(f"{source_of(table)} gives no gene for any of the transcripts.")
    if genes.isna().any():
        note(f"Left out {counted(int(genes.isna().sum()), 'transcript')} that {source_of(table)} gives no gene for.")
        left_out(values.index[genes.isna().to_numpy()], "a transcript of no known gene")
    note(f"Summed {counted(int(genes.notna().sum()), 'transcript')} into {counted(genes.nunique(), 'gene')}.")
    return values.groupby(genes.to_numpy(), sort=False).sum()


def _spelled(ids: pd.Series, exact: bool) -> pd.Series:
    first_field = ids.str.replace(r"\|.*", "", regex=True)
    return first_field if exact else first_field.str.replace(r"\.\d+$", "", regex=True)


def _find_files(folder: Path) -> tuple[_Quantifier, dict[str, Path]]:
    paths = sorted(path for depth in ("*", "*/*", "*/*/*") for path in folder.glob(depth) if path.name[0] != ".")
    found = {
        quantifier: [path for path in paths if plain_name(path).lower().endswith(quantifier.file_ending)]
        for quantifier in _QUANTIFIERS
    }
    present = [quantifier for quantifier in _QUANTIFIERS if found[quantifier]]
    if not present:
        raise InputError(
            f"{folder} holds no RSEM (*.genes.results), salmon (quant.sf) or kallisto (abundance.tsv) file."
        )
    if len(programs := {quantifier.name for quantifier in present}) > 1:
        raise InputError(f"{folder} mixes the results of {listing(sorted(programs))}. Give a folder with one kind.")
    quantifier = present[0]
    files = found[quantifier]
    stems = [_GENERIC_NAME.sub("", plain_name(path)[: -len(quantifier.file_ending)], count=1) for path in files]
    # The sample's name is in the file name, or else in whichever folder above it tells the files apart.
    for names in (stems, [path.parent.name for path in files], [path.parent.parent.name for path in files]):
        if all(names) and len(set(names)) == len(files):
            return quantifier, dict(zip(names, files, strict=True))
    raise InputError(f"The files in {folder} do not each name a different sample: {listing(files, 3)}.")


def _read_sample(path: Path, quantifier: _Quantifier) -> pd.DataFrame:
    table = read_table(path, numbers=True)
    columns = [require_column(table, name) for name in ("TPM", quantifier.counts, quantifier.length)]
    numbers = parse_numbers(table[columns])
    if np.isnan(numbers).any() or table.iloc[:, 0].duplicated().any():
        raise InputError(f"{path} has empty cells or repeated ids; it may be cut short or edited.")
    sample = pd.DataFrame(numbers, pd.Index(table.iloc[:, 0].to_numpy()), _MEASURES)
    if not quantifier.by_gene and (gene := find_column(table, "gene_id")):
        sample["gene"] = table[gene].to_numpy()
    return sample
