"""From designed probes to a whole array: antigenomic controls, and a cell for every probe."""

import hashlib
import math

import numpy as np
import pandas as pd

from wherefrom.core.chips import MAX_SIDE
from wherefrom.core.errors import listing
from wherefrom.core.run import note
from wherefrom.core.sequences import decode, encode
from wherefrom.core.types import Integers

FEWEST_GC = 3
CANDIDATES_PER_GC = 200
# Antigenomic probes take a twentieth of the array, within these limits for each GC count.
ANTIGENOMIC_SHARE, FEWEST_PER_GC, MOST_PER_GC = 0.05, 12, 100


def order_sheet(probes: pd.DataFrame, antigenomic: list[str], controls: pd.DataFrame | None, seed: int) -> pd.DataFrame:
    """Every probe of the array with its cell.

    `probes` has probeset, sequence, probe and orientation, and `controls` the first two. `antigenomic` holds the
    candidates that have no site in the genome.
    """
    parts = {"antigenomic": _antigenomic_probesets(antigenomic, len(probes["sequence"].iloc[0]), len(probes))}
    if controls is not None:
        names = controls["probeset"]
        if (clash := names.isin({*probes["probeset"].unique(), *parts["antigenomic"]["probeset"]})).any():
            note(f"The design already has {listing(names[clash].unique())}, so those controls end in _control.")
        parts["control"] = controls.assign(probeset=names.where(~clash, names + "_control"))
    added = pd.concat(part.assign(role=role) for role, part in parts.items())
    added = added.iloc[pd.factorize(added["probeset"])[0].argsort(kind="stable")]
    numbers = (added.groupby("probeset").cumcount() + 1).astype(str).to_numpy(object)
    added = added.assign(probe=added["probeset"] + "_" + numbers, orientation="")
    designed = probes[["probe", "sequence", "probeset", "orientation"]].assign(role="design")
    order = pd.concat([designed.astype(object), added.astype(object)], ignore_index=True)
    side, sequences = chip_side(len(order)), order["sequence"].tolist()
    if side > MAX_SIDE:
        note(f"No chip holds {len(order):,} probes, so no layout was written. Design one strand, or fewer loci.")
    cells = np.random.default_rng(seed).permutation(side**2)[: len(order)]  # so that no blemish takes a probeset
    order = order.assign(length=list(map(len, sequences)), gc_count=gc_counts(sequences))
    return order.assign(x=cells % side, y=cells // side, probe_id=cells + 1)


def control_candidates(length: int, seed: int) -> list[str]:
    """Distinct random probes, equally many for each GC count."""
    rng = np.random.default_rng([seed, length])
    counts = np.repeat(np.arange(FEWEST_GC, length + 1), CANDIDATES_PER_GC)
    strong = rng.permuted(np.arange(length) < counts[:, None], axis=1)
    codes = np.array([[0, 3], [1, 2]], np.uint8)[strong.astype(int), rng.integers(2, size=strong.shape)]
    return list(dict.fromkeys(decode(row) for row in codes))


def _antigenomic_probesets(candidates: list[str], length: int, designed: int) -> pd.DataFrame:
    """A probeset for each GC count."""
    counts = range(FEWEST_GC, length + 1)
    wanted = int(np.clip(ANTIGENOMIC_SHARE * designed / len(counts), FEWEST_PER_GC, MOST_PER_GC))
    table = pd.DataFrame({"sequence": candidates, "gc": gc_counts(candidates) if candidates else []})
    table = table.groupby("gc").head(wanted)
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


def chip_name(order: pd.DataFrame) -> str:
    """A name that changes with the layout, so that `summarize` refuses scans of another design."""
    digest = hashlib.sha256("".join(order["sequence"].tolist()).encode())
    digest.update(order["probe_id"].to_numpy("<i8").tobytes())
    return f"wherefrom-{digest.hexdigest()[:8]}"
