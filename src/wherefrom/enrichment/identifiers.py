"""Matching a user's ids to a database's genes, directly or through a mapping table."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.gene_sets import Catalogue
from wherefrom.core.numbers import MISSING
from wherefrom.core.run import note
from wherefrom.enrichment.species import Guess, database_species, disagree, guess_species

_VERSIONED = re.compile(r"((?:ENS[A-Z]*|[NX][MR]_|FB[A-Z]{2}|AT[1-5CM]G)\d{5,})\.\d+(?:_\d+)?(?:_PAR_Y)?")
_AS_DECIMAL = re.compile(r"(\d+)\.0")  # an Entrez id from a column with gaps
_REPEAT = re.compile(r" \(\d+\)$")  # the expression reader's mark on a second row with the same id
_SEVERAL = re.compile(r"\s*(?:///|[;|])\s*")
_SAMPLED = 2000
_NO_ID = MISSING | {"---", "-"}
Finder = Callable[[str], str | None]


def loose_key(name: str) -> str:
    """An id without its case or its version."""
    key = (_REPEAT.sub("", name) if name.endswith(")") else name).upper()
    versioned = (_VERSIONED.fullmatch(key) or _AS_DECIMAL.fullmatch(key)) if "." in key else None
    return versioned[1] if versioned else key


def _finder(values: Mapping[str, str]) -> Finder:
    """Finds a name as it is spelled, else by its loose key. Fly's dl and Dl are two genes, so DL is neither."""
    loose: dict[str, str | None] = {}
    for name, value in values.items():
        if loose.setdefault(key := loose_key(name), value) != value:
            loose[key] = None
    return lambda name: values.get(name) or values.get(_REPEAT.sub("", name)) or loose.get(loose_key(name))


@dataclass(frozen=True)
class Matches:
    known: dict[str, str]  # from ids to the database's genes
    genes: dict[str, str]  # the same, with a name for each other id too, so that synonyms count once
    mapped: set[str]  # the ids that were found only in a mapping table


def match_ids(
    ids: Sequence[str], catalogue: Catalogue, tables: Sequence[pd.DataFrame] = (), species: str | None = None
) -> Matches:
    """Match ids, or say why none can be. `species` is the one that the user says they belong to."""
    find = _finder({**catalogue.ids, **{gene: gene for gene in catalogue.genes}})
    direct = {name: gene for name in ids if (gene := find(name))}
    if catalogue.synonyms and len(direct) < len(ids):
        # If the gene is listed under its own name as well, the synonym is some other gene's name.
        synonym, present = _finder(catalogue.synonyms), set(direct.values())
        direct = {name: gene for name in ids if (gene := synonym(name)) and gene not in present} | direct
    ours = Guess(frozenset([species]), species, "--species") if species else guess_species(ids)
    theirs = database_species(catalogue)
    foreign = disagree(ours, theirs, len(direct) / len(ids)) and not (species and theirs and not theirs.firm)
    direct = {} if foreign else direct
    routes = (_through(ids, table, find, theirs, direct) for table in tables if len(direct) < len(ids))
    mapped, aliases = next((route for route in routes if route[0]), ({}, {}))
    if ours and theirs and foreign and not mapped:
        raise InputError(
            f"The genes look {ours.label} ({ours.reason}), but {catalogue.source} is {theirs.label} ({theirs.reason})."
            " Use a database for the genes' species, or give a table of orthologues with --mapping."
            + ("" if species else " If both are one species, name it with --species.")
        )
    if not direct and not mapped:
        raise InputError(_no_match(ids, catalogue))
    if len(mapped) > len(direct):
        # Numbered probes that the table leaves out would otherwise pass for Entrez ids.
        direct = {name: gene for name, gene in direct.items() if name not in mapped and not name.isdigit()}
    known, taken, spellings = mapped | direct, set(catalogue.genes), dict[str, str]()

    def unmatched(name: str) -> str:
        # An id of another species can spell the name of a gene that it is not.
        return spellings.setdefault(loose_key(name), f"{name} (unmatched)" if name in taken else name)

    genes = {name: known.get(name) or unmatched(aliases.get(name, name)) for name in ids}
    return Matches(known, genes, aliases.keys() - direct.keys())


def best_column(table: pd.DataFrame, ids: Sequence[str]) -> str | None:
    """The column that holds the most of these ids. Exact spelling settles it between a symbol and its orthologue."""
    sample = ids[:: len(ids) // 1000 + 1]
    exact, loose = set(sample), set(map(loose_key, sample))
    scores = {}
    for column in table.columns:
        values = set(table[column].tolist()) - _NO_ID
        # Most cells have no version to take off, and a gene table has half a million of them.
        keys = (loose_key(value) if "." in value or ")" in value else value.upper() for value in values)
        scores[column] = len(loose.intersection(keys)) + len(exact & values)
    return max(scores, key=scores.__getitem__) if any(scores.values()) else None


def locate(names: Sequence[str], ids: Sequence[str], tables: Sequence[pd.DataFrame]) -> dict[str, list[str]]:
    """The ids that stand for each name, such as the rows of an expression table that measure a factor."""
    spellings: dict[str, list[str]] = {}
    for one in ids:
        spellings.setdefault(loose_key(one), []).append(one)
    found = {name: rows for name in names if (rows := spellings.get(loose_key(name)))}
    found |= {name: [name] for name, rows in found.items() if name in rows}
    for table in tables:
        missing = [name for name in names if name not in found]
        ours = best_column(table, ids) if missing else None
        theirs = ours and best_column(table.drop(columns=ours), missing)
        if theirs:
            linked: dict[str, list[str]] = {}
            for one, cell in zip(table[ours].tolist(), table[theirs].tolist(), strict=True):
                linked.setdefault(loose_key(_SEVERAL.split(cell)[0]), []).extend(spellings.get(loose_key(one), []))
            found |= {name: rows for name in missing if (rows := linked.get(loose_key(name)))}
    return found


def _through(
    ids: Sequence[str], mapping: pd.DataFrame, find: Finder, theirs: Guess | None, direct: Mapping[str, str]
) -> tuple[dict[str, str], dict[str, str]]:
    """Each id's gene, and its first name whether known or not, in the column that holds most genes of the database."""
    source = best_column(mapping, ids)
    if source is None:
        return {}, {}
    spelled = _finder({cell: cell for cell in mapping[source].tolist()})
    keys = {name: key for name in ids if (key := spelled(name))}
    used = mapping[mapping[source].isin(set(keys.values()))].set_index(source)
    settled = {keys[name]: gene for name, gene in direct.items() if name in keys and not name.isdigit()}
    scores = {
        column: count
        for column, cells in used.items()
        if (count := _genes_in(cells, find, theirs, len(keys))) and not _contradicts(cells, settled, find)
    }
    if not scores:
        return {}, {}
    target, names = max(scores, key=scores.__getitem__), defaultdict[str, list[str]](list)
    for key, cell in used[target].items():
        names[key] += [value for value in _SEVERAL.split(cell) if value not in _NO_ID]
    genes = {name: found for name, key in keys.items() if (found := list(filter(None, map(find, names[key]))))}
    if len(genes) > len(direct):
        note(f"Mapped ids from the column {source} to the column {target} of {mapping.attrs.get('source')}.")
        if many := [name for name, found in genes.items() if len(set(found)) > 1]:
            note(f"{counted(len(many), 'id')} led to several genes ({listing(many, 3)}); each counts as the first.")
    aliases = {name: names[key][0] for name, key in keys.items() if names[key]}
    return {name: found[0] for name, found in genes.items()}, aliases


def _genes_in(column: pd.Series, find: Finder, theirs: Guess | None, ids: int) -> int:
    """How many of a sample of the column's values are the database's genes; none if they are another species'."""
    values = [_SEVERAL.split(value)[0] for value in column.unique()[:_SAMPLED].tolist() if value not in _NO_ID]
    found = sum(map(bool, map(find, values)))
    # A column of few values, such as biotypes, holds no ids even if one of them spells a gene.
    if not found or len(values) < min(ids / 20, 500) or disagree(guess_species(values), theirs, found / len(values)):
        return 0
    return found


def _contradicts(column: pd.Series, settled: Mapping[str, str], find: Finder) -> bool:
    """A column that leads the ids known already to other genes names their neighbours or partners, not them."""
    cells = column[column.index.isin(settled)].head(_SAMPLED)
    same = [found == settled[key] for key, cell in cells.items() if (found := find(_SEVERAL.split(cell)[0]))]
    return len(same) >= max(3, min(len(column), _SAMPLED) / 10) and sum(same) < len(same) / 4


def _no_match(ids: Sequence[str], catalogue: Catalogue) -> str:
    cause = f"None of the ids ({listing(ids, 3)}) is in {catalogue.source}, which has {listing(catalogue.genes, 3)}."
    if re.fullmatch(r"\S+[:_-]\d+-\d+|chr\w+-reg\d+", catalogue.genes[0]):
        return f"{cause} It ranks regions; use a gene-based database."
    return f"{cause} Give --mapping a table with a column of each kind of id, such as a BioMart or array annotation."
