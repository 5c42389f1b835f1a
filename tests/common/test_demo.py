"""Each simulated study, through every step, recovers its planted truth."""

import re

import pytest

from wherefrom.core.output import read_record


@pytest.mark.parametrize(
    ("name", "steps"),
    [
        ("testis", ["assign", "enrich", "regulators"]),
        ("skin", ["summarize", "cycle", "cluster", "enrich"]),
        ("repeats", ["loci", "design", "summarize", "compare"]),
    ],
)
def test_the_planted_truth_is_recovered(command, tmp_path, name, steps):
    done = command("demo", name, "-o", tmp_path)
    assert done.exit_code == 0, done.output
    links = re.findall(r'href="(.+?)"', (tmp_path / "report.html").read_text())
    assert links == [f"{name}/{step}/report.html" for step in steps]
    assert all((tmp_path / link).is_file() for link in links)
    for row in read_record(tmp_path)["summary"][name]:
        assert row["found"] >= 0.8 * row["planted"] > 0, row
        assert (row["wrong"] or 0) <= 0.07 * row["found"], row
