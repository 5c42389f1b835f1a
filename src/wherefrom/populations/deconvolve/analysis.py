"""The whole of a deconvolution: markers, the fit, counted samples, intervals and cautions, as named tables."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.composition import PopulationReference
from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.types import Floats
from wherefrom.populations.deconvolve import diagnosis, intervals
from wherefrom.populations.deconvolve.counted import calibrate, left_out
from wherefrom.populations.deconvolve.fit import LevelChanges, change_weights, fit_mixture, level_weights
from wherefrom.populations.deconvolve.intervals import Uncertainty
from wherefrom.populations.deconvolve.signature import Markers, SharedGenes, choose_markers, on_one_scale
from wherefrom.populations.mixing.shares import CONTENT_SD, shares_of

_MARKERS_EACH = 3  # the fewest, on average


@dataclass(frozen=True)
class Deconvolution:
    """The tables are those of docs/deconvolve.md."""

    composition: pd.DataFrame
    intervals: pd.DataFrame
    sums: pd.DataFrame | None
    markers: pd.DataFrame
    samples: pd.DataFrame
    unexplained: pd.DataFrame
    counted: pd.DataFrame | None
    inseparable: list[list[str]]
    bias_spread: float  # the standard deviation of the markers' log2 bias
    explained: float
    wrong_tissue: bool
    lacks_population: bool

    def counted_error(self, estimate: str, population: str | None = None) -> float | None:
        """The root mean square by which a column of `counted` misses the counts, if there is any."""
        if self.counted is None:
            return None
        rows = self.counted[self.counted["population"] == population] if population else self.counted
        misses = (rows[estimate] - rows["counted"]).dropna()
        return float(np.sqrt((misses**2).mean())) if len(misses) else None

    def populations(self, members: pd.Series | None) -> pd.DataFrame:
        names, shares = self.composition.columns.rename("population"), self.composition.to_numpy()
        columns = {
            "mean_share": shares.mean(axis=0),
            "lowest": shares.min(axis=0),
            "highest": shares.max(axis=0),
            "markers": self.markers["population"].value_counts().reindex(names, fill_value=0),
        }
        if members is not None and members.max() > 1:
            columns["reference_size"] = members
        if self.counted_error("left_out") is not None:
            columns["left_out_rmse"] = np.array([self.counted_error("left_out", name) for name in names], dtype=float)
        return pd.DataFrame(columns, names)

    def summary(self, shared_genes: int, *, of_cells: bool) -> dict[str, Any]:
        return {
            "samples": len(self.composition),
            "populations": list(self.composition.columns),
            "shares_of": "cells" if of_cells else "RNA",
            "shared_genes": shared_genes,
            "markers": len(self.markers),
            "log2_bias_sd": self.bias_spread,
            "explained": self.explained,
            "wrong_tissue": self.wrong_tissue,
            "lacks_population": self.lacks_population,
            "inseparable_populations": self.inseparable,
            "badly_fitting_samples": list(self.samples.index[self.samples["fits_badly"]]),
            "counted_samples": 0 if self.counted is None else self.counted["sample"].nunique(),
            "uncalibrated_rmse": self.counted_error("uncalibrated"),
            "left_out_rmse": self.counted_error("left_out"),
        }

    def cautions(self) -> list[str]:
        if self.wrong_tissue:
            return [
                f"The reference seems to be of another tissue: at the shares that its markers allow, it supplies "
                f"{self.explained:.0%} of the typical gene's expression. Do not use these shares."
            ]
        found = [
            f"The reference cannot tell {listing(members, 20)} apart. Use their sum, which is in sums.tsv."
            for members in self.inseparable
        ]
        sizes = self.markers["population"].value_counts()
        summed = {name for members in self.inseparable for name in members}
        if few := [name for name in self.composition if sizes.get(name, 0) < _MARKERS_EACH and name not in summed]:
            found.append(
                f"Under {_MARKERS_EACH} of the shared genes mark {listing(few, 20)}. Such a share is little more than "
                "a guess, and it moves the others."
            )
        if self.lacks_population:
            genes = self.unexplained.sort_values("together", ascending=False, kind="stable").index
            found.append(
                f"The reference may lack a population: none of its profiles accounts for {listing(genes)} "
                "(unexplained.tsv). If these mark a kind of cell, add it. Shares are of the listed populations only, "
                "and the one most like it is too high."
            )
        if len(bad := self.samples.index[self.samples["fits_badly"]]):
            found.append(
                f"{counted(len(bad), 'sample')} {'fits' if len(bad) == 1 else 'fit'} badly: {listing(bad)}. Look for "
                "another tissue, cells that the reference lacks, or poor RNA."
            )
        return found


def estimate_composition(
    bulk: pd.DataFrame,
    reference: PopulationReference,
    counts: pd.DataFrame | None,
    rna_content: dict[str, float] | None,
) -> Deconvolution:
    """`bulk` is linear. `reference` has the bulk's gene ids, and `counts` some of its samples and populations."""
    samples, populations = bulk.columns.rename("sample"), reference.profiles.columns
    study = on_one_scale(bulk, reference)
    markers = choose_markers(study)
    groups = diagnosis.inseparable(study, markers)
    if len(markers.rows) < _MARKERS_EACH * len(populations) or [len(populations)] == list(map(len, groups)):
        raise InputError(
            f"The populations of {reference.source} ({listing(populations)}) hardly differ in the "
            f"{len(study.mean):,} genes that it shares with the expression, so their shares cannot be estimated."
        )
    level, changes = fit_mixture(study, markers)
    misfits, lacking = diagnosis.misfits(changes), diagnosis.unexplained(study, changes, level.bias_variance)
    shares = shares_of(changes.amounts / (pd.Series(rna_content)[populations].to_numpy() if rna_content else 1))
    shared = intervals.of_level(level, changes, markers, of_cells=rna_content is not None)
    own, checks = intervals.of_changes(level, changes, misfits), None
    if counts is not None:
        measured = counts.reindex(index=samples, columns=populations)
        prior = shared.relative + (0 if rna_content else CONTENT_SD**2) * np.eye(len(populations))
        checks = _checks(measured, shares, left_out(shares, measured.to_numpy(), prior))
        found = calibrate(shares, measured.to_numpy(), prior)
        shares, shared = found.shares, intervals.of_counts(found, measured.notna().any().to_numpy())
    composition = pd.DataFrame(shares, samples, populations)
    singly = _intervals(composition, [[k] for k in range(len(populations))], shared, own)
    sums = _intervals(composition, groups, shared, own) if groups else None
    if sums is not None:
        singly = _anywhere_in_sum(singly, sums, [populations[group] for group in groups])
    if wrong_tissue := diagnosis.is_wrong_tissue(study, markers, level.amounts, lacking.explained):
        singly = singly.assign(lower=0.0, upper=1.0, change_lower=0.0, change_upper=1.0)
    genes = reference.profiles.index.rename("gene")
    return Deconvolution(
        composition=composition,
        intervals=singly,
        sums=sums,
        markers=_marker_table(study, markers, changes, genes, populations),
        samples=_sample_table(misfits, lacking.explained * changes.amounts.sum(axis=1) / level.amounts.sum(), samples),
        unexplained=pd.DataFrame({"fold": lacking.folds, "together": lacking.together}, genes[lacking.rows]),
        counted=checks,
        inseparable=[list(populations[group]) for group in groups],
        bias_spread=float(np.sqrt(level.bias_variance) / np.log(2)),
        explained=lacking.explained,
        wrong_tissue=wrong_tissue,
        lacks_population=lacking.lacks_population and not wrong_tissue,
    )


def _intervals(shares: pd.DataFrame, groups: list[list[int]], shared: Uncertainty, own: Uncertainty) -> pd.DataFrame:
    """A row for each sample and each group of populations."""
    members = np.array([np.isin(np.arange(shares.shape[1]), group) for group in groups], dtype=float)
    names, values = np.array(["+".join(shares.columns[group]) for group in groups], dtype=object), shares.to_numpy()
    ends = (end for error in (shared + own, own) for end in intervals.bounds(values, error, members))
    columns = [values @ members.T, *ends]
    headings = ("share", "lower", "upper", "change_lower", "change_upper")
    return pd.DataFrame(
        {"sample": shares.index.repeat(len(names)), "population": np.tile(names, len(shares))}
        | {heading: column.ravel() for heading, column in zip(headings, columns, strict=True)}
    )


def _anywhere_in_sum(table: pd.DataFrame, sums: pd.DataFrame, groups: list[pd.Index]) -> pd.DataFrame:
    """A population that cannot be told from another may be none of their sum, or all of it."""
    for members in groups:
        rows = table["population"].isin(members)
        whole = sums.loc[sums["population"] == "+".join(members), ["upper", "change_upper"]].to_numpy()
        table.loc[rows, ["lower", "change_lower"]] = 0.0
        table.loc[rows, ["upper", "change_upper"]] = whole.repeat(len(members), axis=0)
    return table


def _sample_table(misfits: Floats, explained: Floats, samples: pd.Index) -> pd.DataFrame:
    bad = (misfits > diagnosis.WORST_MISFIT) | (explained < diagnosis.LEAST_EXPLAINED)
    return pd.DataFrame({"misfit": misfits, "explained": explained, "fits_badly": bad}, samples)


def _marker_table(
    study: SharedGenes, markers: Markers, fit: LevelChanges, genes: pd.Index, names: pd.Index
) -> pd.DataFrame:
    bias = fit.signature.sum(axis=1) / study.profiles[markers.rows].sum(axis=1)
    columns = {
        "population": names[markers.population],
        "log2_fold": markers.log_fold / np.log(2),
        "log2_bias": np.log2(bias),
        "level_weight": level_weights(markers),
        "change_weight": change_weights(markers) / fit.variances / (change_weights(markers) / fit.variances).max(),
    }
    return pd.DataFrame(columns, genes[markers.rows])


def _checks(measured: pd.DataFrame, uncalibrated: Floats, predicted: Floats) -> pd.DataFrame:
    """Each counted share beside its estimates, all as parts of the counted populations."""
    pairs = pd.MultiIndex.from_product([measured.index, measured.columns], names=["sample", "population"])
    before = shares_of(uncalibrated * measured.notna().any().to_numpy())
    columns = {"counted": measured.to_numpy().ravel(), "uncalibrated": before.ravel(), "left_out": predicted.ravel()}
    return pd.DataFrame(columns, pairs).dropna(subset="counted").reset_index()
