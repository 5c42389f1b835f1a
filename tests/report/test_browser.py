"""Reports in a real browser with no network: search, sorting, gene plots, and hostile names."""

import pickle

import numpy as np
import pandas as pd
import pytest

import wherefrom
from tests.report.browsing import column, open_report, search, use_report
from wherefrom.core.sequences import decode
from wherefrom.simulate.comparisons import simulate_blood, simulate_titration
from wherefrom.simulate.repeats import simulate_repeats
from wherefrom.simulate.testis import simulate_testis
from wherefrom.simulate.training import simulate_training

HOSTILE = "</script><script>window.hacked=1</script>"


@pytest.fixture(scope="module")
def assigned():
    study = simulate_testis(genes=300, populations=3, samples=12)
    counts = study.counts.rename(index={"Gene1": HOSTILE, "Gene2": "=SUM(A1)"})
    cells = study.cells.rename(columns={"Leptotene": "<img src=x onerror=window.hacked=1> $a_$"})
    return wherefrom.assign(counts, cells, samples=study.samples)


@pytest.fixture(scope="module")
def report(assigned, tmp_path_factory):
    return assigned.write(tmp_path_factory.mktemp("report")) / "report.html"


@pytest.fixture
def genes(page, report):
    open_report(page, report)
    return page.locator(".table", has=page.locator(".chart")).first


def test_search_puts_the_exact_gene_first_and_plots_it(genes):
    search(genes, "gene12")
    assert column(genes, 1)[0] == "Gene12"
    assert genes.locator("svg").get_attribute("aria-label") == "Gene12"
    assert genes.locator("svg .sample").count() == 12
    genes.get_by_label("Plot against").select_option(index=1)
    assert "Preleptotene" in genes.locator("svg").text_content()


def test_a_count_leads_to_that_list_alone(page, genes, assigned):
    page.get_by_title("Show the rows with concordant Preleptotene").first.click()
    count = assigned.populations.loc["Preleptotene", "concordant"]
    assert f"of {count}, filtered from" in genes.locator(".rows").text_content()


@pytest.mark.parametrize("name", [HOSTILE, "=SUM(A1)"])
def test_names_stay_text(page, genes, name):
    search(genes, name)
    assert column(genes, 1) == [name]
    assert page.evaluate("window.hacked") is None


def test_links_in_the_notebook_view_stay_in_the_report(page, assigned, tmp_path):
    (tmp_path / "notebook.html").write_text(assigned._repr_html_(), encoding="utf-8-sig")
    page.goto((tmp_path / "notebook.html").as_uri())
    frame = page.frame_locator("iframe")
    frame.locator("body:not([aria-busy])").wait_for()
    frame.get_by_role("link", name="Methods").press("Enter")  # a click can miss a frame that is not painted yet
    assert frame.locator("#methods").evaluate("(section) => section.getBoundingClientRect().top < innerHeight")


def titration(_folder):
    study = simulate_titration(genes=200)
    return wherefrom.titration(study.expression.rename(index={"gene00001": HOSTILE}), study.samples)


def train(_folder):
    return wherefrom.train(simulate_training(probesets=10, probes=4).table, controls="control")


def affinity(_folder):
    probe = "ACGTTGCAAGCTTAGCCGATAGCTA"
    return wherefrom.affinity(
        pd.DataFrame({"name": HOSTILE, "probe": probe, "target": [probe, probe.replace("TTA", "TCA")]})
    )


def offtargets(folder):
    genome = decode(np.random.default_rng(0).integers(4, size=2000, dtype=np.uint8))
    (folder / "genome.fa").write_text(f">chr1\n{genome}{genome[:500]}\n")
    (folder / "probes.fa").write_text(f">{HOSTILE}\n{genome[100:125]}\n>=SUM(A1)\n{genome[900:925]}\n")
    return wherefrom.offtargets(folder / "probes.fa", folder / "genome.fa")


def primers(folder):
    files = simulate_repeats(families=1, copies=4).write(folder)
    return wherefrom.primers(wherefrom.loci(files["genome.fa.out"]), files["genome.fa"], pairs=2)


def within(_folder):
    blood = simulate_blood(genes=500)
    return wherefrom.compare(blood.counts, blood.samples, composition=blood.cells)


@pytest.mark.parametrize("analyse", [primers, within, titration, train, affinity, offtargets])
def test_reports_that_no_demo_study_makes(page, tmp_path, analyse):
    result = pickle.loads(pickle.dumps(analyse(tmp_path)))
    use_report(page, result.write(tmp_path / "out"))
