"""`assign`: which genes belong to which cell population."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, OptionError, counted
from wherefrom.core.expression import Scale
from wherefrom.core.options import as_list
from wherefrom.core.run import note, recording
from wherefrom.core.samples import covariate_matrix, name_key, one_spelling, resolve_names
from wherefrom.formats.tables.expression import ExpressionSource
from wherefrom.formats.tables.table import TableSource
from wherefrom.inputs.composition import CompositionSource, load_assign_inputs, rna_contents
from wherefrom.inputs.expression import read_matrix
from wherefrom.populations.assign.mixture import assign_genes
from wherefrom.populations.assign.strays import stray_cautions
from wherefrom.populations.lists import Lists, mixture_lists, pmca_lists
from wherefrom.populations.pmca.analysis import Null, pmca
from wherefrom.populations.study import Study, prepare_study
from wherefrom.report.result import Result

if TYPE_CHECKING:
    from wherefrom.report.page import Page


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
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
    _study: Study
    _lists: Lists
    _groups: pd.Series | None

    @property
    def answer(self) -> str:
        summary, sizes = self.summary, self.populations["concordant"]
        tested = f"{summary['genes_tested']:,} genes in {summary['samples']} samples"
        if not summary["genes_called"]:
            return f"None of {tested} could be assigned to a population."
        most = f" {sizes.idxmax()} has the most concordant genes ({sizes.max():,})." if sizes.max() else ""
        false = f"{summary['expected_false']:,.0f}"
        if summary["method"] == "pmca":
            matches = counted(len(self.calls), "match", "matches")
            return (
                f"PMCA lists {summary['genes_called']:,} of {tested}, in {matches} to depth {summary['components']}. "
                f"About {false} of those matches are expected to be false by chance alone.{most}"
            )
        return (
            f"{summary['genes_called']:,} of {tested} were assigned to populations, "
            f"with about {false} expected to be wrong.{most}"
        )

    def page(self) -> Page:
        from wherefrom.report.assign import assign_page

        return assign_page(self._study, self._lists, self.genes, self._groups, self.summary, self.run.options)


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
    merge: Mapping[str, Sequence[str]] | Sequence[Sequence[str]] = (),
    group: str | None = None,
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
        composition: Each sample's cell counts, fractions or percentages; wide, long or one row per cell.
        samples: A sample sheet, for the figures, the covariates and later commands.
        method: "mixture" controls the false discovery rate; "pmca" is Ball et al.'s method as published.
        scale: Of the expression values; by default from the format or from unambiguous values.
        transcripts: A transcript-to-gene table.
        layer: The layer of an h5ad file or AnnData to read, or "raw"; by default X.
        min_expression: The level that a gene must reach in some sample; by default 3 TPM, or 15 reads in all.
        exclude: Samples to leave out.
        merge: Groups of populations to add up, with or without new names.
        group: The sheet's column that orders and colours the figures; by default one like age or group.
        fdr: The expected share of wrong calls (mixture).
        min_fold: How far every high population must be above every low one (mixture).
        covariates: Columns of the sheet to allow for, such as batch (mixture).
        rna_content: RNA per cell by population, in any one unit; by default it is estimated (mixture).
        null: Shuffle "each" gene's samples, or the populations "overall" (PMCA).
        permutations: How many shuffles (PMCA).
        fpr: The false-positive rate to reach by component `by` (PMCA).
        by: By default 3, or every component where there are fewer (PMCA).
        components: The depth that a listed gene must match; by default every component (PMCA).
    """
    with recording("assign", locals()) as run:
        _check_options(run.options)
        matrix = read_matrix(expression, scale=scale, transcripts=transcripts, layer=layer, prefer_counts=False)
        data, cells, sheet = load_assign_inputs(
            matrix, composition, samples, scale=scale, exclude=exclude, merge=merge, remainder=method == "pmca"
        )
        known = covariate_matrix(sheet, as_list(covariates))
        contents = rna_contents(rna_content, list(cells.shares))
        study = prepare_study(data, cells, known, rna_content=contents, min_expression=min_expression)
        for caution in study.cautions(acted_on=method == "mixture"):
            note(caution)
        if method == "pmca":
            lists, figures = _by_pmca(study, null, permutations, fpr, by, components, seed)
        else:
            lists, figures = _by_mixture(study, fdr, min_fold, seed)
        summary = {
            "method": method,
            "scale": data.scale,
            "samples": len(sheet),
            "populations": list(lists.populations.index),
            "genes_tested": len(lists.genes),
            "genes_called": int(lists.genes["called"].sum()),
            "discordant_samples": list(sheet.index[study.concordance["discordant"]]),
            "inseparable_populations": study.separation.merged,
            "steady_populations": study.separation.steady,
            **figures,
        }
        return AssignResult(
            run=run,
            summary=summary,
            calls=lists.calls,
            genes=_beside(lists.genes, data.annotation),
            populations=lists.populations,
            overlaps=lists.overlaps,
            shared=lists.shared,
            samples=_beside(sheet, study.concordance),
            shares=_shares_table(study),
            _study=study,
            _lists=lists,
            _groups=_groups(sheet, group),
            **lists.extra,
        )


def _check_options(options: Mapping[str, Any]) -> None:
    for holds, message in (
        (options["method"] in ("mixture", "pmca"), "The method must be mixture or pmca."),
        (options["null"] in ("each", "overall"), "The null must be each or overall."),
        (0.001 <= options["fdr"] <= 0.5, "--fdr must be between 0.001 and 0.5."),
        (0 < options["fpr"] < 1, "--fpr must be between 0 and 1."),
        (options["min_fold"] > 1, "--min-fold must be above 1."),
        (1 <= options["permutations"] <= 1_000_000, "--permutations must be between 1 and 1,000,000."),
        (
            options["samples"] or not (options["covariates"] or options["group"]),
            "--covariates and --group need --samples.",
        ),
    ):
        if not holds:
            raise OptionError(message)
    others = {
        "mixture": ("null", "permutations", "fpr", "by", "components"),
        "pmca": ("fdr", "min_fold", "covariates", "rna_content"),
    }
    defaults = assign.__kwdefaults__ or {}
    for name in others[options["method"]]:
        if options[name] and options[name] != defaults[name]:
            raise OptionError(f"--{name.replace('_', '-')} does not apply to --method {options['method']}.")


def _by_mixture(study: Study, fdr: float, min_fold: float, seed: int) -> tuple[Lists, dict[str, Any]]:
    separation, levels = study.separation, study.levels
    populations = separation.composition.shares.columns
    if len(populations) < 2:
        raise InputError(
            "The populations' shares vary between samples no more than counting noise does, so no gene can be traced "
            "to one of them. This needs samples that differ in composition."
        )
    found = assign_genes(
        levels.values.to_numpy(),
        separation.calibration,
        covariates=study.covariates,
        patterns=study.patterns,
        depth=levels.depth,
        normalised=levels.normalised,
        fdr=fdr,
        min_fold=min_fold,
        seed=seed,
    )
    if hidden := found.hidden_factors.shape[1]:
        note(f"Allowed for {counted(hidden, 'hidden factor')}, such as a batch effect, found in the residuals.")
    strays = int(found.strays.sum())
    for caution in stray_cautions(strays, len(found.strays)):
        note(caution)
    refitted = separation.calibration.refitted
    return mixture_lists(found, levels, populations), {
        "expected_false": float(found.error[found.called].sum()),
        "hidden_factors": hidden,
        "stray_genes": strays,
        "shares_refitted": refitted,
        "effective_cells": 1 / float(np.median(separation.calibration.noise)) if refitted else None,
        "unit": levels.unit,
    }


def _by_pmca(
    study: Study, null: Null, permutations: int, fpr: float, by: int | None, components: int | None, seed: int
) -> tuple[Lists, dict[str, Any]]:
    shares, logs = study.composition.shares, study.given.log2()
    deepest = shares.shape[1] - 1
    if deepest < 2:
        raise InputError("With two populations PMCA matches every gene to one of them. Use the default method.")
    if np.linalg.matrix_rank(shares - shares.mean(), tol=1e-8) < deepest:
        raise InputError("Some populations' shares are constant or exactly collinear. Join them with --merge.")
    by, components = min(3, deepest) if by is None else by, deepest if components is None else components
    if not (1 <= by <= deepest and 1 <= components <= deepest):
        raise OptionError(f"With {deepest + 1} populations, --by and --components run from 1 to {deepest}.")
    values = logs.to_numpy()
    if np.isnan(values).any():
        note("PMCA cannot skip a missing value, so each was set to its gene's mean.")
        values = np.where(np.isnan(values), np.nanmean(values, axis=1, keepdims=True), values)
    found = pmca(shares.to_numpy().T, values, null=null, permutations=permutations, fpr=fpr, by=by, seed=seed)
    lists = pmca_lists(found, logs.index, shares.columns, components)
    sizes = lists.populations
    false = np.minimum(sizes[["concordant", "negative"]].to_numpy(), sizes[["expected_false_each"]].to_numpy()).sum()
    return lists, {"tau": found.tau, "by": by, "components": components, "expected_false": float(false)}


def _beside(table: pd.DataFrame, more: pd.DataFrame) -> pd.DataFrame:
    return table.join(more.drop(columns=[*table.columns, table.index.name, ""], errors="ignore"))


def _groups(sheet: pd.DataFrame, group: str | None) -> pd.Series | None:
    """The labels that order and colour the samples in figures."""
    if group is not None:
        return one_spelling(sheet[resolve_names([group], sheet.columns, "sample-sheet column")[0]])
    usable = [name for name in sheet if sheet[name].nunique() > 1]
    wished = [
        name
        for word in ("age", "time", "day", "group", "condition")
        for name in usable
        if name_key(name).startswith(word)
    ]
    repeated = [name for name in usable if sheet[name].nunique() <= min(12, len(sheet) / 2)]
    return one_spelling(sheet[(wished + repeated)[0]]) if wished + repeated else None


def _shares_table(study: Study) -> pd.DataFrame:
    measured = study.composition.shares.rename_axis(columns="population").stack().rename("measured")
    refitted = study.calibration.cell_shares.ravel() if study.calibration.refitted else np.nan
    return measured.reset_index().assign(from_expression=refitted)
