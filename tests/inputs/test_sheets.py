import numpy as np
import pandas as pd
import pytest

from wherefrom import cycle
from wherefrom.core.errors import InputError, OptionError
from wherefrom.cycles.times import order_times
from wherefrom.formats.tables.sample_sheets import read_sample_sheet
from wherefrom.inputs.expression import load_study
from wherefrom.inputs.sheets import typed_sheet


def sheet(**columns):
    frame = pd.DataFrame({name: cells.split("|") for name, cells in columns.items()})
    return frame.set_axis([f"s{number}" for number in range(len(frame))])


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        ("850|1,200|1,000|640", [850, 1200, 1000, 640]),
        ("1,5|2,25|3|1,125", [1.5, 2.25, 3, 1.125]),
        ("1 200|−3|+4|12%", [1200, -3, 4, 12]),
        ("1.125|2.375|3|4", [1.125, 2.375, 3, 4]),
        ("7.1|#DIV/0!|n.d.|-|8|unknown|None|9", [7.1, np.nan, np.nan, np.nan, 8, np.nan, np.nan, 9]),
    ],
)
def test_numbers_as_people_write_them(cells, numbers):
    typed = typed_sheet(sheet(x=cells))
    np.testing.assert_array_equal(typed.quantity("x"), numbers)
    assert (typed.labels["x"] == "").tolist() == np.isnan(numbers).tolist()


@pytest.mark.parametrize(
    "cells", ["2|6|1O|4|2|6", "2|2|4|4|6|6|1O|1O", "31|45|>90|>90|52|60", "1,200|1,350", "1|2..5|3"]
)
def test_a_typo_stops_only_a_run_that_uses_the_column(cells):
    typed = typed_sheet(sheet(x=cells))
    with pytest.raises(InputError, match="column x holds numbers, but sample s"):
        typed.quantity("x")
    with pytest.raises(InputError, match="holds numbers"):
        typed.covariates(["x"])


@pytest.mark.parametrize("cells", ["vehicle|vehicle|10|10|100|100", "None|None|1|1|5|5", "-|-|+|+", "ND|ND|HFD|HFD"])
def test_labels_stay_labels(cells):
    typed = typed_sheet(sheet(x=cells))
    assert typed.quantity("x") is None
    assert typed.labels["x"].tolist() == cells.split("|")


def test_numbered_batches_are_labels():
    typed = typed_sheet(sheet(PatientID="1|2|3", donor_age="30|41|52"))
    assert typed.quantities == {"donor_age"}


@pytest.mark.parametrize(
    ("columns", "roles"),
    [
        ({"Time_h": "0|0|2|2", "mouse": "a|b|c|d", "replicate": "1|2|1|2"}, {"time": "Time_h"}),
        ({"age": "30|41|30|41", "day": "0|0|7|7", "DonorID": "a|b|a|b"}, {"time": "day", "subject": "DonorID"}),
        ({"condition": "0h|0h|6h|6h", "seq_batch": "1|2|1|2"}, {"time": "condition", "batch": "seq_batch"}),
        ({"condition": "T1|T1|T2|T2"}, {"condition": "condition"}),
        ({"time": "0|1|2|2", "condition": "before|infected|infected|infected"}, {"time": "time"}),
        ({"time": "0|0|2|2", "group": "a0|b0|a2|b2", "genotype": "a|b|a|b"}, {"time": "time", "condition": "genotype"}),
        ({"replicate": "donor1|donor2|donor1|donor2", "batch": "1|1|1|1"}, {"subject": "replicate"}),
    ],
)
def test_roles_come_from_names_and_values(columns, roles):
    assert typed_sheet(sheet(**columns)).roles == roles


def test_roles_can_be_picked_or_turned_off():
    frame = sheet(time="0|0|2|2", donor="a|b|a|b", genotype="x|y|x|y", diet="c|d|d|c")
    assert typed_sheet(frame).other_conditions == ("diet",)
    assert typed_sheet(frame, subject="none", condition="Diet").roles == {"time": "time", "condition": "diet"}
    with pytest.raises(OptionError, match="different columns"):
        typed_sheet(frame, subject="donor", batch="donor")


@pytest.mark.parametrize(
    "labels",
    [
        "D-7|D-1|D0|D1|D3",
        "day-1|day-3|day-10",
        "Day−2|Day 0|Day+2",
        "day-0|day-1|day2",
        "T-24h|T0h|T24h",
        "-5|360|1,005",
    ],
)
def test_a_dash_is_a_sign_only_beside_labels_without_one(labels):
    assert order_times(labels.split("|")[::-1]) == (list(range(labels.count("|"), -1, -1)), True)


def groups(tmp_path, text, samples, name="sheet.csv"):
    (tmp_path / name).write_text(text)
    counts = pd.DataFrame([np.arange(len(samples)) + 200] * 2, ["g1", "g2"], samples)
    return load_study(counts, tmp_path / name)[1].iloc[:, -1].to_dict()


@pytest.mark.parametrize(
    "text",
    [
        '"","mouse","group"\n"1",1,"a"\n"2",3,"a"\n"3",2,"b"\n',
        "Unnamed: 0,order,ID,group\n1,3,1,a\n2,2,3,a\n3,1,2,b\n",
        ",replicate,group\n1,1,a\n3,2,a\n2,1,b\n",
        "sample,fastq_1,Lane,group\n1,x,1,a\n1,y,2,a\n2,z,1,b\n3,w,1,a\n",
        "sample,1,2,3\ngroup,a,b,a\n",
        "[Header],\nDate,2021\n[Data],\nSample_ID,group\n1,a\n2,b\n3,a\n",
        "1,a\n2,b\n3,a\n",
        "sample,group\n1,a\n2,b\n3,a\n\nNote,redone\nNote,twice\n,later\n",
    ],
)
def test_each_sample_gets_its_own_group(tmp_path, text):
    assert groups(tmp_path, text, ["1", "2", "3"]) == {"1": "a", "2": "b", "3": "a"}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("s.csv", "mouse,animal_id,group\n1,2,a\n2,3,b\n3,1,a\n", "mouse and animal_id could each name"),
        ("s.csv", "sample,lane,group\n1,1,a\n1,2,b\n2,1,b\n", "sample 1 twice, with a different group"),
        ("s.cls", "3 2 1\n# a b\n1 0 0\n", "could be a, .* or b"),
        ("s.cls", "2 2 1\n# a b\n0 1\n", "2 labels, but .* 3 samples"),
    ],
)
def test_sheets_with_two_readings(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        groups(tmp_path, text, ["1", "2", "3"], name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("s.cls", "3 2 1\n# a b\n0 1 0\n"),
        ("s.cls", "3 2 1\n#b a\na\tb\ta\n"),
        (
            "matrix.txt",
            '!Series_title\t"x"\n!Sample_title\t"one"\t"two"\t"three"\n!Sample_geo_accession\tGSM1\tGSM2\tGSM3\n'
            '!Sample_description\tx\ty\tz\n!Sample_characteristics_ch1\t"group: a"\t"group: b"\t"group: a"\n',
        ),
        (
            "family.soft",
            "^DATABASE = Geo\n"
            + "".join(
                f"^SAMPLE = GSM{title}\n!Sample_title = {title}\n!Sample_characteristics_ch1 = group: {group}\n"
                for title, group in zip("xyz", "aba", strict=True)
            ).replace("GSMx", "GSM1"),
        ),
    ],
)
def test_other_formats_as_sheets(tmp_path, name, text):
    assert groups(tmp_path, text, ["z", "y", "x"], name) == {"x": "a", "y": "b", "z": "a"}


def test_a_mistyped_time_stops_the_run():
    values = pd.DataFrame(np.random.default_rng(0).normal(9, 1, (50, 6)), columns=[f"s{n}" for n in range(6)])
    with pytest.raises(InputError, match="sample s5 has '1O'"):
        cycle(values.rename("g{}".format), sheet(time="0|0|5|5|10|1O"), scale="log2")


@pytest.mark.parametrize(
    "lines",
    [
        "!Sample_title\tliver 1 [a1]\tliver 2 [b1]\n",
        "!Sample_description\tpolyA\tpolyA\n!Sample_description\ta1\tb1\n",
        "!Sample_description\tpolyA\tpolyA\n!Sample_description\tLibrary name: a1\tLibrary name: b1\n",
    ],
)
def test_geo_samples_go_by_their_library_names(tmp_path, lines):
    rest = "!Sample_geo_accession\tGSM1\tGSM2\n!Sample_characteristics_ch1\tdiet: fat\tdiet: chow\n"
    (tmp_path / "m.txt").write_text(lines + rest)
    assert read_sample_sheet(tmp_path / "m.txt", known=["a1", "b1"])["diet"].to_dict() == {"a1": "fat", "b1": "chow"}


def test_a_sheet_of_arrayexpress(tmp_path):
    rows = [f"{name}\tP1\tP2\t{name}_{end}.fq\t{name[0]}\n" for name in ("a1", "b1") for end in "12"]
    (tmp_path / "s.txt").write_text("Source Name\tProtocol REF\tProtocol REF\tScan Name\tdiet\n" + "".join(rows))
    assert read_sample_sheet(tmp_path / "s.txt", known=["a1", "b1"])["diet"].tolist() == ["a", "b"]
