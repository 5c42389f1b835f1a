"""Gene sets from GMT files, and from their transpose, GMX."""

import csv
import itertools
import re
from collections import Counter

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.gene_sets import GeneSets, term_table
from wherefrom.core.run import note
from wherefrom.formats.files import PathLike, plain_name, text_file
from wherefrom.formats.genes.id_tables import kind_of_ids
from wherefrom.formats.tables.table import MISSING

LARGEST_GMT_MB = 300
GO_NAMESPACES = ("biological_process", "molecular_function", "cellular_component")
_WORD = re.compile(r"[^\s/|]+")
_ENRICHR_WEIGHT = re.compile(r",[\d.]+(?=\t|$)")


def read_gmt(path: PathLike) -> GeneSets:
    """One set a line: id, description if it has one, then genes."""
    lines = text_file(path, LARGEST_GMT_MB, "A GMT file").read().split("\n")
    lines = [line for line in lines if line.strip(' \t,;"') and not line.startswith("#")]
    if lines and lines[0].startswith("!gaf"):
        raise InputError(f"{path} is a GAF file. Give it as --annotations, with --ontology.")
    separator = next((mark for mark in "\t;," if any(line.count(mark) > 1 for line in lines[:20])), None)
    if separator is None:
        raise InputError(f"{path} is not a GMT file: each line needs a name, a description and genes, between tabs.")
    cells = (_cells(line, separator) for line in lines)
    if plain_name(path).lower().endswith(".gmx"):
        cells = ([*column, ""] for column in itertools.zip_longest(*cells, fillvalue="") if any(column))
    rows = [(row[0], row[1], list(filter(None, row[2:]))) for row in cells]
    first_genes = _genes_in_second_place(rows, str(path))
    if undescribed := [f"{cell} in {term}" for term, cell, _ in rows if cell in first_genes]:
        note(
            f"{path} has no description in {len(undescribed):,} of its {counted(len(rows), 'set')}, where the genes "
            f"start right after the name: {listing(undescribed, 3)}."
        )
    rows = [(term, "", [cell, *genes]) if cell in first_genes else (term, cell, genes) for term, cell, genes in rows]
    if empty := [term for term, _, genes in rows if not genes]:
        note(f"Left out {counted(len(empty), 'line')} of {path} with no genes: {listing(empty, 3)}.")
    if len(empty) == len(rows):
        raise InputError(f"{path} holds no genes. In a GMT file they start in the third column.")
    terms, descriptions, members = zip(*(row for row in rows if row[2]), strict=True)
    if repeated := [term for term, count in Counter(terms).items() if count > 1]:
        note(f"Merged the lines of {path} that share a name: {listing(repeated)}.")
    names, namespaces = zip(*map(_name_and_namespace, terms, descriptions), strict=True)
    return GeneSets.from_members(str(path), term_table(terms, names, namespaces), members)


def _genes_in_second_place(rows: list[tuple[str, str, list[str]]], name: str) -> set[str]:
    """The cells in a description's place that are written like genes, and recur in other sets as genes do."""
    words = [row for row in rows if row[1] not in MISSING and row[1] != row[0] and _WORD.fullmatch(row[1])]
    if not words:
        return set()
    thirds, later = {genes[0] for *_, genes in rows if genes}, {gene for *_, genes in rows for gene in genes[1:]}
    shapes = set(map(_shape, thirds | later))
    alike = [row for row in words if _shape(row[1]) in shapes]
    # Descriptions often repeat a part of the name, or count the genes. A first gene does so only now and then.
    seconds = [cell for term, cell, genes in alike if cell not in (*re.split(r"[\W_]", term), str(len(genes)))]
    seconds = [cell for _, cell, _ in alike] if 2 * len(seconds) > len(alike) else seconds
    distinct = set(seconds)
    found, expected = distinct & later, len(distinct) * len(thirds & later) / max(len(thirds), 1)
    if found and len(found) >= expected / 3:
        return distinct
    # Where sets share few genes, a description shows by being repeated, a lone word, or another kind of id.
    kind = kind_of_ids(sorted(thirds | later)) or ""
    is_other_kind = kind_of_ids(seconds) != kind and (len(seconds) >= 3 or "0" in kind)
    is_word = len(seconds) == 1 and seconds[0].isalpha()
    if seconds and (expected >= 5 or len(distinct) < 0.7 * len(seconds) or is_word or is_other_kind):
        note(f"Took {listing(sorted(distinct - found), 3)} in {name} for descriptions, though written like its genes.")
        return found
    return distinct


def _shape(name: str) -> str:
    """How a name is written: TP53 and HLA-B are A, Sycp3 is Aa, ENSG00000141510 is A0 and GO:0007049 is A:0."""
    numbered = re.sub(r"\d+|[.-]", lambda part: "0" * (len(part[0]) > 5 or name.isdigit()), name)
    return re.sub("[a-z]+", "a", re.sub("[A-Z]+", "A", numbered))


def _cells(line: str, separator: str) -> list[str]:
    if separator == "\t" and "," in line.rstrip()[-8:]:
        line = _ENRICHR_WEIGHT.sub("", line)
    if '"' in line:
        return [*map(str.strip, next(csv.reader([line], delimiter=separator, skipinitialspace=True))), ""]
    # A large file has millions of genes, and nearly always only the first two cells need trimming.
    cells = f"{line}{separator}".split(separator)
    trimmed = len(cells) if " " in line[len(cells[0]) + len(cells[1]) + 1 :] else 2
    cells[:trimmed] = map(str.strip, cells[:trimmed])
    return cells


def _name_and_namespace(term: str, description: str) -> tuple[str, str]:
    name, _, namespace = description.rpartition("|")
    if namespace in GO_NAMESPACES:
        return name, namespace
    return term if description in MISSING or description.startswith("http") else description, ""
