"""What the frame gives every page, in a real browser."""

import io
import xml.etree.ElementTree as ET

import numpy as np
import openpyxl
import pandas as pd
import pytest
from matplotlib.image import imread

from tests.report.browsing import column, open_report, search
from wherefrom.core.run import Run
from wherefrom.plots.labels import link_ticks
from wherefrom.plots.links import link_area, link_points
from wherefrom.plots.style import new_figure
from wherefrom.report import charts, render
from wherefrom.report.page import Link, Measure, Page, Plot, Section, Table
from wherefrom.report.reasons import with_reasons

HOSTILE = "</script><img src=x onerror=alert(1)>"
ODD = ["=SUM(A1)", "MARCH1", HOSTILE, 'tab\tand "quote"', "0012"]
GROUPS = [f"a long name of group {number}" for number in range(20)]
ROWS = np.arange(300)
GENES = pd.DataFrame(
    {
        "symbol": [f"Sym{row}" for row in ROWS],
        "high": np.array(["B", "B; T", "B cell", ""])[ROWS % 4],
        "cluster": ROWS % 12 + 1,
        "fold": np.where(ROWS == 7, np.nan, (ROWS - 100) / 10),
        "q": 10.0**-ROWS,
        "members": [",".join(f"M{row + step}" for step in range(9)) for row in ROWS],
        HOSTILE: ROWS % 2 == 0,
    },
    index=pd.Index([f"g{row}" for row in ROWS[:-5]] + ODD, name="gene"),
)


def figure():
    figure, (left, right) = new_figure(1, 2)
    left.plot([0, 1, 2], [0, 4, 1], "o", color="#ff0000")
    link_points(left, ["g0", "g250", "absent"], [0, 1, 2], [0, 4, 1])
    right.set_yticks([0, 1], ["B", "T"])
    link_ticks(right.yaxis, "high", ["B", "T"])
    link_area(right, "cluster", 5)
    return figure


def written(folder, blocks, run=None):
    html = render.render_page(Page("Title", [Section("All", blocks)], ""), "Answer", run or Run("test", {}))
    (folder / "report.html").write_text(html, encoding="utf-8")
    return folder / "report.html"


def chart(**options):
    values = ROWS[:, None] + np.arange(20.0)
    return charts.scatter_chart(
        values, samples=GROUPS, x={"Group": range(20)}, x_ticks=GROUPS, groups=GROUPS, y_label="Level", **options
    )


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    shared = chart(rows=GENES.index)
    blocks = [
        Measure("Concordance", "r = 0.4", "Above 0.8 is good."),
        Table(pd.DataFrame({"population": ["B", "NK"], "genes": 1}), links=[Link("genes", "high", on="genes")]),
        Table(pd.DataFrame({"cluster": [1, 2, 11]}), links=[Link("genes", "cluster")]),
        Plot("map", figure, "Caption"),
        Table(GENES, "genes.tsv", shared, gene_lists=["members"]),
        Table(GENES.iloc[::-1, :0], chart=shared, name="reversed"),
        Table(pd.DataFrame({f"measurement_{n}": np.arange(3) + 0.5 for n in range(30)}), name="wide"),
        Table(pd.DataFrame({"pair": ["a", "b"]}), chart=charts.text_chart(["AC\n||", "<b>\n |"]), name="pairs"),
        Table(GENES.iloc[:0], name="empty"),
    ]
    run = Run("test", {}, left_out={"under 10 reads": ["g1000", "faint"]}, symbols={"faint": "Xist"})
    return written(tmp_path_factory.mktemp("frame"), blocks, run)


def table_named(page, name):
    return page.locator(".table", has=page.locator(f"table[aria-label={name}]"))


@pytest.fixture
def genes(page, report):
    open_report(page, report)
    return table_named(page, "genes")


def downloaded(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.path().read_bytes()


def taken(table, name="Download TSV"):
    return downloaded(table.page, table.get_by_role("button", name=name))


def passing(table):
    return pd.read_csv(io.BytesIO(taken(table)), sep="\t", index_col=0)


def drawn(place):
    return place.locator("svg").get_attribute("aria-label")


def test_filters_combine_and_the_download_is_their_rows_in_order(genes):
    genes.get_by_label("Filter high").select_option("B")
    genes.get_by_label("fold at least").fill("-9.6")
    genes.get_by_label("q at least").fill("1e-200")
    for direction in ("ascending", "descending"):
        genes.locator("th", has_text="fold").click()
        genes.locator(f"th[aria-sort={direction}]").wait_for()
    expected = GENES[GENES["high"].isin(["B", "B; T"]) & (ROWS >= 4) & (ROWS <= 200)].iloc[::-1]
    assert column(genes, 1) == list(expected.index[:10])
    pd.testing.assert_frame_equal(passing(genes).iloc[:, :-1], expected.iloc[:, :-1], atol=0)
    genes.get_by_role("button", name="Clear filters").click()
    assert passing(genes).index[-1] == "g7"  # a blank sorts last


def test_search_by_name_symbol_member_or_pasted_list(genes):
    for query, found in [("G29", ["g29", "g290"]), ("sym5", ["g5", "g50"]), ("m1", ["g0", "g1"])]:
        search(genes, query)
        assert column(genes, 1)[:2] == found
    search(genes, "g3, Sym20 faint")
    assert column(genes, 1) == ["g3", "g20"]
    assert genes.locator(".absent").text_content() == "Xist (faint) was left out: under 10 reads."
    genes.get_by_label("fold at least").fill("0")
    assert "filters hide 2 rows" in genes.locator(".absent").text_content()


def test_long_lists_unfold_and_are_pooled_when_copied(page, genes):
    search(genes, "g0 g1")
    genes.get_by_role("button", name="and 6 more").first.click()
    assert "M7, M8" in column(genes, 7)[0]
    assert taken(genes, "Download list").decode().split() == [f"M{number}" for number in range(10)]
    genes.get_by_label("Column to list").select_option("symbol")
    genes.get_by_role("button", name="Copy list").click()
    page.evaluate("document.body.append(document.createElement('textarea'))")
    page.locator("textarea").press("ControlOrMeta+v")
    assert page.locator("textarea").input_value() == "Sym0\nSym1\n"


def test_text_stays_text_on_the_page_and_in_spreadsheets(page, genes):
    genes.get_by_label("fold at least").fill("19.5")
    assert column(genes, 1) == ODD
    assert genes.locator("th").last.text_content() == HOSTILE
    assert list(passing(genes).index) == ["'=SUM(A1)", *ODD[1:]]
    sheet = openpyxl.load_workbook(io.BytesIO(taken(genes, "Download Excel"))).active
    assert [(cell.value, cell.data_type) for cell in sheet["A"][1:]] == [(name, "s") for name in ODD]
    assert sheet["E2"].value == 19.5
    table_named(page, "pairs").get_by_role("button", name="b", exact=True).click()
    assert table_named(page, "pairs").locator("pre").text_content() == "<b>\n |"


def test_groups_in_tables_and_figures_filter_the_genes(page, genes):
    for title, count in [("high B", 150), ("high NK", 0), ("cluster 1", 25), ("high T", 75), ("cluster 5", 25)]:
        page.get_by_title(f"Show the rows with {title}", exact=True).first.press("Enter")
        assert len(passing(genes)) == count
    assert set(column(genes, 4)) == {"5"}


def test_points_lie_where_they_are_drawn(page, genes):
    image = page.locator("figure img")
    pixels = imread(io.BytesIO(downloaded(page, page.get_by_label("Save PNG of map"))))
    ys, xs = np.nonzero((pixels[..., :3] == (1, 0, 0)).all(axis=2))
    top, scale = ys < ys.min() + 20, image.bounding_box()["width"] / pixels.shape[1]
    image.hover(position=(position := {"x": xs[top].mean() * scale, "y": ys[top].mean() * scale}))
    assert page.locator(".tip b").text_content() == "Sym250 (g250)"
    search(genes, "g1")
    image.click(position=position)
    assert drawn(page.locator(".detail")) == drawn(genes) == "Sym250 (g250)"
    assert genes.locator("tr.chosen td").first.text_content() == "g250"


def test_by_keyboard_and_the_chart_stays_in_view(page, genes):
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        page.locator("figure img").press(key)
    assert drawn(genes) == "Sym250 (g250)"
    genes.locator(".chosen .name").press("ArrowUp")
    page.keyboard.press("ArrowUp")
    assert drawn(genes) == "Sym248 (g248)"
    genes.get_by_label("rows a page").select_option("200")
    genes.locator(".name").last.press("Enter")
    assert drawn(genes) == "Sym299 (0012)"
    assert 0 <= genes.locator("svg").bounding_box()["y"] < 300


def test_a_shared_chart_is_matched_by_name_and_can_be_saved(page, genes):
    table = table_named(page, "reversed")
    search(table, "g200")
    assert table.locator(".sample title").first.text_content().endswith(": 200")
    assert ET.fromstring(taken(table, "Save SVG")).get("aria-label") == "g200"
    assert imread(io.BytesIO(taken(table, "Save PNG")))[..., :3].std() > 0.05


def test_on_a_phone_in_forced_colours(page, report):
    page.set_viewport_size({"width": 390, "height": 800})
    page.emulate_media(forced_colors="active", color_scheme="dark")
    open_report(page, report)
    svg = table_named(page, "genes").locator("svg")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.locator("figure img").bounding_box()["width"] >= 0.85 * 750
    names = svg.locator("text", has_text="a long name")
    assert sorted(names.all_text_contents()) == sorted(2 * GROUPS)  # on the axis and in the legend
    assert names.last.bounding_box()["height"] >= 12
    pixels = imread(io.BytesIO(svg.screenshot()))[..., :3]
    assert np.median(pixels) == 1
    assert (np.ptp(pixels, axis=2) > 0.3).sum() > 500


def test_printing_keeps_every_column_and_says_what_is_partial(page, genes):
    genes.get_by_label("Filter high").select_option("B")
    page.set_viewport_size({"width": 700, "height": 1000})
    page.emulate_media(media="print")
    genes.locator(".paper table").first.wait_for()
    assert "Rows 1–10 of 150, filtered from 300 by: high is B." in genes.locator(".partial").text_content()
    wide = table_named(page, "wide")
    assert len(set(wide.locator(".paper th").all_text_contents())) == 30
    assert not wide.locator(".partial").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 700


def test_a_page_past_its_size_limit_says_what_it_lacks(page, tmp_path, monkeypatch):
    monkeypatch.setattr(render, "_PAGE_BYTES", 0)
    monkeypatch.setattr(render, "_LEAST_BYTES", 1000)
    open_report(page, written(tmp_path, [Table(GENES, "genes.tsv", chart())]))
    search(page, "g99")
    assert "g99) cannot be drawn" in page.locator(".chart").text_content()
    assert "only the first 100 of 300 rows" in page.locator(".rows").text_content()


def test_60000_genes_are_all_there_in_under_10_mb(page, tmp_path):
    random, names = np.random.default_rng(0), [f"ENSG{number:011}" for number in range(60_000)]
    table = pd.DataFrame(random.normal(size=(60_000, 8)), pd.Index(random.permutation(names), name="gene"))
    samples = list(map(str, range(40)))
    levels = charts.scatter_chart(random.normal(size=(60_000, 40)), samples=samples, x={"x": range(40)}, y_label="y")
    path = written(tmp_path, [Table(table, chart=levels)])
    assert path.stat().st_size < 10e6
    open_report(page, path)
    search(page, table.index[-1])
    assert drawn(page) == table.index[-1]


def test_the_first_reason_is_given():
    table = pd.DataFrame({"called": [True, False, False, False], "q": 0.5})
    shown = with_reasons(table, {"weak": [1, 1, 0, 0], "small": [1, 1, 1, 0]}, "other")
    assert list(shown.iloc[:, 1]) == ["", "weak", "small", "other"]
    assert list(table) == ["called", "q"]


def test_tables_of_the_same_genes_keep_their_own_order_and_values(page, tmp_path):
    rows = np.arange(5000)
    first = pd.DataFrame(
        {"gene": [f"g{row}" for row in rows], "own": rows, "shared": rows / 4 % 100, "start": rows << 30}
    )
    second = first.assign(own=np.where(rows % 7, -rows, [np.nan, np.inf] * 2500)).sample(4500, random_state=0)
    open_report(page, written(tmp_path, [Table(first), Table(second, name="second")]))
    pd.testing.assert_frame_equal(passing(table_named(page, "second")), second.set_index("gene"), check_exact=True)
    search(table_named(page, "second"), lacking := first["gene"].drop(second.index).iloc[0])
    page.get_by_role("button", name="Show it under").click()
    assert column(page.locator(".table:focus"), 1)[0] == lacking
