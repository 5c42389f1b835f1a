"""Simulated scans of a designed array, with chosen loci expressed and cross-hybridising to their paralogs' probes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from wherefrom.core.sequences import pack, reverse_complement
from wherefrom.core.types import Floats
from wherefrom.probes.design.bench import chip_name, chip_side
from wherefrom.probes.design.paralogs import closest_shares
from wherefrom.probes.model.hybridisation import HybridisationModel
from wherefrom.simulate.arrays import CONTROLS, scan_chip, write_scans
from wherefrom.simulate.common import write_files

# The model's ratios include background. On the brightest U95A probesets, where there is little, a mismatch costs
# this many times more (in logs).
SPECIFIC_STRINGENCY = 1.7


@dataclass(frozen=True)
class SimulatedHybridisation:
    chip_type: str
    images: dict[str, Floats]
    samples: pd.DataFrame  # sample, group
    expression: pd.DataFrame  # the truth: expressed loci × samples

    def write(self, folder: Path | str) -> tuple[Path, Path]:
        """Write gzipped CEL files and the sample sheet. Returns the folder of CEL files and the sheet's path."""
        (sheet,) = write_files(Path(folder), {"samples.tsv": self.samples})
        return write_scans(Path(folder), self.images, self.chip_type), sheet


def simulate_hybridisation(
    order: pd.DataFrame,
    loci: pd.DataFrame,
    genome: Mapping[str, str],
    model: HybridisationModel,
    expressed: Mapping[str, Sequence[str]],
    *,
    replicates: int = 4,
    seed: int = 0,
) -> SimulatedHybridisation:
    """Scan a designed array with chosen loci expressed.

    Targets are antisense copies, so the sense probes light up. Each probe binds its closest ungapped site in every
    transcript, up to six mismatches, and departs from the model's prediction as real probes do.

    Args:
        order: The design's `order` table.
        loci: The design's `loci` table.
        genome: The sequence of each chromosome, by name.
        model: The hybridisation model, from `load_model`.
        expressed: The loci transcribed in each group of samples.
        replicates: Arrays in each group.
        seed: Fixes the simulation.

    Returns:
        Each array's image, the sample sheet and the true expression. `write` saves CEL files.

    Example:
        >>> import pathlib, wherefrom
        >>> from wherefrom.api.models import load_model
        >>> from wherefrom.simulate.hybridisation import simulate_hybridisation
        >>> from wherefrom.simulate.repeats import simulate_repeats
        >>> repeats = simulate_repeats(families=1, copies=4)
        >>> fasta = repeats.write(pathlib.Path("repeats"))["genome.fa"]
        >>> design = wherefrom.design(repeats.truth[["chrom", "start", "end", "strand"]], fasta)
        >>> expressed = {"healthy": [], "tumour": [design.loci["locus"][0]]}
        >>> order, model = design.tables()["order"], load_model()
        >>> list(simulate_hybridisation(order, design.loci, repeats.genome, model, expressed, replicates=2).images)
        ['healthy1', 'healthy2', 'tumour1', 'tumour2']
    """
    rng = np.random.default_rng(seed)
    rows = [(f"{group}{number + 1}", group) for group in expressed for number in range(replicates)]
    samples = pd.DataFrame(rows, columns=["sample", "group"])
    names = list(dict.fromkeys(locus for group in expressed.values() for locus in group))
    is_on = np.array([[locus in expressed[group] for locus in names] for group in samples["group"]]).T
    levels = is_on * rng.lognormal(6.5, 0.5, (len(names), 1)) * rng.lognormal(0, 0.2, is_on.shape)

    designed, signal = (order["role"] == "design").to_numpy(), np.zeros((len(order), len(samples)))
    length = order["length"][designed].iloc[0].item()
    probes = pack(order["sequence"][designed].tolist(), length)
    affinity = model.perfect(probes, length)
    for level, locus in zip(levels, loci.set_index("locus").loc[names].itertuples(), strict=True):
        bases = genome[locus.chrom][locus.start : locus.end]
        share = closest_shares(probes, length, reverse_complement(bases) if locus.strand == "-" else bases, model)
        signal[designed] += np.outer(affinity / np.median(affinity) * share**SPECIFIC_STRINGENCY, level)
    signal += order["probeset"].map(CONTROLS).fillna(0).to_numpy(float)[:, None]
    signal *= rng.lognormal(0, 0.35, (len(order), 1))

    side, cells = chip_side(len(order)), order["probe_id"].to_numpy() - 1
    gc_share = (order["gc_count"] / order["length"]).to_numpy()
    nonspecific = rng.lognormal(3.3 + 3 * (gc_share - 0.5), 0.3)
    images = {}
    for sample, bound in zip(samples["sample"], signal.T, strict=True):
        image = np.zeros(side * side)
        image[cells] = bound + nonspecific
        images[sample] = scan_chip(image.reshape(side, side), None, rng)
    return SimulatedHybridisation(chip_name(order), images, samples, pd.DataFrame(levels, names, samples["sample"]))
