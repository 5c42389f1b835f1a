"""Rebuild the shipped hybridisation model, and the constants of the background model, from public HG-U95A arrays.

    python scripts/build_default_model.py HG-U95Av2_probe_tab.gz LYMPHOMA SPIKE_IN -o model.npz

LYMPHOMA and SPIKE_IN are folders of CEL files. docs/hybridisation.md, under "Rebuilding it", says where each is
published. An eighth of the expressed probesets is kept out of the fit, to measure its accuracy.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from wherefrom.api.models import save_model
from wherefrom.arrays.mas5 import MARGINAL_BELOW, PRESENT_BELOW, detection_p_values
from wherefrom.core.sequences import encode, reverse_complement
from wherefrom.core.threads import using_threads
from wherefrom.core.types import Floats
from wherefrom.formats.affymetrix.cel_sources import cel_sources, common_header
from wherefrom.probes.model.hybridisation import HybridisationModel, place_powers
from wherefrom.probes.training import threshold
from wherefrom.probes.training.extended import fit_extended
from wherefrom.probes.training.measurements import Measurements, measurements
from wherefrom.probes.training.validation import validate

CHIP_SIDE, HELD_OUT_EVERY = 640, 8


class Arrays:
    """Scans, with the probes of the probesets that MAS5 calls present on all of them, and absent on all."""

    def __init__(self, probes: pd.DataFrame, folder: Path) -> None:
        with cel_sources([folder]) as sources:
            header = common_header(sources)
            self.scans = np.column_stack([source.intensities(header) for source in sources])
        p_values = {
            name: detection_p_values(self.scans[cells].T.copy(), self.scans[cells + CHIP_SIDE].T.copy())
            for name, cells in probes.groupby("probeset")["cell"]
        }
        by_probeset = pd.DataFrame(p_values).agg(["min", "max"]).T
        self.present = probes[probes["probeset"].map(by_probeset["max"] < PRESENT_BELOW)]
        self.absent = probes[probes["probeset"].map(by_probeset["min"] >= MARGINAL_BELOW)]

    def pairs(self, probes: pd.DataFrame) -> Measurements:
        """Each probe and its mismatch partner, which lies in the next row and has its 13th base complemented."""
        perfect = probes["sequence"].tolist()
        mismatched = [probe[:12] + reverse_complement(probe[12]) + probe[13:] for probe in perfect]
        table = {"probeset": probes["probeset"].tolist() * 2, "probe": perfect + mismatched, "target": perfect * 2}
        return measurements(pd.DataFrame(table), self.scans[np.append(probes["cell"], probes["cell"] + CHIP_SIDE)])


def fit_model(arrays: Arrays) -> HybridisationModel:
    held_out = pd.factorize(arrays.present["probeset"])[0] % HELD_OUT_EVERY == 0
    used, unseen = arrays.present[~held_out], arrays.pairs(arrays.present[held_out])
    training = f"{2 * len(used):,} probes of {used['probeset'].nunique():,} probesets on public HG-U95Av2 arrays"
    model = HybridisationModel(fit_extended(arrays.pairs(used), "RNA", seed=0), 0, "RNA", training)
    print(f"Fitted to {training}. Unseen probesets:", validate(unseen, model.affinity(unseen.duplexes), 0).scores())
    return model


def fit_threshold(model: HybridisationModel, arrays: Arrays) -> float:
    present, levels = arrays.pairs(arrays.present), threshold.background_levels(arrays.scans[arrays.absent["cell"]])
    level = threshold.hybridisation_threshold(
        threshold.background_curve(present, model.affinity(present.duplexes), levels)
    )
    if level is None:
        raise SystemExit("No affinity meets the threshold's rule on these arrays.")
    random = threshold.random_affinities(model)
    print(f"Background {levels.min():.0f} to {levels.max():.0f}, from {len(arrays.absent):,} probes.")
    print(f"Threshold {level:.0f}, above {np.mean(random < level):.0%} of random 25-mers.")
    print(f"Their median affinity is {np.median(random):.0f}.")
    return level


def print_background(sequences: pd.Series, intensities: Floats) -> None:
    """The constants of the background in probes/model/hybridisation.py."""
    bases, logs = encode("".join(sequences)).reshape(len(sequences), -1), np.log(intensities)
    terms = np.hstack(
        [np.ones((len(bases), 1)), *((bases == base) @ place_powers(bases.shape[1]) for base in range(3))]
    )
    fit = least_squares(lambda x: x[0] + np.logaddexp(0, terms @ x[1:]) - logs, np.append(logs.min(), np.zeros(10)))
    print(f"Optical floor {np.exp(fit.x[0]):.0f}; R² of log intensity {1 - fit.fun.var() / logs.var():.2f}.")
    print(f"LEVEL = {fit.x[1]:.2f}\nBASE_EFFECTS = {[*fit.x[2:].reshape(3, 3).round(2).tolist(), [0, 0, 0]]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("probe_table", "lymphoma", "spike_in"):
        parser.add_argument(name, type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    options = parser.parse_args()
    table = pd.read_csv(options.probe_table, sep="\t")
    cells = table["Probe X"] + CHIP_SIDE * table["Probe Y"]
    probes = pd.DataFrame({"probeset": table["Probe Set Name"], "sequence": table["Probe Sequence"], "cell": cells})
    with using_threads(1):
        model = fit_model(Arrays(probes, options.lymphoma))
    spike_in = Arrays(probes, options.spike_in)
    save_model(replace(model, threshold=fit_threshold(model, spike_in)), options.output)
    print_background(spike_in.absent["sequence"], np.median(spike_in.scans[spike_in.absent["cell"]], axis=1))


if __name__ == "__main__":
    main()
