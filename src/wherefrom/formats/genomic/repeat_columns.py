"""What the columns of each repeat annotation format mean."""

import re
from collections.abc import Callable
from urllib.parse import unquote

import numpy as np
import pandas as pd

from wherefrom.core.run import note

# Positions are zero-based and half-open, in the sequence and in the model. A classification reads "LTR/ERVK", or is
# empty; a model length is 0 if not stated; `mark` is RepeatMasker's own element number, or -1.
FRAGMENT_COLUMNS = (
    "chrom", "start", "end", "strand", "name", "classification",
    "model_start", "model_end", "model_length", "score", "mark",
)  # fmt: skip

_TARGET = re.compile(r'Target[ =]"*(?:Motif:)?([^\s";]+)"*\s+(-?\d+)\s+(-?\d+)')
_REPEATCRAFT = re.compile(r"Tstart=(-?\d+);Tend=(-?\d+);ID=([^;]+)", re.IGNORECASE)
_GFF_CLASS = re.compile(r"\b(?:class|classification|repeat_class)=([^;]+)", re.IGNORECASE)
_GFF_MARK = re.compile(r"\bID=(\d+)(?:;|$)")
_GFF_FIELDS = [
    ("name", object),
    ("model_start", float),
    ("model_end", float),
    ("classification", object),
    ("mark", float),
]
_SEQUENCE_NAMES = (r"(?i)chr|scaf|contig|ctg|N[CTW]_", r"(\d\d?|[XY])$")  # the surer sign first
_FEATURE_TYPES = {"similarity", "dispersed_repeat", "repeat_region", "match", "match_part", "repeat", "repeatmasker"}


def recode(column: pd.Series, convert: Callable[[str], str]) -> pd.Series:
    """A categorical column with each of its labels converted; labels may merge."""
    codes, labels = pd.factorize(np.array([convert(label) for label in column.cat.categories], dtype=object))
    return pd.Series(pd.Categorical.from_codes(codes[column.cat.codes], labels), index=column.index)


def _set(rows: pd.DataFrame, **columns: object) -> pd.DataFrame:
    """`assign` in place: pandas 2 would copy all the millions of rows."""
    for name, values in columns.items():
        rows[name] = values
    return rows


def _one_based(rows: pd.DataFrame) -> pd.DataFrame:
    start, end = rows["start"], rows["end"]
    return _set(rows, start=np.minimum(start, end) - 1, end=np.maximum(start, end))


def _class_from_name(rows: pd.DataFrame) -> pd.DataFrame:
    """Libraries name a model `name#class/superfamily`."""
    stated = recode(rows["name"], lambda name: name.partition("#")[2])
    if "classification" not in rows or (stated != "").any():
        rows["classification"] = stated
    rows["name"] = recode(rows["name"], lambda name: name.partition("#")[0])
    return rows


def from_repeatmasker(rows: pd.DataFrame) -> pd.DataFrame:
    """The model's columns read begin, end, (left) on the plus strand and (left), end, begin on the other."""
    minus, first, third = rows["strand"] == "C", rows["model_a"], rows["model_c"]
    return _set(
        _one_based(rows),
        model_start=np.where(minus, third, first) - 1,
        model_length=rows["model_end"] + np.where(minus, first, third),
        mark=rows["mark"].fillna(-1),
    )


def from_ucsc(rows: pd.DataFrame) -> pd.DataFrame:
    """On the minus strand repStart and repLeft swap places. The table's `id` is one digit, and of no use."""
    minus = rows["strand"].isin(["-", "−", "C"]).to_numpy()
    first, third = rows["model_start"], rows["model_left"]
    rows = _set(
        rows,
        model_start=np.where(minus, third, first) - 1,
        model_length=rows["model_end"] + np.abs(np.where(minus, first, third)),
        score=rows["score"].fillna(0) if "score" in rows else rows["end"] - rows["start"],
        mark=-1,
    )
    if "classification" not in rows:
        return _class_from_name(rows)
    if "superfamily" in rows:
        classes, families = rows["classification"].cat, rows["superfamily"].cat
        width = len(families.categories)
        codes, pairs = pd.factorize(classes.codes.to_numpy(np.int64) * width + families.codes.to_numpy())
        labels = [f"{classes.categories[pair // width]}/{families.categories[pair % width]}" for pair in pairs]
        rows["classification"] = pd.Categorical.from_codes(codes, labels)
    return rows


def from_gff(rows: pd.DataFrame) -> pd.DataFrame:
    """The score is a divergence in some of these files, so length stands in for it."""
    rows = _one_based(rows)
    rows["name"] = recode(rows["name"], unquote)
    return _class_from_name(_set(rows, model_length=0, score=rows["end"] - rows["start"]))


def states_model_positions(gff_line: str) -> bool:
    return bool(_TARGET.search(gff_line) or _REPEATCRAFT.search(gff_line))


def with_gff_attributes(rows: pd.DataFrame, attributes: list[str]) -> pd.DataFrame:
    parsed = np.fromiter(map(_gff_attributes, attributes, rows.pop("kind").tolist()), _GFF_FIELDS, len(rows))
    for field, kind in _GFF_FIELDS:
        rows[field] = pd.Categorical(parsed[field]) if kind is object else parsed[field]
    return rows


def _gff_attributes(text: str, kind: str) -> tuple[str, float, float, str, int]:
    if match := _TARGET.search(text):
        name, first, last = match.groups()
    elif match := _REPEATCRAFT.search(text):
        first, last, name = match.groups()
    else:
        return "?", np.nan, np.nan, "", -1
    # Looking for the plain words first spares two slow searches in RepeatMasker's own files.
    stated = _GFF_CLASS.search(text) if "class" in text.lower() else None
    mark = _GFF_MARK.search(text) if "ID=" in text else None
    classification = stated[1] if stated else "" if kind.lower() in _FEATURE_TYPES else kind
    return name, int(first) - 1, int(last), classification, int(mark[1]) if mark else -1


def from_hits(rows: pd.DataFrame, *, scanned: bool | None = None) -> pd.DataFrame:
    """nhmmer's query is the model; that of nhmmscan and dfamscan is the sequence.

    `scanned` is what the header says of that, if there is one.
    """
    scanned = _models_are_targets(rows, scanned)
    if scanned:
        note("The hits name the model first and the sequence third, as nhmmscan and dfamscan write them.")
    chrom, name = (rows["query"], rows["target"]) if scanned else (rows["target"], rows["query"])
    rows = _set(
        _one_based(rows),
        chrom=chrom,
        name=name,
        model_start=rows["model_start"] - 1,
        model_length=0,
        score=rows["score"].fillna(0),
        mark=-1,
    )
    return _class_from_name(rows)


def _models_are_targets(rows: pd.DataFrame, stated: bool | None) -> bool:
    """The surest sign decides: the header, the target's length, the model's accession, and last the names."""
    # Where windows of a sequence were searched, the lengths are theirs and say nothing of the target.
    if "length" in rows and (rows.groupby("target", observed=True)["length"].nunique() == 1).all():
        if stated is not None:
            return stated
        holds_model, holds_hit = ((rows[end] <= rows["length"]).all() for end in ("model_end", "start"))
        if holds_model != holds_hit:
            return bool(holds_model)
    sample = rows.iloc[:: len(rows) // 100_000 + 1]
    if "accession" in sample and (sample["accession"] != "-").all():
        target, query = (
            len(sample[[column, "accession"]].drop_duplicates())
            == sample[column].nunique()
            == sample["accession"].nunique()
            for column in ("target", "query")
        )
        if target != query:
            return bool(target)
    target, query = (
        [sample[column].astype(str).str.match(pattern).mean() for pattern in _SEQUENCE_NAMES]
        for column in ("target", "query")
    )
    return bool(query > target)
