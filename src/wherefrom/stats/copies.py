"""Samples that were entered more than once, and would pass for replicates with no noise."""

import numpy as np

from wherefrom.core.types import Floats, Integers

FEWEST_GENES = 20  # among fewer, two samples can agree by chance
_SCREENED_GENES = 200


def first_copies(values: Floats) -> Integers:
    """For each sample of genes x samples `values`, the first with the same values: itself, unless it is a copy."""
    first = np.arange(values.shape[1])
    if len(values) < FEWEST_GENES:
        return first
    alike: dict[bytes, list[int]] = {}
    for sample, some_genes in enumerate(values[:: max(1, len(values) // _SCREENED_GENES)].T):
        alike.setdefault(some_genes.tobytes(), []).append(sample)
    seen: dict[int, int] = {}
    for sample in (sample for suspects in alike.values() if len(suspects) > 1 for sample in suspects):
        first[sample] = seen.setdefault(hash(values[:, sample].tobytes()), sample)
    return first
