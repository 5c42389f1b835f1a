"""The moderated linear model behind every test of a course: change over time, differences and rhythms."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import fdtrc, polygamma, stdtrit

from wherefrom.core.errors import counted
from wherefrom.core.run import note
from wherefrom.core.types import Flags, Floats
from wherefrom.cycles.courses import summarize_courses
from wherefrom.cycles.design import TimeDesign, beyond, fill_gaps, indicators, residuals, span, without_covariates
from wherefrom.cycles.detection.quality import CLEAR_ERRORS, Quality, assess_arrays, hidden_factors
from wherefrom.cycles.study import TimeCourse
from wherefrom.stats.linear import LinearFit, consensus_correlation, fit_linear, fit_repeated, mean_square
from wherefrom.stats.moderation import ModeratedFit, moderate

Tests = dict[str, pd.DataFrame]

# Fitted to fewer genes, a trend in the prior follows each gene's own variance and overstates the evidence.
FEWEST_FOR_TREND = 100
# Genes are fitted in parts that hold this many numbers, each with enough genes to learn its own prior.
PART_CELLS, FEWEST_IN_PART = 5_000_000, 1000
# What all genes share, such as the covariance between samples, is learnt from this many.
GENES_FOR_COVARIANCE = 1500
# Only a series that comes round again, by this many cycles in all, can tell a steady drift from a rhythm.
CYCLES_FOR_DRIFT = 1.25


def _moderated(fit: LinearFit, level: Floats, effective_genes: float) -> ModeratedFit:
    """Genes that are few, or move together, may have like variances by chance.

    So the prior's variance on the log scale, about 2 / df, is raised by one standard error of its estimate.
    """
    found = moderate(fit, trend=level if len(level) >= FEWEST_FOR_TREND else None, robust=True)
    prior, tested = found.moderation, fit.df > 0
    spread = 2 / np.median(prior.prior_df).clip(1e-9) + polygamma(1, np.median(fit.df[tested]) / 2)
    prior_df = 2 / (2 / prior.prior_df.clip(1e-9) + spread * np.sqrt(2 / effective_genes))
    variance = (fit.df * np.nan_to_num(fit.variance) + prior_df * prior.prior_variance) / (fit.df + prior_df)
    return replace(found, moderation=replace(prior, variance=variance, df=fit.df + prior_df, prior_df=prior_df))


def _noise_covariance(values: Floats, design: TimeDesign, root: Floats) -> Floats | None:
    """Samples × samples, averaged over genes, as a function of their times; None where there are too few to tell.

    Replicates scatter more at some times, and a donor's samples are more alike the nearer they are in time.
    """
    if (design.repeated and design.blocked is design) or design.replicates.mean() < 1.5:
        return None
    matrix = design.blocked.full * root[:, None]
    votes = residuals(fill_gaps(values, design.blocked) * root, matrix)
    votes /= np.maximum(np.linalg.norm(votes, axis=1, keepdims=True), 1e-150)
    expected, observed = residuals(np.eye(len(root)), matrix), votes.T @ votes
    excess = (observed / np.trace(observed) - expected / np.trace(expected)) * (len(root) - design.subjects.shape[1])
    same, times, covariance = design.subject[:, None] == design.subject, indicators(design.time), np.eye(len(root))
    for pairs in (same, ~same & (design.donor[:, None] == design.donor)):
        by_time = times.T @ (pairs * excess) @ times / np.maximum(times.T @ pairs @ times, 1)
        covariance += pairs * (times @ by_time @ times.T)
    return covariance


def _sphericity(covariance: Floats | None, design: TimeDesign, root: Floats, contrasts: Floats) -> tuple[float, float]:
    """How much more than the residuals the contrasts vary, and the ε of Box, Greenhouse and Geisser."""
    if covariance is None:
        return 1.0, 1.0
    axes = span((contrasts @ np.linalg.pinv(design.full * root[:, None], rtol=1e-9)).T).T
    within = residuals(axes, design.subjects * root[:, None])
    variances = np.linalg.eigvalsh(within @ covariance @ within.T + axes @ (axes - within).T)
    return max(float(variances.mean()), 1.0), float(variances.mean() ** 2 / np.mean(variances**2))


def _evenness(values: Floats, design: TimeDesign) -> Floats:
    """Box's ε for each gene's own variances at each time, which several conditions give enough replicates to see."""
    if len(design.conditions) == 1 or design.repeated or design.curve is not None:
        return np.ones(len(values))
    courses, times = summarize_courses(values, design.group), indicators(design.groups.time)
    squares, df = courses.squares @ times, courses.df @ times
    # Unbiased estimates of the mean squared variance, and of the squared mean one, each times all the df.
    of_squares = np.sum(squares**2 / (df + 2), axis=1)
    of_mean = (squares.sum(axis=1) ** 2 - 2 * of_squares) / np.maximum(df.sum(axis=1), 1)
    return np.asarray(np.minimum(of_mean / np.maximum(of_squares, 1e-300), 1))


def _what_is_left(values: Floats, design: TimeDesign, root: Floats, contrasts: Floats) -> tuple[Floats, Floats]:
    """The mean square and degrees of freedom of the contrasts that missing values leave, by nested fits."""
    weights, subjects = np.broadcast_to(root**2, values.shape), design.subject if design.repeated else None
    full, null = (
        fit_linear(values, matrix, matrix[:0], weights, subjects=subjects)
        for matrix in (design.full, design.full @ beyond(np.eye(len(contrasts.T)), contrasts.T))
    )
    change = np.nan_to_num(null.variance) * null.df - np.nan_to_num(full.variance) * full.df
    return mean_square(np.maximum(change, 0), null.df - full.df), null.df - full.df


def _f_tests(
    values: Floats, design: TimeDesign, quality: Quality, hypotheses: Mapping[str, Floats], slopes: Floats | None
) -> Tests:
    """For each named set of contrasts, every gene's `f`, `p`, residual `df` and the contrasts' summed `variance`.

    A rhythm also gets its estimates `a` and `b`, and their covariance `aa`, `ab`, `bb`. `slopes` are those of
    `TimeCourse.slopes`, with which estimates and differences are of log2 folds whatever a gene's level.
    """
    root, contrasts = quality.root_weights, np.vstack(list(hypotheses.values()))
    some = values[:: len(values) // GENES_FOR_COVARIANCE + 1]
    consensus = consensus_correlation(some, design.full, design.subject) if design.repeated else 0.0
    noise = _noise_covariance(some, design, root)
    corrections = {name: _sphericity(noise, design, root, rows) for name, rows in hypotheses.items()}
    uneven = slopes is not None and len(design.conditions) > 1 and not design.shared_start

    def test(genes: slice) -> Tests:
        part, weights = values[genes], np.broadcast_to(root**2, values[genes].shape)
        level, scale = np.nanmean(part, axis=1), 1 if slopes is None else slopes[genes].max(axis=1)
        if uneven and slopes is not None:
            relative = (slopes[genes].T / scale)[design.condition].T
            centre = summarize_courses(part, design.condition).means[:, design.condition]
            part, weights = centre + (part - centre) / relative, weights * relative**2
        if design.repeated:
            fit = fit_repeated(part, design.full, contrasts, design.subject, weights, consensus=consensus)
        elif uneven:
            fit = fit_linear(part, design.full, contrasts, weights)
        else:
            fit = fit_linear(part * root, design.full * root[:, None], contrasts)
        found, evenness = _moderated(fit, level, quality.effective_genes), _evenness(part, design)
        tables, rows = {}, slice(0)
        for name, own in hypotheses.items():
            rows, rank = slice(rows.stop, rows.stop + len(own)), np.full(len(part), float(len(own)))
            (f, df), (inflation, epsilon) = found.f_statistic(rows), corrections[name]
            if (gappy := np.isnan(f)).any():
                change, rank[gappy] = _what_is_left(values[genes][gappy], design, root, own)
                f[gappy] = change / found.moderation.variance[gappy]
            share = np.maximum(np.minimum(epsilon, evenness), 1 / np.maximum(rank, 1))
            variance = inflation * found.moderation.variance
            covariance = fit.covariance[:, rows, rows].T * variance
            if fit.between and found.between:
                covariance += fit.between.covariance[:, rows, rows].T * (found.between.variance - variance).clip(0)
            p = fdtrc(share * rank, share * df, f / inflation)
            columns = {"f": f, "p": p, "df": df, "variance": np.trace(covariance)}
            if name.startswith("rhythm"):
                (a, b), ((aa, ab), (_, bb)) = fit.estimates[:, rows].T / scale, covariance / scale**2
                columns |= {"a": a, "b": b, "aa": aa, "ab": ab, "bb": bb}
            tables[name] = pd.DataFrame(columns, range(len(values))[genes])
        return tables

    by_gene = design.repeated or uneven or np.isnan(values.sum())
    cells = len(values) * (len(root) + by_gene * len(contrasts) ** 2)
    count = max(1, min(cells // PART_CELLS, len(values) // FEWEST_IN_PART))
    parts = [test(slice(start, None, count)) for start in range(count)]
    return {name: pd.concat(part[name] for part in parts).sort_index() for name in hypotheses}


def _hypotheses(design: TimeDesign) -> dict[str, Floats]:
    """Contrasts of the coefficients of `design.full`, as far as the design allows them."""
    hypotheses: dict[str, Floats] = {}
    nested = {"time": (design.full, design.flat)}
    if len(design.conditions) > 1:
        parallel = np.hstack([design.flat, design.common])  # one course, at each condition's own level
        nested |= {"difference": (design.full, parallel), "level": (parallel, design.common)}
    if design.cycle_length:
        pairs = [np.eye(design.full.shape[1])[3 * at + 1 : 3 * at + 3] for at in range(len(design.conditions))]
        hypotheses = {f"rhythm {at}": pair for at, pair in enumerate(pairs)}
        if len(pairs) == 1:
            return hypotheses
        hypotheses |= {f"change {at}": pair - pairs[0] for at, pair in enumerate(pairs) if at}
    return hypotheses | {name: rows.T @ design.full for name in nested if (rows := beyond(*nested[name])).size}


def _paired_tests(study: TimeCourse, quality: Quality) -> Tests:
    """The comparisons of conditions, within donors that are in several.

    Shapes are compared between a donor's samples of one time, and levels between its means in each condition.
    """
    design = study.design
    shapes = {name: rows for name, rows in _hypotheses(design).items() if name.startswith(("difference", "change"))}
    tests = (
        _f_tests(study.values, replace(design, subject=design.visit), quality, shapes, study.slopes()) if shapes else {}
    )

    _, first, series = np.unique(design.subject, return_index=True, return_inverse=True)
    level = replace(design, time=0 * design.time, curve=None, cycle_length=None)
    values = without_covariates(study.values, replace(level, condition=series, covariates=design.common))
    steady = (design.covariates == design.covariates[first][series]).all(axis=0)
    means = replace(level, subject=design.donor, covariates=design.covariates[:, steady]).take(first)
    if means.replicate_df and (levels := _hypotheses(means)):
        even = replace(quality, root_weights=np.ones(len(first)))
        tests |= _f_tests(summarize_courses(values, series).observed, means, even, levels, None)
        tests["level"]["variance"] *= len(series) / len(first)  # that of one sample, as in the other tests
    return tests


def _more_precise(test: pd.DataFrame, other: pd.DataFrame, effective_genes: float) -> bool:
    """Whether a typical gene's intervals are narrower, clear of chance. That does not depend on what is found."""
    own, rival = (one["variance"].median() * stdtrit(one["df"].median(), 0.975) ** 2 for one in (test, other))
    return bool(own * np.exp(CLEAR_ERRORS * np.sqrt(2 / test["df"].median() / effective_genes)) < rival)


def _tests(study: TimeCourse, quality: Quality) -> Tests:
    """Mouse 1 of two groups may be two mice, so a pairing is used only where it makes a comparison more precise."""
    design = study.design
    tests = _f_tests(study.values, design, quality, _hypotheses(design), study.slopes())
    for name, paired in (_paired_tests(study, quality) if design.crossed else {}).items():
        if name in tests and _more_precise(paired, tests[name], quality.effective_genes):
            note("The same subjects are in several conditions, so the conditions were compared within each.")
            tests[name] = paired
    return tests


def _drift(study: TimeCourse) -> tuple[Floats, Flags]:
    """A straight line over time for each condition that is followed for long enough, and the genes that need one."""
    design, place = study.design, study.design.place
    lines = design.covariates[:, :0]
    if design.cycle_length and place is not None:
        own = design.condition == np.arange(len(design.conditions))[:, None]
        own = own[[np.ptp(place[samples]) >= CYCLES_FOR_DRIFT * design.cycle_length for samples in own]]
        lines = (own * (place - (own @ place / own.sum(axis=1))[:, None])).T / design.cycle_length
    lined, count = design.adjusted_for(lines), lines.shape[1]
    if not (count and lined.time_df == design.time_df and 0 < lined.replicate_df == design.replicate_df - count):
        return lines, np.zeros(len(study), dtype=bool)
    subjects = design.subject if design.repeated else None
    fit = fit_linear(study.values, lined.full, np.eye(lined.full.shape[1])[-count:], subjects=subjects)
    return lines, moderate(fit).f_test()["q"] <= 0.05


def course_tests(study: TimeCourse, quality: Quality, calibrating: Floats | None) -> tuple[Tests, int]:
    """The tests named in `_hypotheses`, and the number of hidden factors found in the values `calibrating`.

    Estimated factors flatter the noise of real data, and ignored ones pass for a course, so a gene gets the geometric
    mean of its p-values with and without them.
    """
    design, (lines, drifts) = study.design, _drift(study)
    if count := int(drifts.sum()):
        note(f"Fitted the rhythm of {counted(count, 'gene')} about a straight line, as the level drifts steadily.")

    def despite_drift(design: TimeDesign, quality: Quality) -> Tests:
        tests = _tests(replace(study, design=design), quality)
        if drifts.any():
            # Some other genes come along, to learn the prior from.
            genes = drifts | (np.arange(len(study)) % (len(study) // GENES_FOR_COVARIANCE + 1) == 0)
            for name, test in _tests(replace(study.take(genes), design=design.adjusted_for(lines)), quality).items():
                tests[name].loc[drifts] = test[drifts[genes]].to_numpy()
        return tests

    tests = despite_drift(design, quality)
    # Each subject's own wandering would pass for factors, and removing it would understate the noise.
    if calibrating is None or design.repeated:
        return tests, 0
    adjusted = design.adjusted_for(factors := hidden_factors(calibrating, design, quality))
    if not factors.size or adjusted.time_df < design.time_df:
        return tests, 0
    note(f"Allowed for {counted(factors.shape[1], 'hidden factor')} that many genes share, such as a batch.")
    for name, test in despite_drift(adjusted, assess_arrays(calibrating, adjusted)).items():
        tests[name]["p"] = np.sqrt(tests[name]["p"]) * np.sqrt(test["p"].fillna(tests[name]["p"]))
    return tests, factors.shape[1]
