"""`wherefrom.cycle`: genes that follow a cycle, from the replicates of its asynchronous period."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.expression import Scale
from wherefrom.core.output import read_record
from wherefrom.core.run import note, recording
from wherefrom.core.types import Flags
from wherefrom.cycles.design import PERIODS, Design
from wherefrom.cycles.detection.analysis import TIME_TEST, analyse, phase_table
from wherefrom.cycles.detection.recall import recall_table
from wherefrom.cycles.study import LEAST_COUNT, LEAST_TPM, Study, detected_at_some_time
from wherefrom.formats.affymetrix.detection import read_detection
from wherefrom.formats.tables.expression import ExpressionSource
from wherefrom.formats.tables.table import TableSource
from wherefrom.inputs.expression import load_study
from wherefrom.inputs.gene_sources import id_table
from wherefrom.inputs.time_courses import as_study, rows_named, single_sample_times
from wherefrom.report.result import Result
from wherefrom.stats.copies import first_copies

if TYPE_CHECKING:
    from wherefrom.report.page import Page

METHODS = ("phases", "f-test")


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class CycleResult(Result):
    """`genes` lists every tested gene, best first. `phases` and `recall` are None where they do not apply."""

    genes: pd.DataFrame
    samples: pd.DataFrame
    phases: pd.DataFrame | None
    recall: pd.DataFrame | None
    study: Study
    cautions: Sequence[str]

    @property
    def answer(self) -> str:
        doubtful = self.summary["doubtful_times"]
        return self._finding + (f" Check the time given for {listing(doubtful)}." if doubtful else "")

    @property
    def _finding(self) -> str:
        found = self.summary
        share = f"{found['called']:,} of {counted(found['tested'], 'gene')}"
        if found["test"] == TIME_TEST:
            return (
                f"{share} change over time ({found['cutoff']}). With no asynchronous period this is a test for change "
                "alone: it cannot tell a cycle from drift with age."
            )
        if not found.get("asynchronous", True):
            return (
                f"{share} can be tied to the cycle ({found['cutoff']}): the asynchronous replicates are not clearly "
                f"more out of step than the synchronous ones (p = {found['asynchrony_p']:.2g})."
            )
        finding = "vary more between asynchronous replicates" if found["test"] == "f-test" else "follow the cycle"
        poor = f" Noisy arrays: {listing(found['poor_arrays'])}." if found["poor_arrays"] else ""
        return f"{share} {finding} ({found['cutoff']}).{poor}"

    def page(self) -> Page:
        from wherefrom.report.cycle import cycle_page

        return cycle_page(self.study, self.tables(), self.summary, self.cautions)


def cycle(
    expression: ExpressionSource,
    samples: TableSource,
    *,
    method: str = "phases",
    scale: Scale | None = None,
    detection: TableSource | None = None,
    time: str | None = None,
    covariates: Sequence[str] | None = None,
    known: TableSource | Iterable[str] | None = None,
    fdr: float = 0.05,
    p_cutoff: float | None = None,
    min_fold: float | None = None,
    transcripts: TableSource | None = None,
    layer: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> CycleResult:
    """Find the genes that follow a cycle which runs in step early and out of step later (Lin et al. 2004).

    Args:
        expression: Genes × samples: a file, the output of `summarize`, quantifier results, a DataFrame or an AnnData.
        samples: A sheet with the columns sample, time and period (synchronous or asynchronous). With no asynchronous
            sample, genes are tested for change over time alone.
        method: "phases" tests each gene in the direction that its course predicts; "f-test" is the published test.
        scale: Of the expression values; by default from the format or from unambiguous values.
        detection: MAS5 calls to filter on; by default those that `summarize` wrote.
        time: The sheet's column of times; by default one like time or age.
        covariates: Columns of the sheet to allow for; by default one named batch, and with [] none.
        known: Genes known to cycle, to measure recall across cut-offs.
        fdr: Genes with q at most this are called.
        p_cutoff: If given, genes with p below it are called instead.
        min_fold: The least span of a gene's synchronous course; by default 1.5, or less in quiet data (phases).
        transcripts: A transcript-to-gene table.
        layer: The layer of an h5ad file or AnnData to read, or "raw"; by default X.
        seed: Only recorded, as nothing here is random.
        threads: By default all cores.
    """
    with recording("cycle", locals()) as run:
        _check_options(method, fdr, p_cutoff, min_fold)
        data, sheet = load_study(expression, samples, scale=scale, transcripts=transcripts, layer=layer)
        whole = as_study(data, sheet, time=time, covariates=covariates, strict=True)
        _check_design(whole.design)
        study = whole.take(_testable(whole, _detection_source(expression, detection)))
        _refuse_copies(study)
        found = analyse(study, method, min_fold)
        tested = _kept(found.genes["p"].notna().to_numpy(), "with too few values or no variance between replicates")
        study, tests = found.study.take(tested), found.genes[tested].reset_index(drop=True)
        called = tests["q"] <= fdr if p_cutoff is None else tests["p"] < p_cutoff
        tests.insert(3, "called", called)
        summary = {
            "test": found.test,
            "tested": len(tests),
            "called": int(called.sum()),
            "cutoff": f"q ≤ {fdr:g}" if p_cutoff is None else f"p < {p_cutoff:g}",
            "estimated_fdr": tests["q"][called].max(),
            "scale": data.scale,
            "transform": vars(study.transform) if study.transform else None,
            "poor_arrays": list(found.samples.index[found.samples["poor"]]),
            "doubtful_times": list(found.samples.index[found.samples["resembles"] != ""]),
            **found.details,
        }
        ranking = [name for name in ("p", "p_course") if name in tests]
        return CycleResult(
            run=run,
            summary=summary,
            genes=study.by_gene(tests).sort_values([*ranking, "gene"]),
            samples=found.samples,
            phases=phase_table(study, tests) if found.test == "phases" else None,
            recall=None if known is None else _recall(known, whole, study, tests),
            study=study,
            cautions=_cautions(summary, found.samples),
        )


def _check_options(method: str, fdr: float, p_cutoff: float | None, min_fold: float | None) -> None:
    if method not in METHODS:
        raise OptionError(f"The method is {' or '.join(METHODS)}, not {method!r}.")
    if not all(0 < level < 1 for level in (fdr, p_cutoff) if level is not None):
        raise OptionError("A false discovery rate or p-value cut-off must be above 0 and below 1.")
    if min_fold is not None and not (min_fold >= 1 and method == "phases"):
        raise OptionError("The minimum fold must be 1 or more, and belongs to the phases method.")


def _check_design(design: Design) -> None:
    for name, period in zip(PERIODS, design.periods, strict=False):
        if not design.take(period).replicate_df:
            kind = f"{name} " if design.late.any() else ""
            remedy = " Samples of similar age can be given the same time." if name == PERIODS[1] else ""
            raise InputError(f"No {kind}time point has more than one sample, and the test needs replicates.{remedy}")
    if early := single_sample_times(design, ~design.late_times):
        note(f"Only one sample at time {listing(early)}: it shapes each gene's course, but says nothing of its noise.")
    if late := single_sample_times(design, design.late_times):
        note(
            f"Only one sample at asynchronous time {listing(late)}: with no replicate to differ from, it is not tested."
        )


def _refuse_copies(study: Study) -> None:
    """A copy passes for a replicate with no noise."""
    originals = [study.samples[first] for first in first_copies(study.raw)]
    if copies := [f"{name} of {other}" for name, other in zip(study.samples, originals, strict=True) if name != other]:
        raise InputError(f"Some samples are exact copies ({listing(copies, 3)}). Leave the copies out of the sheet.")


def _detection_source(expression: ExpressionSource, given: TableSource | None) -> TableSource | None:
    """The calls given, or else those that `summarize` made with the expression."""
    if given is None and isinstance(expression, Result):
        return expression.tables().get("detection")
    if given is not None or not isinstance(expression, str | os.PathLike):
        return given
    folder = Path(expression).parent if Path(expression).name == "expression.tsv" else Path(expression)
    return folder / "detection.tsv" if read_record(folder) and (folder / "detection.tsv").is_file() else None


def _kept(keep: Flags, reason: str, among: Flags | None = None) -> Flags:
    among = np.ones_like(keep) if among is None else among
    if not (keep & among).any():
        raise InputError(f"Nothing is left to test after leaving out {counted(int(among.sum()), 'gene')} {reason}.")
    if dropped := int(np.sum(among & ~keep)):
        note(f"Left out {counted(dropped, 'gene')} {reason}.")
    return keep & among


def _testable(study: Study, detection: TableSource | None) -> Flags:
    design, keep = study.design, _kept(study.varying, "with the same value in every sample")
    if detection is not None:
        calls = read_detection(detection, study.genes, study.samples)
        reason = "not called present or marginal in all replicates of any synchronous time point"
        keep = _kept(detected_at_some_time(calls, design), reason, keep)
    reason = f"too low at every synchronous time point (below {LEAST_COUNT} reads or {LEAST_TPM} TPM)"
    keep = _kept(study.expressed, reason, keep)
    replicated = ~np.isnan(study.values) @ design.membership > 1
    in_both = np.all([replicated[:, design.time[period]].any(axis=1) for period in design.periods], axis=0)
    return _kept(in_both, "with no replicates left in a period, because of missing values", keep)


def _recall(known: TableSource | Iterable[str], whole: Study, study: Study, tests: pd.DataFrame) -> pd.DataFrame:
    names = list(dict.fromkeys(id_table(known).iloc[:, 0]))
    measured, tested = rows_named(names, whole.annotation), rows_named(names, study.annotation)
    if not tested:
        raise InputError(
            f"None of the known genes ({listing(names, 3)}) is among those tested ({listing(study.genes, 3)})."
        )
    if absent := [name for name in names if name not in measured]:
        note(f"Recall leaves out {counted(len(absent), 'known gene')} not in the table: {listing(absent)}.")
    if untested := [name for name in measured if name not in tested]:
        note(f"Recall leaves out {counted(len(untested), 'known gene')} not tested: {listing(untested)}.")
    return recall_table(tests, [np.array(rows) for rows in tested.values()])


def _cautions(summary: dict[str, Any], samples: pd.DataFrame) -> list[str]:
    cautions = []
    if doubtful := summary["doubtful_times"]:
        which = [f"{name} ({samples.at[name, 'time']}, but like {samples.at[name, 'resembles']})" for name in doubtful]
        cautions.append(
            f"Far closer to another time point than to its own replicates: {listing(which)}. One mislabelled sample "
            "can hide every gene, so correct its time or leave it out of the sheet."
        )
    if summary["test"] == "f-test" and summary["poor_arrays"]:
        cautions.append("The F test takes a noisy array for a cycle, so its q-values cannot be trusted here.")
    if summary["estimated_fdr"] > 0.1:
        cautions.append(
            f"At {summary['cutoff']}, about {summary['estimated_fdr']:.0%} of the calls are expected to be wrong."
        )
    for caution in cautions:
        note(caution)
    return cautions
