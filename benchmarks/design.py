"""`design` and `offtargets` beside BWA and Bowtie, which must be on the path, on 50 Mb of human chromosome X.

With --large: a design of 20,000 loci against a simulated 3.1 Gb genome, which needs 4 GB of temporary disk space.
"""

import tempfile
from pathlib import Path

from human_like import write_genome
from timing import Timing, parser, print_header, print_row, time_command, time_process

from wherefrom.core.output import read_record
from wherefrom.core.threads import thread_count
from wherefrom.formats.fasta import fasta_text, read_fasta

LENGTH, TARGET = 25, 1000
AUDITED_EVERY, MOST_SITES = 20, 250
GENOME_BASES, LOCI, ALL_LOCI = 3_100_000_000, 20_000, 430_000


def together(*timings: Timing) -> Timing:
    return Timing(sum(timing.seconds for timing in timings), sum(timing.cpu_seconds for timing in timings))


def write_inputs(data: Path, folder: Path) -> int:
    """A target every 23 kb, whatever lies there; all their tiles; and a sample of those to audit."""
    sequence = next(read_fasta(data / "design/genome/hg19_chrX_1-50Mb.fa.gz")).sequence
    starts = [
        start
        for start in range(3_000_000, len(sequence) - 1_000_000, 23_000)
        if "N" not in sequence[start : start + TARGET]
    ]
    tiles = [place for start in starts for place in range(start, start + TARGET - LENGTH + 1)]
    (folder / "x.fa").write_text(fasta_text([("chrX", sequence)]))
    (folder / "targets.bed").write_text("".join(f"chrX\t{s}\t{s + TARGET}\tt{s}\t0\t+\n" for s in starts))
    for name, places in (("tiles.fa", tiles), ("audit.fa", tiles[::AUDITED_EVERY])):
        (folder / name).write_text("".join(f">{place}\n{sequence[place : place + LENGTH]}\n" for place in places))
    return len(tiles)


def beside_aligners(data: Path, folder: Path) -> None:
    tiles, threads = write_inputs(data, folder), thread_count()

    def shell(line: str) -> Timing:
        return time_process(f"cd {folder} && {line}")

    def bwa(probes: str, listed: int = 3) -> Timing:
        return shell(f"bwa aln -t {threads} x.fa {probes} >sai && bwa samse -n {listed} x.fa sai {probes} >sam")

    bwa_index = shell("bwa index x.fa")
    # The quicker of two runs, since the first after an installation compiles the kernels.
    design = time_command("design", folder / "targets.bed", folder / "x.fa", "--no-report", repeats=2)
    print_row(
        f"design, {tiles:,} tiles on 50 Mb", design, "BWA, index and alignment", together(bwa_index, bwa("tiles.fa"))
    )

    audit = time_command("offtargets", folder / "audit.fa", folder / "x.fa", "--max-sites", MOST_SITES, "--no-report")
    job = f"offtargets, {len(range(0, tiles, AUDITED_EVERY)):,} probes on 50 Mb"
    bowtie_index = shell(f"bowtie-build --threads {threads} x.fa x")
    bowtie = shell(f"bowtie -p {threads} -f -v 2 -k {MOST_SITES} -x x audit.fa >hits")
    for peer, index, alignment in (("BWA", bwa_index, bwa("audit.fa", MOST_SITES)), ("Bowtie", bowtie_index, bowtie)):
        print_row(job, audit, f"{peer}, index and alignment", together(index, alignment))
        print_row(job, audit, f"{peer}, alignment alone", alignment)


def simulate(data: Path, genome: Path, targets: Path) -> None:
    consensus = read_fasta(data / "design/hmm/dfam1132_consensus.fa.gz")
    genome.parent.mkdir(parents=True, exist_ok=True)
    loci = write_genome(consensus, GENOME_BASES, genome).sample(LOCI, random_state=0).sort_index()
    loci = loci.assign(name=loci["family"] + "_" + loci.index.astype(str), score=0)
    loci[["chrom", "start", "end", "name", "score", "strand"]].to_csv(targets, sep="\t", header=False, index=False)


def whole_genome(data: Path, inputs: Path, output: Path) -> None:
    genome, targets = inputs / "big.fa", inputs / "big.bed"
    if not (genome.exists() and targets.exists()):
        simulate(data, genome, targets)
    timing = time_command("design", targets, genome, "-o", output)
    print_row(f"design, {LOCI:,} loci on a simulated 3.1 Gb genome", timing)
    summary = read_record(output)["summary"]
    print(f"\nOf {summary['loci']:,} LTR-class copies, {summary['loci_designed']:,} got a probeset.")
    core_hours = timing.cpu_seconds * ALL_LOCI / summary["loci"] / 3600
    print(f"In proportion, {ALL_LOCI:,} loci take {core_hours:.1f} core-hours.")


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="with --large, keep big.fa and big.bed here, or reuse them"
    )
    options = arguments.parse_args()
    print_header()
    with tempfile.TemporaryDirectory() as scratch:
        if options.large:
            whole_genome(options.data, options.keep or Path(scratch), Path(scratch) / "out")
        else:
            beside_aligners(options.data, Path(scratch))
