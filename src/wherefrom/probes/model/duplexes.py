"""Probes aligned to their targets, from text to the words that the model scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wherefrom.core.errors import InputError, counted
from wherefrom.core.sequences import UNKNOWN, Codes, Words, differing, encode, reverse_complement_words
from wherefrom.core.threads import blocks
from wherefrom.core.types import Flags, Integers
from wherefrom.probes.model.weights import LONGEST, NO_GAP, SHORTEST, UNPAIRED

_WIDTH = LONGEST + 1
_GAP, _PAST_END = 5, 8
_CODES = encode(bytes(range(256))).copy()
_CODES[ord("-")], _CODES[0] = _GAP, _PAST_END
_CACHED_TEXTS = 4096
_FURTHEST_SLIDE = 5


@dataclass(frozen=True)
class Duplexes:
    """A site has as many bases as its probe and is written as its perfect probe would be.

    `gaps` holds the probe base at which a duplex bulges, or NO_GAP. `extras` holds the code of the target base looped
    out just before it, or UNPAIRED if that probe base is the one looped out; the site then repeats it.
    """

    probes: Words
    sites: Words
    lengths: Integers
    gaps: Integers
    extras: Integers

    @classmethod
    def of_length(cls, probes: Words, sites: Words, length: int, gaps: Any = NO_GAP, extras: Any = 0) -> "Duplexes":
        return cls(probes, sites, *(np.full(len(probes), column, np.int8) for column in (length, gaps, extras)))

    def __len__(self) -> int:
        return len(self.probes)

    def __getitem__(self, rows: Any) -> "Duplexes":
        return Duplexes(self.probes[rows], self.sites[rows], self.lengths[rows], self.gaps[rows], self.extras[rows])

    @property
    def mismatches(self) -> Integers:
        return _mismatches(self.probes, self.sites)

    @property
    def misaligned(self) -> Flags:
        """Whether sliding a site by a few bases leaves two mismatches at most, and removes more than it overhangs."""
        found, mismatches = np.zeros(len(self), bool), self.mismatches
        for slide in range(1, _FURTHEST_SLIDE + 1):
            overlap = (np.uint64(1) << (2 * (self.lengths - slide)).astype(np.uint64)) - np.uint64(1)
            for one, other in ((self.probes, self.sites), (self.sites, self.probes)):
                left = _mismatches(one >> np.uint64(2 * slide), other & overlap)
                found |= (left <= 2) & (left + slide + 2 < mismatches)
        return found

    @property
    def gapped(self) -> Flags:
        return self.gaps >= 0

    @property
    def perfect(self) -> Flags:
        return np.asarray((self.probes == self.sites) & ~self.gapped)

    def columns(self) -> tuple[Integers, ...]:
        """The fields in the one set of types that the kernels are compiled for."""
        return tuple(part.astype(np.int64) for part in (self.probes, self.sites, self.lengths, self.gaps, self.extras))


def _mismatches(one: Words, other: Words) -> Integers:
    return np.asarray(np.bitwise_count(differing(one, other)), int)


def parse_duplexes(probes: Sequence[str], targets: Sequence[str], lines: Any = None) -> Duplexes:
    """Read aligned pairs in either case, with U for T and at most one '-' in a pair. `lines` numbers them in errors."""

    def refuse(faulty: Flags, fault: str) -> None:
        if faulty.any():
            row = int(faulty.argmax())
            others = f" ({counted(int(faulty.sum()), 'pair')} in all)" if faulty.sum() > 1 else ""
            pair = f"probe '{probes[row][:60]}' and target '{targets[row][:60]}'"
            raise InputError(f"Row {row + 1 if lines is None else lines[row]}, {pair}{others}: {fault}.")

    widths, target_widths = (np.fromiter(map(len, texts), int, len(texts)) for texts in (probes, targets))
    refuse((widths == 0) | (target_widths == 0), "a sequence is missing")
    refuse(widths != target_widths, "their lengths differ. Give bases only, aligned with '-' for a gap")
    wrong_length = f"the model covers probes of {SHORTEST} to {LONGEST} bases"
    refuse(widths > _WIDTH, wrong_length)
    probe_codes, site_codes = _grid(probes), _grid(targets)
    refuse(_count(probe_codes, UNKNOWN) + _count(site_codes, UNKNOWN) > 0, "only A, C, G, T, U and '-' can be scored")
    probe_gaps, site_gaps = _count(probe_codes, _GAP), _count(site_codes, _GAP)
    refuse(probe_gaps + site_gaps > 1, "the model covers one gap of one base")
    lengths = widths - probe_gaps
    refuse((lengths < SHORTEST) | (lengths > LONGEST), wrong_length)

    gaps, extras = np.full(len(lengths), NO_GAP, np.int8), np.zeros(len(lengths), np.int8)
    rows, column = np.divmod(np.flatnonzero(site_codes == _GAP), _WIDTH)
    gaps[rows], extras[rows], site_codes[rows, column] = column, UNPAIRED, probe_codes[rows, column]
    rows, column = np.divmod(np.flatnonzero(probe_codes == _GAP), _WIDTH)
    inner = (column > 0) & (column < lengths[rows])  # an extra target base at either end only overhangs
    gaps[rows[inner]], extras[rows[inner]] = column[inner], site_codes[rows, column][inner]
    without_gap = np.arange(LONGEST) + (np.arange(LONGEST) >= column[:, None])
    for codes in (probe_codes, site_codes):
        codes[rows, :LONGEST] = np.take_along_axis(codes[rows], without_gap, axis=1)
    words = _words(probe_codes, lengths), _words(site_codes, lengths)
    duplexes = Duplexes(*words, lengths.astype(np.int8), gaps, extras)

    misread = duplexes.mismatches > lengths // 3
    far = duplexes[misread]
    backwards = reverse_complement_words(far.sites, lengths[misread])
    complement = ~np.uint64(0) >> (2 * (LONGEST - far.lengths)).astype(np.uint64)
    other_ways = far.sites ^ complement, backwards, backwards ^ complement
    # 2 of 18 bases or 4 of 25: one unrelated pair in ten million comes that close.
    misread[misread] = np.min([_mismatches(far.probes, site) for site in other_ways], axis=0) <= (far.lengths - 12) // 3
    refuse(misread, "the target is the probe's complement or reverse. Write it as its perfect probe would read")
    return duplexes


def _grid(texts: Sequence[str]) -> Codes:
    codes = np.empty((len(texts), _WIDTH), np.uint8)
    for rows in blocks(len(texts), _CACHED_TEXTS):
        letters = np.array(texts[rows], f"U{_WIDTH}").view(np.int32)
        codes[rows] = _CODES.take(letters, mode="clip").reshape(-1, _WIDTH)
    return codes


def _count(codes: Codes, code: int) -> Integers:
    return np.bincount(np.flatnonzero(codes == code) // _WIDTH, minlength=len(codes))


def _words(codes: Codes, lengths: Integers) -> Words:
    bases = (codes[:, :LONGEST] & 3).reshape(-1, 4)
    packed = bases[:, 0] * 64 + bases[:, 1] * 16 + bases[:, 2] * 4 + bases[:, 3]
    return np.asarray(packed.view(">u8") >> (2 * (LONGEST - lengths)).astype(np.uint64))
