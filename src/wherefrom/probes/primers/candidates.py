"""The primers that a stretch of genome offers: for each 3' end on each strand, the best length."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from wherefrom.core.sequences import UNKNOWN, Codes, reverse_complement_words
from wherefrom.probes.primers import rules as r
from wherefrom.probes.primers.energies import DUPLEX_ENDS
from wherefrom.probes.search.genome import Genome

CANDIDATE = np.dtype(
    [
        ("word", np.uint64),  # 5' to 3'
        ("length", np.int64),
        ("edge", np.int64),  # the 5' end on the genome's axis: where an amplicon starts, or ends
        ("right", np.bool_),  # it reads as the minus strand, and so ends an amplicon
        ("tm", np.float64),
        ("penalty", np.float64),
    ],
    align=True,
)
Candidates = NDArray[Any]


def find_candidates(genome: Genome, start: int, end: int, rules: r.PrimerRules) -> Candidates:
    """The left primers, then the right ones, each in order of `edge`."""
    codes = genome.codes(start, end)
    left = _on_strand(codes, rules)
    right = _on_strand(np.where(codes == UNKNOWN, codes, 3 - codes)[::-1], rules)[::-1]
    left["edge"] += start
    right["edge"], right["right"] = end - right["edge"], True
    for side, ahead in ((left, 0), (right, 32)):
        words = genome.windows(side["edge"] - ahead, 32)
        words = reverse_complement_words(words, 32) if ahead else words
        side["word"] = words >> (64 - 2 * side["length"]).astype(np.uint64)
    return np.concatenate([left, right], dtype=CANDIDATE)


def _on_strand(codes: Codes, rules: r.PrimerRules) -> Candidates:
    bases, ends = codes & np.uint8(3), np.arange(1, len(codes) + 1)
    # The first base at which a primer may start, to hold no unknown base and no long run.
    repeats = np.append(False, codes[1:] == codes[:-1])
    in_run = ends - np.maximum.accumulate(np.where(repeats, 0, ends)) >= r.LONGEST_RUN
    earliest = np.maximum.accumulate(np.where(codes == UNKNOWN, ends, (ends - r.LONGEST_RUN) * in_run))
    ends = ends[ends - earliest >= r.SHORTEST]
    lengths = np.arange(r.LONGEST, r.SHORTEST - 1, -1)

    def at_starts(values: NDArray[Any]) -> NDArray[Any]:
        """A row for each end and a column for each length."""
        return sliding_window_view(np.pad(values, (r.LONGEST, 0)), len(lengths))[ends]

    energy = np.append(0, np.cumsum(rules.reaction.steps(bases)))
    gc = np.append(0, np.cumsum((bases == 1) | (bases == 2)))
    tm = rules.reaction.melting((energy + DUPLEX_ENDS[bases])[ends - 1, None] - at_starts(energy - DUPLEX_ENDS[bases]))
    share, off = (gc[ends, None] - at_starts(gc)) / lengths, np.abs(tm - rules.tm)
    fits = (off <= r.TM_TOLERANCE) & (share >= r.LEAST_GC) & (share <= r.MOST_GC)
    fits &= lengths <= (ends - earliest[ends - 1])[:, None]
    penalty = np.where(fits, off + r.PER_BASE * (lengths - r.SHORTEST) + r.PER_GC * np.abs(share - 0.5), np.inf)
    rows = np.flatnonzero(fits.any(axis=1))
    best, ends, found = penalty[rows].argmin(axis=1), ends[rows], np.zeros(len(rows), CANDIDATE)
    found["length"], found["edge"], found["tm"] = lengths[best], ends - lengths[best], tm[rows, best]
    found["penalty"] = penalty[rows, best] + r.PER_STICKY_END * (gc[ends] - gc[ends - 5] >= 4)
    return found[np.argsort(found["edge"], kind="stable")]


def primer_bases(word: Any, length: int) -> Codes:
    return (np.uint64(word) >> np.arange(2 * length - 2, -1, -2, dtype=np.uint64) & np.uint64(3)).astype(np.uint8)
