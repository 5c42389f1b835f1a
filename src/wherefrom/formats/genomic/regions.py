"""Genomic regions from BED, GTF and GFF3 files, as one row for each exon or block."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import starmap
from urllib.parse import unquote

import pandas as pd

from wherefrom.core.errors import InputError, listing
from wherefrom.core.samples import name_key
from wherefrom.formats.files import PathLike, TextSource, text_file
from wherefrom.formats.genomic.gff import LABELS, gather_loci, parse_feature
from wherefrom.formats.tables.columns import find_column
from wherefrom.formats.tables.table import is_text_file, read_table, start_of

COLUMNS = ("chrom", "start", "end", "strand", "locus", *LABELS, "line")
MOST_LINES, LARGEST_MB = 20_000_000, 6_000

_STRANDS = {"+": "+", "1": "+", "+1": "+", "-": "-", "−": "-", "-1": "-", ".": ".", "?": ".", "*": ".", "": "."}
_BIOMART_CHROMS = ("chromosomescaffoldname", "chromosomename")
# Tables with these headings count from 1.
_BIOMART_STARTS = ("genestartbp", "startposition")
_GRANGES, _SAF = ("seqnames", "start", "end", "width", "strand"), ("geneid", "chr", "start", "end", "strand")
_HEADINGS = {
    "chrom": ("chrom", "chr", "chromosome", "seqnames", "seqname", "genoname", *_BIOMART_CHROMS),
    "start": ("start", "chromstart", "genostart", *_BIOMART_STARTS),
    "end": ("end", "chromend", "genoend", "stop", "geneendbp", "endposition"),
    "strand": ("strand",),
    "name": ("name", "repname", "gene", "id", "genestableid", "ensemblgeneid"),
}
_HEADER_LINES = 20
_sequence_name = lru_cache(unquote)


def read_regions(path: PathLike, *, genes_only: bool = False) -> pd.DataFrame:
    """Read BED3 to BED12, GTF, GFF3 or a table with a header, told apart by content, into zero-based `COLUMNS`.

    Rows of one `locus` are its exons; those of a gene's transcripts may overlap. Each BED line is a locus, and
    `line` tells apart lines that share a name. A missing strand is '.', and a missing label is ''.
    `genes_only` leaves out the repeats that a GFF3 file has beside its genes.
    """
    if not is_text_file(path) or _is_table(path):
        return frame_regions(read_table(path))
    text = regions_file(path)
    first = next(_data_lines(text), None)
    if first is None:
        raise InputError(
            f"{path} holds no regions. BED lines start with a sequence name, a start and an end; "
            "GTF and GFF lines have nine tab-separated columns."
        )
    if _is_feature(first[1]):
        loci = gather_loci(list(starmap(parse_feature, read_gff_lines(text))), genes_only=genes_only)
        rows = [(*part[:4], locus, *part.labels, 0) for locus, parts in loci for part in parts]
    else:
        rows = list(_bed_rows(text))
    if not rows:
        raise InputError(f"{path} holds no genes, exons or other named features.")
    return pd.DataFrame(rows, columns=list(COLUMNS))


def regions_file(path: PathLike) -> TextSource:
    text = text_file(path, LARGEST_MB, "A BED, GTF or GFF file", "Keep only its exon lines.")
    if text.lines > MOST_LINES:
        raise InputError(f"{path} is too large. A BED, GTF or GFF file may have {MOST_LINES:,} lines.")
    return text


def frame_regions(frame: pd.DataFrame) -> pd.DataFrame:
    """`COLUMNS` from a table with chrom, start and end. Rows that share a `locus` are one locus; with `name`, as in
    BED, each row is its own."""
    source = frame.attrs.get("source", "The table of regions")
    if missing := [column for column in COLUMNS[:3] if find_column(frame, *_HEADINGS[column]) is None]:
        raise InputError(f"{source} needs the columns chrom, start and end; {listing(missing)} missing.")
    if frame.empty:
        raise InputError(f"{source} holds no regions.")

    def texts(column: str) -> list[str]:
        heading = find_column(frame, *_HEADINGS.get(column, (column,)))
        cells = frame[heading].tolist() if heading else [""] * len(frame)
        return ["" if pd.isna(cell) or cell == "." else str(cell) for cell in cells]

    keys = tuple(key for key in map(name_key, frame.columns) if key)
    numbers = frame.index if "source" in frame.attrs else range(1, len(frame) + 1)
    places = zip(numbers, *map(texts, COLUMNS[:4]), strict=True)
    first_base = int(keys[:5] in (_GRANGES, _SAF) or not set(keys).isdisjoint(_BIOMART_STARTS))
    rows = [_place(fields, first_base, number, source) for number, *fields in places]
    by_locus = find_column(frame, "locus") is not None or keys[:5] == _SAF
    names = texts("geneid" if keys[:5] == _SAF else "locus" if by_locus else "name")
    names = [name or "{}:{}-{}".format(*row) for name, row in zip(names, rows, strict=True)]
    table = pd.DataFrame(rows, columns=list(COLUMNS[:4])).assign(locus=names)
    return table.assign(**{label: texts(label) for label in COLUMNS[5:-1]}, line=0 if by_locus else table.index)


def _is_table(path: PathLike) -> bool:
    """Whether a file's header names the columns of regions, in an order that is neither BED's nor GTF's."""
    for line in start_of(path).split("\n")[:_HEADER_LINES]:
        keys = list(map(name_key, _split(line)))
        chrom, start, end, strand, name = (
            next((keys.index(key) for key in headings if key in keys), None) for headings in _HEADINGS.values()
        )
        if None not in (chrom, start, end):
            is_bed = (chrom, start, end) == (0, 1, 2) and name in (3, None) and strand in (5, None)
            return not is_bed and (chrom, start, end, strand) != (0, 3, 4, 6)
    return False


def _data_lines(text: TextSource) -> Iterator[tuple[int, list[str]]]:
    """Split lines into fields, passing over comments and any track lines, titles or column names at the top."""
    started = False
    with text.open() as stream:
        for number, line in enumerate(stream, 1):
            if line[0] in "#>tb \t\n,;":
                if line.startswith(("##FASTA", ">")):
                    return
                if line.startswith(("#", "track ", "browser ")) or not line.strip(" \t\n,;"):
                    continue
            fields = _split(line.rstrip("\n"))
            started = started or _is_feature(fields) or any(field[:1].isdigit() for field in fields[1:3] if fields[2:])
            if started:
                yield number, fields


def _split(line: str) -> list[str]:
    fields = line.split("\t")
    if len(fields) < 3:
        if _is_feature(spaced := line.split(maxsplit=8)):
            return spaced
        fields = next((parts for parts in (line.split(";"), line.split(), line.split(",")) if len(parts) >= 3), fields)
    return [field.strip(' "') for field in fields] if '"' in fields[0] or " " in "".join(fields[:7]) else fields


def _is_feature(fields: list[str]) -> bool:
    return len(fields) >= 8 and not fields[2][:1].isdigit() and fields[3].isdigit() and fields[4].isdigit()


def _whole_number(text: str, number: int, path: PathLike) -> int:
    # R writes 100000 as 1e+05 and loses nothing. A spreadsheet's 1.23E+07 is rounded, so that is refused.
    if "e+" in text and re.fullmatch(r"\d(\.\d+)?e\+(0\d|10)", text):
        return round(float(text))
    try:
        return int(text.replace(",", "").removesuffix(".0"))
    except ValueError:
        raise InputError(f"{path}, line {number}: {text!r} is not a whole number of bases.") from None


def _place(fields: list[str], first_base: int, number: int, path: PathLike) -> tuple[str, int, int, str]:
    """Check the chrom, start, end and strand of a line whose coordinates count from `first_base`."""
    chrom, start_text, end_text, strand = fields
    try:
        start, end = int(start_text) - first_base, int(end_text)
    except ValueError:
        start, end = _whole_number(start_text, number, path) - first_base, _whole_number(end_text, number, path)
    if not chrom:
        raise InputError(f"{path}, line {number}: the sequence's name is missing.")
    if start < 0:
        raise InputError(f"{path}, line {number}: start {start_text} is before the first base, which is {first_base}.")
    if end < start:
        raise InputError(f"{path}, line {number}: start {start_text} lies after end {end_text}.")
    if strand not in _STRANDS:
        raise InputError(f"{path}, line {number}: the strand is {strand!r}, not '+', '-' or '.'.")
    return chrom, start, end, _STRANDS[strand]


def _bed_rows(file: TextSource) -> Iterator[tuple[object, ...]]:
    for number, given in _data_lines(file):
        if len(given) < 3:
            raise InputError(f"{file.source}, line {number}: a BED line needs a sequence name, a start and an end.")
        fields = given + [""] * (16 - len(given))
        strand = fields[5] or next((field for field in fields[4:2:-1] if field in ("+", "-")), "")
        chrom, start, end, strand = _place([*fields[:3], strand], 0, number, file.source)
        name = f"{chrom}:{start}-{end}" if fields[3] in ("", ".", "+", "-") else fields[3]
        blocks = [(start, end)]
        if fields[9].isdigit():  # BED12, unless these columns hold something else
            sizes, offsets = (field.strip('",').split(",") for field in fields[10:12])
            if len(sizes) == len(offsets) == int(fields[9]) and all(map(str.isdigit, sizes + offsets)):
                blocks = [(start + int(at), start + int(at) + int(n)) for n, at in zip(sizes, offsets, strict=True)]
        regions = fields[15].split(",")
        labelled = len(given) == 16 and len(regions) == len(blocks)  # as `loci` writes them
        labels = ["" if text == "." else text for text in fields[12:15]] if labelled else ["", "", ""]
        for index, block in enumerate(blocks):
            yield chrom, *block, strand, name, *labels, regions[index] if labelled else "", number


def read_gff_lines(file: TextSource) -> Iterator[tuple[tuple[str, int, int, str], str, str]]:
    """Each line's zero-based place, its type and its ninth column."""
    for number, fields in _data_lines(file):
        if len(fields) < 8:
            raise InputError(f"{file.source}, line {number}: a GTF or GFF line has nine tab-separated columns.")
        place = _place([_sequence_name(fields[0]), fields[3], fields[4], fields[6]], 1, number, file.source)
        yield place, fields[2], " ".join(fields[8:])
