"""The chart that plots a table's chosen row, one point per sample."""

import base64
from collections.abc import Mapping, Sequence

import numpy as np

from wherefrom.core.samples import natural_order
from wherefrom.core.types import Floats
from wherefrom.plots.style import colours
from wherefrom.report.page import Chart

_BUDGET_BYTES = 3_500_000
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
) -> Chart:
    """`values` is table rows × samples, in the table's order; rows past the page's size budget get no chart.

    `x` maps an axis label to each sample's position. With several, the reader picks one, starting from the
    row's `x_choice`. `x_ticks` names the positions 0, 1, 2 and so on. `groups` colours the samples.
    """
    values = values[: _BUDGET_BYTES // (4 * values.shape[1] // 3 + 16)]
    low = np.nan_to_num(np.fmin.reduce(values, axis=1))
    step = np.nan_to_num(np.fmax.reduce(values, axis=1) - low) / (_GAP - 1)
    # One byte per value is finer than the chart's pixels.
    levels = np.rint((values - low[:, None]) / np.where(step > 0, step, 1)[:, None])
    names = natural_order(groups or [])
    return Chart(
        "scatter",
        {
            "levels": _packed(np.nan_to_num(levels, nan=_GAP).astype(np.uint8).tobytes()),
            "ranges": _packed(np.column_stack([low, step]).astype("<f4").tobytes()),
            "samples": list(samples),
            "x": [{"label": label, "values": [float(f"{v:.5g}") for v in places]} for label, places in x.items()],
            "xChoice": None if x_choice is None else [int(choice) for choice in x_choice[: len(values)]],
            "xTicks": None if x_ticks is None else list(x_ticks),
            "yLabel": y_label,
            "groups": [names.index(group) for group in groups] if groups else None,
            "groupNames": names,
            "colours": colours(max(len(names), 1), ordered=ordered_groups),
            "joinMeans": join_means,
        },
    )


def _packed(content: bytes) -> str:
    return base64.b64encode(content).decode("ascii")
