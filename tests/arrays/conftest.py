import pytest

from wherefrom.simulate.arrays import simulate_arrays, simulate_expression


@pytest.fixture(scope="session")
def truth():
    return simulate_expression(300, 6)


@pytest.fixture(scope="session")
def simulated(truth):
    return simulate_arrays(truth)


@pytest.fixture(scope="session")
def study(simulated, tmp_path_factory):
    """The folder of CEL files and the CDF. Do not write to them."""
    return simulated.write(tmp_path_factory.mktemp("study"))
