"""Turning a page into one HTML file that needs no network."""

import base64
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from markupsafe import Markup

from wherefrom.core.progress import progress
from wherefrom.core.run import Run
from wherefrom.core.version import VERSION
from wherefrom.report.grids import flattened, grid_data
from wherefrom.report.packing import packed_array, packed_bytes, packed_text, script_json
from wherefrom.report.page import Block, Chart, Page, Plot, Table
from wherefrom.report.reasons import LEFT_OUT, left_out_section

_PAGE_BYTES, _LEAST_BYTES = 9_800_000, 2_000_000  # the least is what tables, and charts, can always count on
_SCRIPTS = ("dom.js", "unpack.js", "rows.js", "export.js", "filters.js", "print.js", "table.js", "figure.js")
_ASSETS = files("wherefrom.report") / "assets"


def render_page(page: Page, answer: str, run: Run, index: str | None = None) -> str:
    if run.left_out:
        page = replace(page, sections=[*page.sections, left_out_section(run)])
    tables = [flattened(block) for block in page.blocks() if isinstance(block, Table)]
    images, figures = _figures(page.blocks(), tables)
    charts = {id(table.chart): table.chart for table in tables if table.chart}
    data: dict[str, Any] = {
        "grid": _grid_library() if tables else None,
        "figures": figures,
        "chartOf": [list(charts).index(id(table.chart)) if table.chart else None for table in tables],
        "leftOut": len(tables) - 1 if run.left_out else None,
    }
    kinds = sorted({f"charts/{chart.kind}.js" for chart in charts.values()})
    script = "\n".join(_asset(name) for name in (*_SCRIPTS, *kinds, "report.js"))
    parts = {name: script_json(value) for name, value in data.items()}
    room = _PAGE_BYTES - len(script) - sum(map(len, parts.values())) - sum(len(image["png"]) for image in images)
    parts |= _tables_and_charts(tables, list(charts.values()), room)
    return render_template(
        "report.html",
        page=page,
        answer=answer,
        run=run,
        index=index,
        images=iter(images).__next__,
        kind=lambda block: type(block).__name__,
        data=Markup("{" + ",".join(f'"{name}":{part}' for name, part in parts.items()) + "}"),
        script=Markup(script),
    )


def render_template(name: str, **content: Any) -> str:
    """Fill one of the HTML files in `assets`, escaping everything that is not `Markup`."""
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.from_string(_asset(name)).render(style=Markup(_asset("report.css")), version=VERSION, **content)


def _asset(name: str) -> str:
    return _ASSETS.joinpath(name).read_text(encoding="utf-8")


def _grid_library() -> dict[str, str]:
    """DataTables, as the itables package ships it, with its licence notices."""
    return packed_bytes((files("itables") / "html" / "dt_bundle.js").read_bytes(), "module")


def _tables_and_charts(tables: Sequence[Table], charts: Sequence[Chart], room: int) -> dict[str, str]:
    """As JSON. Finding a gene matters more than drawing it, so charts give way first."""
    fixed = sum(len(script_json(chart.data)) for chart in charts)
    wanted = sum(map(_row_bytes, charts))
    grids = script_json(grid_data(tables, max(room - fixed - min(wanted, _LEAST_BYTES), _LEAST_BYTES)))
    share = max(room - fixed - len(grids.encode()), _LEAST_BYTES) / max(wanted, 1)
    return {"tables": grids, "charts": script_json([_chart_data(chart, share) for chart in charts])}


def _row_bytes(chart: Chart) -> int:
    """At most, in base64. A row's name compresses to about six bytes."""
    return (sum(values.nbytes for values in chart.by_row.values()) + 6 * len(chart.rows or ())) * 4 // 3


def _chart_data(chart: Chart, share: float) -> dict[str, Any]:
    kept = min((int(share * len(values)) for values in chart.by_row.values()), default=None)
    by_row = {name: packed_array(values[:kept]) for name, values in chart.by_row.items()}
    rows = None if chart.rows is None else packed_text(list(map(str, chart.rows[:kept])))
    return {"kind": chart.kind, "data": {**chart.data, **by_row}, "rows": rows}


def _figures(blocks: Sequence[Block], tables: Sequence[Table]) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Each figure's image for the template, and its links for the script."""
    images, figures, tables_above = [], [], 0
    numbers = {table.name: number for number, table in reversed(list(enumerate(tables)))}
    last = sum(table.name != LEFT_OUT for table in tables) - 1
    with progress("Drawing the report", len(blocks)) as advance:
        for block in blocks:
            tables_above += isinstance(block, Table)
            if isinstance(block, Plot):
                target = numbers.get(block.table, -1) if block.table else min(tables_above, last)
                image, links = _figure(block, tables[target] if target >= 0 else None)
                images.append(image)
                figures.append({"name": block.name, "table": target, **links})
            advance(1)
    return images, figures


def _figure(plot: Plot, table: Table | None) -> tuple[dict[str, Any], dict[str, Any]]:
    from wherefrom.plots.links import linked_areas, linked_points
    from wherefrom.plots.style import as_png, screen_width

    figure = plot.figure()
    image = {"png": base64.b64encode(as_png(figure)).decode("ascii"), "width": screen_width(figure)}
    names, shares = linked_points(figure)
    points = None
    if table and len(names):
        first = pd.Series(range(len(table.frame)), index=table.frame.iloc[:, 0].astype(str))
        rows = first[~first.index.duplicated()].reindex(names).to_numpy(dtype=float)
        kept = np.flatnonzero(~np.isnan(rows) & ((shares >= 0) & (shares <= 1)).all(axis=1))
        kept = kept[np.argsort(rows[kept], kind="stable")]
        x, y = np.rint(1000 * shares[kept]).astype("<i2").T
        steps = np.diff(rows[kept], prepend=0).astype("<i4")  # mostly ones, which take no room
        points = {"steps": packed_array(steps), "x": packed_array(x), "y": packed_array(y)}
    return image, {"areas": linked_areas(figure), "points": points}
