"""The two routes of `loci`, from their files to one database of repeats."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import note
from wherefrom.core.types import Flags
from wherefrom.formats.fasta import is_fasta, read_fasta
from wherefrom.formats.files import PathLike
from wherefrom.formats.genomic.prototypes import read_features, read_profiles, read_prototypes
from wherefrom.formats.genomic.repeat_families import read_families, read_library
from wherefrom.formats.genomic.repeats import read_repeats
from wherefrom.formats.tables.table import TableSource
from wherefrom.loci import copies, orfs
from wherefrom.loci.alignments import Hit
from wherefrom.loci.combine import combine
from wherefrom.loci.database import Database, describe
from wherefrom.loci.models import (
    BODY,
    LTR,
    NO_FAMILIES,
    UNRESOLVED,
    choose_models,
    describe_models,
    with_partners,
)
from wherefrom.loci.queries import Query, family_table, make_queries
from wherefrom.loci.rebuild import assemble
from wherefrom.loci.repertoires import spelled_like


@dataclass(frozen=True)
class Repeats:
    database: Database | None = None
    annotation: pd.DataFrame | None = None  # every row, of any class
    annotation_format: str | None = None
    chosen: list[str] = field(default_factory=list)  # the classes and families kept
    sequences: list[str] = field(default_factory=list)
    queries: int = 0
    exhaustive: bool = False
    features: pd.DataFrame | None = None
    orfs: pd.DataFrame | None = None


def find_repeats(
    annotation: Sequence[TableSource],
    *,
    families: TableSource | None,
    classes: list[str],
    family: list[str],
    library: PathLike | None,
    genome: PathLike | None,
    prototypes: Sequence[PathLike],
    features: PathLike | None,
    exhaustive: bool,
) -> Repeats:
    """The arguments are those of `loci`."""
    if not annotation and not prototypes:
        return Repeats()
    table = NO_FAMILIES if families is None else read_families(families)
    known = None if library is None else read_library(library)
    queries = _read_queries(prototypes, features) if prototypes else []
    rows, title = read_repeats(*annotation) if annotation else (None, None)
    described = [] if rows is None else [describe_models(rows, table, known)]
    if queries:
        described.append(
            describe_models(copies.whole_queries(queries), pd.concat([table, family_table(queries)]), known)
        )
    if families is not None and not any(set(table["family"]) & {*models["families"].sum()} for models in described):
        note(f"No model of the family table ({listing(table['model'], 3)}) occurs, so it was not used.")
    chosen, wanted = _choose(described, classes, family, bool(queries))

    hits: list[Hit] = []
    searched, lengths = 0, None
    if queries and genome is not None:
        needed = with_partners(described[-1], chosen[-1])
        _note_unproven_solos(described[-1], needed)
        searched, (hits, lengths) = int(needed.sum()), _search(genome, queries, needed, exhaustive)
    repeats = Repeats(
        annotation_format=title, chosen=wanted, sequences=list(lengths or ()), queries=searched, exhaustive=exhaustive
    )
    if rows is not None:
        if genome is not None:
            lengths = lengths or {record.name: len(record.letters) for record in read_fasta(genome)}
            rows = _on_genome(rows, lengths)
        database, sequences = _rebuild(rows, described[0], chosen[0]), list(lengths or rows["chrom"].cat.categories)
        repeats = replace(repeats, database=database, annotation=rows, sequences=sequences)
    if genome is not None and any(chosen[-1][hit.query] for hit in hits):
        repeats = _add_copies(repeats, hits, queries, described[-1], chosen[-1], genome)
    if repeats.database is None:
        raise InputError(f"No copy of any prototype was found in {genome}.")
    return repeats


def _choose(
    described: list[pd.DataFrame], classes: list[str], family: list[str], has_queries: bool
) -> tuple[list[Flags], list[str]]:
    """The models to keep of each route (the annotation's first), and the words that chose them."""
    by_default = not classes and not family
    if by_default and has_queries and (described[-1]["repeat_class"] != "LTR").all():
        note("No prototype is known to be of the LTR class, so all were searched for.")
        annotated = [(models["repeat_class"] == "LTR").to_numpy() for models in described[:-1]]
        return [*annotated, choose_models(described[-1], [], [])], ["LTR"] if annotated else []
    classes = ["LTR"] if by_default else classes
    chosen = choose_models(pd.concat(described), classes, family)
    return np.split(chosen, [len(described[0])])[: len(described)], [*classes, *family]


def _read_queries(paths: Sequence[PathLike], features: PathLike | None) -> list[Query]:
    sequences = [read_prototypes(path) for path in paths if is_fasta(path)]
    profiles = [read_profiles(path) for path in paths if not is_fasta(path)]
    tables = (pd.concat(frames) if frames else None for frames in (sequences, profiles))
    return make_queries(next(tables), next(tables), None if features is None else read_features(features))


def _search(
    genome: PathLike, queries: list[Query], chosen: Flags, exhaustive: bool
) -> tuple[list[Hit], dict[str, int]]:
    from wherefrom.loci.search import find_copies

    if not chosen.all():
        others = [query.name for query, wanted in zip(queries, chosen, strict=True) if not wanted]
        note(f"Not searched for, being of another class or family: {listing(others, 3)}.")
    if not chosen.any():
        return [], {}
    hits, lengths = find_copies(read_fasta(genome), queries, np.flatnonzero(chosen).tolist(), exhaustive=exhaustive)
    present = {queries[hit.query].family or queries[hit.query].name for hit in hits}
    searched = dict.fromkeys(queries[number].family or queries[number].name for number in np.flatnonzero(chosen))
    if absent := [name for name in searched if name not in present]:
        note(f"No copy was found of {listing(absent)}.")
    return hits, lengths


def _on_genome(rows: pd.DataFrame, lengths: dict[str, int]) -> pd.DataFrame:
    rows = rows.assign(chrom=spelled_like(rows["chrom"], list(lengths), "the annotation", "the genome"))
    for chrom, end in rows.groupby("chrom", observed=True)["end"].max().items():
        if end > lengths.get(chrom, end):
            raise InputError(
                f"The annotation reaches base {end:,} of {chrom}, which has {lengths[chrom]:,} in the genome. "
                "Are they of the same assembly?"
            )
    return rows


def _rebuild(rows: pd.DataFrame, models: pd.DataFrame, chosen: Flags) -> Database | None:
    if not chosen.any():
        note("No row of the annotation is of the chosen classes and families.")
        return None
    assembly = assemble(rows, models, chosen)
    kept, covered = len(assembly.hits), int((~assembly.hits["best"]).sum())
    if kept < len(rows):
        note(f"Kept {kept:,} of {len(rows):,} rows; the others, of other classes or families, only mark insertions.")
    if covered:
        note(f"{counted(covered, 'hit')} that a stronger hit covers went into that hit's locus.")
    used = assembly.models[chosen]
    if len(unresolved := used.index[used["role"] == UNRESOLVED]):
        note(
            f"Neither names nor neighbours tell whether {listing(unresolved, 3)} are LTRs or internal regions, so the "
            "structure of their loci is 'unresolved'. A --families table settles it."
        )
    if (~used["length_known"] & (used["role"] == BODY)).any():
        note("Model lengths are not stated, so 'complete' is judged by the furthest match. --library gives them.")
    _note_unproven_solos(assembly.models, chosen)
    return describe(rows, assembly, "annotation")


def _note_unproven_solos(models: pd.DataFrame, used: Flags) -> None:
    if (models["role"][used] == LTR).any() and (models["role"][models["repeat_class"] == "LTR"] == LTR).all():
        note("No internal region is among the models, so the LTRs of any provirus are labelled solo too.")


def _add_copies(
    repeats: Repeats, hits: list[Hit], queries: list[Query], models: pd.DataFrame, chosen: Flags, genome: PathLike
) -> Repeats:
    fragments = copies.as_fragments(hits, queries)
    assembly = assemble(fragments, models, chosen, repeats.annotation, blind=repeats.annotation is None)
    found = describe(fragments, assembly, "prototype")
    hits = [hits[row] for row in found.fragments.index]
    found = copies.with_sub_regions(found, hits, queries)
    carried = copies.carry_features(found, hits, queries)
    if repeats.database is not None:
        found, locus = combine(repeats.database, found)
        carried = carried.assign(locus=locus[carried["locus"].to_numpy(int)]).query("locus >= 0")
    kinds = [feature.coding for query in queries for feature in query.features]
    return replace(
        repeats,
        database=found,
        features=carried[copies.FEATURE_COLUMNS] if kinds else None,
        orfs=orfs.check_frames(carried, read_fasta(genome)) if any(kinds) else None,
    )
