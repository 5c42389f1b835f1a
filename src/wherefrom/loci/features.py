"""The prototypes' features carried onto their copies, and whether the reading frames among them are still open."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from wherefrom.core.sequences import UNKNOWN, Codes, Record, encode, reverse_complement_codes
from wherefrom.loci.database import Database, overlay
from wherefrom.loci.queries import Feature, RepeatQuery
from wherefrom.loci.search import Hit

END_TOLERANCE = 5  # codons at either end of a frame, where the alignment is least sure
LENGTH_TOLERANCE = 0.1
_UNALIGNED_END = 30  # bases of a reading frame's end that a local alignment may leave out
_PLACE_VALUES = np.array([25, 5, 1])
_START, *_STOPS = (int(encode(codon) @ _PLACE_VALUES) for codon in ("ATG", "TAA", "TAG", "TGA"))
_COLUMNS = ["locus", "feature", "chrom", "start", "end", "strand", "prototype", "coverage"]


def add_features(database: Database, queries: Sequence[RepeatQuery], genome: Iterable[Record]) -> Database:
    """Cut the exons where the features of the best hits begin and end, and add the tables "features" and "orfs".

    Each part of a locus takes the features of the query that fits it best.
    """
    if not any(query.features for query in queries):
        return database
    sub_regions, cuts = [list(_sub_regions(query)) for query in queries], []
    parts: dict[tuple[int, str], dict[int, list[Hit]]] = {}
    fragments = database["fragments"].query("not displaced")
    for hit, locus, region, best in fragments[["hit", "locus", "region", "best"]].to_numpy():
        parts.setdefault((locus, region), {}).setdefault(hit.query, []).append(hit)
        for name, start, end in sub_regions[hit.query] if best else ():
            start, end = max(start, hit.columns[0]), min(end, hit.columns[-1])
            if start < end:
                cuts.append((locus, *hit.in_genome(hit.place_of(start), hit.place_of(end)), _within(region, name)))
    if cuts:
        database["exons"] = overlay(pd.DataFrame(cuts, columns=["locus", "start", "end", "region"]), database["exons"])
    rows = []
    for (locus, region), by_query in parts.items():
        hits = max(by_query.values(), key=lambda group: sum(hit.score for hit in group))
        query = queries[hits[0].query]
        for feature in query.features:
            if place := _place(feature, hits, len(query.consensus)):
                rows.append((locus, _within(region, feature.name), *place, query.family or query.name, feature))
    table = pd.DataFrame(rows, columns=[*_COLUMNS[:6], "coverage", "prototype", "source"]).astype({"locus": np.int64})
    database["features"] = table[_COLUMNS]
    if any(feature.kind == "frame" for query in queries for feature in query.features):
        database["orfs"] = _check_frames(table.loc[[feature.kind == "frame" for feature in table["source"]]], genome)
    return database


def _within(region: str, name: str) -> str:
    return f"{region}_{name}" if region.endswith("LTR") else name


def _sub_regions(query: RepeatQuery) -> Iterator[tuple[str, int, int]]:
    """The query's reading frames and LTR parts without overlaps: the shorter keeps a shared base."""
    owner = np.full(len(query.consensus), -1)
    for number, feature in sorted(enumerate(query.features), key=lambda item: item[1].start - item[1].end):
        if feature.kind != "other":
            owner[max(feature.start, 0) : feature.end] = number
    edges = np.flatnonzero(np.diff(owner, prepend=-2, append=-2)).tolist()
    return ((query.features[owner[start]].name, start, end) for start, end in pairwise(edges) if owner[start] >= 0)


def _place(feature: Feature, hits: list[Hit], length: int) -> tuple[str, int, int, str, float] | None:
    """The sequence, start, end and strand in the genome, and the share of the feature that is aligned."""
    start, end = max(feature.start, 0), min(feature.end, length)
    aligned, places = np.zeros(length, dtype=bool), []
    reach = _UNALIGNED_END if feature.kind == "frame" else 0
    for hit in hits:
        first, last = max(start, hit.columns[0]), min(end, hit.columns[-1])
        if first < last:
            aligned[first:last] = True
            places.append(hit.place_of(feature.start if first - start <= reach else first))
            places.append(hit.place_of(feature.end if end - last <= reach else last))
    if len(set(places)) < 2:
        return None
    first, last = hits[0].in_genome(min(places), max(places))
    return hits[0].chrom, max(first, 0), last, hits[0].strand, round(float(aligned[start:end].mean()), 3)


def _check_frames(frames: pd.DataFrame, genome: Iterable[Record]) -> pd.DataFrame:
    """Add the prototype's codons, the copy's longest run without a stop, and the verdict."""
    by_chrom, places = frames.groupby("chrom").indices, frames[["start", "end", "strand", "source"]].to_numpy()
    codons, open_codons, intact = (np.zeros(len(frames), kind) for kind in (np.int64, np.int64, bool))
    for record in genome:
        for row in by_chrom.get(record.name, ()):
            start, end, strand, feature = places[row]
            codes, codons[row] = encode(record.letters[start:end]), (feature.end - feature.start) // 3
            open_codons[row], intact[row] = _read(
                codes if strand == feature.strand else reverse_complement_codes(codes), feature
            )
    table = frames[_COLUMNS].rename(columns={"feature": "orf"})
    return table.assign(prototype_codons=codons, open_codons=open_codons, intact=intact)


def _read(codes: Codes, feature: Feature) -> tuple[int, bool]:
    """The longest run of codons without a stop or an unknown base, and whether one such run is the whole frame:
    from end to end, about as long as the prototype's, and with a start codon if the prototype has one."""
    longest, whole = 0, False
    for frame in range(3):
        triplets = codes[frame:][: max(len(codes) - frame, 0) // 3 * 3].reshape(-1, 3)
        codons = triplets @ _PLACE_VALUES
        breaks = np.flatnonzero(np.r_[True, np.isin(codons, _STOPS) | (triplets == UNKNOWN).any(axis=1), True])
        run = np.diff(breaks).argmax()
        first, last = breaks[run], breaks[run + 1] - 1
        longest = max(longest, last - first)
        starts = not feature.has_start_codon or _START in codons[first : END_TOLERANCE + 1]
        whole |= starts and first <= END_TOLERANCE and len(codons) - last <= END_TOLERANCE + 1
    return longest, whole and abs(len(codes) / (feature.end - feature.start) - 1) <= LENGTH_TOLERANCE
