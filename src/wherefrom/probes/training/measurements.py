"""Training data: duplexes with their intensities, which of them are usable, and the model's cells that each uses."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import note
from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.probes.model.duplexes import Duplexes, parse_duplexes
from wherefrom.probes.model.weights import FRAME, SHORTEST, SIZE, WINDOW_STRETCH, WINDOWS, assemble

Matrix = Any  # a scipy.sparse array

FEWEST_PROBESETS, FEWEST_PROBES = 3, 3
# Correlations within probesets, between an array and the one most like it.
_LEAST_AGREEMENT, _CLEAR_AGREEMENT, _PROBES_TO_JUDGE = 0.2, 0.7, 200


@dataclass(frozen=True)
class Measurements:
    """`probesets` and `families` (a perfect probe with its variants) count from 0. Intensities are probes × arrays."""

    duplexes: Duplexes
    probesets: Integers
    families: Integers
    intensities: Floats

    def __len__(self) -> int:
        return len(self.probesets)

    def select(self, rows: Flags) -> "Measurements":
        probesets, families = (np.unique(ids[rows], return_inverse=True)[1] for ids in (self.probesets, self.families))
        return Measurements(self.duplexes[rows], probesets, families, self.intensities[rows])

    @cached_property
    def logs(self) -> Floats:
        """Each probe's mean log intensity. Values lost in a subtracted background are raised to a floor."""
        level = group_means(np.abs(self.intensities), self.probesets)[self.probesets]
        floor = np.maximum(level / 100, np.finfo(np.float32).tiny)
        return np.asarray(np.log(np.maximum(self.intensities, floor)).mean(axis=1))

    @cached_property
    def pentamers(self) -> Matrix:
        """Probes × the cells of the `pentamers` table."""
        cells, share = word_cells(self.duplexes, 5, WINDOW_STRETCH)
        return indicators(cells, WINDOWS * 1024, share)

    @cached_property
    def edits(self) -> Matrix:
        """Probes × the cells of the flat weights, for edits, their interactions and the pentamers over them."""
        from wherefrom.probes.model.edit_kernels import CELLS_PER_EDIT, sum_edits

        pairs = self.duplexes
        cells = np.full((len(self), CELLS_PER_EDIT * (pairs.mismatches + pairs.gapped).max() + 1), -1, np.int32)
        sum_edits(pairs.columns(), assemble(), True, cells, np.empty((4, len(self)), np.float32))
        return indicators(cells, SIZE)

    @cached_property
    def spread_intensities(self) -> Matrix:
        """Probes × (probesets · arrays), with each intensity in the column of its θ."""
        arrays = self.intensities.shape[1]
        cells = self.probesets[:, None] * arrays + np.arange(arrays)
        matrix = indicators(cells, cells.max() + 1)
        matrix.data = self.intensities.astype(float).ravel()
        return matrix

    def expression(self, affinities: Floats, rows: Flags | None = None) -> Floats:
        """θ for each probeset and array, by regressing the intensities of `rows` on their affinities."""
        used = affinities if rows is None else affinities * rows
        products = (self.spread_intensities.T @ used).reshape(-1, self.intensities.shape[1])
        return np.asarray(products / np.bincount(self.probesets, used**2)[:, None])

    def expressed(self, background: Floats) -> Flags:
        """Probesets × arrays: whether half of the perfect probes (or, with none, of all) are above background."""
        perfect = self.duplexes.perfect
        voters = perfect | (np.bincount(self.probesets, perfect) == 0)[self.probesets]
        return group_means(voters[:, None] * np.where(self.intensities >= background, 1.0, -1.0), self.probesets) >= 0


def measurements(probes: pd.DataFrame, intensities: Floats) -> Measurements:
    """`probes` has probeset, probe and target."""
    duplexes = parse_duplexes(probes["probe"].tolist(), probes["target"].tolist(), probes.index)
    probesets = pd.factorize(probes["probeset"])[0]
    # The targets of one probe's variants may be trimmed at the 3' end, so they are known by their start.
    starts = probes["target"].str.replace("-", "").str[: SHORTEST - 1]
    return Measurements(duplexes, probesets, starts.groupby([probesets, starts]).ngroup().to_numpy(), intensities)


def word_cells(duplexes: Duplexes, size: int, stretch: Integers) -> tuple[Integers, Floats]:
    """The cells that `table_sums` reads in a table of words by place, padded with -1, and each probe's factor."""
    words, places = duplexes.lengths.astype(int) - size + 1, FRAME - size + 1
    remaining = words[:, None] - 1 - np.arange(words.max())
    codes = (duplexes.probes[:, None] >> (2 * remaining.clip(0)).astype(np.uint64)).astype(np.int32) & 4**size - 1
    cells = stretch[words, : words.max()].astype(np.int32) * 4**size + codes
    return np.where(remaining >= 0, cells, -1), places / words


def indicators(cells: Integers, columns: int, values: Any = 1.0) -> Matrix:
    """A sparse matrix with each row's value in the columns that `cells` lists for it; -1 lists none."""
    counts = (cells >= 0).sum(axis=1)
    data = np.repeat(np.broadcast_to(np.asarray(values, float), len(cells)), counts)
    starts = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
    return sparse.csr_array((data, cells[cells >= 0].astype(np.int32), starts), shape=(len(cells), columns))


def shared(*terms: tuple[Any, Any]) -> Matrix:
    """Cells × coefficients. A term names the coefficient that each cell uses (-1 for none), and its factor."""
    blocks = []
    for labels, factor in terms:
        cells, values = (array.ravel() for array in np.broadcast_arrays(labels, factor))
        blocks.append(indicators(cells[:, None], cells.max() + 1, values))
    return sparse.hstack(blocks, format="csr")


def group_means(values: Floats, groups: Integers) -> Floats:
    sizes = np.bincount(groups)
    if values.ndim == 1:
        return np.bincount(groups, values) / sizes
    return np.stack([np.bincount(groups, column) / sizes for column in values.T], axis=1)


def centred(values: Floats, groups: Integers) -> Floats:
    return values - group_means(values, groups)[groups]


def root_mean_square(expression: Floats) -> float:
    """What to divide θ, and multiply φ, by to meet the constraint Σθ² = N."""
    return float(np.sqrt(np.mean(expression**2)))


def usable_rows(data: Measurements, background: Floats | None) -> Flags:
    """Rows of the probesets that can tell probes apart."""
    reasons = {
        f"with fewer than {FEWEST_PROBES} probes": np.bincount(data.probesets) < FEWEST_PROBES,
        "without signal": group_means(data.intensities.mean(axis=1), data.probesets) <= 0,
    }
    if background is not None:
        reasons["under background on every array"] = data.expressed(background).sum(axis=1) == 0
    kept = np.ones(data.probesets.max() + 1, bool)
    lost = []
    for reason, faulty in reasons.items():
        if count := int((faulty & kept).sum()):
            lost.append(f"{counted(count, 'probeset')} {reason}")
            note(f"Left out {lost[-1]}.")
        kept &= ~faulty
    if kept.sum() < FEWEST_PROBESETS:
        raise InputError(
            f"Training needs {FEWEST_PROBESETS} expressed probesets of {FEWEST_PROBES} or more probes, "
            f"and the table has {kept.sum()}{', besides ' + listing(lost) if lost else ''}."
        )
    if np.ptp(data.intensities[kept[data.probesets]], axis=0).max() == 0:
        raise InputError("Every probe has the same intensity, so there is nothing to learn.")
    return np.asarray(kept[data.probesets])


def check_arrays_agree(data: Measurements, arrays: pd.Index) -> None:
    """Refuse a column that is no array, or was sorted apart from its sequences, where the others clearly agree."""
    if len(arrays) < 3 or len(data) < _PROBES_TO_JUDGE:
        return
    ranks = pd.DataFrame(data.intensities).rank().to_numpy()
    correlations = pd.DataFrame(centred(ranks, data.probesets), columns=arrays).corr().fillna(0)
    best = correlations.mask(np.eye(len(arrays), dtype=bool)).max()
    if best.median() > _CLEAR_AGREEMENT and len(odd := best.index[best < _LEAST_AGREEMENT]):
        raise InputError(
            f"The probes of {listing(odd)} do not rise and fall with those of any other array. Remove any column "
            "that is not an array, is a failed one, or was sorted apart from the sequences."
        )
