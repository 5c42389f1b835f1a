"""The manual's examples run, its commands parse, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from wherefrom.cli.main import commands

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WALKS = (ROOT / "docs/walk-throughs.md").read_text().split("\n## ")[1:]


def code(text, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))


def shell_lines(text):
    lines = re.split(r"\n|&&", code(text, "sh").replace("\\\n", " "))
    return list(filter(None, (shlex.split(line, comments=True) for line in lines)))


@pytest.mark.parametrize("walk", WALKS, ids=lambda walk: walk.partition("\n")[0])
def test_a_walk_through_runs(command, tmp_path, monkeypatch, walk):
    monkeypatch.chdir(tmp_path)
    for program, *arguments in shell_lines(walk):
        if program == "cd":
            monkeypatch.chdir(*arguments)
        else:
            done = command(*arguments, "--no-report")
            assert done.exit_code == 0, (arguments, done.output)


def test_the_python_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code((ROOT / "docs/python.md").read_text(), "python"), {})
    assert (tmp_path / "assigned/figures/concordance.svg").is_file()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_resolve(page):
    text = page.read_text()
    for program, *arguments in shell_lines(text):
        if program == "wherefrom" and "--help" not in arguments:
            commands.get_command(None, arguments[0]).make_context(arguments[0], arguments[1:])
    compile(code(text, "python"), page.name, "exec")
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
