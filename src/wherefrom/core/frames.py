"""Giving a DataFrame new labels without copying its values, which pandas 2 otherwise does."""

from collections.abc import Iterable

import pandas as pd


def relabelled(
    frame: pd.DataFrame, index: Iterable[object] | None = None, columns: Iterable[object] | None = None
) -> pd.DataFrame:
    view = frame.copy(deep=False)
    if index is not None:
        view.index = index
    if columns is not None:
        view.columns = columns
    return view
