"""Motif recovery: how early a list's genes appear in each motif's ranking of all genes (Janky et al. 2014)."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from wherefrom.core.threads import blocks, thread_map
from wherefrom.core.types import Floats, Integers
from wherefrom.enrichment.hypergeometric import SMALLEST_P, log_probability

# Fewer motifs than this cannot show how the unrelated ones are spread.
MOTIFS_FOR_EMPIRICAL_NULL = 100
MOTIFS_PER_TASK = 2048
_RANKS_PER_TASK = 50_000


def recover(ranks: Integers, total: int, top_share: float = 0.03) -> pd.DataFrame:
    """Score zero-based `ranks` (listed genes × motifs) from rankings of `total` genes.

    `p_random` is against random lists; `p` also allows for what all motifs share.
    """
    cutoff = round(top_share * total)
    areas = np.zeros(ranks.shape[1], np.int64)
    for gene in ranks:
        areas += cutoff - 1 - np.minimum(gene, cutoff - 1)
    auc = areas / (cutoff * len(ranks))
    nes = (auc - auc.mean()) / auc.std() if np.ptp(areas) else np.zeros(len(auc))
    p_random = area_tail(len(ranks), total, cutoff, int(areas.max()))[areas]
    return pd.DataFrame({"auc": auc, "nes": nes, "p": against_other_motifs(p_random), "p_random": p_random})


def area_tail(drawn: int, total: int, cutoff: int, largest: int) -> Floats:
    """The chance that a random list has an area of at least 0, 1, ... `largest`.

    The number of listed genes above the cut-off is hypergeometric. Their ranks are taken as independent, which
    errs a little on the safe side because two genes cannot really share one.
    """
    width = cutoff - 1
    fewest = max(0, drawn + width - total)
    probabilities = np.exp(log_probability(np.arange(fewest, min(drawn, width) + 1), total, width, drawn))
    probabilities = np.concatenate([np.zeros(fewest), probabilities])
    at_least = np.cumsum(probabilities[::-1])[::-1]
    tail = np.zeros(largest + 1)
    given = np.zeros(largest + 1)  # the tail given that `above` genes are above the cut-off
    given[0] = 1
    for above, probability in enumerate(probabilities):
        if at_least[above] < 1e-6 * tail[-1] or above == len(probabilities) - 1:
            tail += at_least[above] * given
            break
        tail += probability * given
        # A moving average, summed from the small end so that tiny tails keep their precision.
        summed = np.cumsum(np.concatenate([np.ones(width), given])[::-1])[::-1]
        given = (summed[: largest + 1] - summed[width:]) / width
    tail[0] = 1
    return np.clip(tail, SMALLEST_P, 1)


def against_other_motifs(p: Floats) -> Floats:
    """Widen and shift the null until the bulk of the motifs fits it; never make a p-value smaller.

    Real lists are not random: long or GC-rich regulatory regions rank high for thousands of motifs at once.
    """
    if len(p) < MOTIFS_FOR_EMPIRICAL_NULL:
        return p
    from scipy.special import ndtr, ndtri

    z = -ndtri(np.minimum(p, 1 - 1e-9))
    middle, one_sd = np.quantile(z, [0.5, ndtr(1)])
    centre = max(middle, 0)
    return np.asarray(np.maximum(ndtr((centre - z) / max(one_sd - centre, 1)), p))


def recovery_curve(ranks: Integers, depth: int) -> Integers:
    """How many of the genes have been met by each rank."""
    return np.cumsum(np.bincount(ranks[ranks < depth], minlength=depth))


def recovery_envelope(ranks: Integers, depth: int) -> tuple[Floats, Floats]:
    """The mean and standard deviation of all motifs' recovery curves, without building the curves."""

    def steps(motifs: slice) -> Floats:
        block = np.sort(np.ascontiguousarray(ranks[:, motifs].T, dtype=np.int32), axis=1)
        met = block < depth
        # Meeting gene j + 1 raises a curve from j to j + 1, and its square by 2j + 1.
        rises = np.broadcast_to(2.0 * np.arange(len(ranks)) + 1, block.shape)[met]
        where = block[met]
        return np.stack([np.bincount(where, minlength=depth), np.bincount(where, rises, minlength=depth)])

    parts = thread_map(steps, blocks(ranks.shape[1], MOTIFS_PER_TASK))
    mean, mean_square = np.cumsum(np.sum(parts, axis=0), axis=1) / ranks.shape[1]
    return mean, np.sqrt(np.maximum(mean_square - mean**2, 0))


def rank_within(ranks: Integers, total: int, parts: Iterable[Integers], *, dropped: bool) -> Integers:
    """Rank genes again within a background, given part by part as the ranks of its genes or of the `dropped`."""
    from wherefrom.enrichment.regulators.motif_kernels import mark_ranks

    marks = np.zeros((ranks.shape[1], total // 64 + 1), np.uint64)
    for part in parts:
        mark_ranks(np.ascontiguousarray(part, dtype=np.int32), marks)

    def again(motifs: slice) -> Integers:
        own, bits = ranks[:, motifs].astype(np.int32), marks[motifs]
        # The marks before a rank are those of the earlier words of its motif's row, and the lower bits of its own.
        counts = np.bitwise_count(bits)
        earlier = counts.cumsum(axis=1, dtype=np.int32) - counts
        words = (own >> 6) + np.arange(0, bits.size, bits.shape[1])
        lower = (np.uint64(1) << (own & 63).astype(np.uint64)) - np.uint64(1)
        before = earlier.take(words) + np.bitwise_count(bits.take(words) & lower)
        return np.asarray(own - before if dropped else before, ranks.dtype)

    return np.hstack(thread_map(again, blocks(len(marks), _RANKS_PER_TASK // len(ranks) + 1)))
