"""What was found, and what the reader must not miss, in sentences."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from wherefrom.core.errors import counted, listing
from wherefrom.core.run import note
from wherefrom.cycles.design import TimeDesign
from wherefrom.cycles.rhythms import CHANGES


def _finding(found: Mapping[str, Any]) -> str:
    share, cutoff = f"{found['called']:,} of {counted(found['tested'], 'gene')}", found["cutoff"]
    where = " in at least one condition" if len(found["conditions"]) > 1 else ""
    if found["test"] == "rhythm":
        return f"{share} have a rhythm of length {found['cycle_length']:g}{where} ({cutoff})."
    if found["test"] == "change-over-time":
        return f"{share} change over time{where} ({cutoff}). This test cannot tell a cycle from drift."
    if not found.get("asynchronous", True):
        return (
            f"{share} can be tied to the cycle ({cutoff}): the asynchronous replicates are not clearly "
            f"more out of step than the synchronous ones (p = {found['asynchrony_p']:.2g})."
        )
    finding = "vary more between asynchronous replicates" if found["test"] == "f-test" else "follow the cycle"
    poor = f" Noisy arrays: {listing(found['poor_arrays'])}." if found["poor_arrays"] else ""
    return f"{share} {finding} ({cutoff}).{poor}"


def answer_for(found: Mapping[str, Any]) -> str:
    sentences, conditions = [_finding(found)], found["conditions"]
    if found["differing"] is not None:
        what = "rhythm" if found["test"] == "rhythm" else "course"
        between = " and ".join(conditions) if len(conditions) == 2 else f"the {len(conditions)} conditions"
        sentences.append(f"The {what} of {counted(found['differing'], 'gene')} differs between {between}.")
    if len(conditions) == 2 and found["differing"] and (changes := found.get("changes")):
        counts = ", ".join(f"{changes[conditions[1]][kind]:,} {kind}" for kind in CHANGES[:3])
        sentences.append(f"In {conditions[1]}: {counts}.")
    if mislabelled := found["doubtful_times"]:
        sentences.append(f"Check the time given for {listing(mislabelled)}.")
    return " ".join(sentences)


def cautions_for(design: TimeDesign, samples: pd.DataFrame, summary: Mapping[str, Any]) -> list[str]:
    """Each is also a note."""
    cautions = []
    if mislabelled := summary["doubtful_times"]:
        which = [f"{at} ({samples.at[at, 'time']}, but like {samples.at[at, 'resembles']})" for at in mislabelled]
        cautions.append(
            f"Far closer to another time point than to its own replicates: {listing(which)}. One mislabelled sample "
            "can hide every gene, so correct its time or leave it out of the sheet."
        )
    if len(design.conditions) > 1 and summary["differing"] is None:
        cautions.append("The courses cannot be compared: that needs two times that the conditions share, in step.")
    alone = [name for at, name in enumerate(design.conditions) if len(set(design.subject[design.condition == at])) == 1]
    if alone and design.repeated:
        cautions.append(f"One subject stands for {listing(alone)}, so the findings may hold for that subject alone.")
    if summary["test"] == "f-test" and summary["poor_arrays"]:
        cautions.append("The F test takes a noisy array for a cycle, so its q-values cannot be trusted here.")
    if summary["estimated_fdr"] > 0.1:
        cautions.append(
            f"At {summary['cutoff']}, about {summary['estimated_fdr']:.0%} of the calls are expected to be wrong."
        )
    for caution in cautions:
        note(caution)
    return cautions
