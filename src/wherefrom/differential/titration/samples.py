"""Which sample is which RNA, and whether the measurements bear that out."""

import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import note
from wherefrom.core.samples import resolve_names
from wherefrom.differential.titration.evaluation import RNAS


def rna_labels(sheet: pd.DataFrame, column: str | None) -> pd.Series:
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
    if len(other := rnas.index[~rnas.isin(RNAS)]):
        note(f"Left out {counted(len(other), 'sample')} not labelled A, B, C or D: {listing(other)}.")
    rnas = rnas.drop(other)
    sizes = rnas.value_counts()
    if single := [rna for rna in RNAS if sizes[rna] == 1]:
        by_fold = " Differential probesets are chosen by fold change alone." if single[:2] == ["A", "B"] else ""
        note(f"There are no replicates of {listing(single)}, and so no CV for them.{by_fold}")
    return rnas


def label_cautions(platform: str, samples: pd.DataFrame) -> list[str]:
    """Samples whose estimated share of B belies their label."""
    shares = samples["share_of_B"]
    typical = shares.groupby(samples["rna"]).median()[["A", "C", "D", "B"]]
    if typical.hasnans:
        return [f"In {platform} no probeset differs between A and B. Are the samples labelled rightly?"]
    if not typical.is_monotonic_increasing:
        estimates = listing(f"{rna} {share:.0%}" for rna, share in typical.items())
        return [
            f"In {platform} the share of B does not rise from A through C and D to B ({estimates}). Swapped labels?"
        ]
    # With two replicates a swapped sample drags the median halfway, so it is enough that neighbours overlap.
    ranges = shares.groupby(samples["rna"]).agg(["min", "max"]).loc[typical.index]
    ceiling, floor = ranges["min"].shift(-1), ranges["max"].shift(1)
    misplaced = shares[(shares >= samples["rna"].map(ceiling)) | (shares <= samples["rna"].map(floor))]
    if misplaced.empty:
        return []
    described = listing((f"{name} ({samples['rna'][name]}, {share:.0%} B)" for name, share in misplaced.items()), 8)
    return [f"In {platform} the share of B is out of order among {described}. Some of these may be mislabelled."]
