"""From each platform's expression to its measures by probeset."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.expression import Expression
from wherefrom.core.run import left_out, note
from wherefrom.differential.preparation import Normalization, prepare
from wherefrom.differential.titration.evaluation import Measured, measure, mrna_ratio, rna_design, seen_in_all
from wherefrom.differential.titration.samples import rna_labels


@dataclass(frozen=True)
class TitrationPlatform:
    name: str
    expression: Expression
    sheet: pd.DataFrame
    labels: pd.DataFrame  # the annotation's text columns, by probeset
    normalize: Normalization


@dataclass(frozen=True)
class TitrationOptions:
    column: str | None
    mixtures: tuple[float, float]
    max_p: float
    min_fold: float
    min_intensity: float
    min_count: float

    def __post_init__(self) -> None:
        if len(self.mixtures) != 2 or not 0 < self.mixtures[0] < self.mixtures[1] < 1:
            raise OptionError("--mixtures is the share of B in C and then in D, the smaller first, such as 0.25 0.75.")
        if not (0 < self.max_p < 1 and self.min_fold >= 1 and self.min_intensity >= 0):
            raise OptionError(
                "--max-p must lie between 0 and 1, --min-fold be 1 or more and --min-intensity 0 or more."
            )


def measure_platforms(platforms: Iterable[TitrationPlatform], options: TitrationOptions) -> dict[str, Measured]:
    measured = {platform.name: _measure(platform, options) for platform in platforms}
    if len({one.method for one in measured.values()}) > 1:
        for name, one in measured.items():
            note(f"{name}: {one.method}")
    if len(set(sizes := [len(one.samples) for one in measured.values()])) > 1:
        note(
            f"The platforms have different numbers of samples ({listing(sizes)}). More replicates lower "
            "the 75% ratio and raise the median CV, so choose equal numbers to rank platforms."
        )
    return measured


def overall(performance: pd.DataFrame, mixtures: tuple[float, float]) -> dict[str, dict[str, float]]:
    """The measures of each platform as a whole."""
    whole = performance[performance["split"] == "all"].drop(columns=["split", "stratum"]).set_index("platform")
    ratios = [mrna_ratio(betas, np.array(mixtures)) for betas in whole[["beta_C", "beta_D"]].to_numpy()]
    return dict(whole.assign(mrna_A_over_B=ratios).to_dict("index"))


def _measure(platform: TitrationPlatform, options: TitrationOptions) -> Measured:
    rnas = rna_labels(platform.sheet, options.column)
    data = replace(platform.expression, values=seen_in_all(platform.expression.values[rnas.index], rnas))
    prepared = prepare(data, rna_design(rnas), normalize=platform.normalize, min_count=options.min_count)
    measured = measure(prepared, rnas, max_p=options.max_p, min_fold=options.min_fold)
    probesets = _bright(measured.probesets, options.min_intensity)
    labels = platform.labels.drop(columns=[*probesets.columns, "platform"], errors="ignore")
    return replace(measured, probesets=probesets.join(labels) if len(labels.columns) else probesets)


def _bright(probesets: pd.DataFrame, min_intensity: float) -> pd.DataFrame:
    kept = 2 ** probesets["intensity"] >= min_intensity
    if not kept.any():
        raise InputError(f"No probeset has a mean intensity of {min_intensity:g} or more.")
    if kept.all():
        return probesets
    note(f"Left out {counted(int((~kept).sum()), 'probeset')} with a mean intensity under {min_intensity:g}.")
    left_out(probesets.index[~kept], f"a mean intensity under {min_intensity:g}")
    return probesets[kept]
