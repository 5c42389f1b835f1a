"""Why a gene is not among the findings."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wherefrom.core.run import Run
from wherefrom.report.page import Section, Table

LEFT_OUT = "left_out"


def with_reasons(table: pd.DataFrame, reasons: Mapping[str, ArrayLike], otherwise: str) -> pd.DataFrame:
    """With "why not called" after the column `called`: the first reason that holds for each row that is not.

    `with_reasons(genes, {"q above 0.05": genes["q"] > 0.05}, "under 2-fold")`
    """
    holds = [np.asarray(flags, dtype=bool) for flags in (table["called"], *reasons.values())]
    why = np.array(["", *reasons, otherwise], dtype=object)[np.select(holds, range(len(holds)), -1)]
    table = table.copy(deep=False)
    table.insert(table.columns.get_loc("called") + 1, "why not called", pd.Categorical(why), allow_duplicates=True)
    return table


def left_out_section(run: Run) -> Section:
    rows = [(gene, reason) for reason, genes in run.left_out.items() for gene in genes]
    table = pd.DataFrame(rows, columns=["name", "reason"]).drop_duplicates()
    if run.symbols:
        table.insert(1, "symbol", [run.symbols.get(gene, "") for gene in table["name"].tolist()])
    text = "These were in the input, but were left out for the reason given. A search in a table above finds them too."
    return Section("Left out", [text, Table(table, name=LEFT_OUT, labels=["reason"])])
