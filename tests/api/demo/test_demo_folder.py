"""A second demo into the same folder."""

import json

import pytest

import wherefrom
from wherefrom.api.demo import STUDIES


@pytest.fixture(autouse=True)
def quick_studies(monkeypatch):
    def study(made):
        made.title = f"The study {made.folder}"
        made.inputs.mkdir(parents=True)
        (made.inputs / "samples.tsv").write_text(f"seed {made.seed}")

    for name in STUDIES:
        monkeypatch.setitem(STUDIES, name, study)


def test_the_other_studies_stay_in_the_folder_and_its_index(tmp_path):
    for name, seed in (("testis", 0), ("skin", 0), ("skin", 1), ("testis", 2)):
        wherefrom.demo(name, output=tmp_path, seed=seed)
    assert {path.parts[-3]: path.read_text() for path in tmp_path.rglob("*.tsv")} == {
        "testis": "seed 2",
        "skin": "seed 1",
    }
    assert "The study skin" in (tmp_path / "report.html").read_text()
    assert not list(tmp_path.glob("edited*"))


@pytest.mark.parametrize("has_checksums", [True, False])
def test_each_edit_is_saved_before_it_is_replaced(tmp_path, has_checksums):
    wherefrom.demo(output=tmp_path)
    if not has_checksums:
        record = json.loads((tmp_path / "run.json").read_text())
        del record["checksums"], record["studies"]
        (tmp_path / "run.json").write_text(json.dumps(record))
    for edit in ("first", "second"):
        (tmp_path / "skin/inputs/samples.tsv").write_text(edit)
        wherefrom.demo("testis", output=tmp_path)
        wherefrom.demo(output=tmp_path)
    assert [path.read_text() for path in sorted(tmp_path.glob("edited-*/*/*/*"))] == ["first", "second"]
    assert (tmp_path / "skin/inputs/samples.tsv").read_text() == "seed 0"
