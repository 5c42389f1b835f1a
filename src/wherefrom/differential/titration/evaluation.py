"""Platform evaluation on two RNAs, A and B, and their mixtures C and D (Becker et al. 2017)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.types import Flags, Floats
from wherefrom.differential.preparation import Prepared, keep_genes
from wherefrom.differential.titration.crossings import FEWEST_POINTS, Crossing
from wherefrom.stats.linear import fit_linear
from wherefrom.stats.moderation import moderate

RNAS = ("A", "B", "C", "D")
RESPONSE_LEVEL = 0.75
CV_LIMIT = 0.15
FEWEST_PROBESETS = FEWEST_POINTS  # for a median, or a point on a curve
_FOLD_EDGES = np.array([0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1, 1.25, 1.5, 2, 2.5, 3, 4, np.inf])


@dataclass(frozen=True)
class Measured:
    """One platform's measures by probeset, and the share of B estimated in each of its samples."""

    probesets: pd.DataFrame
    samples: pd.DataFrame
    method: str  # how the values were prepared


def rna_design(rnas: pd.Series) -> Floats:
    return np.column_stack([rnas.to_numpy() == rna for rna in RNAS]).astype(float)


def seen_in_all(values: pd.DataFrame, rnas: pd.Series) -> pd.DataFrame:
    seen = (values.notna().to_numpy() @ rna_design(rnas)).all(axis=1)
    return keep_genes(values, seen, "no value for one of A, B, C and D")


def measure(prepared: Prepared, rnas: pd.Series, *, max_p: float, min_fold: float) -> Measured:
    """`rnas` labels each sample A, B, C or D. Every probeset must have a value for each of them."""
    logs = prepared.values.to_numpy()
    columns = {rna: rnas.to_numpy() == rna for rna in RNAS}
    a, b, c, d = means = [np.nanmean(logs[:, columns[rna]], axis=1) for rna in RNAS]
    table = pd.DataFrame({f"log2_{rna}": mean for rna, mean in zip(RNAS, means, strict=True)}, prepared.values.index)
    table["intensity"] = np.mean(means, axis=0)
    for rna in RNAS:
        table[f"cv_{rna}"] = _cv(2 ** logs[:, columns[rna]])
    table["log2_fold"] = b - a
    table["p"], table["q"] = _test_b_against_a(prepared, columns["A"], columns["B"])
    table["differential"] = (np.abs(b - a) > np.log2(min_fold)) & ~(table["p"] >= max_p)
    table["monotone"] = ((a > c) & (c > d) & (d > b)) | ((a < c) & (c < d) & (d < b))
    changed = table["differential"].to_numpy()
    span = np.where(changed, 2**b - 2**a, np.nan)
    table["beta_C"], table["beta_D"] = (2**c - 2**a) / span, (2**d - 2**a) / span
    shares = pd.DataFrame((2 ** logs[changed] - 2 ** a[changed, None]) / span[changed, None], columns=rnas.index)
    return Measured(table, pd.DataFrame({"rna": rnas, "share_of_B": shares.median()}), prepared.method)


def _cv(linear: Floats) -> Floats:
    """Identical replicates have been set to a detection limit: they get no CV, not a perfect one."""
    replicated = np.fmax.reduce(linear, axis=1) > np.fmin.reduce(linear, axis=1)
    present = np.count_nonzero(~np.isnan(linear), axis=1)
    mean = np.nansum(linear, axis=1) / present
    variance = np.nansum((linear - mean[:, None]) ** 2, axis=1) / np.where(replicated, present - 1, np.nan)
    return np.asarray(np.sqrt(variance) / mean)


def _test_b_against_a(prepared: Prepared, is_a: Flags, is_b: Flags) -> tuple[Floats | float, Floats | float]:
    """The mixtures stay out of this test, so that choosing probesets by it cannot flatter them."""
    pure = is_a | is_b
    if pure.sum() == 2:
        return np.nan, np.nan
    weights = None if prepared.weights is None else prepared.weights[:, pure]
    design = np.column_stack([is_a, is_b])[pure].astype(float)
    fit = fit_linear(prepared.values.to_numpy()[:, pure], design, np.array([[-1.0, 1.0]]), weights)
    test = moderate(fit).t_test()
    return test["p"], test["q"]


def _cv_by_rna(probesets: pd.DataFrame) -> tuple[Floats, Floats]:
    """The intensity and CV of each probeset in each RNA, since it may be bright in one and dark in another."""
    intensity, cv = (np.concatenate([probesets[f"{prefix}_{rna}"] for rna in RNAS]) for prefix in ("log2", "cv"))
    return intensity[~np.isnan(cv)], cv[~np.isnan(cv)]


def cv_curve(probesets: pd.DataFrame) -> pd.DataFrame:
    """Quartiles of the CV in classes of intensity one log2 unit wide."""
    intensity, cv = _cv_by_rna(probesets)
    floors = np.floor(intensity)
    classes = {floor: np.sort(cv[floors == floor]) for floor in np.unique(floors)}
    rows = [(floor, len(members), *np.quantile(members, [0.25, 0.5, 0.75])) for floor, members in classes.items()]
    columns = {"intensity_from": float, "measurements": int, "cv_lower": float, "median_cv": float, "cv_upper": float}
    return pd.DataFrame(rows, columns=list(columns)).astype(columns)


def response_curve(probesets: pd.DataFrame) -> pd.DataFrame:
    """The share of probesets that titrate in order, in classes of log2(B/A)."""
    edges = np.concatenate([-_FOLD_EDGES[:0:-1], _FOLD_EDGES])
    classes = probesets.groupby(np.searchsorted(edges, probesets["log2_fold"], side="right") - 1)
    curve = classes.agg(probesets=("p", "size"), log2_fold=("log2_fold", "median"), monotone=("monotone", "mean"))
    curve.insert(0, "log2_fold_from", edges[curve.index])
    curve.insert(1, "log2_fold_to", edges[curve.index + 1])
    return curve.reset_index(drop=True)


def performance(probesets: pd.DataFrame) -> dict[str, float]:
    """Repeatability, titration response and mixture estimates of a set of probesets."""
    fold, monotone = probesets["log2_fold"].to_numpy(), probesets["monotone"].to_numpy()
    intensity, cv = _cv_by_rna(probesets)
    response = Crossing(np.abs(fold), monotone, RESPONSE_LEVEL)
    lower, upper = response.interval()
    sides = {"ratio_75_A_over_B": fold < 0, "ratio_75_B_over_A": fold > 0}
    changed = probesets[probesets["differential"]]
    measures = {
        "probesets": len(probesets),
        "median_intensity": probesets["intensity"].median(),
        "median_cv": np.median(cv) if len(cv) else np.nan,
        # A probeset may be far dimmer in one RNA than on average, and nothing is known below the dimmest.
        "repeatable_above": np.maximum(Crossing(intensity, cv < CV_LIMIT, 0.5).estimate, probesets["intensity"].min()),
        "monotone": int(monotone.sum()),
        "ratio_75": 2**response.estimate,
        "ratio_75_lower": 2**lower,
        "ratio_75_upper": 2**upper,
        **{
            name: 2 ** Crossing(np.abs(fold[side]), monotone[side], RESPONSE_LEVEL).estimate
            for name, side in sides.items()
        },
        "differential": len(changed),
        "differential_monotone": int(changed["monotone"].sum()),
    }
    for name in ("beta_C", "beta_D"):
        for suffix, level in (("", 0.5), ("_lower", 0.25), ("_upper", 0.75)):
            measures[name + suffix] = changed[name].quantile(level)
    return measures


def mrna_ratio(estimated: Floats, mixed: Floats) -> float:
    """The mRNA per unit of total RNA in A over that in B that would explain the estimates (Shippy et al. 2006)."""
    if not ((estimated > 0) & (estimated < 1)).all():
        return np.nan
    return float(np.exp(np.mean(np.log(mixed / (1 - mixed) * (1 - estimated) / estimated))))
