"""How far two platforms, methods or repertoires agree on the differences between A and B."""

import itertools
from collections.abc import Mapping

import numpy as np
import pandas as pd

from wherefrom.core.errors import listing
from wherefrom.core.run import note

FEWEST_SHARED_GENES = 10


def agreements(platforms: Mapping[str, pd.DataFrame]) -> tuple[pd.DataFrame | None, dict[str, pd.DataFrame]]:
    """A row for each pair that shares enough genes, and the fold changes by gene that they are compared on.

    The pairs are of platforms, or of the repertoires of a lone platform that names their genes.
    """
    parts, first = dict(platforms), next(iter(platforms.values()))
    if len(platforms) == 1:
        named = first.reindex(columns=["gene", "repertoire"], fill_value="").ne("").all(axis=1)
        parts = {str(name): members for name, members in first[named].groupby("repertoire")} if named.any() else {}
    folds, rows = {name: _by_gene(probesets) for name, probesets in parts.items()}, []
    for (one, ours), (other, theirs) in itertools.combinations(folds.items(), 2):
        if len(pairs := paired(ours, theirs)) >= FEWEST_SHARED_GENES:
            rows.append({"first": one, "second": other, **_agreement(pairs)})
        elif len(platforms) > 1:
            note(
                f"{one} ({listing(ours.index, 2)}) and {other} ({listing(theirs.index, 2)}) share too few ids to "
                "compare their fold changes. Give --annotation a table with columns probeset and gene."
            )
    return pd.DataFrame(rows) if rows else None, folds


def _by_gene(probesets: pd.DataFrame) -> pd.DataFrame:
    """The brightest probeset stands for its gene: choosing by p-value would flatter the agreement."""
    table = probesets.sort_values("intensity", ascending=False, kind="stable")
    genes = np.where(table["gene"] == "", table.index, table["gene"]) if "gene" in table else table.index
    table = table.set_axis(pd.Index(genes, name="gene"))
    return table.loc[~table.index.duplicated(), ["log2_fold", "differential"]]


def paired(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """The genes that two tables of fold changes share."""
    return first.add_suffix("_first").join(second.add_suffix("_second"), how="inner")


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
