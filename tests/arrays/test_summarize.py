import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import wherefrom
from tests.formats.affymetrix.writers import write_cdf, write_cel
from wherefrom import InputError, OptionError
from wherefrom.core.chips import NO_CELL
from wherefrom.simulate.arrays import simulate_arrays, simulate_expression

METHODS = ["rma", "rma-controls", "li-wong", "mas5"]


@pytest.mark.parametrize("method", METHODS)
def test_each_method_recovers_planted_changes(tmp_path, method):
    truth = simulate_expression(400, 6, seed=1)
    changed = truth.index[truth.min(axis=1).between(200, 2000)][:15]
    truth.loc[changed, truth.columns[3:]] *= 4
    cels, layout = simulate_arrays(truth).write(tmp_path)
    result = wherefrom.summarize(cels, layout=layout, method=method, qc=False)
    values = result.expression if result.summary["scale"] == "log2" else np.log2(result.expression)
    folds = values.iloc[:, 3:].mean(axis=1) - values.iloc[:, :3].mean(axis=1)
    assert folds[changed].median() == pytest.approx(2, abs=0.45)
    assert set(folds[truth.index[truth.min(axis=1) > 100]].nlargest(15).index) == set(changed)


def test_detection_tells_silent_from_expressed(study, truth):
    result = wherefrom.summarize(study[0], layout=study[1], method="mas5", target=100)
    assert set(map(str, result.detection.dtypes)) == {"category"}
    present = (result.detection.loc[truth.index] == "P").to_numpy()
    assert present[truth > 200].mean() > 0.97
    assert present[truth == 0].mean() < 0.08
    ordered = np.sort(result.expression, axis=0)
    np.testing.assert_allclose(ordered[6:-6].mean(axis=0), 100)


@pytest.mark.parametrize("method", METHODS)
def test_disk_and_threads_do_not_change_the_result(study, monkeypatch, method):
    in_memory = wherefrom.summarize(study[0], layout=study[1], method=method, threads=1)
    monkeypatch.setattr("wherefrom.arrays.probesets.MEMORY_LIMIT", 0)
    monkeypatch.setattr("wherefrom.arrays.probesets.BLOCK_VALUES", 0)
    on_disk = wherefrom.summarize(study[0], layout=study[1], method=method, threads=3)
    for name, table in in_memory.tables().items():
        pd.testing.assert_frame_equal(on_disk.tables()[name], table, check_exact=True)


def test_the_command_writes_tables_and_a_report(study, command, tmp_path):
    done = command("summarize", *sorted(study[0].iterdir()), "--layout", study[1], "--method", "mas5", "-o", tmp_path)
    assert done.exit_code == 0, done.stderr
    assert done.stdout.startswith("Summarised 6 Simulated-1 arrays into 311 probesets with MAS5")
    record = json.loads((tmp_path / "run.json").read_text())
    assert record["summary"]["scale"] == "linear"
    assert len(record["inputs"]) == 7
    for name in ("expression", "detection", "nuse", "rle"):
        table = pd.read_csv(tmp_path / f"{name}.tsv", sep="\t", index_col=0)
        assert list(table.columns) == [f"array{number}" for number in range(1, 7)]
    assert (tmp_path / "report.html").read_text().count("data:image/png") == 8


@pytest.mark.parametrize("count", [1, 2])
def test_too_few_arrays_are_summarised_but_not_judged(study, count):
    result = wherefrom.summarize(sorted(study[0].iterdir())[:count], layout=study[1])
    assert np.isfinite(result.expression).all(axis=None)
    assert set(result.qc["verdict"]) == {"unjudged"}
    assert result.plot("images").axes


def test_named_controls_set_the_background(study):
    def median(**options):
        result = wherefrom.summarize(study[0], layout=study[1], method="rma-controls", qc=False, **options)
        return result.expression.median(axis=None)

    assert median(controls="affx-trpnx*") == median() > median(controls=["AFFX-BioC-3_at"]) + 1
    with pytest.raises(InputError, match="no probeset named nothing"):
        median(controls="nothing")


def test_a_missing_layout_names_the_chip(study):
    with pytest.raises(InputError, match=r"scans of Simulated-1 .*Simulated-1\.CDF.*Thermo Fisher"):
        wherefrom.summarize(study[0])


@pytest.mark.parametrize(
    ("name", "form", "change", "message"),
    [
        ("a.cdf", "text", {"rows": 500}, "500 cells"),
        ("a.cdf", "text", {"chip_types": ("Other",)}, "it is for Other"),
        ("Simulated-1v2.cdf", "binary", {}, "it is for Simulated-1v2"),
    ],
)
def test_another_chips_layout_is_refused(study, simulated, tmp_path, name, form, change, message):
    path = write_cdf(tmp_path / name, replace(simulated.layout, **change), form=form)
    with pytest.raises(InputError, match=f"wrong layout.*{message}"):
        wherefrom.summarize(study[0], layout=path)
    if "rows" not in change:
        assert "on trust" in wherefrom.summarize(study[0], layout=path, trust_layout=True, qc=False).notes[0]


def test_a_nameless_layout_is_judged_on_the_data(study, simulated, tmp_path):
    path = write_cdf(tmp_path / "chip.cdf", simulated.layout, form="binary")
    assert "fit the scans" in wherefrom.summarize(study[0], layout=path, qc=False).notes[0]
    write_cdf(path, replace(simulated.layout, pm=np.sort(simulated.layout.pm)), form="binary")
    with pytest.raises(InputError, match="no more alike than probes picked at random"):
        wherefrom.summarize(study[0], layout=path)


@pytest.mark.parametrize(("method", "message"), [("mas5", "mismatch partner"), ("rma-gc", "antigenomic")])
def test_a_method_that_the_chip_cannot_serve(study, simulated, tmp_path, method, message):
    layout = replace(simulated.layout, mm=np.full_like(simulated.layout.mm, NO_CELL))
    with pytest.raises(InputError, match=message):
        wherefrom.summarize(study[0], layout=write_cdf(tmp_path / "a.cdf", layout), method=method)


@pytest.mark.parametrize(("limit", "value"), [("MAX_ARRAYS", 5), ("MAX_SIGNALS", 1000)])
def test_a_study_past_a_limit_is_refused(study, monkeypatch, limit, value):
    monkeypatch.setattr(f"wherefrom.api.summarize.{limit}", value)
    with pytest.raises(InputError, match=f"limit (is|of) {value:,}"):
        wherefrom.summarize(study[0], layout=study[1])


def test_a_table_too_large_for_the_next_command_is_pointed_out(study, monkeypatch):
    monkeypatch.setattr("wherefrom.api.summarize.MAX_VALUES", 1000)
    assert "other commands can read" in " ".join(wherefrom.summarize(study[0], layout=study[1], qc=False).notes)


def test_the_result_feeds_compare_as_its_folder_does(study, tmp_path):
    result = wherefrom.summarize(study[0], layout=study[1], method="mas5", qc=False)
    sheet = pd.DataFrame({"group": list("AAABBB")}, result.expression.columns)
    direct, stored = (wherefrom.compare(source, sheet) for source in (result, result.write(tmp_path, report=False)))
    pd.testing.assert_frame_equal(direct.differential, stored.differential, atol=1e-5, check_like=True)


def test_arrays_left_in_a_subfolder_are_pointed_out(study, tmp_path):
    shutil.copytree(study[0], tmp_path / "batch2")
    shutil.copy(study[0] / "array1.CEL.gz", tmp_path)
    result = wherefrom.summarize(tmp_path, layout=study[1], qc=False)
    assert list(result.expression) == ["array1"]
    assert "There are more in batch2" in result.notes[0]


def test_file_names_stay_text(study, tmp_path):
    names = ["<script>alert(1)", "=SUM(A1)", r"$\x$"]
    cels = [shutil.copy(study[0] / "array1.CEL.gz", tmp_path / f"{name}.CEL.gz") for name in names]
    folder = wherefrom.summarize(cels, layout=study[1]).write(tmp_path / "out")
    assert "<script>alert" not in (folder / "report.html").read_text()
    for table in folder.glob("*.tsv"):
        assert not any(cell.startswith("=") for cell in table.read_text().replace("\n", "\t").split("\t"))


def test_a_blank_scan_is_named(study, simulated, tmp_path):
    blank = write_cel(tmp_path / "blank.CEL", simulated.images["array1"] * 0, "Simulated-1")
    with pytest.raises(InputError, match=r"blank\.CEL.*same intensity"):
        wherefrom.summarize([study[0], blank], layout=study[1])


@pytest.mark.parametrize("options", [{"method": "gcrma"}, {"controls": "x"}, {"method": "mas5", "target": np.nan}])
def test_bad_options(study, options):
    with pytest.raises(OptionError):
        wherefrom.summarize(study[0], layout=study[1], **options)


def test_mas5_leaves_out_probes_without_a_partner(study, simulated, tmp_path):
    mm = np.where(np.arange(len(simulated.layout.mm)) < 12, NO_CELL, simulated.layout.mm)
    layout = write_cdf(tmp_path / "a.cdf", replace(simulated.layout, mm=mm))
    result = wherefrom.summarize(study[0], layout=layout, method="mas5")
    assert "Left out 12 probes" in result.notes[0]
    assert result.probesets["probes"].head(2).to_dict() == {"gene2_at": 10, "gene3_at": 11}
    assert result.nuse.index.equals(result.expression.index)


def test_li_wong_needs_two_arrays(study):
    cels = sorted(study[0].iterdir())
    assert (wherefrom.summarize(cels[:2], layout=study[1], method="li-wong", qc=False).expression > 0).all(axis=None)
    with pytest.raises(InputError, match="at least 2"):
        wherefrom.summarize(cels[0], layout=study[1], method="li-wong")
