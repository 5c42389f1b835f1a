"""All-or-nothing output, and provenance."""

import errno
import hashlib
import pickle
import shutil
from pathlib import Path

import pytest

import wherefrom
from wherefrom import InputError
from wherefrom.core.output import check_destination, read_record, staged_output
from wherefrom.core.run import note, record_input, recording
from wherefrom.core.threads import thread_map
from wherefrom.simulate.comparisons import simulate_comparison

RECORD = {"schema_version": 1, "command": "assign"}


def write(folder, *, failure=None, record=RECORD, **files):
    with staged_output(folder, record) as staging:
        for name, text in files.items():
            (staging / name).write_text(text)
        if failure:
            raise failure


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != "run.json"}


def test_a_new_result_replaces_the_old_one_and_spares_the_users_files(tmp_path):
    write(tmp_path, a="1", b="1")
    (tmp_path / "mine").write_text("keep")
    write(tmp_path, a="2")
    assert contents(tmp_path) == {"a": "2", "mine": "keep"}
    with pytest.raises(InputError, match="overwrite your mine"):
        write(tmp_path, a="3", mine="3")
    with pytest.raises(InputError, match="result of `assign`"):
        write(tmp_path, record={**RECORD, "command": "enrich"})
    assert contents(tmp_path) == {"a": "2", "mine": "keep"}


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_failure_leaves_nothing_new_and_harms_nothing_old(tmp_path, failure):
    write(tmp_path / "old", a="1")
    for folder in ("old", "new"):
        with pytest.raises(type(failure)):
            write(tmp_path / folder, a="2", b="2", failure=failure)
    assert [path.name for path in tmp_path.iterdir()] == ["old"]
    assert contents(tmp_path / "old") == {"a": "1"}


@pytest.mark.parametrize("moves_before", range(5))
def test_an_interruption_while_swapping_is_undone(tmp_path, monkeypatch, moves_before):
    write(tmp_path, a="1")
    rename, moves = Path.rename, iter(range(99))

    def interrupted(source, target):
        if next(moves) == moves_before:
            raise KeyboardInterrupt
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, a="2", b="2")
    assert (contents(tmp_path), read_record(tmp_path)["files"]) == ({"a": "1"}, ["a"])


@pytest.mark.parametrize("moves_before", range(7))
def test_a_kill_while_swapping_loses_nothing_and_blocks_no_run(tmp_path, monkeypatch, moves_before):
    folder, left = tmp_path / "out", tmp_path / "left"
    write(folder, a="1", c="1")
    (folder / "mine").write_text("keep")
    rename, moves = Path.rename, iter(range(99))

    def watched(source, target):
        # A kill leaves the folder as it stands at that moment: before the first move, or after any.
        if moves_before == 0 and not left.exists():
            shutil.copytree(folder, left)
        rename(source, target)
        if next(moves) + 1 == moves_before:
            shutil.copytree(folder, left)

    monkeypatch.setattr(Path, "rename", watched)
    write(folder, a="2", b="2")
    monkeypatch.undo()
    check_destination(left, "assign")
    assert contents(left) == {"mine": "keep"} | ({"a": "2", "b": "2"} if moves_before == 6 else {"a": "1", "c": "1"})
    write(left, b="3")
    assert contents(left) == {"b": "3", "mine": "keep"}


def test_a_record_from_a_later_release_is_refused(tmp_path):
    write(tmp_path, record={**RECORD, "schema_version": 2})
    with pytest.raises(InputError, match="newer wherefrom"):
        read_record(tmp_path)


def test_notes_and_checksums_are_collected_from_all_threads(tmp_path):
    (tmp_path / "input").write_bytes(b"abc")
    with recording("x", {"path": tmp_path, "threads": 2}) as run:
        thread_map(lambda job: job(), [lambda: note("dropped"), lambda: record_input(tmp_path / "input")])
    assert (run.notes, run.options) == (["dropped"], {"path": str(tmp_path)})
    assert run.inputs[0]["sha256"] == hashlib.sha256(b"abc").hexdigest()


def test_a_tilde_is_the_home_folder_in_python_too(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    simulate_comparison(genes=50).write(tmp_path)
    compare = pickle.loads(pickle.dumps(wherefrom.compare))
    result = compare("~/expression.tsv", Path("~/samples.tsv"), design="~group", contrast=("group", "B", "A"))
    assert result.write("~/out", report=False) == tmp_path / "out"
