"""Why a gene is not among the findings."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wherefrom.core.run import Run
from wherefrom.report.page import Section, Table

LEFT_OUT = "left_out"


def why_not_called(called: ArrayLike, reasons: Mapping[str, ArrayLike], otherwise: str) -> pd.Categorical:
    """A column for a table: empty where a row is called, else the first reason that holds for it.

    `why_not_called(genes["called"], {"q above 0.05": genes["q"] > 0.05}, "under 2-fold")`
    """
    holds = [np.asarray(flags, dtype=bool) for flags in (called, *reasons.values())]
    return pd.Categorical(np.array(["", *reasons, otherwise], dtype=object)[np.select(holds, range(len(holds)), -1)])


def left_out_section(run: Run) -> Section:
    rows = [(gene, reason) for reason, genes in run.left_out.items() for gene in genes]
    table = pd.DataFrame(rows, columns=["name", "reason"]).drop_duplicates()
    if run.symbols:
        table.insert(1, "symbol", [run.symbols.get(gene, "") for gene in table["name"].tolist()])
    text = "These were in the input, but were left out for the reason given. A search in a table above finds them too."
    return Section("Left out", [text, Table(table, name=LEFT_OUT, labels=["reason"])])
