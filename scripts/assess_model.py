"""Compare a hybridisation model with measurements that the shipped one was not fitted to.

    python scripts/assess_model.py DATA [--model model.npz]

DATA holds design/hyb (docs/hybridisation.md says what its files are).
"""

import argparse
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import wherefrom
from wherefrom.api.models import load_model
from wherefrom.core.sequences import reverse_complement
from wherefrom.formats.tables.hybridisations import read_intensities
from wherefrom.probes.model import thermodynamics
from wherefrom.probes.model.hybridisation import HybridisationModel
from wherefrom.probes.model.weights import SHORTEST, assemble
from wherefrom.probes.training.measurements import measurements
from wherefrom.probes.training.validation import validate

# A hairpin's stem is far shorter than a probe, so it is scored between these.
FLANKS = "TCACTCTAC", "CATCTCACT"
Comparison = tuple[str, pd.DataFrame]  # probe, target, measured (higher binds better), and the group to rank within


def capture(folder: Path, gene: str, name: str) -> Iterator[Comparison]:
    """Probes pulled down by a pure target. They are one mismatch from the mutant and two from the wild type."""
    table = pd.read_csv(folder / name, sep="\t").dropna(subset=["Sequence", "Salt"])
    table["probe"] = table["Sequence"].str.upper().str.ljust(SHORTEST, "A")
    table["measured"] = np.log(table["MT_normalised_counts"].where(table["Raw_Count"] > 0))
    for allele, edits, label in (("MT", 1, "one mismatch"), ("WT", 2, "two mismatches")):
        targets = table[table["Probe_type"] == f"{allele} Probes"].groupby("SNV_position")["probe"].first()
        pairs = table[table[allele] == 100].groupby(["SNV_position", "probe"], as_index=False)["measured"].mean()
        pairs = pairs.assign(target=pairs["SNV_position"].map(targets), group=pairs["SNV_position"])
        yield f"{gene} capture, {label}", pairs[mismatches(pairs) == edits]


def poly_t(folder: Path) -> Iterator[Comparison]:
    table = pd.read_csv(folder / "capture_polyT.tsv.gz", sep="\t").dropna(subset=["Salt"])
    pairs = table.groupby("Sequence", sort=False)["Normalised_counts"].mean().rename_axis("probe")
    pairs = pairs.reset_index(name="measured").assign(target=table["Sequence"].iloc[0], group=0)
    yield "Poly-T capture, one mismatch", pairs[mismatches(pairs) == 1]
    yield "Poly-T capture, two mismatches", pairs[mismatches(pairs) == 2]


def duplex_melts(melts: pd.DataFrame) -> Iterator[Comparison]:
    table = melts[melts["dataset"] == "ov"]
    strands = table["RefSeq"].str.findall("[ACGT]+")
    pairs = pd.DataFrame({"probe": strands.str[0], "target": strands.str[1].map(reverse_complement)})
    pairs = pairs.assign(measured=table["Tm"], group=0)
    yield "Duplex Tm, one mismatch", pairs[mismatches(pairs) == 1]
    yield "Duplex Tm, two mismatches", pairs[mismatches(pairs) == 2]


def hairpin_melts(melts: pd.DataFrame) -> Iterator[Comparison]:
    """Stems with one inner defect, against the measured hairpin in which the 5' arm is perfectly paired."""
    table = melts[melts["dataset"] == "arr"]
    energies = table.groupby("RefSeq")["dG_37"].mean()
    rows = []
    for sequence, structure in table[["RefSeq", "TargetStruct"]].drop_duplicates().itertuples(index=False):
        if not (arms := re.fullmatch(r"(\(+\.?\(+)\.{4}(\)+\.?\)+)", structure)) or structure.count(".") == 4:
            continue
        probe, loop = sequence[: arms.end(1)], sequence[arms.end(1) : arms.start(2)]
        target, parent = reverse_complement(sequence[arms.start(2) :]), probe + loop + reverse_complement(probe)
        left, right = arms[1].find("."), arms[2][::-1].find(".")
        if parent not in energies.index or (left != right and min(left, right) >= 0):
            continue
        if left < 0:
            probe = f"{probe[:right]}-{probe[right:]}"
        elif right < 0:
            target = f"{target[:left]}-{target[left:]}"
        kind = "one mismatch" if left == right else "one bulge"
        rows.append((kind, probe.join(FLANKS), target.join(FLANKS), energies[parent] - energies[sequence], 0))
    for kind, pairs in pd.DataFrame(rows, columns=["kind", "probe", "target", "measured", "group"]).groupby("kind"):
        yield f"Hairpin ΔΔG, {kind}", pairs


def mismatches(pairs: pd.DataFrame) -> pd.Series:
    return pairs.apply(lambda pair: sum(map(str.__ne__, pair["probe"], pair["target"])), axis=1)


def print_arrays(folder: Path, model: HybridisationModel) -> None:
    probes, intensities, _ = read_intensities(folder / "u95a_test.tsv.gz", "linear")
    data = measurements(probes, intensities.to_numpy())
    for label, part in (("all probes", data), ("perfect matches", data.select(data.duplexes.perfect))):
        print(f"Unseen U95A probesets, {label}:", validate(part, model.affinity(part.duplexes), 0).scores())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    folder, model = options.data / "design/hyb", load_model(options.model)
    print_arrays(folder, model)
    melts = pd.read_csv(folder / "arraymelt_trainval.csv.gz")
    print(
        "| Measurement | Pairs | ρ with `ratio` | ρ with `affinity` | ρ with the prior alone |\n|---|--:|--:|--:|--:|"
    )
    costs, refunds = thermodynamics.edit_costs(model.chemistry), thermodynamics.interaction_refunds()
    prior = replace(model, weights=thermodynamics.LOG_PER_KCAL * assemble(edits=-costs, interactions=refunds))
    for label, pairs in (
        *capture(folder, "BRAF", "capture_BRAF_17mer.tsv.gz"),
        *capture(folder, "KRAS", "capture_KRAS_20mer.tsv.gz"),
        *poly_t(folder),
        *duplex_melts(melts),
        *hairpin_melts(melts),
    ):
        scored = wherefrom.affinity(pairs[["probe", "target"]], model=model).affinity[["ratio", "affinity"]]
        scored = scored.assign(prior=wherefrom.affinity(pairs[["probe", "target"]], model=prior).affinity["ratio"])
        scored = scored.assign(measured=pairs["measured"].to_numpy()).groupby(pairs["group"].to_numpy())
        rho = scored.corr("spearman")["measured"].unstack().median()
        print(f"| {label} | {len(pairs):,} | {rho['ratio']:.2f} | {rho['affinity']:.2f} | {rho['prior']:.2f} |")


if __name__ == "__main__":
    main()
