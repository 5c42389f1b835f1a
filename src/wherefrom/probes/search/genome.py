"""A genome at two bits a base, its records laid end to end on one axis."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.sequences import UNKNOWN, Codes, Record, Words, encode, reverse_complement_words
from wherefrom.core.types import Integers

Positions = NDArray[np.int64]

# Unknown bases before, between and after the records, so that no site spans two and no kernel reads past the end.
MARGIN = 32
START_BITS = 36  # hold any position on the axis
_SLAB = 1 << 20  # bases packed at once, which fit the processor's cache
_BASES_PER_WORD = 32
_UNPACKED = (np.arange(256)[:, None] >> [6, 4, 2, 0] & 3).astype(np.uint8).view(np.uint32).ravel()


class Text(NamedTuple):
    """The arrays of a `Genome`, as kernels take them."""

    words: Words
    unknown: Positions
    edges: Positions  # start, end, start, end, ... of the records


@dataclass(frozen=True, eq=False)
class Genome:
    """Unknown bases hold random codes in `words`, so that long runs of N look like no probe."""

    names: list[str]
    starts: Positions  # of each record on the axis
    lengths: Positions
    words: Words  # 32 bases each, the first in the highest bits
    unknown: Positions  # start, end, start, end, ... of the runs of unknown bases

    @property
    def size(self) -> int:
        return int(self.lengths.sum())

    @property
    def unknown_bases(self) -> int:
        """Within the records."""
        margins = _BASES_PER_WORD * len(self.words) - self.size
        return int(np.diff(self.unknown)[::2].sum()) - margins

    @cached_property
    def text(self) -> Text:
        return Text(self.words, self.unknown, np.column_stack([self.starts, self.starts + self.lengths]).ravel())

    def locate(self, positions: Integers) -> tuple[Positions, Positions]:
        """The record of each position on the axis, and the position within it."""
        records = np.searchsorted(self.starts, positions, side="right") - 1
        return records, positions - self.starts[records]

    def windows(self, positions: Positions, length: int, reverse: Any = False) -> Words:
        """The word of `length` bases that starts at each position, or where `reverse`, its reverse complement."""
        index, shift = positions >> 5, (2 * (positions & 31)).astype(np.uint64)
        window = self.words[index] << shift | self.words[index + 1] >> np.uint64(1) >> np.uint64(63) - shift
        window >>= np.uint64(64 - 2 * length)
        return np.where(reverse, reverse_complement_words(window, length), window)

    def codes(self, start: int, end: int) -> Codes:
        first = start // _BASES_PER_WORD
        packed = self.words[first : end // _BASES_PER_WORD + 1].astype(">u8").view(np.uint8)
        codes = _UNPACKED[packed].view(np.uint8)[start - first * _BASES_PER_WORD :][: end - start]
        low, high = np.searchsorted(self.unknown, [start, end], side="right")
        for run_start, run_end in self.unknown[low & ~1 : high + 1 & ~1].reshape(-1, 2).tolist():
            codes[max(run_start - start, 0) : run_end - start] = UNKNOWN
        return codes


def pack_genome(records: Iterable[Record]) -> Genome:
    names, sizes, edges = [], [], []
    words, waiting = bytearray(), bytearray()

    def add(letters: bytes, last: bool = False) -> None:
        waiting.extend(letters)
        while len(waiting) >= (1 if last else _SLAB):
            codes, first = encode(bytes(waiting[:_SLAB])).copy(), 4 * len(words)
            del waiting[:_SLAB]
            if UNKNOWN in codes:
                unknown = codes == UNKNOWN
                edges.append(first + np.flatnonzero(np.diff(unknown, prepend=False, append=False)))
                codes[unknown] = np.random.default_rng(first // _SLAB).integers(4, size=unknown.sum(), dtype=np.uint8)
            # The multiplication gathers the codes in four bytes into the highest one.
            packed = (codes.view("<u4") * np.uint32(0x40100401) >> np.uint32(24)).astype(np.uint8)
            words.extend(packed.view(">u8").astype(np.uint64).data)

    for record in records:
        names.append(record.name)
        sizes.append(len(record.letters))
        add(b"N" * MARGIN)
        add(record.letters)
    add(b"N" * (3 * MARGIN + -len(waiting) % _BASES_PER_WORD), last=True)
    lengths = np.array(sizes, np.int64)
    starts = np.cumsum(lengths + MARGIN) - lengths
    return Genome(names, starts, lengths, np.frombuffer(words, np.uint64), np.concatenate(edges))
