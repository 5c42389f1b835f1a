"""Each simulated study, through every step, recovers its planted truth."""

import re

import pytest

from tests.report.browsing import use_report
from wherefrom.core.output import read_record

STEPS = {
    "testis": ["assign", "enrich", "regulators", "deconvolve"],
    "blood": ["compare", "enrich"],
    "skin": ["summarize", "cycle", "cluster", "enrich"],
    "repeats": ["loci", "design", "summarize", "compare", "primers"],
}


@pytest.fixture(scope="module", params=STEPS)
def study(request, command, tmp_path_factory):
    """A study's name, and the demo's folder."""
    folder = tmp_path_factory.mktemp("demo")
    done = command("demo", request.param, "-o", folder)
    assert done.exit_code == 0, done.output
    return request.param, folder


def test_the_planted_truth_is_recovered(study):
    name, folder = study
    for row in read_record(folder)["summary"][name]:
        assert row["found"] >= 0.8 * row["planted"] > 0, row
        assert (row["wrong"] or 0) <= 0.07 * row["found"], row


def test_the_index_links_to_every_report(study):
    name, folder = study
    links = re.findall(r'href="(.+?)"', (folder / "report.html").read_text())
    assert links == [f"{name}/{step}/report.html" for step in STEPS[name]]
    assert all((folder / link).is_file() for link in links)


def test_every_report_works_in_a_browser(study, page):
    name, folder = study
    for step in STEPS[name]:
        use_report(page, folder / name / step)
        page.get_by_role("link", name="All reports").click()
        page.wait_for_url((folder / "report.html").as_uri())
