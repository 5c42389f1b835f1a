"""Progress of long steps. The library only reports it; the command line decides whether to draw it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[float], None]
Display = Callable[[str, float], AbstractContextManager[Advance]]

_display: ContextVar[Display | None] = ContextVar("display", default=None)


def progress(label: str | None, total: float) -> AbstractContextManager[Advance]:
    """`with progress("Permuting", 1000) as advance: ... advance(50)`. Without a label nothing is shown."""
    display = _display.get()
    return display(label, total) if display and label else nullcontext(lambda _: None)


@contextmanager
def showing_progress(display: Display | None) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
