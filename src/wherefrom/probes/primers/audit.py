"""What given pairs amplify, by the rules that designed ones are held to."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wherefrom.core.progress import Advance
from wherefrom.core.sequences import pack
from wherefrom.core.threads import thread_map
from wherefrom.probes.design.layout import TargetLayout
from wherefrom.probes.primers import rules as r
from wherefrom.probes.primers.choice import PAIR
from wherefrom.probes.primers.sites import HITS_AT_ONCE, binding_counts, find_sites, nearest_miss, products
from wherefrom.probes.primers.tables import ROLES, figures, places, specificity
from wherefrom.probes.search.genome import Genome

AUDITED_SITES, LISTED_PRODUCTS = 20_000, 1000
PAIRS_AT_ONCE = HITS_AT_ONCE // (2 * AUDITED_SITES)
VERDICTS = ("specific", "not specific", "other locus", "no product", "undecided")


def audit_pairs(genome: Genome, texts: list[list[str]], advance: Advance) -> dict[str, NDArray[Any]]:
    """For rows of forward and reverse primer: the `pairs`, their `counts` of products, whether those are `complete`,
    and the `products`, as a pair's number and then the rows of `sites.products`."""
    ends = [text[-r.LONGEST :] for pair in texts for text in pair]
    words, lengths = np.concatenate([pack([text], len(text)) for text in ends]), np.array(list(map(len, ends)))
    sites, pairs = find_sites(genome, words, lengths, AUDITED_SITES, advance), np.zeros(len(texts), PAIR)
    pairs["words"], pairs["lengths"] = words.reshape(-1, 2), lengths.reshape(-1, 2)

    def audit(number: int) -> tuple[int, NDArray[np.int64]]:
        primers = (2 * number, 2 * number + 1)
        found = products(sites, primers)
        found[:, 3:] -= primers[0]
        found = found[np.lexsort((found[:, 3] == found[:, 4], found[:, 0]))]
        own = (int(found[0, 1]), int(found[0, 2])) if len(found) else (-r.CLEAR, -r.CLEAR)
        pairs["miss"][number] = nearest_miss(genome, sites, primers, own)
        pairs["edges"][number], pairs["sites"][number] = own, binding_counts(sites, primers)
        return len(found), np.insert(found[:LISTED_PRODUCTS], 0, number, axis=1)

    counts, listed = zip(*thread_map(audit, range(len(texts))), strict=True)
    complete = sites.complete[::2] & sites.complete[1::2]
    return {"pairs": pairs, "counts": np.array(counts), "complete": complete, "products": np.concatenate(listed)}


def audit_tables(
    genome: Genome, layout: TargetLayout | None, given: pd.DataFrame, found: dict[str, Any], rules: r.PrimerRules
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each given pair (pair, forward, reverse, and the locus it is meant for), and one for each product."""
    number, distance, _, _, left, right = found["products"].T
    listed = places(genome, layout, found["products"][:, 2:4])
    listed.insert(0, "pair", given["pair"].to_numpy(object)[number])
    listed = listed.assign(length=listed["end"] - listed["start"], left=ROLES[left], right=ROLES[right])
    listed["distance"] = distance
    best = listed.set_axis(number).groupby(level=0).head(1).reindex(range(len(given)))
    best = best[["locus", "chrom", "start", "end", "length", "distance"]].fillna({"locus": "", "chrom": ""})

    counts, meant = found["counts"], given["locus"].to_numpy(object)
    misplaced = np.isin(meant, layout.loci["locus"] if layout else []) & (best["locus"] != meant).to_numpy()
    paired = np.bincount(number, left != right, len(given)) > 0
    tests = [counts > 1, ~found["complete"], ~paired, misplaced]
    verdict = np.select(tests, ["not specific", "undecided", "no product", "other locus"], "specific")
    thermal = figures(given["forward"].tolist(), given["reverse"].tolist(), rules.reaction)
    audit = given[["pair", "forward", "reverse"]].assign(verdict=verdict, products=counts, all_found=found["complete"])
    audit = pd.concat(
        [audit, best, thermal, specificity(genome, layout, found["pairs"], np.zeros(len(given), bool))], axis=1
    )
    audit["margin"] = audit["margin"].where(np.isin(verdict, ["specific", "other locus"]), "")
    return audit.assign(faults=_faults(audit, rules)), listed


def _faults(audit: pd.DataFrame, rules: r.PrimerRules) -> list[str]:
    """The limits on designed pairs that each pair is outside."""
    tm, gc = (audit[[f"{role}_{name}" for role in ROLES]].to_numpy() for name in ("tm", "gc"))
    run = re.compile(rf"(\w)\1{{{r.LONGEST_RUN}}}")
    faults = {
        "Tm": (np.abs(tm - rules.tm) > r.TM_TOLERANCE).any(axis=1),
        "unmatched Tm": np.ptp(tm, axis=1).round(2) > r.TM_TOLERANCE,
        "GC": ((gc < r.LEAST_GC) | (gc > r.MOST_GC)).any(axis=1),
        "run": [bool(run.search(f"{one} {other}")) for one, other in audit[list(ROLES)].to_numpy()],
        "hairpin": audit["hairpin_tm"] > rules.hairpin,
        "dimer": (audit["dimer_dg"] < r.DIMER) | (audit["end_dimer_dg"] < r.END_DIMER),
        "amplicon length": (~audit["length"].between(*rules.amplicon)).fillna(False),
        "mismatched": (audit["distance"] > 0),
    }
    names = np.array(list(faults))
    return ["; ".join(names[row]) for row in np.array(list(faults.values()), bool).T]
