"""Promoters to build rankings from, and the factors of a database's motifs."""

import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.gene_sets import Rankings
from wherefrom.core.run import left_out, note
from wherefrom.core.sequences import UNKNOWN, Codes, encode
from wherefrom.enrichment.species import database_species, guess_species
from wherefrom.formats.fasta import read_fasta
from wherefrom.formats.files import PathLike, refuse_larger
from wherefrom.formats.genes.networks import read_motif_factors
from wherefrom.formats.tables.table import TableSource, source_of

LONGEST_PROMOTER = 100_000
LARGEST_PROMOTERS_MB = 1000
MOST_BUILT_RANKS = 500_000_000


def load_binders(source: TableSource, rankings: Rankings) -> pd.DataFrame:
    """Rows of motif, factor and evidence, for the motifs that are ranked."""
    table, motifs, catalogue = read_motif_factors(source), rankings.motifs, rankings.catalogue
    named, ranked = guess_species(table["factor"].unique().tolist()), database_species(catalogue)
    if named and ranked and named.firm and ranked.firm and not named.species & ranked.species:
        raise InputError(
            f"{source_of(table)} names {named.label} factors ({named.reason}), but {catalogue.source} is "
            f"{ranked.label} ({ranked.reason}). Use that species' table: hgnc is human, mgi mouse and flybase fly."
        )
    binders = table[table["motif"].isin(motifs)]
    if binders.empty:
        raise InputError(
            f"{source_of(table)} ({listing(table['motif'].unique(), 2)}) names none of the motifs "
            f"({listing(motifs, 2)}). Use the table of the same motif collection."
        )
    note(f"{source_of(table)} names factors for {binders['motif'].nunique():,} of the {len(motifs):,} motifs.")
    return binders


def load_promoters(path: PathLike, motifs: int) -> dict[str, Codes]:
    """One sequence a gene. `bedtools getfasta` appends ::coordinates and a strand to the name, which are dropped."""
    refuse_larger(path, LARGEST_PROMOTERS_MB, "A file of promoters", "Give promoters, not a genome.")
    parts: dict[str, dict[bytes, None]] = {}
    for record in read_fasta(path):
        if len(record.letters) > LONGEST_PROMOTER:
            raise InputError(f"{path}: {record.name} is over {LONGEST_PROMOTER:,} bases. Give promoters, not a genome.")
        name = record.name.split("::")[0].removesuffix("(+)").removesuffix("(-)")
        parts.setdefault(name, {})[record.letters.upper()] = None
    if repeated := [name for name, sequences in parts.items() if len(sequences) > 1]:
        note(f"Pooled the promoters of {counted(len(repeated), 'gene')} with several ({listing(repeated, 3)}).")
    promoters = {name: encode(b"N".join(sequences)) for name, sequences in parts.items()}
    if blank := [name for name, codes in promoters.items() if not (codes < UNKNOWN).any()]:
        note(f"Left out {counted(len(blank), 'promoter')} with no known bases: {listing(blank, 3)}.")
        left_out(blank, "a promoter with no known bases")
    for name in blank:
        del promoters[name]
    if not promoters:
        raise InputError(f"{path} holds no sequence.")
    if len(promoters) * motifs > MOST_BUILT_RANKS:
        raise InputError(
            f"{len(promoters):,} promoters by {motifs:,} motifs is more than the limit of {MOST_BUILT_RANKS:,} "
            "ranks. Give one promoter a gene, or fewer motifs."
        )
    return promoters
