"""Inner loops of promoter scoring and of ranking within a background."""

import numpy as np

from wherefrom.core.jit import kernel
from wherefrom.core.types import Floats, Integers

WORD = 4  # bases looked up at once
MOTIF_TILE = 32  # motifs whose marks stay in the cache together


@kernel(fastmath=True, _nrt=False)
def summed_odds(words: Integers, starts: Integers, tables: Floats, odds: Floats, out: Floats) -> None:
    """Add the odds of every window of each sequence to `out` (sequences × matrices). `odds` is working space.

    `words[i]` codes the WORD bases from position i. `tables[part, word, matrix]` holds the odds of that word under
    one part of a matrix, so the innermost loop runs across matrices and vectorises.
    """
    parts, _, lanes = tables.shape
    for sequence in range(len(starts) - 1):
        total = out[sequence]
        for position in range(starts[sequence], starts[sequence + 1] - WORD * (parts - 1)):
            first = tables[0, words[position]]
            last = tables[parts - 1, words[position + WORD * (parts - 1)]]
            if parts == 2:
                for lane in range(lanes):
                    total[lane] += first[lane] * last[lane]
                continue
            second = tables[1, words[position + WORD]]
            if parts == 3:
                for lane in range(lanes):
                    total[lane] += first[lane] * second[lane] * last[lane]
                continue
            for lane in range(lanes):
                odds[lane] = first[lane] * second[lane]
            for part in range(2, parts - 1):
                middle = tables[part, words[position + WORD * part]]
                for lane in range(lanes):
                    odds[lane] *= middle[lane]
            for lane in range(lanes):
                total[lane] += odds[lane] * last[lane]


@kernel(_nrt=False)
def mark_ranks(ranks: Integers, marks: Integers) -> None:
    """Set, in each motif's row of bits, the bit of every rank in `ranks` (genes × motifs)."""
    genes, motifs = ranks.shape
    limit = 64 * marks.shape[1]
    for tile in range(0, motifs, MOTIF_TILE):
        for gene in range(genes):
            for motif in range(tile, min(tile + MOTIF_TILE, motifs)):
                rank = ranks[gene, motif]
                if 0 <= rank < limit:
                    marks[motif, rank >> 6] |= np.uint64(1) << np.uint64(rank & 63)
