"""What the genome is searched with: profiles, and prototypes cut into their LTR and internal region."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import note
from wherefrom.core.sequences import UNKNOWN, Codes, decode
from wherefrom.loci import nomenclature

SHORTEST_QUERY = 50
_WORD = 12
_LTR_KIND = re.compile(r"(?i)((five|three)_prime_|[53]['_ ]*)?LTR[53]?|long_terminal_repeat")
_LTR_PART = re.compile(r"(?i)(?:[53]'?LTR_)?(U3|R|U5)(?:(?:_(?:five|three)_prime)?(?:_LTR)?_region)?")
_CODING_KIND = re.compile(r"(?i)CDS|gene|ORF\d*|gag|pro|pol|env")


@dataclass(frozen=True)
class Feature:
    """A stretch of a query. A reading frame may overhang the internal region that holds it."""

    kind: Literal["LTR", "LTR part", "frame", "other"]
    name: str
    start: int
    end: int
    strand: str = "+"
    has_start_codon: bool = False


@dataclass(frozen=True)
class RepeatQuery:
    name: str
    classification: str
    consensus: Codes
    hmm: Any = None  # pyhmmer's, for a profile
    features: tuple[Feature, ...] = ()
    family: str = ""  # for the two parts of a prototype, with `part` "LTR" or "internal"
    part: str = ""


def make_queries(prototypes: list[RepeatQuery], features: pd.DataFrame | None) -> list[RepeatQuery]:
    if short := [query.name for query in prototypes if (query.consensus < UNKNOWN).sum() < SHORTEST_QUERY]:
        raise InputError(f"Prototypes need at least {SHORTEST_QUERY} bases; {listing(short)} has fewer.")
    rows = {} if features is None else _rows_by_query(prototypes, features)
    queries, found = [], []
    for query in prototypes:
        own = _numbered(list(_features(query, rows[query.name]))) if query.name in rows else []
        query = replace(query, features=tuple(feature for feature in own if feature.kind != "LTR"))
        ltrs = [slice(feature.start, feature.end) for feature in own if feature.kind == "LTR"]
        if query.hmm is not None:
            queries.append(query)
        elif ltrs and ltrs[-1].start - ltrs[0].stop >= SHORTEST_QUERY:
            queries += _split(query, ltrs[0], ltrs[-1])
        elif repeats := _terminal_repeats(query):
            queries += _split(query, *repeats)
            found.append(query.name)
        else:
            queries.append(query)
    if found:
        note(f"No LTRs are annotated for {listing(found)}; the direct repeats at their ends were taken as LTRs.")
    if repeated := [name for name, count in Counter(query.name for query in queries).items() if count > 1]:
        raise InputError(f"More than one prototype or profile is named {repeated[0]}.")
    return queries


def as_rows(queries: list[RepeatQuery]) -> pd.DataFrame:
    """What a row of annotation would say of each query's model."""
    names, lengths = [query.name for query in queries], [len(query.consensus) for query in queries]
    rows = pd.DataFrame({"name": pd.Categorical(names, names), "model_end": lengths, "model_length": lengths})
    return rows.assign(classification=[query.classification for query in queries])


def _rows_by_query(queries: list[RepeatQuery], features: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """A query's features stand under its name, or under an id whose full-length feature bears that name."""
    groups = dict(list(features.groupby("prototype")))
    spanning = features[features["start"] == 0]
    aliases = dict(zip(zip(spanning["name"], spanning["end"], strict=True), spanning["prototype"], strict=True))
    rows = {}
    for query in queries:
        length = len(query.consensus)
        key = query.name if query.name in groups else aliases.get((query.name, length))
        if key is not None:
            rows[query.name] = groups[key]
            if (furthest := groups[key]["end"].max()) > length:
                raise InputError(f"A feature of {query.name} ends at {furthest:,}, past its {length:,} bases.")
    if not rows:
        raise InputError(
            f"The features belong to {listing(groups, 3)}, "
            f"but the prototypes are {listing((query.name for query in queries), 3)}."
        )
    if bare := [query.name for query in queries if query.name not in rows]:
        note(f"No features match {counted(len(bare), 'prototype')} by name and length: {listing(bare)}.")
    return rows


def _features(query: RepeatQuery, rows: pd.DataFrame) -> Iterator[Feature]:
    """Genes stand for reading frames only where no CDS is annotated."""
    has_cds = rows["kind"].eq("CDS").any()
    for _, kind, start, end, strand, name in rows.sort_values(["start", "end"], kind="stable").to_numpy():
        if part := _LTR_PART.fullmatch(kind) or _LTR_PART.fullmatch(name):
            yield Feature("LTR part", part[1].upper(), start, end)
        elif _LTR_KIND.fullmatch(kind) or _LTR_KIND.fullmatch(name):
            yield Feature("LTR", name, start, end)
        elif kind in ("gene", "mRNA", "transcript", "exon") and has_cds:
            continue
        elif _CODING_KIND.fullmatch(kind) or _CODING_KIND.fullmatch(name):
            label = nomenclature.safe_name(name or ("ORF" if kind in ("CDS", "gene") else kind))
            bases = decode(query.consensus[start:end])
            has_start_codon = bases.endswith("CAT") if strand == "-" else bases.startswith("ATG")
            yield Feature("frame", label, start, end, strand.replace(".", "+"), has_start_codon)
        elif end - start < len(query.consensus):
            yield Feature("other", nomenclature.safe_name(name or kind), start, end)


def _numbered(features: list[Feature]) -> list[Feature]:
    """Reading frames of one name, such as the exons of a spliced one, become `name.1`, `name.2` and so on."""
    total, seen = Counter(feature.name for feature in features if feature.kind == "frame"), Counter[str]()
    for index, feature in enumerate(features):
        if feature.kind == "frame" and total[feature.name] > 1:
            seen[feature.name] += 1
            features[index] = replace(feature, name=f"{feature.name}.{seen[feature.name]}")
    return features


def _terminal_repeats(query: RepeatQuery) -> tuple[slice, slice] | None:
    """The direct repeats at the two ends of a sequence that may be an LTR element, if it has them."""
    codes, length = query.consensus, len(query.consensus)
    could_be = query.classification.startswith(("LTR", "Unknown")) or not query.classification
    if not could_be or length < 1_000 or ("LTR" in query.name and not nomenclature.names_internal_region(query.name)):
        return None
    words = np.lib.stride_tricks.sliding_window_view(codes, _WORD) @ 5 ** np.arange(_WORD)
    head, tail = (pd.Series(part).drop_duplicates(keep=False) for part in np.split(words, [length // 2]))
    _, left, right = np.intersect1d(head, tail, return_indices=True)
    left, right = head.index.to_numpy()[left], tail.index.to_numpy()[right] + length // 2
    # On the repeats' diagonal, the first base of the sequence meets the first base of the second LTR.
    shift = right - left
    support = (np.abs(shift[:, None] - shift) <= 40).sum(axis=1)
    if len(shift) == 0 or support.max() < 40:
        return None
    aligned = np.abs(shift - shift[support.argmax()]) <= 40
    left, shift = left[aligned], shift[aligned]
    second_start, first_end = int(shift[left.argmin()]), length - int(shift[left.argmax()])
    reaches_ends = left.min() <= 60 and first_end - left.max() <= 60 + _WORD
    if not reaches_ends or first_end < 80 or second_start - first_end < SHORTEST_QUERY:
        return None
    return slice(0, first_end), slice(second_start, length)


def _split(query: RepeatQuery, first: slice, second: slice) -> list[RepeatQuery]:
    """The first LTR stands for both, and takes any feature that is annotated only on the second."""
    inner = slice(first.stop, second.start)
    held: dict[int, list[Feature]] = {0: [], 1: [], 2: []}
    for feature in query.features:
        middle = (feature.start + feature.end) // 2
        place = int(middle >= inner.start) + int(middle >= inner.stop)
        origin = (first, inner, second)[place].start
        held[place].append(replace(feature, start=feature.start - origin, end=feature.end - origin))
    on_first = {feature.name for feature in held[0]}
    ltr_features = (*held[0], *(feature for feature in held[2] if feature.name not in on_first))
    name, label = query.name, query.classification or "LTR"
    return [
        RepeatQuery(f"{name}_LTR", label, query.consensus[first], None, ltr_features, name, "LTR"),
        RepeatQuery(f"{name}-int", label, query.consensus[inner], None, tuple(held[1]), name, "internal"),
    ]
