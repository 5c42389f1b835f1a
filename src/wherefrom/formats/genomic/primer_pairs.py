"""A user's primer pairs: a table with a row for each pair, or oligos whose names end in F and R."""

import re

import pandas as pd

from wherefrom.core.errors import InputError, listing
from wherefrom.core.run import note
from wherefrom.formats.fasta import is_fasta
from wherefrom.formats.genomic.oligos import read_probe_list, tidy_sequences
from wherefrom.formats.tables.columns import find_column
from wherefrom.formats.tables.table import TableSource, is_text_file, read_table, source_of

MOST_PAIRS, SHORTEST_PRIMER, LONGEST_PRIMER = 100_000, 15, 60
_WORDS = {"forward": "forward|fwd|fw|for|f|left|sense", "reverse": "reverse|rev|rv|r|right|antisense"}
_NOISE = re.compile(r"primers?|oligos?|seq(uence)?s?|5.{0,6}3|[\W_]")
_SUFFIX = re.compile(rf"(?i)(.*?)[-_. ]*(?:({_WORDS['forward']})|{_WORDS['reverse']})(\d*)")


def read_pairs(source: TableSource) -> pd.DataFrame:
    """The columns pair, forward, reverse and locus: the one that the pair is meant for, or else its name."""
    fasta = is_text_file(source) and is_fasta(source)
    table = None if fasta else read_table(source, name="the table of pairs", max_rows=2 * MOST_PAIRS)
    label = str(source) if table is None else source_of(table)
    if table is not None and (columns := _primer_columns(table)):
        pairs = pd.DataFrame({role: tidy_sequences(table[column]) for role, column in columns.items()}, dtype=object)
        meant = find_column(table, "locus", "target", "gene")
        first = table.columns[0] if table.columns[0] not in columns.values() else None
        name = find_column(table, "pair", "name", "id", "assay") or meant or first
        pairs["pair"] = table[name].tolist() if name else ""
        pairs["locus"] = table[meant].tolist() if meant else pairs["pair"]
    else:
        pairs = _by_suffix(source, label)
    if not 0 < len(pairs) <= MOST_PAIRS:
        raise InputError(f"{label} has {len(pairs):,} pairs. One run takes from 1 to {MOST_PAIRS:,}.")
    pairs["pair"] = [name or f"pair_{number}" for number, name in enumerate(pairs["pair"], 1)]
    if (shared := pairs["pair"].duplicated(keep=False)).any():
        note(f"Several pairs are named {listing(pairs['pair'][shared].unique())}, so they were numbered.")
    for role in _WORDS:
        if (faulty := ~pairs[role].str.fullmatch(f"[ACGT]{{{SHORTEST_PRIMER},{LONGEST_PRIMER}}}")).any():
            name, text = pairs.loc[faulty, ["pair", role]].iloc[0]
            raise InputError(
                f"{label}: the {role} primer of {name} is '{text[:70]}'. A primer has {SHORTEST_PRIMER} to "
                f"{LONGEST_PRIMER} bases, all A, C, G or T; give a degenerate one as a pair for each of its forms."
            )
    return pairs[["pair", "forward", "reverse", "locus"]]


def _primer_columns(table: pd.DataFrame) -> dict[str, str] | None:
    columns: dict[str, str] = {}
    for role, words in _WORDS.items():
        found = [name for name in table.columns if re.fullmatch(words, _NOISE.sub("", name.lower()))]
        if len(found) > 1:
            raise InputError(f"{source_of(table)} has more than one column of {role} primers: {listing(found)}.")
        if found:
            columns[role] = found[0]
    return columns if len(columns) == 2 else None


def _by_suffix(source: TableSource, label: str) -> pd.DataFrame:
    forms = "Give a table with the columns forward and reverse, or oligos named as in gag_F and gag_R."
    try:
        oligos = read_probe_list(source)
    except InputError as error:
        raise InputError(f"{label} has no primer pairs. {forms} ({error})") from error
    pairs: dict[str, dict[str, str]] = {}
    for name, sequence in zip(oligos["probe"], oligos["sequence"], strict=True):
        if not (parts := _SUFFIX.fullmatch(name)):
            raise InputError(f"{label}: the name {name[:60]} does not say which primer of which pair it is. {forms}")
        pair, role = "_".join(filter(None, parts.group(1, 3))), "forward" if parts[2] else "reverse"
        if pairs.setdefault(pair, {}).setdefault(role, sequence) != sequence:
            raise InputError(f"{label} has two {role} primers for {pair}.")
    if single := [name for name, primers in pairs.items() if len(primers) < 2]:
        raise InputError(f"{label} has only one primer for {listing(single)}.")
    table = pd.DataFrame(pairs.values(), columns=list(_WORDS), dtype=object)
    return table.assign(pair=list(pairs), locus=list(pairs))
