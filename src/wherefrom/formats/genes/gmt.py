"""Gene sets from GMT files, and from their transpose, GMX."""

import csv
import itertools
import re

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.gene_sets import GeneSets, term_table
from wherefrom.core.run import note
from wherefrom.formats.files import PathLike, open_text, plain_name
from wherefrom.formats.genes.id_tables import kind_of_ids
from wherefrom.formats.sizes import refuse_larger
from wherefrom.formats.tables.table import MISSING

LARGEST_GMT_MB = 300
GO_NAMESPACES = ("biological_process", "molecular_function", "cellular_component")
_ENRICHR_WEIGHT = re.compile(r",[\d.]+(?=\t|$)")
_SAMPLED_SETS = 300


def read_gmt(path: PathLike) -> GeneSets:
    """One set a line: id, description if the file has any, then genes."""
    refuse_larger(path, LARGEST_GMT_MB, "A GMT file")
    with open_text(path) as stream:
        lines = [line for line in stream.read().split("\n") if line.strip(' \t,;"') and not line.startswith("#")]
    if lines and lines[0].startswith("!gaf"):
        raise InputError(f"{path} is a GAF file. Give it as --annotations, with --ontology.")
    separator = next((mark for mark in "\t;," if any(line.count(mark) > 1 for line in lines[:20])), None)
    if separator is None:
        raise InputError(f"{path} is not a GMT file: each line needs a name, a description and genes, between tabs.")
    if plain_name(path).lower().endswith(".gmx"):
        columns = itertools.zip_longest(*(_cells(line, separator) for line in lines), fillvalue="")
        lines, separator = list(map("\t".join, columns)), "\t"
    described = _has_descriptions([_cells(line, separator) for line in lines[:: len(lines) // _SAMPLED_SETS + 1]])
    if not described:
        note(f"{path} has no descriptions: each set's genes start right after its name.")
    members: dict[str, list[str]] = {}
    descriptions: dict[str, str] = {}
    repeated, empty = [], []
    for line in lines:
        term, *genes = _cells(line, separator)
        description = genes.pop(0) if described else ""
        if not any(genes):
            empty.append(term)
            continue
        if term in members:
            repeated.append(term)
        descriptions.setdefault(term, description)
        members.setdefault(term, []).extend(filter(None, genes))
    if not members:
        raise InputError(f"{path} holds no genes. In a GMT file they start in the third column.")
    if repeated:
        note(f"Merged the lines of {path} that share a name: {listing(dict.fromkeys(repeated))}.")
    if empty:
        note(f"Left out {counted(len(empty), 'line')} of {path} with no genes: {listing(empty, 3)}.")
    names, namespaces = zip(*(_name_and_namespace(*pair) for pair in descriptions.items()), strict=True)
    return GeneSets.from_members(str(path), term_table(members, names, namespaces), members.values())


def _has_descriptions(rows: list[list[str]]) -> bool:
    """Not if the second cells are as much like genes as the third: as often in other sets, or else of their kind."""
    seconds = [
        cell
        for term, cell, *genes in rows
        # A description is often nothing, a link, a part of the name, or the number of genes.
        if cell not in MISSING and not re.search(r"[\s/]", cell) and cell not in re.split(r"[\W_]", term)
        if cell not in (term, str(sum(map(bool, genes))))
    ]
    if len(seconds) < 0.8 * len(rows) or not seconds:
        return True
    later = {gene for row in rows for gene in row[3:]}
    thirds = [row[2] for row in rows if row[2:] and row[2]]
    found, expected = (len(later.intersection(cells)) / max(len(set(cells)), 1) for cells in (seconds, thirds))
    if found or (expected > 0.5 and len(set(thirds)) >= 5):
        return found < expected / 3
    if len(set(seconds)) < 0.7 * len(seconds) or (len(seconds) == 1 and not re.search(r"\d", seconds[0])):
        return True
    genes = list(itertools.islice((gene for row in rows for gene in row[2:] if gene), 2000))
    # A few symbols can be alike but for their digits by chance, and so seem to be accessions.
    kind = kind_of_ids(genes) or ""
    if "0" in kind or len(seconds) >= 3:
        return kind_of_ids(seconds) != kind
    return not all(cell.isalnum() and cell.isupper() == (kind == "capitals") for cell in seconds)


def _cells(line: str, separator: str) -> list[str]:
    if separator == "\t" and "," in line.rstrip()[-8:]:
        line = _ENRICHR_WEIGHT.sub("", line)
    if '"' in line:
        return [*map(str.strip, next(csv.reader([line], delimiter=separator, skipinitialspace=True))), ""]
    # A large file has millions of genes, and nearly always only the first two cells need trimming.
    term, description, genes = [*line.split(separator, 2), "", ""][:3]
    cells = genes.split(separator)
    return [term.strip(), description.strip(), *(map(str.strip, cells) if " " in genes else cells)]


def _name_and_namespace(term: str, description: str) -> tuple[str, str]:
    name, _, namespace = description.rpartition("|")
    if namespace in GO_NAMESPACES:
        return name, namespace
    return term if description in MISSING or description.startswith("http") else description, ""
