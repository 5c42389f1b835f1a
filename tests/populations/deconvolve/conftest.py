import numpy as np
import pytest

from wherefrom.simulate.testis import simulate_atlas, simulate_testis


@pytest.fixture(scope="package")
def study():
    return simulate_testis(genes=1500, samples=24)


@pytest.fixture(scope="package")
def atlas(study):
    return simulate_atlas(study, cells=40)


@pytest.fixture(scope="package")
def profiles(atlas):
    return atlas.counts.T.groupby(atlas.labels, sort=False).mean().T * 100


def rmse(estimated, truth):
    return np.sqrt(((estimated - truth) ** 2).stack().mean())
