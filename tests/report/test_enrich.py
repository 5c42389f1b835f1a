"""Every set and gene of `enrich` can be found in its report."""

import wherefrom
from tests.report.browsing import column, open_report, search


def test_folded_and_uncalled_sets_are_found_with_their_genes(page, tmp_path):
    genes = [f"g{number}" for number in range(400)]
    sets = {"leader": genes[:30], "follower": genes[:25], "unrelated": genes[100:300]}
    (tmp_path / "sets.gmt").write_text("".join("\t".join([name, "", *held]) + "\n" for name, held in sets.items()))
    result = wherefrom.enrich(genes[:31], sets=tmp_path / "sets.gmt", background=genes)
    open_report(page, result.write(tmp_path / "out") / "report.html")
    leading, every = page.locator(".table").all()[:2]
    assert column(leading, 1) == ["leader"]
    leading.get_by_role("button", name="leader").click()
    assert column(every, 1) == ["leader", "follower"]
    every.get_by_role("button", name="and 22 more").click()
    assert all(gene in every.locator("tr[data-row]").last.text_content() for gene in sets["follower"])
    every.get_by_role("button", name="Go back").click()
    assert page.locator(":focus").text_content() == "leader"
    every.get_by_role("button", name="Clear filters").click()
    search(every, "unrelated")
    assert "no gene of the list" in every.locator("tr[data-row]").text_content()
    search(every, "g30")
    assert "g30 was left out: not found in sets.gmt" in every.locator(".absent").text_content()
