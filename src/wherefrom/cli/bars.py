"""Progress bars, drawn only on a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from wherefrom.core.progress import Advance, showing_progress


@contextmanager
def terminal_progress() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import Progress

    bars = Progress(console=Console(stderr=True, soft_wrap=True), transient=True, redirect_stdout=False)

    @contextmanager
    def bar(label: str, total: float) -> Iterator[Advance]:
        task = bars.add_task(label, total=total)
        try:
            yield lambda amount: bars.advance(task, amount)
        finally:
            bars.remove_task(task)

    with bars, showing_progress(bar):
        yield
