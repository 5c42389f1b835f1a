"""A set's expression over time, against all other genes: Ball et al.'s view of X-linked genes (their Fig. 3)."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.gene_sets import GeneSets
from wherefrom.core.run import note
from wherefrom.core.types import Flags, Floats
from wherefrom.enrichment.identifiers import match_ids
from wherefrom.enrichment.lists import GeneLists

PATTERNS = ("decreasing", "transient", "increasing", "dip", "flat")
SMALLEST_CHANGE = 0.5  # log2


@dataclass(frozen=True)
class TimedExpression:
    values: pd.DataFrame  # log2
    times: pd.Series | None  # an ordered categorical by sample, named after its column
    tables: list[pd.DataFrame]  # that may map its ids
    turns_back: bool = False  # whatever the values show: a rhythm, or a course whose times are not known


@dataclass(frozen=True)
class Timecourse:
    name: str
    means: pd.DataFrame  # genes × times
    inside: Flags

    def changes(self) -> Floats:
        """Each gene's difference from its own mean at the first time."""
        values = self.means.to_numpy()
        return np.asarray(values - values[:, :1])

    def by_time(self) -> pd.DataFrame:
        changes = self.changes()
        inside, outside = (np.median(changes[rows], axis=0) for rows in (self.inside, ~self.inside))
        columns = {"set_change": inside, "other_change": outside, "difference": inside - outside}
        return pd.DataFrame({"time": self.means.columns, **columns})

    def by_gene(self) -> pd.DataFrame:
        """The set's genes, grouped by pattern and then from the most expressed down."""
        members = self.means[self.inside]
        pattern = classify(members.to_numpy())
        order = np.lexsort((-members.mean(axis=1), pattern))
        table = members.iloc[order].rename_axis("gene")
        table.insert(0, "pattern", np.array(PATTERNS)[pattern[order]], allow_duplicates=True)
        return table


def mean_by_time(values: pd.DataFrame, times: pd.Series) -> pd.DataFrame:
    """Genes × times. `times` is an ordered categorical, by sample."""
    return pd.DataFrame({time: values.loc[:, (times == time).to_numpy()].mean(axis=1) for time in times.cat.categories})


def classify(means: Floats) -> np.ndarray:
    """Each row's place in PATTERNS. A peak or a dip must clear both ends by half of the whole range."""
    first, last, spread = means[:, 0], means[:, -1], np.ptp(means, axis=1)
    peak = means.max(axis=1) - np.maximum(first, last)
    dip = np.minimum(first, last) - means.min(axis=1)
    tests = [spread < SMALLEST_CHANGE, peak > spread / 2, dip > spread / 2, last > first]
    return np.select(tests, [PATTERNS.index(name) for name in ("flat", "transient", "dip", "increasing")], 0)


def follow_set(timed: TimedExpression, collections: list[GeneSets], wanted: str | None, lists: GeneLists) -> Timecourse:
    """The set named `wanted`, or else the X chromosome, against the other expressed genes of the background."""
    if timed.times is None:
        raise InputError(
            "Following a set over time needs two or more times. Give --samples with a column named time or age, "
            "or name the column with --time."
        )
    sets, row = _find_term(collections, wanted)
    means = mean_by_time(timed.values, timed.times).dropna().rename_axis(columns=timed.times.name)
    matches = match_ids(means.index.tolist(), sets.catalogue, timed.tables, lists.species)
    genes, values = means.index.map(matches.genes), means.to_numpy()
    usable = genes.isin([matches.genes.get(name, name) for name in lists.background or means.index])
    usable &= means.index.isin(matches.known) | (sets.column is None)
    # Genes that never reach 1 TPM or CPM would pile up at no change and hide the others.
    usable &= (np.ptp(values, axis=1) > 0) & ((values.max(axis=1) >= 1) | (values.min() < 0))
    inside = genes[usable].isin([sets.catalogue.genes[gene] for gene in sets.gene_rows[sets.term_rows == row]])
    name = sets.terms["name"].iloc[row]
    if inside.all() or not inside.any():
        raise InputError(f"The expression table needs genes both in and outside {name} to compare them.")
    note(f"Followed {counted(int(inside.sum()), 'expressed gene')} of {name}, against {(~inside).sum():,} others.")
    return Timecourse(name, means[usable], inside)


def _find_term(collections: list[GeneSets], wanted: str | None) -> tuple[GeneSets, int]:
    pattern = re.escape(wanted) if wanted else "(chr|seq)[^=]*=(chr)?x"
    for sets in collections:
        for column in ("term", "name"):
            if (found := sets.terms[column].str.fullmatch(pattern, case=False)).any():
                return sets, int(found.argmax())
    cause = f"There is no set named {wanted}." if wanted else "No set is the X chromosome."
    raise InputError(f"{cause} Give --follow a set to plot over time, such as {listing(sets.terms['term'][:2])}.")
