"""The default assignment: an empirical Bayes model of RNA mixing that controls the false discovery rate."""

from dataclasses import dataclass

import numpy as np

from wherefrom.core.progress import progress
from wherefrom.core.threads import blocks, thread_map
from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.populations.assign.alignment import Alignment
from wherefrom.populations.assign.nuisance import learn_design, residual_df
from wherefrom.populations.assign.posterior import FLOOR, Evidence, Likelihood, posterior_of
from wherefrom.populations.assign.prior import Prior, learn_weights, needed_components, starting_prior
from wherefrom.populations.assign.regression import Design, Fit, fit_genes, profile_likelihood
from wherefrom.populations.assign.strays import stray_doubt
from wherefrom.populations.assign.trend import shape_shifts
from wherefrom.populations.calibration import Calibration
from wherefrom.stats.fdr import from_error_probabilities
from wherefrom.stats.moderation import squeeze_variances

_TRAINING_GENES = 4000
_ALIGNING_GENES = 1400
_ALIGNING_STEPS = 6
_VALUES_PER_BLOCK = 60_000
_GENES_PER_VIEW = 2000
_STRAY_DOUBT = 2


@dataclass(frozen=True)
class Assignment:
    levels: Floats  # genes × populations × (2.5%, 50%, 97.5%)
    high: Flags  # genes × populations: each gene's surest split, called or not
    error: Floats  # the chance that it is wrong
    q: Floats
    called: Flags
    log2_fold: Floats  # of the lowest high population over the highest low one
    rna_content: Floats  # populations × (estimate, 2.5%, 97.5%)
    hidden_factors: Floats  # samples × factors
    strays: Flags  # genes that follow a pattern which the composition does not explain


def assign_genes(
    levels: Floats,
    calibration: Calibration,
    *,
    covariates: Floats,
    patterns: Floats,
    depth: Floats | None,
    normalised: bool,
    fdr: float,
    min_fold: float,
    seed: int,
) -> Assignment:
    """`levels` is genes × samples, and linear; for counts, `depth` turns them back into reads.

    If they were `normalised` to the typical gene, that is refined here. Otherwise their scale is the user's choice.
    """
    means, shares = np.nanmean(levels, axis=1), calibration.rna_shares
    training = _spread_over(means, _TRAINING_GENES)
    design = learn_design(levels[training], shares, covariates, depth)
    doubt = stray_doubt(levels, shares, covariates, patterns)
    genes = _likelihoods(levels, means, design)
    genes.precision[:] /= doubt[:, None, None]
    alignment, prior, chances = _learn(genes.rows(training), Alignment.start(calibration, normalised=normalised))
    views = thread_map(lambda block: alignment.view(genes.rows(block)), blocks(len(levels), _GENES_PER_VIEW))
    precision, centre = np.vstack([view.precision for view in views]), np.vstack([view.centre for view in views])
    genes = Likelihood(precision, centre, genes.df, shape_shifts(means, means[training], prior, chances))
    prior = prior.subset(needed_components(prior))
    found = posterior_of(genes, prior, shares.mean(axis=0), _normals(shares.shape[1], fdr, seed), min_fold)
    middle = found.quantiles[:, :, 1] + FLOOR
    fold = np.where(found.high, middle, np.inf).min(axis=1) / np.where(found.high, 0, middle).max(axis=1)
    q = from_error_probabilities(found.error)
    # Many sure calls would leave room in the average for some that are more likely wrong than right.
    q = np.where(found.error > 0.5, np.maximum(q, found.error), q)
    return Assignment(
        found.quantiles * means[:, None, None],
        found.high,
        found.error,
        q,
        q <= fdr,
        np.log2(fold),
        alignment.rna_content(),
        design.covariates[:, covariates.shape[1] :],
        doubt > _STRAY_DOUBT,
    )


def _spread_over(means: Floats, count: int) -> Integers:
    """Genes evenly spaced by level: a sample that does not depend on the order of the rows."""
    ranks = np.linspace(0, len(means) - 1, min(count, len(means))).round().astype(int)
    return np.asarray(np.argsort(means, kind="stable")[ranks])


def _normals(populations: int, fdr: float, seed: int) -> Floats:
    """Opposite pairs of deviates, enough to resolve errors well below the rate asked for."""
    half = np.random.default_rng(seed).standard_normal((populations, max(128, round(1 / fdr))))
    half /= np.sqrt((half**2).mean(axis=1, keepdims=True))
    return np.stack([half, -half], axis=2).reshape(populations, -1)


def _likelihoods(levels: Floats, means: Floats, design: Design) -> Likelihood:
    pieces = blocks(len(levels), max(_VALUES_PER_BLOCK // levels.shape[1], 64))
    fits = thread_map(lambda block: fit_genes(levels[block], design), pieces, label="Fitting genes")
    df = np.concatenate([residual_df(fit, design) for fit in fits]).astype(float)
    squares = np.concatenate([(fit.residuals**2 * fit.weights).sum(axis=1) for fit in fits])
    trend = np.log(means) if len(levels) >= 100 else None
    noise = squeeze_variances(squares / np.maximum(df, 1) + 1e-6, np.maximum(df, 0), trend=trend, robust=True)

    def summarise(job: tuple[slice, Fit]) -> tuple[Floats, Floats]:
        block, fit = job
        return profile_likelihood(fit, design, fit.weights / noise.variance[block, None])

    precision, centre = zip(*thread_map(summarise, zip(pieces, fits, strict=True)), strict=True)
    return Likelihood(np.concatenate(precision), np.concatenate(centre), np.minimum(noise.df, 200))


def _learn(genes: Likelihood, alignment: Alignment) -> tuple[Alignment, Prior, Floats]:
    """The alignment, with a prior that follows it; then the prior afresh, free of the earlier misalignment.

    The last part is the genes' chances under that prior.
    """
    mean_shares = alignment.calibration.rna_shares.mean(axis=0)
    few = genes.rows(slice(None, None, -(-len(genes.df) // _ALIGNING_GENES)))
    prior = starting_prior(genes.rough_profiles(), mean_shares)
    with progress("Learning the profiles", _ALIGNING_STEPS + 2) as advance:
        for _ in range(_ALIGNING_STEPS):
            seen = alignment.view(few)
            chances = Evidence(prior).all_chances(seen)
            alignment = alignment.improved(seen, prior, chances)
            prior = learn_weights(prior, chances, rounds=2)
            advance(1)
        seen = alignment.view(genes)
        start = starting_prior(seen.rough_profiles(), mean_shares)
        chances = Evidence(start).all_chances(seen)
        prior = learn_weights(start, chances, rounds=12)
    return alignment, prior, chances * (prior.weights / start.weights).astype(chances.dtype)
