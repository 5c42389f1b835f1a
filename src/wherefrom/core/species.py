"""The species that can be recognised from their gene ids, and whose GO annotations can be fetched."""

from dataclasses import dataclass

from wherefrom.core.errors import OptionError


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


def find_species(name: str) -> Species:
    """Look a species up by its common name, Latin name or taxon number."""
    wanted = name.strip().lower().replace("_", " ")
    for species in SPECIES:
        if wanted in (species.name, species.latin.lower(), *map(str, species.taxa)):
            return species
    raise OptionError(f"Unknown species {name!r}. Choose from: {', '.join(species.name for species in SPECIES)}.")
