"""Rebuild the shipped hybridisation model from public HG-U95A arrays.

    python scripts/build_default_model.py DATA [-o model.npz]

docs/hybridisation.md, under "Rebuilding it", says what DATA holds and where each file is published.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from wherefrom.api.models import DEFAULT_MODEL, save_model
from wherefrom.core.sequences import reverse_complement
from wherefrom.core.threads import using_threads
from wherefrom.core.types import Floats
from wherefrom.formats.affymetrix.cel import parse_intensities
from wherefrom.formats.files import open_binary
from wherefrom.formats.tables.hybridisations import read_intensities
from wherefrom.probes.model.hybridisation import HybridisationModel
from wherefrom.probes.training import threshold
from wherefrom.probes.training.extended import fit_extended
from wherefrom.probes.training.measurements import Measurements, measurements

CHIP_SIDE = 640


def fitted_model(data: Path) -> HybridisationModel:
    probes, intensities, _ = read_intensities(data / "design/hyb/u95a_train.tsv.gz", "linear")
    weights = fit_extended(measurements(probes, intensities.to_numpy()), "RNA", seed=0)
    training = f"{len(probes):,} probes of {probes['probeset'].nunique():,} probesets on seven public HG-U95Av2 arrays"
    return HybridisationModel(weights, 0, "RNA", training)


def scan(path: Path) -> Floats:
    with open_binary(path) as stream:
        return parse_intensities(stream.read()).ravel()


def spike_in(data: Path) -> tuple[Measurements, Floats]:
    """The probe pairs of probesets called present on every array, and the perfect probes of those absent on all."""
    folder = data / "arrays/u95a_spikein"
    scans = np.column_stack([scan(path) for path in sorted((folder / "cel").iterdir())])
    calls = pd.read_csv(folder / "ref/mas5_calls.tsv.gz", sep="\t", index_col=0)
    layout = pd.read_csv(data / "arrays/layout/HG-U95Av2_probe_tab.gz", sep="\t")
    layout = layout.assign(cell=layout["Probe X"] + CHIP_SIDE * layout["Probe Y"])
    present, absent = (
        layout[layout["Probe Set Name"].isin(calls.index[(calls == call).all(axis=1)])] for call in ("P", "A")
    )
    perfect = present["Probe Sequence"].tolist()
    mismatched = [probe[:12] + reverse_complement(probe[12]) + probe[13:] for probe in perfect]
    probesets = present["Probe Set Name"].tolist()
    pairs = pd.DataFrame({"probeset": probesets * 2, "probe": perfect + mismatched, "target": perfect * 2})
    cells = np.concatenate([present["cell"], present["cell"] + CHIP_SIDE])
    return measurements(pairs, scans[cells]), scans[absent["cell"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=DEFAULT_MODEL)
    options = parser.parse_args()
    with using_threads(1):
        model = fitted_model(options.data)
    present, absent = spike_in(options.data)
    background = threshold.background_levels(absent)
    curve = threshold.background_curve(present, model.affinity(present.duplexes), background)
    level = threshold.hybridisation_threshold(curve)
    if level is None:
        raise SystemExit("No affinity meets the threshold's rule on these arrays.")
    save_model(replace(model, threshold=level), options.output)
    random = threshold.random_affinities(model)
    print(f"Background {background.min():.0f} to {background.max():.0f}, from {len(absent):,} probes.")
    print(f"Threshold {level:.0f}, above {np.mean(random < level):.0%} of random 25-mers.")
    print(f"Their median affinity is {np.median(random):.0f}.")


if __name__ == "__main__":
    main()
