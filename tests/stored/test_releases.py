"""What earlier releases stored opens in today's commands. `make.py` wrote the archives."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wherefrom
from wherefrom.api.models import load_model
from wherefrom.formats.fasta import read_fasta
from wherefrom.inputs.work_folder import load_arrays
from wherefrom.simulate.hybridisation import simulate_hybridisation

HERE = Path(__file__).parent
TUMOUR = {"contrast": ("group", "tumour", "healthy")}


@pytest.fixture(autouse=True, params=sorted({path.parent.name for path in HERE.glob("*/*.tar.xz")}))
def release(request, tmp_path, monkeypatch):
    for archive in (HERE / request.param).glob("*.tar.xz"):
        shutil.unpack_archive(archive, tmp_path)
    monkeypatch.chdir(tmp_path)


def read(path, index=0):
    return pd.read_csv(path, sep="\t", index_col=index)


def called(table):
    return set(table.index[table["called"]])


def test_a_model_gives_the_affinities_that_it_gave():
    stored = read("affinity/affinity.tsv", None)
    for model in ("train/model.npz", "train"):
        ours = wherefrom.affinity("inputs/pairs.tsv", model=model).tables()["affinity"]
        np.testing.assert_allclose(ours["affinity"], stored["affinity"], rtol=1e-4)


def test_a_packed_genome_is_used_and_old_batches_do_not_pass_for_new():
    before = {path: path.stat().st_mtime_ns for path in Path("work").glob("*genome*")}
    (batch,) = Path("work").glob("*batch*")
    assert load_arrays(Path("work"), batch.stem.removeprefix("wherefrom-"))
    resumed = wherefrom.design("loci", "inputs/genome.fa", work="work")
    assert {path: path.stat().st_mtime_ns for path in Path("work").glob("*genome*")} == before
    pd.testing.assert_frame_equal(resumed.probes, wherefrom.design("loci", "inputs/genome.fa").probes)
    assert set(resumed.loci["locus"]) == set(read("loci/loci.tsv").index)


def test_a_design_is_audited():
    audit = wherefrom.offtargets("design", "inputs/genome.fa", work="work")
    assert set(read("design/probes.tsv")["sequence"]) <= set(audit.probes["sequence"])


def test_a_design_is_the_layout_of_new_scans(tmp_path):
    loci, genome = read("design/loci.tsv", None), {r.name: r.sequence for r in read_fasta("inputs/genome.fa")}
    chosen = sorted(called(read("compare/loci.tsv")))
    order = read("design/order.tsv", None).fillna({"locus": ""})
    scans = simulate_hybridisation(order, loci, genome, load_model(), {"healthy": [], "tumour": chosen})
    cels, samples = scans.write(tmp_path / "scans")
    summary = wherefrom.summarize(cels, layout="design", qc=False)
    assert set(summary.expression.index) == set(read("summarize_designed/expression.tsv").index)
    assert called(wherefrom.compare(summary, samples, annotation="design", **TUMOUR).loci) == set(chosen)


def test_a_summary_and_its_design_give_the_comparison_that_they_gave():
    result = wherefrom.compare("summarize_designed", "inputs/groups.tsv", annotation="design", trend=False, **TUMOUR)
    stored = read("compare/differential.tsv")
    np.testing.assert_allclose(result.differential["log2_fold"][stored.index], stored["log2_fold"], rtol=1e-4)
    assert called(result.loci) == called(read("compare/loci.tsv")) != set()
    assert not any("genome" in caution for caution in result.cautions)


def test_loci_annotate_counts():
    loci, samples = read("loci/loci.tsv"), read("inputs/groups.tsv")
    counts = pd.DataFrame(np.random.default_rng(0).poisson(200, (len(loci), len(samples))), loci.index, samples.index)
    result = wherefrom.compare(counts, samples, annotation="loci", scale="counts")
    assert result.families["loci"].to_dict() == loci["family"].value_counts().to_dict()


def test_a_summary_and_its_cycle_genes_are_tested_and_clustered():
    stored = read("cycle/genes.tsv")
    assert set(wherefrom.cycle("summarize", "inputs/times.tsv").genes.index) == set(stored.index)
    clustered = wherefrom.cluster("summarize", "inputs/times.tsv", genes="cycle", k=3)
    assert set(clustered.clusters.index) == called(stored)


@pytest.mark.parametrize(
    ("folder", "table"),
    [("assign", "genes"), ("cycle", "genes"), ("cluster", "clusters"), ("compare", "differential")],
)
def test_a_folders_lists_are_enriched(folder, table):
    genes = read(f"{folder}/{table}.tsv")
    listed = sorted(called(genes) if "called" in genes else genes.index)
    result = wherefrom.enrich(folder, sets={"listed": listed}, universe="all", min_size=1, max_size=1000)
    found = result.enrichment["genes"].str.split(r"[;,]\s*", regex=True).explode()
    assert set() < set(found) - {""} <= set(listed)
    assert result.enrichment["p"].min() < 0.05
