"""Every public function is described in full, its example runs, and the reference shows it."""

import doctest
import inspect
import re
import subprocess
import sys

import pytest

import wherefrom
from scripts import build_reference
from scripts.build_reference import FUNCTIONS
from wherefrom.report.result import Result
from wherefrom.simulate.testis import simulate_atlas

PUBLIC = [*FUNCTIONS, wherefrom.ReplicateMixture]
# `fetch` downloads, so test_fetch.py runs its example against a local server.
OFFLINE = [member for member in [*PUBLIC, simulate_atlas] if member is not wherefrom.fetch]


def name(member):
    return member.__name__


def run_example(member):
    """With no names given to it, as when a reader pastes it."""
    example = doctest.DocTestParser().get_doctest(member.__doc__, {}, name(member), None, 0)
    outcome = doctest.DocTestRunner(verbose=False).run(example)
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize("member", PUBLIC, ids=name)
def test_arguments_and_result_are_described(member):
    text = inspect.getdoc(member)
    described = re.findall(r"^    (\w+): ", text.partition("\nArgs:")[2].partition("\n\n")[0], re.MULTILINE)
    assert sorted(described) == sorted(inspect.signature(member).parameters)
    assert "\nReturns:" in text or inspect.isclass(member)
    assert "\nExample:" in text


@pytest.mark.parametrize("member", OFFLINE, ids=name)
def test_the_example_runs(member, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_example(member)


def test_the_reference_shows_every_function_and_result(tmp_path):
    pytest.importorskip("pdoc")
    subprocess.run([sys.executable, build_reference.__file__, tmp_path], check=True)
    pages = "".join(page.read_text(encoding="utf-8") for page in tmp_path.rglob("*.html"))
    shown = set(re.findall(r'<section id="(\w+)"', pages))
    assert set(map(name, [*PUBLIC, *Result.__subclasses__()])) <= shown
