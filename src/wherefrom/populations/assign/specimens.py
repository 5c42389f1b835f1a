"""The independent samples of a study."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.numbers import is_gap
from wherefrom.core.run import note
from wherefrom.core.types import Flags, Floats
from wherefrom.populations.least_squares import explained_by_mixing, without_covariates
from wherefrom.populations.levels import SURVEYED_GENES
from wherefrom.populations.mixing.fit import training_genes
from wherefrom.populations.replicates import averaging, same_shares, same_source, same_specimen, tight_clusters
from wherefrom.populations.study import MixedStudy, check_size, with_total

NO_VARIATION = (
    "The populations' shares vary between samples no more than counting noise does, so no gene can be traced "
    "to one of them. This needs samples that differ in composition."
)
DOMINANT = 0.75  # the R² from which composition is what the samples mainly differ in
_LAB_MADE = 0.9
_DIGITS = 9


@dataclass(frozen=True)
class Specimens:
    """A study with each donor once, in an order that does not depend on the samples' names."""

    logs: Floats  # genes × specimens, natural
    shares: Floats
    cells: Floats | None  # counted
    covariates: Floats
    explained: float  # by mixing, of the variation of the most variable genes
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
    lab_made = shares.shape[1] <= mean.shape[1] < len(rows) and _mixing_explains(survey, shares, mean)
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
    survey = training_genes(logs, SURVEYED_GENES)
    covariates = covariates if lab_made else _with_clusters(covariates, shares, survey)
    explained = explained_by_mixing(without_covariates(survey, shares, covariates), shares)
    return Specimens(logs, shares, cells, covariates, explained, observed)


def _mixing_explains(logs: Floats, shares: Floats, mean: Floats) -> bool:
    """Replicates of donors repeat the donors' own differences. Those of a lab's mixtures have none to repeat."""
    return explained_by_mixing(np.log(np.exp(logs) @ mean), mean.T @ shares) >= _LAB_MADE


def _with_clusters(covariates: Floats, shares: Floats, logs: Floats) -> Floats:
    """Tight clusters are covariates, unless there are enough of them to show that mixing explains them."""
    logs = without_covariates(logs, shares, covariates)
    clusters = tight_clusters(logs[len(logs) // 2 :])
    if clusters is None:
        return covariates
    mean = averaging(clusters)
    if mean.shape[1] > shares.shape[1] and _mixing_explains(logs, shares, mean):
        return covariates
    note(
        f"The samples fall into {mean.shape[1]} tight clusters, like replicates of a few donors, or batches. So only "
        "the differences within the clusters count as evidence."
    )
    covariates = np.column_stack([covariates, (mean - mean.mean(axis=0))[:, 1:]])
    check_size(len(shares), shares.shape[1], covariates.shape[1])
    return covariates
