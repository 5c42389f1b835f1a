"""Run every speed benchmark, or those named, and print their tables. Keep the machine otherwise idle."""

import subprocess
import sys
from pathlib import Path

from timing import WHEREFROM, parser, print_header, print_row, time_process

AREAS = (
    "populations",
    "deconvolve",
    "cycles",
    "rhythms",
    "loci",
    "design",
    "primers",
    "hybridisation",
    "arrays",
    "comparisons",
    "donors",
    "within",
    "enrichment",
    "reports",
)

if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("areas", nargs="*", metavar="AREA", help=f"any of {', '.join(AREAS)}")
    options.add_argument("--peer-python", help="a Python with the enrichment peers; see enrichment.py")
    chosen = options.parse_args()
    print_header()
    print_row("--help", command=time_process([*WHEREFROM, "--help"], repeats=5))
    failed = []
    for area in chosen.areas or AREAS:
        print(f"\n## {area}\n", flush=True)
        command = [
            sys.executable,
            Path(__file__).with_name(f"{area}.py"),
            "--data",
            chosen.data,
            *["--large"] * chosen.large,
        ]
        if area == "enrichment" and chosen.peer_python:
            command += ["--peer-python", chosen.peer_python]
        if subprocess.run(command).returncode:
            failed.append(area)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
