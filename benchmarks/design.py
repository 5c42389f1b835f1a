"""`design` and `offtargets` beside BWA and Bowtie, on 50 Mb of human chromosome X.

Every program gets the same threads. The peers start from a ready index; ours start from the FASTA file. They are asked:

- BWA, two edits (`aln -N -n 2 -o 1 -i 5`, `samse -n 250`): every site within two edits, at most one of them a gap,
  where `offtargets` goes on to four mismatches and scores them. It lists none but the best for a probe with more than
  250. It is timed on a sample of the probes and scaled up.
- Bowtie, no gaps (`-v 2 -k 250`): up to 250 sites within two mismatches.
- BWA, best sites (its defaults): it stops at one edit more than a probe's best site, so it misses the two-edit sites of
  any probe that has a perfect one. This is the alignment step of the published design pipeline. For `design` it is
  timed on a tenth of the tiles and scaled up.

By default only `design` is timed. With --audits: `offtargets` as well. With --large, instead: one locus, and then
10,000, against a simulated 3.1 Gb genome that is already packed. Both runs include the search for antigenomic controls.
The time for 430,000 loci is extrapolated. The genome needs 4 GB of disk, and `primers.py` can share it (--keep).
"""

import tempfile
from functools import partial
from pathlib import Path

from installed import has_data, has_programs
from large_genome import LargeGenome, add_options, large_genome
from timing import Timing, benchmark, parser, print_header, print_row, time_command, time_process

import wherefrom
from wherefrom.core.output import read_record
from wherefrom.core.threads import thread_count
from wherefrom.formats.fasta import fasta_text, read_fasta

LENGTH, TARGET = 25, 1000
AUDITED_EVERY, MOST_SITES, EXHAUSTIVE_SAMPLE = 20, 250, 4000
LOCI, FULL_BATCH, ALL_LOCI = 10_000, 26_000, 430_000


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


def whole_genome(genome: LargeGenome, count: int) -> None:
    genome.warm_up("design")
    everyday = genome.time("design", genome.locus_of(5000))
    print_row(f"`design`, one 5 kb locus on {genome.label}, already packed", with_report=everyday)
    loci = genome.loci.sample(min(count, len(genome.loci)), random_state=0).sort_index()
    timing = genome.time("design", loci)
    print_row(f"`design`, {len(loci):,} loci on that genome", with_report=timing)
    designed, bases = read_record(genome.scratch / "out")["summary"]["loci_designed"], loci["end"] - loci["start"]
    print(f"\nOf {len(loci):,} LTR-class copies ({bases.sum() / 1e6:.1f} Mb), {designed:,} got a probeset.")
    print(
        f"They took {timing.cpu_seconds:,.0f} s of CPU, and the one locus {everyday.cpu_seconds:,.0f} s. Extrapolated "
        f"in proportion, {ALL_LOCI:,} loci take {timing.cpu_seconds * ALL_LOCI / len(loci) / 3600:.1f} core-hours."
    )
    if len(loci) < FULL_BATCH:
        print(
            "That errs high, since a full batch shares its readings of the genome among more loci. "
            f"A full batch also needs more memory: --loci {FULL_BATCH} measures one."
        )


def main() -> None:
    arguments = parser(__doc__)
    add_options(arguments)
    arguments.add_argument("--loci", type=int, default=LOCI, help="with --large, how many to design")
    arguments.add_argument("--audits", action="store_true", help="also time offtargets, which takes minutes")
    options = arguments.parse_args()
    if not has_data(options.data / "design"):
        return
    print_header()
    if options.large:
        with large_genome(options) as genome:
            whole_genome(genome, options.loci)
        return
    with tempfile.TemporaryDirectory() as scratch:
        chromosome = Chromosome(options.data, Path(scratch))
        designs(chromosome)
        if options.audits:
            audits(chromosome)


if __name__ == "__main__":
    main()
