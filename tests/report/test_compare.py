"""The report of `compare` with several contrasts."""

import numpy as np
import pandas as pd

import wherefrom
from tests.report.browsing import column, open_report, search


def test_each_contrast_has_a_table_and_plots_that_choose_genes(page, tmp_path):
    sheet = pd.DataFrame({"sample": [f"s{n}" for n in range(12)], "group": np.repeat(["A", "B", "C"], 4)})
    counts = np.random.default_rng(0).poisson(500, (200, 12))
    counts[5, 4:8] *= 9
    counts[6, 8:] *= 9
    counts[7] = 0
    table = pd.DataFrame(counts, [f"id{n}" for n in range(200)], sheet["sample"])
    table["symbol"] = [f"Sym{n}" for n in range(200)]
    result = wherefrom.compare(table, sheet, contrast=[("group", "B", "A"), ("group", "C", "A")])
    assert "Sym6" in [text.get_text() for text in result.plot("volcano2").axes[0].texts]
    open_report(page, result.write(tmp_path) / "report.html")
    for name, number in (("B vs A", 5), ("C vs A", 6)):
        section = page.locator("section", has=page.get_by_role("heading", name=name))
        assert column(section, 1)[0] == f"id{number}"
        for figure in section.locator("figure").all():
            figure.locator("img").press("ArrowRight")
            figure.locator("img").press("Enter")
            assert figure.locator("svg").get_attribute("aria-label") == f"Sym{number} (id{number})"
    search(section, "Sym5")
    assert "q above 0.05" in section.locator("tr[data-row]").first.text_content()
    search(section, "Sym7")
    assert "Sym7 (id7) was left out" in section.locator(".absent").text_content()
