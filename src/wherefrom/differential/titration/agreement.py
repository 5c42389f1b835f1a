"""How far two platforms, methods or repertoires agree on the differences between A and B."""

import itertools
from collections.abc import Mapping

import numpy as np
import pandas as pd

from wherefrom.core.errors import listing
from wherefrom.core.run import note

FEWEST_SHARED_GENES = 10


def fold_changes(platforms: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """A table by gene for each platform, or for each repertoire of a lone platform that names their genes."""
    if len(platforms) == 1:
        (probesets,) = platforms.values()
        if not {"gene", "repertoire"} <= set(probesets.columns):
            return {}
        named = probesets[(probesets["gene"] != "") & (probesets["repertoire"] != "")]
        return {str(name): _by_gene(members) for name, members in named.groupby("repertoire")}
    folds = {name: _by_gene(probesets) for name, probesets in platforms.items()}
    for (first, ours), (second, theirs) in itertools.combinations(folds.items(), 2):
        if len(paired(ours, theirs)) < FEWEST_SHARED_GENES:
            note(
                f"{first} ({listing(ours.index, 2)}) and {second} ({listing(theirs.index, 2)}) share too few ids to "
                "compare their fold changes. Give --annotation a table with columns probeset and gene."
            )
    return folds


def _by_gene(probesets: pd.DataFrame) -> pd.DataFrame:
    """The brightest probeset stands for its gene: choosing by p-value would flatter the agreement."""
    table = probesets.sort_values("intensity", ascending=False, kind="stable")
    genes = np.where(table["gene"] == "", table.index, table["gene"]) if "gene" in table else table.index
    table = table.set_axis(pd.Index(genes, name="gene"))
    return table.loc[~table.index.duplicated(), ["log2_fold", "differential"]]


def paired(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """The genes that two tables of fold changes share."""
    return first.add_suffix("_first").join(second.add_suffix("_second"), how="inner")


def agreements(folds: Mapping[str, pd.DataFrame]) -> pd.DataFrame | None:
    """A row for each pair that shares enough genes."""
    rows = [
        {"first": first, "second": second, **_agreement(pairs)}
        for first, second in itertools.combinations(folds, 2)
        if len(pairs := paired(folds[first], folds[second])) >= FEWEST_SHARED_GENES
    ]
    return pd.DataFrame(rows) if rows else None


def _agreement(pairs: pd.DataFrame) -> dict[str, float]:
    """A gene is in both lists only if it moves the same way in both."""
    x, y = pairs["log2_fold_first"].to_numpy(), pairs["log2_fold_second"].to_numpy()
    in_first, in_second = pairs["differential_first"].to_numpy(), pairs["differential_second"].to_numpy()
    both = int(np.sum(in_first & in_second & (x * y > 0)))
    (x_variance, covariance), (_, y_variance) = np.cov(x, y)
    with np.errstate(invalid="ignore", divide="ignore"):
        r = covariance / np.sqrt(x_variance * y_variance)
        return {
            "genes": len(pairs),
            "r": r,
            "r2": r**2,
            # Both axes are noisy, so this is the major axis; least squares would depend on which comes first.
            "slope": np.tan(np.arctan2(2 * covariance, x_variance - y_variance) / 2),
            "differential_first": int(in_first.sum()),
            "differential_second": int(in_second.sum()),
            "differential_both": both,
            "opposite": int(np.sum(in_first & in_second & (x * y < 0))),
            "shared_of_first": both / in_first.sum(),
            "shared_of_second": both / in_second.sum(),
        }
