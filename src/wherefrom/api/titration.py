"""`wherefrom.titration`: how well a platform or method measures RNAs A and B and their known mixtures."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, listing
from wherefrom.core.expression import ExpressionSource, Scale
from wherefrom.core.options import as_list
from wherefrom.core.run import command
from wherefrom.differential.preparation import Normalization
from wherefrom.differential.titration.agreement import agreements
from wherefrom.differential.titration.measures import Measured, TitrationOptions, check_platforms, measure
from wherefrom.differential.titration.performance import FEWEST_PROBESETS, evaluate, overall
from wherefrom.formats.tables.table import TableSource
from wherefrom.inputs.annotations import normalization_for
from wherefrom.inputs.expression import load_study
from wherefrom.inputs.platforms import annotated_probesets, named_platforms, with_sizes
from wherefrom.report.page import Page
from wherefrom.report.result import Result


class TitrationResult(Result):
    """`performance`, `repeatability` and `response` have rows for each platform, whole and in each stratum."""

    performance: pd.DataFrame
    repeatability: pd.DataFrame
    response: pd.DataFrame
    probesets: pd.DataFrame
    samples: pd.DataFrame
    agreement: pd.DataFrame | None
    fold_changes: pd.DataFrame | None
    methods: Mapping[str, str]

    @property
    def answer(self) -> str:
        platforms, (mixed_c, mixed_d) = self.summary["platforms"], self.summary["mixtures"]
        if len(platforms) == 1:
            text = _verdict(next(iter(platforms.values())), mixed_c, mixed_d)
        else:
            ratios = (f"{_ratio(measures['ratio_75'])} in {name}" for name, measures in platforms.items())
            text = f"75% of probesets titrate in order once A and B differ {listing(ratios, 6)}."
        if self.agreement is not None:
            low, high = (f"{r2:.2f}" for r2 in self.agreement["r2"].agg(["min", "max"]))
            text += f" Fold changes agree with R² = {low if low == high else f'{low} to {high}'}."
        return text + (" Check the sample labels: see the notes." if self.cautions else "")

    def page(self) -> Page:
        from wherefrom.report.titration import titration_page

        return titration_page(self.tables(), self.summary, self.methods)


def _ratio(ratio: float) -> str:
    return "beyond the measured range" if np.isnan(ratio) else f"{ratio:.2f}-fold"


def _verdict(measures: Mapping[str, float], mixed_c: float, mixed_d: float) -> str:
    text = "" if np.isnan(measures["median_cv"]) else f"The median CV of replicates is {measures['median_cv']:.1%}. "
    if measures["probesets"] < FEWEST_PROBESETS:
        text += f"It takes {FEWEST_PROBESETS} probesets to measure the titration response."
    elif np.isnan(measures["ratio_75"]):
        text += "At no difference between A and B do 75% of probesets titrate in order."
    else:
        text += f"75% of probesets titrate in order once A and B differ {_ratio(measures['ratio_75'])}."
    if measures["differential"]:
        text += f" C and D measure as {measures['beta_C']:.0%} and {measures['beta_D']:.0%} B"
        text += f" (mixed as {mixed_c:.0%} and {mixed_d:.0%})."
    return text


@command
def titration(
    expression: ExpressionSource | Mapping[str, ExpressionSource],
    samples: TableSource,
    *,
    versus: ExpressionSource | Sequence[ExpressionSource] = (),
    versus_samples: TableSource | None = None,
    versus_scale: Scale | None = None,
    names: Sequence[str] = (),
    column: str | None = None,
    mixtures: tuple[float, float] = (0.25, 0.75),
    annotation: TableSource | Result | None = None,
    by: Sequence[str] = (),
    max_p: float = 0.01,
    min_fold: float = 2,
    min_intensity: float = 0,
    min_count: float = 10,
    normalize: Normalization = "auto",
    scale: Scale | None = None,
    transcripts: TableSource | None = None,
    layer: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> TitrationResult:
    """Measure repeatability, titration response and mixture estimates from samples labelled A, B, C and D.

    Args:
        expression: A table, the result or folder of `summarize`, or several with one sheet and scale in a dict.
        samples: The sample sheet, with a column that labels each sample A, B, C or D.
        versus: Expression from other platforms or methods, to set beside the first.
        versus_samples: Their sample sheet, if it is not `samples`.
        versus_scale: Their scale. By default it is inferred.
        names: A name for `expression` and for each of `versus`. By default, their file names.
        column: The sheet's column of labels, if several could be.
        mixtures: The share of B in C and in D.
        annotation: The result or folder of `design`, or a table by probeset. A `gene` column matches platforms' ids.
        by: The annotation's columns to split by. By default, repertoire and probeset size.
        max_p: Differential probesets have a p under this for B against A.
        min_fold: They also differ by more than this ratio.
        min_intensity: Leave out probesets with a lower mean, unlogged.
        min_count: For counts, the reads that a gene needs in as many samples as one RNA has.
        normalize: "auto", "none" or "quantile".
        scale: "counts", "linear" or "log2". By default it is inferred.
        transcripts: A table or GTF that gives each transcript's gene, for quantifier files.
        layer: The layer of an h5ad file or AnnData to read, or "raw"; by default X.
        seed: Unused: nothing here is random.
        threads: By default, all cores.

    Returns:
        Each platform's measures in `performance`, with the curves, probesets and samples behind them.

    Example:
        >>> import wherefrom
        >>> from wherefrom.simulate.comparisons import simulate_titration
        >>> study = simulate_titration(genes=500)
        >>> result = wherefrom.titration(study.expression, study.samples, scale="linear")
        >>> result.performance.loc[0, ["beta_C", "beta_D"]].astype(float).round(2).tolist()
        [0.26, 0.75]
    """
    options = TitrationOptions(column, mixtures, max_p, min_fold, min_intensity, min_count)
    known, annotated = annotated_probesets(annotation), annotation is None
    platforms: dict[str, Measured] = {}
    for name, source in named_platforms(expression, versus, as_list(names)).items():
        is_versus = bool(platforms) and not isinstance(expression, Mapping)
        try:
            if is_versus:
                own_samples = samples if versus_samples is None else versus_samples
                data, sheet = load_study(source, own_samples, scale=versus_scale, transcripts=transcripts)
            else:
                data, sheet = load_study(source, samples, scale=scale, transcripts=transcripts, layer=layer)
        except InputError as error:
            raise InputError(str(error).replace("--scale", "--versus-scale" if is_versus else "--scale")) from error
        annotated = annotated or bool(data.values.index.isin(known.index).any())
        labels = with_sizes(known.reindex(data.values.index), source)
        platforms[name] = measure(data, sheet, labels, normalization_for(source, normalize), options)
    if not annotated:
        raise InputError(f"No probeset is in the annotation, which has {listing(known.index, 3)}.")
    check_platforms(platforms)
    probesets = {name: measured.probesets for name, measured in platforms.items()}
    performance, repeatability, response = evaluate(probesets, as_list(by))
    agreement, folds = agreements(probesets)
    settings = {"mixtures": list(mixtures), "max_p": max_p, "min_fold": min_fold}
    return TitrationResult(
        summary={**settings, "platforms": overall(performance, mixtures)},
        performance=performance,
        repeatability=repeatability,
        response=response,
        probesets=_stacked(probesets, "probeset"),
        samples=_stacked({name: measured.samples for name, measured in platforms.items()}, "sample"),
        agreement=agreement,
        fold_changes=None if agreement is None else _stacked(folds, "gene"),
        methods={name: measured.method for name, measured in platforms.items()},
    )


def _stacked(tables: Mapping[str, pd.DataFrame], id_name: str) -> pd.DataFrame:
    return pd.concat(tables, names=["platform", id_name]).reset_index("platform")
