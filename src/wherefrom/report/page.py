"""The parts that a report is made of. All text is plain text: nothing here is read as HTML."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from wherefrom.plots.style import draw


@dataclass(frozen=True)
class Plot:
    """A figure, drawn only when it is wanted. Its name is its file name and its key in `Result.plot`."""

    name: str
    plot: Callable[[], Figure]
    caption: str

    def figure(self) -> Figure:
        return draw(self.plot)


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
