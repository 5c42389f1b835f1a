"""Each gene's posterior over changes, after fitting what all genes share."""

from dataclasses import dataclass, replace

import numpy as np

from wherefrom.core.threads import blocks, thread_imap, thread_map
from wherefrom.core.types import Flags, Floats
from wherefrom.populations.mixing.fit import CAUTIOUS, MixingModel, converged, starting_mixture, training_genes
from wherefrom.populations.mixing.posterior import Posterior
from wherefrom.populations.mixing.shares import counted_shares
from wherefrom.populations.within.content import with_content
from wherefrom.populations.within.groups import Groups
from wherefrom.populations.within.likelihood import (
    LOG_FOLDS,
    SUPPLIES,
    GeneEvidence,
    Linearised,
    SideNoise,
    changing_sets,
)
from wherefrom.populations.within.prior import PSEUDO_GENES, prior_odds, unchanged_probability

SHIFT_SD = 0.1  # prior on half the log fold that all of a population's RNA gains
_FEW_DRAWS, _DRAWS = 8, 96  # for every gene, and for those that may have changed
_PLAINLY_UNCHANGED = 0.8
_BLOCK = 1000
_TOLERANCE, _MOST_ROUNDS = 0.005, 30  # of the genes' probabilities, from one round to the next


@dataclass(frozen=True)
class Changes:
    """Posterior expectations by gene. Folds are natural logs, from one end of the contrast to the other."""

    unchanged: Floats
    changed: Floats  # genes × populations: the probability of the likelier direction
    moments: Floats  # genes × populations × (down, up) × (probability, times the fold, times its square)
    supply: Floats  # genes × populations: their parts of its RNA
    from_shares: Floats  # genes × (the fold that the shares alone make, its square)


def fit_changes(groups: Groups, training: Flags) -> Changes:
    """The mean of two posteriors: with equal RNA per cell, and with that fitted. `training` flags genes to learn from.

    Populations do differ in RNA, but the fit can mistake a well-measured share for a large cell. So a change in a
    population is only as sure as the more doubtful of the two makes it.
    """
    sample, shares = training_genes(groups.logs[training]), counted_shares(groups.expected_shares(), None)
    start = starting_mixture(sample, shares, np.column_stack([groups.covariates, groups.side]))
    equal = converged(start, sample, CAUTIOUS)
    fits = [_changes(mixture, groups, sample, training) for mixture in (equal, with_content(equal, sample))]
    mean = Changes(*(np.mean(both, axis=0) for both in zip(*(vars(fit).values() for fit in fits), strict=True)))
    return replace(mean, changed=np.minimum(*(fit.moments[..., 0] for fit in fits)).max(axis=2))


def _changes(mixture: MixingModel, groups: Groups, sample: Floats, training: Flags) -> Changes:
    noise, direction, count = _side_noise(mixture, groups, sample), groups.direction, groups.shares.shape[1]

    def weighed(logs: Floats, draws: int) -> GeneEvidence:
        def block(posterior: Posterior, rows: slice) -> GeneEvidence:
            return Linearised(mixture, groups.side, direction, logs[rows], posterior.profiles).evidence(noise)[0]

        return GeneEvidence.joined(mixture.map_posterior(block, logs, draws, "Weighing the changes"))

    evidence = weighed(groups.logs, _FEW_DRAWS)
    odds = prior_odds(evidence.of(training), count)
    if (open_ := unchanged_probability(evidence, odds) < _PLAINLY_UNCHANGED).any():
        evidence.update(open_, weighed(groups.logs[open_], _DRAWS))
        odds = prior_odds(evidence.of(training), count)
    parts = (vars(_posterior(evidence.of(rows), odds)).values() for rows in blocks(len(training), _BLOCK))
    return Changes(*map(np.concatenate, zip(*parts, strict=True)))


def _posterior(evidence: GeneEvidence, odds: Floats) -> Changes:
    (genes, count), cells = evidence.supply.shape, evidence.changed * odds
    alone = cells[:, : count * len(SUPPLIES)].reshape(genes, count, len(SUPPLIES), -1).sum(axis=2)
    by_set = np.concatenate([alone, cells[:, count * len(SUPPLIES) :]], axis=1)
    total = evidence.unchanged + by_set.sum(axis=(1, 2), dtype=float)
    signs = np.column_stack([LOG_FOLDS < 0, LOG_FOLDS > 0]).astype(np.float32)
    terms = [(by_set * power) @ signs for power in (1, evidence.moments[:, 0], evidence.moments[:, 1])]
    by_sign = np.stack(terms, axis=3).reshape(genes, -1, 6) / total[:, None, None]
    # That all populations change says nothing of one that hardly expresses the gene.
    shared = changing_sets(count)[count:].T @ by_sign[:, count:] * (evidence.supply >= SUPPLIES[0])[..., None]
    moments = (by_sign[:, :count] + shared).reshape(genes, count, 2, 3)
    unchanged = evidence.unchanged / total
    from_shares = np.einsum("hg,ghm->gm", [unchanged, 1 - unchanged], evidence.from_shares)
    return Changes(unchanged, moments[..., 0].max(axis=2), moments, evidence.supply, from_shares)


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

    def stepped(noise: SideNoise, first: bool) -> tuple[SideNoise, Floats]:
        parts, precisions = zip(*thread_map(lambda block: block.evidence(noise), pieces), strict=True)
        evidence = GeneEvidence.joined(parts)
        unchanged = np.ones(len(logs)) if first else unchanged_probability(evidence, prior_odds(evidence, count))
        weights = zip(pieces, np.split(np.vstack(precisions) * unchanged[:, None], ends), strict=True)
        products = np.asarray(sum(thread_imap(lambda pair: pair[0].residual_products(pair[1]), weights)))
        fitted = np.linalg.solve(products[:-1, :-1] + ridge * noise.variance, products[:-1, -1])
        squares = np.append(-fitted, 1) @ products @ np.append(-fitted, 1)
        # The typical gene's variance falls with the factors taken out, but not that of a gene which follows none.
        variance = max((squares + PSEUDO_GENES) / (unchanged.sum() + PSEUDO_GENES), 1)
        return SideNoise(fitted[:dimensions], fitted[dimensions:], variance), unchanged

    noise, unchanged = stepped(SideNoise(np.zeros(dimensions), np.zeros(count)), True)
    for _ in range(_MOST_ROUNDS):
        before, (noise, unchanged) = unchanged, stepped(noise, False)
        if np.mean((unchanged - before) ** 2) < _TOLERANCE**2:
            break
    return noise
