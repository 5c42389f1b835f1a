"""Which LTRs belong to which internal regions."""

import numpy as np
import pandas as pd

from wherefrom.core.types import Flags, Integers
from wherefrom.loci import nomenclature
from wherefrom.loci.chain_kernels import LONGEST_INSERTION, SHORT_REACH, UNANNOTATED
from wherefrom.loci.models import BODY, INTERNAL, LONGEST_LTR, LTR, UNRESOLVED

JUNCTION = 50  # bases that may be missing or doubled where an LTR meets its internal region
LOCAL_DUPLICATION = 600  # bases, in the model and in the gap before the repeated stretch
NEIGHBOURS = 4  # internal regions tried on each side of an LTR


def junctions(hits: pd.DataFrame) -> pd.DataFrame:
    """How often the end of one model runs straight into the start of another: (first, second, count)."""
    best = np.flatnonzero(hits["best"])
    start, end, model, model_start, model_left = (
        hits[column].to_numpy()[best] for column in ("start", "end", "model", "model_start", "model_left")
    )
    meet = (np.abs(start[1:] - end[:-1]) <= JUNCTION) & (model[1:] != model[:-1])
    meet &= (model_left[:-1] <= JUNCTION) & (model_start[1:] <= JUNCTION)
    return pd.DataFrame({"first": model[:-1][meet], "second": model[1:][meet]}).value_counts().reset_index()


def settle_roles(models: pd.DataFrame, seen: pd.DataFrame) -> Integers:
    """Roles, with those that names left open settled where a short model is seen at both ends of a long one."""
    role, length = models["role"].to_numpy().copy(), models["length"].to_numpy()
    open_role = np.isin(role, (BODY, UNRESOLVED)) & (models["repeat_class"] == "LTR").to_numpy()
    both_ends = seen.merge(seen, left_on=["first", "second"], right_on=["second", "first"], suffixes=("", "_again"))
    for short, long in zip(both_ends["first"], both_ends["second"], strict=True):
        could_pair = (open_role[short] or role[short] == LTR) and (open_role[long] or role[long] == INTERNAL)
        if could_pair and length[short] < length[long] and length[long] > LONGEST_LTR:
            role[short], role[long] = LTR, INTERNAL
    return np.asarray(role)


def known_pairs(models: pd.DataFrame, seen: pd.DataFrame) -> Integers:
    """Pairs, as `ltr * len(models) + internal`, that the family table or the names give, or that are seen twice."""
    keys = [
        [*(f"family {family}" for family in families), nomenclature.stem_of(name).lower()]
        for name, families in models["families"].items()
    ]
    keyed = pd.DataFrame({"model": range(len(models)), "role": models["role"].to_numpy(), "key": keys}).explode("key")
    named = keyed[keyed["role"] == LTR].merge(keyed[keyed["role"] == INTERNAL], on="key")
    first, second = seen["first"].to_numpy(), seen["second"].to_numpy()
    either_way = np.concatenate([first * len(models) + second, second * len(models) + first])
    counts = pd.Series(np.tile(seen["count"].to_numpy(), 2)).groupby(either_way).sum()
    return np.union1d(named["model_x"] * len(models) + named["model_y"], counts.index[counts >= 2]).astype(np.int64)


def attach_ltrs(parts: pd.DataFrame, pairs: Integers, model_count: int) -> Integers:
    """For each part, the internal region that it flanks, or itself. Parts are in order of start.

    An LTR goes to the nearest internal region that it may flank, one of its own family first. The middle LTR of two
    proviruses in tandem goes to the first.
    """
    role = parts["role"].to_numpy()
    ltrs, internals = np.flatnonzero(role == LTR), np.flatnonzero(role == INTERNAL)
    owner = np.arange(len(parts))
    following = np.searchsorted(internals, ltrs)
    least = np.full(len(ltrs), np.inf)
    for offset in range(-NEIGHBOURS, NEIGHBOURS):
        tried = np.flatnonzero((following + offset >= 0) & (following + offset < len(internals)))
        ltr, internal = ltrs[tried], internals[following[tried] + offset]
        first, second = np.minimum(ltr, internal), np.maximum(ltr, internal)
        unannotated = parts["bare_start"].to_numpy()[second] - parts["bare_end"].to_numpy()[first]
        near = _gap(parts, first, second) <= np.where(unannotated <= UNANNOTATED, LONGEST_INSERTION, SHORT_REACH)
        tried, ltr, internal = tried[near], ltr[near], internal[near]
        model = parts["model"].to_numpy()
        paired = pd.Index(model[ltr] * model_count + model[internal]).isin(pairs)
        cost = _flanking_cost(parts, ltr, internal, paired)
        better = cost < least[tried]
        least[tried[better]], owner[ltr[better]] = cost[better], internal[better]
    return owner


def _gap(parts: pd.DataFrame, first: Integers, second: Integers) -> Integers:
    return np.asarray(parts["start"].to_numpy()[second] - parts["end"].to_numpy()[first])


def _flanking_cost(parts: pd.DataFrame, ltr: Integers, internal: Integers, paired: Flags) -> np.ndarray:
    """For parts that are close, or have only repeats between them. Infinite where the LTR is no flank."""
    first, second = np.minimum(ltr, internal), np.maximum(ltr, internal)
    gap, end = _gap(parts, first, second), parts["end"].to_numpy()
    missing = np.maximum(parts["model_left"].to_numpy()[first], parts["model_start"].to_numpy()[second])
    ends_meet = missing <= JUNCTION
    # A whole LTR inside an internal region landed there later; a scrap of one is a rearrangement.
    lacking = parts["model_start"].to_numpy()[ltr] + parts["model_left"].to_numpy()[ltr]
    nested = (end[second] < end[first]) & ((first == ltr) | (5 * lacking < parts["model_length"].to_numpy()[ltr]))
    flanks = np.where(paired, ends_meet | (gap <= SHORT_REACH), ends_meet & (np.abs(gap) <= JUNCTION))
    cost = np.maximum(gap, JUNCTION) + np.where(paired, 0, SHORT_REACH)
    return np.where(flanks & ~nested, cost, np.inf)


def close_proviruses(parts: pd.DataFrame, owner: Integers) -> Integers:
    """Join two internal regions that share one pair of LTRs and differ by a local duplication."""
    own = np.arange(len(parts))
    opened, closed = (np.isin(own, owner[flank]) for flank in (own < owner, own > owner))
    internals = np.flatnonzero(parts["role"].to_numpy() == INTERNAL)
    first, second, model = internals[:-1], internals[1:], parts["model"].to_numpy()
    halves = opened[first] & ~closed[first] & ~opened[second] & closed[second]
    halves &= (model[first] == model[second]) & (_gap(parts, first, second) <= LOCAL_DUPLICATION)
    reached = (parts["model_length"] - parts["model_left"]).to_numpy()
    halves &= reached[first] - parts["model_start"].to_numpy()[second] <= LOCAL_DUPLICATION
    own[second[halves]] = first[halves]
    return np.asarray(own[owner])
