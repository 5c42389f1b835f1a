"""The simulated human-sized genome that the benchmarks of `design` and `primers` share, with its packed form."""

import argparse
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from human_like import write_genome
from timing import Timing, print_row, time_call, time_command

from wherefrom.formats.fasta import read_fasta
from wherefrom.inputs.genomes import load_reference
from wherefrom.simulate.repeats import simulate_repeats

_BED = ["chrom", "start", "end", "name", "score", "strand"]


@dataclass(frozen=True)
class LargeGenome:
    label: str
    fasta: Path
    work: Path  # holds the packed genome
    loci: pd.DataFrame  # its LTR-class copies
    scratch: Path

    def locus_of(self, bases: int) -> pd.DataFrame:
        return self.loci.loc[[(self.loci["end"] - self.loci["start"] - bases).abs().idxmin()]]

    def warm_up(self, command: str) -> None:
        """Compile the kernels, on a small job."""
        repeats = simulate_repeats(families=1, copies=40)
        repeats.truth[_BED[:3]].to_csv(self.scratch / "warm.bed", sep="\t", header=False, index=False)
        time_command(command, self.scratch / "warm.bed", repeats.write(self.scratch)["genome.fa"])

    def time(self, command: str, loci: pd.DataFrame) -> Timing:
        """A whole run with its report, into `scratch / "out"`. It finds nothing of earlier runs but the genome."""
        for path in self.work.iterdir():
            if "-genome-" not in path.name:
                path.unlink()
        targets, output = self.scratch / "targets.bed", self.scratch / "out"
        shutil.rmtree(output, ignore_errors=True)
        loci[_BED].to_csv(targets, sep="\t", header=False, index=False)
        return time_command(command, targets, self.fasta, "--work", self.work, "-o", output)


def add_options(arguments: argparse.ArgumentParser) -> None:
    arguments.add_argument("--keep", type=Path, metavar="DIR", help="with --large, keep the genome here, or reuse it")
    arguments.add_argument("--megabases", type=int, default=3100, help="with --large, the genome's size")


@contextmanager
def large_genome(options: argparse.Namespace) -> Iterator[LargeGenome]:
    """Simulate and pack it, unless it was kept. That takes 1.3 bytes of disk for each base."""
    label = f"a simulated {options.megabases / 1000:g} Gb genome"
    with TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)) / f"{options.megabases}Mb"
        fasta, work, table = folder / "genome.fa", folder / "work", folder / "loci.tsv"
        if not table.exists():
            folder.mkdir(parents=True, exist_ok=True)
            consensus = read_fasta(options.data / "design/hmm/dfam1132_consensus.fa.gz")
            loci = write_genome(consensus, options.megabases * 10**6, fasta)
            print_row(f"Packing {label}", library=time_call(lambda: load_reference(fasta, [], work).store()))
            loci = loci.assign(name=loci["family"] + "_" + loci.index.astype(str), score=0)
            # It appears last and whole, so that what an interrupted run left is not reused.
            loci.to_csv(table.with_suffix(".partial"), sep="\t", index=False)
            table.with_suffix(".partial").replace(table)
        yield LargeGenome(label, fasta, work, pd.read_csv(table, sep="\t"), Path(scratch))
