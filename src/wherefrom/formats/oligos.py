"""Probes grouped in probesets, from a table or a FASTA file, the user's own or the vendor's."""

import re

import pandas as pd

from wherefrom.core.errors import InputError
from wherefrom.formats.fasta import is_fasta, read_fasta
from wherefrom.formats.sizes import refuse_larger
from wherefrom.formats.tables import TableSource, find_column, read_table, require_column, source_of
from wherefrom.formats.workbooks import split_workbook

PROBESET_COLUMNS = ("probeset", "probeset name", "probeset id")
MOST_OLIGOS, LARGEST_FASTA_MB = 1_000_000, 100
# Affymetrix heads a probe as probe:<chip>:<probeset>:<x>:<y>;
_VENDOR_HEADER = re.compile(r"probe:[^:]+:(.+):\d+:\d+;?")


def read_oligos(source: TableSource, *, name: str) -> pd.DataFrame:
    """The columns probeset and sequence (upper case, ACGT). FASTA records that share a name share a probeset."""
    if not isinstance(source, pd.DataFrame) and not split_workbook(source) and is_fasta(source):
        refuse_larger(source, LARGEST_FASTA_MB, "A FASTA file of probes", "Is it the genome?")
        rows = [(_VENDOR_HEADER.sub(r"\1", record.name), record.sequence) for record in read_fasta(source)]
        oligos = pd.DataFrame(rows, columns=["probeset", "sequence"])
        oligos.attrs["source"] = str(source)
    else:
        table = read_table(source, name=name, max_rows=MOST_OLIGOS)
        sequence = require_column(table, "sequence", "probe sequence", "probe")
        probeset = find_column(table, *PROBESET_COLUMNS) or require_column(table, "probeset", "name", "id")
        oligos = table[[probeset, sequence]].set_axis(["probeset", "sequence"], axis=1)
    label = source_of(oligos)
    if oligos.empty:
        raise InputError(f"{label} lists no probes.")
    oligos = oligos.assign(sequence=tidy_sequences(oligos["sequence"]))
    if (unnamed := oligos["probeset"] == "").any():
        raise InputError(f"{label}, row {oligos.index[unnamed][0]}: the probe has no probeset.")
    if (faulty := ~oligos["sequence"].str.fullmatch("[ACGT]+")).any():
        probeset, sequence = oligos[faulty].iloc[0]
        raise InputError(f"{label}: a probe of {probeset} is '{sequence[:60]}'; only A, C, G and T can be used.")
    return oligos.reset_index(drop=True)


def tidy_sequences(column: pd.Series) -> list[str]:
    """Upper case, T for U, and without the spaces that order forms put between triplets."""
    return [text.upper().replace("U", "T").replace(" ", "") for text in column.tolist()]
