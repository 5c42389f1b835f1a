"""What the genome is searched with: profiles, and prototypes cut into their LTR and internal region."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import note
from wherefrom.core.sequences import UNKNOWN, Codes, decode, encode
from wherefrom.loci import nomenclature

SHORTEST_QUERY = 50
_WORD = 12
_COMPLEMENT = np.array([3, 2, 1, 0, UNKNOWN], dtype=np.uint8)
_LTR_KIND = re.compile(r"(?i)((five|three)_prime_|[53]['_ ]*)?LTR[53]?|long_terminal_repeat")
_LTR_PART = re.compile(r"(?i)(?:[53]'?LTR_)?(U3|R|U5)(?:(?:_(?:five|three)_prime)?(?:_LTR)?_region)?")
_CODING_KIND = re.compile(r"(?i)CDS|gene|ORF\d*|gag|pro|pol|env")


@dataclass(frozen=True)
class Feature:
    """A stretch of a query. A reading frame may overhang the internal region that holds it."""

    name: str
    start: int
    end: int
    sub_region: bool = False
    coding: bool = False
    reverse: bool = False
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


def reverse_strand(codes: Codes) -> Codes:
    return np.asarray(_COMPLEMENT[codes[::-1]])


def make_queries(
    prototypes: pd.DataFrame | None, profiles: pd.DataFrame | None, features: pd.DataFrame | None
) -> list[RepeatQuery]:
    whole = []
    if prototypes is not None:
        whole += [RepeatQuery(name, label, encode(text)) for name, label, text in prototypes.to_numpy()]
    if profiles is not None:
        whole += [
            RepeatQuery(name, label, np.asarray(hmm.match_emissions)[1:].argmax(axis=1).astype(np.uint8), hmm)
            for name, label, hmm in profiles.to_numpy()
        ]
    if short := [query.name for query in whole if (query.consensus < UNKNOWN).sum() < SHORTEST_QUERY]:
        raise InputError(f"Prototypes need at least {SHORTEST_QUERY} bases; {listing(short)} has fewer.")
    rows = _rows_by_query(whole, features) if features is not None else {}
    queries, found = [], []
    for query in whole:
        annotated = replace(query, features=_features(query, rows[query.name])) if query.name in rows else query
        ltrs = _annotated_ltrs(rows[query.name]) if query.name in rows else None
        if ltrs is None and query.hmm is None and (ltrs := _terminal_repeats(query)):
            found.append(query.name)
        queries += _split(annotated, *ltrs) if ltrs and query.hmm is None else [annotated]
    if found:
        note(f"No LTRs are annotated for {listing(found)}; the direct repeats at their ends were taken as LTRs.")
    names = pd.Index([query.name for query in queries])
    if names.has_duplicates:
        raise InputError(f"More than one prototype or profile is named {names[names.duplicated()][0]}.")
    return queries


def family_table(queries: list[RepeatQuery]) -> pd.DataFrame:
    rows = [(query.family, query.name, query.part) for query in queries if query.part]
    return pd.DataFrame(rows, columns=["family", "model", "part"], dtype=object)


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


def _features(query: RepeatQuery, rows: pd.DataFrame) -> tuple[Feature, ...]:
    """Genes stand for reading frames only where no CDS is annotated."""
    features: list[Feature] = []
    has_cds = rows["kind"].eq("CDS").any()
    for _, kind, start, end, strand, name in rows.sort_values(["start", "end"], kind="stable").to_numpy():
        if part := _LTR_PART.fullmatch(kind) or _LTR_PART.fullmatch(name):
            features.append(Feature(part[1].upper(), start, end, sub_region=True))
        elif _is_ltr(kind, name) or (kind in ("gene", "mRNA", "transcript", "exon") and has_cds):
            continue
        elif _CODING_KIND.fullmatch(kind) or _CODING_KIND.fullmatch(name):
            label = nomenclature.safe_name(name or ("ORF" if kind in ("CDS", "gene") else kind))
            codes = reverse_strand(query.consensus[start:end]) if strand == "-" else query.consensus[start:end]
            features.append(Feature(label, start, end, True, True, strand == "-", decode(codes[:3]) == "ATG"))
        elif end - start < len(query.consensus):
            features.append(Feature(nomenclature.safe_name(name or kind), start, end))
    return _numbered(features)


def _numbered(features: list[Feature]) -> tuple[Feature, ...]:
    """Reading frames of one name, such as the exons of a spliced one, become `name.1`, `name.2` and so on."""
    total, seen = Counter(feature.name for feature in features if feature.coding), Counter[str]()
    for index, feature in enumerate(features):
        if feature.coding and total[feature.name] > 1:
            seen[feature.name] += 1
            features[index] = replace(feature, name=f"{feature.name}.{seen[feature.name]}")
    return tuple(features)


def _is_ltr(kind: str, name: str) -> bool:
    return not _LTR_PART.fullmatch(name) and bool(_LTR_KIND.fullmatch(kind) or _LTR_KIND.fullmatch(name))


def _annotated_ltrs(rows: pd.DataFrame) -> tuple[slice, slice] | None:
    spans = sorted((start, end) for _, kind, start, end, _, name in rows.to_numpy() if _is_ltr(kind, name))
    if len(spans) < 2 or spans[-1][0] - spans[0][1] < SHORTEST_QUERY:
        return None
    return slice(*spans[0]), slice(*spans[-1])


def _terminal_repeats(query: RepeatQuery) -> tuple[slice, slice] | None:
    """The direct repeats at the two ends of a sequence that may be an LTR element, if it has them."""
    codes, length = query.consensus, len(query.consensus)
    could_be = query.classification.startswith(("LTR", "Unknown")) or not query.classification
    if not could_be or length < 1_000 or nomenclature.names_ltr(query.name):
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
