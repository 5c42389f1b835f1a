"""What was found, as labelled tables, figures for the record, and sentences."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.errors import counted, listing
from wherefrom.core.run import note
from wherefrom.cycles.calls import Cutoff
from wherefrom.cycles.detection.analysis import RHYTHM_TEST, TIME_TEST, Detection
from wherefrom.cycles.rhythms.cosinor import CHANGES


def gene_tables(found: Detection) -> tuple[pd.DataFrame, pd.DataFrame | None, pd.DataFrame | None]:
    """The genes, their differences and their rhythms, by gene id and best first."""
    study, differences, rhythms = found.study, found.differences, None
    order = np.lexsort([found.genes[name] for name in ("p_course", "p") if name in found.genes])
    if found.rhythms:
        rows = order[:, None] + len(study) * np.arange(len(found.rhythms))
        rhythms = pd.concat([study.by_gene(table) for table in found.rhythms]).take(rows.ravel())
        described = [name for name in study.annotation if name in rhythms and name not in found.rhythms[-1]]
        rhythms = rhythms[[*found.rhythms[-1], *described]]
    if differences is not None:
        changes = [table["change"] for table in found.rhythms[1:]]
        if len(changes) > 1:
            named = [f"{name}: " + change for name, change in zip(study.design.conditions[1:], changes, strict=True)]
            changes = [named[0].str.cat(named[1:], sep="; ")]
        differences = study.by_gene(differences.assign(change=changes[0]) if changes else differences)
        differences = differences.sort_values("p", kind="stable")
    return study.by_gene(found.genes).take(order), differences, rhythms


def summary_of(found: Detection, cutoff: Cutoff) -> dict[str, Any]:
    study, called, design = found.study, found.genes["called"], found.study.design
    summary = {
        "test": found.test,
        "tested": len(called),
        "called": int(called.sum()),
        "cutoff": str(cutoff),
        "estimated_fdr": found.genes["q"][called].max(),
        "transform": vars(study.transform) if study.transform else None,
        "poor_arrays": list(found.samples.index[found.samples["poor"]]),
        "doubtful_times": list(found.samples.index[found.samples["resembles"] != ""]),
        "conditions": list(design.conditions),
        "subjects": len(np.unique(design.subject)) if design.repeated else None,
        "differing": None if found.differences is None else int(found.differences["called"].sum()),
    }
    if found.rhythms:
        tables = dict(zip(design.conditions, found.rhythms, strict=True))
        summary["cycle_length"] = design.cycle_length
        summary["rhythmic"] = {name: int(table["called"].sum()) for name, table in tables.items()}
        summary["changes"] = {
            name: table["change"].value_counts().reindex(CHANGES, fill_value=0).to_dict()
            for name, table in list(tables.items())[1:]
        }
    return summary | found.details


def _finding(found: Mapping[str, Any]) -> str:
    share, cutoff = f"{found['called']:,} of {counted(found['tested'], 'gene')}", found["cutoff"]
    where = " in at least one condition" if len(found["conditions"]) > 1 else ""
    if found["test"] == RHYTHM_TEST:
        return f"{share} have a rhythm of length {found['cycle_length']:g}{where} ({cutoff})."
    if found["test"] == TIME_TEST:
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
        what = "rhythm" if found["test"] == RHYTHM_TEST else "course"
        between = " and ".join(conditions) if len(conditions) == 2 else f"the {len(conditions)} conditions"
        sentences.append(f"The {what} of {counted(found['differing'], 'gene')} differs between {between}.")
    if len(conditions) == 2 and found["differing"] and (changes := found.get("changes")):
        counts = ", ".join(f"{changes[conditions[1]][kind]:,} {kind}" for kind in CHANGES[:3])
        sentences.append(f"In {conditions[1]}: {counts}.")
    if mislabelled := found["doubtful_times"]:
        sentences.append(f"Check the time given for {listing(mislabelled)}.")
    return " ".join(sentences)


def cautions_for(found: Detection, summary: Mapping[str, Any]) -> list[str]:
    """What the reader must not miss. Each is also a note."""
    cautions, samples, design = [], found.samples, found.study.design
    if mislabelled := summary["doubtful_times"]:
        which = [f"{at} ({samples.at[at, 'time']}, but like {samples.at[at, 'resembles']})" for at in mislabelled]
        cautions.append(
            f"Far closer to another time point than to its own replicates: {listing(which)}. One mislabelled sample "
            "can hide every gene, so correct its time or leave it out of the sheet."
        )
    if len(design.conditions) > 1 and found.differences is None:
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
