"""`assign`: which genes belong to which cell population."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from wherefrom.core.errors import OptionError, counted
from wherefrom.core.expression import ExpressionSource, Scale
from wherefrom.core.options import as_list, columns_named
from wherefrom.core.run import caution, command, current_run
from wherefrom.formats.tables.table import TableSource
from wherefrom.inputs.composition import CompositionSource, Merges, load_assign_inputs, mixture_covariates, rna_contents
from wherefrom.inputs.expression import read_matrix
from wherefrom.inputs.sheets import sample_groups, typed_sheet
from wherefrom.populations.assign.analysis import assign_genes
from wherefrom.populations.lists import mixture_lists
from wherefrom.populations.pmca.analysis import Null
from wherefrom.populations.pmca.study import match_genes
from wherefrom.populations.study import MixedStudy, prepare_study
from wherefrom.report.page import Page
from wherefrom.report.result import Result


class AssignResult(Result):
    """The tables are described in docs/assign.md. Those of the other method are None."""

    calls: pd.DataFrame
    genes: pd.DataFrame
    populations: pd.DataFrame
    overlaps: pd.DataFrame
    shared: pd.DataFrame
    samples: pd.DataFrame
    shares: pd.DataFrame
    profiles: pd.DataFrame | None = None
    fpr: pd.DataFrame | None = None
    matches: pd.DataFrame | None = None
    depths: pd.DataFrame | None = None
    overlaps_by_depth: pd.DataFrame | None = None
    _study: MixedStudy
    _groups: pd.Series | None

    @property
    def answer(self) -> str:
        summary, sizes = self.summary, self.populations["concordant"]
        tested = f"{summary['genes_tested']:,} genes in {summary['samples']} samples"
        if summary.get("cannot_tell"):
            return (
                f"These data cannot tell. None of {tested} is assigned, because genes follow the shares no more "
                f"closely than they follow shuffled ones (p = {summary['permutation_p']:.2g}). "
                + self._study.remedy(summary["independent_samples"])
            )
        circular = ""
        if summary.get("circular_genes"):
            circular = f" The shares were estimated from {summary['circular_genes']:,} of the genes, which get no call."
        if not summary["genes_called"]:
            return f"None of {tested} could be assigned to a population.{circular}"
        most = f" {sizes.idxmax()} has the most concordant genes ({sizes.max():,})." if sizes.max() else ""
        false = f"{summary['expected_false']:,.0f}"
        if summary["method"] == "pmca":
            matches = counted(len(self.calls), "match", "matches")
            return (
                f"PMCA lists {summary['genes_called']:,} of {tested}, in {matches} to depth {summary['components']}. "
                f"About {false} of those matches are expected to be false by chance alone.{most}"
            )
        # Genes that move together are wrong together, and then the sum of their errors is too hopeful.
        error = (
            f"with about {false} expected to be wrong"
            if summary["shares_refitted"]
            else f"each with at most a {100 * self.run.options['fdr']:.3g}% chance of being wrong under the model"
        )
        return f"{summary['genes_called']:,} of {tested} were assigned to populations, {error}.{most}{circular}"

    def page(self) -> Page:
        from wherefrom.report.assign import assign_page

        return assign_page(self._study, self.tables(), self._groups, self.summary, self.run.options)


@command
def assign(
    expression: ExpressionSource,
    composition: CompositionSource,
    *,
    samples: TableSource | None = None,
    method: Literal["mixture", "pmca"] = "mixture",
    scale: Scale | None = None,
    transcripts: TableSource | None = None,
    layer: str | None = None,
    min_expression: float | None = None,
    exclude: Sequence[str] = (),
    merge: Merges = (),
    group: str | None = None,
    subject: str | None = None,
    fdr: float = 0.05,
    min_fold: float = 1.5,
    covariates: Sequence[str] = (),
    rna_content: Mapping[str, float] | TableSource | None = None,
    null: Null = "each",
    permutations: int = 1000,
    fpr: float = 0.05,
    by: int | None = None,
    components: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> AssignResult:
    """Assign genes to the cell populations whose shares they follow across bulk samples.

    Args:
        expression: Genes × samples: a file, a folder of quantifier results, a DataFrame or an AnnData.
        composition: Each sample's cell counts, fractions or percentages; wide, long or one row per cell. Or the
            folder or result of `deconvolve`.
        samples: A sample sheet, for the figures, the covariates and later commands.
        method: "mixture" controls the false discovery rate; "pmca" is Ball et al.'s method as published.
        scale: Of the expression values; by default from the format or from unambiguous values.
        transcripts: A transcript-to-gene table.
        layer: The layer of an h5ad file or AnnData to read, or "raw"; by default X.
        min_expression: The level that a gene must reach in some sample; by default 3 TPM, or 15 reads in all.
        exclude: Samples to leave out.
        merge: Groups of populations to add up: `{"T": ["CD4", "CD8"]}`, `[["CD4", "CD8"]]` or `["T=CD4,CD8"]`.
        group: The sheet's column that orders and colours the figures; by default its condition or time.
        subject: The sheet's column of donors, or "none"; by default one like donor or patient (mixture).
        fdr: The expected share of wrong calls (mixture).
        min_fold: How far every high population must be above every low one (mixture).
        covariates: Columns of the sheet to allow for, or "none"; by default its batch (mixture).
        rna_content: RNA per cell by population, in any one unit; by default fitted where it can be (mixture).
        null: Shuffle "each" gene's samples, or the populations "overall" (PMCA).
        permutations: How many shuffles (PMCA).
        fpr: The false-positive rate to reach by component `by` (PMCA).
        by: By default 3, or every component where there are fewer (PMCA).
        components: The depth that a listed gene must match; by default every component (PMCA).
        seed: Fixes PMCA's shuffles. It has no effect on the default method.
        threads: By default, all cores.

    Returns:
        The tables `genes` (each gene's high, low and undecided populations), `calls`, `profiles` and others.

    Example:
        >>> import wherefrom
        >>> from wherefrom.simulate.testis import simulate_testis
        >>> study = simulate_testis(genes=500, populations=3)
        >>> genes = wherefrom.assign(study.counts, study.cells).genes
        >>> int(genes["called"].sum()) > 100
        True
    """
    _check_options(current_run().options)
    matrix = read_matrix(expression, scale=scale, transcripts=transcripts, layer=layer, prefer_counts=False)
    data, cells, sheet = load_assign_inputs(
        matrix, composition, samples, scale=scale, exclude=exclude, merge=merge, remainder=method == "pmca"
    )
    if method == "pmca":
        study = prepare_study(data, cells, sheet[[]], min_expression=min_expression, rescale=False)
        lists, figures = match_genes(
            study, by=by, components=components, null=null, permutations=permutations, fpr=fpr, seed=seed
        )
    else:
        if (columns_named(covariates) or columns_named(subject)) and sheet.columns.empty:
            raise OptionError("--covariates and --subject need --samples.")
        if rna_content is not None and cells.of == "RNA":
            raise OptionError("These shares are of RNA already, so --rna-content belongs with `deconvolve`.")
        roles = typed_sheet(sheet, subject=subject)
        known = mixture_covariates(roles, as_list(covariates), cells)
        study = prepare_study(data, cells, known, min_expression=min_expression, rescale=True)
        contents = rna_contents(rna_content, list(cells.shares))
        found = assign_genes(
            study,
            fdr=fdr,
            min_fold=min_fold,
            subjects=roles.role("subject"),
            rna_content=None if contents is None else cells.shares.columns.map(contents).to_numpy(float),
        )
        lists = mixture_lists(found, study)
        figures = {**found.summary(), "covariates": list(known), "unit": study.levels.unit}
    checked = study.concordance.table
    caution(*study.cautions(figures.get("independent_samples", len(sheet)), acted_on=method == "mixture"))
    summary = {
        "method": method,
        "scale": data.scale,
        "samples": len(sheet),
        "populations": list(lists["populations"].index),
        "shares_of": cells.of,
        "genes_tested": len(lists["genes"]),
        "genes_called": int(lists["genes"]["called"].sum()),
        "discordant_samples": list(sheet.index[checked["discordant"]]),
        **figures,
    }
    lists["genes"] = _beside(lists["genes"], data.annotation)
    lists |= {"samples": _beside(sheet, checked), "shares": _shares_table(study)}
    return AssignResult(summary=summary, _study=study, _groups=sample_groups(sheet, group), **lists)


def _check_options(options: Mapping[str, Any]) -> None:
    if not 0.001 <= options["fdr"] <= 0.5:
        raise OptionError("--fdr must be between 0.001 and 0.5.")
    if options["min_fold"] == 1:
        raise OptionError("--min-fold must be above 1.")
    if not 1 <= options["permutations"] <= 1_000_000:
        raise OptionError("--permutations must be between 1 and 1,000,000.")
    others = {
        "mixture": ("null", "permutations", "fpr", "by", "components"),
        "pmca": ("fdr", "min_fold", "covariates", "rna_content", "subject"),
    }
    for name in others[options["method"]]:
        if options[name] and options[name] != inspect.signature(assign).parameters[name].default:
            raise OptionError(f"--{name.replace('_', '-')} does not apply to --method {options['method']}.")


def _beside(table: pd.DataFrame, more: pd.DataFrame) -> pd.DataFrame:
    return table.join(more.drop(columns=[*table.columns, table.index.name, ""], errors="ignore"))


def _shares_table(study: MixedStudy) -> pd.DataFrame:
    measured = study.composition.shares.rename_axis(columns="population").stack().rename("measured")
    predicted = study.concordance.from_expression
    return measured.reset_index().assign(from_expression=np.nan if predicted is None else predicted.ravel())
