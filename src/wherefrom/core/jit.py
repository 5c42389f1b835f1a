"""The one place that sets how kernels are compiled. Import it only from kernel modules: numba is slow to load."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, overload

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])
# Nothing calls a kernel from C, and each wrapper left out shortens the first run.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    """What `cache=True` sets up, except that a full disk costs only the time to compile again."""

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except OSError:
            # The index is written first, and could now point to the code of an earlier version.
            with suppress(OSError):
                Path(self._cache_file._index_path).unlink()


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile a function, cached on disk and free of the GIL so that `thread_map` can spread it over cores."""

    def compile_(function: Any) -> Any:
        compiled = numba.njit(function, nogil=True, **_OPTIONS, **options)
        with suppress(RuntimeError):  # nowhere to keep a cache: a read-only install, and no writable home either
            compiled._cache = _OptionalCache(function)
        return compiled

    return compile_ if function is None else compile_(function)


@overload
def subroutine(function: Function, /) -> Function: ...
@overload
def subroutine(**options: Any) -> Callable[[Function], Function]: ...
def subroutine(function: Any = None, /, **options: Any) -> Any:
    """Compile a function that only kernels call. That is quicker than for a kernel, but Python cannot call it."""
    compile_ = numba.njit(no_cpython_wrapper=True, **_OPTIONS, **options)
    return compile_ if function is None else compile_(function)
