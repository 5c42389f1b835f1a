"""`wherefrom assign`, from files to an output folder."""

import json
import pickle

import numpy as np
import pytest

from tests.populations.grading import read
from wherefrom import assign
from wherefrom.simulate.testis import simulate_testis


@pytest.fixture(scope="module")
def study():
    return simulate_testis(genes=400, populations=4, samples=18)


@pytest.fixture(scope="module")
def files(study, tmp_path_factory):
    return study.write(tmp_path_factory.mktemp("study"))


@pytest.mark.parametrize("method", ["mixture", "pmca"])
def test_files_to_report(command, files, tmp_path, method):
    done = command("assign", *files[:2], "--samples", files[2], "--method", method, "-o", tmp_path, "--figures", "svg")
    assert done.exit_code == 0, done.output
    record = json.loads((tmp_path / "run.json").read_text())
    assert record["summary"]["genes_called"] == read(tmp_path / "calls.tsv").index.nunique() > 20
    assert len(record["inputs"]) == 20
    assert read(tmp_path / "samples.tsv").loc["mouse01", "age"] == "8 dpp"
    assert done.stdout.splitlines()[0] in (tmp_path / "report.html").read_text()
    assert "figures/concordance.svg" in record["files"]


def test_exclude_and_merge(command, files, tmp_path):
    options = "--exclude", "MOUSE01,mouse02", "--merge", "Early=spermatogonia,Preleptotene", "--no-report"
    assert command("assign", *files[:2], *options, "-o", tmp_path).exit_code == 0
    assert len(read(tmp_path / "samples.tsv")) == 16
    assert list(read(tmp_path / "populations.tsv").index) == ["Early", "Leptotene", "Zygotene"]


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        (("--exclude", "rat1"), 1, "no sample named rat1"),
        (("--merge", "Zygotene"), 2, "two or more"),
        (("--covariates", "batch"), 2, "need --samples"),
        (("--method", "pmca", "--fdr", "0.1"), 2, "--fdr does not apply"),
        (("--rna-content", "Zygotene=2"), 1, "Spermatogonia"),
        (("--scale", "log2"), 1, "too large for log2"),
    ],
)
def test_mistakes_are_named(command, files, tmp_path, options, code, message):
    done = command("assign", *files[:2], *options, "-o", tmp_path / "out")
    assert (done.exit_code, message in done.stderr) == (code, True), done.stderr
    assert not (tmp_path / "out").exists()


def test_python_takes_a_merge_as_the_command_does(study):
    result = assign(study.counts, study.cells, merge=["L=Leptotene,Zygotene"])
    assert list(result.populations.index) == ["Spermatogonia", "Preleptotene", "L"]


def test_the_papers_filter_and_constant_genes(study):
    tpm = study.tpm.copy()
    tpm.loc["faint"], tpm.loc["just"], tpm.loc["constant"] = np.linspace(0, 2.9, 18), np.linspace(0, 3, 18), 50
    tested = assign(tpm, study.cells, method="pmca", permutations=1).genes.index
    assert set(tested) & {"faint", "just", "constant"} == {"just"}


def test_a_report_with_no_calls_and_the_notebook_view():
    study = simulate_testis(genes=200, markers=0, populations=3)
    result = pickle.loads(pickle.dumps(assign(study.counts, study.cells)))
    assert "None of" in result._repr_html_()
    assert result.plot("composition").axes
