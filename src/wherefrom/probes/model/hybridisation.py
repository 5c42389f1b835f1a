"""The pentamer region-dependent hybridisation model (PEHM): how strongly a probe binds a site."""

import hashlib
from dataclasses import dataclass

import numpy as np

from wherefrom.core.sequences import Words
from wherefrom.core.threads import blocks
from wherefrom.core.types import Floats
from wherefrom.probes.model.duplexes import Duplexes
from wherefrom.probes.model.weights import FRAME, LONGEST, SHAPES, UNITS, Weights, check_length, table

# An additive model can sum to less than nothing.
LEAST_SHARE = 0.01
# Any edit takes at least this from log affinity, times its exposure.
LEAST_COST = 0.1
# Log affinity levels off this far either side of the middle: background hides weak probes, and strong ones saturate.
REACH = 2.5
CHEMISTRIES = ("RNA", "DNA")
FORMS = ("extended", "published")
_CACHED_PROBES, _CACHED_SITES = 8192, 32_768
_BASES_OF_BYTE = np.arange(256)[:, None] >> 2 * np.arange(4) & 3

# How bright a probe reads with no target, after Naef and Magnasco (2003); scripts/build_default_model.py fits this to
# absent genes on HG-U95A arrays. The log of non-specific binding over the optical floor is this level for poly-T, plus
# the mean over a probe's bases of a parabola in their place, from -1 to 1. Rows are A, C, G and T; columns the powers.
LEVEL = -1.72
BASE_EFFECTS = np.array([[-12.53, 0.65, 13.03], [16.41, 0.25, -13.89], [0.36, -2.84, 1.21], [0, 0, 0]])


@dataclass(frozen=True, eq=False, repr=False)
class HybridisationModel:
    """Affinities are on the intensity scale of the training arrays. A duplex is stable from `threshold` up."""

    weights: Weights
    threshold: float
    chemistry: str
    training: str

    @property
    def form(self) -> str:
        return "published" if table(self.weights, "additive")[0] else "extended"

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.weights.tobytes() + repr(float(self.threshold)).encode()).hexdigest()[:16]

    @property
    def description(self) -> str:
        return (
            f"Affinities come from the {self.form} form of the pentamer region-dependent hybridisation model (Becker "
            f"et al. 2017) for {self.chemistry} targets, trained on {self.training}, with a hybridisation threshold "
            f"of {self.threshold:.4g}."
        )

    def __repr__(self) -> str:
        return f"<HybridisationModel: {self.form} form, {self.chemistry} targets, threshold {self.threshold:.4g}>"

    def perfect(self, words: Words, length: int) -> Floats:
        return np.asarray(self._own_targets(words, length)[0])

    def affinity(self, duplexes: Duplexes) -> Floats:
        """Of each probe for its site. Fastest with a probe's sites together."""
        return self.affinity_and_perfect(duplexes)[0]

    def affinity_and_perfect(self, duplexes: Duplexes) -> tuple[Floats, Floats]:
        """Each probe's affinity for its site, and for its own target, which is never less."""
        probes, lengths = duplexes.probes, duplexes.lengths
        new = np.ones(len(probes), bool)
        new[1:] = (probes[1:] != probes[:-1]) | (lengths[1:] != lengths[:-1])
        probes, lengths = probes[new], lengths[new]
        own = np.empty((2, len(probes)), np.float32)
        for length in np.flatnonzero(np.bincount(lengths)).tolist():
            own[:, lengths == length] = self._own_targets(probes[lengths == length], length)
        perfect, tolerances = own.take(np.cumsum(new) - 1, axis=1)
        affinities = np.empty_like(perfect)
        for rows in blocks(len(duplexes), _CACHED_SITES):
            affinities[rows] = self._after_edits(duplexes[rows], perfect[rows], tolerances[rows])
        return affinities, perfect

    def background(self, probes: Words, length: int) -> Floats:
        """What each probe reads with no target, as a multiple of the optical floor, so at least 1."""
        effects = place_powers(length) @ BASE_EFFECTS.T
        if self.chemistry == "DNA":  # A·T and T·A pair alike in DNA, where the arrays' RNA targets tell them apart
            effects = (effects + effects[:, ::-1]) / 2
        # Each byte of a word has four bases, whose effects are looked up together.
        by_byte = np.pad(effects[::-1], ((0, -length % 4), (0, 0))).reshape(-1, 4, 4)
        tables = by_byte[:, np.arange(4), _BASES_OF_BYTE].sum(axis=2).astype(np.float32)
        columns = np.ascontiguousarray(probes, "<u8").view(np.uint8).reshape(-1, 8).T
        return np.asarray(1 + np.exp(sum(map(np.take, tables, columns), np.float32(LEVEL))))

    def _after_edits(self, duplexes: Duplexes, perfect: Floats, tolerances: Floats) -> Floats:
        from wherefrom.probes.model.edit_kernels import CELLS_PER_EDIT, sum_edits

        lengths, cells = duplexes.lengths.astype(np.float32), np.empty((1, CELLS_PER_EDIT * (LONGEST + 1)), np.int32)
        change, exposure, edits, gap_exposure = sums = np.empty((4, len(duplexes)), np.float32)
        sum_edits(duplexes.columns(), self.weights, self.form == "published", cells, sums)
        if self.form == "published":
            loss = np.minimum(change, 0) * np.exp(table(self.weights, "per_base") * (lengths - FRAME))
            return np.asarray(np.maximum(perfect + loss, LEAST_SHARE * perfect))
        # Tolerance was measured on one edit. Carried past two, it would let some probes bind anything.
        tolerated = exposure - table(self.weights, "plain_gaps") * gap_exposure
        change += tolerances * tolerated * 2 / np.maximum(edits, 2)
        return np.asarray(perfect * np.exp(np.minimum(change, -LEAST_COST * exposure) * FRAME / lengths))

    def _own_targets(self, words: Words, length: int) -> Floats:
        """Two rows: each probe's perfect-match affinity, and how much less than usual an edit costs it."""
        from wherefrom.probes.model.affinity_kernels import hairpins, table_sums

        check_length(length)
        tables = {name: table(self.weights, name) for name in SHAPES}
        scores = np.zeros((2, len(words)), np.float32)
        for rows in blocks(len(words), _CACHED_PROBES):
            probes = np.require(words[rows], np.uint64, ["C", "W"])
            sums, drives = np.empty(len(probes), np.float32), np.empty((UNITS, len(probes)), np.float32)
            table_sums(tables["pentamers"], tables["unit_dimers"], probes, length, sums, drives)
            if self.form == "published":
                scores[0, rows] = np.maximum(tables["intercept"] + sums, LEAST_SHARE * tables["intercept"])
                continue
            folding = hairpins(probes, length)
            drives = np.outer(tables["unit_hairpin"], folding) + tables["unit_bias"][:, None] + drives
            # Summed unit by unit, because BLAS would round a probe differently by its place in the block.
            terms = map(np.outer, tables["unit_outputs"], levelled(drives)[0])
            binding, tolerance = sum(terms, np.outer(tables["hairpin"], folding) + tables["bias"][:, None])
            binding = REACH * levelled((binding + sums) / REACH)[0]
            scores[:, rows] = np.exp(tables["intercept"] + binding), tolerance
        scores[0] *= np.exp(tables["per_base"] * (length - FRAME))
        return scores


def levelled(values: Floats) -> tuple[Floats, Floats]:
    """A curve of slope 1 at zero that levels off at ±1, and the cube root of its slope."""
    damping = values * values
    damping += 1
    np.divide(1, np.sqrt(damping, out=damping), out=damping)
    return values * damping, damping


def place_powers(length: int) -> Floats:
    return np.vander(np.linspace(-1, 1, length), 3, increasing=True) / length
