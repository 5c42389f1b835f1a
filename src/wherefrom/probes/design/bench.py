"""From designed probes to a whole array: antigenomic controls, and a cell for every probe."""

import hashlib
import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from wherefrom.core.errors import listing
from wherefrom.core.run import note
from wherefrom.core.sequences import decode, encode
from wherefrom.core.types import Flags, Integers

FEWEST_GC = 3
CANDIDATES_PER_GC = 200
# Antigenomic probes take a twentieth of the array, within these limits for each GC count.
ANTIGENOMIC_SHARE, FEWEST_PER_GC, MOST_PER_GC = 0.05, 12, 100


def control_candidates(length: int, seed: int) -> list[str]:
    """Distinct random probes, equally many for each GC count."""
    rng = np.random.default_rng([seed, length])
    counts = np.repeat(np.arange(FEWEST_GC, length + 1), CANDIDATES_PER_GC)
    strong = rng.permuted(np.arange(length) < counts[:, None], axis=1)
    codes = np.array([[0, 3], [1, 2]], np.uint8)[strong.astype(int), rng.integers(2, size=strong.shape)]
    return list(dict.fromkeys(decode(row) for row in codes))


def antigenomic_probes(length: int, designed: int, has_site: Callable[[list[str]], Flags], seed: int) -> pd.DataFrame:
    """A probeset for each GC count, of probes with no site in the genome."""
    candidates = control_candidates(length, seed)
    counts = range(FEWEST_GC, length + 1)
    wanted = int(np.clip(ANTIGENOMIC_SHARE * designed / len(counts), FEWEST_PER_GC, MOST_PER_GC))
    table = pd.DataFrame({"sequence": candidates, "gc": gc_counts(candidates)})
    table = table[~np.asarray(has_site(candidates), bool)].groupby("gc").head(wanted)
    found = table["gc"].value_counts()
    if table.empty:
        note(f"Every random {length}-mer has a site in this genome, so the array has no antigenomic probes.")
    elif scarce := [count for count in counts if found.get(count, 0) < FEWEST_PER_GC]:
        note(
            f"Few random {length}-mers miss this genome, so there are under {FEWEST_PER_GC} antigenomic probes "
            f"at GC counts of {listing(scarce, 8)}."
        )
    names = [f"antigenomic_gc{count:02}" for count in table["gc"]]
    return pd.DataFrame({"probeset": names, "sequence": table["sequence"].tolist()}, dtype=object)


def gc_counts(sequences: list[str]) -> Integers:
    codes = encode("".join(sequences))
    starts = np.cumsum([0, *map(len, sequences)])[:-1]
    return np.add.reduceat((codes == 1) | (codes == 2), starts, dtype=np.uint8).astype(int)


def chip_side(probes: int) -> int:
    """The side of the smallest square chip that holds them."""
    return math.isqrt(probes - 1) + 1


def scatter(probes: int, seed: int) -> Integers:
    """A random cell for each probe, so that no blemish takes a whole probeset."""
    return np.random.default_rng(seed).permutation(chip_side(probes) ** 2)[:probes]


def chip_name(order: pd.DataFrame) -> str:
    """A name that changes with the layout, so that `summarize` refuses scans of another design."""
    digest = hashlib.sha256("".join(order["sequence"].tolist()).encode())
    digest.update(order["probe_id"].to_numpy("<i8").tobytes())
    return f"wherefrom-{digest.hexdigest()[:8]}"
