"""Writes primer3_figures.tsv: what Primer3's `oligotm` and `ntthal` say of random oligos."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd


def ask(*words):
    return subprocess.run(list(map(str, words)), capture_output=True, text=True, check=True).stdout


def structure(figure, mode, *words):
    found = re.search(rf"\b{figure} = (\S+)", ask("ntthal", "-a", mode, *words))
    return float(found[1]) if found else 0.0


if __name__ == "__main__":
    rng, rows = np.random.default_rng(0), []
    for number in range(300):
        one, other = ("".join(rng.choice(list("ACGT"), rng.integers(18, 31))) for _ in range(2))
        reaction = [(50, 1.5, 0.6, 50), (70, 3, 0.8, 250)][number % 2]
        options = [word for pair in zip(("-mv", "-dv", "-n", "-d"), reaction, strict=True) for word in pair]
        dimers = [structure("dG", "ANY", *options, "-s1", one, "-s2", other) / 1000]
        dimers += [structure("dG", end, *options, "-s1", one, "-s2", other) / 1000 for end in ("END1", "END2")]
        figures = float(ask("oligotm", *options, one)), max(structure("t", "HAIRPIN", *options, "-s1", one), 0)
        rows.append((one, other, *reaction, *figures, min(dimers[0], 0), min(*dimers[1:], 0)))
    columns = ["one", "other", "monovalent", "magnesium", "dntp", "primer", "tm", "hairpin", "dimer", "end_dimer"]
    pd.DataFrame(rows, columns=columns).round(2).to_csv(Path(__file__).with_suffix(".tsv"), sep="\t", index=False)
