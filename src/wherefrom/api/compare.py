"""`wherefrom.compare`: differential expression by gene, and by locus and repeat family."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from wherefrom.api.models import load_model
from wherefrom.core.contrasts import Thresholds
from wherefrom.core.errors import OptionError, counted, listing
from wherefrom.core.expression import ExpressionSource, Scale
from wherefrom.core.options import as_list
from wherefrom.core.run import command, note
from wherefrom.core.tsv import write_tsv
from wherefrom.differential.artefacts import NORMALISATION, PARALOG, without_artefacts
from wherefrom.differential.comparison import Comparison, compare_genes
from wherefrom.differential.hypotheses import file_label, pose
from wherefrom.differential.loci import Overlap, as_bed, locus_tests
from wherefrom.differential.preparation import Normalization
from wherefrom.differential.sides import two_sided
from wherefrom.formats.files import PathLike
from wherefrom.formats.tables.table import TableSource
from wherefrom.inputs.annotations import RowAnnotation, normalization_for, summary_method
from wherefrom.inputs.composition import CompositionSource, Merges, load_composition
from wherefrom.inputs.expression import load_study
from wherefrom.inputs.sheets import typed_sheet
from wherefrom.populations.within.analysis import MixedComparison
from wherefrom.report.page import Page
from wherefrom.report.result import Result

DESIGNED_MIN_FOLD = 2  # as in Becker et al. 2017


class CompareResult(Result):
    """`differential` holds the main test. With several contrasts that is their joint F, and `contrasts` has each.

    With a composition, `shares` tests each population's share, and `within` each gene's change in each population.
    """

    differential: pd.DataFrame
    contrasts: Mapping[str, pd.DataFrame]
    samples: pd.DataFrame
    comparison: Comparison
    loci: pd.DataFrame | None = None
    families: pd.DataFrame | None = None
    overlap: Overlap | None = None
    named_loci: Sequence[str] = ()
    shares: pd.DataFrame | None = None
    within: pd.DataFrame | None = None
    mixed: MixedComparison | None = None

    @property
    def answer(self) -> str:
        summary, loci = self.summary, counted(self.summary.get("loci", 0), "locus", "loci")
        only_loci = summary["rows"] == "locus" and summary["loci"] == summary["tested"]
        rows = loci if only_loci else counted(summary["tested"], summary["rows"].replace("locus", "feature"))
        text = f"For {summary['test']}, {summary['called']:,} of {rows} differ ({self.comparison.thresholds})"
        if summary["called"] and "up" in summary:
            text += f", {summary['up']:,} up and {summary['down']:,} down"
        if "subject" in summary:
            text += f", allowing for repeated samples of each {summary['subject']['column']}"
        if self.loci is not None and summary["called"] and not only_loci:
            text += f". So do {summary['called_loci']:,} of {loci}"
        if summary.get("enriched_families"):
            text += f", with an excess in {listing(summary['enriched_families'], 3)}"
        if (overlap := self.overlap) and overlap.called_loci:
            text += f"; {overlap.shared_loci:,} overlap the other study's regions, "
            text += f"against {overlap.expected:,.1f} by chance (p = {overlap.p:.2g})"
        causes = {PARALOG: "a paralog's signal", NORMALISATION: "normalisation"}
        if explained := [f"{causes[cause]} ({loci:,})" for cause, loci in summary.get("explained_loci", {}).items()]:
            text += f". Other loci are not called because {' or '.join(explained)} could explain their change"
        if self.mixed:
            text += f". {self.mixed.answer()}"
        return text + (". Read the notes before relying on this." if self.cautions else ".")

    def tables(self) -> dict[str, pd.DataFrame]:
        numbered = enumerate(self.contrasts.items(), 1)
        return super().tables() | {f"contrast{number}_{file_label(name)}": table for number, (name, table) in numbered}

    def files(self) -> dict[str, Callable[[Path], object]]:
        return {} if self.loci is None else {"loci.bed": partial(write_tsv, as_bed(self.loci), header=False)}

    def page(self) -> Page:
        from wherefrom.report.compare import compare_page
        from wherefrom.report.within import with_composition

        comparison, mixed = self.comparison, self.mixed
        page = compare_page(comparison, self.tables(), self.summary["rows"], self.overlap, self.named_loci)
        return with_composition(page, mixed, comparison.prepared, comparison.thresholds.fdr) if mixed else page


@command
def compare(
    expression: ExpressionSource,
    samples: TableSource,
    *,
    design: str | None = None,
    contrast: Sequence[str] | Sequence[Sequence[str]] = (),
    combine: Sequence[str] | Sequence[Sequence[str]] = (),
    term: str | Sequence[str] | None = None,
    within: Mapping[str, str] | Sequence[str] | None = None,
    subject: str | None = None,
    composition: CompositionSource | None = None,
    merge: Merges = (),
    trend: bool | None = None,
    robust: bool = True,
    fdr: float = 0.05,
    min_fold: float | None = None,
    min_intensity: float = 0,
    min_count: float = 10,
    normalize: Normalization = "auto",
    annotation: TableSource | Result | None = None,
    locus: str | Sequence[str] = (),
    genome: PathLike | None = None,
    regions: PathLike | None = None,
    scale: Scale | None = None,
    transcripts: TableSource | None = None,
    layer: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> CompareResult:
    """Test each gene with a linear model and moderated variances.

    Args:
        expression: Counts, linear or log2 values by gene and sample, or the result or folder of `summarize`.
        samples: The sample sheet, with a column for each variable.
        design: A formula over the sheet, such as "~ batch + group" or "~ group + (1|patient)". By default, the
            tested columns alone.
        contrast: A column, a level and its reference, such as ("group", "B", "A"); or a list of those.
        combine: A column and a sum of its levels, such as ("group", "B - (A + C)/2"); or a list of those.
        term: A column or interaction to test as a whole, such as "dose" or "genotype:drug"; or a list of those.
        within: The level at which to hold each interacting factor.
        subject: The column that says whose each sample is, or "none". By default one named like `patient` or `donor`.
        composition: Each sample's cell counts, fractions or percentages, or the folder or result of `deconvolve`.
            Tests the shares, gives each gene a `cause`, and finds the changes within each population.
        merge: Populations to add up: `{"T": ["CD4", "CD8"]}`, `[["CD4", "CD8"]]` or `["T=CD4,CD8"]`.
        trend: Let the prior variance follow intensity. By default on, except for counts and for under 100 genes.
        robust: Shield the prior from outlying variances.
        fdr: The false discovery rate of the calls.
        min_fold: The smallest ratio to call, either way. By default none, or 2 between groups on a designed array.
        min_intensity: The smallest median of the brightest group to call, unlogged.
        min_count: For counts, the reads that a gene needs in as many samples as a group has.
        normalize: "auto", "none" or "quantile".
        annotation: The result or folder of `design` or `loci`, or a table of probesets and their loci. Adds results
            by locus and family. With a design, changes that a paralog or normalisation could explain are not called.
            A table of probesets and their genes alone adds the column `symbol`.
        locus: Loci for the report's heat map. By default, the called ones.
        genome: The design's genome, if it is no longer where `design` read it.
        regions: A BED or GTF file of another study, to test the called loci for overlap.
        scale: "counts", "linear" or "log2". By default it is inferred.
        transcripts: A table or GTF that gives each transcript's gene, for quantifier files.
        layer: The layer of an h5ad file or AnnData to read, or "raw"; by default X.
        seed: Unused: nothing here is random.
        threads: By default, all cores.

    Returns:
        The tests of each gene in `differential`; with an annotation, also `loci` and `families`; with a
        composition, also `shares` and `within`.

    Example:
        >>> import wherefrom
        >>> from wherefrom.simulate.comparisons import simulate_comparison
        >>> study = simulate_comparison(genes=500)
        >>> result = wherefrom.compare(study.expression, study.samples, design="~ batch + group", scale="log2")
        >>> result.summary["test"], list(result.differential.columns[:5])
        ('group B vs A', ['log2_fold', 't', 'p', 'q', 'called'])
        >>> from wherefrom.simulate.comparisons import simulate_blood
        >>> blood = simulate_blood(genes=500)
        >>> result = wherefrom.compare(blood.counts, blood.samples, composition=blood.cells)
        >>> bool(result.shares.loc["Neutrophils", "called"]), list(result.within.columns[:2])
        (True, ['population', 'log2_fold'])
    """
    thresholds = Thresholds(fdr, 1 if min_fold is None else min_fold, min_intensity)
    if merge and composition is None:
        raise OptionError("--merge joins populations, so it needs --composition.")
    data, sheet = load_study(expression, samples, scale=scale, transcripts=transcripts, layer=layer)
    typed = typed_sheet(sheet, subject=subject, time="none", condition="none", batch="none")
    model, hypotheses = pose(typed, design, contrast, combine, term, within)
    if subject and model.parsed.subject not in (None, typed.roles.get("subject")):
        raise OptionError(f"The design has (1|{model.parsed.subject}), but --subject is {subject}. Keep one.")
    cells = None if composition is None else load_composition(composition, list(model.variables.index), merge=merge)
    known = RowAnnotation(data, annotation, genome, as_list(locus), regions)
    if known.array and min_fold is None and all(map(model.is_label, hypotheses[0].variables)):
        thresholds = replace(thresholds, min_fold=DESIGNED_MIN_FOLD)

    normalize = normalization_for(expression, normalize)
    comparison = compare_genes(data, typed, model, hypotheses, thresholds, normalize, min_count, trend, robust)
    if array := known.array:
        leaked = partial(array.leaked_signal, load_model(), summary_method(expression))
        comparison = replace(comparison, tables=without_artefacts(comparison, array.controls, leaked))
    summary, tables = comparison.summary() | {"scale": data.scale, "rows": known.row}, comparison.tables
    more: dict[str, Any] = {"samples": sheet.loc[model.variables.index].rename_axis("sample")}
    if cells is not None:
        mixed = MixedComparison(comparison.prepared.values, cells, list(two_sided(comparison)), thresholds)
        tables = {name: mixed.with_causes(name, table) for name, table in tables.items()}
        summary["composition"], changes = mixed.summary(), known.described(mixed.table("within"), symbols_only=True)
        more |= {"mixed": mixed, "shares": mixed.table("shares"), "within": changes}
    tables = {name: known.described(table) for name, table in tables.items()}
    differential = tables.pop(hypotheses[0].name)
    if known.loci is not None:
        loci, families, overlap, tallies = locus_tests(differential, known.loci, known.regions, fdr)
        summary |= tallies
        more |= {"loci": loci, "families": families, "overlap": overlap, "named_loci": known.named}
        if untested := [name for name in known.named if name not in loci.index]:
            note(f"The heat map lacks {listing(untested)}, for want of values to test.")
    return CompareResult(summary=summary, differential=differential, contrasts=tables, comparison=comparison, **more)
