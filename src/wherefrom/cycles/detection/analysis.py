"""From a prepared study to its tables: choose the test, calibrate the arrays, test, and unmix the late samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.errors import listing
from wherefrom.core.run import caution, note
from wherefrom.core.types import Floats
from wherefrom.cycles.design import PERIODS, TimeDesign, fill_gaps
from wherefrom.cycles.detection.asynchronous import f_test, phase_table, phase_test
from wherefrom.cycles.detection.change import Tests, course_tests
from wherefrom.cycles.detection.quality import POOR_NOISE, Quality, array_offsets, assess_arrays, resembled_times
from wherefrom.cycles.rhythms.cosinor import CHANGES, Cosinor
from wherefrom.cycles.study import TimeCourse
from wherefrom.stats.fdr import benjamini_hochberg
from wherefrom.stats.moderation import CONFIDENCE

METHODS = ("phases", "f-test")
# The default test learns from other genes.
FEWEST_GENES = 50
# The arrays are calibrated on this many genes.
CALIBRATION_GENES = 6000
RECALL_CUTOFFS = (0.0001, 0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.2, 0.5)


@dataclass(frozen=True)
class DetectionOptions:
    method: str
    min_fold: float | None
    fdr: float
    p_cutoff: float | None

    def calls(self, p: pd.Series, q: pd.Series | None = None) -> pd.DataFrame:
        """By default not Storey's q: where genes move together, the share of null genes cannot be estimated safely."""
        rates = benjamini_hochberg(p.to_numpy()) if q is None else q
        return pd.DataFrame({"p": p, "q": rates, "called": p < self.p_cutoff if self.p_cutoff else rates <= self.fdr})


def _choose_test(study: TimeCourse, method: str) -> str:
    if not study.design.late.any():
        return "rhythm" if study.design.cycle_length else "change-over-time"
    if method == "phases" and not study.design.early.time_df:
        note("With one synchronous time point there is no course to follow, so the F test was used.")
        return "f-test"
    if method == "phases" and len(study) < FEWEST_GENES:
        note(f"The default test needs {FEWEST_GENES} genes to learn the phases from, so the F test was used.")
        return "f-test"
    return method


def _samples(study: TimeCourse, quality: Quality, offsets: Floats, calibrating: Floats) -> pd.DataFrame:
    design = study.design
    columns = {
        "time": design.time_labels,
        **({"condition": design.condition_labels} if len(design.conditions) > 1 else {}),
        "period": [PERIODS[int(late)] for late in design.late],
        "offset": offsets,
        "noise": quality.noise,
        "weight": quality.root_weights**2,
        "poor": quality.noise > POOR_NOISE,
        "resembles": resembled_times(calibrating, design.blocked),
    }
    # Samples that were averaged keep a row each.
    given = pd.Series(study.merged.index, study.merged.to_numpy(), name="sample").sort_values()
    return pd.DataFrame(columns, study.samples).join(given).set_index("sample")


def _rhythms(tests: Tests, design: TimeDesign, options: DetectionOptions) -> dict[str, pd.DataFrame]:
    """A table of all genes for each condition."""
    tables: dict[str, pd.DataFrame] = {}
    for number, condition in enumerate(design.conditions if design.cycle_length else ()):
        fit = tests[f"rhythm {number}"]
        rhythm = Cosinor(fit, design.cycle_length or 0)
        table = rhythm.table(options.calls(fit["p"].where(~np.isnan(rhythm.amplitude))))
        if not number:
            first, had = rhythm, table["called"]
        else:
            # With further conditions, the overall test does not say which of them differs.
            alike = tests[f"change {number}"]["p"] >= 1 - CONFIDENCE
            differs = options.calls(tests["difference"]["p"])["called"] & (~alike | (len(design.conditions) == 2))
            change = rhythm.change_from(first, had=had, has=table["called"], differs=differs, alike=alike)
            table = table.assign(**change)
        table.insert(0, "condition", condition)
        tables[condition] = table
    return tables


def _differences(tests: Tests, rhythms: dict[str, pd.DataFrame], options: DetectionOptions) -> pd.DataFrame:
    columns = {"variance_ratio": tests["difference"]["f"], **options.calls(tests["difference"]["p"])}
    if "level" in tests:
        columns.update(options.calls(tests["level"]["p"])[["p", "q"]].add_suffix("_level"))
    if changes := [f"{name}: " * (len(rhythms) > 2) + table["change"] for name, table in list(rhythms.items())[1:]]:
        columns["change"] = list(map("; ".join, zip(*changes, strict=True)))
    return pd.DataFrame(columns)


def _test_cycle(
    test: str, given: TimeCourse, study: TimeCourse, quality: Quality, options: DetectionOptions
) -> tuple[pd.DataFrame, Tests, dict[str, Any]]:
    """`study` has the arrays' offsets removed, which the published ratio of variances does not."""
    design, tests = study.design, Tests()
    if design.repeated and design.blocked is design:
        note("Could not allow for the subjects, as that leaves a period no replicates or no course.")
    if len(np.unique(design.early.condition)) == len(design.conditions) > 1:
        early = replace(study, values=study.values[:, ~design.late], design=design.early)
        tests, _ = course_tests(early, replace(quality, root_weights=quality.root_weights[~design.late]), None)
    genes = f_test(given.values, design.blocked)
    if test == "f-test":
        return genes.assign(**options.calls(genes["p"], genes["q"])), tests, {}
    found, details = phase_test(study.values, design.blocked, quality.root_weights, options.min_fold)
    return genes.assign(**options.calls(found["p"], found["q"])).assign(**found), tests, details


def analyse(given: TimeCourse, options: DetectionOptions) -> tuple[TimeCourse, dict[str, Any], dict[str, Any]]:
    """The study as it was tested, the tables with the best genes first, and the summary.

    Every test measures each array's offset and noise; all but the published one correct for them.
    """
    test, design = _choose_test(given, options.method), given.design
    calibrating = fill_gaps(given.values[:: len(given) // CALIBRATION_GENES + 1], design.blocked)
    offsets = array_offsets(calibrating, design.blocked)
    calibrating = calibrating - offsets
    quality = assess_arrays(calibrating, design.blocked)
    samples = _samples(given, quality, offsets, calibrating)
    study = given if test == "f-test" else replace(given, values=given.values - offsets)
    if test in METHODS:
        genes, tests, details = _test_cycle(test, given, study, quality, options)
    else:
        tests, factors = course_tests(study, quality, calibrating)
        overall, details = tests["time" if "time" in tests else "rhythm 0"], {"hidden_factors": factors}
        genes = pd.DataFrame({"variance_ratio": overall["f"], **options.calls(overall["p"])})

    tested = study.passing({"with too few values or no variance between replicates": genes["p"].notna().to_numpy()})
    order = np.lexsort([genes[name] for name in ("p_course", "p") if name in genes])[: len(tested)]  # NaN is last
    genes, rhythms = genes.take(order), _rhythms(tests, design, options)
    rows = (order[:, None] + len(study) * np.arange(len(rhythms))).ravel()
    differences = _differences(tests, rhythms, options).take(order) if "difference" in tests else None
    tables = {
        "genes": study.by_gene(genes),
        "differences": None if differences is None else study.by_gene(differences.sort_values("p", kind="stable")),
        "rhythms": study.by_gene(pd.concat(rhythms.values()).take(rows)) if rhythms else None,
        "samples": samples,
        "phases": phase_table(study, genes.index[genes["called"]]) if test == "phases" else None,
    }
    summary = {
        "test": test,
        "tested": len(genes),
        "called": int(genes["called"].sum()),
        "cutoff": f"p < {options.p_cutoff:g}" if options.p_cutoff else f"q ≤ {options.fdr:g}",
        "estimated_fdr": genes["q"][genes["called"]].max(),
        "transform": vars(study.transform) if study.transform else None,
        "poor_arrays": list(samples.index[samples["poor"]]),
        "doubtful_times": list(samples.index[samples["resembles"] != ""]),
        "conditions": list(design.conditions),
        "subjects": design.subjects.shape[1] or None,
        "differing": None if differences is None else int(differences["called"].sum()),
    }
    if rhythms:
        summary["cycle_length"] = design.cycle_length
        summary["rhythmic"] = {name: int(table["called"].sum()) for name, table in rhythms.items()}
        counts = {name: rhythms[name]["change"].take(order).value_counts() for name in design.conditions[1:]}
        summary["changes"] = {name: own.reindex(CHANGES, fill_value=0).to_dict() for name, own in counts.items()}
    return tested, tables, summary | details | {"scale": study.scale}


def caution_about(design: TimeDesign, samples: pd.DataFrame, summary: Mapping[str, Any]) -> None:
    if mislabelled := summary["doubtful_times"]:
        which = [f"{at} ({samples.at[at, 'time']}, but like {samples.at[at, 'resembles']})" for at in mislabelled]
        caution(
            f"Far closer to another time point than to its own replicates: {listing(which)}. One mislabelled sample "
            "can hide every gene, so correct its time or leave it out of the sheet."
        )
    if len(design.conditions) > 1 and summary["differing"] is None:
        caution("The courses cannot be compared: that needs two times that the conditions share, in step.")
    alone = [name for at, name in enumerate(design.conditions) if len(set(design.subject[design.condition == at])) == 1]
    if alone and design.repeated:
        caution(f"One subject stands for {listing(alone)}, so the findings may hold for that subject alone.")
    if summary["test"] == "f-test" and summary["poor_arrays"]:
        caution("The F test takes a noisy array for a cycle, so its q-values cannot be trusted here.")
    if summary["estimated_fdr"] > 0.1:
        caution(f"At {summary['cutoff']}, about {summary['estimated_fdr']:.0%} of the calls are expected to be wrong.")


def recall_table(genes: pd.DataFrame, known: Sequence[list[int]]) -> pd.DataFrame:
    """The paper's check against the literature: how many known genes each cut-off recovers.

    `known` holds each known gene's rows of `genes`; it counts as found if any of them, say probesets, is.
    """
    p, rows = genes["p"].to_numpy(), []
    best = np.array([p[own].min() for own in known])
    for cutoff in RECALL_CUTOFFS:
        called, found = p < cutoff, best < cutoff
        rows.append((cutoff, called.sum(), called.mean(), genes["q"][called].max(), found.sum(), found.mean()))
    return pd.DataFrame(rows, columns=["p_cutoff", "called", "share_called", "estimated_fdr", "known_found", "recall"])
