"""One stretch of genome gets its best explanation, where hits read it on different strands or as different classes."""

import numpy as np
import pandas as pd

from wherefrom.core.intervals import on_axis
from wherefrom.core.types import Floats, Integers


def best_explanations(hits: pd.DataFrame, models: pd.DataFrame) -> Integers:
    """For each hit, itself or the hit that it gives way to.

    A hit gives way to rivals that cover half of it and together score more. Hits are taken first by score per base,
    so that a long weak hit cannot displace the pieces of a real copy, and then by score, which removes scraps.
    """
    start, end = on_axis(hits, hits["chrom"].cat.codes.to_numpy())
    classes = pd.factorize(models["repeat_class"])[0][hits["name"].cat.codes]
    reading, score = 2 * classes + (hits["strand"] == "-").to_numpy(), hits["score"].to_numpy(float)
    order = np.argsort(start, kind="stable")
    opens = np.flatnonzero(start[order] >= np.append(-1, np.maximum.accumulate(end[order])[:-1]))
    contested = np.minimum.reduceat(reading[order], opens) < np.maximum.reduceat(reading[order], opens)
    best = np.arange(len(hits))
    for first, stop in zip(opens[contested], np.append(opens[1:], len(hits))[contested], strict=True):
        pile = order[first:stop]
        spans = np.column_stack([start[pile], end[pile]]) - start[pile[0]]
        best[pile] = pile[_settle(spans, reading[pile], score[pile])]
    return best


def _settle(spans: Integers, reading: Integers, score: Floats) -> Integers:
    best = np.arange(len(spans))
    for merit in (score / np.diff(spans)[:, 0], score):
        owner = np.full(spans.max(), -1)
        for hit in np.lexsort((reading, -merit)):
            if best[hit] != hit:
                continue
            bases = owner[slice(*spans[hit])]
            rivals, shared = np.unique(bases[(bases >= 0) & (reading[bases] != reading[hit])], return_counts=True)
            if 2 * shared.sum() >= len(bases) and score[rivals].sum() >= score[hit]:
                best[hit] = rivals[shared.argmax()]
            else:
                bases[bases < 0] = hit
    return best[best]
