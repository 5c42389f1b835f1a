"""From a prepared study to its tables: choose the test, calibrate the arrays, test, and unmix the late samples."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.errors import OptionError, counted
from wherefrom.core.run import note
from wherefrom.core.types import Floats
from wherefrom.cycles.calls import Cutoff, with_q
from wherefrom.cycles.design import PERIODS, fill_gaps
from wherefrom.cycles.detection.change import course_tests, difference_table
from wherefrom.cycles.detection.f_test import f_test
from wherefrom.cycles.detection.hidden import hidden_factors
from wherefrom.cycles.detection.phase_test import LEVEL, phase_test
from wherefrom.cycles.detection.phases import phase_table
from wherefrom.cycles.detection.quality import POOR_NOISE, Quality, array_offsets, assess_arrays, resembled_times
from wherefrom.cycles.rhythms.cosinor import rhythm_tables
from wherefrom.cycles.study import TimeCourse, kept

METHODS = ("phases", "f-test")
TIME_TEST, RHYTHM_TEST = "change-over-time", "rhythm"
# The default test learns from other genes.
FEWEST_GENES = 50
# The arrays are calibrated on this many genes.
CALIBRATION_GENES = 6000


@dataclass(frozen=True)
class DetectionOptions:
    method: str
    min_fold: float | None
    cutoff: Cutoff

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise OptionError(f"The method is {' or '.join(METHODS)}, not {self.method!r}.")
        if self.min_fold is not None and not (self.min_fold >= 1 and self.method == "phases"):
            raise OptionError("The minimum fold must be 1 or more, and belongs to the phases method.")


@dataclass(frozen=True)
class Detection:
    """`study` is as it was tested, after any corrections. The tables of genes are in its order."""

    test: str
    study: TimeCourse
    samples: pd.DataFrame
    genes: pd.DataFrame
    differences: pd.DataFrame | None
    rhythms: list[pd.DataFrame] = field(default_factory=list)  # by condition
    phases: pd.DataFrame | None = None
    details: dict[str, Any] = field(default_factory=dict)


def _choose_test(study: TimeCourse, method: str) -> str:
    if study.design.cycle_length:
        return RHYTHM_TEST
    if not study.design.late.any():
        return TIME_TEST
    if method == "phases" and not study.design.early.time_df:
        note("With one synchronous time point there is no course to follow, so the F test was used.")
        return "f-test"
    if method == "phases" and len(study) < FEWEST_GENES:
        note(f"The default test needs {FEWEST_GENES} genes to learn the phases from, so the F test was used.")
        return "f-test"
    return method


def _sample_table(study: TimeCourse, quality: Quality, offsets: Floats, resembles: list[str]) -> pd.DataFrame:
    design = study.design
    columns = {
        "time": design.time_labels,
        **({"condition": design.condition_labels} if len(design.conditions) > 1 else {}),
        "period": [PERIODS[int(late)] for late in design.late],
        "offset": offsets,
        "noise": quality.noise,
        "weight": quality.root_weights**2,
        "poor": quality.noise > POOR_NOISE,
        "resembles": resembles,
    }
    return pd.DataFrame(columns, study.samples.rename("sample"))


def _test_courses(
    test: str, study: TimeCourse, calibrating: Floats, quality: Quality, cutoff: Cutoff
) -> dict[str, Any]:
    design, hidden = study.design, None
    # Each subject's own wandering would pass for factors, and removing it would understate the noise.
    factors = design.covariates[:, :0] if design.repeated else hidden_factors(calibrating, design, quality)
    if factors.size and design.adjusted_for(factors).time_df == design.time_df:
        note(f"Allowed for {counted(factors.shape[1], 'hidden factor')} that many genes share, such as a batch.")
        hidden = factors, assess_arrays(calibrating, design.adjusted_for(factors))
    tests = course_tests(study, quality, hidden)
    differences, rhythms = difference_table(tests, cutoff), []
    if test == RHYTHM_TEST:
        differing = np.zeros(len(study), dtype=bool) if differences is None else differences["called"].to_numpy()
        rhythms = rhythm_tables(tests, design, cutoff, differing)
    return {
        "genes": with_q(tests["time"][["f", "p"]].rename(columns={"f": "variance_ratio"})),
        "differences": differences,
        "rhythms": rhythms,
        "details": {"hidden_factors": factors.shape[1] if hidden else 0},
    }


def _test_cycle(
    test: str, given: TimeCourse, study: TimeCourse, quality: Quality, options: DetectionOptions
) -> dict[str, Any]:
    """`study` has the arrays' offsets removed, which the published ratio of variances does not."""
    design = study.design
    if design.repeated and design.blocked is design:
        note("Could not allow for the subjects, as that leaves a period no replicates or no course.")
    found: dict[str, Any] = {"genes": f_test(given.values, design.blocked), "differences": None}
    if len(np.unique(design.early.condition)) == len(design.conditions) > 1:
        early = replace(quality, root_weights=quality.root_weights[~design.late])
        tests = course_tests(replace(study, values=study.values[:, ~design.late], design=design.early), early, None)
        found["differences"] = difference_table(tests, options.cutoff)
    if test == "phases":
        phases = phase_test(study.values, design.blocked, quality.root_weights, min_fold=options.min_fold)
        found["genes"] = found["genes"][["variance_ratio"]].join(phases.genes)
        found["details"] = {
            "candidates": int(phases.genes["candidate"].sum()),
            "min_fold": phases.min_fold,
            "asynchrony": phases.asynchrony,
            "asynchrony_p": phases.asynchrony_p,
            "asynchronous": phases.asynchrony_p <= LEVEL,
        }
    return found


def analyse(study: TimeCourse, options: DetectionOptions) -> Detection:
    """Every test measures each array's offset and noise; all but the published one correct for them."""
    test, design, cutoff = _choose_test(study, options.method), study.design.blocked, options.cutoff
    calibrating = fill_gaps(study.values[:: len(study) // CALIBRATION_GENES + 1], design)
    offsets = array_offsets(calibrating, design)
    calibrating = calibrating - offsets
    quality = assess_arrays(calibrating, design)
    samples = _sample_table(study, quality, offsets, resembled_times(calibrating, design))
    centred = study if test == "f-test" else replace(study, values=study.values - offsets)
    if test in METHODS:
        found = _test_cycle(test, study, centred, quality, options)
    else:
        found = _test_courses(test, centred, calibrating, quality, cutoff)

    detection = Detection(test, centred, samples, **found)
    tested = kept(
        centred.genes, detection.genes["p"].notna().to_numpy(), "with too few values or no variance between replicates"
    )
    study, genes = centred.take(tested), cutoff.applied(detection.genes[tested].reset_index(drop=True))
    return replace(
        detection,
        study=study,
        genes=genes,
        differences=None if detection.differences is None else detection.differences[tested],
        rhythms=[table[tested] for table in detection.rhythms],
        phases=phase_table(study, genes) if test == "phases" else None,
    )
