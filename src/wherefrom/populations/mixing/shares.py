"""Shares of cells as counted, and the shares of RNA behind them."""

from dataclasses import dataclass, replace

import numpy as np

from wherefrom.core.types import Floats

# A count of more cells is taken to be no better: gating and the piece of tissue add errors of their own.
MOST_CELLS = 400
CONTENT_SD = 0.7  # prior on log RNA per cell: a fivefold gap between two populations is unremarkable
MOMENTUM = 0.7  # EM creeps where the shares and the profiles can trade off


@dataclass(frozen=True)
class Shares:
    """Shares of RNA are proportional to counted × exp(log_errors + log_content)."""

    counted: Floats  # samples × populations
    precision: Floats  # of the log errors: the cells counted of each population
    log_errors: Floats
    log_content: Floats
    content_sd: float
    last_step: Floats | float = 0.0

    @property
    def of_rna(self) -> Floats:
        return shares_of(self.counted * np.exp(self.log_errors + self.log_content))

    @property
    def misfit(self) -> Floats:
        """Each population's mean squared error, in units of counting noise."""
        return np.asarray((self.precision * self.log_errors**2).mean(axis=0))

    def stepped(self, slope: Floats, curvature: Floats, prior_content: Floats) -> "Shares":
        """A Newton step, given the genes' slope and curvature in each sample's log shares of RNA."""
        identity = np.eye(len(self.log_content))
        inverse = np.linalg.inv(curvature + self.precision[:, :, None] * identity)
        pull = (slope - self.precision * self.log_errors)[:, :, None]
        absorbed = curvature @ inverse
        content = np.linalg.solve(
            (curvature - absorbed @ curvature).sum(axis=0) + identity / self.content_sd**2,
            (slope - (absorbed @ pull)[..., 0]).sum(axis=0) + (prior_content - self.log_content) / self.content_sd**2,
        )
        errors = (inverse @ (pull - curvature @ content[:, None]))[..., 0]
        step = np.clip(np.vstack([errors, content]), -0.5, 0.5) + MOMENTUM * self.last_step
        return replace(
            self, log_errors=self.log_errors + step[:-1], log_content=self.log_content + step[-1], last_step=step
        )


def counted_shares(shares: Floats, cells: Floats | None, rna_content: Floats | None = None) -> Shares:
    """`cells` is how many were counted in each sample, where that is known."""
    if cells is not None:
        shares = shares + 0.5 / cells[:, None]  # a population that was not seen may still be there
    shares = shares_of(np.maximum(shares, 1e-5))
    effort = np.full(len(shares), MOST_CELLS) if cells is None else np.minimum(cells, MOST_CELLS)
    content = np.zeros(shares.shape[1]) if rna_content is None else np.log(rna_content) - np.log(rna_content).mean()
    content_sd = CONTENT_SD if rna_content is None else 1e-6
    return Shares(shares, effort[:, None] * shares, np.zeros_like(shares), content, content_sd)


def regression_calibration(shares: Floats, cells: Floats | None) -> Floats:
    """The true shares that the counted ones lead one to expect (Carroll et al. 2006).

    Each pattern of variation between samples loses the part that counting noise accounts for. Left in, that part
    would flatten every gene's slope, and lend a marker to the populations that vary with its own.
    """
    if cells is None:
        return shares
    mean = shares.mean(axis=0)
    left, sizes, right = np.linalg.svd((shares - mean) / np.sqrt(mean), full_matrices=False)
    reliability = np.maximum(1 - (len(shares) - 1) * np.mean(1 / cells) / np.maximum(sizes**2, 1e-12), 0)
    return shares_of(np.maximum(mean + (left * sizes * reliability) @ right * np.sqrt(mean), 1e-4))


def signal_to_noise(shares: Shares, basis: Floats) -> Floats:
    """How many times more than counting noise each pattern of the shares varies within `basis`, the strongest first."""
    mean, count = shares.counted.mean(axis=0), shares.counted.shape[1]
    weighted = basis.T @ ((shares.counted - mean) * np.sqrt(shares.precision.sum(axis=1, keepdims=True) / mean))
    return np.asarray(np.linalg.svd(weighted, compute_uv=False)[: count - 1] ** 2 / (len(weighted) - count + 2))


def shares_of(amounts: Floats) -> Floats:
    return np.asarray(amounts / amounts.sum(axis=-1, keepdims=True))
