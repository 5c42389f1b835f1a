"""Loops that are interpreted until the work would take longer than loading numba, and compiled from then on."""

from collections.abc import Callable, Sequence
from functools import cache, wraps
from typing import Any

import numpy as np

Loop = Callable[..., None]
_microseconds_left = 400_000.0


def tiered(*, microseconds: float, calls: Sequence[Callable[..., Any]] = ()) -> Callable[[Loop], Loop]:
    """A kernel that fills arrays given to it. `microseconds` is the interpreter's time for each item of the first.

    Interpreted, it sees each array as a memoryview, so it may only index them and ask their length. It must give the
    same result in Python's numbers as in 64-bit ones. `calls` lists the plain functions that it uses.
    """

    def decorate(loop: Loop) -> Loop:
        @wraps(loop)
        def run(*arguments: Any) -> None:
            global _microseconds_left
            _microseconds_left -= microseconds * len(arguments[0])
            if _microseconds_left < 0:
                return _compiled(loop, *calls)(*arguments)
            with np.errstate(over="ignore"):
                return loop(*(value.data if isinstance(value, np.ndarray) else value for value in arguments))

        return run

    return decorate


@cache
def _compiled(loop: Loop, *calls: Callable[..., Any]) -> Loop:
    from numba.extending import register_jitable

    from wherefrom.core.jit import kernel

    for function in calls:
        register_jitable(function)
    return kernel(loop)
