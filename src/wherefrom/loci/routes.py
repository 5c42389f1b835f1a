"""The two routes to a database of repeats: from annotation, and from prototypes searched for in a genome."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import note
from wherefrom.core.sequences import Record
from wherefrom.loci.database import Database, combine
from wherefrom.loci.features import add_features
from wherefrom.loci.models import Member, choose_models, describe_models, with_partners
from wherefrom.loci.queries import RepeatQuery, as_rows
from wherefrom.loci.rebuild import best_explanations, rebuild
from wherefrom.loci.search import find_copies

UNSEEN_INSERTION = 10_000  # bridged by an exact continuation when no other repeats were looked for


@dataclass(frozen=True)
class RepeatSources:
    annotation: pd.DataFrame | None
    annotation_format: str | None
    queries: list[RepeatQuery]
    families: list[Member]
    library: pd.DataFrame | None
    genome: Callable[[], Iterator[Record]]  # each call starts it again
    sequences: list[str]  # the names in the genome, or else in the annotation


def find_repeats(
    sources: RepeatSources, classes: list[str], family: list[str], exhaustive: bool
) -> tuple[list[Database], dict[str, Any]]:
    """The repeats of the classes and families, and for the summary what chose them and how many queries were used."""
    if sources.annotation is None and not sources.queries:
        return [], {"chosen": [], "queries": 0}
    models = _describe(sources)
    is_query, is_ltr = models["source"] == "prototype", models["repeat_class"] == "LTR"
    if not classes and not family and is_query.any() and not (is_query & is_ltr).any():
        note("No prototype is known to be of the LTR class, so all were searched for.")
        models["chosen"], classes = is_query | is_ltr, [] if is_query.all() else ["LTR"]
    else:
        classes = classes if classes or family else ["LTR"]
        models["chosen"] = choose_models(models, classes, family)
    _note_inferred_classes(models[~models["class_stated"]])
    queries = models[is_query].assign(needed=with_partners)
    annotated = _from_annotation(sources, models[~is_query].assign(needed=True))
    copies = _from_prototypes(sources, queries, exhaustive)
    found = combine(copies, annotated) if copies and annotated else copies or annotated
    if found is None:
        raise InputError("No copy of any prototype was found in the genome.")
    return [found], {"chosen": [*classes, *family], "queries": int(queries["needed"].sum())}


def _describe(sources: RepeatSources) -> pd.DataFrame:
    """The models of both routes. A name may mean one model in the annotation and another among the prototypes."""
    parts = [(query.family, query.name, query.part) for query in sources.queries if query.part]
    routes = [("annotation", sources.annotation, []), ("prototype", as_rows(sources.queries), parts)]
    models = pd.concat(
        describe_models(rows, sources.families + members, sources.library).assign(source=source)
        for source, rows, members in routes
        if rows is not None and len(rows)
    )
    if sources.families and set().union(*models["families"]).isdisjoint(family for family, _, _ in sources.families):
        names = listing((model for _, model, _ in sources.families), 3)
        note(f"No model of the family table ({names}) occurs, so it was not used.")
    return models


def _note_inferred_classes(inferred: pd.DataFrame) -> None:
    if len(inferred):
        note(f"The class of {counted(len(inferred), 'repeat model')} is not stated and was read from the name.")
    if len(unknown := inferred.index[~inferred["chosen"] & (inferred["repeat_class"] == "Unknown")]):
        note(
            f"Left out because the name tells no class: {listing(unknown)}. "
            "Give the repeat library with --library, or keep everything with --class all."
        )


def _from_annotation(sources: RepeatSources, models: pd.DataFrame) -> Database | None:
    if (rows := sources.annotation) is None:
        return None
    if not models["chosen"].any():
        note("No row of the annotation is of the chosen classes and families.")
        return None
    # RepeatMasker has chosen among overlapping hits already.
    winner = best_explanations(rows, models) if "hits" in str(sources.annotation_format) else np.arange(len(rows))
    database = rebuild(rows, models, winner, None, 0)
    if database is None:
        raise InputError("Stronger hits of another class or strand cover every hit of the chosen repeats.")
    if (kept := len(database["fragments"])) < len(rows):
        note(f"Kept {kept:,} of {len(rows):,} rows; the others, of other classes or families, only mark insertions.")
    if covered := int((~database["fragments"]["best"]).sum()):
        note(f"{counted(covered, 'hit')} that a stronger hit covers went into that hit's locus.")
    return database


def _from_prototypes(sources: RepeatSources, models: pd.DataFrame, exhaustive: bool) -> Database | None:
    queries, needed = sources.queries, models["needed"].to_numpy()
    if not needed.all():
        note(f"Not searched for, being of another class or family: {listing(models.index[~needed], 3)}.")
    if not needed.any():
        return None
    hits = find_copies(sources.genome(), queries, needed, exhaustive)
    names = pd.Index([query.family or query.name for query in queries])
    if len(absent := names[needed].difference(names[[hit.query for hit in hits]], sort=False)):
        note(f"No copy was found of {listing(absent)}.")
    if not hits:
        return None
    rows = as_rows(queries).take([hit.query for hit in hits]).reset_index(drop=True)
    rows[["start", "end", "model_start", "model_end"]] = [(*hit.span(), *hit.columns[[0, -1]]) for hit in hits]
    rows["chrom"] = pd.Categorical([hit.chrom for hit in hits])
    rows["strand"] = pd.Categorical([hit.strand for hit in hits])
    rows = rows.assign(score=np.round([hit.score for hit in hits], 1), mark=-1, hit=hits)
    unseen_insertion = UNSEEN_INSERTION if sources.annotation is None else 0
    database = rebuild(rows, models, best_explanations(rows, models), sources.annotation, unseen_insertion)
    return database and add_features(database, queries, sources.genome())
