"""Each gene's posterior: its level in every population, and its surest split into high and low."""

from dataclasses import dataclass

import numpy as np

from wherefrom.core.threads import blocks, thread_map
from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.populations.assign.prior import MOST_ENUMERATED, Prior, neighbours

# Added to levels, as a share of the gene's mean, before they are compared: a ratio of two traces means nothing.
FLOOR = 0.03
_GENES_PER_BLOCK = 128
_MOST_FLIPS = 4


@dataclass(frozen=True)
class Likelihood:
    """Multivariate t in each gene's profile."""

    precision: Floats
    centre: Floats
    df: Floats
    shifts: Floats | None = None  # genes × shapes: what its level adds to the log weight of each in the prior

    def rows(self, chosen: Integers | slice) -> "Likelihood":
        shifts = None if self.shifts is None else self.shifts[chosen]
        return Likelihood(self.precision[chosen], self.centre[chosen], self.df[chosen], shifts)

    def rough_profiles(self) -> Floats:
        """An estimate that stays near flat wherever the data say little."""
        ridge = np.eye(self.centre.shape[1]) / 3**2
        pull = self.precision @ (self.centre - 1)[..., None]
        return np.asarray(1 + np.linalg.solve(self.precision + ridge, pull)[..., 0])


@dataclass(frozen=True)
class Posterior:
    quantiles: Floats  # genes × populations × (2.5%, 50%, 97.5%), relative to the gene's mean
    high: Flags  # genes × populations
    error: Floats  # the chance that the split is wrong


class Evidence:
    """Scores genes against the components of one prior."""

    def __init__(self, prior: Prior) -> None:
        from wherefrom.populations.assign.posterior_kernels import LANES

        self.prior = prior
        padded = np.arange(-(-len(prior.centres) // LANES) * LANES).reshape(-1, LANES) % len(prior.centres)
        self._levels = np.ascontiguousarray(np.moveaxis(prior.centres[padded], 1, -1))
        self._priors = np.ascontiguousarray(np.moveaxis(prior.precisions[padded], 1, -1))
        self._constant = (np.log(prior.weights) - prior.log_volumes).astype(np.float32)

    def chances(self, genes: Likelihood) -> Floats:
        """Genes × components: weight × likelihood, scaled so that each gene's largest is one."""
        from wherefrom.populations.assign.posterior_kernels import component_fits

        misfit, volume = (
            part[:, : len(self._constant)]
            for part in component_fits(genes.precision, genes.centre, self._levels, self._priors)
        )
        df = genes.df[:, None].astype(np.float32)
        logs = self._constant - 4 * np.log(volume) - (df + genes.centre.shape[1]) / 2 * np.log(1 + misfit / df)
        if genes.shifts is not None:
            logs += genes.shifts.take(self.prior.shape, axis=1)
        return np.asarray(np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -40)))

    def all_chances(self, genes: Likelihood) -> Floats:
        pieces = blocks(len(genes.df), _GENES_PER_BLOCK)
        return np.vstack(thread_map(lambda block: self.chances(genes.rows(block)), pieces))

    def posterior(self, genes: Likelihood, normals: Floats, min_fold: float) -> tuple[Posterior, Flags]:
        """The posterior, and the split of each gene's likeliest component.

        `normals` is populations × draws. All genes share them, so that a gene's answer does not depend on its row.
        """
        from wherefrom.populations.assign.posterior_kernels import draw_profiles, surest_splits

        # Draws are Gaussian, so they are widened to the variance of the t.
        widened = genes.precision * (np.maximum(genes.df - 2, 1) / np.maximum(genes.df, 3))[:, None, None]
        prior, draws, chances = self.prior, normals.shape[1], self.chances(genes)
        profiles = draw_profiles(widened, genes.centre, prior.centres, prior.precisions, chances, normals)
        places = np.rint(np.array([0.025, 0.5, 0.975]) * (draws + 1)).astype(int) - 1
        quantiles = np.sort(profiles, axis=2)[:, :, places].astype(float)
        orders = np.argsort(-quantiles[:, :, 1], axis=1, kind="stable")
        sizes, agreeing = surest_splits(profiles, orders, FLOOR, min_fold)
        # Even when every draw agrees, the error is only known to be small.
        error = 1 - (agreeing + 0.25) / (draws + 0.5)
        high = np.argsort(orders, axis=1) < sizes[:, None]
        return Posterior(quantiles, high, error), prior.high[chances.argmax(axis=1)]


def posterior_of(genes: Likelihood, prior: Prior, mean_shares: Floats, normals: Floats, min_fold: float) -> Posterior:
    """The posterior of all genes. Among many populations, each gene then tries the splits next to its own."""
    total, count = genes.centre.shape
    found = Posterior(np.empty((total, count, 3)), np.empty((total, count), dtype=bool), np.empty(total))
    likeliest = np.empty((total, count), dtype=bool)

    def solve(rows: Integers, evidence: Evidence) -> None:
        for block in blocks(len(rows), _GENES_PER_BLOCK):
            at = rows[block]
            part, likeliest[at] = evidence.posterior(genes.rows(at), normals, min_fold)
            found.quantiles[at], found.high[at], found.error[at] = part.quantiles, part.high, part.error

    def explore(rows: Integers, split: Flags, known: Prior, flips: int) -> None:
        wider = known + neighbours(known, split, mean_shares)
        solve(rows, Evidence(wider))
        for moved, other in _by_split(rows, likeliest) if flips > 1 else []:
            if not (known.high == other).all(axis=1).any():
                explore(moved, other, wider, flips - 1)

    evidence, everyone = Evidence(prior), np.arange(total)
    pieces = blocks(total, 4 * _GENES_PER_BLOCK)
    thread_map(lambda block: solve(everyone[block], evidence), pieces, label="Assigning genes")
    if count > MOST_ENUMERATED:
        groups = _by_split(everyone, likeliest)
        thread_map(lambda group: explore(*group, prior, _MOST_FLIPS), groups, label="Checking nearby splits")
    return found


def _by_split(rows: Integers, splits: Flags) -> list[tuple[Integers, Flags]]:
    """These rows grouped by their split, without the flat ones."""
    distinct, group = np.unique(splits[rows], axis=0, return_inverse=True)
    return [(rows[group.ravel() == index], split) for index, split in enumerate(distinct) if split.any()]
