"""Repeat annotation: RepeatMasker .out and GFF, cross_match, UCSC rmsk tables, and Dfam or nhmmer hits."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import union_categoricals

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import note
from wherefrom.core.threads import thread_imap
from wherefrom.core.types import Integers
from wherefrom.formats.files import TextSource, text_file
from wherefrom.formats.tables.columns import find_column, parse_numbers, require_column
from wherefrom.formats.tables.table import TableSource, is_text_file, read_table, source_of, with_rows
from wherefrom.formats.tables.text_columns import TextColumn


class _Layout(NamedTuple):
    """A format written by a program: how to tell a row, and its fields ("." for one of no use)."""

    title: str
    row: str
    fields: str


LARGEST_ANNOTATION_MB = 4_000
_BLOCK_CHARACTERS = 1 << 23
_LINES_TO_RECOGNISE = 2_000
_TEXT_FIELDS = {"chrom", "strand", "name", "classification", "superfamily", "target", "accession", "query", "kind"}
_NUMERIC = np.isin(np.arange(256), list(b"(0123456789"))  # by a field's first byte
_STRANDS = {"+": "+", "-": "-", "C": "-", "c": "-", "−": "-"}

_OUT_ROW = r"\s*\d+\s+([\d.]+\s+){3}\S+\s+\d+\s+\d+\s+\(-?\d+\)\s+"
_OUT = "score . . . chrom start end . strand name classification model_start model_end model_left mark"
_UCSC_ROW = r"(-?\d+\t){4}[^\t]+\t(-?\d+\t){3}[+-]\t"
_UCSC = "score . . . chrom start end . strand name classification superfamily model_start model_end model_left"
_GFF_ROW = r"[^\t#][^\t]*\t[^\t]*\t[^\t]*\t\d+\t\d+\t[^\t]*\t[+-]\t(\.|\d+)\t"
_DFAM_ROW = r" *[^\s#]\S*\s+\S+\s+\S+\s+([\d.eE+-]+\s+){3}\d+\s+\d+\s+[+-]\s+\d+\s+\d+"
_DFAM = "target accession query score . . model_start model_end strand start end . . length"
_NHMMER = "target accession query . model_start model_end start end . . length strand . score"
_LAYOUTS = (
    _Layout("RepeatMasker .out", _OUT_ROW + r"[+C]\s+\S+\s+[^\s\d(]", _OUT),
    _Layout("cross_match", _OUT_ROW + r"(C\s+)?\S+\s+[\d(]", _OUT),
    _Layout("UCSC rmsk", r"\d+\t" + _UCSC_ROW, ". " + _UCSC),
    _Layout("UCSC rmsk", _UCSC_ROW, _UCSC),
    _Layout("RepeatMasker GFF", _GFF_ROW, "chrom . kind start end . strand . attributes"),
    _Layout("Dfam hits", _DFAM_ROW, _DFAM),
    _Layout("nhmmer hits", r" *[^\s#]\S*\s+(\S+\s+){3}(\d+\s+){7}[+-]\s", _NHMMER),
)
# In a table that has been through a spreadsheet, the headings of each field.
_HEADINGS = {
    "Dfam hits": {
        "model_start": "hmm-st", "model_end": "hmm-en", "start": "ali-st", "end": "ali-en", "score": "bits",
        "target": "target|target name|seq_name", "query": "query|query name|family_name", "length": "modlen",
        "strand": "strand",
    },
    "UCSC rmsk": {
        "chrom": "genoName", "start": "genoStart", "end": "genoEnd", "name": "repName", "score": "swScore",
        "model_start": "repStart", "model_end": "repEnd", "model_left": "repLeft",
        "classification": "repClass", "superfamily": "repFamily", "strand": "strand",
    },
}  # fmt: skip
_OPTIONAL = {"swScore", "repClass", "repFamily", "modlen"}
_HEADER = re.compile(r"(?i)\b(genoStart|repName|hmm-st)\t")
_USUAL_ORDER = re.compile(
    r"(?i)genoName\tgenoStart\tgenoEnd\tgenoLeft\tstrand\trepName\trepClass\trepFamily\trepStart\trepEnd\trepLeft"
    r"|^([^\t]*\t){3}bits\te-value\tbias\thmm-st\thmm-en\tstrand\tali-st\tali-en"
)
_TARGET = r'Target[ =]"*(?:Motif:)?(?P<name>[^\s";]+)"*\s+(?P<model_start>-?\d+)\s+(?P<model_end>-?\d+)'
_REPEATCRAFT = r"(?i)Tstart=(?P<model_start>-?\d+);Tend=(?P<model_end>-?\d+);ID=(?P<name>[^;]+)"
_FEATURE_TYPES = {"similarity", "dispersed_repeat", "repeat_region", "match", "match_part", "repeat", "repeatmasker"}
_SEQUENCE_NAMES = (r"(?i)chr|scaf|contig|ctg|N[CTW]_", r"(\d\d?|[XY])$")  # the surer sign first


def read_repeats(*sources: TableSource) -> tuple[pd.DataFrame, str]:
    """One row for each fragment, and the names of the formats.

    `start`, `end`, `model_start` and `model_end` are zero-based and half-open. A `classification` reads "LTR/ERVK", or
    is empty; `model_length` is 0 if not stated; `mark` is RepeatMasker's own element number, or -1.
    """
    tables, titles = zip(*map(_read, sources), strict=True)
    rows = _stack(tables)
    rows.index = pd.RangeIndex(len(rows))
    return rows, listing(dict.fromkeys(titles))


def _read(source: TableSource) -> tuple[pd.DataFrame, str]:
    advice = "Split it by chromosome."
    file = text_file(source, LARGEST_ANNOTATION_MB, "A repeat annotation", advice) if is_text_file(source) else None
    if file and (found := _recognise(file)):
        layout, above = found
        blocks = thread_imap(partial(_parse, file.source, layout, len(above) + 1), _blocks(file))
        rows, title = _stack([block for block in blocks if len(block)]), layout.title
    else:
        table = read_table(source, name="the annotation", numbers=True)
        (rows, title), source, above = _by_headings(table), source_of(table), ["target name modlen"]
    if "query" in rows:
        scanned = _models_are_targets(rows, "".join(above))
        if scanned:
            note("The hits name the model first and the sequence third, as nhmmscan and dfamscan write them.")
        rows["chrom"], rows["name"] = (rows["query"], rows["target"]) if scanned else (rows["target"], rows["query"])
    return _as_fragments(rows, str(source), zero_based=title == "UCSC rmsk"), title


def _recognise(file: TextSource) -> tuple[_Layout, list[str]] | None:
    """The layout and the lines above its first row. None for a table whose columns must be found by name."""
    path, above = file.source, list[str]()
    with file.open() as stream:
        for line in itertools.islice(stream, _LINES_TO_RECOGNISE):
            if line.startswith("There were no repetitive sequences"):
                raise InputError(f"{path} holds no repeats: RepeatMasker found none.")
            if line.startswith(">"):
                raise InputError(f"{path} holds sequences, not annotation. Give a genome with --genome.")
            if _HEADER.search(line) and not _USUAL_ORDER.search(line):
                break
            if layout := next((layout for layout in _LAYOUTS if re.match(layout.row, line, re.ASCII)), None):
                if layout.row is _GFF_ROW and not (re.search(_TARGET, line) or re.search(_REPEATCRAFT, line)):
                    raise InputError(
                        f"{path} lists features without a position in the repeat's model, which rebuilding needs. "
                        "Give RepeatMasker's own output. Ready loci go straight to `design`, and genes to --genes."
                    )
                return layout, above
            above.append(line[:1_000])
    return None


def _blocks(file: TextSource) -> Iterator[tuple[TextColumn, Integers]]:
    """Lines and their numbers."""
    read = 0
    with file.open() as stream:
        # Plain ASCII is taken as it lies, since decoding it would add a fifth to the time.
        source: Any = stream.buffer if stream.encoding == "ascii" else stream
        while block := source.read(_BLOCK_CHARACTERS) + source.readline():
            text = block.encode() if isinstance(block, str) else block
            lines = TextColumn.of_lines(text if b"\n" in text else text.replace(b"\r", b"\n"))
            yield lines, np.arange(read + 1, read + 1 + len(lines))
            read += len(lines)


def _parse(path: str, layout: _Layout, top: int, block: tuple[TextColumn, Integers]) -> pd.DataFrame:
    """The first row is on line `top`. Headers may recur below it, as they do where files were concatenated."""
    lines, numbers = block
    if layout.title == "cross_match":  # which lists alignments and much else too
        texts = (_cross_match_as_out(line) if re.match(layout.row, line) else "" for line in lines.texts())
        lines = TextColumn.of_lines("".join(f"{line}\n" for line in texts).encode())
    wanted = {position: name for position, name in enumerate(layout.fields.split()) if name != "."}
    split = lines.fields if layout.title in ("UCSC rmsk", "RepeatMasker GFF") else lines.words
    fields = dict(zip(wanted.values(), split(wanted), strict=True))
    is_row = _NUMERIC[fields["start"].letters()] & (lines.letters() != ord("#"))
    if layout.fields == _OUT:  # where the class is missing, the numbers after it would all be misread
        is_row &= ~_NUMERIC[fields["classification"].letters()]
    for number, line in zip(numbers[~is_row], lines[~is_row].texts(), strict=True):
        is_comment = line.startswith("#") and line.count("\t") < 8  # a spreadsheet's #N/A is no comment
        if not is_comment and len(re.findall(r"(?<!\S)\d[\d.]*(?!\S)", line)) >= (1 if number > top else 4):
            raise InputError(f"{path}, line {number} is not a whole row of {layout.title}: {line.strip()[:80]!r}.")
    if not is_row.all():
        fields = {name: field[is_row] for name, field in fields.items()}
    attributes = fields.pop("attributes", None)
    values = {name: field.labels() if name in _TEXT_FIELDS else field.positions() for name, field in fields.items()}
    rows = pd.DataFrame(values, index=numbers[is_row], copy=False)
    return rows if attributes is None else _with_attributes(rows, attributes.texts())


def _cross_match_as_out(line: str) -> str:
    fields = line.split()
    if fields[8] != "C":
        fields.insert(8, "+")
    return " ".join([*fields[:10], "Unknown", *fields[10:13]])


def _with_attributes(rows: pd.DataFrame, attributes: list[str]) -> pd.DataFrame:
    """RepeatCraft gives the class as the feature's type. No score is read, since it is a divergence in some files."""
    extract = pd.Series(attributes, rows.index, pd.ArrowDtype(pa.string())).str.extract
    model = extract(_TARGET).fillna(extract(_REPEATCRAFT)).join(extract(r"\bID=(?P<mark>\d+)(?:;|$)"))
    for field in ("model_start", "model_end", "mark"):
        rows[field] = model[field].astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
    stated = extract(r"(?i)\b(?:class|classification|repeat_class)=(?P<stated>[^;]+)")["stated"].astype(object)
    kind = _recode(rows.pop("kind"), lambda kind: "" if kind.lower() in _FEATURE_TYPES else kind)
    rows["name"] = _recode(model["name"].fillna("?").astype("category"), unquote)
    return rows.assign(classification=pd.Categorical(stated.where(stated.notna(), kind)))


def _by_headings(table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    title = "Dfam hits" if find_column(table, "hmm-st") else "UCSC rmsk"
    found = {field: find_column(table, *names.split("|")) for field, names in _HEADINGS[title].items()}
    if not any(column for field, column in found.items() if field != "strand"):
        raise InputError(
            f"{source_of(table)} is not repeat annotation in a known form: RepeatMasker .out or GFF, "
            "a UCSC rmsk table with all its fields, or hits from Dfam or nhmmer (--dfamtblout or --tblout). "
            "Regions that need no rebuilding, as in a BED file, go straight to `design`."
        )
    wanted = {field: names for field, names in _HEADINGS[title].items() if names not in _OPTIONAL or found[field]}
    columns = {field: require_column(table, *names.split("|")) for field, names in wanted.items()}
    numeric = {field: column for field, column in columns.items() if field not in _TEXT_FIELDS}
    numbers = parse_numbers(with_rows(table)[list(numeric.values())])
    rows = pd.DataFrame(numbers, table.index, list(numeric)).fillna({"score": 0})
    for field in columns.keys() - numeric:
        rows[field] = pd.Categorical(table[columns[field]].astype("string").fillna("").astype(object))
    return rows, title


def _models_are_targets(hits: pd.DataFrame, header: str) -> bool:
    """nhmmer's query is the model; that of nhmmscan and dfamscan is the sequence.

    The surest sign decides: the heading of the target's length, that length, the model's accession, and last the names.
    """
    sample = hits.iloc[:: len(hits) // 100_000 + 1]
    # Where windows of a sequence were searched, the lengths are theirs and say nothing of the target.
    if "length" in hits and (sample.groupby("target", observed=True)["length"].nunique() == 1).all():
        if heading := re.search(r"target name.*\s(modlen|sq[ -]?len)\b", header):
            return heading[1] == "modlen"
        holds_model, holds_hit = ((hits[end] <= hits["length"]).all() for end in ("model_end", "start"))
        if holds_model != holds_hit:
            return bool(holds_model)
    has_accessions = "accession" in hits and (sample["accession"] != "-").all()

    def like_models(names: pd.Series) -> tuple[float, ...]:
        one_to_one = has_accessions and np.array_equal(pd.factorize(names)[0], pd.factorize(sample["accession"])[0])
        return one_to_one, *(-names.astype(str).str.match(pattern).mean() for pattern in _SEQUENCE_NAMES)

    return like_models(sample["target"]) > like_models(sample["query"])


def _as_fragments(rows: pd.DataFrame, source: str, zero_based: bool) -> pd.DataFrame:
    """What the fields of any format mean, checked."""

    def refuse(faulty: pd.Series, fault: str) -> None:
        if faulty.any():
            raise InputError(f"{source}, line {rows.index[faulty.argmax()]} has {fault}.")

    def whole(values: pd.Series, where: str) -> Integers:
        with np.errstate(invalid="ignore"):
            numbers = np.asarray(values).astype(np.int64)
        refuse(numbers != values, f"no whole-number position in {where}")
        return numbers

    # Libraries name a model `name#class/superfamily`.
    stated = rows.filter(["name", "classification", "superfamily"]).drop_duplicates("name").to_numpy()
    classes = {name: name.partition("#")[2] or "/".join(labels) for name, *labels in stated}
    labels = {
        "chrom": _recode(rows["chrom"], str.strip),
        "strand": _recode(rows["strand"], lambda text: _STRANDS.get(text, "")),
        "name": _recode(rows["name"], lambda name: name.partition("#")[0].strip()),
        "classification": _recode(rows["name"], lambda name: classes[name].strip()),
    }
    for field, lack in (("chrom", "sequence"), ("name", "repeat name"), ("strand", "strand (+ or -)")):
        refuse(labels[field] == "", f"no {lack}")
    start, end = (whole(rows[field], "the sequence") for field in ("start", "end"))
    if not zero_based:
        start, end = np.minimum(start, end) - 1, np.maximum(start, end)
    refuse((start < 0) | (end >= 1 << 35), "a position outside any sequence")
    refuse(end <= start, "an end that is not after its start")
    in_model = partial(whole, where="the repeat's model, which rebuilding needs")
    first, last, length = in_model(rows["model_start"]), in_model(rows["model_end"]), np.zeros_like(start)
    if "model_left" in rows:  # the bases after the match, which swap places with its start on the minus strand
        minus, left = labels["strand"] == "-", in_model(rows["model_left"])
        first, length = np.where(minus, left, first), last + np.abs(np.where(minus, first, left))
    # Negative model coordinates stay: RepeatMasker writes them for the extensions of variants, and they run in order.
    if backwards := int((first - 1 > last).sum()):
        note(f"Model coordinates ran backwards, and were swapped, in {counted(backwards, 'row')}.")
    numbers: dict[str, object] = {"start": start, "end": end, "model_length": length}
    numbers |= {"model_start": np.minimum(first - 1, last), "model_end": np.maximum(first - 1, last)}
    numbers["score"] = score = rows.get("score", (end - start).astype(float))
    refuse(~np.isfinite(score), "no number for its score")
    numbers["mark"] = rows["mark"].fillna(-1).astype(np.int64) if "mark" in rows else -1
    return pd.DataFrame(labels | numbers, rows.index, copy=False)


def _recode(column: pd.Series, convert: Callable[[str], str]) -> pd.Categorical:
    """A categorical column with each of its labels converted; labels may merge."""
    codes, labels = pd.factorize(np.array([convert(label) for label in column.cat.categories], dtype=object))
    return pd.Categorical.from_codes(codes.astype(column.cat.codes.dtype)[column.cat.codes], labels)


def _stack(blocks: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """`pd.concat` that keeps categorical columns categorical."""
    if len(blocks) == 1:
        return blocks[0]
    stacked = {
        name: (union_categoricals if dtype == "category" else np.concatenate)([block[name] for block in blocks])
        for name, dtype in blocks[0].dtypes.items()
    }
    return pd.DataFrame(stacked, index=np.concatenate([block.index for block in blocks]), copy=False)
