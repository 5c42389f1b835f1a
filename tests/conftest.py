import os
import shutil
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


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, timeout=120_000)


@pytest.fixture
def page(browser):
    """A tab with no network. A script error, a dialog or a request for anything outside the file fails the test."""
    with browser.new_context(offline=True, viewport={"width": 1280, "height": 720}) as context:
        context.set_default_timeout(120_000)  # tests wait for states, so this only bounds a failure
        page, problems = context.new_page(), []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request))
        yield page
    assert not problems
