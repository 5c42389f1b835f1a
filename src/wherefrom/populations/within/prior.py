"""How often each kind of change occurs, and by what folds, learned from all genes by EM."""

import numpy as np

from wherefrom.core.types import Floats
from wherefrom.populations.within.likelihood import LOG_FOLDS, SUPPLIES, GeneEvidence

PSEUDO_GENES = 20  # the weight of the starting prior
# Any error in a profile or a share makes one population's change look like a change of several, and would teach the
# prior so. The opposite mistake names no population wrongly.
MOST_IN_SEVERAL = 0.25
_TOLERANCE, _MOST_ROUNDS = 0.001, 500  # of the changed genes


def prior_odds(evidence: GeneEvidence, populations: int) -> Floats:
    """Cells × folds: the odds against no change.

    All cells share one distribution of folds. The odds for one population are its own factor times that of its class
    of supply. The larger sets are all equally likely.
    """
    exposure, alone = evidence.exposure, populations * len(SUPPLIES)
    singles, several = exposure[:, :alone].sum(axis=0) + 1e-3, np.ones(exposure.shape[1] - alone)
    singles, several = singles / singles.sum(), several / several.sum()
    start = np.append((1 - MOST_IN_SEVERAL) * singles, MOST_IN_SEVERAL * several)
    start_folds = 1 / np.abs(LOG_FOLDS) / (1 / np.abs(LOG_FOLDS)).sum()
    cells, folds, before = 0.05 * start / (exposure.mean(axis=0) + 1e-3), start_folds, np.array(np.inf)
    changed = evidence.changed.reshape(len(exposure), -1)
    for _ in range(_MOST_ROUNDS):
        odds = np.outer(cells, folds).astype(np.float32)
        weights = 1 / (evidence.unchanged + changed @ odds.ravel())
        genes = (odds * (weights.astype(np.float32) @ changed).reshape(odds.shape)).astype(float)
        if np.abs(genes - before).sum() < _TOLERANCE * (genes.sum() + PSEUDO_GENES):
            break
        before, total = genes, genes.sum()
        folds = (genes.sum(axis=0) + PSEUDO_GENES * start_folds) / (total + PSEUDO_GENES)
        kinds = (genes.sum(axis=1) + PSEUDO_GENES * start) / (total + PSEUDO_GENES)
        in_several = min(kinds[alone:].sum(), MOST_IN_SEVERAL)
        table = (total * (1 - in_several) * kinds[:alone] / kinds[:alone].sum()).reshape(populations, -1)
        # As many pseudo-genes are unchanged, so that a few genes cannot make change the rule.
        at_risk = (1 / (1 + exposure @ cells) @ exposure + 1e-3) * (1 + PSEUDO_GENES / len(exposure))
        risk = at_risk[:alone].reshape(table.shape)
        by_supply = table.sum(axis=0) / (cells[:alone].reshape(table.shape).sum(axis=1) @ risk)
        by_population = table.sum(axis=1) / (risk @ by_supply)
        cells = np.append(np.outer(by_population, by_supply), total * in_several * several / at_risk[alone:]) + 1e-9
    return np.outer(cells, folds).astype(np.float32)


def unchanged_probability(evidence: GeneEvidence, odds: Floats) -> Floats:
    changed = evidence.changed.reshape(len(evidence.changed), -1) @ odds.ravel()
    return np.asarray(evidence.unchanged / (evidence.unchanged + changed))
