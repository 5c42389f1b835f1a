"""Speed of `loci`: five million simulated annotation rows, and the profile search against nhmmer."""

import gzip
import shutil
import tempfile
from pathlib import Path

from timing import parser, print_header, print_row, time_command, time_process

from wherefrom.formats.fasta import fasta_text, read_fasta
from wherefrom.simulate.repeats import repeatmasker_text, simulate_repeats

ROWS = 5_000_000


def write_annotation(path: Path, rows: int) -> int:
    """One simulated chromosome of 400 families, written again under new names. Two rows in three are LTR class."""
    annotation = simulate_repeats(families=400, copies=25, chromosomes=1, spacing=1_500).annotation
    text, count = repeatmasker_text(annotation), -(-rows // len(annotation))
    with path.open("w") as stream:
        stream.writelines(text.replace("chr1", f"chr{number + 1}") for number in range(count))
    return count * len(annotation)


def profile_search(design: Path, scratch: Path, large: bool) -> None:
    genome, profiles = design / "genome/hg19_chrX_1-50Mb.fa.gz", design / "hmm/dfam_core24.hmm.gz"
    chosen = (b"NAME  HERVH\n", b"NAME  LTR7\n")
    records = gzip.decompress(profiles.read_bytes()).split(b"//\n")
    (scratch / "HERVH.hmm").write_bytes(b"".join(text + b"//\n" for text in records if any(map(text.count, chosen))))
    (scratch / "part.fa").write_text(fasta_text([("chrX", next(read_fasta(genome)).sequence[3_400_000:4_400_000])]))
    ours = time_command(
        "loci",
        "--genome",
        scratch / "part.fa",
        "--profiles",
        scratch / "HERVH.hmm",
        "--no-report",
        "--threads",
        1,
        repeats=2,
    )
    nhmmer = ["nhmmer", "--cut_tc", "--cpu", 1, "-o", scratch / "hits", scratch / "HERVH.hmm", scratch / "part.fa"]
    peer = ("nhmmer", time_process(nhmmer)) if shutil.which("nhmmer") else ()
    print_row("loci: HERVH and LTR7 profiles on 1 Mb of chrX, one thread", ours, *peer)
    if large:
        timing = time_command("loci", "--genome", genome, "--profiles", profiles, "--no-report")
        print_row("loci: 24 profiles on 50 Mb of chrX", timing)


def main() -> None:
    arguments = parser(__doc__).parse_args()
    print_header()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "genome.fa.out"
        write_annotation(path, 1)
        time_command("loci", path, "--no-report")  # compiles the kernels
        for rows in (ROWS // 10, ROWS):
            written = write_annotation(path, rows)
            print_row(f"loci: {written:,} simulated RepeatMasker rows, with the report", time_command("loci", path))
        if (arguments.data / "design").is_dir():
            profile_search(arguments.data / "design", Path(folder), arguments.large)


if __name__ == "__main__":
    main()
