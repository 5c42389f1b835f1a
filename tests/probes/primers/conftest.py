from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import wherefrom
from tests.probes.design.reference import diverged, random_bases, write_fasta
from wherefrom.core.sequences import reverse_complement


def with_indels(rng, text, count):
    for place in rng.integers(len(text), size=count):
        text = text[:place] + rng.choice(["", text[place] + "A"]) + text[place + 1 :]
    return text


@pytest.fixture(scope="session")
def family(tmp_path_factory):
    """Young copies on both strands, close together and at the ends of sequences; and loci that can have no pair."""
    rng, folder = np.random.default_rng(3), tmp_path_factory.mktemp("primers")
    consensus, twin = random_bases(rng, 500), random_bases(rng, 300)
    rates = np.geomspace(0.004, 0.08, 9)
    loci = {f"copy{i}": with_indels(rng, diverged(rng, consensus, rate), 2) for i, rate in enumerate(rates)}
    loci |= {"twin": twin, "short": random_bases(rng, 60), "weak": "".join(rng.choice(list("AT"), 200))}
    loci |= {"holes": "".join(random_bases(rng, 17) + "N" for _ in range(12)), "other_twin": twin}
    records, rows = {"chr1": "", "chr2": "", "chr3": ""}, []
    for number, (name, text) in enumerate(loci.items()):
        chrom, strand = f"chr{number % 3 + 1}", "+-"[number % 2]
        records[chrom] += random_bases(rng, 300 * (number > 2))
        rows.append((chrom, len(records[chrom]), len(records[chrom]) + len(text), name, 0, strand))
        records[chrom] += text if strand == "+" else reverse_complement(text)
    records["unplaced"] = consensus
    pd.DataFrame(rows).to_csv(folder / "targets.bed", sep="\t", header=False, index=False)
    genome = write_fasta(folder / "genome.fa", records)
    return SimpleNamespace(records=records, loci=loci, bed=folder / "targets.bed", genome=genome)


@pytest.fixture(scope="session")
def designed(family):
    return wherefrom.primers(family.bed, family.genome, pairs=3)
