import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import hypergeom

import wherefrom
from tests.enrichment.conftest import write_result
from wherefrom import InputError, OptionError
from wherefrom.inputs.gene_lists import load_lists
from wherefrom.simulate.testis import simulate_testis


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


def upstream_lists(folder, **options):
    return {name: order.sort_values().index.tolist() for name, order in load_lists(folder, **options).lists.items()}


def test_rhythmic_genes_are_listed_by_condition_and_peak(tmp_path):
    tested = {"gene": list("abc"), "p": [0.01, 0.02, 0.5]}
    rhythms = {"gene": list("abcabc"), "condition": ["WT"] * 3 + ["KO"] * 3, "peak": [1, 23.5, 9, 24, 2, np.nan]}
    rhythms |= {"p": [0.01, 0.02, 0.5, 0.02, 0.01, 0.9], "called": [True, True, False] * 2}
    rhythms["change"] = ["", "", "", "same", "shifted", "no rhythm"]
    tables = {"genes": tested | {"called": False}, "differences": tested | {"called": [False, True, False]}}
    folder = write_result(tmp_path / "run", "cycle", {"cycle_length": 24}, rhythms=rhythms, **tables)
    by_peak = {"WT: rhythmic": ["a", "b"], "WT: peak 0 to 4": ["a"], "WT: peak 20 to 24": ["b"]}
    by_peak |= {"KO: rhythmic": ["b", "a"], "KO: peak 0 to 4": ["b", "a"], "KO: rhythm shifted": ["b"]}
    assert upstream_lists(folder) == by_peak | {"differs between conditions": ["b"]}
    assert upstream_lists(folder / "rhythms.tsv") == by_peak


def test_a_set_that_peaks_together_is_found_at_its_peak(study, tmp_path):
    hours = np.repeat(np.arange(0, 24, 4), 3)
    sheet = pd.DataFrame({"sample": [f"s{number}" for number in range(18)], "time": [f"ZT{hour}" for hour in hours]})
    values = pd.DataFrame(np.random.default_rng(0).normal(8, 0.2, (600, 18)), study.genes[:600], sheet["sample"])
    sets = {"dawn": study.genes[:30], "dusk": study.genes[30:60]}
    for name, peak in (("dawn", 2), ("dusk", 14)):
        values.loc[sets[name]] += np.cos((hours - peak) / 24 * 2 * np.pi)
    cycling = wherefrom.cycle(values, sheet, cycle_length=24, scale="log2")
    for source in (cycling, cycling.write(tmp_path, report=False)):
        called = wherefrom.enrich(source, sets=sets).enrichment.query("called")
        assert called.groupby("list")["term"].agg(sorted).to_dict() == {
            "rhythmic": ["dawn", "dusk"], "peak 0 to 4": ["dawn"], "peak 12 to 16": ["dusk"],
        }  # fmt: skip


@pytest.mark.parametrize("contrast", [{}, {"contrast": "B vs A"}, {"contrast": ["x", "x", "x", "y", "y"]}])
def test_each_population_has_its_up_and_down_lists(tmp_path, contrast):
    within = {"gene": list("abcab"), "population": ["T", "T", "T", "unclear", "all"], "log2_fold": [1, -1, -2, 1, -1]}
    within |= {"q": [0.01, 0.02, 0.5, 0.01, 0.01], "called": [True, True, False, True, True], **contrast}
    differential = {"gene": list("abc"), "t": [5, 0, 0], "called": [True, False, False]}
    folder = write_result(tmp_path / "run", "compare", differential=differential, within=within)
    x, y = ("x: ", "y: ") if isinstance(contrast.get("contrast"), list) else ("", "")
    assert upstream_lists(folder) == {
        "up": ["a"], f"{x}T: up": ["a"], f"{x}T: down": ["b"],
        f"{y}population unclear: up": ["a"], f"{y}all populations: down": ["b"],
    }  # fmt: skip
    assert upstream_lists(folder, ranked=True)[f"{x}T: down"] == ["b", "c", "a"]


def test_a_result_in_memory_and_its_folder_agree(study, tmp_path):
    sheet = study.sheet.assign(group=["old"] * 6 + ["young"] * 12)
    compared = wherefrom.compare(study.expression, sheet, design="~ group", contrast=("group", "old", "young"))
    found = wherefrom.enrich(compared, **study.go)
    assert best(found)["name"].to_dict() == {"up": "late programme", "down": "early programme"}
    saved = wherefrom.enrich(compared.write(tmp_path, report=False), **study.go)
    pd.testing.assert_frame_equal(saved.enrichment, found.enrichment)


def test_an_f_test_and_each_of_its_contrasts_give_lists(study, tmp_path):
    contrasts = [("age", "18 dpp", "8 dpp"), ("age", "12 dpp", "8 dpp")]
    compared = wherefrom.compare(study.expression, study.sheet, design="~ age", contrast=contrasts)
    found = best(wherefrom.enrich(compared.write(tmp_path, report=False), **study.go))
    assert found["called"]["differential"]
    assert found["name"][["18 dpp vs 8 dpp: up", "18 dpp vs 8 dpp: down", "12 dpp vs 8 dpp: up"]].tolist() == [
        f"{name} programme" for name in ("late", "early", "middle")
    ]
    ranked = wherefrom.enrich(
        wherefrom.compare(study.expression, study.sheet, design="~ age", term="age"), ranked=True, **study.go
    )
    assert set(ranked.enrichment["list"]) == {"differential"}
    assert {f"{name} programme" for name in study.lists} <= set(ranked.enrichment.query("called")["name"])


@pytest.mark.parametrize(
    "options", [{"method": "pmca", "permutations": 20}, {"merge": [["Preleptotene", "Leptotene"]]}], ids=str
)
def test_every_kind_of_assign_folder(tmp_path, options):
    testis = simulate_testis(genes=500, populations=4)
    assigned = wherefrom.assign(testis.tpm, testis.cells, **options)
    markers = pd.DataFrame({"gene": testis.pure.index, "marker": np.where(testis.pure.iloc[:, 0] > 1.2, "first", "no")})
    table = wherefrom.enrich(assigned.write(tmp_path, report=False), gene_table=markers, columns="marker").enrichment
    sizes = assigned.populations["concordant"]
    assert table.groupby("list")["list_size"].first()[sizes.index[sizes > 0]].tolist() == sizes[sizes > 0].tolist()
    assert set(table["universe"]) == {len(assigned.genes)}
    assert table.loc[0, ["list", "term", "called"]].tolist() == ["Spermatogonia", "marker=first", True]


def test_a_folder_with_no_calls_is_no_list_but_is_a_background(study, tmp_path):
    calls = dict.fromkeys(["gene", "population", "direction"], ())
    folder = write_result(tmp_path / "run", "assign", calls=calls, genes={"gene": study.genes[:1000]})
    with pytest.raises(InputError, match="called no genes"):
        wherefrom.enrich(folder, **study.go)
    assert wherefrom.enrich(study.lists["early"], background=folder, **study.go).summary["universe"] == {"GO": 1000}


def test_tables_taken_out_of_their_folder_keep_their_meaning(study):
    calls = pd.read_csv(study.assigned / "calls.tsv", sep="\t")
    found = wherefrom.enrich(calls, background=study.genes[:2000], **study.go)
    pd.testing.assert_frame_equal(found.enrichment, wherefrom.enrich(study.assigned, **study.go).enrichment)
    tested = pd.DataFrame({"gene": study.genes[:900], "called": np.arange(900) < 100})
    row = wherefrom.enrich(tested, **study.go).enrichment.iloc[0]
    assert row[["name", "list_size", "universe"]].tolist() == ["early programme", 100, 900]


def test_lists_side_by_side(study, tmp_path):
    lists = {"young": pd.Series(study.lists["early"][:80]), "old": pd.Series(study.lists["late"])}
    pd.DataFrame(lists).to_csv(tmp_path / "lists.csv", index=False)
    found = best(wherefrom.enrich(tmp_path / "lists.csv", **study.go))
    assert found["name"].to_dict() == {"young": "early programme", "old": "late programme"}


@pytest.mark.parametrize("kind", [int, float])
def test_a_column_of_entrez_ids_is_not_taken_for_scores(kind):
    table = pd.DataFrame({"entrez": range(1, 201), "chr": ["1"] * 100 + ["X"] * 100})
    listed = table["entrez"].astype(kind)[::-1].reset_index(drop=True).iloc[[1, 5, 8, 20, 33, 40, 41, 70]]
    assert wherefrom.enrich(listed, gene_table=table).enrichment.loc[0, ["term", "hits"]].tolist() == ["chr=X", 8]


def test_an_alphabetical_list_is_no_ranking(study):
    with pytest.raises(InputError, match="alphabetical"):
        wherefrom.enrich([f"{letter}{number}" for letter in "ABCDEF" for number in range(5)], ranked=True, **study.go)


def test_random_lists_give_a_run_few_findings(study):
    rng, noisy = np.random.default_rng(0), []
    features = study.annotation.gene_table
    for _ in range(6):
        lists = {str(number): rng.choice(study.genes, 300, replace=False) for number in range(12)}
        table = wherefrom.enrich(lists, background=study.genes, gene_table=features).enrichment
        noisy.append([(table["q_within"] <= 0.05).any(), (table[["q", "q_under"]] <= 0.05).any(axis=None)])
    within_lists, across_lists = np.sum(noisy, axis=0)
    assert across_lists <= 1 < within_lists


def test_a_depletion_is_named_unless_it_mirrors_an_excess():
    table = pd.DataFrame({"gene": [f"g{n}" for n in range(3000)], "chr": np.repeat([*"123456789X"], 300)})
    avoiding = wherefrom.enrich(table["gene"][:2700:9], gene_table=table).answer
    assert "The most depleted is chr X (0 genes where 30.0 were expected" in avoiding
    assert "depleted" not in wherefrom.enrich(table["gene"][2700:], gene_table=table).answer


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
        ({"gene_table": pd.DataFrame({"gene": [], "chr": []})}, InputError, "no gene ids"),
        ({"gene_table": pd.DataFrame({"gene": ["gene0001"], "chr": [""]})}, InputError, "chr .* is empty"),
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


GENES = [f"g{number}" for number in range(40)]
SCORES = pd.Series(range(40, 0, -1), GENES, dtype=float)


@pytest.mark.parametrize(
    "genes, options",
    [
        (SCORES > 30, {}),
        (pd.DataFrame({"gene": GENES, "called": ["yes"] * 10 + ["no"] * 30}), {}),
        (pd.Series(["first"] * 10 + ["second"] * 10, GENES[:20]), {"background": GENES}),
        (SCORES.to_dict(), {"ranked": True}),
        ({"falling": SCORES, "rising": SCORES[::-1] * -1}, {"ranked": True}),
    ],
)
def test_genes_and_sets_are_taken_as_python_holds_them(genes, options):
    sets = {"top": GENES[:10], "odd": set(GENES[1::2]), "even": GENES[::2]}
    strongest = wherefrom.enrich(genes, sets=sets, **options).enrichment.iloc[0]
    assert strongest[["term", "hits", "list_size", "universe"]].tolist() == ["top", 10, 10, 40]


def test_each_line_of_a_gmt_file_is_a_list(tmp_path):
    (tmp_path / "lists.gmt").write_text(
        "".join("\t".join([f"l{at}", "na", *GENES[at : at + 8]]) + "\n" for at in (0, 9))
    )
    found = best(wherefrom.enrich(tmp_path / "lists.gmt", background=GENES, sets={"top": GENES[:10]}))
    assert found["hits"].to_dict() == {"l0": 8, "l9": 1}


def test_a_gene_counts_once_and_only_within_the_background():
    result = wherefrom.enrich([*GENES[:6], "G0", "stray"], background=GENES, sets={"top": [*GENES[:10], "stray"]})
    assert result.enrichment.loc[0, ["hits", "list_size", "set_size"]].tolist() == [6, 6, 10]
    assert result.run.left_out["not in the background"] == ["stray"]


def test_collections_of_one_name_stay_apart():
    table = pd.DataFrame({"gene": GENES, "sets": ["a", "b"] * 20})
    found = wherefrom.enrich(GENES[:8], background=GENES, sets={"top": GENES[:10]}, gene_table=table, columns="sets")
    assert found.enrichment.groupby("collection")["term"].agg(set).tolist() == [{"top"}, {"sets=a", "sets=b"}]


def test_a_folder_whose_table_has_lost_a_column(study, tmp_path):
    folder = write_result(tmp_path / "run", "compare", differential={"gene": study.genes, "called": True})
    with pytest.raises(InputError, match="lost its column 't'"):
        wherefrom.enrich(folder, **study.go)
