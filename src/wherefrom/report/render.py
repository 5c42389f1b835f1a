"""Turning a page into one HTML file that needs no network."""

import base64
import json
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from markupsafe import Markup

from wherefrom.core.progress import progress
from wherefrom.core.run import Run
from wherefrom.core.types import Floats
from wherefrom.core.version import VERSION
from wherefrom.report.page import Block, Caution, Page, Plot, Table

_TABLE_BUDGET_BYTES = 4_000_000
_ASSETS = files("wherefrom.report") / "assets"


def write_page(page: Page, answer: str, run: Run, folder: Path, *, report: bool, figure_formats: Sequence[str]) -> None:
    if report:
        (folder / "report.html").write_text(render_page(page, answer, run), encoding="utf-8")
    if figure_formats:
        for plot in page.plots().values():
            plot.save(folder / "figures", figure_formats)


def render_page(page: Page, answer: str, run: Run) -> str:
    tables = [block for block in page.blocks() if isinstance(block, Table)]
    cells = sum(table.frame.size for table in tables) or 1
    with progress("Drawing the report", len(page.blocks())) as advance:

        def prepared(block: Block) -> dict[str, Any]:
            share = max(block.frame.size / cells, 0.02) if isinstance(block, Table) else 0
            ready = _prepare(block, int(share * _TABLE_BUDGET_BYTES))
            advance(1)
            return ready

        sections = [(section.title, [prepared(block) for block in section.blocks]) for section in page.sections]
    charts = sorted({f"charts/{table.chart.kind}.js" for table in tables if table.chart})
    script = "\n".join(_asset(name) for name in ("report.js", *charts))
    return render_template("report.html", page=page, sections=sections, answer=answer, run=run, script=Markup(script))


def render_template(name: str, **content: Any) -> str:
    """Fill one of the HTML files in `assets`, escaping everything that is not `Markup`."""
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.from_string(_asset(name)).render(style=Markup(_asset("report.css")), version=VERSION, **content)


def _asset(name: str) -> str:
    return _ASSETS.joinpath(name).read_text(encoding="utf-8")


def _prepare(block: Block, budget: int) -> dict[str, Any]:
    if isinstance(block, Plot):
        image, width = block.png()
        return {"kind": "plot", "plot": block, "image": base64.b64encode(image).decode("ascii"), "width": width}
    if isinstance(block, Table):
        return {"kind": "table", "data": _table_json(block, budget)}
    return {"kind": "caution", "text": block.text} if isinstance(block, Caution) else {"kind": "text", "text": block}


def _table_json(table: Table, budget: int) -> Markup:
    frame = table.frame
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    trial = frame.iloc[:: len(frame) // 500 + 1]
    row_bytes = len(_json([_cells(column) for _, column in trial.items()])) / max(len(trial), 1)
    shown = frame.head(max(int(budget / row_bytes), 100))
    data = {
        "names": [str(name) for name in frame.columns],
        "columns": [_cells(column) for _, column in shown.items()],
        "numeric": [dtype.kind in "fiu" for dtype in frame.dtypes],
        "total": len(frame),
        "file": table.file,
        "chart": table.chart and {"kind": table.chart.kind, "data": table.chart.data},
    }
    return Markup(_json(data))


def _json(data: object) -> str:
    """JSON that cannot end its script element, whatever text it holds."""
    return json.dumps(data, separators=(",", ":"), ensure_ascii=False, allow_nan=False).replace("<", "\\u003c")


def _cells(column: pd.Series) -> list[Any]:
    kind = column.dtype.kind
    if kind == "f":
        return _rounded(column.to_numpy(dtype=float, na_value=np.nan))
    pairs = zip(column.tolist(), column.isna().tolist(), strict=True)
    if kind == "b":
        return ["" if gap else "yes" if value else "no" for value, gap in pairs]
    return [None if gap else value if kind in "iu" else str(value) for value, gap in pairs]


def _rounded(values: Floats) -> list[Any]:
    """To three significant digits, but never coarser than a whole number."""
    finite = np.isfinite(values)
    sizes = np.where(finite & (values != 0), np.abs(values), 1)
    scale = 10.0 ** np.clip(2 - np.floor(np.log10(sizes)), 0, 308)
    return list(np.where(finite, (np.rint(values * scale) / scale).astype(object), np.array(None)).tolist())
