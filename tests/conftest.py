import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=30, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """Public data that is kept beside the project. Tests that need it are skipped where it is absent."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference data is not beside the project")
    return folder


@pytest.fixture(scope="session")
def command():
    """Run `wherefrom ARGS...` in this process; gives `.exit_code`, `.stdout` and `.stderr`."""
    from wherefrom.cli.main import commands

    return lambda *arguments: CliRunner().invoke(commands, [str(argument) for argument in arguments])
