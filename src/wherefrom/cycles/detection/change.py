"""Which genes change over time, whose courses differ between conditions, and their rhythms."""

import numpy as np
import pandas as pd

from wherefrom.core.errors import counted
from wherefrom.core.run import note
from wherefrom.core.types import Floats
from wherefrom.cycles.calls import Cutoff, with_q
from wherefrom.cycles.design import TimeDesign
from wherefrom.cycles.detection.quality import Quality
from wherefrom.cycles.model import contrasts_between, f_tests
from wherefrom.cycles.rhythms.cosinor import rhythm_contrasts
from wherefrom.cycles.rhythms.sampling import with_drift
from wherefrom.cycles.study import TimeCourse
from wherefrom.stats.fdr import benjamini_hochberg

Tests = dict[str, pd.DataFrame]


def _tests(study: TimeCourse, design: TimeDesign, quality: Quality, **more: Floats) -> Tests:
    hypotheses = rhythm_contrasts(design) if design.cycle_length else {}
    if len(design.conditions) > 1:
        hypotheses["difference"] = contrasts_between(design, design.parallel, design.full)
        hypotheses["level"] = contrasts_between(design, design.common, design.parallel)
    alone = design.cycle_length and len(design.conditions) == 1
    if not alone:
        hypotheses["time"] = contrasts_between(design, design.flat, design.full)
    hypotheses = {name: rows for name, rows in (hypotheses | more).items() if len(rows)}
    tests = f_tests(study.values, design, quality, hypotheses, study.slopes())
    return tests | {"time": tests["rhythm 0"]} if alone else tests


def _tests_despite_drift(study: TimeCourse, design: TimeDesign, quality: Quality) -> tuple[Tests, int]:
    """A gene that drifts steadily has its rhythm fitted about a line. Also gives the number of such genes."""
    tests = _tests(study, design, quality)
    if not design.cycle_length or (drifting := with_drift(design)) is None:
        return tests, 0
    lined = _tests(study, drifting, quality, drift=np.eye(drifting.full.shape[1])[design.full.shape[1] :])
    drifts = pd.Series(benjamini_hochberg(lined["drift"]["p"].to_numpy()) <= Cutoff().fdr)
    return {name: table.mask(drifts, lined.get(name, table), axis=0) for name, table in tests.items()}, drifts.sum()


def course_tests(study: TimeCourse, quality: Quality, hidden: tuple[Floats, Quality] | None) -> Tests:
    """The tests named time, difference and level, as far as the design allows, and those of `rhythm_contrasts`.

    `hidden` holds hidden factors, and the arrays' quality once they are allowed for. Estimated factors flatter the
    noise of real data, and ignored ones pass for a course, so a gene gets the geometric mean of its two p-values.
    """
    tests, drifting = _tests_despite_drift(study, study.design, quality)
    if drifting:
        note(f"Fitted the rhythm of {counted(drifting, 'gene')} about a straight line, as the level drifts steadily.")
    if hidden is None:
        return tests
    others, _ = _tests_despite_drift(study, study.design.adjusted_for(hidden[0]), hidden[1])
    return {
        name: table.assign(p=np.sqrt(table["p"]) * np.sqrt(others.get(name, table)["p"].fillna(table["p"])))
        for name, table in tests.items()
    }


def difference_table(tests: Tests, cutoff: Cutoff) -> pd.DataFrame | None:
    if "difference" not in tests:
        return None
    table = cutoff.applied(with_q(tests["difference"][["f", "p"]].rename(columns={"f": "variance_ratio"})))
    return table.join(with_q(tests["level"][["p"]]).add_suffix("_level")) if "level" in tests else table
