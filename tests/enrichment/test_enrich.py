import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import hypergeom

import wherefrom
from tests.enrichment.conftest import write_result
from wherefrom import InputError, OptionError


def best(result):
    return result.enrichment.groupby("list", sort=False).first()


def test_a_folder_is_treated_whole_against_the_genes_it_tested(study):
    result = wherefrom.enrich(study.assigned, **study.go)
    assert best(result)["term"][:3].tolist() == study.annotation.truth["term"].tolist()
    assert best(result)["called"].to_dict() == {"early": True, "middle": True, "late": True, "anti-late": False}
    assert set(result.enrichment["universe"]) == {2000}
    row = best(result).loc["early"]
    assert row["p"] == pytest.approx(hypergeom.sf(row["hits"] - 1, 2000, row["set_size"], 100), rel=1e-8, abs=0)
    assert (result.summary["called"], result.summary["groups"]) == (9, 3)
    assert any("Matched" in text and "%" in text for text in result.notes)


@pytest.mark.parametrize("ranked", [False, True])
@pytest.mark.parametrize("command_name", ["cycle", "cluster", "compare"])
def test_the_other_commands_folders(study, tmp_path, command_name, ranked):
    genes, score = study.genes[:1500], np.r_[np.linspace(9, 5, 100), np.linspace(-9, -5, 100), np.zeros(1300)]
    tables, expected = {
        "cycle": ({"genes": {"gene": genes, "p": np.exp(-score.clip(0)), "called": score > 0}}, {"cycling": "early"}),
        "compare": (
            {"differential": {"gene": genes, "t": score, "called": score != 0}},
            {"up": "early", "down": "middle"},
        ),
        "cluster": (
            {
                "clusters": {"gene": genes[:200], "cluster": [10] * 100 + [2] * 100, "probability": 1.0},
                "background": {"gene": genes},
            },
            {"cluster 2": "middle", "cluster 10": "early"},
        ),
    }[command_name]
    folder = write_result(tmp_path / "run", command_name, **tables)
    found = best(wherefrom.enrich(folder, ranked=ranked, universe="all", **study.go))
    assert list(found["name"].items()) == [(name, f"{planted} programme") for name, planted in expected.items()]
    assert set(found["universe"]) == {1500}


def test_a_result_in_memory_and_its_folder_agree(study, tmp_path):
    sheet = study.sheet.assign(group=["old"] * 6 + ["young"] * 12)
    compared = wherefrom.compare(study.expression, sheet, design="~ group", contrast=("group", "old", "young"))
    found = wherefrom.enrich(compared, **study.go)
    assert best(found)["name"].to_dict() == {"up": "late programme", "down": "early programme"}
    saved = wherefrom.enrich(compared.write(tmp_path, report=False), **study.go)
    pd.testing.assert_frame_equal(saved.enrichment, found.enrichment)


def test_the_order_of_tied_genes_finds_nothing(study):
    scores = pd.Series(0.0, study.genes)
    assert not wherefrom.enrich(scores, ranked=True, **study.go).enrichment["called"].any()
    assert best(wherefrom.enrich(study.genes, ranked=True, **study.go))["called"].all()


def test_a_list_of_well_studied_genes_is_not_called_rich_in_everything(study):
    listed = np.random.default_rng(0).choice(study.genes, 400, replace=False)
    tested = [*study.genes, *(f"novel{number}" for number in range(3000))]
    table = wherefrom.enrich(listed, background=tested, **study.go).enrichment
    assert (table["q"] <= 0.05).sum() > 30
    assert not table["called"].any()
    annotated = wherefrom.enrich(listed, background=tested, universe="annotated", **study.go).enrichment
    assert table.set_index("term")["q_annotated"].to_dict() == annotated.set_index("term")["q"].to_dict()


def test_ease_and_size_limits(study):
    table = wherefrom.enrich(study.assigned, sets=study.sets, method="ease", min_size=20, max_size=50).enrichment
    assert table["set_size"].between(20, 50).all()
    assert table["p"].to_numpy() == pytest.approx(
        hypergeom.sf(table["hits"] - 2, 2000, table["set_size"], table["list_size"] - 1)
    )


def test_another_studys_list_in_a_short_table(study):
    theirs = pd.DataFrame({"gene": study.genes[50:150], "study": "pachytene"})
    table = wherefrom.enrich(study.assigned, gene_table=theirs, columns=["Study"]).enrichment
    assert table[["hits", "universe"]].to_numpy().tolist() == [[50, 2000], [50, 2000], [0, 2000], [0, 2000]]


def test_the_command_draws_the_papers_figures(study, command, tmp_path):
    inputs = ("--sets", study.sets, "--gene-table", study.gene_table, "--expression", study.expression)
    done = command("enrich", study.assigned, *inputs, "-o", tmp_path)
    assert done.exit_code == 0, done.stderr
    assert "chromosome X in anti-late" in done.stdout
    course = pd.read_csv(tmp_path / "timecourse.tsv", sep="\t")
    assert course["time"].tolist() == [f"{age} dpp" for age in range(8, 20, 2)]
    assert course["difference"].iloc[[1, -1]].tolist() == pytest.approx([0, -2], abs=0.2)
    assert (tmp_path / "report.html").read_text().count("data:image/png") == 4
    assert json.loads((tmp_path / "run.json").read_text())["summary"]["universe"]["chromosome"] == 2000


@pytest.mark.parametrize("genes", [slice(100), slice(1000, 1010)])
def test_one_list_reports_with_or_without_findings(study, tmp_path, genes):
    result = wherefrom.enrich(study.genes[genes], **study.go)
    page = (result.write(tmp_path) / "report.html").read_text()
    assert "No background was given" in page
    assert result.answer.startswith("3 sets are enriched" if genes.stop == 100 else "None of the")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"background": ["gene2000", "gene2001"]}, InputError, "not in the background"),
        ({"background": [f"gene{n:04}" for n in range(100)], "min_size": 1}, InputError, "holds every gene"),
        ({"min_size": 1999, "max_size": 2000}, InputError, "--min-size"),
        ({"namespace": "MF"}, InputError, "biological_process"),
        ({"ranked": True, "method": "ease"}, OptionError, "EASE"),
        ({"top": 5}, OptionError, "ranked"),
        ({"annotations": None}, OptionError, "both"),
        ({"follow": "GO:9000001"}, OptionError, "--expression"),
    ],
)
def test_refusals_name_the_cause(study, options, error, message):
    with pytest.raises(error, match=message):
        wherefrom.enrich(study.lists["early"], **study.go | options)


def test_folders_without_lists(study, tmp_path):
    with pytest.raises(InputError, match="no run"):
        wherefrom.enrich(tmp_path, **study.go)
    folder = write_result(tmp_path / "run", "cycle", genes={"gene": study.genes, "p": 0.5, "called": False})
    with pytest.raises(InputError, match=r"called no genes.*--ranked"):
        wherefrom.enrich(folder, **study.go)
