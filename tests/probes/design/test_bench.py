import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wherefrom
from wherefrom.api.models import load_model
from wherefrom.core.sequences import decode, reverse_complement
from wherefrom.formats.affymetrix.layouts import read_layout
from wherefrom.formats.fasta import fasta_text
from wherefrom.inputs.order_sheet import layout_files, read_controls
from wherefrom.probes.design.bench import control_candidates, order_sheet
from wherefrom.simulate.arrays import CONTROLS
from wherefrom.simulate.hybridisation import simulate_hybridisation

FAMILIES, COPIES, LOCUS = 4, 12, 500
PLANTED = control_candidates(25, 0)[2000]


def random_bases(rng, length):
    return decode(rng.integers(4, size=length, dtype=np.uint8))


@pytest.fixture(scope="module")
def array(tmp_path_factory):
    """A design for families whose copies are each 10% from their ancestor, in a genome with one control candidate."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("array")
    sequence, rows = reverse_complement(PLANTED), []
    for family, ancestor in enumerate(rng.integers(4, size=(FAMILIES, LOCUS))):
        for copy in range(COPIES):
            bases = decode(((ancestor + (rng.random(LOCUS) < 0.1) * rng.integers(1, 4, LOCUS)) % 4).astype(np.uint8))
            strand = "+-"[copy % 2]
            rows.append(("chr1", len(sequence), len(sequence) + LOCUS, f"F{family}_{copy}", 0, strand))
            sequence += (bases if strand == "+" else reverse_complement(bases)) + random_bases(rng, 100)
    (folder / "genome.fa").write_text(fasta_text([("chr1", sequence)]))
    pd.DataFrame(rows).to_csv(folder / "loci.bed", sep="\t", header=False, index=False)
    controls = pd.DataFrame(
        [(name, random_bases(rng, 25)) for name in CONTROLS for _ in range(8)], columns=["probeset", "sequence"]
    )
    design = wherefrom.design(folder / "loci.bed", folder / "genome.fa", controls=controls)
    return design, design.write(folder / "design", report=False), {"chr1": sequence}


def test_the_layout_reads_back_as_the_order_sheet(array):
    design, folder, _ = array
    order, layout = pd.read_csv(folder / "order.tsv", sep="\t"), read_layout([folder])
    assert order["probe"].is_unique and order["probe_id"].is_unique
    assert set(order.query("role == 'design'")["sequence"]) == set(design.probes["sequence"])
    assert np.repeat(layout.probesets, layout.sizes).tolist() == order["probeset"].tolist()
    assert layout.pm.tolist() == (order["x"] + layout.columns * order["y"]).tolist()
    assert layout.gc.tolist() == order["sequence"].str.count("[GC]").tolist()
    assert layout.antigenomic.tolist() == layout.pm[order["role"] == "antigenomic"].tolist()
    first = order.query("orientation == 'sense'").iloc[0]
    assert (
        f"\t{first['probe_id']}\tpm:at\t{first['gc_count']}\t25\t13\t{first['sequence'][::-1]}\n"
        in (folder / "array.pgf").read_text()
    )


def test_antigenomic_probes_span_gc_and_have_no_site(array, tmp_path):
    design, folder, _ = array
    antigenomic = design.controls.query("role == 'antigenomic'")
    assert antigenomic["gc_count"].value_counts().to_dict() == dict.fromkeys(range(3, 26), 12)
    probes = [*zip(antigenomic["probe"], antigenomic["sequence"], strict=True), ("planted", PLANTED)]
    (tmp_path / "probes.fa").write_text(fasta_text(probes))
    assert set(wherefrom.offtargets(tmp_path / "probes.fa", folder.parent / "genome.fa").sites["probe"]) == {"planted"}


def test_an_array_can_be_simulated_with_nothing_expressed(array):
    design, _, genome = array
    scans = simulate_hybridisation(design.order, design.loci, genome, load_model(), {"a": [], "b": []}, replicates=2)
    assert scans.expression.shape == (0, 4) and len(scans.images) == 4


def test_a_designed_array_gets_detection_calls_from_its_background_probes(array, tmp_path):
    design, folder, genome = array
    expressed = design.loci["locus"][::COPIES].tolist()
    scans = simulate_hybridisation(design.tables()["order"], design.loci, genome, load_model(), {"a": expressed})
    result = wherefrom.summarize(scans.write(tmp_path)[0], layout=folder)
    present = result.detection == "P"
    assert present.loc[[f"{locus}_at" for locus in expressed]].all(axis=None)
    assert present[present.index.str.endswith("_st")].mean(axis=None) < 0.04  # nothing binds that strand
    np.testing.assert_allclose(result.qc["present"], present.mean())
    assert "Stouffer" in result.page().methods


@pytest.mark.parametrize("method", ["rma", "rma-gc", "rma-controls"])
def test_expressed_loci_are_found_and_their_silent_paralogs_are_not(array, tmp_path, method):
    design, folder, genome = array
    names = design.loci["locus"].to_numpy().reshape(FAMILIES, COPIES)
    constant, induced, repressed = (names[:, copy].tolist() for copy in (0, 1, 2))
    expressed = {"healthy": constant + repressed, "tumour": constant + induced}
    scans = simulate_hybridisation(design.tables()["order"], design.loci, genome, load_model(), expressed)
    cels, samples = scans.write(tmp_path)
    summary = wherefrom.summarize(cels, layout=folder, method=method, qc=False).write(
        tmp_path / "summary", report=False
    )
    genes = wherefrom.compare(summary, samples, contrast=["group", "tumour", "healthy"], annotation=folder).differential
    called = genes.reset_index().query("called").set_index("gene")["log2_fold"]
    assert set(called.index[called > 0]) == {f"{locus}_at" for locus in induced}
    assert set(called.index[called < 0]) == {f"{locus}_at" for locus in repressed}


def test_a_genome_that_matches_everything_leaves_no_background_file(array):
    order = order_sheet(array[0].probes, [], None, 0)
    assert set(layout_files(order)) == {"array.pgf", "array.clf"} and set(order["role"]) == {"design"}


def test_a_control_cannot_join_a_designed_probeset(array):
    probes = array[0].probes
    controls = read_controls(pd.DataFrame({"probeset": probes["probeset"][:1], "sequence": [PLANTED]}))
    order = order_sheet(probes, control_candidates(25, 0), controls, 0)
    assert order.groupby("probeset")["role"].nunique().max() == 1


@given(
    st.lists(
        st.tuples(
            st.from_regex(r"AFFX-[A-Za-z0-9/]{1,8}_at", fullmatch=True), st.text("ACGT", min_size=18, max_size=32)
        ),
        min_size=1,
        max_size=5,
    ),
    st.sampled_from(
        [
            ("", ">{}\r\n{}\r\n"),
            ("", ">probe:HG-U133A:{}:12:34; Interrogation_Position=5; Antisense;\n{}\n"),
            ("Probe Set Name\tProbe X\tProbe Sequence\n", "{}\t1\t{}\n"),
            ("name,sequence\n", "{},{}\n"),
        ]
    ),
)
def test_controls_are_read_from_every_form(tmp_path, rows, form):
    (tmp_path / "controls").write_text(form[0] + "".join(form[1].format(name, bases.lower()) for name, bases in rows))
    assert list(read_controls(tmp_path / "controls").itertuples(index=False, name=None)) == rows


@pytest.mark.parametrize(("sequence", "cause"), [("ACGTN" * 5, "only A, C, G and T"), ("ACGT" * 200, "--outside")])
def test_controls_that_cannot_be_made_are_refused(sequence, cause):
    with pytest.raises(wherefrom.InputError, match=cause):
        read_controls(pd.DataFrame({"probeset": ["spike"], "sequence": [sequence]}))


def test_a_vendors_whole_probe_file_gives_its_controls(shared_data):
    controls = read_controls(shared_data / "arrays/layout/HG-U95Av2_probe_tab.gz")
    assert controls["probeset"].str.startswith("AFFX").all() and "AFFX-TrpnX-5_at" in set(controls["probeset"])
