"""A report in a real browser with no network: search, sorting, gene plots, and hostile names."""

import shutil

import pytest

from wherefrom import assign
from wherefrom.simulate.testis import simulate_testis

HOSTILE = "</script><script>window.hacked=1</script>"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on the PATH")
    study = simulate_testis(genes=300, populations=3, samples=12)
    counts = study.counts.rename(index={"Gene1": HOSTILE, "Gene2": "=SUM(A1)"})
    cells = study.cells.rename(columns={"Leptotene": "<img src=x onerror=window.hacked=1> $a_$"})
    folder = assign(counts, cells, samples=study.samples).write(tmp_path_factory.mktemp("report"))
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_context(offline=True).new_page()
        problems = []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request))
        page.goto((folder / "report.html").as_uri())
        yield page
        assert not problems


@pytest.fixture
def genes(page):
    page.reload()
    return page.locator(".table").last


def column(table, number):
    return table.locator(f"tbody td:nth-child({number})").all_text_contents()


def test_search_puts_the_exact_gene_first_and_plots_it(genes):
    genes.locator("input").fill("gene12")
    assert column(genes, 1)[0] == "Gene12"
    assert len(column(genes, 1)) == 11
    assert genes.locator("svg").get_attribute("aria-label") == "Gene12"
    assert genes.locator("svg circle title").count() == 12
    genes.locator("select").select_option(index=1)
    assert "Preleptotene" in genes.locator("svg").text_content()


def test_sorting_and_clicking_a_row(genes):
    for _ in range(2):
        genes.get_by_role("columnheader", name="log2_fold").click()
    folds = [float(fold) for fold in column(genes, 4)]
    assert folds == sorted(folds, reverse=True)
    genes.locator("tbody tr").nth(3).click()
    assert genes.locator("svg").get_attribute("aria-label") == column(genes, 1)[3]


@pytest.mark.parametrize("name", [HOSTILE, "=SUM(A1)"])
def test_names_stay_text(page, genes, name):
    genes.locator("input").fill(name)
    assert column(genes, 1) == [name]
    assert page.evaluate("window.hacked") is None
