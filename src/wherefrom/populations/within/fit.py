"""Each gene's posterior over changes, after fitting what all genes share: RNA per cell, the noise and the prior."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from wherefrom.core.threads import thread_imap, thread_map
from wherefrom.core.types import Flags, Floats
from wherefrom.populations.mixing.fit import CAUTIOUS, MixingModel, converged, starting_mixture, training_genes
from wherefrom.populations.mixing.posterior import Posterior
from wherefrom.populations.mixing.shares import MOMENTUM, counted_shares
from wherefrom.populations.within.groups import Groups
from wherefrom.populations.within.likelihood import (
    LOG_FOLDS,
    SUPPLIES,
    GeneEvidence,
    Linearised,
    SideNoise,
    changing_sets,
)

SHIFT_SD = 0.1  # prior on half the log fold that all of a population's RNA gains
EFFECTIVE_GENES = 50  # for RNA per cell: genes move together, so thousands are worth only so many observations
PSEUDO_GENES = 20  # the weight of the starting prior
# Any error in a profile or a share makes one population's change look like a change of several, and would teach the
# prior so. The opposite mistake names no population wrongly.
MOST_IN_SEVERAL = 0.25
_FEW_DRAWS, _CONTENT_DRAWS, _DRAWS = 8, 16, 96  # the first for every gene, the last for those that may have changed
_PLAINLY_UNCHANGED = 0.8
_LONGEST_STEP, _CONTENT_TOLERANCE = 0.4, 0.08  # in log RNA per cell
_NOISE_TOLERANCE, _PRIOR_TOLERANCE = 0.005, 0.001  # of the genes' probabilities, and of the changed genes


class Changes(NamedTuple):
    """Posterior expectations by gene. Folds are natural logs, from one end of the contrast to the other."""

    unchanged: Floats
    sure: Floats  # genes × populations × (down, up): the least that the probability can be
    moments: Floats  # genes × populations × (down, up) × (probability, times the fold, times its square)
    supply: Floats  # genes × populations: their parts of its RNA
    from_shares: Floats  # genes × (the fold that the shares alone make, its square)

    @staticmethod
    def unknown(genes: int, populations: int) -> "Changes":
        shapes = (), (populations, 2), (populations, 2, 3), (populations,), (2,)
        return Changes(*(np.zeros((genes, *shape)) for shape in shapes))


def fit_changes(groups: Groups, training: Flags) -> Changes:
    """The mean of two posteriors: with equal RNA per cell, and with that fitted. `training` flags genes to learn from.

    Populations do differ in RNA, but the fit can mistake a well-measured share for a large cell. So a change in a
    population is only as sure as the more doubtful of the two makes it.
    """
    sample, shares = training_genes(groups.logs[training]), counted_shares(groups.expected_shares(), None)
    start = starting_mixture(sample, shares, np.column_stack([groups.covariates, groups.side]))
    equal = converged(start, sample, CAUTIOUS)
    first, second = (_changes(mixture, groups, sample, training) for mixture in (equal, _with_content(equal, sample)))
    mean = Changes(*((one + other) / 2 for one, other in zip(first, second, strict=True)))
    return mean._replace(sure=np.minimum(first.sure, second.sure))


def _changes(mixture: MixingModel, groups: Groups, sample: Floats, training: Flags) -> Changes:
    noise, direction, count = _side_noise(mixture, groups, sample), groups.direction, groups.shares.shape[1]

    def weighed(logs: Floats, draws: int) -> GeneEvidence:
        def block(posterior: Posterior, rows: slice) -> GeneEvidence:
            return Linearised(mixture, groups.side, direction, logs[rows], posterior.profiles).evidence(noise)[0]

        return GeneEvidence.joined(mixture.map_posterior(block, logs, draws, "Weighing the changes"))

    evidence = weighed(groups.logs, _FEW_DRAWS)
    if (open_ := evidence.unchanged_probability(_prior_odds(evidence, training)) < _PLAINLY_UNCHANGED).any():
        for rough, better in zip(evidence, weighed(groups.logs[open_], _DRAWS), strict=True):
            rough[open_] = better
    odds = _prior_odds(evidence, training)
    unchanged, total = evidence.unchanged_probability(odds), evidence.unchanged + np.tensordot(evidence.changed, odds)
    signs = odds[:, :, None] * np.column_stack([LOG_FOLDS < 0, LOG_FOLDS > 0])
    terms = [(part[:, :, None] @ signs)[:, :, 0] for part in (evidence.changed, *evidence.moments.swapaxes(0, 1))]
    by_cell, alone = np.stack(terms, axis=3) / total[:, None, None, None], count * len(SUPPLIES)
    # That several populations change says nothing of one that hardly expresses the gene.
    expresses = (evidence.supply >= SUPPLIES[0])[..., None, None]
    whole, several = by_cell[:, alone, None] * expresses, by_cell[:, alone + 1 :]
    moments = np.einsum("ck,gcdm->gkdm", changing_sets(count)[count + 1 :], several, optimize=True) * expresses
    moments += by_cell[:, :alone].reshape(len(total), count, -1, 2, 3).sum(axis=2)
    # The whole gene changes alike whether all populations did, or one whose supply is hidden by background or by errors
    # in the shares, or a source that was not counted. Those flatten a profile but do not turn it round. So the change
    # is sure only where the gene is enriched, and elsewhere as likely as not.
    enriched = evidence.enriched[..., None, None]
    sure, moments = (moments + whole * enriched)[..., 0], moments + whole * (1 + enriched) / 2
    from_shares = np.einsum("hg,ghm->gm", [unchanged, 1 - unchanged], evidence.from_shares)
    return Changes(unchanged, sure, moments, evidence.supply, from_shares)


def _prior_odds(evidence: GeneEvidence, training: Flags | slice = slice(None)) -> Floats:
    """Cells × folds: the odds against no change, learned from all genes by EM.

    All cells share one distribution of folds. The odds for one population are its own factor times that of its class
    of supply. The whole gene has odds of its own, and the other sets are all equally likely.
    """
    exposure, unchanged = evidence.exposure[training], evidence.unchanged[training]
    changed, alone = evidence.changed[training].reshape(len(exposure), -1), evidence.supply.shape[1] * len(SUPPLIES)
    singles, sets = exposure[:, :alone].sum(axis=0) + 1e-3, exposure.shape[1] - alone
    start = np.append((1 - MOST_IN_SEVERAL) * singles / singles.sum(), np.full(sets, MOST_IN_SEVERAL / sets))
    start_folds = 1 / np.abs(LOG_FOLDS) / (1 / np.abs(LOG_FOLDS)).sum()
    cells, folds, before = 0.05 * start / (exposure.mean(axis=0) + 1e-3), start_folds, np.array(np.inf)
    for _ in range(500):
        odds = np.outer(cells, folds).astype(np.float32)
        weights = 1 / (unchanged + changed @ odds.ravel())
        genes = (odds * (weights.astype(np.float32) @ changed).reshape(odds.shape)).astype(float)
        if np.abs(genes - before).sum() < _PRIOR_TOLERANCE * (genes.sum() + PSEUDO_GENES):
            break
        before, total = genes, genes.sum()
        folds = (genes.sum(axis=0) + PSEUDO_GENES * start_folds) / (total + PSEUDO_GENES)
        kinds = (genes.sum(axis=1) + PSEUDO_GENES * start) / (total + PSEUDO_GENES)
        whole = kinds[alone]
        several = min(kinds[alone + 1 :].sum(), MOST_IN_SEVERAL * (1 - whole))
        table = (total * (1 - whole - several) * kinds[:alone] / kinds[:alone].sum()).reshape(-1, len(SUPPLIES))
        # As many pseudo-genes are unchanged, so that a few genes cannot make change the rule.
        at_risk = (1 / (1 + exposure @ cells) @ exposure + 1e-3) * (1 + PSEUDO_GENES / len(exposure))
        risk = at_risk[:alone].reshape(table.shape)
        by_supply = table.sum(axis=0) / (cells[:alone].reshape(table.shape).sum(axis=1) @ risk)
        by_population = table.sum(axis=1) / (risk @ by_supply)
        larger = total * np.append(whole, np.full(sets - 1, several) / (sets - 1)) / at_risk[alone:]
        cells = np.append(np.outer(by_population, by_supply), larger) + 1e-9
    return odds


def _side_noise(mixture: MixingModel, groups: Groups, logs: Floats) -> SideNoise:
    """Regress the unchanged genes' differences between the sides on their other residuals and their supplies.

    EM starts with every gene unchanged, so that what many genes share is first taken for noise.
    """
    direction, dimensions, count = groups.direction, mixture.whitening.shape[1], groups.shares.shape[1]
    pieces = mixture.map_posterior(
        lambda posterior, rows: Linearised(mixture, groups.side, direction, logs[rows], posterior.profiles),
        logs,
        _FEW_DRAWS,
    )
    ridge = np.diag(np.append(np.full(dimensions, dimensions), np.full(count, SHIFT_SD**-2)))
    ends = np.cumsum([len(block.supply) for block in pieces])[:-1]

    noise = SideNoise(np.zeros(dimensions), np.zeros(count))
    unchanged: Floats = np.ones(len(logs))
    for round_ in range(31):
        parts, precisions = zip(*thread_map(partial(Linearised.evidence, noise=noise), pieces), strict=True)
        evidence = GeneEvidence.joined(parts)
        before, unchanged = unchanged, evidence.unchanged_probability(_prior_odds(evidence)) if round_ else unchanged
        weights = zip(pieces, np.split(np.vstack(precisions) * unchanged[:, None], ends), strict=True)
        products = np.asarray(sum(thread_imap(lambda pair: pair[0].residual_products(pair[1]), weights)))
        fitted = np.linalg.solve(products[:-1, :-1] + ridge * noise.variance, products[:-1, -1])
        squares = np.append(-fitted, 1) @ products @ np.append(-fitted, 1)
        # The typical gene's variance falls with the factors taken out, but not that of a gene which follows none.
        variance = max((squares + PSEUDO_GENES) / (unchanged.sum() + PSEUDO_GENES), 1)
        noise = SideNoise(fitted[:dimensions], fitted[dimensions:], variance)
        if round_ and np.mean((unchanged - before) ** 2) < _NOISE_TOLERANCE**2:
            break
    return noise


def _with_content(mixture: MixingModel, logs: Floats) -> MixingModel:
    """The converged mixture with each population's RNA per cell at its mode. Samples keep their measured shares.

    EM creeps here, because content and profiles trade off. So these are scoring steps on the marginal likelihood,
    with the information taken from the genes' scores (Berndt et al. 1974), and momentum while they lead uphill.
    """
    step = np.zeros(len(mixture.shares.log_content))
    for _ in range(10):
        # A learned covariance would absorb the misfit along the shares, which is all the evidence that there is.
        mixture = converged(replace(mixture, rounds=0), logs, replace(CAUTIOUS, covariance=1))
        shares, scores = mixture.shares, _content_scores(mixture, logs)
        prior = np.eye(scores.shape[1]) / shares.content_sd**2 * max(len(logs) / EFFECTIVE_GENES, 1)
        slope = scores.sum(axis=0) - prior @ shares.log_content
        step = np.linalg.solve(scores.T @ scores + prior, slope) + MOMENTUM * step * (slope @ step > 0)
        if (longest := np.abs(step).max()) < _CONTENT_TOLERANCE:
            break
        step *= min(1, _LONGEST_STEP / longest)
        mixture = replace(mixture, shares=replace(shares, log_content=shares.log_content + step))
    return converged(replace(mixture, rounds=0), logs, CAUTIOUS)


def _content_scores(mixture: MixingModel, logs: Floats) -> Floats:
    """Genes × populations: the slope of the log likelihood in log content, averaged over the posterior."""
    shares, whitening = mixture.shares.of_rna.astype(np.float32), mixture.whitening.astype(np.float32)

    def score(posterior: Posterior, rows: slice) -> Floats:
        profiles, block = posterior.profiles.mT, logs[rows]
        mixed = profiles @ shares.T
        white = ((block - block.mean(axis=1, keepdims=True)).astype(np.float32)[:, None] - np.log(mixed)) @ whitening
        squares = mixture.prior_df * mixture.variance[mixture.bands(block), None] + np.vecdot(white, white)
        pull = white @ whitening.T
        slopes = pull / mixed @ shares * profiles - pull @ shares
        return np.asarray((slopes * ((mixture.prior_df + white.shape[2]) / squares)[..., None]).mean(axis=1))

    return np.vstack(mixture.map_posterior(score, logs, _CONTENT_DRAWS))
