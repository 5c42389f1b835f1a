"""The known species, and telling a list's from its ids, so that it is not tested against another's database.

A high match rate proves nothing: in capitals, 88% of mouse symbols are human symbols too.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from wherefrom.core.errors import OptionError
from wherefrom.core.gene_sets import Catalogue


@dataclass(frozen=True)
class Species:
    name: str
    latin: str
    taxa: tuple[int, ...]
    id_pattern: str
    go_file: str


SPECIES = (
    Species("human", "Homo sapiens", (9606,), r"ENS[GTP]\d{6}|HGNC:\d", "HUMAN-uniprot"),
    Species("mouse", "Mus musculus", (10090,), r"ENSMUS[GTP]\d|MGI:\d", "MOUSE-mod"),
    Species("rat", "Rattus norvegicus", (10116,), r"ENSRNO[GTP]\d|RGD:\d", "RAT-mod"),
    Species("zebrafish", "Danio rerio", (7955,), r"ENSDAR[GTP]\d|ZDB-GENE", "DANRE-mod"),
    Species("fly", "Drosophila melanogaster", (7227,), r"FB(GN|TR)\d", "DROME-mod"),
    Species("worm", "Caenorhabditis elegans", (6239,), r"WBGENE\d", "CAEEL-mod"),
    Species("yeast", "Saccharomyces cerevisiae", (559292, 4932), r"Y[A-P][LR]\d{3}[WC]", "YEAST-mod"),
    Species("pombe", "Schizosaccharomyces pombe", (284812, 4896), r"SP[ABC][CP]\w+\.\d", "SCHPO-mod"),
    Species("arabidopsis", "Arabidopsis thaliana", (3702,), r"AT[1-5CM]G\d{5}", "ARATH-mod"),
    Species("chicken", "Gallus gallus", (9031,), r"ENSGAL[GTP]\d", "CHICK-uniprot"),
    Species("cow", "Bos taurus", (9913,), r"ENSBTA[GTP]\d", "BOVIN-uniprot"),
    Species("dog", "Canis lupus familiaris", (9615,), r"ENSCAF[GTP]\d", "CANLF-uniprot"),
    Species("pig", "Sus scrofa", (9823,), r"ENSSSC[GTP]\d", "PIG-uniprot"),
)
# Families of symbols that only one nomenclature uses, whatever their case.
_TELLTALES = {
    ("mouse",): re.compile(r"\w\d{5,}\w\d\dRIK|GM\d{3,5}|TRP53|OLFR\d+|H2-\w+"),
    ("human",): re.compile(r"C[\dXY]+ORF\d+|LINC\d{5}|KIAA\d{4}|HLA-\w+"),
    ("human", "rat", "zebrafish", "chicken", "cow", "dog", "pig"): re.compile(r"ZNF\d+|TP53"),
    ("zebrafish",): re.compile(r"ZGC:\d+|SI:\S+"),
    ("fly",): re.compile(r"CG\d{4,5}"),
}
_IN_CAPITALS = frozenset({"human", "chicken", "cow", "dog", "pig", "yeast", "arabidopsis"})
_CAPITALISED = frozenset({"mouse", "rat", "fly"})
_SYMBOL = re.compile(r"[A-Za-z]{2,}")
_SAMPLED = 4000


@dataclass(frozen=True)
class Guess:
    """The species that some ids could belong to, and how that shows. `firm` evidence is more than letter case."""

    species: frozenset[str]
    label: str
    reason: str
    firm: bool = True


def find_species(name: str) -> Species:
    """Look a species up by its common name, Latin name or taxon number."""
    wanted = name.strip().lower().replace("_", " ")
    for species in SPECIES:
        if wanted in (species.name, species.latin.lower(), *map(str, species.taxa)):
            return species
    raise OptionError(f"Unknown species {name!r}. Choose from: {', '.join(species.name for species in SPECIES)}.")


def guess_species(names: Sequence[str]) -> Guess | None:
    names = names[:: len(names) // _SAMPLED + 1]
    capitals = [name.upper() for name in names]
    for species in SPECIES:
        found = list(filter(re.compile(species.id_pattern).match, capitals))
        if len(found) > len(names) / 2:
            return Guess(frozenset([species.name]), species.name, f"ids like {found[0]}")
    by_case = _by_case(names)
    counts = {key: [name for name in names if pattern.fullmatch(name.upper())] for key, pattern in _TELLTALES.items()}
    key, found = max(counts.items(), key=lambda item: len(item[1]))
    against = sum(len(others) for other, others in counts.items() if not set(other) & set(key))
    if len(found) > 5 * against and len(found) >= len(names) / 400:
        possible = frozenset(key) & by_case.species if by_case and len(key) > 1 else frozenset(key)
        if possible:
            label = next(name for name in key if name in possible)
            # Rat and mouse share most symbols, the odd ones included.
            possible |= {"mouse", "rat"} if by_case and label in ("mouse", "rat") else set()
            return Guess(possible, label, f"symbols like {found[0]}")
    return by_case


def _by_case(names: Sequence[str]) -> Guess | None:
    symbols = [name for name in names if _SYMBOL.match(name)]
    stems = {match[0].upper() for match in map(_SYMBOL.match, symbols) if match}
    # Serial ids (Gene001, Gene002) are not symbols, and their case says nothing.
    if len(symbols) < len(names) / 2 or len(stems) < max(3, min(len(symbols) / 10, 30)):
        return None
    capitalised = [name for name in symbols if name[0].isupper() and not name.isupper()]
    if len(capitalised) > 0.7 * len(symbols):
        return Guess(_CAPITALISED, "mouse or rat", f"symbols written like {capitalised[0]}", firm=False)
    in_capitals = [name for name in symbols if name.isupper()]
    if len(in_capitals) > 0.8 * len(symbols):
        return Guess(_IN_CAPITALS, "human", f"symbols in capitals, like {in_capitals[0]}", firm=False)
    return None


def database_species(catalogue: Catalogue) -> Guess | None:
    for species in SPECIES:
        if catalogue.taxon in species.taxa:
            return Guess(frozenset([species.name]), species.name, f"taxon {catalogue.taxon}")
    return guess_species(catalogue.genes)


def disagree(genes: Guess | None, database: Guess | None, share_matched: float) -> bool:
    """Whether the genes cannot be the database's. Capitals alone may be anyone's symbols, upper-cased."""
    if not genes or not database or genes.species & database.species:
        return False
    return genes.firm or genes.species != _IN_CAPITALS or share_matched < 0.9
