"""What a model makes of each mismatch and gap at each position, and how many training probes back that up."""

import numpy as np
import pandas as pd

from wherefrom.core.types import Integers
from wherefrom.probes.model.duplexes import Duplexes
from wherefrom.probes.model.hybridisation import HybridisationModel
from wherefrom.probes.model.weights import FRAME, NO_GAP, UNPAIRED

GAPS = ("extra target base", "extra probe base")
_RANDOM_PROBES = 1000


def edit_effects(model: HybridisationModel, training: Duplexes) -> pd.DataFrame:
    """The median share of a random probe's affinity that one edit leaves. A mismatch is named probe·target."""
    tried = _every_single_edit(np.random.default_rng(0))
    shares = np.divide(*model.affinity_and_perfect(tried))
    kept = _single_edits(tried).assign(kept=shares).groupby(["edit", "position"])["kept"].median()
    seen = _single_edits(training[training.mismatches + training.gapped == 1]).groupby(["edit", "position"]).size()
    table = kept.to_frame().assign(training_probes=seen.reindex(kept.index, fill_value=0)).reset_index()
    facing = "UGCA" if model.chemistry == "RNA" else "TGCA"
    names = [*(f"{base}·{other}" for base in "ACGT" for other in facing), *GAPS]
    basis = np.where(table["training_probes"] > 0, "measured", "inferred")
    return table.assign(edit=[names[edit] for edit in table["edit"]], basis=basis)


def _every_single_edit(rng: np.random.Generator) -> Duplexes:
    probe, position, change = (index.ravel() for index in np.indices((_RANDOM_PROBES, FRAME, 5)))
    probes = rng.integers(4**FRAME, size=_RANDOM_PROBES, dtype=np.uint64)[probe]
    sites = probes ^ (np.where(change < 3, change + 1, 0) << 2 * (FRAME - 1 - position)).astype(np.uint64)
    extras = np.where(change == 3, rng.integers(4, size=len(probe)), UNPAIRED)
    edits = Duplexes.of_length(probes, sites, FRAME, np.where(change < 3, NO_GAP, position), extras)
    return edits[(change != 3) | (position > 0)]


def _single_edits(duplexes: Duplexes) -> pd.DataFrame:
    """Each duplex's one edit (4 × probe base + target letter, then the two gaps) and its position from 1."""
    changed, last = duplexes.probes ^ duplexes.sites, duplexes.lengths.astype(int) - 1
    from_end = np.bitwise_count(changed ^ changed - np.uint64(1)).astype(int) - 1 >> 1

    def base(words: Integers) -> Integers:
        return np.asarray(words >> (2 * from_end).astype(np.uint64) & np.uint64(3), int)

    edit = np.where(
        duplexes.gapped, 16 + (duplexes.extras == UNPAIRED), 4 * base(duplexes.probes) + base(duplexes.sites)
    )
    position = np.where(duplexes.gapped, duplexes.gaps, last - from_end)
    return pd.DataFrame({"edit": edit, "position": np.rint(position / last * (FRAME - 1)).astype(int) + 1})
