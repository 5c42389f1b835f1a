"""What given pairs amplify, by the rules that designed ones are held to."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wherefrom.core.progress import Advance
from wherefrom.core.sequences import pack
from wherefrom.probes.primers import rules as r
from wherefrom.probes.primers.choice import PAIR, pair_row
from wherefrom.probes.primers.site_kernels import PRIMER, Primers
from wherefrom.probes.primers.sites import HITS_AT_ONCE, TOLERANCE, products, sites_of
from wherefrom.probes.primers.tables import ROLES, figures, specificity
from wherefrom.probes.search.genome import Genome
from wherefrom.probes.search.hits import Hits, search_groups
from wherefrom.probes.targets import TargetLayout, places

AUDITED_SITES, LISTED_PRODUCTS = 20_000, 1000
PAIRS_AT_ONCE = HITS_AT_ONCE // (2 * AUDITED_SITES)
VERDICTS = ("specific", "not specific", "other locus", "no product", "undecided")


def audit_pairs(
    texts: list[list[str]], genome: Genome, batch: slice, advance: Advance
) -> list[dict[str, NDArray[Any]]]:
    """For each row of forward and reverse primer: its entry of `pairs`, some `products`, their `count`, and whether
    that is `complete`."""
    ends = [text[-r.LONGEST :] for pair in texts[batch] for text in pair]
    primers = np.zeros(len(ends), PRIMER)
    primers["word"], primers["length"] = [pack([text], len(text))[0] for text in ends], list(map(len, ends))
    groups = [(both["word"], both["length"], partial(_audit_pair, genome, both)) for both in primers.reshape(-1, 2)]
    return search_groups(genome, groups, AUDITED_SITES, TOLERANCE, 2 * HITS_AT_ONCE, advance)  # in one reading


def _audit_pair(genome: Genome, both: Primers, hits: Hits) -> dict[str, NDArray[Any]]:
    sites = sites_of(genome, both["word"], both["length"], hits)
    found = products(sites, (0, 1))
    found = found[np.lexsort((found[:, 3] == found[:, 4], found[:, 0]))]
    both["edge"] = found[0, 1:3] if len(found) else -r.CLEAR
    return {
        "pairs": np.array([pair_row(genome, sites, both, 0, 1, penalty=0)], PAIR),
        "products": found[:LISTED_PRODUCTS].copy(),
        "count": np.array([len(found)]),
        "complete": np.array([sites.complete.all()]),
    }


def audit_tables(
    genome: Genome, layout: TargetLayout | None, given: pd.DataFrame, found: Mapping[str, Any], rules: r.PrimerRules
) -> dict[str, pd.DataFrame]:
    """A row for each given pair (pair, forward, reverse, and the locus it is meant for), and one for each product."""
    (distance, starts, ends, left, right), counts = found["products"].T, found["count"]
    number = np.repeat(np.arange(len(given)), counts.clip(max=LISTED_PRODUCTS))
    listed = places(genome, layout, starts, ends)
    meant = pd.Index(layout.loci["locus"] if layout else []).get_indexer(given["locus"])
    if layout:  # where targets overlap, a product goes by the one that it is meant for
        at_home = layout.targets.holds(meant[number], (starts + ends) // 2)
        listed["locus"] = np.where(at_home, layout.names(meant[number]), listed["locus"])
    listed.insert(0, "pair", given["pair"].to_numpy(object)[number])
    listed = listed.assign(length=listed["end"] - listed["start"], left=ROLES[left], right=ROLES[right])
    listed["distance"] = distance
    best = listed.set_axis(number).groupby(level=0).head(1).reindex(range(len(given)))
    best = best[["locus", "chrom", "start", "end", "length", "distance"]].fillna({"locus": "", "chrom": ""})

    misplaced = (meant >= 0) & (best["locus"] != given["locus"])
    paired = np.bincount(number, left != right, len(given)) > 0
    tests = [counts > 1, ~found["complete"], ~paired, misplaced]
    verdict = np.select(tests, ["not specific", "undecided", "no product", "other locus"], "specific")
    thermal = figures(given["forward"].tolist(), given["reverse"].tolist(), rules.reaction)
    audit = given[["pair", "forward", "reverse"]].assign(verdict=verdict, products=counts, all_found=found["complete"])
    audit = audit.join([best, thermal, specificity(genome, layout, found["pairs"], np.zeros(len(given), bool))])
    audit["margin"] = audit["margin"].where(np.isin(verdict, ["specific", "other locus"]), "")
    return {"audit": audit.assign(faults=_faults(audit, rules)), "products": listed}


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
