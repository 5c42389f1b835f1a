"""The one place that sets how kernels are compiled. Import it only from kernel modules: numba is slow to load."""

from collections.abc import Callable
from typing import Any, TypeVar, overload

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile a function, cached on disk and free of the GIL so that `thread_map` can spread it over cores."""

    def compile_(function: Any) -> Any:
        try:
            return numba.njit(function, cache=True, nogil=True, error_model="numpy", **options)
        except RuntimeError:  # nowhere to keep a cache: a read-only install, and no writable home either
            return numba.njit(function, nogil=True, error_model="numpy", **options)

    return compile_ if function is None else compile_(function)
