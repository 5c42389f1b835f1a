"""What every public function returns: tables, provenance, figures and a report."""

from __future__ import annotations

import html
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, dataclass_transform

from wherefrom.core.errors import OptionError
from wherefrom.core.findings import Findings
from wherefrom.core.options import as_list, with_home
from wherefrom.core.output import staged_output
from wherefrom.core.tsv import write_tsv
from wherefrom.formats.files import PathLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from wherefrom.report.page import Page

FIGURE_FORMATS = ("pdf", "svg", "png")


@dataclass_transform(frozen_default=True, kw_only_default=True, eq_default=False)
class Result(Findings):
    """A finished analysis.

    A subclass is a frozen dataclass, each of whose DataFrame fields is written as `<field>.tsv`.
    It gives `answer` and `page`, and `files` if it writes anything else.
    """

    def __init_subclass__(cls) -> None:
        dataclass(cls, frozen=True, kw_only=True, repr=False, eq=False)

    @property
    def answer(self) -> str:
        """The finding, in a sentence or two."""
        raise NotImplementedError

    @property
    def notes(self) -> list[str]:
        """What was dropped, merged or inferred on the way."""
        return self.run.notes

    @property
    def cautions(self) -> list[str]:
        """The notes that bear on whether to trust the finding."""
        return self.run.cautions

    def page(self) -> Page:
        """The report's content. Import the report module in here: it loads matplotlib."""
        raise NotImplementedError

    def files(self) -> dict[str, Callable[[Path], object]]:
        """A writer for each other output file, by file name. One named like a table replaces that table's."""
        return {}

    def plot(self, name: str | None = None) -> Figure:
        """One of the report's figures, by name; the first by default."""
        plots = self.page().plots()
        if name not in plots and not (name is None and plots):
            raise OptionError(f"There is no figure named {name!r}. The figures are: {', '.join(plots) or 'none'}.")
        return plots[name or next(iter(plots))].figure()

    def write(
        self, folder: PathLike, *, report: bool = True, figures: Sequence[str] = (), index: str | None = None
    ) -> Path:
        """Write the tables, `run.json`, the report, and each figure in the given formats (pdf, svg, png).

        Either everything is written or nothing is. An earlier result of the same command is replaced.
        `index` is the relative path of a page of all results, for the report to link back to.
        """
        folder, formats = Path(with_home(folder)), as_list(figures)
        if not set(formats) <= set(FIGURE_FORMATS):
            raise OptionError(f"Figures can be saved as {', '.join(FIGURE_FORMATS)}.")
        writers = {f"{name}.tsv": partial(write_tsv, table) for name, table in self.tables().items()}
        with staged_output(folder, self.run.as_json(self.summary)) as staging:
            for name, writer in (writers | self.files()).items():
                (staging / name).parent.mkdir(parents=True, exist_ok=True)
                writer(staging / name)
            if report or formats:
                from wherefrom.report.render import render_page

                page = self.page()
                if report:
                    (staging / "report.html").write_text(render_page(page, self.answer, self.run, index), "utf-8")
                if formats:
                    from wherefrom.plots.style import save

                    for name, plot in page.plots().items():
                        save(plot.figure(), staging / "figures", name, formats)
        return folder

    def __repr__(self) -> str:
        tables = ", ".join(f"{name} ({len(table):,} rows)" for name, table in self.tables().items())
        return f"<{type(self).__name__}: {self.answer} Tables: {tables}.>"

    def _repr_html_(self) -> str:
        from wherefrom.report.render import render_page

        # A frame keeps the report's styles and scripts out of the notebook's own page.
        document = html.escape(render_page(self.page(), self.answer, self.run))
        size = "width:100%;height:700px;border:0"
        return f'<iframe srcdoc="{document}" sandbox="allow-scripts allow-downloads" style="{size}"></iframe>'
