"""One database from both routes. Where both find a locus, the prototype's annotation wins."""

import numpy as np
import pandas as pd

from wherefrom.core.errors import counted
from wherefrom.core.intervals import intersect, on_axis
from wherefrom.core.run import note
from wherefrom.core.types import Integers
from wherefrom.loci.chain_kernels import components
from wherefrom.loci.copies import overlay
from wherefrom.loci.database import Database, concatenate


def combine(annotated: Database, copies: Database) -> tuple[Database, Integers]:
    """The merged database, and the locus in it of each copy, or -1 where the copy gave way.

    Two loci are the same if they share half the bases of either. A copy gives way only when it holds less than half
    of the merged locus, as the scrap of pol that one family's prototype finds in another family does.
    """
    both = concatenate([copies, annotated])
    count, locus = len(both.loci), both.exons["locus"].to_numpy()
    is_copy = np.arange(count) < len(copies.loci)
    bases = np.bincount(locus, weights=both.exons["end"] - both.exons["start"], minlength=count)
    links = _shared_bases(both, is_copy[locus]).sort_values("shared", ascending=False, kind="stable")
    same = pd.concat(
        [links[2 * links["shared"] >= bases[links[side]]].drop_duplicates(side) for side in ("copy", "annotated")]
    )
    root = components(count, *(same[side].to_numpy(np.int64, copy=True) for side in ("copy", "annotated")))
    group = np.unique(root, return_inverse=True)[1]
    copy_bases, annotated_bases = (np.bincount(group, weights=bases * side) for side in (is_copy, ~is_copy))
    wins = (2 * copy_bases >= annotated_bases)[group]
    leader = pd.Series(bases + bases.max() * (is_copy == wins)).groupby(group).idxmax()
    exons = both.exons.assign(locus=group[locus])
    exons = overlay(exons[(is_copy & wins)[locus]], exons[~is_copy[locus]])
    fragments = both.fragments.assign(locus=group[both.fragments["locus"]])
    found_twice = int(((copy_bases > 0) & (annotated_bases > 0)).sum())
    kept = len(np.unique(group[~wins & is_copy]))
    exception = f", except in {kept:,} of which it matches less than half" if kept else ""
    note(f"Both routes found {counted(found_twice, 'locus', 'loci')}. The prototype's annotation stands{exception}.")
    merged = Database(both.loci.iloc[leader].reset_index(drop=True), exons, fragments)
    return merged, np.where(wins, group, -1)[is_copy]


def _shared_bases(database: Database, of_copy: np.ndarray) -> pd.DataFrame:
    """Bases on one strand that each copy shares with each annotated locus."""
    locus = database.exons["locus"].to_numpy()
    strand = 2 * pd.factorize(database.loci["chrom"])[0] + (database.loci["strand"] == "-").to_numpy()
    start, end = on_axis(database.exons, strand[locus])
    others = np.flatnonzero(~of_copy)[np.argsort(start[~of_copy], kind="stable")]
    # Neighbouring loci overlap by a few bases; these go to the earlier, to make the list disjoint.
    other_end = np.maximum.accumulate(end[others])
    other_start = np.maximum(start[others], np.append(0, other_end[:-1]))
    row, other, first, last = intersect(start[of_copy], end[of_copy], other_start, other_end)
    pairs = pd.DataFrame({"copy": locus[of_copy][row], "annotated": locus[others][other], "shared": last - first})
    return pairs.groupby(["copy", "annotated"], as_index=False).sum()
