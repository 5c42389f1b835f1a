"""Probes in a table or a FASTA file, the user's own or the vendor's."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from wherefrom.core.errors import InputError
from wherefrom.formats.fasta import is_fasta, read_fasta
from wherefrom.formats.files import unpacked
from wherefrom.formats.tables.columns import find_column, require_column
from wherefrom.formats.tables.table import TableSource, is_text_file, read_table, source_of, with_source

ProbeSource: TypeAlias = TableSource | Mapping[str, str] | pd.Series | list[str] | tuple[str, ...]

PROBESET_COLUMNS = ("probeset", "probeset name", "probeset id")
MOST_OLIGOS, LARGEST_FASTA_MB = 1_000_000, 100
MOST_LISTED, LARGEST_LIST_MB = 20_000_000, 2000
_NAME_COLUMNS = ("name", "oligo name", "sequence name", "id")
_SEQUENCE_COLUMNS = ("sequence", "probe sequence", "sequence 5'-3'", "sequence 5' to 3'", "oligo", "probe")
_OLIGO = re.compile("[ACGTU]{12,}", re.IGNORECASE)
_END_MARKS = re.compile("^5['′’]-?|-?3['′’]$")
# Affymetrix heads a probe as probe:<chip>:<probeset>:<x>:<y>;
_VENDOR_HEADER = re.compile(r"probe:[^:]+:(.+):\d+:\d+;?")


def read_oligos(source: TableSource, *, name: str) -> pd.DataFrame:
    """The columns probeset and sequence (upper case, ACGT). FASTA records that share a name share a probeset."""
    table, sequence = _read(source, name, MOST_OLIGOS, LARGEST_FASTA_MB, "Is it the genome?")
    label, names = source_of(table), table[require_column(table, *PROBESET_COLUMNS, *_NAME_COLUMNS)]
    names = names.str.replace(_VENDOR_HEADER, r"\1", regex=True)
    oligos = pd.DataFrame({"probeset": names, "sequence": tidy_sequences(table[sequence])})
    if (unnamed := oligos["probeset"] == "").any():
        raise InputError(f"{label}, row {oligos.index[unnamed][0]}: the probe has no probeset.")
    if (faulty := ~oligos["sequence"].str.fullmatch("[ACGT]+")).any():
        probeset, sequence = oligos[faulty].iloc[0]
        raise InputError(f"{label}: a probe of {probeset} is '{sequence[:60]}'; only A, C, G and T can be used.")
    return with_source(oligos.reset_index(drop=True), label)


def read_probe_list(source: ProbeSource) -> pd.DataFrame:
    """The columns probe, probeset if there is one, and sequence. A probe with no name goes by its sequence."""
    if isinstance(source, Mapping | pd.Series):
        source = pd.DataFrame(list(source.items()), columns=["probe", "sequence"], dtype=object)
    elif isinstance(source, list | tuple):
        source = pd.DataFrame({"sequence": source}, dtype=object)
    advice = "The probes come first, then the genome."
    table, sequence = _read(source, "the table of probes", MOST_LISTED, LARGEST_LIST_MB, advice)
    probeset = find_column(table, *PROBESET_COLUMNS)
    name = find_column(table.drop(columns=sequence), "probe", "probe id", *_NAME_COLUMNS, *PROBESET_COLUMNS)
    names = table[name].where(table[name] != "", table[sequence]) if name else table[sequence]
    groups = {"probeset": table[probeset].tolist()} if probeset else {}
    return pd.DataFrame({"probe": names.tolist(), **groups, "sequence": tidy_sequences(table[sequence])})


def write_probe_fasta(probes: pd.DataFrame, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        stream.writelines(map(">{}\n{}\n".format, probes["probe"].tolist(), probes["sequence"].tolist()))


def tidy_sequences(column: pd.Series) -> list[str]:
    """Upper case, T for U, and without what order forms add: spaces between triplets, and 5'- and -3' at the ends."""
    texts = [text.upper().replace("U", "T").replace(" ", "") for text in column.tolist()]
    return [_END_MARKS.sub("", text) if text.startswith("5") else text for text in texts]


def _read(source: TableSource, name: str, most: int, megabytes: int, advice: str) -> tuple[pd.DataFrame, str]:
    """The table, and its column of sequences. A file of sequences, each perhaps after its name, needs no header."""
    if is_text_file(source) and is_fasta(source):
        if sum(block.count(b">") for block in unpacked(source, megabytes, "A FASTA file of probes", advice)) > most:
            raise InputError(f"{source} has too many probes. One run takes {most:,}.")
        records = ((record.name, record.letters.decode()) for record in read_fasta(source))
        return with_source(pd.DataFrame(records, columns=["name", "sequence"], dtype=object), source), "sequence"
    table = read_table(source, name=name, max_rows=most)
    if not isinstance(source, pd.DataFrame) and table.shape[1] <= 2 and _OLIGO.fullmatch(table.columns[-1]):
        table = read_table(source, header=False, max_rows=most)
        table.columns = ["name", "sequence"][-table.shape[1] :]
    if table.empty:
        raise InputError(f"{source_of(table)} lists no probes.")
    return table, require_column(table, *_SEQUENCE_COLUMNS)
