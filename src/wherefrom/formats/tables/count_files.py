"""Folders with each sample's counts by gene, from HTSeq, STAR, featureCounts, Telescope, TEcount or StringTie."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import note
from wherefrom.core.threads import thread_map
from wherefrom.formats.files import decompressed
from wherefrom.formats.tables.matrices import Matrix
from wherefrom.formats.tables.numbers import parse_numbers
from wherefrom.formats.tables.sample_files import by_sample, file_names, in_order_of, refuse_many_values
from wherefrom.formats.tables.table import first_line, read_table

_PLAIN = "two-column count"
_HEADER = r"(?:[^\t,\n]*(?:[\t,][^\t,\n]*){1,2}\n)"
_COUNT = r'[^\t,\n]+(?:\t[^\t\n\d][^\t\n]*|\t)?[\t,]"?\d[\d.e+]*"?(?:\n|$)'  # HTSeq may add a column of symbols
# How each program's file begins, after any comments. The first that fits decides.
_KINDS = {
    "STAR": r"(?:gene_id\tgene_name\tgene_type\tunstranded.*\n)?N_unmapped\t",
    "featureCounts": r"Geneid\tChr\tStart\tEnd\tStrand\tLength\t",
    "Telescope": r"transcript\t(?:count\n|transcript_length\tfinal_count\t)",
    "StringTie": r"Gene ID\tGene Name\tReference\t.*\tTPM\n",
    _PLAIN: rf"(?!Status\t){_HEADER}?(?:{_COUNT}){{2}}",
}
_COLUMNS = {"Telescope": ("final_count", "count"), "StringTie": ("TPM",)}
_STRANDS = {"unstranded": "either", "stranded_first": "the forward", "stranded_second": "the reverse"}
_STRANDED = 0.8  # the share of reads on one strand; it is a half without stranding, and above 0.9 with it


def program_of(text: str) -> str | None:
    """Whose result for one sample begins with this text."""
    text = re.sub(r"\A\ufeff?(#.*\n)*", "", text.replace("\r\n", "\n"))
    return next((kind for kind, pattern in _KINDS.items() if re.match(pattern, text)), None)


def read_count_folder(folder: Path, paths: list[Path]) -> Matrix:
    kind, files = _find_files(folder, paths)
    first = _read_sample(max(files, key=lambda path: path.stat().st_size), kind)
    refuse_many_values(len(first), len(files), folder)

    def read(path: Path) -> pd.DataFrame | None:
        table = first if str(path) == first.attrs["source"] else _read_sample(path, kind)
        if kind == "Telescope":  # lists only the loci that have reads
            return table
        # A sample sheet or a table of read totals has two columns too.
        other = kind == _PLAIN and len(table) < len(first) / 2 and not table.index.isin(first.index).any()
        return None if other else in_order_of(first, table)

    read_files = dict(zip(files, thread_map(read, files, label="Reading samples"), strict=True))
    if others := [path.name for path, table in read_files.items() if table is None]:
        note(f"Passed over {listing(others)} in {folder}: no genes there.")
    found = {path: table for path, table in read_files.items() if table is not None}
    named = by_sample(list(found), folder)
    tables = {name: found[path] for name, path in named.items()}
    note(f"Read {counted(len(tables), f'{kind} file')} from {folder}.")
    columns = _strands(tables) if kind == "STAR" else dict.fromkeys(tables, "value")
    if kind == "Telescope":
        refuse_many_values(len(set().union(*(table.index for table in tables.values()))), len(tables), folder)
    values = pd.concat({name: table[columns[name]] for name, table in tables.items()}, axis=1).fillna(0)
    symbols = first.reindex(values.index).filter(["symbol"])
    # Two columns may as well hold FPKM, so fractions leave the scale open.
    whole = kind != _PLAIN or bool((values == values.round()).to_numpy().all())
    scale = "linear" if kind == "StringTie" else "counts" if whole else None
    return Matrix(values, str(folder), symbols, scale, kind == "StringTie", file_names(named, folder))  # type: ignore[arg-type]


def _find_files(folder: Path, paths: list[Path]) -> tuple[str, list[Path]]:
    found: dict[str | None, list[Path]] = {}
    for path in paths:
        found.setdefault(program_of(_start(path)), []).append(path)
    kinds = [kind for kind in _KINDS if kind in found]
    if not kinds:
        raise InputError(
            f"{folder} holds no results of RSEM, salmon, kallisto, HTSeq, STAR, featureCounts, Telescope, TEcount or "
            "StringTie, and no other files of genes and counts."
        )
    if len(programs := [kind for kind in kinds if kind != _PLAIN]) > 1:
        raise InputError(f"{folder} mixes the results of {listing(programs)}. Give a folder with one kind.")
    files = found[kinds[0]]
    # A job that failed leaves an empty or broken file, named like the others.
    endings = {"".join(path.suffixes[-2:]) for path in files}
    if unread := [path.name for path in set(paths) - set(files) if "".join(path.suffixes[-2:]) in endings]:
        note(f"Passed over {listing(sorted(unread))} in {folder}: not laid out as the other files are.")
    return kinds[0], files


def _start(path: Path) -> str:
    """Without opening the file as an input, since an aligner's folder also holds gigabytes that are none."""
    with suppress(InputError), decompressed(path, path) as stream:
        return stream.read(1 << 16).decode(errors="replace")
    return ""


def _read_sample(path: Path, kind: str) -> pd.DataFrame:
    """By gene: `value`, or STAR's three counts; and `symbol` where the file has it."""
    line = first_line(path)
    header = not (line.startswith("N_unmapped") or (kind == _PLAIN and re.match(_COUNT, line)))
    table = read_table(path, header=header, numbers=True)
    if kind == "featureCounts" and table.shape[1] > 7 and table.dtypes.iloc[-2].kind in "fi":
        raise InputError(f"{path} holds several samples. Give that file itself, or a folder with a file for each.")
    if kind == "STAR":
        names, chosen = list(_STRANDS), list(_STRANDS) if header else [1, 2, 3]
    else:
        names, chosen = ["value"], [name for name in _COLUMNS.get(kind, ()) if name in table] or [table.columns[-1]]
    numbers = parse_numbers(table.reindex(columns=chosen))
    if np.isnan(numbers).any():
        raise InputError(f"{path} has empty cells; it may be cut short or edited.")
    sample = pd.DataFrame(numbers, pd.Index(table.iloc[:, 0].to_numpy()), names)
    if (
        kind != "Telescope"
        and table.shape[1] > 2
        and (table.columns[1] in ("gene_name", "Gene Name") or kind == _PLAIN)
    ):
        sample["symbol"] = table.iloc[:, 1].astype(str).to_numpy()
    if sample.index.has_duplicates:
        if kind != "StringTie":  # gives a row to each part of a gene whose transcripts do not overlap
            raise InputError(f"{path} lists {listing(sample.index[sample.index.duplicated()])} twice.")
        sample = sample.groupby(level=0, sort=False).agg({"value": "sum", "symbol": "first"})
    sample.attrs["source"] = str(path)
    return sample


def _strands(tables: dict[str, pd.DataFrame]) -> dict[str, str]:
    """STAR counts each way that a library could be stranded. The reads on genes tell which way each one is."""
    either, forward, reverse = _STRANDS
    genes = ~next(iter(tables.values())).index.str.startswith("N_")
    shares = {
        name: table[forward][genes].sum() / max(table[[forward, reverse]][genes].to_numpy().sum(), 1)
        for name, table in tables.items()
    }
    chosen = {n: forward if s > _STRANDED else reverse if s < 1 - _STRANDED else either for n, s in shares.items()}
    if len(set(chosen.values())) > 1:
        kinds = pd.Series(list(chosen)).groupby([_STRANDS[column] for column in chosen.values()]).agg(listing)
        ways = "; ".join(f"{names} on {strand} strand" for strand, names in kinds.items())
        note(f"The libraries were not all made alike, which may act as a batch. The reads lie: {ways}.")
    if either in chosen.values():  # the only counts that can be compared among them all
        chosen = dict.fromkeys(chosen, either)
    strands = listing(sorted({_STRANDS[column] for column in chosen.values()}))
    span = f"{min(shares.values()):.0%} to {max(shares.values()):.0%}"
    note(f"Took STAR's counts for {strands} strand, as {span} of the reads on genes are forward.")
    return chosen
