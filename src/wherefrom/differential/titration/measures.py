"""One platform's measures of each probeset and sample, on RNAs A and B and their mixtures (Becker et al. 2017)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, OptionError, listing
from wherefrom.core.expression import Expression
from wherefrom.core.run import caution, note, note_left_out
from wherefrom.core.samples import resolve_names
from wherefrom.core.types import Flags, Floats
from wherefrom.differential.preparation import Normalization, Prepared, keep_genes, prepare
from wherefrom.stats.linear import fit_linear
from wherefrom.stats.moderation import moderate

RNAS = ("A", "B", "C", "D")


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


@dataclass(frozen=True)
class Measured:
    """One platform's measures by probeset, and the share of B estimated in each of its samples."""

    probesets: pd.DataFrame
    samples: pd.DataFrame
    method: str  # how the values were prepared


def measure(
    expression: Expression,
    sheet: pd.DataFrame,
    labels: pd.DataFrame,
    normalize: Normalization,
    options: TitrationOptions,
) -> Measured:
    """`labels` are the annotation's text columns, by probeset."""
    rnas = _rna_labels(sheet, options.column)
    values, members = expression.values[rnas.index], rnas.to_numpy(str)[:, None] == RNAS
    design = members.astype(float)
    values = keep_genes(values, (values.notna().to_numpy() @ design).all(axis=1), "no value for one of A, B, C and D")
    prepared = prepare(replace(expression, values=values), design, normalize=normalize, min_count=options.min_count)
    logs = prepared.values.to_numpy()
    a, b, c, d = means = [np.nanmean(logs[:, samples], axis=1) for samples in members.T]
    table = pd.DataFrame({f"log2_{rna}": mean for rna, mean in zip(RNAS, means, strict=True)}, prepared.values.index)
    table["intensity"] = np.mean(means, axis=0)
    for rna, samples in zip(RNAS, members.T, strict=True):
        table[f"cv_{rna}"] = _cv(2 ** logs[:, samples])
    table["log2_fold"] = b - a
    table["p"], table["q"] = _test_b_against_a(prepared, members[:, :2])
    table["differential"] = changed = (np.abs(b - a) > np.log2(options.min_fold)) & ~(table["p"] >= options.max_p)
    table["monotone"] = ((a > c) & (c > d) & (d > b)) | ((a < c) & (c < d) & (d < b))
    span = np.where(changed, 2**b - 2**a, np.nan)
    table["beta_C"], table["beta_D"] = (2**c - 2**a) / span, (2**d - 2**a) / span
    shares = pd.DataFrame((2 ** logs[changed] - 2 ** a[changed, None]) / span[changed, None], columns=rnas.index)
    bright = 2 ** table["intensity"].to_numpy() >= options.min_intensity
    table = keep_genes(table, bright, f"a mean intensity under {options.min_intensity:g}", "probeset")
    labels = labels.drop(columns=[*table.columns, "platform"], errors="ignore")
    table = table.join(labels) if len(labels.columns) else table
    return Measured(table, pd.DataFrame({"rna": rnas, "share_of_B": shares.median()}), prepared.method)


def _rna_labels(sheet: pd.DataFrame, column: str | None) -> pd.Series:
    """A, B, C or D by sample, from `column` or else from the one column that holds those labels."""
    labels = {name: sheet[name].str.upper().str.replace(r"^SAMPLE[\s_-]*", "", regex=True) for name in sheet}
    if column is not None:
        labels = {name: labels[name] for name in resolve_names([column], sheet.columns, "sample-sheet column")}
    complete = [name for name, values in labels.items() if set(RNAS) <= set(values)]
    if not complete:
        found = max((set(RNAS) & set(values) for values in labels.values()), key=len, default=set())
        raise InputError(
            f"No sample is labelled {' or '.join(rna for rna in RNAS if rna not in found)}. The sample sheet needs a "
            "column that labels the two pure RNAs A and B, the mixture that is mostly A as C, and the other as D."
        )
    rnas = labels[complete[0]]
    if not all(rnas.equals(labels[name]) for name in complete):
        raise InputError(f"The columns {listing(complete)} all hold A, B, C and D. Name the RNA's with --column.")
    note_left_out(rnas.index[~rnas.isin(RNAS)], "sample", "not labelled A, B, C or D")
    rnas = rnas[rnas.isin(RNAS)]
    sizes = rnas.value_counts()
    if single := [rna for rna in RNAS if sizes[rna] == 1]:
        by_fold = " Differential probesets are chosen by fold change alone." if single[:2] == ["A", "B"] else ""
        note(f"There are no replicates of {listing(single)}, and so no CV for them.{by_fold}")
    return rnas


def _cv(linear: Floats) -> Floats:
    """Identical replicates have been set to a detection limit: they get no CV, not a perfect one."""
    replicated = np.fmax.reduce(linear, axis=1) > np.fmin.reduce(linear, axis=1)
    present = np.count_nonzero(~np.isnan(linear), axis=1)
    mean = np.nansum(linear, axis=1) / present
    variance = np.nansum((linear - mean[:, None]) ** 2, axis=1) / np.where(replicated, present - 1, np.nan)
    return np.asarray(np.sqrt(variance) / mean)


def _test_b_against_a(prepared: Prepared, a_and_b: Flags) -> tuple[Floats | float, Floats | float]:
    """The mixtures stay out of this test, so that choosing probesets by it cannot flatter them."""
    if (pure := a_and_b.any(axis=1)).sum() == 2:
        return np.nan, np.nan
    weights = None if prepared.weights is None else prepared.weights[:, pure]
    fit = fit_linear(prepared.values.to_numpy()[:, pure], a_and_b[pure].astype(float), np.array([[-1, 1]]), weights)
    test = moderate(fit).t_test()
    return test["p"], test["q"]


def check_platforms(platforms: Mapping[str, Measured]) -> None:
    for name, one in platforms.items():
        _check_labels(name, one.samples)
        if any(other.method != one.method for other in platforms.values()):
            note(f"{name}: {one.method}")
    if len(set(sizes := [len(one.samples) for one in platforms.values()])) > 1:
        note(
            f"The platforms have different numbers of samples ({listing(sizes)}). More replicates lower "
            "the 75% ratio and raise the median CV, so choose equal numbers to rank platforms."
        )


def _check_labels(platform: str, samples: pd.DataFrame) -> None:
    """Point out samples whose estimated share of B belies their label."""
    shares, rnas = samples["share_of_B"], samples["rna"]
    ranges = shares.groupby(rnas).agg(["min", "median", "max"]).loc[["A", "C", "D", "B"]]
    # With two replicates a swapped sample drags the median halfway, so it is enough that neighbours overlap.
    misplaced = shares[(shares >= rnas.map(ranges["min"].shift(-1))) | (shares <= rnas.map(ranges["max"].shift(1)))]
    if ranges["median"].hasnans:
        caution(f"In {platform} no probeset differs between A and B. Are the samples labelled rightly?")
    elif not ranges["median"].is_monotonic_increasing:
        found = listing(f"{rna} {share:.0%}" for rna, share in ranges["median"].items())
        caution(f"In {platform} the share of B does not rise from A through C and D to B ({found}). Swapped labels?")
    elif len(misplaced):
        found = listing((f"{name} ({rnas[name]}, {share:.0%} B)" for name, share in misplaced.items()), 8)
        caution(f"In {platform} the share of B is out of order among {found}. Some of these may be mislabelled.")
