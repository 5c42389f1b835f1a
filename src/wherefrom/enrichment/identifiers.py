"""Matching a user's ids to a database's genes, directly or through a mapping table."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.gene_sets import Catalogue
from wherefrom.core.numbers import MISSING
from wherefrom.core.run import note
from wherefrom.enrichment.species_check import Guess, database_species, disagree, guess_species

_VERSIONED = re.compile(r"((?:ENS[A-Z]*|[NX][MR]_|FB[A-Z]{2}|AT[1-5CM]G)\d{5,})\.\d+(?:_\d+)?(?:_PAR_Y)?")
_AS_DECIMAL = re.compile(r"(\d+)\.0")  # an Entrez id from a column with gaps
_REPEAT = re.compile(r" \(\d+\)$")  # the expression reader's mark on a second row with the same id
_SEVERAL = re.compile(r"\s*(?:///|[;|])\s*")
_SAMPLED = 2000
_NO_ID = MISSING | {"---", "-"}


def loose_key(name: str) -> str:
    """An id without its case or its version."""
    key = (_REPEAT.sub("", name) if name.endswith(")") else name).upper()
    versioned = (_VERSIONED.fullmatch(key) or _AS_DECIMAL.fullmatch(key)) if "." in key else None
    return versioned[1] if versioned else key


class Lookup:
    """Finds a name as it is spelled, else by its loose key. Fly's dl and Dl are two genes, so DL is neither."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._exact = values
        self._loose: dict[str, str | None] = {}
        for name, value in values.items():
            if self._loose.setdefault(key := loose_key(name), value) != value:
                self._loose[key] = None

    @classmethod
    def of(cls, names: Iterable[str]) -> "Lookup":
        return cls({name: name for name in names})

    def get(self, name: str) -> str | None:
        return self._exact.get(name) or self._exact.get(_REPEAT.sub("", name)) or self._loose.get(loose_key(name))


@dataclass(frozen=True)
class Matches:
    """`known` leads from ids to the database's genes. `others` names the rest, so that synonyms count once."""

    known: dict[str, str]
    others: dict[str, str]
    mapped: frozenset[str] = frozenset()  # the ids that were found only in a mapping table

    def gene(self, name: str) -> str:
        return self.known.get(name) or self.others.get(name, name)


def match_ids(
    ids: Sequence[str], catalogue: Catalogue, tables: Sequence[pd.DataFrame] = (), declared: Guess | None = None
) -> Matches:
    """Match ids, or say why none can be. `declared` is the species that the user says they belong to."""
    lookup = Lookup({**catalogue.ids, **{gene: gene for gene in catalogue.genes}})
    theirs, ours = database_species(catalogue), declared or guess_species(ids)
    direct = _find(ids, lookup, catalogue)
    foreign = disagree(ours, theirs, len(direct) / len(ids)) and not (declared and theirs and not theirs.firm)
    direct = {} if foreign else direct
    routes = (_through(ids, table, lookup, theirs, direct) for table in tables if len(direct) < len(ids))
    mapped = next((route for route in routes if route.known), Matches({}, {}))
    if ours and theirs and foreign and not mapped.known:
        raise InputError(
            f"The genes look {ours.label} ({ours.reason}), but {catalogue.source} is {theirs.label} ({theirs.reason})."
            " Use a database for the genes' species, or give a table of orthologues with --mapping."
            + ("" if declared else " If both are one species, name it with --species.")
        )
    if not direct and not mapped.known:
        raise InputError(_no_match(ids, catalogue))
    if len(mapped.known) > len(direct):
        # Numbered probes that the table leaves out would otherwise pass for Entrez ids.
        direct = {name: gene for name, gene in direct.items() if name not in mapped.known and not name.isdigit()}
    known = {**mapped.known, **direct}
    spellings: dict[str, str] = {}
    taken = set(catalogue.genes)
    others = {}
    for name in ids:
        if name not in known:
            other = mapped.others.get(name, name)
            # An id of another species can spell the name of a gene that it is not.
            others[name] = spellings.setdefault(loose_key(other), f"{other} (unmatched)" if other in taken else other)
    return Matches(known, others, frozenset(mapped.others.keys() - direct.keys()))


def _find(ids: Sequence[str], lookup: Lookup, catalogue: Catalogue) -> dict[str, str]:
    found = {name: gene for name in ids if (gene := lookup.get(name))}
    if catalogue.synonyms and len(found) < len(ids):
        # If the gene is listed under its own name as well, the synonym is some other gene's name.
        synonyms, present = Lookup(catalogue.synonyms), set(found.values())
        found |= {
            name: gene for name in ids if name not in found and (gene := synonyms.get(name)) and gene not in present
        }
    return found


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
    ids: Sequence[str], mapping: pd.DataFrame, lookup: Lookup, theirs: Guess | None, direct: Mapping[str, str]
) -> Matches:
    """Map by the column that holds the ids and the one that holds the most genes of the database."""
    source = best_column(mapping, ids)
    if source is None:
        return Matches({}, {})
    spelled = Lookup.of(mapping[source].tolist())
    rows = {name: row for name in ids if (row := spelled.get(name))}
    used = mapping[mapping[source].isin(set(rows.values()))]
    settled = used[source].map(
        {rows[name]: gene for name, gene in direct.items() if name in rows and not name.isdigit()}
    )
    scores = {
        column: found
        for column in mapping.columns.drop(source)
        if (found := _genes_in(used[column], lookup, theirs, len(rows)))
        and not _contradicts(used[column], settled, lookup)
    }
    if not scores:
        return Matches({}, {})
    target = max(scores, key=scores.__getitem__)
    candidates: dict[str, list[str]] = {}
    for key, cell in zip(used[source].tolist(), used[target].tolist(), strict=True):
        candidates.setdefault(key, []).extend(value for value in _SEVERAL.split(cell) if value not in _NO_ID)
    genes = {name: list(dict.fromkeys(filter(None, map(lookup.get, candidates[row])))) for name, row in rows.items()}
    known = {name: found[0] for name, found in genes.items() if found}
    if len(known) > len(direct):
        note(f"Mapped ids from the column {source} to the column {target} of {mapping.attrs.get('source')}.")
        if several := [name for name, found in genes.items() if len(found) > 1]:
            note(
                f"{counted(len(several), 'id')} led to several genes ({listing(several, 3)}); each counts as the first."
            )
    return Matches(known, {name: candidates[row][0] for name, row in rows.items() if candidates[row]})


def _genes_in(column: pd.Series, lookup: Lookup, theirs: Guess | None, ids: int) -> int:
    """How many of a sample of the column's values are the database's genes; none if they are another species'."""
    values = [_SEVERAL.split(value)[0] for value in column.unique()[:_SAMPLED].tolist() if value not in _NO_ID]
    found = sum(map(bool, map(lookup.get, values)))
    # A column of few values, such as biotypes, holds no ids even if one of them spells a gene.
    if not found or len(values) < min(ids / 20, 500) or disagree(guess_species(values), theirs, found / len(values)):
        return 0
    return found


def _contradicts(column: pd.Series, settled: pd.Series, lookup: Lookup) -> bool:
    """A column that leads the ids known already to other genes names their neighbours or partners, not them."""
    pairs = zip(column[settled.notna()].head(_SAMPLED), settled.dropna(), strict=False)
    same = [found == gene for cell, gene in pairs if (found := lookup.get(_SEVERAL.split(cell)[0]))]
    return len(same) >= max(3, len(column.head(_SAMPLED)) / 10) and sum(same) < len(same) / 4


def _no_match(ids: Sequence[str], catalogue: Catalogue) -> str:
    cause = f"None of the ids ({listing(ids, 3)}) is in {catalogue.source}, which has {listing(catalogue.genes, 3)}."
    if re.fullmatch(r"\S+[:_-]\d+-\d+|chr\w+-reg\d+", catalogue.genes[0]):
        return f"{cause} It ranks regions; use a gene-based database."
    return f"{cause} Give --mapping a table with a column of each kind of id, such as a BioMart or array annotation."
