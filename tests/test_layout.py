"""The naming rules of docs/architecture.md."""

import ast
from collections import Counter
from pathlib import Path

import wherefrom
from wherefrom.cli.main import commands

SOURCE = Path(wherefrom.__file__).parent
COMMANDS = set(commands.list_commands(None))


def modules(folder):
    return {path.stem for path in folder.iterdir() if path.suffix == ".py" or (path / "__init__.py").exists()}


def definitions(kind):
    for path in SOURCE.rglob("*.py"):
        yield from ((path, node) for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, kind))


def test_no_two_classes_share_a_name():
    names = Counter(node.name for _, node in definitions(ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_only_commands_have_twenty_parameters():
    for path, node in definitions(ast.FunctionDef):
        if len(node.args.args + node.args.kwonlyargs) >= 20:
            assert path == SOURCE / "api" / f"{node.name}.py"


def test_a_command_has_one_file_name():
    assert modules(SOURCE / "api") == COMMANDS | {"__init__", "models"}
    assert modules(SOURCE / "cli") >= COMMANDS
    for package in ("report", "plots"):
        assert COMMANDS - modules(SOURCE / package) == {"demo", "fetch"}  # these draw nothing


def test_tests_are_arranged_like_the_source():
    tests = Path(__file__).parent
    folders = {path.parent.relative_to(tests) for path in tests.rglob("test_*.py")}
    assert {folder for folder in folders if not (SOURCE / folder).is_dir()} == {Path("stored")}
