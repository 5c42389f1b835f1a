"""What the reports of `cycle` and `cluster` share."""

import pandas as pd

from wherefrom.cycles.design import PERIODS
from wherefrom.cycles.study import TimeCourse
from wherefrom.report.charts import scatter_chart
from wherefrom.report.page import Chart


def replicates_chart(study: TimeCourse, genes: pd.Index) -> Chart:
    """Plots the replicates of the gene chosen in a table. The first of `genes` are the surest to get a plot."""
    design = study.design
    periods = [PERIODS[int(late)] for late in design.late] if design.late.any() else None
    return scatter_chart(
        study.values[study.genes.get_indexer(genes)],
        samples=list(study.samples),
        x={"Time": (design.time if design.place is None else design.place).tolist()},
        x_ticks=design.labels if design.place is None else None,
        y_label=study.scale_label,
        groups=design.condition_labels if len(design.conditions) > 1 else periods,
        join_means=True,
        rows=list(genes),
    )


def transform_sentence(study: TimeCourse) -> str:
    if study.transform is None:
        return "Log2 values were analysed with no further transform."
    return f"The variance was stabilised with {study.transform}."
