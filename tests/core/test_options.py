"""Every command checks its options in one way, before it reads anything."""

import math
import pickle

import pytest

import wherefrom
from wherefrom import OptionError
from wherefrom.core.expression import Scale
from wherefrom.core.run import caution, command, current_run, note


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("assign", {"method": "nnls"}, "--method must be one of mixture, pmca, not 'nnls'"),
        ("assign", {"min_expression": -1}, "--min-expression must be 0 or more"),
        ("compare", {"min_count": math.nan}, "--min-count must be 0 or more"),
        ("compare", {"fdr": "5%"}, "--fdr must be between 0 and 1"),
        ("compare", {"scale": "ln"}, "--scale must be one of counts, linear, log2"),
        ("titration", {"versus_scale": "ln"}, "--versus-scale must be one of"),
        ("titration", {"min_count": -1}, "--min-count"),
        ("deconvolve", {"reference_scale": "ln"}, "--reference-scale must be one of"),
        ("cycle", {"cycle_length": math.inf}, "--cycle-length must be above 0"),
        ("cluster", {"threads": 0}, "--threads must be 1 or more"),
        ("design", {"strand": "plus"}, "--strand must be one of"),
        ("design", {"strand": None}, "--strand must be one of"),
        ("cycle", {"fdr": None}, "--fdr must be between"),
        ("primers", {"batch": 0}, "--batch must be 1 or more"),
        ("offtargets", {"seed": -1}, "--seed must be 0 or more"),
    ],
)
def test_a_bad_option_is_refused_before_the_files_are_opened(name, options, message):
    with pytest.raises(OptionError, match=message):
        getattr(wherefrom, name)("absent", "absent", **options)


def test_a_command_gets_and_records_its_arguments_as_checked(monkeypatch):
    @command
    def example(paths, *, scale: Scale | None = None, work=None):
        note("A note.")
        caution("A caution.", "A caution.")
        return paths, scale, current_run()

    monkeypatch.setenv("HOME", "/home/me")
    paths, scale, run = example(iter(["~/a", "b"]), scale="LOG2", work="here")
    assert (paths, scale) == (["/home/me/a", "b"], "log2")
    assert example({"rma": "~/a"})[0] == {"rma": "/home/me/a"}
    assert run.options == {"paths": paths, "scale": "log2"}
    assert (run.notes, run.cautions) == (["A note.", "A caution."], ["A caution."])


def test_a_command_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(wherefrom.assign)) is wherefrom.assign
