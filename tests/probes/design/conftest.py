from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wherefrom
from tests.probes.design.reference import diverged, random_bases, write_fasta
from wherefrom.core.sequences import reverse_complement


@dataclass(frozen=True)
class Family:
    records: dict
    targets: pd.DataFrame
    genome: Path
    bed: Path


@pytest.fixture(scope="session")
def family(tmp_path_factory):
    """Copies of one repeat of every age, two of them identical, and loci that fail for other reasons."""
    rng, folder = np.random.default_rng(5), tmp_path_factory.mktemp("family")
    consensus = random_bases(rng, 600)
    loci = {f"REP_{i}": diverged(rng, consensus, rate) for i, rate in enumerate(np.geomspace(0.004, 0.15, 14))}
    twin, hidden = diverged(rng, consensus, 0.2), random_bases(rng, 300)
    loci |= {"TWIN_a": twin, "TWIN_b": twin, "ODD_hidden": hidden, "ODD_short": random_bases(rng, 40)}
    loci |= {"ODD_unknown": "".join(random_bases(rng, 20) + "N" for _ in range(10))}
    # Only the last few probes of this locus are specific, and its halves have different paralogs.
    shared = random_bases(rng, 150)
    loci |= {"ODD_crossing": shared + "GCGGCGC"}
    records, rows = {"chr1": "", "chr2": ""}, []
    for number, (name, sequence) in enumerate(loci.items()):
        chrom, strand = f"chr{number % 2 + 1}", "+-"[number % 3 == 0]
        records[chrom] += random_bases(rng, 11_000)
        rows.append((chrom, len(records[chrom]), len(records[chrom]) + len(sequence), name, 0, strand))
        records[chrom] += sequence if strand == "+" else reverse_complement(sequence)
    records["chr3"] = random_bases(rng, 100) + hidden + random_bases(rng, 100)
    records |= {"left": shared[:85], "right": shared[60:] + "TATTATA"}
    targets = pd.DataFrame(rows, columns=["chrom", "start", "end", "name", "score", "strand"])
    targets.to_csv(folder / "targets.bed", sep="\t", header=False, index=False)
    return Family(records, targets, write_fasta(folder / "genome.fa", records), folder / "targets.bed")


@pytest.fixture(scope="session")
def designed(family):
    return wherefrom.design(family.bed, family.genome)
