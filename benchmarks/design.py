"""`design` and `offtargets` beside BWA and Bowtie, on 50 Mb of human chromosome X.

Every program gets the same threads. The peers start from a ready index; ours start from the FASTA file. They are asked:

- BWA, two edits (`aln -N -n 2 -o 1 -i 5`, `samse -n 250`): every site within two edits, at most one of them a gap,
  where `offtargets` goes on to four mismatches and scores them. It lists none but the best for a probe with more than
  250. It is timed on a sample of the probes and scaled up.
- Bowtie, no gaps (`-v 2 -k 250`): up to 250 sites within two mismatches.
- BWA, best sites (its defaults): it stops at one edit more than a probe's best site, so it misses the two-edit sites of
  any probe that has a perfect one. This is the alignment step of the published design pipeline. For `design` it is
  timed on a tenth of the tiles and scaled up.

By default only `design` is timed. With --audits: `offtargets` as well. With --large: 20,000 loci, and then one, against
a simulated 3.1 Gb genome, which needs 5 GB of temporary disk space.
"""

import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from human_like import write_genome
from installed import has_data, has_programs
from timing import Timing, benchmark, parser, print_header, print_row, time_command, time_process

import wherefrom
from wherefrom.core.output import read_record
from wherefrom.core.threads import thread_count
from wherefrom.formats.fasta import fasta_text, read_fasta

LENGTH, TARGET = 25, 1000
AUDITED_EVERY, MOST_SITES, EXHAUSTIVE_SAMPLE = 20, 250, 4000
GENOME_BASES, LOCI, ALL_LOCI = 3_100_000_000, 20_000, 430_000


class Chromosome:
    """The genome, a target every 23 kb whatever lies there, and the peers with their indexes."""

    def __init__(self, data: Path, folder: Path) -> None:
        self.sequence = next(read_fasta(data / "design/genome/hg19_chrX_1-50Mb.fa.gz")).sequence
        starts = range(3_000_000, len(self.sequence) - 1_000_000, 23_000)
        self.starts = [start for start in starts if "N" not in self.sequence[start : start + TARGET]]
        self.folder, self.genome = folder, folder / "x.fa"
        self.genome.write_text(fasta_text([("chrX", self.sequence)]))
        self.bwa_index = self.shell("bwa index x.fa") if has_programs("bwa") else None

    def shell(self, line: str) -> Timing:
        return time_process(f"cd {self.folder} && {line}")

    def probes(self, places: list[int]) -> Path:
        path = self.folder / f"{len(places)}.fa"
        path.write_text("".join(f">{place}\n{self.sequence[place : place + LENGTH]}\n" for place in places))
        return path

    def bwa(self, places: list[int], options: str = "", listed: int = MOST_SITES) -> Timing:
        probes = self.probes(places)
        aligning = f"bwa aln -t {thread_count()} {options} x.fa {probes} >sai"
        return self.shell(f"{aligning} && bwa samse -n {listed} x.fa sai {probes} >sam")

    def bowtie(self, places: list[int]) -> Timing:
        return self.shell(f"bowtie -p {thread_count()} -f -v 2 -k {MOST_SITES} -x x {self.probes(places)} >hits")


def tiles_of(starts: list[int]) -> list[int]:
    return [place for start in starts for place in range(start, start + TARGET - LENGTH + 1)]


def scaled(timing: Timing, factor: float, plus: Timing | None = None) -> Timing:
    plus = plus or Timing(0, 0)
    return Timing(factor * timing.seconds + plus.seconds, factor * timing.cpu_seconds + plus.cpu_seconds)


def designs(chromosome: Chromosome) -> None:
    sample, targets = chromosome.starts[::10], chromosome.folder / "targets.bed"
    starts, peers = chromosome.starts, {}
    targets.write_text("".join(f"chrX\t{start}\t{start + TARGET}\tt{start}\t0\t+\n" for start in starts))
    if chromosome.bwa_index:
        aligned, factor = chromosome.bwa(tiles_of(sample), listed=3), len(starts) / len(sample)
        peers = {
            "BWA, best sites": scaled(aligned, factor),
            "with its index": scaled(aligned, factor, chromosome.bwa_index),
        }
    timing = time_command("design", targets, chromosome.genome, "--no-report", repeats=2)
    with_report = time_command("design", targets, chromosome.genome)
    print_row(
        f"`design`, {len(tiles_of(starts)):,} tiles on 50 Mb", command=timing, with_report=with_report, peers=peers
    )


def audits(chromosome: Chromosome) -> None:
    every = tiles_of(chromosome.starts)[::AUDITED_EVERY]
    sample = every[:: len(every) // EXHAUSTIVE_SAMPLE]
    exhaustive = chromosome.bwa(sample, "-N -n 2 -o 1 -i 5") if has_programs("bwa", "bowtie") else None
    if exhaustive:
        chromosome.shell("bowtie-build x.fa x")
    for places in (every[::10], every):
        probes, peers = chromosome.probes(places), {}
        if exhaustive:
            peers["BWA, two edits"] = scaled(exhaustive, len(places) / len(sample))
            peers["Bowtie, no gaps"] = chromosome.bowtie(places)
            peers["BWA, best sites"] = chromosome.bwa(places)
        benchmark(
            f"`offtargets`, {len(places):,} probes on 50 Mb",
            ["offtargets", probes, chromosome.genome, "--max-sites", MOST_SITES],
            partial(wherefrom.offtargets, probes, chromosome.genome, max_sites=MOST_SITES),
            peers=peers,
            repeats=1 if places is every else 2,
        )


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
    work = "--work", output / "work"
    timing, output = time_command("design", targets, genome, *work, "-o", output / "all"), output / "all"
    print_row(f"`design`, {LOCI:,} loci on a simulated 3.1 Gb genome", with_report=timing)
    loci = pd.read_csv(targets, sep="\t", header=None)
    for bases in (1000, 5000):
        one = loci.loc[[(loci[2] - loci[1] - bases).abs().idxmin()]]
        one.to_csv(output.with_name("one.bed"), sep="\t", header=False, index=False)
        everyday = time_command("design", output.with_name("one.bed"), genome, *work)
        print_row(f"`design`, one locus of {bases // 1000} kb on that genome, already packed", with_report=everyday)
    summary = read_record(output)["summary"]
    print(f"\nOf {summary['loci']:,} LTR-class copies, {summary['loci_designed']:,} got a probeset.")
    core_hours = timing.cpu_seconds * ALL_LOCI / summary["loci"] / 3600
    print(f"In proportion, {ALL_LOCI:,} loci take {core_hours:.1f} core-hours.")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="with --large, keep big.fa and big.bed here, or reuse them"
    )
    arguments.add_argument("--audits", action="store_true", help="also time offtargets, which takes minutes")
    options = arguments.parse_args()
    if not has_data(options.data / "design"):
        return
    print_header()
    with tempfile.TemporaryDirectory() as scratch:
        if options.large:
            whole_genome(options.data, options.keep or Path(scratch), Path(scratch) / "out")
        else:
            chromosome = Chromosome(options.data, Path(scratch))
            designs(chromosome)
            if options.audits:
                audits(chromosome)


if __name__ == "__main__":
    main()
