"""Write small simulated inputs, and what limma and affy make of them, so that the tests need no R.

Run `python -m tests.reference.make` with R's limma, edgeR, statmod, affy and makecdfenv installed.
"""

import gzip
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from tests.formats.affymetrix.writers import write_cdf, write_cel
from wherefrom.simulate.arrays import simulate_arrays, simulate_expression
from wherefrom.simulate.comparisons import simulate_comparison

HERE, GENES = Path(__file__).parent, 250


def write_gzip(path, content):
    path.write_bytes(gzip.compress(content, mtime=0))


def independent_samples(rng):
    study = simulate_comparison(genes=GENES, replicates=6)
    logs = study.expression
    logs.iloc[:4] += rng.normal(0, 4, (4, 12))
    even = logs * 0 + rng.uniform(6, 9, logs.shape)
    even.iloc[:2] *= 3
    counts = simulate_comparison(genes=GENES, replicates=6, counts=True).expression.astype(int)
    counts.iloc[:70] //= 30
    return {
        "samples": study.samples.assign(group=list("AAAAABBBCCCC"), age=rng.uniform(20, 70, 12).round(1)),
        "logs": logs,
        "gaps": logs.mask((rng.random(logs.shape) < 0.15) & ~logs.columns.isin(["A1", "A2", "A6"])),
        "even": even,
        "counts": counts,
    }


def repeated_samples(rng):
    patient = np.repeat(np.arange(8), [2, 3, 1, 3, 3, 2, 3, 3])
    visit = [f"v{np.sum(patient[:sample] == own)}" for sample, own in enumerate(patient)]
    sheet = pd.DataFrame({"patient": patient, "group": np.where(patient < 4, "A", "B"), "visit": visit})
    sheet = sheet.rename(index="s{}".format).rename_axis("sample")
    values = rng.normal(0, 0.3, (GENES, 8))[:, patient] + rng.normal(0, 0.3, (GENES, len(patient)))
    values = values * np.sqrt(6 / rng.chisquare(6, (GENES, 1))) + rng.normal(8, 1.5, (GENES, 1))
    logs = pd.DataFrame(values, columns=sheet.index).rename(index="g{}".format).rename_axis("gene")
    return {
        "repeated_samples": sheet,
        "repeated": logs,
        "repeated_gaps": logs.mask(rng.random(logs.shape) < 0.08),
        "repeated_counts": (2**logs * rng.uniform(0.5, 1.5, len(sheet))).map(rng.poisson),
    }


def limma_inputs(folder):
    rng = np.random.default_rng(0)
    for name, table in (independent_samples(rng) | repeated_samples(rng)).items():
        write_gzip(folder / f"{name}.tsv.gz", table.round(3).to_csv(sep="\t").encode())


def affy_inputs(folder):
    """affy's MAS5 takes only square chips, so the pairs are laid out afresh."""
    arrays, rng, side = simulate_arrays(simulate_expression(GENES, 5)), np.random.default_rng(0), 80
    oblong = arrays.layout
    row, x = np.divmod(rng.permutation(side * side // 2)[: len(oblong.pm)], side)
    layout = replace(oblong, columns=side, rows=side, pm=x + side * 2 * row, mm=x + side * (2 * row + 1))
    (folder / "cel").mkdir(exist_ok=True)
    files = [write_cdf(folder / "chip.CDF", layout, form="binary")]
    for sample, image in arrays.images.items():
        cells = np.full(side * side, 50.0)
        cells[layout.pm], cells[layout.mm] = image.flat[oblong.pm], image.flat[oblong.mm]
        files.append(write_cel(folder / f"cel/{sample}.CEL", cells.reshape(side, side), layout.chip_types[0]))
    for path in files:
        write_gzip(path.with_name(f"{path.name}.gz"), path.read_bytes())
        path.unlink()


if __name__ == "__main__":
    for program, write_inputs in (("limma", limma_inputs), ("affy", affy_inputs)):
        (folder := HERE / program).mkdir(exist_ok=True)
        write_inputs(folder)
        subprocess.run(["Rscript", HERE / f"{program}.R", folder], check=True)
        for output in folder.glob("*.out"):
            write_gzip(output.with_suffix(".out.tsv.gz"), output.read_bytes())
            output.unlink()
