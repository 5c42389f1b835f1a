"""What `cycle` and `cluster` take from their inputs: the study, and the genes to test, recall or cluster."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.expression import Expression, ExpressionSource
from wherefrom.core.findings import outputs_of
from wherefrom.core.run import left_out, note
from wherefrom.core.types import Flags
from wherefrom.cycles.study import TimeCourse, averaged, prepare_study, testable
from wherefrom.enrichment.identifiers import loose_key
from wherefrom.formats.affymetrix.detection import read_detection
from wherefrom.formats.genes.gene_lists import called_rows
from wherefrom.formats.tables.columns import find_column
from wherefrom.formats.tables.table import TableSource, source_of
from wherefrom.inputs.gene_lists import GeneSource, id_table
from wherefrom.inputs.time_design import DesignOptions, time_design
from wherefrom.inputs.upstream_lists import find_upstream
from wherefrom.stats.copies import first_copies


def as_study(expression: Expression, sheet: pd.DataFrame, options: DesignOptions) -> TimeCourse:
    design, merged = time_design(sheet, options)
    study = prepare_study(expression, design, merged)
    single, labels = (design.replicates == 1) & (design.curve is None), np.array(design.group_labels, dtype=object)
    late = design.groups.late & options.tested
    if single.all():
        note("No time point has replicates, so noise cannot be told from true differences, or removed.")
    elif early := list(labels[single & ~late]):
        note(f"Only one sample at time {listing(early)}: it shapes each gene's course, but says nothing of its noise.")
    if alone := list(labels[single & late]):
        note(f"Only one sample at asynchronous time {listing(alone)}: with no replicate, it is not tested.")
    return study


def genes_to_test(study: TimeCourse, expression: ExpressionSource, detection: TableSource | None) -> TimeCourse:
    """The genes that can be tested. `expression` is their source, beside which detection calls may lie."""
    detected = None
    if detection is None and (made := outputs_of("summarize", expression)):
        detection = made.tables.get("detection")
    if detection is not None:
        calls = pd.DataFrame(read_detection(detection, study.genes, study.merged.index), columns=study.merged.index)
        detected = averaged(calls, study.merged)[study.samples].to_numpy() == 1
    study = testable(study, detected)
    # A copy passes for a replicate with no noise.
    originals = [study.samples[first] for first in first_copies(study.raw)]
    if copies := [f"{name} of {other}" for name, other in zip(study.samples, originals, strict=True) if name != other]:
        raise InputError(f"Some samples are exact copies ({listing(copies, 3)}). Leave the copies out of the sheet.")
    return study


def known_rows(known: TableSource | Iterable[str], measured_genes: pd.DataFrame, genes: pd.Index) -> list[list[int]]:
    """Each known gene's places among the tested `genes`. `measured_genes` is the annotation of all genes."""
    names = list(dict.fromkeys(id_table(known).iloc[:, 0]))
    measured, tested = rows_named(names, measured_genes), rows_named(names, measured_genes.loc[genes])
    if not tested:
        raise InputError(f"None of the known genes ({listing(names, 3)}) is among those tested ({listing(genes, 3)}).")
    if absent := [name for name in names if name not in measured]:
        note(f"Recall leaves out {counted(len(absent), 'known gene')} not in the table: {listing(absent)}.")
    if untested := [name for name in measured if name not in tested]:
        note(f"Recall leaves out {counted(len(untested), 'known gene')} not tested: {listing(untested)}.")
    return list(tested.values())


def chosen_genes(genes: GeneSource | None, study: TimeCourse) -> tuple[Flags, list[str]]:
    """The genes to cluster, and those that they were chosen from."""
    if genes is None:
        return np.ones(len(study), dtype=bool), list(study.genes)
    upstream = find_upstream(genes)
    table = upstream.calls() if upstream else id_table(genes)
    names, called = table.iloc[:, 0].unique().tolist(), called_rows(table)
    background = list(study.genes) if upstream is None else upstream.tested().iloc[:, 0].tolist()
    if called is not None:
        names, background = table.iloc[:, 0][called].unique().tolist(), names
        note(f"Took the {counted(len(names), 'called gene')} of the {len(background):,} in {source_of(table)}.")
    elif not (upstream or find_column(table, "called")) and find_column(table, "q", "p"):
        note(f"{source_of(table)} has no column named called, so all its genes were taken, whatever their p or q.")
    if not names:
        raise InputError(f"No gene is called in {source_of(table)}, so there is nothing to cluster.")
    rows = rows_named(names, study.annotation)
    if not rows:
        raise InputError(
            f"None of the genes ({listing(names, 3)}) is in the expression table ({listing(study.genes, 3)})."
        )
    if absent := [name for name in names if name not in rows]:
        note(f"Left out {counted(len(absent), 'listed gene')} not in the expression table: {listing(absent)}.")
        left_out(absent, "not in the expression table")
    chosen = np.isin(np.arange(len(study)), np.concatenate(list(rows.values())))
    left_out(study.genes[~chosen], "not among the genes given to cluster")
    return chosen, background


def rows_named(names: Sequence[str], annotation: pd.DataFrame) -> dict[str, list[int]]:
    """The rows that each name stands for, by id or else, in any letter case, by id or a text column such as symbol."""
    exact = {gene: row for row, gene in enumerate(annotation.index)}
    loose: dict[str, list[int]] = defaultdict(list)
    if not all(name in exact for name in names):
        for column in (annotation.index, *(values for _, values in annotation.items())):
            for row, cell in enumerate(column):
                for part in str(cell).split("///"):
                    loose[loose_key(part.strip())].append(row)
    found = {name: [exact[name]] if name in exact else loose.get(loose_key(name), []) for name in names}
    return {name: rows for name, rows in found.items() if rows}
