"""Each kernel and interval routine against a plain version."""

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from wherefrom.core import intervals
from wherefrom.loci import chain_kernels as kernels
from wherefrom.loci import seed_kernels
from wherefrom.loci.database import components
from wherefrom.loci.models import BODY, INTERNAL, LTR

spans = st.lists(st.tuples(st.integers(0, 80), st.integers(1, 20)), min_size=1, max_size=12).map(sorted)


def edges(pairs):
    start, length = np.array(pairs).T.copy()
    return start, start + length


def bases(start, end):
    return {base for first, last in zip(start, end, strict=True) for base in range(first, last)}


def first_connected(count, links):
    groups = [{item} for item in range(count)]
    for one, other in links:
        for item in (merged := groups[one] | groups[other]):
            groups[item] = merged
    return [min(group) for group in groups]


@given(spans, spans)
def test_interval_arithmetic(pairs, mask):
    (start, end), mask = edges(pairs), edges(mask)
    assert bases(*intervals.union(start, end)) == bases(start, end)
    assert bases(*intervals.subtract(start, end, *mask)[1:]) == bases(start, end) - bases(*mask)
    before = [sum(base < place for base in bases(*mask)) for place in start]
    assert intervals.covered_before(start, *intervals.union(*mask)).tolist() == before


@given(spans)
def test_exons_cover_the_pieces_once(pairs):
    start, end = edges(pairs)
    exons = intervals.disjoint_exons(pd.DataFrame({"locus": 0, "start": start, "end": end, "region": start % 2}))
    assert bases(exons["start"], exons["end"]) == bases(start, end)
    assert (exons["end"] - exons["start"]).sum() == len(bases(start, end))


@given(st.lists(st.tuples(st.integers(0, 14), st.integers(0, 14)), min_size=1))
def test_components(links):
    assert components(15, np.array(links).T).tolist() == pd.factorize(np.array(first_connected(15, links)))[0].tolist()


@given(spans, st.integers(0, 99))
def test_strongest_cover(pairs, seed):
    (start, end), rng = edges(pairs), np.random.default_rng(seed)
    score, kind = rng.integers(4, size=len(start)).astype(float), rng.integers(2, size=len(start))
    own = [set(range(first, last)) for first, last in zip(start, end, strict=True)]
    expected = [
        max(
            (j for j, other in enumerate(own) if kind[j] == kind[i] and 2 * len(hit & other) >= len(hit)),
            key=score.item,
        )
        for i, hit in enumerate(own)
    ]
    hits = pd.DataFrame({"start": start, "end": end, "score": score, "repeat_class": kind})
    kernels.strongest_cover(hits.to_records(False), cover := np.arange(len(start)))
    assert cover.tolist() == expected


def plain_chain(hits):
    links, continued = [], set()
    for hit in hits:
        slack, fitting = min(max(hit.length // 10, 30), 200), []
        earlier = [other for other in hits[: hit.Index] if (other.kin, other.role) == (hit.kin, hit.role)]
        if hit.role == LTR and hit.Index and hits[hit.Index - 1].role == INTERNAL:
            continue
        for other in earlier[::-1]:
            between = hits[other.Index + 1 : hit.Index]
            parted = any({third.role, hit.role} == {LTR, INTERNAL} for third in between)
            gap, step = hit.start - other.end, hit.first - other.last
            onward = hit.first > other.first and hit.last > other.last
            filled = (gap <= 25_000 and hit.bare - other.bare <= 300) or (hit.role == INTERNAL and gap <= 0)
            fits = onward and abs(step) <= slack and filled
            if other.model == hit.model and hit.role == INTERNAL:
                nearest = gap <= 2_500 and all(third.end < other.end for third in between if third.model == hit.model)
                if nearest and ((onward and step >= -slack) if parted else (hit.last > other.last or gap <= 10)):
                    links.append((other.Index, hit.Index))
            elif other.model == hit.model and not parted:
                fits |= onward and -step <= hit.length // 3 and gap <= (2_500 if hit.length > 2_500 else 1_000)
            if fits and other.Index not in continued:
                fitting.append((min(abs(step), 10 * slack) + max(gap, 0) / 50, -other.Index))
        if fitting:
            continued.add(best := -min(fitting)[1])
            links.append((best, hit.Index))
    return first_connected(len(hits), links)


@given(st.integers(0, 10_000))
def test_chain(seed):
    rng = np.random.default_rng(seed)
    model = rng.integers(5, size=25)
    length = np.array([1_000, 1_000, 4_000, 4_000, 3_000])[model]
    first = rng.integers(4, size=25) * length // 4
    start = np.cumsum(rng.choice([250, 1_000, 2_000], 25))
    hits = pd.DataFrame({"start": start, "end": start + length // 4, "bare": np.cumsum(rng.choice([0, 0, 200], 25))})
    hits = hits.assign(first=first, last=first + length // 4, length=length, model=model, kin=model // 2)
    hits["role"] = np.array([LTR, INTERNAL, BODY])[model // 2]
    named = hits.rename(columns={"first": "model_start", "last": "model_end", "length": "model_length"})
    links = kernels.chain(named.assign(usable=True).to_records(False), 0, np.zeros(25, bool))
    assert first_connected(25, links) == plain_chain(list(hits.itertuples()))


def plain_owner(ltr, parts, pairs):
    internals = [part for part in parts if part.role == INTERNAL]
    before, after = [p for p in internals if p.Index < ltr.Index], [p for p in internals if p.Index > ltr.Index]
    costs = []
    for internal in before[-4:] + after[:4]:
        first, second = sorted([ltr, internal])
        gap, meet = second.start - first.end, first.model_left <= 50 and second.model_start <= 50
        scrap = ltr.model_start + ltr.model_left >= ltr.model_length / 5
        if second.end < first.end and not (scrap and second is ltr):
            continue
        if 4 * ltr.model + internal.model not in pairs:
            costs += [(1_050, internal.Index)] * (meet and abs(gap) <= 50)
        elif gap <= 1_000 or (meet and gap <= 25_000 and second.bare_start - first.bare_end <= 300):
            costs.append((max(gap, 50), internal.Index))
    return min(costs)[1] if costs else ltr.Index


@given(st.integers(0, 10_000))
def test_attach_ltrs(seed):
    rng = np.random.default_rng(seed)
    model, start = rng.integers(4, size=25), np.cumsum(rng.choice([250, 1_000, 1_040, 3_000], 25))
    parts = pd.DataFrame({"start": start, "model": model, "role": np.where(model < 2, LTR, INTERNAL)})
    parts["end"], parts["model_length"] = start + rng.choice([1_000, 3_000], 25), 1_000
    parts["bare_start"] = parts["bare_end"] = np.cumsum(rng.choice([0, 0, 200], 25))
    parts["model_start"], parts["model_left"] = rng.choice([0, 0, 300], (2, 25))
    pairs, owner, rows = np.array([2, 6, 7]), np.arange(25), list(parts.itertuples())
    kernels.attach_ltrs(parts.to_records(False), np.flatnonzero(model >= 2), pairs, 4, owner)
    assert owner.tolist() == [plain_owner(row, rows, pairs) if row.role == LTR else row.Index for row in rows]


def test_seed_matches():
    rng = np.random.default_rng(0)
    library = np.r_[4, rng.integers(4, size=300), 4].astype(np.uint8)
    copy = np.where(rng.random(300) < 0.2, rng.integers(4, size=300), library[1:-1])
    codes = np.r_[rng.integers(4, size=200), copy, 4, rng.integers(4, size=50)].astype(np.uint8)

    def seed(sequence, end):
        word = sequence[max(end - 15, 0) : end + 1]
        return len(word) == 16 and 4 not in word and tuple(word[[bit == "1" for bit in seed_kernels.PATTERN]])

    def reach(first, second):
        scores = np.cumsum([0, *(seed_kernels.SCORES[pair] for pair in zip(first, second, strict=False))])
        dropped = np.maximum.accumulate(scores) - scores >= seed_kernels.DROP
        return scores[~np.logical_or.accumulate(dropped)].max()

    expected, library_seeds = [], [seed(library, end) for end in range(len(library))]
    for place in range(len(codes)):
        own = seed(codes, place)
        for other in (other for other, word in enumerate(library_seeds) if own and word == own):
            score = reach(codes[place - 8 :: -1], library[other - 8 :: -1]) + reach(
                codes[place - 7 :], library[other - 7 :]
            )
            if score >= seed_kernels.LEAST_SCORE and (not expected or place >= expected[-1][0] + 32):
                expected.append([place, other])
    bucket = seed_kernels.buckets(library)
    places = np.argsort(bucket, kind="stable")[(bucket < 0).sum() :].astype(np.int32)
    bounds = np.searchsorted(bucket[places], np.arange(2**seed_kernels.BUCKET_BITS + 1)).astype(np.int32)
    assert len(expected) > 4
    assert seed_kernels.matches(codes, library, bounds, places, np.zeros(302, np.int32)).tolist() == expected
