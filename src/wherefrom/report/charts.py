"""Charts that draw a table's chosen row."""

from collections.abc import Mapping, Sequence

import numpy as np

from wherefrom.core.samples import natural_order
from wherefrom.core.types import Floats
from wherefrom.report.packing import packed_text
from wherefrom.report.page import Chart

_BUDGET_BYTES = 7_000_000  # more than any page has room for
_GAP = 255


def scatter_chart(
    values: Floats,
    *,
    samples: Sequence[str],
    x: Mapping[str, Sequence[float]],
    y_label: str,
    x_choice: Sequence[int] | None = None,
    x_ticks: Sequence[str] | None = None,
    groups: Sequence[str] | None = None,
    ordered_groups: bool = False,
    join_means: bool = False,
    rows: Sequence[str] | None = None,
) -> Chart:
    """`values` is table rows × samples, in the table's order; rows past the page's size budget get no chart.

    `x` maps an axis label to each sample's position. With several, the reader picks one, starting from the
    row's `x_choice`. `x_ticks` names the positions 0, 1, 2 and so on. `groups` colours the samples.
    `join_means` draws a line through the means at each position, one for each group if the groups share positions.
    With `rows`, the names of the rows of `values`, several tables can share the chart.
    """
    from wherefrom.plots.style import palette  # loads matplotlib

    values = values[: _BUDGET_BYTES // values.shape[1]]
    low = np.nan_to_num(np.fmin.reduce(values, axis=1))
    step = np.nan_to_num(np.fmax.reduce(values, axis=1) - low) / (_GAP - 1)
    # One byte per value is finer than the chart's pixels.
    levels = np.rint((values - low[:, None]) / np.where(step > 0, step, 1)[:, None])
    names = natural_order(groups or [])
    by_row = {
        "levels": np.nan_to_num(levels, nan=_GAP).astype(np.uint8),
        "ranges": np.column_stack([low, step]).astype("<f4"),
    }
    if x_choice is not None:
        by_row["xChoice"] = np.array(x_choice[: len(values)], "<i2")
    return Chart(
        "scatter",
        {
            "samples": list(samples),
            "x": [{"label": label, "values": [float(f"{v:.5g}") for v in places]} for label, places in x.items()],
            "xTicks": None if x_ticks is None else list(x_ticks),
            "yLabel": y_label,
            "groups": [names.index(group) for group in groups] if groups else None,
            "groupNames": names,
            "colours": list(palette(names or [""], ordered=ordered_groups).values()),
            "joinMeans": join_means,
        },
        None if rows is None else list(rows[: len(values)]),
        by_row,
    )


def text_chart(texts: Sequence[str]) -> Chart:
    """Preformatted text, such as an alignment, for each of the table's rows, or for as many of the first as given."""
    fitting = int(np.searchsorted(np.cumsum([len(text) for text in texts]), _BUDGET_BYTES, side="right"))
    return Chart("text", {"texts": packed_text(list(texts[:fitting]))})
