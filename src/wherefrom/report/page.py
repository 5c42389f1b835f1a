"""The parts that a report is made of. All text is plain text: nothing here is read as HTML."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Plot:
    """A figure, drawn only when it is wanted. Its name is its file name and its key in `Result.plot`."""

    name: str
    plot: Callable[[], Figure]
    caption: str

    def figure(self) -> Figure:
        from wherefrom.plots.style import draw  # a report with no figure need not load matplotlib

        return draw(self.plot)

    def png(self) -> tuple[bytes, int]:
        """The image, and its width on the page in pixels."""
        from wherefrom.plots.style import as_png, screen_width

        figure = self.figure()
        return as_png(figure), screen_width(figure)

    def save(self, folder: Path, file_formats: Sequence[str]) -> None:
        from wherefrom.plots.style import save

        folder.mkdir(exist_ok=True)
        figure = self.figure()
        for file_format in file_formats:
            save(figure, folder / f"{self.name}.{file_format}", file_format)


@dataclass(frozen=True)
class Caution:
    """A paragraph that the reader must not miss."""

    text: str


@dataclass(frozen=True)
class Chart:
    """A drawing of a table's chosen row, made in the browser by `assets/charts/<kind>.js` from `data`."""

    kind: str
    data: Mapping[str, Any]


@dataclass(frozen=True)
class Table:
    """Sortable, and searchable when long. Put the best rows first: a very long table is cut to keep the page small."""

    frame: pd.DataFrame
    file: str | None = None  # the output file that holds all of it
    chart: Chart | None = None


Block = str | Caution | Plot | Table


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    """The frame adds the result's answer above, and its notes and provenance below."""

    title: str
    sections: Sequence[Section]
    methods: str  # a paragraph to paste into a paper
    cautions: Sequence[str] = ()  # shown right under the answer

    def blocks(self) -> list[Block]:
        return [block for section in self.sections for block in section.blocks]

    def plots(self) -> dict[str, Plot]:
        return {block.name: block for block in self.blocks() if isinstance(block, Plot)}
