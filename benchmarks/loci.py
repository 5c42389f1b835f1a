"""Speed of `loci`: five million simulated annotation rows, and the profile search against nhmmer."""

import gzip
import tempfile
from functools import partial
from pathlib import Path

from installed import has_data, has_programs
from timing import benchmark, parser, print_header, print_row, time_command, time_process

import wherefrom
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


def profile_search(genome: Path, profiles: Path, scratch: Path, megabases: int) -> None:
    """Both sides run on one thread."""
    chosen = (b"NAME  HERVH\n", b"NAME  LTR7\n")
    records = gzip.decompress(profiles.read_bytes()).split(b"//\n")
    hervh, part = scratch / "HERVH.hmm", scratch / "part.fa"
    hervh.write_bytes(b"".join(text + b"//\n" for text in records if any(map(text.count, chosen))))
    part.write_text(fasta_text([("chrX", next(read_fasta(genome)).sequence[3_400_000:][: megabases * 10**6])]))
    nhmmer = ["nhmmer", "--cut_tc", "--cpu", 1, "-o", scratch / "hits", hervh, part]
    benchmark(
        f"`loci`, HERVH and LTR7 profiles on {megabases} Mb of chrX, one thread",
        ["loci", "--genome", part, "--profiles", hervh, "--threads", 1],
        partial(wherefrom.loci, genome=part, prototypes=hervh, threads=1),
        peers={"nhmmer": time_process(nhmmer)} if has_programs("nhmmer") else {},
        repeats=2 if megabases == 1 else 1,
    )


def annotation(scratch: Path, rows: int) -> None:
    written = write_annotation(path := scratch / "genome.fa.out", rows)
    job = f"`loci`, {written:,} simulated RepeatMasker rows"
    benchmark(job, ["loci", path], partial(wherefrom.loci, path), repeats=1 if rows == ROWS else 2)


def main() -> None:
    arguments = parser(__doc__).parse_args()
    print_header()
    genome = arguments.data / "design/genome/hg19_chrX_1-50Mb.fa.gz"
    profiles = arguments.data / "design/hmm/dfam_core24.hmm.gz"
    with tempfile.TemporaryDirectory() as folder:
        for rows in () if arguments.large else (ROWS // 10, ROWS):
            annotation(Path(folder), rows)
        if has_data(genome):
            profile_search(genome, profiles, Path(folder), 10 if arguments.large else 1)
        if has_data(genome) and arguments.large:
            timing = time_command("loci", "--genome", genome, "--profiles", profiles)
            print_row("`loci`, 24 profiles on 50 Mb of chrX", with_report=timing)


if __name__ == "__main__":
    main()
