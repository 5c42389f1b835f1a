"""Folders with a file or a subfolder for each sample, as the programs that count reads leave them."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.expression import Scale
from wherefrom.core.run import note
from wherefrom.core.samples import name_key
from wherefrom.core.threads import thread_map
from wherefrom.formats.files import plain_name, text_start
from wherefrom.formats.tables.columns import find_column, parse_numbers, require_column
from wherefrom.formats.tables.matrices import Matrix
from wherefrom.formats.tables.table import MAX_VALUES, TableSource, read_table, source_of
from wherefrom.formats.tables.transcripts import genes_of


class _Format(NamedTuple):
    program: str
    start: str  # how the file begins, after any comments
    columns: tuple[str, ...] = ()  # the last column, if none is named
    ending: tuple[str, ...] = ()  # of the name that the program gives the file
    by_gene: bool = True


_COUNT = r'[^\t,\n]+(?:\t[^\t\n\d][^\t\n]*|\t)?[\t,]"?\d[\d.e+]*"?(?:\n|$)'  # HTSeq may add a column of symbols
_RSEM, _SALMON = ("TPM", "expected_count", "effective_length"), ("TPM", "NumReads", "EffectiveLength")
_STRANDS = {"unstranded": "either", "stranded_first": "the forward", "stranded_second": "the reverse"}
_STAR = _Format("STAR", r"(?:gene_id\tgene_name\tgene_type\tunstranded.*\n)?N_unmapped\t", tuple(_STRANDS))
_PLAIN = _Format("two-column count", rf"(?!Status\t)(?:[^\t,\n]*(?:[\t,][^\t,\n]*){{1,2}}\n)?(?:{_COUNT}){{2}}")
# Of a program's files, those of the first format are read.
_FORMATS = (
    _Format("RSEM", r"gene_id\ttranscript_id\(s\)\t", _RSEM, ("genes.results",)),
    _Format("RSEM", r"transcript_id\tgene_id\tlength\teffective_length\t", _RSEM, ("isoforms.results",), False),
    _Format("salmon", r"(?!)", _SALMON, ("quant.genes.sf",)),
    _Format("salmon", r"Name\tLength\tEffectiveLength\t", _SALMON, (".sf",), False),
    _Format("kallisto", r"target_id\tlength\t", ("tpm", "est_counts", "eff_length"), ("abundance.tsv",), False),
    _STAR,
    _Format("featureCounts", r"Geneid\tChr\tStart\tEnd\tStrand\tLength\t"),
    _Format("Telescope", r"transcript\ttranscript_length\tfinal_count\t", ("final_count",)),
    _Format("Telescope", r"transcript\tcount\n"),
    _Format("StringTie", r"Gene ID\tGene Name\tReference\t.*\tTPM\n", ("TPM",)),
    _PLAIN,
)
_PROGRAMS_ENDING = re.compile(
    r"([._-]?(ReadsPerGene|quant|abundance|telescope_report|TE_counts)"
    r"|[._-](genes?|isoforms|results|sf|out|tab(ular)?|txt|tsv|csv|cntTable|htseq|(feature)?counts?|abund))+$",
    re.IGNORECASE,
)
_STRANDED = 0.8  # the share of reads on one strand; it is a half without stranding, and above 0.9 with it


def refuse_single_sample(table: pd.DataFrame) -> None:
    """One sample's file looks like a table of samples named Length, TPM and so on."""
    keys = set(map(name_key, table.columns))
    for form in _FORMATS:
        marks = set(map(name_key, form.columns[:2])) | ({"coverage"} if form.program == "StringTie" else set())
        if marks and marks <= keys and table.shape[1] < 20:
            raise InputError(
                f"{source_of(table)} is {form.program}'s result for one sample. "
                "Give the folder that holds the results of all samples."
            )


def read_folder(folder: Path, *, counts: bool, transcripts: TableSource | None) -> Matrix:
    """Where the files hold both counts and TPM, `counts` chooses."""
    form, paths = _find_files(folder)
    first, samples = _read_samples(paths, form, folder)
    if not (names := own_parts([f"{path.parent}/{_PROGRAMS_ENDING.sub('', plain_name(path))}" for path in samples])):
        raise InputError(f"The files in {folder} do not each name a different sample: {listing(samples, 3)}.")
    tables = dict(zip(names, samples.values(), strict=True))
    note(f"Read {counted(len(names), f'{form.program} file')} from {folder}.")
    if transcripts is not None and form.by_gene:
        note(f"Did not need --transcripts: {folder} holds results by gene.")

    def measure(column: int | pd.Series) -> pd.DataFrame:
        """One column of all the files, or each file's own."""
        cells = [tables[name][own] for name, own in pd.Series(column, names).items()]
        if form.program == "Telescope":  # lists only the loci that have reads
            _refuse_many_values(len(set().union(*(own.index for own in cells))), len(cells), folder)
            return pd.concat(cells, axis=1, keys=names).fillna(0)
        return pd.DataFrame(np.column_stack(cells), first.index, names, copy=False)

    values = measure(_strands(tables) if form is _STAR else 0)
    symbols, is_tpm = first.filter(["symbol"]), form.program == "StringTie" or bool(form.ending and not counts)
    if form.ending:
        genes = first.get("gene")
        if transcripts is not None and not form.by_gene:
            genes, symbols = genes_of(first.index, transcripts)
        elif genes is None and not form.by_gene:
            note("The rows are transcripts. Give --transcripts a GTF or a transcript-to-gene table to work with genes.")
        note(f"Took {'length-scaled counts' if counts else 'TPM'} from {folder}.")
        if counts:
            values = _length_scaled(values, measure(1), measure(2), genes)
        elif genes is not None:
            values = values.groupby(genes, sort=False).sum()
    # Two columns may as well hold FPKM, so fractions leave the scale open.
    scale: Scale | None = "linear" if is_tpm else None if form is _PLAIN and (values % 1).any(axis=None) else "counts"
    info = pd.DataFrame({"file": [path.relative_to(folder).as_posix() for path in samples]}, names)
    return Matrix(values, str(folder), symbols.reindex(values.index), scale, is_tpm, info)


def _find_files(folder: Path) -> tuple[_Format, list[Path]]:
    """By the names that RSEM, salmon and kallisto give them, or else by how they begin."""
    paths = sorted(path for depth in ("*", "*/*", "*/*/*") for path in folder.glob(depth) if path.is_file())
    paths = [path for path in paths if not any(part[0] == "." for part in path.relative_to(folder).parts)]
    forms = [next((f for f in _FORMATS if plain_name(path).lower().endswith(f.ending)), None) for path in paths]
    if not any(forms):
        forms = [next((f for f in _FORMATS if re.match(f.start, start)), None) for start in map(_start, paths)]
    if not (present := [form for form in _FORMATS if form in forms]):
        raise InputError(
            f"{folder} holds no results of RSEM, salmon, kallisto, HTSeq, STAR, featureCounts, Telescope, TEcount or "
            "StringTie, and no other files of genes and counts."
        )
    if len(programs := {form.program for form in present if form is not _PLAIN}) > 1:
        raise InputError(f"{folder} mixes the results of {listing(sorted(programs))}. Give a folder with one kind.")
    files = [path for path, form in zip(paths, forms, strict=True) if form is present[0]]
    # A job that failed leaves an empty or broken file, named like the others.
    endings = {"".join(path.suffixes[-2:]) for path in files}
    if unread := [path.name for path in set(paths) - set(files) if "".join(path.suffixes[-2:]) in endings]:
        note(f"Passed over {listing(sorted(unread))} in {folder}: not laid out as the other files are.")
    return present[0], files


def _start(path: Path) -> str:
    """Without opening the file as an input, since an aligner's folder also holds gigabytes that are none."""
    with suppress(InputError):
        return re.sub(r"\A(#.*\n)*", "", text_start(path))
    return ""


def own_parts(paths: list[str]) -> list[str]:
    """The samples' names, if any: the files', or else those of whichever folders above them tell them apart."""
    levels = zip(*(reversed(re.split(r"[/\\]", path)) for path in paths), strict=False)
    return next((list(names) for names in levels if all(names) and len(set(names)) == len(paths)), [])


def _refuse_many_values(rows: int, samples: int, folder: Path) -> None:
    if rows * samples > MAX_VALUES:
        raise InputError(
            f"{folder} holds {rows:,} rows for each of {samples:,} samples. The limit is {MAX_VALUES:,} values."
        )


def _read_samples(paths: list[Path], form: _Format, folder: Path) -> tuple[pd.DataFrame, dict[Path, pd.DataFrame]]:
    """One file with its labels, and the numbers of each file in the order of that one's rows."""
    reference = max(paths, key=lambda path: path.stat().st_size) if form is _PLAIN else paths[0]
    first = _read_sample(reference, form)
    _refuse_many_values(len(first), len(paths), folder)

    def read(path: Path) -> pd.DataFrame | None:
        table = (first if path == reference else _read_sample(path, form)).select_dtypes(float)
        if path != reference and table.index.equals(first.index):
            return table.set_axis(first.index)  # so that the ids are held once
        if table.index.has_duplicates:
            raise InputError(f"{path} lists {listing(table.index[table.index.duplicated()])} twice.")
        if path == reference or form.program == "Telescope":
            return table
        shared = table.index.isin(first.index)
        if form is _PLAIN and len(table) < len(first) / 2 and not shared.any():
            return None  # a sample sheet or a table of read totals has two columns too
        if len(table) != len(first) or not shared.all():
            raise InputError(
                f"{path} and {reference} do not list the same genes. They were quantified against different "
                "references, or one is cut short."
            )
        return table.loc[first.index]

    tables = dict(zip(paths, thread_map(read, paths, label="Reading samples"), strict=True))
    if others := [path.name for path, table in tables.items() if table is None]:
        note(f"Passed over {listing(others)} in {folder}: no genes there.")
    return first, {path: table for path, table in tables.items() if table is not None}


def _read_sample(path: Path, form: _Format) -> pd.DataFrame:
    """By id: the format's columns, numbered; then `symbol` or `gene` where the file has it."""
    header = form not in (_STAR, _PLAIN) or not re.match(f"N_unmapped|{_COUNT}", _start(path))
    table = read_table(path, header=header, numbers=True)
    if form.program == "featureCounts" and table.shape[1] > 7 and table.dtypes.iloc[-2].kind in "fi":
        raise InputError(f"{path} holds several samples. Give that file itself, or a folder with a file for each.")
    named = [require_column(table, name) for name in form.columns if header]
    numbers = parse_numbers(table[named] if named else table.iloc[:, -max(len(form.columns), 1) :])
    if np.isnan(numbers).any():
        raise InputError(f"{path} has empty cells; it may be cut short or edited.")
    sample = pd.DataFrame(numbers, pd.Index(table.iloc[:, 0].to_numpy(), dtype=object))
    if table.shape[1] > 2 and (name_key(table.columns[1]) == "genename" or form is _PLAIN):
        sample["symbol"] = table.iloc[:, 1].astype(str).to_numpy()
    if not form.by_gene and (gene := find_column(table, "gene_id")):
        sample["gene"] = table[gene].to_numpy(dtype=object)
    if form.program == "StringTie":  # gives a row to each part of a gene whose transcripts do not overlap
        return sample.groupby(level=0, sort=False).agg({0: "sum", "symbol": "first"})
    return sample


def _strands(tables: dict[str, pd.DataFrame]) -> pd.Series:
    """STAR counts each way that a library could be stranded. The reads on genes tell which way each one is."""
    genes = ~next(iter(tables.values())).index.str.startswith("N_")
    reads = pd.DataFrame({name: table[genes].sum() for name, table in tables.items()}).T
    forward = (reads[1] / (reads[1] + reads[2])).fillna(0.5)
    chosen = (forward > _STRANDED) + 2 * (forward < 1 - _STRANDED)
    strands = chosen.map(dict(enumerate(_STRANDS.values())))
    if strands.nunique() > 1:
        ways = "; ".join(f"{listing(own.index)} on {strand} strand" for strand, own in strands.groupby(strands))
        note(f"The libraries were not all made alike, which may act as a batch. The reads lie: {ways}.")
    # Only the unstranded counts can be compared with those of an unstranded library.
    taken = listing(sorted(set(strands))) if chosen.all() else "either"
    span = f"{forward.min():.0%} to {forward.max():.0%}"
    note(f"Took STAR's counts for {taken} strand, as {span} of the reads on genes are forward.")
    return chosen * chosen.all()


def _length_scaled(
    tpm: pd.DataFrame, reads: pd.DataFrame, length: pd.DataFrame, genes: pd.Series | None
) -> pd.DataFrame:
    """TPM times one length for all samples, so that a switch to a longer isoform changes no count (Soneson 2015).

    A gene's length in a sample is the mean of its molecules'; where it is silent, the geometric mean of the others'.
    """
    if genes is not None:
        bases, tpm = (table.groupby(genes, sort=False).sum() for table in (tpm * length, tpm))
        length, reads = bases / tpm, reads[genes.notna()]
        length = length.mask(length.isna(), np.exp(np.log(length.where(length > 0)).mean(axis=1)), axis=0).fillna(0)
    scaled = tpm.mul(length.mean(axis=1), axis=0)
    return scaled * (reads.sum() / scaled.sum())
