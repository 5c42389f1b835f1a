"""Repeat annotation: RepeatMasker .out and GFF, cross_match, UCSC rmsk tables, and Dfam or nhmmer hits."""

import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import or_
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import note
from wherefrom.core.threads import thread_imap
from wherefrom.core.types import Integers
from wherefrom.formats.files import PathLike, open_text, refuse_larger
from wherefrom.formats.genomic import repeat_columns as columns
from wherefrom.formats.tables.numbers import parse_numbers
from wherefrom.formats.tables.table import (
    TableSource,
    find_column,
    is_text_file,
    read_table,
    require_column,
    source_of,
)
from wherefrom.formats.tables.text_columns import TextColumn

LARGEST_ANNOTATION_MB = 4_000
_BLOCK_CHARACTERS = 1 << 23
_LINES_TO_RECOGNISE = 2_000
_TEXT_FIELDS = {"chrom", "strand", "name", "classification", "superfamily", "target", "accession", "query", "kind"}
_STRANDS = {"+": "+", "-": "-", "C": "-", "c": "-", "−": "-"}


@dataclass(frozen=True)
class _Layout:
    """A format written by a program: how a row begins, where its fields are, and what they mean.

    `row` is tried on one line of each shape, so it must not tell one run of digits, or of spaces, from another.
    """

    title: str
    row: str
    fields: Mapping[int, str]
    convert: Callable[[pd.DataFrame], pd.DataFrame]
    tabbed: bool = False


def _positions(names: str) -> dict[int, str]:
    return {position: name for position, name in enumerate(names.split()) if name != "."}


_UCSC = "score . . . chrom start end . strand name classification superfamily model_start model_end model_left"
_UCSC_ROW = r"(-?\d+\t){4}[^\t]+\t(-?\d+\t){3}[+-]\t"
_ALIGNMENT = r"\s*+\d++\s++[\d.]++\s++[\d.]++\s++[\d.]++\s++\S++\s++\d++\s++\d++\s++\(-?\d++\)\s++"
_OUT = _Layout(
    "RepeatMasker .out",
    _ALIGNMENT + r"[+C]\s++\S++\s++[^\s\d(]",
    _positions("score . . . chrom start end . strand name classification model_a model_end model_c mark"),
    columns.from_repeatmasker,
)
_CROSS_MATCH = _Layout("cross_match", _ALIGNMENT + r"(C\s+)?\S+\s+[\d(]", _OUT.fields, columns.from_repeatmasker)
_LAYOUTS = (
    _OUT,
    _CROSS_MATCH,
    _Layout("UCSC rmsk", r"\d+\t" + _UCSC_ROW, _positions(". " + _UCSC), columns.from_ucsc, tabbed=True),
    _Layout("UCSC rmsk", _UCSC_ROW, _positions(_UCSC), columns.from_ucsc, tabbed=True),
    _Layout(
        "RepeatMasker GFF",
        r"[^\t#][^\t]*\t[^\t]*\t[^\t]*\t\d+\t\d+\t[^\t]*\t[+-]\t(\.|\d+)\t",
        _positions("chrom . kind start end . strand . attributes"),
        columns.from_gff,
        tabbed=True,
    ),
    _Layout(
        "Dfam hits",
        r" *[^\s#]\S*\s+\S+\s+\S+\s+([\d.eE+-]+\s+){3}\d+\s+\d+\s+[+-]\s+\d+\s+\d+",
        _positions("target accession query score . . model_start model_end strand start end . . length"),
        columns.from_hits,
    ),
    _Layout(
        "nhmmer hits",
        r" *[^\s#]\S*\s+(\S+\s+){3}(\d+\s+){7}[+-]\s",
        _positions("target accession query . model_start model_end start end . . length strand . score"),
        columns.from_hits,
    ),
)
_UCSC_HEADER = ("genoName", "genoStart", "genoEnd", "strand", "repName", "repStart", "repEnd", "repLeft")
_HEADER = re.compile(r"(?i)\b(genoStart|repName|hmm-st)\t")
_TARGET_LENGTH = re.compile(r"target name.*\s(modlen|sq[ -]?len)\b")
_USUAL_ORDER = re.compile(
    r"(?i)genoName\tgenoStart\tgenoEnd\tgenoLeft\tstrand\trepName\trepClass\trepFamily\trepStart\trepEnd\trepLeft"
    r"|^([^\t]*\t){3}bits\te-value\tbias\thmm-st\thmm-en\tstrand\tali-st\tali-en"
)


def read_repeats(*sources: TableSource) -> tuple[pd.DataFrame, str]:
    """One row for each fragment, in the columns of `repeat_columns.FRAGMENT_COLUMNS`, and the names of the formats."""
    tables, titles = zip(*map(_read_source, sources), strict=True)
    rows = _stack(tables)
    rows.index = pd.RangeIndex(len(rows))
    return rows, listing(dict.fromkeys(titles))


def _read_source(source: TableSource) -> tuple[pd.DataFrame, str]:
    if is_text_file(source) and (layout := _recognise(source)):
        rows = _stack(list(thread_imap(partial(_parse, layout), _blocks(source, layout))))
        return _checked(layout.convert(rows), str(source)), layout.title
    table = read_table(source, name="the annotation", numbers=True)
    rows, title = _from_named_columns(table)
    return _checked(rows, source_of(table)), title


def _recognise(path: PathLike) -> _Layout | None:
    refuse_larger(path, LARGEST_ANNOTATION_MB, "A repeat annotation", "Split it by chromosome.")
    scanned = None
    with open_text(path) as stream:
        for line in itertools.islice(stream, _LINES_TO_RECOGNISE):
            if line.startswith("There were no repetitive sequences"):
                raise InputError(f"{path} holds no repeats: RepeatMasker found none.")
            if line.startswith(">"):
                raise InputError(f"{path} holds sequences, not annotation. Give a genome with --genome.")
            if heading := _TARGET_LENGTH.search(line):
                scanned = heading[1] == "modlen"
            if _HEADER.search(line) and not _USUAL_ORDER.search(line):
                return None  # a table, whose columns are found by name
            if layout := next((layout for layout in _LAYOUTS if re.match(layout.row, line, re.ASCII)), None):
                if "attributes" in layout.fields.values() and not columns.states_model_positions(line):
                    raise InputError(
                        f"{path} lists features without a position in the repeat's model, which rebuilding needs. "
                        "Give RepeatMasker's own output. Ready loci go straight to `design`, and genes to --genes."
                    )
                is_hits = layout.convert is columns.from_hits
                return replace(layout, convert=partial(columns.from_hits, scanned=scanned)) if is_hits else layout
    return None


def _blocks(path: PathLike, layout: _Layout) -> Iterator[tuple[TextColumn, Integers]]:
    """Rows and their line numbers. Headers may recur, as they do where files were concatenated."""
    is_row, read, started = re.compile(layout.row, re.ASCII).match, 0, False
    with open_text(path) as stream:
        while text := stream.buffer.read(_BLOCK_CHARACTERS) + stream.buffer.readline():
            lines = TextColumn.of_lines(text if b"\n" in text else text.replace(b"\r", b"\n"))
            numbers = np.arange(read + 1, read + 1 + len(lines))
            read += len(lines)
            shape, examples = lines.shapes()
            rows = np.array([bool(is_row(line)) for line in examples])[shape]
            if layout is not _CROSS_MATCH:
                below_top = np.logical_or.accumulate(rows) | started
                for index, line in zip(np.flatnonzero(~rows), lines[~rows].texts(), strict=True):
                    _refuse_broken_row(line, below_top[index], f"{path}, line {numbers[index]}", layout)
            if rows.any():
                started = True
                yield lines[rows], numbers[rows]


def _refuse_broken_row(line: str, below_top: bool, place: str, layout: _Layout) -> None:
    numbers = len(re.findall(r"(?<!\S)\d[\d.]*(?!\S)", line))
    is_comment = line.startswith("#") and line.count("\t") < 8  # a spreadsheet's #N/A is no comment
    if not is_comment and numbers >= (1 if below_top else 4):
        raise InputError(f"{place} is not a whole row of {layout.title}: {line.strip()[:80]!r}.")


def _cross_match_as_out(line: str) -> str:
    fields = line.split()
    name, _, classification = fields[9 if fields[8] == "C" else 8].partition("#")
    model = fields[10:13] if fields[8] == "C" else fields[9:12]
    return " ".join([*fields[:8], "C" if fields[8] == "C" else "+", name, classification or "Unknown", *model])


def _parse(layout: _Layout, block: tuple[TextColumn, Integers]) -> pd.DataFrame:
    lines, numbers = block
    if layout is _CROSS_MATCH:
        lines = TextColumn.of_lines("\n".join(map(_cross_match_as_out, lines.texts())).encode())
    fields = (lines.fields if layout.tabbed else lines.words)(layout.fields)
    named = dict(zip(layout.fields.values(), fields, strict=True))
    attributes = named.pop("attributes", None)
    values = {name: field.labels() if name in _TEXT_FIELDS else field.numbers() for name, field in named.items()}
    rows = pd.DataFrame(values, index=numbers, copy=False)
    return rows if attributes is None else columns.with_gff_attributes(rows, attributes.texts())


def _stack(blocks: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """`pd.concat` that keeps categorical columns categorical."""
    if len(blocks) == 1:
        return blocks[0]
    stacked = {
        name: (union_categoricals if dtype == "category" else np.concatenate)([block[name] for block in blocks])
        for name, dtype in blocks[0].dtypes.items()
    }
    return pd.DataFrame(stacked, index=np.concatenate([block.index for block in blocks]), copy=False)


def _from_named_columns(table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """A UCSC or Dfam table that has been through a spreadsheet, or that holds only some of the columns."""
    if find_column(table, "hmm-st"):
        numbers = {"model_start": "hmm-st", "model_end": "hmm-en", "start": "ali-st", "end": "ali-en", "score": "bits"}
        texts = {
            "target": require_column(table, "target", "target name", "seq_name"),
            "query": require_column(table, "query", "query name", "family_name"),
            "strand": "strand",
        }
        numbers |= {"length": "modlen"} if find_column(table, "modlen") else {}
        scanned = True if find_column(table, "modlen") else None
        return columns.from_hits(_gather(table, texts, numbers), scanned=scanned), "Dfam hits"
    if not any(find_column(table, name) for name in _UCSC_HEADER if name != "strand"):
        raise InputError(
            f"{source_of(table)} is not repeat annotation in a known form: RepeatMasker .out or GFF, "
            "a UCSC rmsk table with all its fields, or hits from Dfam or nhmmer (--dfamtblout or --tblout). "
            "Regions that need no rebuilding, as in a BED file, go straight to `design`."
        )
    texts = {"chrom": "genoName", "strand": "strand", "name": "repName"}
    numbers = {"start": "genoStart", "end": "genoEnd"}
    numbers |= {"model_start": "repStart", "model_end": "repEnd", "model_left": "repLeft"}
    optional = {"classification": "repClass", "superfamily": "repFamily"}
    texts |= {field: name for field, name in optional.items() if find_column(table, name)}
    numbers |= {"score": "swScore"} if find_column(table, "swScore") else {}
    return columns.from_ucsc(_gather(table, texts, numbers)), "UCSC rmsk"


def _gather(table: pd.DataFrame, texts: Mapping[str, str], numbers: Mapping[str, str]) -> pd.DataFrame:
    if table.empty:
        raise InputError(f"{source_of(table)} has a header but no rows.")
    values = parse_numbers(table[[require_column(table, name) for name in numbers.values()]])
    rows = pd.DataFrame(values, columns=list(numbers), index=table.index)
    for field, name in texts.items():
        rows[field] = table[require_column(table, name)].astype("string").fillna("").astype(str).astype("category")
    return rows


def _checked(rows: pd.DataFrame, source: str) -> pd.DataFrame:
    for field in ("chrom", "name", "classification"):
        rows[field] = columns.recode(rows[field], str.strip)
    rows["strand"] = columns.recode(rows["strand"], lambda text: _STRANDS.get(text, ""))
    faults = {f"no {label}": rows[field] == "" for field, label in (("chrom", "sequence"), ("name", "repeat name"))}
    faults["no strand (+ or -)"] = rows["strand"] == ""
    faults["no whole-number position in the sequence"] = _not_whole(rows, "start", "end")
    faults["no whole-number position in the repeat's model, which rebuilding needs"] = _not_whole(
        rows, "model_start", "model_end", "model_length"
    )
    faults["a position outside any sequence"] = (rows["start"] < 0) | (rows["end"] >= 1 << 35)
    faults["an end that is not after its start"] = rows["end"] <= rows["start"]
    for fault, flags in faults.items():
        if flags.any():
            raise InputError(f"{source}, line {rows.index[flags.argmax()]} has {fault}.")
    # Negative model coordinates stay: RepeatMasker writes them for the extensions of variants, and they run in order.
    odd = rows["model_start"] > rows["model_end"]
    if odd.any():
        note(f"Model coordinates ran backwards, and were swapped, in {counted(odd.sum(), 'row')}.")
        ends = rows[["model_start", "model_end"]].to_numpy(copy=True)
        rows["model_start"], rows["model_end"] = ends.min(axis=1), ends.max(axis=1)
    for field in ("start", "end", "model_start", "model_end", "model_length", "mark"):
        rows[field] = rows[field].astype(np.int64)
    return pd.DataFrame({field: rows[field] for field in columns.FRAGMENT_COLUMNS}, copy=False)


def _not_whole(rows: pd.DataFrame, *fields: str) -> Any:
    return reduce(or_, (~np.isfinite(rows[field]) | (rows[field] != np.floor(rows[field])) for field in fields))
