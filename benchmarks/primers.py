"""`primers` beside Primer3 with BLAST, on the 99 HML-2 proviruses as both targets and genome.

The peer designs first and checks afterwards: `primer3_core` gives each locus its best pairs under our limits, and
`blastn -task blastn-short` searches for their primers. Both use every core. Reading BLAST's hits is not timed, and the
peer is credited with each locus for which any of its pairs passes our audit.

With --large, instead: one locus against a simulated 3.1 Gb genome that is already packed. The genome needs 4 GB of
disk, and `design.py` can share it (--keep). `--pairs 500` gives the peer more tries, and takes minutes.
"""

import re
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from installed import has_data, has_programs
from large_genome import LargeGenome, add_options, large_genome
from timing import Timing, benchmark, parser, print_header, print_row, time_process

import wherefrom
from wherefrom.core.threads import thread_count
from wherefrom.formats.fasta import fasta_text, read_fasta

SETTINGS = {"PRODUCT_SIZE_RANGE": "70-250", "MIN_SIZE": 20, "MAX_SIZE": 30, "MIN_GC": 30, "MAX_GC": 70}
SETTINGS |= {"MAX_POLY_X": 4, "PAIR_MAX_DIFF_TM": 3}


def primer3_and_blast(loci: dict[str, str], pairs: int, folder: Path) -> tuple[Timing, int]:
    """The time taken, and the number of loci with a specific pair."""
    settings = "".join(f"PRIMER_{key}={value}\n" for key, value in (SETTINGS | {"NUM_RETURN": pairs}).items())
    jobs, threads = [f"SEQUENCE_TEMPLATE={text}\n{settings}=\n" for text in loci.values()], thread_count()
    for part in range(threads):
        (folder / f"part{part}").write_text("".join(jobs[part::threads]))
    designing = " ".join(f"primer3_core part{part} >out{part} &" for part in range(threads))
    listing = r"""grep -hE '(LEFT|RIGHT)_[0-9]+_SEQ' out* | cut -d= -f2 | sort -u | awk '{print ">" NR "\n" $1}'"""
    searching = f"blastn -task blastn-short -evalue 1000 -outfmt 6 -num_threads {threads} -db hml2.fa -query oligos.fa"
    steps = (
        f"cd {folder}; {designing} wait; {listing} >oligos.fa && makeblastdb -in hml2.fa -dbtype nucl && {searching}"
    )
    timing, rows = time_process(f"{steps} >hits"), []
    for part in range(threads):
        records = (folder / f"out{part}").read_text().split("\n=\n")
        for name, record in zip(list(loci)[part::threads], records, strict=False):
            sides = (re.findall(rf"PRIMER_{side}_\d+_SEQUENCE=(\w+)", record) for side in ("LEFT", "RIGHT"))
            rows += [(name, *pair) for pair in zip(*sides, strict=True)]
    table = pd.DataFrame(rows, columns=["locus", "forward", "reverse"])
    audit = wherefrom.primers(None, folder / "hml2.fa", audit=table[["forward", "reverse"]]).audit
    return timing, table["locus"][audit["verdict"] == "specific"].nunique()


def hml2(data: Path, folder: Path, screened: list[int]) -> None:
    loci = {record.name: record.sequence for record in read_fasta(data / "design/herv/HML2_loci_hg38.fa.gz")}
    genome, targets = folder / "hml2.fa", folder / "hml2.bed"
    genome.write_text(fasta_text(loci.items()))
    targets.write_text("".join(f"{name}\t0\t{len(text)}\t{name}\t0\t+\n" for name, text in loci.items()))
    ours, peers = wherefrom.primers(targets, genome).summary["loci_designed"], {}
    for pairs in screened if has_programs("primer3_core", "blastn", "makeblastdb") else ():
        timing, theirs = primer3_and_blast(loci, pairs, folder)
        peers[f"Primer3 and BLAST, {pairs} pairs ({theirs} loci, so {ours / theirs:.1f}× as many)"] = timing
    job = f"`primers`, {len(loci)} HML-2 loci ({ours} with a specific pair)"
    benchmark(job, ["primers", targets, genome], partial(wherefrom.primers, targets, genome), peers=peers, repeats=2)


def one_locus(genome: LargeGenome) -> None:
    genome.warm_up("primers")
    timing = genome.time("primers", genome.locus_of(8000))
    print_row(f"`primers`, one 8 kb locus on {genome.label}, already packed", with_report=timing)


def main() -> None:
    arguments = parser(__doc__)
    add_options(arguments)
    arguments.add_argument("--pairs", type=int, nargs="+", default=[5, 50], help="the peer's pairs for each locus")
    options = arguments.parse_args()
    if not has_data(options.data / "design"):
        return
    print_header()
    if options.large:
        with large_genome(options) as genome:
            one_locus(genome)
        return
    with tempfile.TemporaryDirectory() as scratch:
        hml2(options.data, Path(scratch), options.pairs)


if __name__ == "__main__":
    main()
