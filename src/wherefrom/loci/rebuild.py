"""Rebuild elements from their fragments: hits are chained into parts, and LTRs attached to internal regions."""

from collections import Counter

import numpy as np
import pandas as pd

from wherefrom.core.errors import listing
from wherefrom.core.intervals import STRIDE, covered_before, disjoint_exons, on_axis, run_starts, union
from wherefrom.core.run import note
from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.loci import chain_kernels as kernels
from wherefrom.loci.database import Database, components
from wherefrom.loci.models import BODY, INTERNAL, LONGEST_LTR, LTR, UNRESOLVED
from wherefrom.loci.nomenclature import safe_name, stem_of

# Dfam models an L1 in three pieces. These are their places on a full-length element.
L1_PIECES = {"_5end": (0, 2_150), "_orf2": (2_100, 5_400), "_3end": (5_250, 6_150)}
L1_LENGTH = 6_150
LOCAL_DUPLICATION = 600  # bases, in the model and in the gap before the repeated stretch
COMPLETE_COVERAGE = 0.9  # of its model, for an element that has no LTRs
_CHAINED = ["start", "end", "bare", "model_start", "model_end", "model_length", "model", "kin", "role", "usable"]


def rebuild(
    fragments: pd.DataFrame, models: pd.DataFrame, winner: Integers, others: pd.DataFrame | None, unseen_insertion: int
) -> Database | None:
    """The elements that hold a fragment of a `chosen` model, if there are any. Models not `needed` are passed over.

    The whole class is rebuilt, so that choosing an LTR does not make the ends of its proviruses look solo. Other
    classes, and the repeats in `others`, show which gaps hold insertions. A fragment whose `winner` is not itself is
    only listed, as `displaced`, under that one's locus.
    """
    model, chosen = fragments["name"].cat.codes.to_numpy(), models["chosen"].to_numpy()
    unbeaten = winner == np.arange(len(fragments))
    standing = unbeaten & models["needed"].to_numpy()[model]
    if not chosen[model[standing]].any():
        return None
    of_class = models["repeat_class"].isin(models["repeat_class"][chosen]).to_numpy()
    hits = _in_reading_order(fragments, standing & of_class[model], standing, others)
    _place_on_models(hits, models)

    element = _elements(hits, models, unseen_insertion)
    wanted = np.bincount(element, chosen[hits["model"]]) > 0
    hits["locus"] = (np.cumsum(wanted) - 1)[element]
    hits = hits if wanted.all() else hits[wanted[element]].reset_index(drop=True)
    loci, region = _label(hits, models, fragments)
    pieces = fragments[["start", "end"]].take(hits["row"]).assign(locus=hits["locus"].array, region=region)
    exons = disjoint_exons(pieces[hits["usable"].to_numpy()])

    hit_of_row = np.full(len(fragments), -1)
    hit_of_row[hits["row"]] = np.arange(len(hits))
    rows = np.flatnonzero(hit_of_row[winner] >= 0)
    placed, hit = fragments.take(rows), hit_of_row[winner[rows]]
    placed["locus"], placed["region"] = hits["locus"].to_numpy()[hit], region[hit]
    placed["best"], placed["displaced"] = hits["best"].to_numpy()[hit] & unbeaten[rows], ~unbeaten[rows]
    placed["source"] = loci["source"].array[placed["locus"]]
    return {"loci": loci, "exons": exons, "fragments": placed}


def _in_reading_order(
    fragments: pd.DataFrame, used: Flags, repeats: Flags, others: pd.DataFrame | None
) -> pd.DataFrame:
    """The used fragments, each with its `row`, on an axis where each strand of each sequence runs 5' to 3'."""
    start, end = on_axis(fragments, fragments["chrom"].cat.codes.to_numpy())
    covered = np.array([start[repeats], end[repeats]])
    if others is not None:
        number = fragments["chrom"].cat.categories.get_indexer(others["chrom"])
        covered = np.hstack([covered, on_axis(others[number >= 0], number[number >= 0])])
    row = np.flatnonzero(used)
    start, end, model = start[row], end[row], fragments["name"].cat.codes.to_numpy(np.int64)[row]
    bare, minus = start - covered_before(start, *union(*covered)), (fragments["strand"] == "-").to_numpy()[row]
    start, end = np.where(minus, -end - STRIDE, start), np.where(minus, -start - STRIDE, end)
    # Ties are settled by end and model, so that the order of the input does not matter. Few rows need that slow sort.
    order = np.argsort(start, kind="stable")
    alone = run_starts(start[order])
    tied = ~(alone & np.roll(alone, -1))
    order[tied] = order[tied][np.lexsort([key[order[tied]] for key in (model, end, start)])]
    hits = {"row": row, "start": start, "end": end, "model": model, "bare": np.where(minus, -bare, bare)}
    hits |= {column: fragments[column].to_numpy()[row] for column in ("model_start", "model_end", "score", "mark")}
    return pd.DataFrame({column: values[order] for column, values in hits.items()}, copy=False)


def _place_on_models(hits: pd.DataFrame, models: pd.DataFrame) -> None:
    length, model = models["length"].to_numpy().clip(1), hits["model"].to_numpy()
    offset, scale, whole = np.zeros(len(models)), np.ones(len(models)), length.copy()
    for suffix, (first, last) in L1_PIECES.items():
        piece = np.asarray(models.index.str.endswith(suffix))
        offset[piece], scale[piece], whole[piece] = first, (last - first) / length[piece], L1_LENGTH
    for column in ("model_start", "model_end"):
        hits[column] = (offset[model] + scale[model] * hits[column]).astype(np.int64)
    hits["model_length"], hits["model_left"] = whole[model], whole[model] - hits["model_end"]
    for column in ("repeat_class", "kin"):
        hits[column] = pd.factorize(models[column])[0][model]


def _elements(hits: pd.DataFrame, models: pd.DataFrame, unseen_insertion: int) -> Integers:
    """Each hit's element. Sets its `role`, `best` (no stronger hit covers it) and `usable` (none of another role)."""
    own = np.arange(len(hits))
    kernels.strongest_cover(hits[["start", "end", "score", "repeat_class"]].to_records(False), cover := own.copy())
    while not np.array_equal(cover[cover], cover):
        cover = cover[cover]
    hits["best"] = cover == own
    junctions = _junctions(hits)
    roles = _settle_roles(models, junctions)
    role = roles[hits["model"]]
    hits["role"], hits["usable"] = role[cover], role == role[cover]

    chained = kernels.chain(hits[_CHAINED].to_records(False), unseen_insertion, np.zeros(len(hits), bool))
    part = components(len(hits), chained.T, (own, cover))
    parts = _parts(hits, part)
    owner, internals = np.arange(len(parts)), np.flatnonzero(parts.role == INTERNAL)
    kernels.attach_ltrs(parts, internals, _known_pairs(models, roles, junctions), len(models), owner)
    links = (np.arange(len(parts)), owner), _halves(parts, internals, owner), part[_marked(hits)]
    return np.asarray(components(len(parts), *links)[part])


def _junctions(hits: pd.DataFrame) -> Counter[tuple[int, int]]:
    """How often the end of one model runs straight into the start of another."""
    start, end, model, model_start, model_left = (
        hits[column].to_numpy()[hits["best"]] for column in ("start", "end", "model", "model_start", "model_left")
    )
    meet = np.maximum.reduce([abs(start[1:] - end[:-1]), model_left[:-1], model_start[1:]]) <= kernels.JUNCTION
    meet &= model[1:] != model[:-1]
    return Counter(pd.DataFrame({"first": model[:-1][meet], "second": model[1:][meet]}).value_counts().to_dict())


def _settle_roles(models: pd.DataFrame, junctions: Counter[tuple[int, int]]) -> Integers:
    """Roles, with those that names left open settled where a short model is seen at both ends of a long one."""
    named, length, chosen = (models[column].to_numpy() for column in ("role", "length", "chosen"))
    role, of_class = named.copy(), (models["repeat_class"] == "LTR").to_numpy()
    for short, long in junctions:
        may_pair = of_class[short] and of_class[long] and named[short] != INTERNAL and named[long] != LTR
        if may_pair and junctions[long, short] and length[long] > max(length[short], LONGEST_LTR):
            role[short], role[long] = LTR, INTERNAL
    if len(unresolved := models.index[chosen & (role == UNRESOLVED)]):
        note(
            f"Neither names nor neighbours tell whether {listing(unresolved, 3)} are LTRs or internal regions, so the "
            "structure of their loci is 'unresolved'. A --families table settles it."
        )
    if (chosen & (role == BODY) & ~models["length_known"]).any():
        note("Model lengths are not stated, so 'complete' is judged by the furthest match. --library gives them.")
    if (role[chosen] == LTR).any() and (role[of_class] == LTR).all():
        note("No internal region is among the models, so the LTRs of any provirus are labelled solo too.")
    return np.asarray(role)


def _known_pairs(models: pd.DataFrame, role: Integers, junctions: Counter[tuple[int, int]]) -> Integers:
    """Pairs, as `ltr * len(models) + internal`, that the family table or the names give, or that are seen twice."""
    keys = [[*families, f" {stem_of(name).lower()}"] for name, families in models["families"].items()]
    keyed = pd.DataFrame({"model": range(len(models)), "key": keys})
    named = keyed[role == LTR].explode("key").merge(keyed[role == INTERNAL].explode("key"), on="key")
    either_way = junctions + Counter({pair[::-1]: count for pair, count in junctions.items()})
    seen = [ltr * len(models) + internal for (ltr, internal), count in either_way.items() if count >= 2]
    return np.union1d(named["model_x"] * len(models) + named["model_y"], seen).astype(np.int64)


def _parts(hits: pd.DataFrame, part: Integers) -> np.recarray:
    """A record for each LTR, internal region or whole element, from its best hits. Its model is the strongest's."""
    best = hits[hits["best"]].groupby(part[hits["best"]])
    parts = best[["start", "model_start", "model_length", "role"]].first()
    parts["end"], parts["model_left"] = best["end"].max(), best["model_left"].last()
    parts["bare_start"], parts["bare_end"] = best["bare"].min(), best["bare"].max()
    parts["model"] = hits["model"].to_numpy()[best["score"].idxmax()]
    return parts.to_records(False)  # type: ignore[no-any-return]


def _halves(parts: np.recarray, internals: Integers, owner: Integers) -> tuple[Integers, Integers]:
    """Neighbouring internal regions that share one pair of LTRs and differ by a local duplication."""
    own = np.arange(len(parts))
    opened, closed = (np.isin(internals, owner[flank]) for flank in (own < owner, own > owner))
    between = np.flatnonzero((opened & ~closed)[:-1] & (closed & ~opened)[1:])
    first, second = parts[internals[between]], parts[internals[between + 1]]
    repeated = first["model_length"] - first["model_left"] - second["model_start"]
    local = np.maximum(repeated, second["start"] - first["end"]) <= LOCAL_DUPLICATION
    between = between[local & (first["model"] == second["model"])]
    return internals[between], internals[between + 1]


def _marked(hits: pd.DataFrame) -> Integers:
    """The neighbours that RepeatMasker itself numbered as one element, in two rows."""
    mark, start, end = (hits[column].to_numpy() for column in ("mark", "start", "end"))
    order = np.argsort(mark, kind="stable")
    first, second = pairs = np.array([order[:-1], order[1:]])
    same = (mark[first] >= 0) & (mark[first] == mark[second])
    return np.asarray(pairs[:, same & (start[second] - end[first] <= kernels.LONGEST_INSERTION)])


def _label(hits: pd.DataFrame, models: pd.DataFrame, fragments: pd.DataFrame) -> tuple[pd.DataFrame, pd.Categorical]:
    """The loci, each described by its strongest hit (of its internal region, if it has one), and each hit's region."""
    locus, role, best, score = (hits[column].to_numpy() for column in ("locus", "role", "best", "score"))
    leader = pd.Series((role + 4 * best) * (np.ptp(score) + 1) + score).groupby(locus).idxmax().to_numpy()
    core = best & (role == role[leader][locus])
    span = hits.loc[core, ["locus", "start", "end"]].groupby("locus").agg({"start": "min", "end": "max"})
    middle, (first, last) = (hits["start"] + hits["end"]).to_numpy() // 2, span.to_numpy()[locus].T
    flank = (role == LTR) & (role[leader] == INTERNAL)[locus]
    five, three = flank & (middle < first), flank & (middle > last)
    region = _first_true({"5LTR": five, "3LTR": three, "LTR": role == LTR, "internal": role == INTERNAL}, "body")

    on_model = (locus[core] * STRIDE + hits[edge].to_numpy()[core].clip(0) for edge in ("model_start", "model_end"))
    start, end = union(*on_model)
    coverage = np.minimum(np.bincount(start // STRIDE, end - start) / hits["model_length"].to_numpy()[leader], 1)
    flanked = np.bincount(locus, five) * np.bincount(locus, three) > 0
    whole = np.where(role[leader] == INTERNAL, flanked, coverage >= COMPLETE_COVERAGE)
    structures = {"solo_LTR": role[leader] == LTR, "unresolved": role[leader] == UNRESOLVED, "complete": whole}
    loci = fragments[["chrom", "strand"]].take(hits["row"].to_numpy()[leader]).reset_index(drop=True)
    for column, label in (("family", "family"), ("repertoire", "repeat_class"), ("source", "source")):
        loci[column] = pd.Categorical(models[label].map(safe_name))[hits["model"].to_numpy()[leader]]
    return loci.assign(structure=_first_true(structures, "truncated"), coverage=coverage.round(3)), region


def _first_true(flags: dict[str, Flags], otherwise: str) -> pd.Categorical:
    codes = np.select(list(flags.values()), list(range(len(flags))), len(flags))
    return pd.Categorical.from_codes(codes, [*flags, otherwise])


def best_explanations(hits: pd.DataFrame, models: pd.DataFrame) -> Integers:
    """For each hit, itself or the hit that it gives way to.

    A hit gives way to rivals that cover half of it and together score more. Hits are taken first by score per base,
    so that a long weak hit cannot displace the pieces of a real copy, and then by score, which removes scraps.
    """
    start, end = on_axis(hits, hits["chrom"].cat.codes.to_numpy())
    classes = pd.factorize(models["repeat_class"])[0][hits["name"].cat.codes]
    reading, score = 2 * classes + (hits["strand"] == "-").to_numpy(), hits["score"].to_numpy(float)
    order = np.argsort(start, kind="stable")
    opens = np.flatnonzero(start[order] >= np.append(-1, np.maximum.accumulate(end[order])[:-1]))
    contested = np.minimum.reduceat(reading[order], opens) < np.maximum.reduceat(reading[order], opens)
    best = np.arange(len(hits))
    for first, stop in zip(opens[contested], np.append(opens[1:], len(hits))[contested], strict=True):
        pile = order[first:stop]
        spans = np.column_stack([start[pile], end[pile]]) - start[pile[0]]
        best[pile] = pile[_settle(spans, reading[pile], score[pile])]
    return best


def _settle(spans: Integers, reading: Integers, score: Floats) -> Integers:
    best = np.arange(len(spans))
    for merit in (score / np.diff(spans)[:, 0], score):
        owner = np.full(spans.max(), -1)
        for hit in np.lexsort((reading, -merit)):
            if best[hit] != hit:
                continue
            bases = owner[slice(*spans[hit])]
            rivals, shared = np.unique(bases[(bases >= 0) & (reading[bases] != reading[hit])], return_counts=True)
            if 2 * shared.sum() >= len(bases) and score[rivals].sum() >= score[hit]:
                best[hit] = rivals[shared.argmax()]
            else:
                bases[bases < 0] = hit
    return best[best]
