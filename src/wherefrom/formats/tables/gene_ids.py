"""Making an expression table's gene ids usable, and saying what was wrong with them."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from wherefrom.core.errors import counted, listing
from wherefrom.core.expression import symbol_column
from wherefrom.core.run import left_out, note, record_symbols
from wherefrom.core.samples import name_words
from wherefrom.core.types import Flags

_MONTH = r"(?:mar|sep|sept|dec|oct|nov|feb|apr)"
_DATE = re.compile(
    rf"\d{{1,2}}[-. ]+{_MONTH}(?:-\d+)?|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d(?: 00:00:00)?|\d\d?[/.]\d\d?[/.]\d{{2,4}}",
    re.IGNORECASE,
)
_DATE_SERIAL = re.compile(r"[34]\d{4}")
# HTSeq, STAR, featureCounts and Telescope append tallies of unassigned reads, and spreadsheets a total.
_TALLY = re.compile(
    r"X?__\w+|N_(unmapped|multimapping|noFeature|ambiguous)|Unassigned_\w+"
    r"|no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique|(?i:(grand )?totals?|sum)"
)
# Numbers that describe the samples, as `name_words` spells them. The fly has genes named rin and sd.
_FACT = re.compile(
    r"(age|time|time ?point|days?|hours?|dose|(body )?weight)( [a-z]{1,6})?|sex|group|condition|treatment|genotype|bmi"
    r"|(batch|replicate|passage|plate|run|cage|lane|donor|patient|subject)( id)?"
    r"|(lib|library) size|(total|mapped) (reads|counts)"
    r"|(size|norm) factors?|mean|average|median"
)


def tidy_genes(values: pd.DataFrame, annotation: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Drop rows that are not genes, and give every other row an id of its own."""
    ids = values.index.tolist()
    lines = "\n".join(ids)
    _note_dates(ids, lines)
    if "|" in lines and not symbol_column(annotation) and (joined := joined_symbols(values.index)):
        annotation = annotation.assign(symbol=joined)
    if symbols := symbol_column(annotation):
        record_symbols(ids, annotation[symbols].tolist())
    keep, tallies = np.ones(len(ids), dtype=bool), _whole_lines(_TALLY, lines)
    for unwanted, reason in (
        (np.isnan(values.to_numpy()).all(axis=1), "no values"),
        (values.index == "", "no id"),
        (values.index.isin(tallies) if tallies else ~keep, "totals, not genes"),
        (_sample_facts(ids), "facts about the samples, not genes"),
        (repeats := _exact_repeats(values), "the same id and values as an earlier row"),
    ):
        if (dropped := unwanted & keep).any():
            named = listing(filter(None, values.index[dropped]), 3)
            note(f"Left out {counted(int(dropped.sum()), 'row')} with {reason}{': ' if named else ''}{named}.")
            left_out(filter(None, values.index[dropped & ~repeats]), reason)
            keep &= ~dropped
    if not keep.all():
        values, annotation = values[keep], annotation[keep]
    index = _numbered(values.index)
    return pd.DataFrame(values.to_numpy(), index, values.columns, copy=False), annotation.set_axis(index)


def _sample_facts(ids: list[str]) -> Flags:
    """Such rows stand together above or below the genes."""
    facts = np.zeros(len(ids), dtype=bool)
    for rows in (range(len(ids)), reversed(range(len(ids)))):
        for row in rows:
            if ids[row] != "RIN" and (re.search(r"\d", ids[row]) or not _FACT.fullmatch(name_words(ids[row]))):
                break
            facts[row] = True
    return facts


def joined_symbols(ids: Iterable[str]) -> list[str] | None:
    """StringTie's prepDE writes `ENSG00000111640|GAPDH`, and TCGA `GAPDH|2597`."""
    parts = [gene.split("|") for gene in ids]
    if max(map(len, parts), default=0) != 2:
        return None
    return ["" if len(both) == 1 else both[0] if both[1].isdigit() else both[1] for both in parts]


def _exact_repeats(values: pd.DataFrame) -> Flags:
    repeats = np.zeros(len(values), dtype=bool)
    if values.index.has_duplicates:
        shared = values.index.duplicated(keep=False)
        repeats[shared] = values[shared].reset_index(names="\0id").duplicated()
    return repeats


def _numbered(ids: pd.Index) -> pd.Index:
    """Rows that share an id may be different genes or probes, so they are kept apart and never averaged."""
    if ids.is_unique:
        return ids.astype(object, copy=False).rename("gene")
    repeated = ids[ids.duplicated()].unique()
    note(
        f"{counted(len(repeated), 'gene id')} {'is' if len(repeated) == 1 else 'are'} on more than one row "
        f"({listing(repeated, 3)}). Each row is analysed on its own; later ones are named like '{repeated[0]} (2)'."
    )
    names = ids.tolist()
    taken, uses = set(names), dict.fromkeys(names, 1)
    for row in np.flatnonzero(ids.duplicated()):
        gene = ids[row]
        while names[row] in taken:
            uses[gene] += 1
            names[row] = f"{gene} ({uses[gene]})"
        taken.add(names[row])
    return pd.Index(names, dtype=object, name="gene")


def _whole_lines(pattern: re.Pattern[str], lines: str) -> list[str]:
    """One search of all the ids together is many times quicker than one search of each."""
    return [found[1] for found in re.finditer(rf"\n({pattern.pattern})(?=\n)", f"\n{lines}\n", pattern.flags)]


def _note_dates(ids: list[str], lines: str) -> None:
    dates = _whole_lines(_DATE, lines)
    if (serials := _whole_lines(_DATE_SERIAL, lines)) and sum(map(str.isdigit, ids)) <= 0.1 * len(ids):
        dates += serials
    if dates:
        note(
            f"{counted(len(dates), 'gene id')} may be names that Excel turned into "
            f"dates ({listing(dates, 3)}). They are kept as they stand, because a date does not say which gene it "
            "was (Marc1 and March1 give the same). Export the table again with the ids as text to restore them."
        )
