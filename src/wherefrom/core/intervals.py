"""Interval arithmetic on one axis that holds every sequence, each far from the next."""

import numpy as np
import pandas as pd

from wherefrom.core.types import Flags, Integers

STRIDE = 1 << 36


def on_axis(rows: pd.DataFrame, sequence: Integers) -> tuple[Integers, Integers]:
    """Starts and ends, with sequence number `n` beginning at `n * STRIDE`."""
    offset = sequence.astype(np.int64) * STRIDE
    return offset + rows["start"].to_numpy(), offset + rows["end"].to_numpy()


def run_starts(*keys: Integers) -> Flags:
    """Mark each row that differs from the one before it in any key."""
    first = np.ones(len(keys[0]), dtype=bool)
    first[1:] = np.any([key[1:] != key[:-1] for key in keys], axis=0)
    return first


def ranges(first: Integers, stop: Integers) -> tuple[Integers, Integers]:
    """The numbers of every `range(first, stop)` in turn: the row that each comes from, and the number."""
    count = np.maximum(stop - first, 0)
    row = np.repeat(np.arange(len(first)), count)
    return row, np.arange(len(row)) + np.repeat(first - (np.cumsum(count) - count), count)


def union(start: Integers, end: Integers) -> tuple[Integers, Integers]:
    """Sorted, disjoint intervals that cover the same bases."""
    start, end = np.sort(start), np.sort(end)
    first = np.ones(len(start), dtype=bool)
    first[1:] = start[1:] > end[:-1]
    return start[first], end[np.roll(first, -1)]


def covered_before(positions: Integers, start: Integers, end: Integers) -> Integers:
    """How many bases before each position lie in the sorted, disjoint intervals."""
    total = np.concatenate([[0], np.cumsum(end - start)])
    begun = np.searchsorted(start, positions, side="right")
    overhang = np.maximum(np.concatenate([[0], end])[begun] - positions, 0)
    return np.asarray(total[begun] - overhang)


def intersect(
    start: Integers, end: Integers, other_start: Integers, other_end: Integers
) -> tuple[Integers, Integers, Integers, Integers]:
    """Every overlap of an interval with one of the sorted, disjoint others: both indices, its start and its end."""
    first = np.searchsorted(other_end, start, side="right")
    row, other = ranges(first, np.searchsorted(other_start, end, side="left"))
    return row, other, np.maximum(start[row], other_start[other]), np.minimum(end[row], other_end[other])


def subtract(
    start: Integers, end: Integers, mask_start: Integers, mask_end: Integers
) -> tuple[Integers, Integers, Integers]:
    """What the mask leaves of each interval: its index, and the start and end of the piece."""
    mask_start, mask_end = union(mask_start, mask_end)
    free_start, free_end = np.append(-1, mask_end), np.append(mask_start, np.iinfo(np.int64).max)
    row, _, piece_start, piece_end = intersect(start, end, free_start, free_end)
    return row, piece_start, piece_end


def disjoint_exons(pieces: pd.DataFrame) -> pd.DataFrame:
    """Exons (locus, start, end, region) in order: overlaps within a locus go to the earlier piece, and
    touching pieces of one region become one."""
    start, end = on_axis(pieces, pieces["locus"].to_numpy())
    order = np.argsort(start, kind="stable")
    start, end = start[order], end[order]
    start[1:] = np.maximum(start[1:], np.maximum.accumulate(end)[:-1])
    kept = start < end
    start, end, region = start[kept], end[kept], pd.Categorical(pieces["region"])[order[kept]]
    first = run_starts(region.codes)
    first[1:] |= start[1:] > end[:-1]
    start, end = start[first], end[np.roll(first, -1)]
    return pd.DataFrame(
        {"locus": start // STRIDE, "start": start % STRIDE, "end": end % STRIDE, "region": region[first]}
    )
