import errno

import numba
from numba.core.caching import IndexDataCacheFile

from wherefrom.core.jit import kernel


def double(value):
    return 2 * value


def test_a_kernel_is_cached_and_runs_even_if_the_disk_is_full(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    with monkeypatch.context() as disk:
        disk.setattr(IndexDataCacheFile, "_save_data", full)
        assert kernel(double)(2) == 4
    assert not list(tmp_path.rglob("*.nb*"))
    kernel(double)(2)
    assert (again := kernel(double))(3) == 6
    assert again.stats.cache_hits
