"""Probes aligned to their targets, from text to the words that the model scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wherefrom.core.errors import InputError, counted
from wherefrom.core.sequences import UNKNOWN, Codes, Words, encode
from wherefrom.core.types import Flags, Integers
from wherefrom.probes.weights import LONGEST, NO_GAP, SHORTEST, UNPAIRED

_WIDTH = LONGEST + 1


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

    def __len__(self) -> int:
        return len(self.probes)

    def __getitem__(self, rows: Any) -> "Duplexes":
        return Duplexes(self.probes[rows], self.sites[rows], self.lengths[rows], self.gaps[rows], self.extras[rows])

    @property
    def mismatches(self) -> Integers:
        changed = self.probes ^ self.sites
        return np.asarray(np.bitwise_count((changed | changed >> np.uint64(1)) & np.uint64(0x5555555555555555)), int)

    @property
    def gapped(self) -> Flags:
        return self.gaps >= 0

    @property
    def perfect(self) -> Flags:
        return np.asarray((self.probes == self.sites) & ~self.gapped)

    def columns(self) -> tuple[Integers, ...]:
        """The fields in the one set of types that the kernels are compiled for."""
        words = (np.array(column, np.uint64).view(np.int64) for column in (self.probes, self.sites))
        return *words, *(np.array(column, np.int64) for column in (self.lengths, self.gaps, self.extras))

    def with_own_targets(self) -> "Duplexes":
        return Duplexes(self.probes, self.probes, self.lengths, np.full_like(self.gaps, NO_GAP), self.extras)


def tile_words(codes: Codes, length: int) -> tuple[Words, Flags]:
    """Every window of a sequence, and whether all its bases are known."""
    count = max(len(codes) - length + 1, 0)
    words = np.append(codes & 3, np.zeros(LONGEST, np.uint8)).astype(np.uint64)
    for width in (1, 2, 4, 8, 16):
        words = words[:-width] << np.uint64(2 * width) | words[width:]
    unknown = np.append(0, np.cumsum(codes >= UNKNOWN))
    return words[:count] >> np.uint64(2 * (LONGEST - length)), unknown[length:] == unknown[:count]


def parse_duplexes(probes: Sequence[str], targets: Sequence[str]) -> Duplexes:
    """Read aligned pairs in either case, with U for T and at most one '-' in a pair."""

    def refuse(faulty: Flags, fault: str) -> None:
        if faulty.any():
            row = int(faulty.argmax())
            others = f" ({counted(int(faulty.sum()), 'pair')} in all)" if faulty.sum() > 1 else ""
            raise InputError(f"Probe '{probes[row][:60]}' and target '{targets[row][:60]}'{others}: {fault}.")

    widths, target_widths = (np.fromiter(map(len, texts), int, len(texts)) for texts in (probes, targets))
    refuse((widths == 0) | (target_widths == 0), "a sequence is missing")
    refuse(widths != target_widths, "their lengths differ. Give bases only, aligned with '-' for a gap")
    wrong_length = f"the model covers probes of {SHORTEST} to {LONGEST} bases"
    refuse(widths > _WIDTH, wrong_length)
    (probe_codes, probe_gaps), (site_codes, site_gaps) = _grid(probes), _grid(targets)
    inside = np.arange(_WIDTH) < widths[:, None]
    unknown = (probe_codes == UNKNOWN) & ~probe_gaps | (site_codes == UNKNOWN) & ~site_gaps
    refuse((unknown & inside).any(axis=1), "only A, C, G, T, U and '-' can be scored")
    refuse(probe_gaps.sum(axis=1) + site_gaps.sum(axis=1) > 1, "the model covers one gap of one base")
    lengths = widths - probe_gaps.any(axis=1)
    refuse((lengths < SHORTEST) | (lengths > LONGEST), wrong_length)

    column = (probe_gaps | site_gaps).argmax(axis=1)
    # An extra target base at either end only overhangs.
    gapped = site_gaps.any(axis=1) | probe_gaps.any(axis=1) & (column > 0) & (column < lengths)
    extras = np.where(site_gaps.any(axis=1), UNPAIRED, site_codes[np.arange(len(column)), column])
    kept = inside & ~probe_gaps
    duplexes = Duplexes(
        _words(probe_codes, kept),
        _words(np.where(site_gaps, probe_codes, site_codes), kept),
        lengths.astype(np.int8),
        np.where(gapped, column, NO_GAP).astype(np.int8),
        np.where(gapped, extras, 0).astype(np.int8),
    )
    distant = duplexes.mismatches > lengths // 3
    misread = distant.copy()
    misread[distant] = _match_another_way(probe_codes[distant], site_codes[distant], widths[distant])
    refuse(misread, "the target is the probe's complement or reverse. Write it as its perfect probe would read")
    return duplexes


def _match_another_way(probes: Integers, sites: Integers, widths: Integers) -> Flags:
    """Whether a site is closer to its probe than chance allows, once it is complemented, reversed or both."""
    mirrored = widths.astype(np.int8)[:, None] - 1 - np.arange(_WIDTH, dtype=np.int8)
    backwards = np.take_along_axis(sites, mirrored.clip(0), axis=1)
    mismatches = [((probes != other) & (mirrored >= 0)).sum(axis=1) for other in (3 - sites, backwards, 3 - backwards)]
    # 2 of 18 bases or 4 of 25: one unrelated pair in ten million comes that close.
    return np.asarray(np.min(mismatches, axis=0) <= (widths - 12) // 3)


def _grid(texts: Sequence[str]) -> tuple[Integers, Flags]:
    letters = "".join([text.ljust(_WIDTH) for text in texts]).encode("ascii", "replace")
    return encode(letters).reshape(-1, _WIDTH), np.frombuffer(letters, np.uint8).reshape(-1, _WIDTH) == ord("-")


def _words(codes: Integers, kept: Flags) -> Words:
    words = np.zeros(len(codes), np.uint64)
    for column, keep in zip(np.ascontiguousarray(codes.T), np.ascontiguousarray(kept.T), strict=True):
        np.copyto(words, words << np.uint64(2) | column.astype(np.uint64), where=keep)
    return words
