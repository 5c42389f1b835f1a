"""What the reports of `cycle` and `cluster` share."""

import pandas as pd

from wherefrom.cycles.study import Study
from wherefrom.report.charts import scatter_chart
from wherefrom.report.page import Table


def replicates_table(study: Study, genes: pd.DataFrame, file: str) -> Table:
    """A table of genes that plots the replicates of the chosen one."""
    design = study.design
    chart = scatter_chart(
        study.values[study.genes.get_indexer(genes.index)],
        samples=list(study.samples),
        x={"Time": design.time.tolist()},
        x_ticks=design.labels,
        y_label=study.scale_label,
        groups=["asynchronous" if late else "synchronous" for late in design.late] if design.late.any() else None,
        join_means=True,
    )
    return Table(genes, file, chart)


def transform_sentence(study: Study) -> str:
    if study.transform is None:
        return "Log2 values were analysed with no further transform."
    return f"The variance was stabilised with {study.transform}."
