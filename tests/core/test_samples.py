import pandas as pd
import pytest

from wherefrom import InputError
from wherefrom.core.samples import match_names, natural_order, resolve_names
from wherefrom.core.sheet import Sheet


def test_names_match_across_spellings_but_never_by_guess():
    wanted = ["8dpp-1", " wt A", "s3", "007", "a-1", "a.1", "x_1", "X-1"]
    available = ["X8dpp.1", "WT_a", "/data/s3.CEL.gz", "7", "a.1", "a-1", "x.1"]
    assert match_names(wanted, available) == dict(zip(wanted, [*available[:4], "a-1", "a.1"], strict=False))


def test_natural_order():
    assert natural_order(["10 dpp", "8 dpp", "10 dpp", "P1.5", "P1"]) == ["8 dpp", "10 dpp", "P1", "P1.5"]


def test_numbered_batches_are_labels_and_ages_are_numbers():
    sheet = pd.DataFrame({"Batch": ["1", "2", "3"], "donor_age": ["30", "41,5", "50"], "sex": ["F", "f", ""]})
    matrix = Sheet.of(sheet).covariates(["batch", "donor_age"])
    assert matrix.to_dict("list") == {"Batch=2": [0, 1, 0], "Batch=3": [0, 0, 1], "donor_age": [30, 41.5, 50]}
    with pytest.raises(InputError, match="sex has no value"):
        Sheet.of(sheet).covariates(["sex"])


@pytest.mark.parametrize(
    "form",
    [
        "{}Aligned.sortedByCoord.out.bam",
        "star/{}_Aligned.out.bam",
        "{}.markdup.sorted.bam",
        "{}_S7_L001_R1_001_val_1.fq.gz",
        "out/{}/accepted_hits.bam",
        "X.data.run7.{}.mm10.q30.bam",
        "{}_count",
        "{}_GRCm39_final",
        "{}.tabular",
        "Sample_{}_R1",
        "Specimen_001_{}.fcs",
    ],
)
def test_what_pipelines_add_to_a_name(form):
    names = ["C-1", "C-10", "C-1_2", "T_S1"]
    pairs = {name: form.format(name) for name in names}
    assert match_names(names, list(pairs.values())[::-1]) == pairs
    assert match_names(pairs.values(), names) == {file: name for name, file in pairs.items()}


def test_endings_never_join_different_samples():
    assert match_names(["WT_S1", "C1"], ["WT_S2", "C1_L001.bam", "C1_L002.bam"]) == {}
    assert match_names(["A_1.bam", "A_2.bam"], ["B_1.bam", "B_2.bam"]) == {}
    assert match_names(["0.0", "0.5", "-1.0"], ["0", "0,5", "1", "-1"]) == {"0.0": "0", "0.5": "0,5", "-1.0": "-1"}


def test_a_level_is_not_a_file_name():
    with pytest.raises(InputError, match="no level named WT"):
        resolve_names(["WT"], ["WT/KO", "WT sorted", "KO"], "level")
