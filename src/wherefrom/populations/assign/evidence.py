"""The independent samples of a study, and whether they can say anything of its populations."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.numbers import is_gap
from wherefrom.core.run import note
from wherefrom.core.types import Flags, Floats
from wherefrom.populations.least_squares import explained_by_mixing, without_covariates
from wherefrom.populations.mixing.fit import training_genes
from wherefrom.populations.mixing.noise import contrasts
from wherefrom.populations.replicates import averaging, same_shares, same_source, same_specimen, tight_clusters
from wherefrom.populations.study import SURVEYED_GENES, MixedStudy, check_size, is_confounded

NO_VARIATION = (
    "The populations' shares vary between samples no more than counting noise does, so no gene can be traced "
    "to one of them. This needs samples that differ in composition."
)
DOMINANT = 0.75  # the R² from which composition is what the samples mainly differ in
_LAB_MADE = 0.9
_PERMUTATIONS = 399
_BEST_GENES = 0.01
_DIGITS = 9


@dataclass(frozen=True)
class Specimens:
    """A study with each donor once, in an order that does not depend on the samples' names."""

    logs: Floats  # genes × specimens, natural
    shares: Floats
    cells: Floats | None  # counted
    covariates: Floats
    explained: float  # by mixing, of the variation of the most variable genes
    clusters: Floats  # specimens × tight clusters that mixing does not explain; as a rule there are none
    observed: Flags | None  # genes × specimens, if some values were missing and have been filled in


def independent_specimens(study: MixedStudy, subjects: pd.Series | None, columns: np.ndarray) -> Specimens:
    """Leave out the discordant samples, and average the rest by donor. `columns` orders the populations."""
    composition = study.composition
    if composition.shares.std().max() < 1e-6:
        raise InputError(NO_VARIATION)
    # The last digits depend on the order and unit of the columns, and the posterior's draws would follow them.
    shares, values = composition.shares.to_numpy()[:, columns].round(_DIGITS), study.levels.linear()
    rows = np.lexsort((values.mean(axis=0), *shares.round(6).T))
    rows = rows[~study.concordance.table["discordant"].to_numpy()[rows]]
    shares, values, covariates = shares[rows], values[:, rows], study.covariates[rows]
    cells, total = (
        None if part is None else part.to_numpy(float)[rows].round(_DIGITS)
        for part in (composition.cells, composition.total)
    )
    observed = study.levels.values.notna().to_numpy()
    observed = None if observed.all() else observed[:, rows]

    survey = without_covariates(np.log(training_genes(values, SURVEYED_GENES)), shares, covariates)
    mean = averaging(same_shares(shares))
    # Replicates of donors repeat the donors' own differences, which mixing cannot explain. Those of a lab's
    # mixtures have none to repeat.
    lab_made = (
        shares.shape[1] <= mean.shape[1] < len(rows)
        and explained_by_mixing(np.log(np.exp(survey) @ mean), mean.T @ shares) >= _LAB_MADE
    )
    if lab_made and mean.shape[1] == shares.shape[1]:
        note(
            f"There are only {mean.shape[1]} distinct compositions, one for each population. Their replicates each "
            "count, as in mixtures made in a lab, and whatever else differs between them is credited to a population. "
            "If they are donors, name them in a sample sheet."
        )
    elif lab_made:
        note(
            f"Mixing explains the differences between {counted(mean.shape[1], 'distinct composition')}, so their "
            "replicates each count, as in mixtures made in a lab. If they are donors, name them in a sample sheet."
        )
    sources = same_source(
        survey,
        None if subjects is None else subjects.mask(subjects.map(is_gap), "").iloc[rows],
        None if lab_made else same_specimen(survey[len(survey) // 2 :], shares),
    )
    mean = averaging(sources)
    if mean.shape[1] < len(rows):
        names = composition.shares.index[rows]
        joined = sorted(" + ".join(sorted(names[members > 0])) for members in mean.T if members.max() < 1)
        note(f"A donor's samples, replicates and copies count once, so these were averaged: {listing(joined, 4)}.")
        shares, values, covariates = mean.T @ shares, values @ mean, mean.T @ covariates
        cells, total = (None if part is None else part @ mean for part in (cells, total))
        observed = None if observed is None else observed @ (mean > 0)
        unit = "distinct donor" if subjects is not None else "non-replicate sample"
        check_size(len(shares), shares.shape[1], covariates.shape[1], unit)
    covariates = with_total(covariates, shares, cells if total is None else total)
    logs = np.log(values, out=values)
    survey = without_covariates(training_genes(logs, SURVEYED_GENES), shares, covariates)
    explained = explained_by_mixing(survey, shares)
    clusters = None if lab_made or explained >= _LAB_MADE else tight_clusters(survey[len(survey) // 2 :])
    members = shares[:, :0] if clusters is None else averaging(clusters)
    if members.size:
        note(
            f"The samples fall into {members.shape[1]} tight clusters that mixing does not explain, like replicates of "
            "a few donors, or batches. So the shares must also explain the expression within the clusters."
        )
    return Specimens(logs, shares, cells, covariates, explained, members, observed)


def with_total(covariates: Floats, shares: Floats, total: Floats | None) -> Floats:
    """The total may vary with an uncounted population, or with the state of the sample. Either can move genes."""
    known = np.column_stack([shares, covariates])
    if (
        total is None
        or np.log(total).std() < 0.02
        or len(known) < known.shape[1] + 4
        or is_confounded(np.log(total), known)
    ):
        return covariates
    note("The total that was counted varies between the samples, so it is allowed for as a covariate.")
    return np.column_stack([covariates, np.log(total) - np.log(total).mean()])


def permutation_p(logs: Floats, shares: Floats, covariates: Floats) -> float:
    """How often the best genes follow shuffled shares as closely as the real ones.

    Whole samples are shuffled, so genes that move together gain nothing. The strong patterns are damped first, so
    that a few markers can show beside them.
    """
    basis = contrasts(covariates)
    scores = _unit_rows(logs @ basis)
    sizes, axes = np.linalg.eigh(scores.T @ scores)
    damping = basis @ axes / np.sqrt(sizes + sizes.mean())
    scores = _unit_rows(logs @ damping).astype(np.float32)
    best, rng = max(int(_BEST_GENES * len(logs)), 1), np.random.default_rng(0)
    free = basis @ (basis.T @ shares)

    def statistic(patterns: Floats) -> float:
        along = np.linalg.svd(damping.T @ patterns, full_matrices=False)[0][:, : shares.shape[1] - 1]
        explained = ((scores @ along.astype(np.float32)) ** 2).sum(axis=1)
        return float(np.partition(explained, -best)[-best:].mean())

    real = statistic(free) - 1e-6
    return (1 + sum(statistic(rng.permutation(free)) >= real for _ in range(_PERMUTATIONS))) / (_PERMUTATIONS + 1)


def _unit_rows(values: Floats) -> Floats:
    return np.asarray(values / (np.linalg.norm(values, axis=1, keepdims=True) + 1e-12))
