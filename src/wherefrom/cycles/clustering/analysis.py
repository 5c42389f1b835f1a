"""From a prepared study to the tables of its clusters."""

from dataclasses import replace
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.errors import OptionError, counted
from wherefrom.core.run import left_out, note
from wherefrom.core.samples import name_key
from wherefrom.core.types import Floats, Integers
from wherefrom.cycles.clustering.clusters import Clustering, ClusterOptions, cluster_courses
from wherefrom.cycles.courses import Courses, summarize_courses, unit_shapes
from wherefrom.cycles.design import TimeDesign, indicators, without_covariates
from wherefrom.cycles.study import TimeCourse

SURE, EXAMPLES = 0.9, 6
# A table this long, with no list of genes, is taken to be a whole transcriptome.
UNFILTERED_GENES = 2000
# Without a number of classes, clusters are joined while they correlate this well, and down to this many at most.
ALIKE, MOST_CLASSES = 0.4, 6
NO_FIT = "a course that fits no cluster"


def broad_classes(centres: Floats, weights: Floats, count: int | None = None) -> Integers:
    """Average linkage on the correlation of mean courses, weighted by cluster size. Numbered by their first cluster."""
    shapes, first_cluster = unit_shapes(centres), np.arange(len(centres))
    while len(names := np.unique(first_cluster)) > (count or 1):
        members = (first_cluster == names[:, None]) * weights
        mean_shapes = members @ shapes / members.sum(axis=1, keepdims=True)
        alike = np.where(np.tri(len(names), dtype=bool), -np.inf, mean_shapes @ mean_shapes.T)
        if count is None and len(names) <= MOST_CLASSES and alike.max() < ALIKE:
            break
        one, other = np.unravel_index(alike.argmax(), alike.shape)
        first_cluster[first_cluster == names[other]] = names[one]
    return np.unique(first_cluster, return_inverse=True)[1]


def _adjusted(study: TimeCourse) -> TimeCourse:
    """Less the covariates and each subject's own level. Between different subjects, a condition's level goes too."""
    design = study.design
    values = without_covariates(study.values, design.blocked)
    if design.blocked is not design and len(design.conditions) > 1 and not design.shared_start:
        courses, groups = summarize_courses(values, design.group), indicators(design.groups.condition)
        levels = courses.means @ groups / np.maximum(courses.seen @ groups, 1)
        values = values - levels[:, design.condition] + courses.level
        note("Each subject is its own control, so the conditions were brought to one level and differ in shape alone.")
    return replace(study, values=values)


def _set_aside(study: TimeCourse, courses: Courses, *, standardize: bool, unfiltered: bool) -> pd.Series:
    """Why each gene cannot be clustered; '' if it can. A shape needs a change, and three time points if possible."""
    reason, amplitude = pd.Series("", study.genes, dtype=object, name="reason"), courses.amplitude.ravel()
    reason[~study.expressed & (unfiltered and len(study) >= UNFILTERED_GENES)] = "too little expression"
    if standardize:
        reason[~study.varying | (amplitude == 0)] = "no change over time"
    reason[courses.seen.sum(axis=1) < (min(3, courses.means.shape[1]) if standardize else 1)] = "too few values"
    noisy = (amplitude**2 < 2 * courses.noise / np.maximum(courses.replicates.mean(axis=1), 1))[reason == ""]
    if unfiltered and standardize and noisy.sum() > len(noisy) / 3:
        count = noisy.sum()
        note(f"{count:,} genes change little more than their replicates differ. cycle can pick those that do change.")
    return reason


def _tables(
    study: TimeCourse, courses: Courses, fit: Clustering, times: Integers, classes: int | None
) -> dict[str, Any]:
    design, numbers = study.design, pd.RangeIndex(1, len(fit) + 1, name="cluster")
    probabilities, centre = fit.probabilities(courses), fit.parameters()[0]
    best, labels = probabilities.argmax(axis=1), np.array(design.group_labels, dtype=object)[times]
    letters = np.array(list(ascii_uppercase))[broad_classes(centre[:, times], fit.weights, classes)]
    peaks, shapes = labels[centre[:, times].argmax(axis=1)], np.where(courses.seen, courses.means, courses.level)
    by_gene = {
        "cluster": best + 1,
        "probability": np.minimum(probabilities.max(axis=1), 1).round(7),
        "class": letters[best],
        "peak": peaks[best],
        "correlation": np.sum(unit_shapes(shapes) * unit_shapes(centre)[best], axis=1),
        "log2_range": np.nanmax(courses.observed, axis=1) - np.nanmin(courses.observed, axis=1),
    }
    clusters = study.by_gene(pd.DataFrame(by_gene))
    clusters = clusters.sort_values(["cluster", "probability", "gene"], ascending=[True, False, True])
    by_cluster = {
        "class": letters,
        "peak": peaks,
        "trough": labels[centre[:, times].argmin(axis=1)],
        "components": np.count_nonzero(fit.members, axis=0),
        "genes": np.bincount(best, minlength=len(fit)),
        **clusters.groupby("cluster")[["probability", "correlation"]].mean().add_prefix("mean_"),
        "examples": _examples(clusters),
    }
    return {
        "clusters": clusters,
        "overview": pd.DataFrame(by_cluster, numbers),
        "profiles": _profiles(fit, fit.options.modelled(courses), best, design),
        "selection": fit.selection,
        "memberships": pd.DataFrame(probabilities, study.genes, numbers.rename(None)).loc[clusters.index],
        "courses": pd.DataFrame(fit.denoised(courses), study.genes, design.group_labels).loc[clusters.index],
    }


def _examples(clusters: pd.DataFrame) -> pd.Series:
    """Each cluster's sure members that change most, by symbol where there is one."""
    names = clusters.index.to_series()
    for column in [column for column in clusters if name_key(column) in ("symbol", "genesymbol", "genename")][:1]:
        names = clusters[column].where(clusters[column].astype(bool), names)
    ranked = clusters.assign(sure=clusters["probability"] >= SURE, example=names)
    members = ranked.sort_values(["sure", "log2_range"], ascending=False, kind="stable").groupby("cluster")
    return members["example"].agg(lambda column: ", ".join(map(str, column.unique()[:EXAMPLES])))


def _profiles(fit: Clustering, courses: Courses, member: Integers, design: TimeDesign) -> pd.DataFrame:
    """The model's parameters, beside the scatter of the members' means."""
    members, (centre, spread, noise) = pd.DataFrame(courses.observed).groupby(member), fit.parameters()
    observed = {"sd": members.std(), "min": members.min(), "max": members.max()}
    columns = {
        "cluster": np.arange(1, len(fit) + 1)[:, None],
        **({"condition": design.groups.condition_labels} if len(design.conditions) > 1 else {}),
        "time": design.groups.time_labels,
        "mean": centre,
        **{name: table.reindex(range(len(fit))).to_numpy() for name, table in observed.items()},
        "cluster_variance": spread,
        "replicate_variance": noise,
    }
    return pd.DataFrame({name: np.broadcast_to(cells, centre.shape).ravel() for name, cells in columns.items()})


def cluster_study(
    study: TimeCourse, options: ClusterOptions, *, classes: int | None, unfiltered: bool
) -> tuple[TimeCourse, dict[str, pd.DataFrame], dict[str, Any]]:
    """The clustered genes, the tables and the summary. `unfiltered` says that nobody has chosen the genes."""
    if classes is not None and not 1 <= classes <= len(ascii_uppercase):
        raise OptionError(f"The number of broad classes must be from 1 to {len(ascii_uppercase)}.")
    study, groups = _adjusted(study), study.design.groups
    courses = summarize_courses(study.values, study.design.group)
    # The synchronous time points decide peaks and classes, if there are several.
    times = np.argsort(groups.time, kind="stable")
    times = times[~groups.late[times]] if (~groups.late).sum() > 1 else times
    reason = _set_aside(study, courses, standardize=options.standardize, unfiltered=unfiltered)
    fit = cluster_courses(courses.take((reason == "").to_numpy()), options, times, validate=True)
    reason[(reason == "") & (fit.assign(courses) < 0)] = NO_FIT
    usable = (reason == "").to_numpy()
    for text, genes in reason[~usable].groupby(reason):
        note(f"Set aside {counted(len(genes), 'gene')} with {text}; see unclustered.tsv.")
        left_out(genes.index, str(text))
    study = study.take(usable)
    tables = _tables(study, courses.take(usable), fit, times, classes) | {"unclustered": reason[~usable].to_frame()}
    summary = {
        "genes": len(study),
        "unassigned": int(np.sum(reason == NO_FIT)),
        "conditions": list(groups.conditions),
        "k": len(fit),
        "k_chosen": options.k is None,
        "components": len(fit.mixture),
        "classes": tables["overview"]["class"].nunique(),
        "share_sure": float(np.mean(tables["clusters"]["probability"] >= SURE)),
        "method": options.method,
        "tails": fit.mixture.tails if options.method == "robust" else None,
        "standardized": options.standardize,
        "restarts": options.restarts,
    }
    return study, tables, summary
