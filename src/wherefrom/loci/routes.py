"""The two routes to a database of repeats: from annotation, and from prototypes searched for in a genome."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import note
from wherefrom.core.sequences import Record
from wherefrom.core.types import Flags
from wherefrom.loci import copies, orfs
from wherefrom.loci.alignments import Hit
from wherefrom.loci.combine import combine
from wherefrom.loci.database import Database, describe
from wherefrom.loci.models import BODY, LTR, NO_FAMILIES, UNRESOLVED, choose_models, describe_models, with_partners
from wherefrom.loci.overlaps import best_explanations, with_displaced
from wherefrom.loci.queries import RepeatQuery, family_table
from wherefrom.loci.rebuild import assemble
from wherefrom.loci.repertoires import spelled_like


@dataclass(frozen=True)
class RepeatAnnotation:
    rows: pd.DataFrame
    title: str  # of its format
    adjudicated: bool  # as by RepeatMasker, which has chosen among overlapping hits


@dataclass(frozen=True)
class RepeatSources:
    annotation: RepeatAnnotation | None
    queries: list[RepeatQuery]
    families: pd.DataFrame | None
    library: pd.DataFrame | None
    genome: Callable[[], Iterator[Record]] | None  # each call starts it again


@dataclass(frozen=True)
class Repeats:
    database: Database | None = None
    annotation: pd.DataFrame | None = None  # every row, of any class
    chosen: list[str] = field(default_factory=list)  # the classes and families kept
    sequences: list[str] = field(default_factory=list)
    queries: int = 0  # searched for
    features: pd.DataFrame | None = None
    orfs: pd.DataFrame | None = None


def find_repeats(sources: RepeatSources, classes: list[str], family: list[str], exhaustive: bool) -> Repeats:
    annotation, queries, genome = sources.annotation, sources.queries, sources.genome
    if not annotation and not queries:
        return Repeats()
    described = _describe(sources)
    chosen, words = _choose(described, classes, family, bool(queries))
    repeats, lengths = Repeats(chosen=words), dict[str, int]()
    hits: list[Hit] = []
    if queries:
        needed = with_partners(described[-1], chosen[-1])
        _note_unproven_solos(described[-1], needed)
        hits, lengths = _search(sources, needed, exhaustive)
        repeats = replace(repeats, sequences=list(lengths), queries=int(needed.sum()))
    if annotation:
        if genome:
            lengths = lengths or {record.name: len(record.letters) for record in genome()}
            annotation = replace(annotation, rows=_on_genome(annotation.rows, lengths))
        database, names = _rebuild(annotation, described[0], chosen[0]), annotation.rows["chrom"].cat.categories
        repeats = replace(repeats, database=database, annotation=annotation.rows, sequences=list(lengths or names))
    if hits:
        repeats = _add_copies(repeats, hits, sources, described[-1], chosen[-1])
    if repeats.database is None:
        raise InputError("No copy of any prototype was found in the genome.")
    return repeats


def _describe(sources: RepeatSources) -> list[pd.DataFrame]:
    """The models of each route, the annotation's first."""
    table, queries = NO_FAMILIES if sources.families is None else sources.families, sources.queries
    routes = [(sources.annotation.rows, table)] if sources.annotation else []
    if queries:
        routes.append((copies.whole_queries(queries), pd.concat([table, family_table(queries)])))
    described = [describe_models(rows, families, sources.library) for rows, families in routes]
    if len(table) and not any(set(table["family"]) & {*models["families"].sum()} for models in described):
        note(f"No model of the family table ({listing(table['model'], 3)}) occurs, so it was not used.")
    return described


def _choose(
    described: list[pd.DataFrame], classes: list[str], family: list[str], has_queries: bool
) -> tuple[list[Flags], list[str]]:
    """The models to keep of each route, and the words that chose them."""
    by_default = not classes and not family
    if by_default and has_queries and (described[-1]["repeat_class"] != "LTR").all():
        note("No prototype is known to be of the LTR class, so all were searched for.")
        annotated = [(models["repeat_class"] == "LTR").to_numpy() for models in described[:-1]]
        return [*annotated, choose_models(described[-1], [], [])], ["LTR"] if annotated else []
    classes = ["LTR"] if by_default else classes
    chosen = choose_models(pd.concat(described), classes, family)
    return np.split(chosen, [len(described[0])])[: len(described)], [*classes, *family]


def _search(sources: RepeatSources, needed: Flags, exhaustive: bool) -> tuple[list[Hit], dict[str, int]]:
    from wherefrom.loci.search import find_copies

    if others := [query.name for query, wanted in zip(sources.queries, needed, strict=True) if not wanted]:
        note(f"Not searched for, being of another class or family: {listing(others, 3)}.")
    if not sources.genome or not needed.any():
        return [], {}
    hits, lengths = find_copies(sources.genome(), sources.queries, needed, exhaustive=exhaustive)
    names = np.array([query.family or query.name for query in sources.queries], object)
    present = set(names[[hit.query for hit in hits]])
    if absent := [name for name in dict.fromkeys(names[needed]) if name not in present]:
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


def _rebuild(annotation: RepeatAnnotation, models: pd.DataFrame, chosen: Flags) -> Database | None:
    if not chosen.any():
        note("No row of the annotation is of the chosen classes and families.")
        return None
    rows = annotation.rows
    best = np.arange(len(rows)) if annotation.adjudicated else best_explanations(rows, models)
    standing = rows if annotation.adjudicated else rows[best == rows.index]
    if not chosen[standing["name"].cat.codes].any():
        raise InputError("Stronger hits of another class or strand cover every hit of the chosen repeats.")
    assembly = assemble(standing, models, chosen)
    database = with_displaced(describe(standing, assembly, "annotation"), rows, best)
    kept, covered = len(database.fragments), int((~database.fragments["best"]).sum())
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
    return database


def _note_unproven_solos(models: pd.DataFrame, used: Flags) -> None:
    if (models["role"][used] == LTR).any() and (models["role"][models["repeat_class"] == "LTR"] == LTR).all():
        note("No internal region is among the models, so the LTRs of any provirus are labelled solo too.")


def _add_copies(
    repeats: Repeats, hits: list[Hit], sources: RepeatSources, models: pd.DataFrame, chosen: Flags
) -> Repeats:
    queries = sources.queries
    fragments = copies.as_fragments(hits, queries)
    best, model = best_explanations(fragments, models), fragments["name"].cat.codes
    standing = (best == fragments.index) & with_partners(models, chosen)[model]
    if not chosen[model[standing]].any():
        return repeats
    assembly = assemble(fragments[standing], models, chosen, repeats.annotation, blind=repeats.annotation is None)
    found = describe(fragments[standing], assembly, "prototype")
    hits = [hits[row] for row in found.fragments.index]
    carried = copies.carry_features(found, hits, queries)
    found = with_displaced(copies.with_sub_regions(found, hits, queries), fragments, best)
    if repeats.database is not None:
        found, locus = combine(repeats.database, found)
        carried = carried.assign(locus=locus[carried["locus"].to_numpy(int)]).query("locus >= 0")
    coding = [feature.coding for query in queries for feature in query.features]
    frames = orfs.check_frames(carried, sources.genome()) if any(coding) and sources.genome else None
    return replace(repeats, database=found, features=carried[copies.FEATURE_COLUMNS] if coding else None, orfs=frames)
