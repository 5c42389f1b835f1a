"""What the benchmarks share: timing whole processes or calls, and printing one Markdown table."""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType

WHEREFROM = (sys.executable, "-m", "wherefrom")
# Linux counts a parent's memory towards its child's peak, so the command is started from a small go-between.
_GO_BETWEEN = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
figures = time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss
open(sys.argv[1], "w").write(" ".join(map(str, figures)))
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    peak_mb: float | None = None


Peers = Mapping[str, Timing]
NO_PEERS: Peers = MappingProxyType({})


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--large", action="store_true", help="run the largest cases, which take minutes")
    options.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/data", help="reference data")
    return options


def time_process(command: str | Sequence[object], *, repeats: int = 1) -> Timing:
    """The quickest of some runs of an argument list or a shell line."""
    arguments = ["sh", "-c", command] if isinstance(command, str) else [str(part) for part in command]
    timings = []
    for _ in range(repeats):
        with tempfile.NamedTemporaryFile("r") as figures:
            done = subprocess.run([sys.executable, "-Sc", _GO_BETWEEN, figures.name, *arguments], capture_output=True)
            if done.returncode:
                raise RuntimeError(f"{shlex.join(arguments)[:300]} failed: {os.fsdecode(done.stderr)[-2000:]}")
            seconds, cpu_seconds, peak = map(float, figures.read().split())
        timings.append(Timing(seconds, cpu_seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)))
    return min(timings, key=lambda timing: timing.seconds)


def time_command(*arguments: object, repeats: int = 1) -> Timing:
    """`wherefrom ARGS...` as a whole process, writing to a scratch folder unless `-o` is given."""
    with tempfile.TemporaryDirectory() as scratch:
        output = () if "-o" in arguments else ("-o", Path(scratch) / "out")
        return time_process([*WHEREFROM, *arguments, *output], repeats=repeats)


def time_call(call: Callable[[], object], *, repeats: int = 1) -> Timing:
    timings = []
    for _ in range(repeats):
        start, cpu_start = time.perf_counter(), time.process_time()
        call()
        timings.append(Timing(time.perf_counter() - start, time.process_time() - cpu_start))
    return min(timings, key=lambda timing: timing.seconds)


def print_header() -> None:
    print("| Job | Command | With report | Library | Peak MB | Peer, and times faster |")
    print("|---|--:|--:|--:|--:|---|", flush=True)


def print_row(
    job: str,
    *,
    command: Timing | None = None,
    with_report: Timing | None = None,
    library: Timing | None = None,
    peers: Peers = NO_PEERS,
    session_peers: Peers = NO_PEERS,
) -> None:
    """`peers` are whole processes, set against the command; `session_peers` are calls, set against the library."""
    timings = command, with_report, library
    peak = max((timing.peak_mb for timing in timings if timing and timing.peak_mb), default=None)
    ratios = [_ratio(name, theirs, command) for name, theirs in peers.items()]
    ratios += [_ratio(f"{name}, already running", theirs, library) for name, theirs in session_peers.items()]
    seconds = [f"{timing.seconds:.2f}" if timing else "" for timing in timings]
    print(f"| {' | '.join([job, *seconds, f'{peak:,.0f}' if peak else '', '; '.join(ratios)])} |", flush=True)


def _ratio(peer: str, theirs: Timing, ours: Timing) -> str:
    return f"{peer} {theirs.seconds:.2f} s: **{theirs.seconds / ours.seconds:.1f}×**"


def benchmark(
    job: str,
    arguments: Sequence[object],
    call: Callable[[], object],
    *,
    peers: Peers = NO_PEERS,
    session_peers: Peers = NO_PEERS,
    repeats: int = 1,
) -> None:
    """Time one job in all three ways. Repeat a short one, so that compiling and importing are not counted."""
    print_row(
        job,
        command=time_command(*arguments, "--no-report", repeats=repeats),
        with_report=time_command(*arguments),
        library=time_call(call, repeats=repeats),
        peers=peers,
        session_peers=session_peers,
    )
