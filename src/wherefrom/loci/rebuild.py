"""Rebuild elements from their fragments: hits are chained into parts, and LTRs attached to internal regions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.intervals import STRIDE, covered_before, on_axis, run_starts, union
from wherefrom.core.types import Flags, Integers
from wherefrom.loci import chain_kernels, pairing

# Dfam models an L1 in three pieces. These are their places on a full-length element.
L1_PIECES = {"_5end": (0, 2_150), "_orf2": (2_100, 5_400), "_3end": (5_250, 6_150)}
L1_LENGTH = 6_150


@dataclass(frozen=True)
class Assembly:
    """Hits grouped into elements.

    `hits` has the chosen fragments in reading order: `row` in the input, `model`, `role`, model coordinates, `element`,
    `best` (no stronger hit covers it) and `usable` (none of another role does).
    """

    hits: pd.DataFrame
    models: pd.DataFrame


def assemble(
    fragments: pd.DataFrame,
    models: pd.DataFrame,
    chosen: Flags,
    insertions: pd.DataFrame | None = None,
    *,
    blind: bool = False,
) -> Assembly:
    """The elements that hold a fragment of a chosen model.

    Their whole class is rebuilt, so that choosing an LTR does not make the ends of its proviruses look solo. Other
    classes, and `insertions`, show which gaps hold repeats; `blind` says that there is no such evidence to be had.
    """
    of_class = models["repeat_class"].isin(models["repeat_class"][chosen]).to_numpy()
    hits = _in_reading_order(fragments, models, of_class, insertions)
    cover = _covering_hits(hits, models)
    hits["best"] = cover == np.arange(len(hits))
    seen = pairing.junctions(hits)
    models = models.assign(role=pairing.settle_roles(models, seen))
    role = hits["role"] = models["role"].to_numpy()[hits["model"]]
    usable = role == role[cover]
    part = _chain(hits, models, cover, usable, blind)
    hits["role"] = role[cover]
    parts = _describe_parts(hits, part)
    owner = pairing.attach_ltrs(parts, pairing.known_pairs(models, seen), len(models))
    owner = _join_marked(hits, part, pairing.close_proviruses(parts, owner))
    element = owner[part]
    wanted = np.bincount(element[chosen[hits["model"]]], minlength=len(owner)) > 0
    hits["element"], hits["usable"] = (np.cumsum(wanted) - 1)[element], usable
    return Assembly(hits if wanted.all() else hits[wanted[element]].reset_index(drop=True), models)


def _in_reading_order(
    fragments: pd.DataFrame, models: pd.DataFrame, chosen: Flags, insertions: pd.DataFrame | None
) -> pd.DataFrame:
    """The chosen fragments on an axis where each strand of each sequence runs 5' to 3'."""
    sequence, model = fragments["chrom"].cat.codes.to_numpy(), fragments["name"].cat.codes.to_numpy().astype(np.int64)
    start, end = on_axis(fragments, sequence)
    annotated = union(start, end)
    if insertions is not None:
        number = fragments["chrom"].cat.categories.get_indexer(insertions["chrom"])
        more = on_axis(insertions[number >= 0], number[number >= 0])
        annotated = union(*map(np.concatenate, zip(annotated, more, strict=True)))
    row = np.flatnonzero(chosen[model])
    start, end, model = start[row], end[row], model[row]
    bare = start - covered_before(start, *annotated)
    minus = (fragments["strand"] == "-").to_numpy()[row]
    start, end = np.where(minus, -end - STRIDE, start), np.where(minus, -start - STRIDE, end)
    order = _sorted_by_place(start, end, model)
    placed = {"row": row, "start": start, "end": end, "model": model, "bare": np.where(minus, -bare, bare)}
    hits = pd.DataFrame({column: values[order] for column, values in placed.items()}, copy=False)
    for column in ("model_start", "model_end", "score", "mark"):
        hits[column] = fragments[column].to_numpy()[hits["row"]]
    _place_on_models(hits, models)
    return hits


def _sorted_by_place(start: Integers, end: Integers, model: Integers) -> Integers:
    """Order by start; ties are settled by end and model, so that the order of the input does not matter."""
    order = np.argsort(start, kind="stable")
    alone = run_starts(start[order])
    tied = np.flatnonzero(~(alone & np.roll(alone, -1)))
    rows = order[tied]
    order[tied] = rows[np.lexsort((model[rows], end[rows], start[rows]))]
    return order


def _place_on_models(hits: pd.DataFrame, models: pd.DataFrame) -> None:
    length = models["length"].to_numpy().clip(1)
    offset, scale, whole = np.zeros(len(models)), np.ones(len(models)), length.copy()
    for suffix, (first, last) in L1_PIECES.items():
        piece = np.asarray(models.index.str.endswith(suffix))
        offset[piece], scale[piece], whole[piece] = first, (last - first) / length[piece], L1_LENGTH
    model = hits["model"].to_numpy()
    for column in ("model_start", "model_end"):
        hits[column] = (offset[model] + scale[model] * hits[column].to_numpy()).astype(np.int64)
    hits["model_length"] = whole[model]
    hits["model_left"] = hits["model_length"] - hits["model_end"]


def _covering_hits(hits: pd.DataFrame, models: pd.DataFrame) -> Integers:
    """For each hit, the uncovered hit that stands for it."""
    start, end = hits["start"].to_numpy(), hits["end"].to_numpy()
    rank = np.empty(len(hits), dtype=np.int64)
    rank[np.argsort(-hits["score"].to_numpy(), kind="stable")] = np.arange(len(hits))
    repeat_class = pd.factorize(models["repeat_class"])[0][hits["model"]]
    cover = np.arange(len(hits))
    chain_kernels.strongest_cover(start, end, rank, repeat_class, cover)
    while not np.array_equal(cover[cover], cover):
        cover = cover[cover]
    return cover


def _chain(hits: pd.DataFrame, models: pd.DataFrame, cover: Integers, usable: Flags, blind: bool) -> Integers:
    """Number the parts (one LTR, internal region or whole element each) in order of start, and give each hit's."""
    hits["kin"] = models["kin"].to_numpy()[hits["model"]]
    arrays = np.array([hits[column] for column in chain_kernels.CHAINED], np.int64)
    own, unseen_insertion = np.arange(len(hits)), chain_kernels.UNSEEN_INSERTION if blind else 0
    previous = own.copy()
    chain_kernels.chain(arrays, usable, unseen_insertion, np.zeros(len(hits), bool), previous)
    root = chain_kernels.components(len(hits), np.tile(own, 2), np.concatenate([previous, cover]))
    return np.asarray((np.cumsum(root == own) - 1)[root])


def _describe_parts(hits: pd.DataFrame, part: Integers) -> pd.DataFrame:
    """A row for each part, from its best hits. Its model is that of the strongest."""
    best = np.flatnonzero(hits["best"])
    best = best[np.argsort(part[best], kind="stable")]
    opens = run_starts(part[best])
    cuts, first, last = np.flatnonzero(opens), best[opens], best[np.roll(opens, -1)]
    column = {name: values.to_numpy() for name, values in hits.items()}
    strongest = best[pd.Series(column["score"][best]).groupby(part[best]).idxmax()]
    parts = {name: column[name][first] for name in ("start", "model_start", "model_length", "role")}
    parts |= {
        "end": np.maximum.reduceat(column["end"][best], cuts),
        "bare_start": np.minimum.reduceat(column["bare"][best], cuts),
        "bare_end": np.maximum.reduceat(column["bare"][best], cuts),
        "model_left": column["model_left"][last],
        "model": column["model"][strongest],
    }
    return pd.DataFrame(parts, copy=False)


def _join_marked(hits: pd.DataFrame, part: Integers, owner: Integers) -> Integers:
    """Also join the neighbours that RepeatMasker itself marked as one element."""
    marked = np.flatnonzero(hits["mark"].to_numpy() >= 0)
    marked = marked[np.argsort(hits["mark"].to_numpy()[marked], kind="stable")]
    first, second = marked[:-1], marked[1:]
    gap = hits["start"].to_numpy()[second] - hits["end"].to_numpy()[first]
    same = ~run_starts(hits["mark"].to_numpy()[marked])[1:] & (gap <= chain_kernels.LONGEST_INSERTION)
    left, right = np.append(np.arange(len(owner)), part[first[same]]), np.append(owner, part[second[same]])
    return chain_kernels.components(len(owner), left, right)
