"""The second route: loci made of the copies of prototypes and profiles, with the prototypes' features on them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from wherefrom.core.intervals import STRIDE, disjoint_exons, on_axis, subtract
from wherefrom.loci.alignments import Hit
from wherefrom.loci.database import Database
from wherefrom.loci.queries import Feature, RepeatQuery

FEATURE_COLUMNS = ["locus", "feature", "chrom", "start", "end", "strand", "prototype", "coverage"]
_SLIVER = 25  # too short for a probe, so no sub-region of its own
_UNALIGNED_END = 30  # bases of a reading frame's end that a local alignment may leave out


def as_fragments(hits: Sequence[Hit], queries: Sequence[RepeatQuery]) -> pd.DataFrame:
    """Hits as rows of an annotation, whose `name` has the queries as its categories."""
    query = np.array([hit.query for hit in hits], dtype=np.int64)
    places = [(*hit.span(), hit.columns[0], hit.columns[-1]) for hit in hits]
    rows = pd.DataFrame(places, columns=["start", "end", "model_start", "model_end"], dtype=np.int64)
    return rows.assign(
        chrom=pd.Categorical([hit.chrom for hit in hits]),
        strand=pd.Categorical(["-" if hit.minus else "+" for hit in hits]),
        name=pd.Categorical.from_codes(query, [query.name for query in queries]),
        classification=pd.Categorical([query.classification for query in queries])[query],
        model_length=np.array([len(query.consensus) for query in queries])[query],
        score=np.round([hit.score for hit in hits], 1),
        mark=-1,
    )


def whole_queries(queries: Sequence[RepeatQuery]) -> pd.DataFrame:
    """One fragment for each query, to describe the models before any is searched."""
    spans = [np.array([0, len(query.consensus)]) for query in queries]
    return as_fragments([Hit("", False, number, 0, span, span) for number, span in enumerate(spans)], queries)


def with_sub_regions(database: Database, hits: Sequence[Hit], queries: Sequence[RepeatQuery]) -> Database:
    """Cut each locus where the features of its best hits begin and end. Its fragments are the hits, in order."""
    stretches = [_stretches(query) for query in queries]
    rows = []
    for hit, locus, region, best in zip(
        hits, *(database.fragments[name] for name in ("locus", "region", "best")), strict=True
    ):
        for name, start, end in stretches[hit.query] if best else ():
            start, end = max(start, hit.columns[0]), min(end, hit.columns[-1])
            if start < end:
                label = f"{region}_{name}" if region.endswith("LTR") else name
                rows.append((locus, *hit.in_genome(hit.place_of(start), hit.place_of(end)), label))
    if not rows:
        return database
    named = pd.DataFrame(rows, columns=["locus", "start", "end", "region"])
    return replace(database, exons=overlay(named, database.exons))


def overlay(above: pd.DataFrame, below: pd.DataFrame) -> pd.DataFrame:
    """Exons of both kinds. Where two of one locus overlap, that from `above` stands, and absorbs any sliver left."""
    above_start, above_end = on_axis(above, above["locus"].to_numpy())
    row, start, end = subtract(*on_axis(below, below["locus"].to_numpy()), above_start, above_end)
    region, names = below["region"].to_numpy(object)[row], above["region"].tolist()
    neighbour = dict(zip([*above_start.tolist(), *above_end.tolist()], names * 2, strict=True))
    for sliver in np.flatnonzero(end - start < _SLIVER):
        region[sliver] = neighbour.get(start[sliver], neighbour.get(end[sliver], region[sliver]))
    start, end = np.append(above_start, start), np.append(above_end, end)
    pieces = {"locus": start // STRIDE, "start": start % STRIDE, "end": end % STRIDE, "region": [*names, *region]}
    return disjoint_exons(pd.DataFrame(pieces))


def _stretches(query: RepeatQuery) -> list[tuple[str, int, int]]:
    """The query's sub-regions without overlaps: the shorter feature keeps a shared base."""
    features = sorted((feature for feature in query.features if feature.sub_region), key=lambda f: f.start - f.end)
    owner = np.full(len(query.consensus), -1)
    for number, feature in enumerate(features):
        owner[max(feature.start, 0) : feature.end] = number
    edges = np.flatnonzero(np.diff(owner, prepend=-2, append=-2)).tolist()
    return [(features[owner[start]].name, start, end) for start, end in pairwise(edges) if owner[start] >= 0]


def carry_features(database: Database, hits: Sequence[Hit], queries: Sequence[RepeatQuery]) -> pd.DataFrame:
    """Where each feature lies in each copy, in `FEATURE_COLUMNS` plus the `Feature` itself as `source`.

    Each part of a locus takes the features of the query that fits it best.
    """
    parts: dict[tuple[int, str], dict[int, list[Hit]]] = {}
    for hit, locus, region in zip(hits, database.fragments["locus"], database.fragments["region"], strict=True):
        parts.setdefault((locus, region), {}).setdefault(hit.query, []).append(hit)
    rows = []
    for (locus, region), by_query in parts.items():
        own = max(by_query.values(), key=lambda group: sum(hit.score for hit in group))
        query, strand = queries[own[0].query], "-" if own[0].minus else "+"
        for feature in query.features:
            if placed := _place(feature, own, len(query.consensus)):
                name = f"{region}_{feature.name}" if region.endswith("LTR") else feature.name
                start, end, coverage = placed
                rows.append(
                    (locus, name, own[0].chrom, start, end, strand, query.family or query.name, coverage, feature)
                )
    return pd.DataFrame(rows, columns=[*FEATURE_COLUMNS, "source"])


def _place(feature: Feature, hits: list[Hit], length: int) -> tuple[int, int, float] | None:
    """Start and end in the genome, and the share of the feature that is aligned."""
    start, end = max(feature.start, 0), min(feature.end, length)
    aligned, places = np.zeros(max(end - start, 0), dtype=bool), []
    reach = _UNALIGNED_END if feature.coding else 0
    for hit in hits:
        first, last = max(start, hit.columns[0]), min(end, hit.columns[-1])
        if first < last:
            aligned[first - start : last - start] = True
            places.append(hit.place_of(feature.start if first - start <= reach else first))
            places.append(hit.place_of(feature.end if end - last <= reach else last))
    if not places or min(places) == max(places):
        return None
    first, last = hits[0].in_genome(min(places), max(places))
    return max(first, 0), last, round(float(aligned.mean()), 3)
