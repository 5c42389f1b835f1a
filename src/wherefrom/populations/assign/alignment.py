"""Aligning the populations' directions with their markers.

Counts from a few hundred cells leave each population's direction slightly mixed with the others', and
normalisation leaves flat genes slightly tilted. These errors are the same for every gene, so they do not average
out: all markers of one population would seem to be shared with a second. The genes themselves show the true
directions. So the shares are remixed by a matrix that suits both the genes and the counts.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wherefrom.core.types import Floats
from wherefrom.populations.assign.posterior import Likelihood
from wherefrom.populations.assign.prior import Prior
from wherefrom.populations.calibration import CONTENT_SD, Calibration

# The doubt in a flat gene's level in one population: after our normalisation, and in a table that is taken as it is.
_TILT_SD, _NO_TILT_SD = 0.15, 0.002
# Real profiles stray from the prior together, so thousands of genes count as only this many per population.
_GENES_PER_POPULATION = 100
_PICKS = 3
_GOLDEN = 0.618034


@dataclass(frozen=True)
class Alignment:
    """The shares of RNA are `calibration.rna_shares @ mixing`; a profile in the old terms is `mixing @ new`.

    The parameters of a step are a further change to the mixing, row by row, and then the log RNA contents.
    """

    calibration: Calibration
    tilt_sd: float
    mixing: Floats
    log_content: Floats
    gene_information: Floats | float = 0.0

    @classmethod
    def start(cls, calibration: Calibration, *, normalised: bool) -> "Alignment":
        tilt_sd = _TILT_SD if normalised else _NO_TILT_SD
        return cls(calibration, tilt_sd, np.eye(len(calibration.rna_content)), np.log(calibration.rna_content))

    @cached_property
    def covariance(self) -> Floats:
        return np.linalg.inv(self._without_genes[0] + self.gene_information)

    def rna_content(self) -> Floats:
        """Populations × (estimate, 2.5%, 97.5%), relative to the geometric mean."""
        count = len(self.mixing)
        centring = np.eye(count) - 1 / count
        sd = np.sqrt(np.maximum(np.diag(centring @ self.covariance[-count:, -count:] @ centring), 0))
        return np.asarray(np.exp((centring @ self.log_content)[:, None] + sd[:, None] * [0, -1.96, 1.96]))

    def view(self, genes: Likelihood) -> Likelihood:
        """The genes in the aligned terms, made less certain by what is still unknown about the alignment."""
        count = len(self.mixing)
        precision = self.mixing.T @ genes.precision @ self.mixing
        aligned = Likelihood(precision, genes.centre @ np.linalg.inv(self.mixing).T, genes.df)
        by_pair = _regrouped(self.covariance[:-count, :-count], count)
        doubt = (_outer(aligned.rough_profiles()).reshape(-1, count**2) @ by_pair.T).reshape(-1, count, count)
        return Likelihood(_widened(precision, doubt), aligned.centre, genes.df)

    def improved(self, genes: Likelihood, prior: Prior, chances: Floats) -> "Alignment":
        """One step of weighted least squares, of the genes (as `view` gives them) on their components' centres.

        Only the centres are matched. The full likelihood would also bend the mixing to suit the prior's scatter.
        """
        count, totals = len(self.mixing), np.cumsum(chances, axis=1)
        # Components at evenly spaced quantiles stand in for each gene's whole posterior.
        wanted = (np.arange(_PICKS) + np.arange(len(totals))[:, None] * _GOLDEN % 1) / _PICKS * totals[:, -1:]
        picks = np.concatenate([(totals < wanted[:, [pick]]).sum(axis=1) for pick in range(_PICKS)])
        genes, centres = genes.rows(np.tile(np.arange(len(totals)), _PICKS)), prior.centres[picks]
        weights = _widened(genes.precision, prior.covariances[picks] * _outer(centres))
        weights *= min(1 / _PICKS, _GENES_PER_POPULATION * count / len(picks))
        score = (weights @ (genes.centre - centres)[..., None])[..., 0].T @ centres
        by_pair = weights.reshape(len(picks), -1).T @ _outer(centres).reshape(len(picks), -1)
        information = np.pad(_regrouped(by_pair, count), (0, count))
        curvature, slope = self._without_genes
        step = np.linalg.solve(curvature + information, slope + np.pad(score.ravel(), (0, count)))
        change = step[:-count].reshape(count, count)
        damping = min(1, 0.5 / np.abs(np.linalg.eigvals(change)).max(initial=1e-9))
        mixing = self.mixing @ (np.eye(count) + damping * change)
        return replace(
            self, mixing=mixing, log_content=self.log_content + damping * step[-count:], gene_information=information
        )

    @cached_property
    def _without_genes(self) -> tuple[Floats, Floats]:
        """Curvature and slope from the counts, and from the priors on RNA content and tilt."""
        calibration, count = self.calibration, len(self.mixing)
        shares, per_cell = calibration.rna_shares @ self.mixing, np.exp(-self.log_content)
        total = np.maximum(shares @ per_cell, 0.2 * per_cell.min())[:, None]
        cells = shares * per_cell / total
        whiten = 1 / np.sqrt(calibration.variance)
        response = (np.eye(count) - cells[:, :, None]) * whiten[:, :, None]
        by_mixing = shares[:, None, :, None] * (response * (per_cell / total)[:, None, :])[:, :, None, :]
        content_sd = 1e-4 if calibration.content_given else CONTENT_SD
        # A row of the mixing sums to a flat gene's level there. Their mean only sets the unit, and is held fixed.
        tilts = np.vstack([np.eye(count) / self.tilt_sd, 1e4 * calibration.rna_shares.mean(axis=0)])
        slopes = np.block(
            [
                [by_mixing.reshape(-1, count**2), -(response * cells[:, None, :]).reshape(-1, count)],
                [np.repeat(tilts @ self.mixing, count, axis=1), np.zeros((count + 1, count))],
                [np.zeros((count, count**2)), np.eye(count) / content_sd],
            ]
        )
        misfits = [
            ((calibration.cell_shares - cells) * whiten).ravel(),
            tilts @ (1 - self.mixing.sum(axis=1)),
            (calibration.content_given * np.log(calibration.rna_content) - self.log_content) / content_sd,
        ]
        return slopes.T @ slopes + np.diag(np.arange(count**2 + count) < count**2), slopes.T @ np.concatenate(misfits)


def _outer(rows: Floats) -> Floats:
    return rows[:, :, None] * rows[:, None, :]


def _regrouped(matrix: Floats, count: int) -> Floats:
    """Turn a matrix indexed by (i, j), (k, l) into one indexed by (i, k), (j, l)."""
    return matrix.reshape((count,) * 4).transpose(0, 2, 1, 3).reshape(count**2, -1)


def _widened(precision: Floats, covariance: Floats) -> Floats:
    """The precision after adding a covariance; neither need be invertible."""
    return np.linalg.solve(np.eye(precision.shape[-1]) + precision @ covariance, precision)
