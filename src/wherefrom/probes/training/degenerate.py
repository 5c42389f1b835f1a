"""The paper's training probes: each perfect probe with variants that carry one or two mismatches or a gap."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted
from wherefrom.core.run import note
from wherefrom.probes.model.weights import LONGEST, SHORTEST

# The paper's 37,200 probes are 200 perfect ones with 185 variants each.
VARIANTS = 185
FEWEST_DOUBLES = 50
MOST_PARENTS = 5000

Variant = tuple[str, str, str]  # its kind, then probe and target aligned


def usable_parents(listed: pd.DataFrame) -> pd.DataFrame:
    """The distinct rows of probeset and sequence, if the model covers them all."""
    perfect = listed.drop_duplicates()
    if len(perfect) < len(listed):
        note(f"Left out {counted(len(listed) - len(perfect), 'repeated probe')}.")
    if len(perfect) > MOST_PARENTS:
        raise InputError(
            f"Each probe gets {VARIANTS} variants, so the limit is {MOST_PARENTS:,} probes, not {len(perfect):,}. "
            "The paper used 20 probesets of 10."
        )
    lengths = perfect["sequence"].str.len()
    if not (covered := lengths.between(SHORTEST, LONGEST)).all():
        probeset, length = perfect["probeset"][~covered].iloc[0], lengths[~covered].iloc[0]
        raise InputError(f"A probe of {probeset} has {length} bases; the model covers {SHORTEST} to {LONGEST}.")
    if (lengths == SHORTEST).any():
        note(f"Probes of {SHORTEST} bases get no deletions, which would leave them too short for the model.")
    return perfect


def degenerate_probes(perfect: pd.DataFrame, seed: int) -> pd.DataFrame:
    """`perfect` has probeset and sequence. The result is a training table that lacks only its intensities."""
    rng = np.random.default_rng(seed)
    rows = [
        (f"{probeset}_{number + 1}_{index}", sequence, probeset, *variant)
        for probeset, parents in perfect.groupby("probeset", sort=False)["sequence"]
        for number, parent in enumerate(parents)
        for index, (sequence, variant) in enumerate(_family(parent, rng).items())
    ]
    return pd.DataFrame(rows, columns=["name", "sequence", "probeset", "kind", "probe", "target"])


def _family(parent: str, rng: np.random.Generator) -> dict[str, Variant]:
    """Variants by the sequence to synthesise. One that two edits would give is kept under the plainer."""
    family: dict[str, Variant] = {}
    for variant in _simple_variants(parent, rng):
        if len(sequence := variant[1].replace("-", "")) >= SHORTEST:
            family.setdefault(sequence, variant)
    wanted = max(1 + VARIANTS, len(family) + FEWEST_DOUBLES)
    while len(family) < wanted:
        first, second = rng.choice(len(parent), 2, replace=False)
        probe = parent
        for position in (first, second):
            probe = _substitutions(probe, position)[rng.integers(3)]
        family.setdefault(probe, ("double mismatch", probe, parent))
    return family


def _simple_variants(parent: str, rng: np.random.Generator) -> Iterator[Variant]:
    yield "perfect", parent, parent
    # A deletion also shortens the probe. This one tells the two effects apart.
    yield "shortened", parent[:-1], parent[:-1]
    for position in range(len(parent)):
        yield from (("mismatch", probe, parent) for probe in _substitutions(parent, position))
    for position in range(2, len(parent) - 2):
        head, tail = parent[:position], parent[position:]
        yield "deletion", f"{head}-{tail[1:]}", parent
        yield "insertion", head + "ACGT"[rng.integers(4)] + tail[:-1], f"{head}-{tail[:-1]}"


def _substitutions(probe: str, position: int) -> list[str]:
    return [probe[:position] + base + probe[position + 1 :] for base in "ACGT" if base != probe[position]]
