"""The parts that a report is made of. All text is plain text: nothing here is read as HTML."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVarTuple

import pandas as pd
from numpy.typing import NDArray

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Tables = Mapping[str, pd.DataFrame]  # a result's, by name
Facts = Mapping[str, Any]  # its summary, or its options
_Ts = TypeVarTuple("_Ts")


@dataclass(frozen=True)
class Plot:
    """A figure, drawn only when it is wanted. Its name is its file name and its key in `Result.plot`.

    What the plotting function marks with `plots.links` can be hovered and clicked. It acts on the table named
    `table`, or else on the next table of the page, or on the last.
    """

    name: str
    plot: Callable[[], Figure]
    caption: str
    table: str | None = None

    def figure(self) -> Figure:
        from wherefrom.plots.style import draw  # a report with no figure need not load matplotlib

        return draw(self.plot)


@dataclass(frozen=True)
class Caution:
    """A paragraph that the reader must not miss."""

    text: str


@dataclass(frozen=True)
class Measure:
    """A number that may alarm, with what is good: `Measure("Concordance", "r = 0.62", "Above 0.8 is good.")`."""

    label: str
    value: str
    good: str


@dataclass(frozen=True)
class Chart:
    """A drawing of a table's chosen row, made in the browser by `assets/charts/<kind>.js` from `data`.

    Its rows are the table's, in order. If it names its `rows`, they are matched to the table's first column instead,
    and tables in any order can share it: the page then holds it once.
    """

    kind: str
    data: Mapping[str, Any]
    rows: Sequence[str] | None = None
    by_row: Mapping[str, NDArray[Any]] = field(default_factory=dict)  # joins `data`, cut to the rows that fit the page


@dataclass(frozen=True)
class Link:
    """Makes the cells of one column into buttons that filter another table.

    `Link("genes", "high", on="concordant")` in a table of populations: a click on a count under concordant leaves
    the rows of the table named genes that have this population under high.
    """

    table: str  # the other table's name
    column: str  # its column to filter, by the value in this table's first
    on: str | None = None  # the column of buttons; the first by default
    within: Sequence[str] = ()  # columns of both tables that must agree as well


@dataclass(frozen=True)
class Table:
    """A grid that can be searched, sorted, filtered by column, copied and downloaded.

    Give every row, best first: only a page that would pass its size limit cuts tables, and says so. A named index is
    shown as the first column. Numbers are filtered by range. Text with few values is filtered by choice, and a cell
    such as "A; B" counts as both. Long cells are folded, and searched in full.
    """

    frame: pd.DataFrame
    file: str | None = None  # the output file that holds all of it
    chart: Chart | None = None
    _: KW_ONLY
    name: str | None = None  # for `Link` and `Plot.table`, and for downloads; the file's stem by default
    links: Sequence[Link] = ()
    labels: Sequence[str] = ()  # columns to filter by choice although they are numbers, or have many values
    gene_lists: Sequence[str] = ()  # columns whose cells list genes, joined by commas; "Copy list" pools them
    key: Mapping[str, str] = field(default_factory=dict)  # by column: what it means, and what is good


Block = str | Caution | Measure | Plot | Table


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block]


@dataclass
class Page:
    """A report, written from the top down.

    The frame adds the answer above; below, the genes given to `core.run.left_out`, the notes and the provenance.
    """

    title: str
    sections: list[Section] = field(default_factory=list)
    methods: str = ""  # a paragraph to paste into a paper
    cautions: list[str] = field(default_factory=list)  # shown right under the answer, after the run's own

    def section(self, title: str, *blocks: Block) -> None:
        """Begin a section. What is added next goes into it."""
        self.sections.append(Section(title, list(blocks)))

    def add(self, *blocks: Block) -> None:
        self.sections[-1].blocks.extend(blocks)

    def plot(
        self, name: str, caption: str, draw: Callable[[*_Ts], Figure], *data: *_Ts, table: str | None = None
    ) -> None:
        """Add the figure `draw(*data)`."""
        self.add(Plot(name, partial(draw, *data), caption, table))

    def describe(self, *sentences: str, when: object = True) -> None:
        """Add to the methods paragraph."""
        if when:
            self.methods = " ".join([self.methods, *sentences]).strip()

    def blocks(self) -> list[Block]:
        return [block for section in self.sections for block in section.blocks]

    def plots(self) -> dict[str, Plot]:
        return {block.name: block for block in self.blocks() if isinstance(block, Plot)}
