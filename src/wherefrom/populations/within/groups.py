"""A contrast's independent samples: which shares differ, and whether composition can be told from regulation."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logit, stdtr, stdtrit

from wherefrom.core.composition import Composition
from wherefrom.core.contrasts import Sides
from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.types import Flags, Floats
from wherefrom.populations.mixing.noise import contrasts
from wherefrom.populations.mixing.shares import counted_shares, regression_calibration
from wherefrom.populations.replicates import averaging
from wherefrom.stats.fdr import benjamini_hochberg
from wherefrom.stats.linear import orthonormal_basis, with_blocks
from wherefrom.stats.moderation import CONFIDENCE

SEPARATING_R2 = 0.9
SPARE_SAMPLES = 4  # beyond one for each population and covariate
MOST_MISSING = 0.2


@dataclass(frozen=True)
class Groups:
    """A subject's samples are averaged, or where it is seen on both sides, it is one of the covariates."""

    logs: Floats  # genes × samples, natural, with gaps filled
    complete: Flags  # by gene: few enough gaps
    shares: pd.DataFrame  # as measured
    cells: Floats | None
    total: Floats | None  # of the cells or fractions
    side: Floats  # from −1 to 1
    span: float  # the contrast's units from one end to the other
    covariates: Floats  # orthonormal, and free of the intercept

    @property
    def direction(self) -> Floats:
        """The side, less what the covariates explain."""
        basis = contrasts(self.covariates)
        return np.asarray(basis @ (basis.T @ self.side))

    def log2_folds(self) -> Floats:
        """Each gene's change in the whole tissue, by least squares."""
        direction = self.direction
        return np.asarray(2 * self.logs @ direction / (direction @ direction + 1e-12) / self.span / np.log(2))

    def expected_shares(self) -> Floats:
        """With counting noise shrunk towards each side's own mean, so that the sides stay as far apart."""
        shares, centred = counted_shares(self.shares.to_numpy(), self.cells).counted, self.side - self.side.mean()
        between = np.outer(centred, centred @ shares) / (centred @ centred)
        return np.asarray(np.maximum(regression_calibration(shares - between, self.cells) + between, shares / 10))


def contrast_groups(values: pd.DataFrame, composition: Composition, sides: Sides) -> Groups:
    """`values` is genes × samples in log2."""
    kept = sides.position.index.isin(composition.shares.index)
    position, covariates = sides.position[kept].to_numpy(), sides.covariates[kept]
    if len(np.unique(position)) < 2:
        raise InputError(f"The composition lists no sample on one side of {sides.name}. Samples are matched by name.")
    composition, span = composition.select(list(sides.position.index[kept])), float(np.ptp(position))
    side, units = 2 * (position - position.min()) / span - 1, np.arange(len(position))
    if sides.subjects is not None:
        units = subjects = pd.factorize(sides.subjects[kept])[0]
        if np.var(side - (side @ averaging(subjects))[subjects]) > side.var() / 4:
            covariates = with_blocks(covariates, subjects)
            units = pd.factorize(subjects * len(side) + pd.factorize(side)[0])[0]
    mean, logs = averaging(units), values[composition.shares.index].to_numpy() * np.log(2)
    complete = np.asarray(np.isnan(logs).mean(axis=1) <= MOST_MISSING)
    if (gaps := np.isnan(logs)).any():  # each takes the mean of its side, or failing that of all
        upper = (side > side.mean()).astype(int)
        halves = np.eye(2)[upper] + 1e-6
        logs = np.where(gaps, (np.nan_to_num(logs) @ halves / np.maximum(~gaps @ halves, 1e-6))[:, upper], logs)
    if mean.shape[1] < len(side):
        level = logs.mean(axis=1, keepdims=True)
        logs = np.log(np.exp(logs - level) @ mean) + level
    cells, total = (
        None if part is None else part.to_numpy(float) @ mean for part in (composition.cells, composition.total)
    )
    shares = pd.DataFrame(mean.T @ composition.shares.to_numpy(), columns=composition.shares.columns)
    covariates = mean.T @ covariates[:, np.abs(covariates).max(axis=0) > 1e-12]
    basis = orthonormal_basis(np.column_stack([np.ones(len(covariates)), covariates]))[0]
    covariates = np.linalg.svd(basis - basis.mean(axis=0), full_matrices=False)[0][:, : basis.shape[1] - 1]
    return Groups(logs, complete, shares, cells, total, side @ mean, span, covariates)


def obstacle(groups: Groups) -> str | None:
    """Why no gene's change can be put down to composition or to regulation, if that is so."""
    shares, side, covariates = groups.shares, groups.side, groups.covariates.shape[1]
    samples, count = shares.shape
    if samples < (needed := count + covariates + SPARE_SAMPLES):
        also = f" and {counted(covariates, 'covariate term')}" if covariates else ""
        return (
            f"{counted(samples, 'independent sample')} are too few for {count} populations{also}. That takes "
            f"{needed} at the least; --merge joins related populations"
        )
    if groups.direction.var() < 1e-6:
        return "among the samples with a composition, the groups are confounded with the covariates"
    first, second = shares[np.isclose(side, -1)], shares[np.isclose(side, 1)]
    apart = shares.columns[(first.max() < second.min()) | (second.max() < first.min())]
    if len(apart) and len(first) + len(second) == samples:
        return (
            f"the composition separates the groups completely (their shares of {listing(apart)} do not overlap), so "
            "no sample shows how one group would look with the other's cells"
        )
    known = np.column_stack([shares, groups.covariates])
    left = side - known @ np.linalg.lstsq(known, side)[0]
    unexplained = left.var() / groups.direction.var() * (samples - covariates - 1) / (samples - covariates - count)
    if unexplained < 1 - SEPARATING_R2:
        return (
            f"the composition separates the groups all but completely (the shares predict them with R² = "
            f"{1 - unexplained:.2f}), so no sample shows how one group would look with the other's cells"
        )
    return None


def share_tests(groups: Groups, fdr: float) -> pd.DataFrame:
    """A linear model of each population's logit. `reference` and `share` are its mean shares on the two sides."""
    shares, direction = groups.shares.to_numpy(), groups.direction
    # Half a cell, or half the smallest share that was seen, gives a zero a logit.
    half = shares[shares > 0].min() / 2 * (shares == 0).any() if groups.cells is None else 0.5 / groups.cells[:, None]
    logits = logit((shares + half) / (1 + 2 * half))
    design = np.column_stack([np.ones(len(shares)), groups.covariates, direction])
    inverse = np.linalg.pinv(design)
    slope, residuals = inverse[-1] @ logits, logits - design @ inverse @ logits
    # Shares often vary more in one group. So each sample has its own variance (HC2), with Bell and McCaffrey's
    # degrees of freedom; for two groups that is close to Welch's test.
    residual_maker = np.eye(len(shares)) - design @ inverse
    weights = inverse[-1] ** 2 / np.maximum(np.diag(residual_maker), 1e-9)
    error = np.sqrt(weights @ residuals**2 + 1e-18)
    df = np.nan
    if len(shares) > design.shape[1] and direction.var() > 1e-6:
        df = (weights @ np.diag(residual_maker)) ** 2 / (weights @ residual_maker**2 @ weights)
    p, margin = 2 * stdtr(df, -np.abs(slope / error)), stdtrit(df, (1 + CONFIDENCE) / 2) * error
    q, upper, to_log2 = benjamini_hochberg(p), groups.side > groups.side.mean(), 2 / groups.span / np.log(2)
    columns = {
        "reference": shares[~upper].mean(axis=0),
        "share": shares[upper].mean(axis=0),
        "log2_odds_ratio": slope * to_log2,
        "lower": (slope - margin) * to_log2,
        "upper": (slope + margin) * to_log2,
    }
    return pd.DataFrame(columns | {"p": p, "q": q, "called": q <= fdr}, groups.shares.columns.rename("population"))
