"""From a prepared study to test results: choose the test, calibrate the arrays, test, and unmix the late samples."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.errors import counted
from wherefrom.core.run import note
from wherefrom.core.types import Floats
from wherefrom.cycles.courses import summarize_courses
from wherefrom.cycles.design import PERIODS, fill_gaps, without_covariates
from wherefrom.cycles.detection.hidden import hidden_factors
from wherefrom.cycles.detection.phase_test import LEVEL, phase_test
from wherefrom.cycles.detection.phases import phase_mixtures
from wherefrom.cycles.detection.quality import POOR_NOISE, Quality, array_offsets, assess_arrays, resembled_times
from wherefrom.cycles.detection.variance_tests import f_test, time_test, weaker_of
from wherefrom.cycles.study import Study

TIME_TEST = "change-over-time"
# The default test learns from other genes, and the mixtures of phases from the called ones.
FEWEST_GENES, FEWEST_FOR_PHASES, MOST_FOR_PHASES = 50, 20, 1000


@dataclass(frozen=True)
class Analysis:
    """`study` is as it was tested, after any corrections. `genes` starts with variance_ratio, p and q."""

    test: str
    study: Study
    genes: pd.DataFrame
    samples: pd.DataFrame
    details: dict[str, Any]


def _choose_test(study: Study, method: str) -> str:
    if not study.design.late.any():
        note("No sample is in an asynchronous period, so genes were tested for change over time alone.")
        return TIME_TEST
    if method == "phases" and not study.design.take(~study.design.late).time_df:
        note("With one synchronous time point there is no course to follow, so the F test was used.")
        return "f-test"
    if method == "phases" and len(study) < FEWEST_GENES:
        note(f"The default test needs {FEWEST_GENES} genes to learn the phases from, so the F test was used.")
        return "f-test"
    return method


def analyse(study: Study, method: str, min_fold: float | None) -> Analysis:
    """Every test measures each array's offset and noise; all but the published one correct for them."""
    test, design = _choose_test(study, method), study.design
    complete = fill_gaps(study.values, design)
    offsets = array_offsets(complete)
    complete = complete - offsets
    quality = assess_arrays(complete, design)
    resembles = resembled_times(complete, design)
    if test == "f-test":
        samples = _sample_table(study, quality, offsets, resembles)
        return Analysis(test, study, f_test(study.values, design), samples, {})

    centred, adjusted, unadjusted_quality = study.values - offsets, design, quality
    if (factors := hidden_factors(complete, design, quality)).size:
        note(f"Allowed for {counted(factors.shape[1], 'hidden factor')} that many genes share, such as a batch.")
        adjusted = replace(design, covariates=np.hstack([design.covariates, factors]))
        quality = assess_arrays(complete, adjusted)
    tested, samples = replace(study, values=centred, design=adjusted), _sample_table(study, quality, offsets, resembles)
    if test == TIME_TEST:
        genes = time_test(centred, adjusted, quality)
        if factors.size:
            # Estimated factors flatter the noise of real data, so they may withdraw a call but never add one.
            genes = weaker_of(time_test(centred, design, unadjusted_quality), genes)
        return Analysis(test, tested, genes, samples, {"hidden_factors": factors.shape[1]})

    found = phase_test(centred, adjusted, quality, min_fold=min_fold)
    if found.wary and found.asynchrony_p <= LEVEL:
        note("Over a tenth of the calls could be due to further hidden factors, so a more wary test was used.")
    details = {
        "candidates": int(found.genes["candidate"].sum()),
        "min_fold": found.min_fold,
        "hidden_factors": factors.shape[1],
        "wary": found.wary,
        "asynchrony": found.asynchrony,
        "asynchrony_p": found.asynchrony_p,
        "asynchronous": found.asynchrony_p <= LEVEL,
    }
    genes = f_test(study.values, design)[["variance_ratio"]].join(found.genes)
    return Analysis(test, tested, genes, samples, details)


def _sample_table(study: Study, quality: Quality, offsets: Floats, resembles: list[str]) -> pd.DataFrame:
    columns = {
        "time": [study.design.labels[time] for time in study.design.time],
        "period": [PERIODS[int(late)] for late in study.design.late],
        "offset": offsets,
        "noise": quality.noise,
        "weight": quality.root_weights**2,
        "poor": quality.noise > POOR_NOISE,
        "resembles": resembles,
    }
    return pd.DataFrame(columns, study.samples.rename("sample"))


def phase_table(study: Study, tests: pd.DataFrame) -> pd.DataFrame | None:
    """Each asynchronous sample's shares of the synchronous time points, from the best called genes."""
    design, best = study.design, tests[tests["called"]].nsmallest(MOST_FOR_PHASES, "p").index
    if len(best) < FEWEST_FOR_PHASES:
        note(f"Fewer than {FEWEST_FOR_PHASES} genes were called, too few to estimate the mixtures of phases.")
        return None
    values = without_covariates(fill_gaps(study.values[best], design), design)
    early = design.take(~design.late)
    shares, misfit = phase_mixtures(
        summarize_courses(values[:, ~design.late], early.time).means, values[:, design.late]
    )
    table = pd.DataFrame(shares, study.samples[design.late].rename("sample"), early.labels)
    table.insert(0, "time", [design.labels[time] for time in design.time[design.late]], allow_duplicates=True)
    return table.assign(misfit=misfit)
