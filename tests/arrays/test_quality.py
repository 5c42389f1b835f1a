import shutil

import numpy as np
import pytest

import wherefrom
from wherefrom.simulate.arrays import simulate_arrays, simulate_expression


def assess(folder, truth, **options):
    cels, layout = simulate_arrays(truth, **options).write(folder)
    return wherefrom.summarize(cels, layout=layout)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("bubble", "blemished"), ("noisy", "NUSE"), ("dim", "little signal"), ("no-spikes", "hybridisation controls")],
)
def test_a_planted_fault_is_named_and_explained(tmp_path, truth, fault, reason):
    result = assess(tmp_path, truth, faults={"array4": fault})
    assert (result.summary["distrust"], result.summary["check"]) == (["array4"], [])
    assert reason in result.qc.loc["array4", "reasons"]
    assert "Distrust array4." in result.answer
    assert result.page().cautions[0].startswith("Distrust array4: ")


@pytest.mark.parametrize(("seed", "arrays"), list(enumerate([3, 3, 4, 5, 8, 40])))
def test_sound_arrays_are_not_flagged(tmp_path, seed, arrays):
    result = assess(tmp_path, simulate_expression(300, arrays, seed=seed), seed=seed)
    assert set(result.qc["verdict"]) == {"good"}


def test_another_tissue_stands_apart_without_being_distrusted(tmp_path, truth):
    mixed = truth.assign(array6=0.5 * truth["array6"] + 0.5 * simulate_expression(300, 1, seed=9)["array1"])
    result = assess(tmp_path, mixed)
    assert (result.summary["distrust"], result.summary["check"]) == ([], ["array6"])
    assert result.qc["pc1"].idxmax() == "array6"


def test_a_small_batch_made_another_way_is_not_distrusted(tmp_path):
    simulated = simulate_arrays(simulate_expression(300, 10))
    protocol = np.random.default_rng(0).lognormal(0, 0.7, simulated.images["array1"].shape)
    for name in ("array9", "array10"):
        simulated.images[name] *= protocol
    cels, layout = simulated.write(tmp_path)
    result = wherefrom.summarize(cels, layout=layout)
    assert result.qc.loc["array9", "nuse_median"] > 1.1
    assert (result.summary["distrust"], result.summary["check"]) == ([], ["array9", "array10"])
    assert "same way as those of array10" in result.qc.loc["array9", "reasons"]


@pytest.mark.parametrize("fault", ["noisy", "dim", "bubble"])
def test_two_faulty_arrays_do_not_excuse_each_other(tmp_path, fault):
    result = assess(tmp_path, simulate_expression(300, 10), faults={"array1": fault, "array2": fault})
    assert result.summary["distrust"] == ["array1", "array2"]


def test_a_copy_does_not_excuse_a_noisy_array(tmp_path):
    cels, layout = simulate_arrays(simulate_expression(300, 10), faults={"array1": "noisy"}).write(tmp_path)
    shutil.copy(cels / "array1.CEL.gz", cels / "copy.CEL.gz")
    assert wherefrom.summarize(cels, layout=layout).summary["distrust"] == ["array1", "copy"]


def test_a_copied_scan_is_found(study, tmp_path):
    copy = shutil.copy(study[0] / "array2.CEL.gz", tmp_path / "again.CEL.gz")
    qc = wherefrom.summarize([study[0], copy], layout=study[1]).qc
    assert qc.loc["again", ["verdict", "reasons"]].tolist() == ["distrust", "it is the same scan as array2"]


def test_controls_that_were_never_spiked_judge_no_array(tmp_path, truth):
    result = assess(tmp_path, truth, faults=dict.fromkeys(truth.columns, "no-spikes"))
    assert set(result.qc["verdict"]) == {"good"}
    assert sum("do not rise on most arrays" in note for note in result.notes) == 2
    assert "spiked" not in result.page().methods
