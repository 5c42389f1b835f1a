"""The design and the audit of primer pairs, cut into batches that resume and spread over a cluster."""

from dataclasses import astuple
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.threads import blocks
from wherefrom.inputs.batches import Workers, run_batches
from wherefrom.inputs.genomes import ReferenceGenome
from wherefrom.inputs.work_folder import Arrays, digest
from wherefrom.probes.design.targets import Targets
from wherefrom.probes.primers.audit import PAIRS_AT_ONCE, audit_pairs
from wherefrom.probes.primers.batch import SMALL_JOB, design_pairs
from wherefrom.probes.primers.rules import PrimerRules

BATCH_BASES = 4_000_000
# The last release to change what a batch gives. Batches saved since then are still good.
_PAIRS_AS_OF = "primers 0.3.0"


def design_in_batches(
    loci: Targets, rules: PrimerRules, bases: int | None, reference: ReferenceGenome, workers: Workers
) -> dict[str, Any]:
    """What `design_pairs` gives, for all the loci."""
    small, parts = bool(loci.bases.sum() <= SMALL_JOB), loci.split(bases or BATCH_BASES)
    common = digest(_PAIRS_AS_OF, reference.key, rules, small)
    batches = {digest(common, part.start, *astuple(loci[part])): loci[part] for part in parts}
    done = run_batches(partial(design_pairs, rules, small), batches, reference, workers, "Designing primers")
    for part, arrays in zip(parts, done, strict=True):
        arrays["pairs"]["locus"] += part.start
    return _joined(done)


def audit_in_batches(pairs: pd.DataFrame, reference: ReferenceGenome, workers: Workers) -> dict[str, Any]:
    """What `audit_pairs` gives, for all the pairs."""
    texts, parts = pairs[["forward", "reverse"]].to_numpy().tolist(), blocks(len(pairs), PAIRS_AT_ONCE)
    batches = {digest(_PAIRS_AS_OF, reference.key, part.start, texts[part]): texts[part] for part in parts}
    done = run_batches(audit_pairs, batches, reference, workers, "Auditing primers")
    for part, arrays in zip(parts, done, strict=True):
        arrays["products"][:, 0] += part.start
    return _joined(done)


def _joined(batches: list[Arrays]) -> dict[str, Any]:
    return {name: np.concatenate([arrays[name] for arrays in batches]) for name in batches[0]}
