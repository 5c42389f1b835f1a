from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import wherefrom
from wherefrom import InputError, OptionError

SIGNED = [
    ["gene0200", "early", "repressing"],
    ["gene0201", "gene0200", "activating"],
    ["gene0201", "late", "activating"],
]


@pytest.fixture(scope="module")
def result(study):
    return wherefrom.regulators(study.assigned, expression=study.expression, save_rankings=True, **study.scan)


def links(result):
    return sorted(result.network[["source", "target", "sign"]].to_numpy().tolist())


def test_planted_motifs_and_their_targets_are_found(study, result):
    first = result.motifs.groupby("list", sort=False).first()
    assert first["motif"][:3].tolist() == study.annotation.truth["motif"].tolist()
    assert first["called"].tolist() == [True, True, True, False]
    assert result.summary["genes"] == 2000
    for name, motif in first["motif"][:3].items():
        found = set(result.targets.groupby(["motif", "list"]).get_group((motif, name))["gene"])
        assert len(found ^ set(study.annotation.carriers[name])) <= 5
        assert len(found - set(result.sites.query("motif == @motif")["gene"])) <= 10


def test_a_motif_that_resembles_a_planted_one_is_no_second_finding(study, tmp_path):
    text = study.motifs.read_text()
    shorter = "".join(" ".join(line.split()[:-2]) + " ]\n" for line in text.splitlines()[1:5])
    (tmp_path / "motifs.jaspar").write_text(f"{text}>echo gene0202\n{shorter}")
    found = wherefrom.regulators(study.assigned, promoters=study.promoters, motifs=tmp_path / "motifs.jaspar")
    called = found.motifs.query("called and list == 'early'")
    assert (len(called), called["group"].nunique()) == (2, 1)
    assert found.answer.startswith("3 distinct motifs are enriched in 3 of 4 lists")
    assert "gene0202" in set(found.network["source"])


def test_links_are_signed_and_flat_factors_left_out(result):
    assert links(result) == SIGNED
    assert result.factors.set_index("factor").at["gene0900", "status"] == "does not vary"
    assert result.explained["share"].tolist() == pytest.approx([0.5, 0, 0.5, 0], abs=0.05)
    assert result.summary["explained_share"] == result.explained["targets"].sum() / 370
    assert "correlation" in result.answer


def test_saved_rankings_and_any_threads_give_the_same_result(study, result, tmp_path):
    folder = result.write(tmp_path)
    assert (folder / "report.html").read_text().count("data:image/png") == 3
    edges = ElementTree.parse(folder / "network.graphml").findall(".//{*}edge")
    assert sorted(edge.get("target") for edge in edges) == ["factor:gene0200", "list:early", "list:late"]
    factors = pd.DataFrame(study.annotation.factors.items(), columns=["motif", "TF"])
    again = wherefrom.regulators(
        study.assigned, rankings=next(folder.glob("*.feather")), motif_factors=factors, threads=1
    )
    pd.testing.assert_frame_equal(again.motifs, result.motifs)
    assert set(again.network["sign"]) == {"unsigned"}


def test_known_targets_stand_in_and_signs_need_no_times(study, tmp_path):
    found = wherefrom.regulators(
        study.lists, background=study.genes, targets=study.targets, expression=study.expression
    )
    assert links(found) == SIGNED
    assert "known targets" in (found.write(tmp_path) / "report.html").read_text()


def test_factors_are_found_in_expression_through_the_mapping(study):
    probes = pd.DataFrame({"probe": [f"{n}_at" for n in range(2400)], "symbol": study.genes})
    values = pd.read_csv(study.expression, sep="\t", index_col=0).set_axis(probes["probe"])
    lists = {"early": probes["probe"][:100], "late": probes["probe"][200:300]}
    found = wherefrom.regulators(lists, targets=study.targets, expression=values, samples=study.sheet, mapping=probes)
    assert links(found) == SIGNED


def test_a_factor_may_vary_with_something_other_than_time(study):
    sheet = study.sheet.assign(age=["a", "b", "c"] * 6)
    assert (
        links(wherefrom.regulators(study.assigned, targets=study.targets, expression=study.expression, samples=sheet))
        == SIGNED
    )


def test_no_measured_factor_leaves_an_empty_network(study, tmp_path):
    values = pd.read_csv(study.expression, sep="\t", index_col=0)[:200]
    found = wherefrom.regulators(study.assigned, targets=study.targets, expression=values)
    assert set(found.factors["status"]) == {"not measured"}
    assert "no factor is left" in (found.write(tmp_path) / "report.html").read_text()


def test_the_papers_rule_by_name(study, command, tmp_path):
    done = command(
        "regulators",
        study.assigned,
        "--promoters",
        study.promoters,
        "--motifs",
        study.motifs,
        "--method",
        "paper",
        "--no-report",
        "-o",
        tmp_path,
    )
    assert "NES ≥ 4" in done.stdout
    motifs = pd.read_csv(tmp_path / "motifs.tsv", sep="\t")
    assert motifs["called"].equals(motifs["nes"] >= 4)


def test_a_ranked_list_gives_its_top_genes(study):
    found = wherefrom.regulators(study.genes[:1000], ranked=True, **study.scan)
    assert (found.motifs["motif"][0], found.explained["genes"][0]) == (study.annotation.truth["motif"][0], 100)
    assert found.summary["genes"] == 1000


def test_nothing_called_still_writes_everything(study, tmp_path):
    found = wherefrom.regulators(study.genes[1000:1100], expression=study.expression, **study.scan)
    assert found.answer.startswith("None of the 120 motifs")
    assert (found.write(tmp_path) / "network.tsv").read_text().startswith("source\ttarget\t")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"motifs": None}, OptionError, "go together"),
        ({"targets": "x"}, OptionError, "one source"),
        ({"motif_factors": pd.DataFrame({"motif": ["other"], "tf": ["A"]})}, InputError, "same motif collection"),
        ({"top_share": 0.0001}, InputError, "--top-share"),
    ],
)
def test_refusals_name_the_cause(study, options, error, message):
    with pytest.raises(error, match=message):
        wherefrom.regulators(study.lists["early"], **study.scan | options)


def test_expression_of_transcripts_is_summed_into_genes(study):
    values = np.exp2(pd.read_csv(study.expression, sep="\t", index_col=0)).rename(index="{}-t1".format)
    transcripts = pd.DataFrame({"transcript": values.index, "gene": study.genes})
    options = {"expression": values, "transcripts": transcripts, "scale": "linear"}
    assert links(wherefrom.regulators(study.assigned, targets=study.targets, **options)) == SIGNED


def delayed(study, course, delay, *, labels="{} h", **modes):
    """The link of a factor that activates its targets some hours later."""
    rng, hours = np.random.default_rng(0), np.repeat(np.arange(0, 24, 4), 3)
    names = [f"s{number}" for number in range(18)]
    values = pd.DataFrame(rng.normal(8, 0.15, (400, 18)), study.genes[:400], names)
    values.iloc[:30] += course(hours - delay)
    values.iloc[399] += course(hours)
    known = pd.DataFrame({"tf": study.genes[399], "target": study.genes[:40], **modes})
    sheet = pd.DataFrame({"sample": names, "time": list(map(labels.format, hours))})
    options = {"background": study.genes[:400], "expression": values, "samples": sheet, "scale": "log2"}
    return wherefrom.regulators(study.genes[:30], targets=known, **options).network.iloc[0]


@pytest.mark.parametrize("peak", range(0, 24, 3))
def test_a_delayed_rhythm_is_never_called_repression(study, peak):
    for delay in (8, 12):
        assert delayed(study, lambda hours: np.cos((hours - peak) / 24 * 2 * np.pi), delay)["sign"] == "unclear"


def test_a_known_mode_signs_a_link_whatever_the_correlation(study):
    def rhythm(hours):
        return np.cos(hours / 24 * 2 * np.pi)

    link = delayed(study, rhythm, 12, mor=1)
    assert (link["sign"], link["basis"], link["r"] < -0.9) == ("activating", "known modes", True)
    assert delayed(study, rhythm, 0, mor=[-1, -1, -1, 1] * 10)["sign"] == "repressing"
    assert delayed(study, rhythm, 0, mor=[-1, 1] * 20)["sign"] == "unclear"


def test_a_steady_rise_keeps_its_sign_unless_the_times_are_of_day(study):
    assert delayed(study, lambda hours: np.maximum(hours, 0) / 8, 8)["sign"] == "activating"
    assert delayed(study, lambda hours: np.maximum(hours, 0) / 8, 8, labels="ZT{}")["basis"] == "possible delay"


def test_a_motif_with_no_table_of_factors_stands_for_itself(study, result, tmp_path):
    found = wherefrom.regulators(study.assigned, rankings=next(result.write(tmp_path, report=False).glob("*.feather")))
    assert set(found.network["source"]) == set(found.motifs.query("called")["motif"]) != set()
