"""A hash table of some queries' seeds, with the bit filters that stand before it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from wherefrom.core.sequences import Words
from wherefrom.probes.search.genome import Positions
from wherefrom.probes.search.scan_kernels import Counts, hash_seeds, take_turns
from wherefrom.probes.search.seeds import Seeds


@dataclass(frozen=True)
class Table:
    core_filters: Words  # a row for each core
    shape_filters: Words  # a row for each shape
    filter_shift: np.uint64
    buckets: Counts  # for each shape: start, end, start, end, ... in `entries`
    bucket_shift: np.uint64
    entries: Words
    owners: Counts  # the number of each entry's query


def build_table(queries: Words, members: Mapping[int, Positions], seeds: Seeds) -> Table:
    """`members` lists, for each anchor in a probe, the queries whose seeds with that anchor are entered."""
    anchors = seeds["probe_anchor"].tolist()
    own = {anchor: (queries[numbers], numbers.astype(np.uint32)) for anchor, numbers in members.items()}
    entries = np.concatenate([own[anchor][0] for anchor in anchors])
    owners = np.concatenate([own[anchor][1] for anchor in anchors])
    ends = np.cumsum([len(members[anchor]) for anchor in anchors], dtype=np.uint64)

    shapes, cores = int(seeds["shape_number"].max()) + 1, int(seeds["core_number"].max()) + 1
    bucket_bits = max((len(entries) // shapes).bit_length(), 4)
    filter_bits = min(max(bucket_bits + 5, 16), 24)
    filter_shift, bucket_shift = np.uint64(64 - filter_bits), np.uint64(64 - bucket_bits)
    filters, homes = np.zeros((cores + shapes, 1 << filter_bits - 6), np.uint64), np.empty_like(entries)
    hash_seeds(entries, seeds, ends, filters[:cores], filters[cores:], filter_shift, bucket_shift, homes)

    sizes, turns = np.zeros(shapes << bucket_bits, np.uint32), np.empty_like(owners)
    take_turns(homes, sizes, turns)
    buckets = np.empty(2 * len(sizes), np.uint32)
    buckets[1::2] = bucket_ends = np.cumsum(sizes, dtype=np.uint32)
    buckets[::2] = bucket_starts = bucket_ends - sizes
    rows = np.add(bucket_starts.take(homes.view(np.int64)), turns, dtype=np.int64)
    entries[rows], owners[rows] = entries.copy(), owners.copy()
    return Table(
        filters[:cores], filters[cores:], filter_shift, buckets.reshape(shapes, -1), bucket_shift, entries, owners
    )
