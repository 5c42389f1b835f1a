"""Archive what the installed release stores for small simulated studies, as `<version>/<study>.tar.xz`.

Run it once with each release's Python. 0.1.0 is commit b0efd0d, and 0.2.0 is commit 6ee9364.
"""

import contextlib
import tarfile
import tempfile
from pathlib import Path

import numpy as np

import wherefrom
from wherefrom.api.models import load_model
from wherefrom.simulate.arrays import simulate_arrays
from wherefrom.simulate.courses import simulate_skin
from wherefrom.simulate.hybridisation import simulate_hybridisation
from wherefrom.simulate.repeats import simulate_repeats
from wherefrom.simulate.testis import simulate_testis
from wherefrom.simulate.training import simulate_training

KEPT, DROPPED = Path("inputs"), Path("dropped")  # the inputs that later commands need again, and the rest


def run(command, *inputs, folder=None, **options):
    result = getattr(wherefrom, command)(*inputs, **options)
    result.write(folder or command, report=False)
    # The shipped model is listed among the inputs, with the place where the package is installed.
    record = Path(folder or command) / "run.json"
    record.write_text(record.read_text().replace(str(Path(wherefrom.__file__).parents[1]), "site-packages"))
    return result


def populations():
    expression, cells, samples = simulate_testis(genes=200, samples=20, populations=4).write(DROPPED / "testis")
    run("assign", expression, cells, samples=samples)


def cycles():
    truth = simulate_skin(genes=150, cyclic=0.6, drifting=0.1)
    cels, layout = simulate_arrays(np.exp2(truth.expression + 2)).write(DROPPED / "skin")
    truth.samples.to_csv(samples := KEPT / "times.tsv", sep="\t")
    run("summarize", cels, layout=layout, qc=False)
    run("cycle", "summarize", samples)
    run("cluster", "summarize", samples, genes="cycle", k=3)


def repeats():
    truth = simulate_repeats(families=2, copies=6, spacing=300)
    files = truth.write(DROPPED / "repeats")
    genome = files["genome.fa"].rename(KEPT / "genome.fa")
    run("loci", files["genome.fa.out"], families=files["families.tsv"])
    array = run("design", "loci", genome, work="work")
    chosen = array.loci.query("probesets > 0").groupby("family").head(2)["locus"].tolist()
    expressed = {"healthy": chosen[::2], "tumour": chosen}
    scans = simulate_hybridisation(array.tables()["order"], array.loci, truth.genome, load_model(), expressed)
    cels, samples = scans.write(DROPPED / "scans")
    samples = samples.rename(KEPT / "groups.tsv")
    run("summarize", cels, layout="design", qc=False, folder="summarize_designed")
    run("compare", "summarize_designed", samples, contrast=("group", "tumour", "healthy"), annotation="design")


def model():
    table = simulate_training(probesets=8).table
    table.to_csv(path := DROPPED / "training.tsv", sep="\t", index=False)
    run("train", path, controls=["control"])
    table[["probe", "target"]].head(40).to_csv(KEPT / "pairs.tsv", sep="\t", index=False)
    run("affinity", KEPT / "pairs.tsv", model="train/model.npz")


def archive(study, path):
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch), tarfile.open(path, "w:xz") as tar:
        KEPT.mkdir()
        DROPPED.mkdir()
        study()
        for file in sorted(Path().rglob("*")):
            if file.is_file() and DROPPED not in file.parents:
                entry = tarfile.TarInfo(file.as_posix())  # with no owner or date
                entry.size = file.stat().st_size
                with file.open("rb") as stream:
                    tar.addfile(entry, stream)


if __name__ == "__main__":
    (folder := Path(__file__).absolute().with_name(wherefrom.__version__)).mkdir(exist_ok=True)
    for study in (populations, cycles, repeats, model):
        archive(study, folder / f"{study.__name__}.tar.xz")
