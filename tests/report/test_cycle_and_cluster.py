"""The reports of `cycle` and `cluster` account for every gene."""

import numpy as np
import pandas as pd

import wherefrom
from tests.report.browsing import column, open_report, search


def test_clusters_filter_the_genes_and_absent_genes_have_reasons(page, tmp_path):
    sheet = pd.DataFrame({"sample": [f"s{n}" for n in range(18)], "time": np.repeat(range(6), 3)})
    slopes = np.repeat([1, -1, 0], [30, 30, 240])[:, None]
    values = 8 + slopes * sheet["time"].to_numpy() + np.random.default_rng(0).normal(0, 0.2, (300, 18))
    table = pd.DataFrame(values, [f"g{n}" for n in range(300)], sheet["sample"])
    table.loc["g299"] = 8
    found = wherefrom.cycle(table, sheet, scale="log2")
    open_report(page, found.write(tmp_path / "cycle") / "report.html")
    genes = page.locator(".table:has(.chart)").first
    search(genes, "g299")
    assert "g299 was left out: the same value in every sample" in genes.locator(".absent").text_content()
    search(genes, flat := found.genes["p"].idxmax())
    assert "short of q" in genes.locator("tr[data-row]").first.text_content()

    grouped = wherefrom.cluster(table, sheet, genes=found, k=2, scale="log2")
    open_report(page, grouped.write(tmp_path / "cluster") / "report.html")
    for number, link in enumerate(page.get_by_title("Show the rows with cluster").all()):  # panels, then table cells
        link.click()
        assert set(grouped.clusters.loc[column(genes, 1), "cluster"]) == {number % 2 + 1}
    assert number == 3
    search(genes, flat)
    assert "not among the genes given to cluster" in genes.locator(".absent").text_content()
