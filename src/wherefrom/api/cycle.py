"""`wherefrom.cycle`: genes that change over time, differ between conditions, or follow a cycle."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import pandas as pd

from wherefrom.core.errors import OptionError, counted, listing
from wherefrom.core.expression import ExpressionSource, Scale
from wherefrom.core.run import command
from wherefrom.cycles.detection.analysis import DetectionOptions, analyse, caution_about, recall_table
from wherefrom.cycles.rhythms.cosinor import CHANGES
from wherefrom.cycles.study import TimeCourse
from wherefrom.formats.tables.table import TableSource
from wherefrom.inputs.expression import load_study
from wherefrom.inputs.time_courses import as_study, genes_to_test, known_rows
from wherefrom.inputs.time_design import DesignOptions
from wherefrom.report.page import Page
from wherefrom.report.result import Result


class CycleResult(Result):
    """`genes` lists every tested gene, best first. A table is None where it does not apply."""

    genes: pd.DataFrame
    differences: pd.DataFrame | None
    rhythms: pd.DataFrame | None
    samples: pd.DataFrame
    phases: pd.DataFrame | None
    recall: pd.DataFrame | None = None
    study: TimeCourse

    @property
    def answer(self) -> str:
        found = self.summary
        sentences, conditions = [_finding(found)], found["conditions"]
        if found["differing"] is not None:
            what = "rhythm" if found["test"] == "rhythm" else "course"
            between = " and ".join(conditions) if len(conditions) == 2 else f"the {len(conditions)} conditions"
            sentences.append(f"The {what} of {counted(found['differing'], 'gene')} differs between {between}.")
        if len(conditions) == 2 and found["differing"] and (changes := found.get("changes")):
            counts = ", ".join(f"{changes[conditions[1]][kind]:,} {kind}" for kind in CHANGES[:3])
            sentences.append(f"In {conditions[1]}: {counts}.")
        if mislabelled := found["doubtful_times"]:
            sentences.append(f"Check the time given for {listing(mislabelled)}.")
        return " ".join(sentences)

    def page(self) -> Page:
        from wherefrom.report.cycle import cycle_page

        return cycle_page(self.study, self.tables(), self.summary)


def _finding(found: Mapping[str, Any]) -> str:
    share, cutoff = f"{found['called']:,} of {counted(found['tested'], 'gene')}", found["cutoff"]
    where = " in at least one condition" if len(found["conditions"]) > 1 else ""
    if found["test"] == "rhythm":
        return f"{share} have a rhythm of length {found['cycle_length']:g}{where} ({cutoff})."
    if found["test"] == "change-over-time":
        return f"{share} change over time{where} ({cutoff}). This test cannot tell a cycle from drift."
    if not found.get("asynchronous", True):
        return (
            f"{share} can be tied to the cycle ({cutoff}): the asynchronous replicates are not clearly "
            f"more out of step than the synchronous ones (p = {found['asynchrony_p']:.2g})."
        )
    finding = "vary more between asynchronous replicates" if found["test"] == "f-test" else "follow the cycle"
    poor = f" Noisy arrays: {listing(found['poor_arrays'])}." if found["poor_arrays"] else ""
    return f"{share} {finding} ({cutoff}).{poor}"


@command
def cycle(
    expression: ExpressionSource,
    samples: TableSource,
    *,
    method: Literal["phases", "f-test"] = "phases",
    scale: Scale | None = None,
    detection: TableSource | None = None,
    time: str | None = None,
    subject: str | None = None,
    condition: str | Sequence[str] | None = None,
    reference: str | None = None,
    cycle_length: float | None = None,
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
    """Find the genes that change over time, have a rhythm, or follow a cycle that later falls out of step.

    Args:
        expression: Genes × samples: a file, the output of `summarize`, quantifier results, a DataFrame or an AnnData.
        samples: A sheet with the columns sample and time, and perhaps subject, condition and batch. A column period
            (synchronous or asynchronous) asks for the test of Lin et al. 2004.
        method: "phases" tests each gene in the direction that its course predicts; "f-test" is the published test.
        scale: Of the expression values; by default from the format or from unambiguous values.
        detection: MAS5 calls to filter on; by default those that `summarize` wrote.
        time: The sheet's column of times; by default one like time or age.
        subject: The column of individuals that were sampled repeatedly; by default one like patient. Or "none".
        condition: The column or columns of conditions; by default those like treatment or genotype. Or "none".
        reference: The condition that rhythms are gained or lost against; by default one like control, or the first.
        cycle_length: Test for rhythms of this length, in the sheet's unit of time; hours for ZT, CT and clock times.
        covariates: Columns of the sheet to allow for; by default one named batch. Or "none", or [].
        known: Genes known to cycle, to measure recall across cut-offs.
        fdr: Genes with q at most this are called.
        p_cutoff: If given, genes with p below it are called instead.
        min_fold: The least span of a gene's synchronous course; by default 1.5, or less in quiet data (phases).
        transcripts: A transcript-to-gene table.
        layer: The layer of an h5ad file or AnnData to read, or "raw"; by default X.
        seed: Only recorded, as nothing here is random.
        threads: By default all cores.

    Returns:
        The tables `genes` and `samples`; `differences` with several conditions, `rhythms` with a cycle length,
        `phases` with an asynchronous period and `recall` with known genes.

    Example:
        >>> import wherefrom
        >>> from wherefrom.simulate.courses import simulate_rhythms
        >>> study = simulate_rhythms(genes=500)
        >>> found = wherefrom.cycle(study.expression, study.samples, cycle_length=24, scale="log2")
        >>> bool(study.truth["rhythmic"][found.genes.query("called").index].mean() > 0.9)
        True
    """
    options = DetectionOptions(method, min_fold, fdr, p_cutoff)
    if min_fold is not None and method != "phases":
        raise OptionError("The minimum fold belongs to the phases method.")
    if cycle_length is not None and (method != "phases" or min_fold is not None):
        raise OptionError("The method and the minimum fold belong to an asynchronous period, not a cycle length.")
    data, sheet = load_study(expression, samples, scale=scale, transcripts=transcripts, layer=layer)
    study = as_study(data, sheet, DesignOptions(time, subject, condition, covariates, reference, cycle_length))
    del data  # a large table is held as few times as possible
    measured, study = study.annotation, genes_to_test(study, expression, detection)
    study, tables, summary = analyse(study, options)
    if known is not None:
        tables["recall"] = recall_table(tables["genes"], known_rows(known, measured, tables["genes"].index))
    caution_about(study.design, tables["samples"], summary)
    return CycleResult(summary=summary, study=study, **tables)
