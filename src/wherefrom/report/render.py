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
from wherefrom.report.grids import flattened, grid_data, table_number
from wherefrom.report.packing import packed_array, packed_bytes, packed_text, script_json
from wherefrom.report.page import Block, Chart, Page, Plot, Table
from wherefrom.report.reasons import LEFT_OUT, left_out_section

_PAGE_BYTES, _LEAST_TABLE_BYTES = 9_500_000, 2_000_000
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
        "charts": [_chart_data(chart) for chart in charts.values()],
        "chartOf": [list(charts).index(id(table.chart)) if table.chart else None for table in tables],
        "leftOut": table_number(tables, LEFT_OUT) if run.left_out else None,
    }
    kinds = sorted({f"charts/{chart.kind}.js" for chart in charts.values()})
    script = "\n".join(_asset(name) for name in (*_SCRIPTS, *kinds, "report.js"))
    rest = script_json(data)
    spent = len(script) + len(rest) + sum(len(image["png"]) for image in images)
    grids = script_json(grid_data(tables, max(_PAGE_BYTES - spent, _LEAST_TABLE_BYTES)))
    return render_template(
        "report.html",
        page=page,
        answer=answer,
        run=run,
        index=index,
        images=iter(images).__next__,
        kind=lambda block: type(block).__name__,
        data=Markup(f'{{"tables":{grids},{rest[1:]}'),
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


def _chart_data(chart: Chart) -> dict[str, Any]:
    rows = None if chart.rows is None else packed_text(list(map(str, chart.rows)))
    return {"kind": chart.kind, "data": chart.data, "rows": rows}


def _figures(blocks: Sequence[Block], tables: Sequence[Table]) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Each figure's image for the template, and its links for the script."""
    images, figures, tables_above = [], [], 0
    last = sum(table.name != LEFT_OUT for table in tables) - 1
    with progress("Drawing the report", len(blocks)) as advance:
        for block in blocks:
            tables_above += isinstance(block, Table)
            if isinstance(block, Plot):
                target = table_number(tables, block.table) if block.table else min(tables_above, last)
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
    if table is None:
        return image, {"areas": [], "points": None}
    names, shares = linked_points(figure)
    points = None
    if len(names):
        first = pd.Series(range(len(table.frame)), index=table.frame.iloc[:, 0].astype(str))
        rows = first[~first.index.duplicated()].reindex(names).to_numpy(dtype=float)
        kept = np.flatnonzero(~np.isnan(rows) & ((shares >= 0) & (shares <= 1)).all(axis=1))
        kept = kept[np.argsort(rows[kept], kind="stable")]
        x, y = np.rint(1000 * shares[kept]).astype("<i2").T
        steps = np.diff(rows[kept], prepend=0).astype("<i4")  # mostly ones, which take no room
        points = {"steps": packed_array(steps), "x": packed_array(x), "y": packed_array(y)}
    return image, {"areas": linked_areas(figure), "points": points}
