"""From a prepared study to the tables of its clusters."""

from dataclasses import dataclass, replace
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.errors import OptionError, counted
from wherefrom.core.run import left_out, note
from wherefrom.core.samples import name_key
from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.cycles.clustering.classes import broad_classes, unit_shapes
from wherefrom.cycles.clustering.clusters import USUAL_MOST_COMPONENTS, Clustering, ClusterOptions, cluster_courses
from wherefrom.cycles.clustering.mixture import denoise, memberships
from wherefrom.cycles.courses import Courses, summarize_courses
from wherefrom.cycles.design import TimeDesign, indicators, without_covariates
from wherefrom.cycles.study import TimeCourse

SURE = 0.9
EXAMPLES = 6
# A table this long, with no list of genes, is taken to be a whole transcriptome.
UNFILTERED_GENES = 2000
NO_FIT = "a course that fits no cluster"


@dataclass(frozen=True)
class ClusteredStudy:
    """`study` holds the clustered genes, and `modelled` their groups' means as they were clustered."""

    study: TimeCourse
    modelled: Floats
    tables: dict[str, pd.DataFrame]
    summary: dict[str, Any]


def _adjusted(study: TimeCourse) -> TimeCourse:
    """Less the covariates and each subject's own level. Between different subjects, a condition's level goes too."""
    design = study.design
    values = without_covariates(study.values, design.blocked)
    if design.blocked is not design and len(design.conditions) > 1 and not design.shared_start:
        courses, groups = summarize_courses(values, design.group), indicators(design.groups.condition)
        levels = courses.means @ groups / np.maximum((courses.replicates > 0) @ groups, 1)
        values = values - levels[:, design.condition] + courses.level_and_amplitude[0]
        note("Each subject is its own control, so the conditions were brought to one level and differ in shape alone.")
    return replace(study, values=values)


def _set_aside(study: TimeCourse, courses: Courses, *, standardize: bool, unfiltered: bool) -> pd.Series:
    """Why each gene cannot be clustered; '' if it can. A shape needs a change, and three time points if possible."""
    reason = pd.Series("", study.genes, dtype=object, name="reason")
    reason[~study.expressed & (unfiltered and len(study) >= UNFILTERED_GENES)] = "too little expression"
    if standardize:
        reason[~study.varying | ~courses.varying] = "no change over time"
    fewest = min(3, courses.means.shape[1]) if standardize else 1
    reason[(courses.replicates > 0).sum(axis=1) < fewest] = "too few values"
    usable = (reason == "").to_numpy()
    if unfiltered and standardize and (noisy := int(courses.noisy[usable].sum())) > usable.sum() / 3:
        note(f"{noisy:,} genes change little more than their replicates differ. cycle can pick those that do change.")
    return reason


def _explain_search(fit: Clustering, options: ClusterOptions) -> None:
    if options.k is not None and len(fit) < options.k:
        note(f"Only {len(fit)} of the {options.k} clusters asked for hold any gene.")
    largest = fit.selection.iloc[-1]
    at_limit = options.k_range or largest["k"] == USUAL_MOST_COMPONENTS
    if options.k is None and largest["fitted"] and len(fit.selection) > 1 and at_limit:
        note(f"BIC was still improving at {largest['k']} components, the most tried. --k-range can go higher.")


def _ordering_groups(design: TimeDesign) -> Integers:
    """The groups that decide peaks and classes, in order of time: the synchronous ones, if there are several."""
    groups = design.groups
    order = np.argsort(groups.time, kind="stable")
    return order[~groups.late[order]] if (~groups.late).sum() > 1 else order


def _overview(fit: Clustering, design: TimeDesign, classes: int | None) -> pd.DataFrame:
    order = _ordering_groups(design)
    centre, labels = fit.centre[:, order], np.array(design.group_labels, dtype=object)[order]
    columns = {
        "class": [ascii_uppercase[at] for at in broad_classes(centre, fit.weights, classes)],
        "peak": labels[centre.argmax(axis=1)],
        "trough": labels[centre.argmin(axis=1)],
        "components": np.bincount(fit.cluster_of[fit.cluster_of >= 0]),
    }
    return pd.DataFrame(columns, pd.RangeIndex(1, len(fit) + 1, name="cluster"))


def _assignments(probabilities: Floats, centres: Floats, overview: pd.DataFrame, courses: Courses) -> pd.DataFrame:
    best = probabilities.argmax(axis=1)
    without_gaps = np.where(courses.replicates > 0, courses.means, courses.level_and_amplitude[0])
    columns = {
        "cluster": best + 1,
        "probability": np.minimum(probabilities.max(axis=1), 1).round(7),
        "class": overview["class"].to_numpy()[best],
        "peak": overview["peak"].to_numpy()[best],
        "correlation": np.sum(unit_shapes(without_gaps) * unit_shapes(centres)[best], axis=1),
        "log2_range": np.nanmax(courses.observed, axis=1) - np.nanmin(courses.observed, axis=1),
    }
    return pd.DataFrame(columns)


def _with_members(overview: pd.DataFrame, clusters: pd.DataFrame) -> pd.DataFrame:
    """Add each cluster's size and examples: its sure members that change most, by symbol where there is one."""
    names = clusters.index.to_series()
    for column in [column for column in clusters if name_key(column) in ("symbol", "genesymbol", "genename")][:1]:
        names = clusters[column].where(clusters[column].astype(bool), names)
    ranked = clusters.assign(sure=clusters["probability"] >= SURE, example=names)
    members = ranked.sort_values(["sure", "log2_range"], ascending=False, kind="stable").groupby("cluster")
    return overview.assign(
        genes=members.size().reindex(overview.index, fill_value=0),
        mean_probability=members["probability"].mean(),
        mean_correlation=members["correlation"].mean(),
        examples=members["example"].agg(lambda column: ", ".join(map(str, column.unique()[:EXAMPLES]))),
    )


def _profiles(fit: Clustering, courses: Courses, member: Integers, design: TimeDesign) -> pd.DataFrame:
    """The model's parameters, beside the scatter of the members' means."""
    members, groups = pd.DataFrame(courses.observed).groupby(member), design.groups
    observed = {"sd": members.std(), "min": members.min(), "max": members.max()}
    columns = {
        "cluster": np.arange(1, len(fit) + 1)[:, None],
        **({"condition": groups.condition_labels} if len(design.conditions) > 1 else {}),
        "time": groups.time_labels,
        "mean": fit.centre,
        **{name: table.reindex(range(len(fit))).to_numpy() for name, table in observed.items()},
        "cluster_variance": fit.spread,
        "replicate_variance": fit.noise,
    }
    return pd.DataFrame({name: np.broadcast_to(cells, fit.centre.shape).ravel() for name, cells in columns.items()})


def cluster_study(
    study: TimeCourse, options: ClusterOptions, *, standardize: bool, classes: int | None, unfiltered: bool
) -> ClusteredStudy:
    """Cluster the conditions' courses side by side. `unfiltered` says that nobody has chosen the genes."""
    if classes is not None and not 1 <= classes <= len(ascii_uppercase):
        raise OptionError(f"The number of broad classes must be from 1 to {len(ascii_uppercase)}.")
    study, design = _adjusted(study), study.design
    given = summarize_courses(study.values, design.group)
    courses = given.standardized() if standardize else given
    reason = _set_aside(study, given, standardize=standardize, unfiltered=unfiltered)
    usable: Flags = (reason == "").to_numpy()
    fit = cluster_courses(courses.take(usable), options, _ordering_groups(design))
    _explain_search(fit, options)
    reason[usable & (fit.assign(courses) < 0)] = NO_FIT
    for text, count in reason[reason != ""].value_counts().items():
        note(f"Set aside {counted(count, 'gene')} with {text}; see unclustered.tsv.")
        left_out(study.genes[(reason == text).to_numpy()], str(text))

    usable = (reason == "").to_numpy()
    study, given, courses = study.take(usable), given.take(usable), courses.take(usable)
    shares = memberships(fit.mixture, courses)
    probabilities, denoised = fit.combine(shares), denoise(fit.mixture, courses, shares)
    overview = _overview(fit, design, classes)
    clusters = study.by_gene(_assignments(probabilities, fit.centre, overview, given))
    clusters = clusters.sort_values(["cluster", "probability", "gene"], ascending=[True, False, True])
    denoised = given.unstandardize(denoised) if standardize else denoised
    tables = {
        "clusters": clusters,
        "overview": _with_members(overview, clusters),
        "profiles": _profiles(fit, courses, probabilities.argmax(axis=1), design),
        "selection": fit.selection,
        "memberships": pd.DataFrame(probabilities, study.genes, overview.index.rename(None)).loc[clusters.index],
        "courses": pd.DataFrame(denoised, study.genes, design.group_labels).loc[clusters.index],
        "unclustered": reason[~usable].to_frame(),
    }
    summary = {
        "genes": len(study),
        "unassigned": int(np.sum(reason == NO_FIT)),
        "conditions": list(design.conditions),
        "k": len(fit),
        "k_chosen": options.k is None,
        "components": len(fit.mixture),
        "classes": overview["class"].nunique(),
        "share_sure": float(np.mean(clusters["probability"] >= SURE)),
        "method": options.method,
        "tails": fit.mixture.tails if options.method == "robust" else None,
        "standardized": standardize,
        "restarts": options.restarts,
    }
    return ClusteredStudy(study, courses.observed, tables, summary)
