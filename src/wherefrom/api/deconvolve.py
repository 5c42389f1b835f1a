"""`deconvolve`: what each sample is made of, from its expression and a reference."""

from collections.abc import Mapping

import pandas as pd

from wherefrom.core.errors import OptionError, listing
from wherefrom.core.errors import counted as number_of
from wherefrom.core.expression import ExpressionSource, Scale
from wherefrom.core.run import caution, command, left_out
from wherefrom.formats.tables.table import TableSource
from wherefrom.inputs.cell_labels import Labels
from wherefrom.inputs.composition import marked_as_estimate, rna_contents
from wherefrom.inputs.deconvolution import counted_shares, on_bulk_genes, oriented
from wherefrom.inputs.expression import read_matrix, sheet_for
from wherefrom.inputs.references import ReferenceOptions, ReferenceScale, ReferenceSource, load_reference
from wherefrom.inputs.sheets import sample_groups
from wherefrom.populations.deconvolve.analysis import Deconvolution, estimate_composition
from wherefrom.populations.levels import linear_amounts
from wherefrom.report.page import Page
from wherefrom.report.result import Result


class DeconvolveResult(Result):
    """The tables are described in docs/deconvolve.md."""

    composition: pd.DataFrame
    intervals: pd.DataFrame
    populations: pd.DataFrame
    markers: pd.DataFrame
    samples: pd.DataFrame
    unexplained: pd.DataFrame
    sums: pd.DataFrame | None
    counted: pd.DataFrame | None
    _found: Deconvolution
    _groups: pd.Series | None

    @property
    def answer(self) -> str:
        summary, means = self.summary, self.composition.mean().sort_values(ascending=False)
        if summary["wrong_tissue"]:
            return self.cautions[0]
        largest = listing([f"{name} {share:.0%}" for name, share in means.items()], 6)
        text = f"Mean shares of {summary['shares_of']} in {number_of(summary['samples'], 'sample')}: {largest}."
        if summary["left_out_rmse"] is not None:
            text += (
                f" A counted sample, when left out, is missed by {100 * summary['left_out_rmse']:.1f} points (RMSE)."
            )
        elif summary["samples"] > 1:
            text += " Changes across samples are surer than these levels."
        return text + (f" See {number_of(len(self.cautions), 'caution')} in the notes." if self.cautions else "")

    def page(self) -> Page:
        from wherefrom.report.deconvolve import deconvolve_page

        return deconvolve_page(self._found, self.populations, self._groups, self.summary)


@command
def deconvolve(
    expression: ExpressionSource,
    reference: ReferenceSource,
    *,
    labels: Labels | None = None,
    label_column: str | None = None,
    counted: TableSource | None = None,
    rna_content: Mapping[str, float] | TableSource | None = None,
    samples: TableSource | None = None,
    group: str | None = None,
    mapping: TableSource | None = None,
    scale: Scale | None = None,
    transcripts: TableSource | None = None,
    layer: str | None = None,
    reference_scale: ReferenceScale | None = None,
    reference_layer: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> DeconvolveResult:
    """Estimate each bulk sample's composition from its expression and a reference.

    Args:
        expression: Genes × samples: a file, a folder of quantifier results, a DataFrame or an AnnData.
        reference: Genes × populations; sorted samples or single cells, as a table, an h5ad file, an AnnData or a 10x
            folder; or the result or folder of `assign`.
        labels: The population of each cell or sorted sample: a table, a Series, or the name of a column of `obs`.
        label_column: The column of that table to use; by default one like cell_type.
        counted: Cell counts of a few of the samples. They calibrate the rest, and the shares are then of cells.
        rna_content: RNA per cell by population, in any one unit, to turn shares of RNA into shares of cells.
        samples: A sample sheet, for the figures.
        group: The sheet's column that groups the figures; by default its condition or time.
        mapping: A table that links the expression's ids to the reference's, or to orthologues.
        scale: Of the expression values; by default from the format or from unambiguous values.
        transcripts: A transcript-to-gene table, for the expression.
        layer: The layer of the expression's h5ad file or AnnData to read, or "raw"; by default X.
        reference_scale: Of the reference's values, where they are ambiguous. "log1p" is natural logs.
        reference_layer: The layer of the reference to read, or "raw"; by default the one with counts.
        seed: Has no effect, since nothing is random.
        threads: Has no effect on the result.

    Returns:
        The shares in `composition`, their 95% `intervals`, and the `markers` that they came from. `assign` and
        `compare` take the result as a composition.

    Example:
        >>> import wherefrom
        >>> from wherefrom.simulate.testis import simulate_atlas, simulate_testis
        >>> study = simulate_testis()
        >>> atlas = simulate_atlas(study)
        >>> result = wherefrom.deconvolve(study.counts, atlas.counts, labels=atlas.labels)
        >>> bool((result.composition - study.true_shares).abs().to_numpy().mean() < 0.03)
        True
    """
    matrix = read_matrix(expression, scale=scale, transcripts=transcripts, layer=layer, prefer_counts=False)
    atlas = load_reference(reference, ReferenceOptions(labels, label_column, reference_scale, reference_layer))
    data = oriented(matrix, atlas, scale)
    sheet, bulk = sheet_for(samples, data, matrix), linear_amounts(data)
    groups = sample_groups(sheet, group)
    atlas = on_bulk_genes(atlas, bulk, data.annotation, mapping)
    names = atlas.profiles.columns
    if rna_content is not None and atlas.rna_content:
        raise OptionError("A counted study's profiles give shares of cells already, so leave out --rna-content.")
    contents = rna_contents(rna_content, list(names)) or atlas.rna_content
    counts = None if counted is None else counted_shares(counted, bulk.columns, names)
    found = estimate_composition(bulk, atlas, counts, contents)
    left_out(data.values.index.difference(atlas.profiles.index), "not measured in both the bulk and the reference")
    left_out(atlas.profiles.index.difference(found.markers.index), "not chosen as a marker")
    caution(*found.cautions())
    summary = found.summary(len(atlas.profiles), of_cells=bool(contents) or counts is not None)
    return DeconvolveResult(
        summary=summary,
        composition=marked_as_estimate(found.composition, summary, found.markers.index),
        intervals=found.intervals,
        populations=found.populations(atlas.members),
        markers=found.markers,
        samples=found.samples.join(sheet.drop(columns=found.samples.columns, errors="ignore")),
        unexplained=found.unexplained,
        sums=found.sums,
        counted=found.counted,
        _found=found,
        _groups=groups,
    )
