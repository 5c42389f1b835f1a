"""The pentamer region-dependent hybridisation model (PEHM): how strongly a probe binds a site."""

import hashlib
from dataclasses import dataclass

import numpy as np

from wherefrom.core.errors import OptionError
from wherefrom.core.sequences import Codes, Words
from wherefrom.core.types import Floats, Integers
from wherefrom.probes.duplexes import Duplexes
from wherefrom.probes.weights import LONGEST, NO_GAP, SHORTEST, Weights, table

CHEMISTRIES = ("RNA", "DNA")
FORMS = ("extended", "published")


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
        return hashlib.sha256(self.weights.tobytes() + repr(self.threshold).encode()).hexdigest()[:16]

    @property
    def description(self) -> str:
        return (
            f"Affinities come from the {self.form} form of the pentamer region-dependent hybridisation model (Becker "
            f"et al. 2017) for {self.chemistry} targets, trained on {self.training}, with a hybridisation threshold "
            f"of {self.threshold:.4g}."
        )

    def __repr__(self) -> str:
        return f"<HybridisationModel: {self.form} form, {self.chemistry} targets, threshold {self.threshold:.4g}>"

    def tiles(self, codes: Codes, length: int) -> Floats:
        """Perfect-match affinity of every window of a sequence; 0 where it holds an unknown base."""
        from wherefrom.probes.affinity_kernels import score_tiles

        return score_tiles(self.weights, codes, _checked(length))

    def perfect(self, words: Words, length: int) -> Floats:
        from wherefrom.probes.affinity_kernels import score_probes

        return score_probes(self.weights, np.ascontiguousarray(words, np.uint64), _checked(length))

    def sites(
        self, probes: Words, sites: Words, length: int, gaps: Integers | None = None, extras: Integers | None = None
    ) -> Floats:
        """Affinity of each probe for a site aligned to it (see `Duplexes`). Fastest with a probe's sites together."""
        count = len(probes)
        gaps = np.full(count, NO_GAP, np.int8) if gaps is None else gaps
        extras = np.zeros(count, np.int8) if extras is None else extras
        return self.affinity(Duplexes(probes, sites, np.full(count, _checked(length), np.int8), gaps, extras))

    def affinity(self, duplexes: Duplexes) -> Floats:
        from wherefrom.probes.affinity_kernels import score_sites

        words = (np.ascontiguousarray(column, np.uint64) for column in (duplexes.probes, duplexes.sites))
        small = (np.ascontiguousarray(column, np.int8) for column in (duplexes.lengths, duplexes.gaps, duplexes.extras))
        return score_sites(self.weights, *words, *small)


def _checked(length: int) -> int:
    if not SHORTEST <= length <= LONGEST:
        raise OptionError(f"Probes must be {SHORTEST} to {LONGEST} bases long, not {length}.")
    return int(length)
