"""The record of one analysis: its options, its inputs' checksums, and what it dropped, merged or inferred."""

import functools
import hashlib
import inspect
import logging
import math
import os
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ParamSpec, SupportsInt, TypeVar

import numpy as np

from wherefrom.core.errors import counted, listing
from wherefrom.core.options import checked
from wherefrom.core.threads import using_threads
from wherefrom.core.version import VERSION

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")
SCHEMA_VERSION = 1
_UNRECORDED = ("threads", "work", "scheduler")  # how a result was reached must not change its files
_log = logging.getLogger("wherefrom")


@dataclass(frozen=True)
class Run:
    """Provenance. It holds no clock time or thread count, so that equal analyses write equal files."""

    command: str
    options: dict[str, Any]
    inputs: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list, repr=False)  # the notes that the reader must not miss
    left_out: dict[str, list[str]] = field(default_factory=dict, repr=False)  # genes by reason, for the report
    symbols: dict[str, str] = field(default_factory=dict, repr=False)  # by gene id, to name those left out

    def as_json(self, summary: Mapping[str, Any]) -> dict[str, Any]:
        return {
            "schema_version": SCHEMA_VERSION,
            "package_version": VERSION,
            "command": self.command,
            "options": self.options,
            "inputs": self.inputs,
            "notes": self.notes,
            "summary": _plain(summary),
        }


@dataclass(frozen=True)
class _Recorder:
    run: Run
    hasher: ThreadPoolExecutor
    ended: threading.Event = field(default_factory=threading.Event)
    checksums: dict[Path, Future[dict[str, Any]]] = field(default_factory=dict)


_recorder: ContextVar[_Recorder | None] = ContextVar("recorder", default=None)


def command(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Make a public function: its options are checked, and it runs inside `recording`."""
    signature = inspect.signature(function, eval_str=True)

    @functools.wraps(function)
    def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Returned:
        given = signature.bind(*arguments, **options)
        given.apply_defaults()
        for name, value in given.arguments.items():
            given.arguments[name] = checked(name, value, signature.parameters[name].annotation)
        with recording(function.__name__, given.arguments):
            return function(*given.args, **given.kwargs)

    return call


@contextmanager
def recording(name: str, arguments: Mapping[str, Any]) -> Iterator[Run]:
    """Collect the notes and inputs of a command, and apply its `threads`."""
    options = {option: _plain(value) for option, value in arguments.items() if option not in _UNRECORDED}
    recorder = _Recorder(Run(name, options), ThreadPoolExecutor(1))
    token = _recorder.set(recorder)
    try:
        with using_threads(arguments.get("threads")):
            yield recorder.run
        recorder.run.inputs.extend(job.result() for _, job in sorted(recorder.checksums.items()))
    finally:
        recorder.ended.set()
        recorder.hasher.shutdown(wait=False, cancel_futures=True)
        _recorder.reset(token)


def current_run() -> Run:
    """The record of the command that is running. Outside one, a blank record that nobody reads."""
    return recorder.run if (recorder := _recorder.get()) else Run("", {})


def note(text: str) -> None:
    """Tell the user what was dropped, merged or inferred: on stderr, in `run.json` and in the report."""
    if text not in (notes := current_run().notes):
        notes.append(text)
        _log.info(text)


def caution(*texts: str) -> None:
    """Notes that the reader must not miss. The report also shows them right under the answer."""
    for text in texts:
        note(text)
        if text not in (cautions := current_run().cautions):
            cautions.append(text)


def note_left_out(dropped: Collection[object] | SupportsInt, noun: str, reason: str) -> None:
    """'Left out 2 samples with no time: a and b.', if there are any. Give their names, or only their number."""
    count, named = (len(dropped), f": {listing(dropped)}") if isinstance(dropped, Collection) else (int(dropped), "")
    if count:
        note(f"Left out {counted(count, noun)} {reason}{named}.")


def left_out(genes: Iterable[object], reason: str) -> None:
    """Let a search of the report find genes that were filtered out. The reason completes "left out: …"."""
    if names := list(map(str, genes)):
        current_run().left_out.setdefault(reason, []).extend(names)


def record_symbols(genes: Iterable[str], symbols: Iterable[str]) -> None:
    """So that a gene that is left out can be sought by its symbol too."""
    current_run().symbols.update(zip(genes, symbols, strict=True))


def record_input(path: Path) -> None:
    """Checksum an input in the background while the analysis reads it."""
    recorder = _recorder.get()
    if recorder and path not in recorder.checksums and path.is_file():
        recorder.checksums[path] = recorder.hasher.submit(_describe_file, path, recorder.ended)


def recorded_checksum(path: Path) -> str | None:
    """Wait for the SHA-256 of a recorded input, which spares reading a large file twice."""
    recorder = _recorder.get()
    job = recorder.checksums.get(path) if recorder else None
    return job.result()["sha256"] if job else None


def _describe_file(path: Path, ended: threading.Event) -> dict[str, Any]:
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        # A run that has failed must not wait for the rest of a huge file.
        while not ended.is_set() and (chunk := stream.read(1 << 22)):
            digest.update(chunk)
    return {"path": str(path), "bytes": path.stat().st_size, "sha256": digest.hexdigest()}


def _plain(value: Any) -> Any:
    """A value that strict JSON can hold; objects in memory are described, not copied."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    shape = " × ".join(map(str, getattr(value, "shape", ())))
    return f"<{type(value).__name__} {shape}".rstrip() + ">"
