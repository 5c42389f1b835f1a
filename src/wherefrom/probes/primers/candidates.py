"""The primers that a stretch of genome offers: for each 3' end on each strand, the best length."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.sequences import UNKNOWN, Codes
from wherefrom.probes.primers import rules as r
from wherefrom.probes.primers.candidate_kernels import best_lengths
from wherefrom.probes.search.genome import Genome

CANDIDATE = np.dtype(
    [
        ("word", np.uint64),  # 5' to 3'
        ("length", np.int64),
        ("edge", np.int64),  # the 5' end on the genome's axis: where an amplicon starts, or ends
        ("tip", np.int64),  # the 3' end
        ("right", np.bool_),  # it reads as the minus strand, and so ends an amplicon
        ("tm", np.float64),
        ("penalty", np.float64),
    ],
    align=True,
)
Candidates = NDArray[Any]


def find_candidates(genome: Genome, start: int, end: int, rules: r.PrimerRules) -> Candidates:
    """The left primers, then the right ones, each in order of `edge`."""
    plus, sides = genome.codes(start, end), []
    for right, codes in enumerate((plus, np.where(plus == UNKNOWN, plus, 3 - plus)[::-1])):
        codes, found = np.array(codes, np.uint8), np.zeros(len(codes), CANDIDATE)
        steps = rules.reaction.steps(codes & np.uint8(3))
        found = found[: best_lengths(codes, steps, rules.reaction.dilution, rules.tm, found)]
        for field in ("edge", "tip"):
            found[field] = end - found[field] if right else start + found[field]
        found["right"] = right
        sides.append(found.take(np.argsort(found["edge"], kind="stable")))
    return np.concatenate(sides)


def primer_bases(word: Any, length: int) -> Codes:
    return (np.uint64(word) >> np.arange(2 * length - 2, -1, -2, dtype=np.uint64) & np.uint64(3)).astype(np.uint8)
