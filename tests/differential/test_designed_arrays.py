"""With a design as the annotation, silent paralogs and drifting loci are not called."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import wherefrom
from wherefrom import InputError, OptionError
from wherefrom.api.models import load_model
from wherefrom.core.findings import outputs_of
from wherefrom.core.sequences import decode, pack, reverse_complement
from wherefrom.inputs.annotations import DesignedArray
from wherefrom.probes.design.paralogs import leaked_signal
from wherefrom.probes.search.align_kernels import find_closest

CONTRAST = ("group", "B", "A")
SAMPLES = pd.DataFrame({"sample": [f"s{number}" for number in range(8)], "group": list("AAAABBBB")})


def random_bases(rng, length):
    return decode(rng.integers(4, size=length, dtype=np.uint8))


@pytest.fixture(scope="module")
def designed(tmp_path_factory):
    """`copy` differs from `source` at every eighth base and lies on the other strand; the rest are unrelated."""
    folder, rng = tmp_path_factory.mktemp("designed"), np.random.default_rng(0)
    source = random_bases(rng, 400)
    copy = "".join(reverse_complement(base) if place % 8 == 0 else base for place, base in enumerate(source))
    names = ["source", "copy", *(f"other{number}" for number in range(20))]
    (folder / "genome.fa").write_text(f">chr1\n{source}{reverse_complement(copy)}{random_bases(rng, 8000)}\n")
    starts = np.arange(len(names)) * 400
    targets = pd.DataFrame({"chrom": "chr1", "start": starts, "end": starts + 400, "name": names, "strand": "+"})
    targets.loc[1, "strand"] = "-"
    design = wherefrom.design(targets, folder / "genome.fa")
    return design, design.write(folder / "design", report=False)


def compare(design, annotation, signals, drift=0.0, **options):
    """`signals` gives loci their sense signal in A and in B, over a background of 20."""
    probesets = design.probesets.set_index("probeset")
    controls = design.tables()["controls"]["probeset"].unique()
    values = pd.DataFrame(20.0, [*probesets.index, *controls], SAMPLES["sample"])
    sense = probesets[probesets["orientation"] == "sense"]
    for locus, signal in signals.items():
        values.loc[sense.index[sense["locus"] == locus]] += np.repeat(signal, 4)
    values.loc[controls, values.columns[4:]] *= 2**drift
    logs = np.log2(values) + np.random.default_rng(0).normal(0, 0.1, values.shape)
    return wherefrom.compare(logs, SAMPLES, **{"contrast": CONTRAST, **options}, scale="log2", annotation=annotation)


def called(result):
    return set(result.loci.index[result.loci["called"]])


@pytest.mark.parametrize("contrast", [CONTRAST, ("group", "A", "B")])
def test_a_weak_change_is_withdrawn_only_if_a_paralog_is_close(designed, contrast, tmp_path):
    design, folder = designed
    signals = {"source": (0, 4000), "copy": (0, 150), "other0": (0, 150)}
    result = compare(design, folder, signals, contrast=contrast)
    assert called(result) == {"source", "other0"}
    assert result.loci.loc["copy", ["explained_by", "paralog"]].tolist() == ["paralog", "source"]
    assert "a paralog's signal (1)" in result.answer and not result.cautions
    assert "explained_by" in (result.write(tmp_path / "out") / "report.html").read_text()
    pd.testing.assert_frame_equal(compare(design, design, signals, contrast=contrast).loci, result.loci)


@pytest.mark.parametrize("signals", [{"copy": (0, 3000)}, {"copy": (150, 0)}])
def test_a_paralog_with_a_change_of_its_own_is_called(designed, signals):
    assert called(compare(*designed, {"source": (0, 4000), **signals})) == {"source", "copy"}


def test_a_probeset_that_outshines_each_of_the_copies_it_binds_is_explained():
    sequence, loci = random_bases(np.random.default_rng(0), 25), ["silent", "first", "second"]
    probes = pd.DataFrame({"probeset": loci, "locus": loci, "sequence": sequence, "strand": "+", "family": ""})
    probes = probes.assign(affinity=1.0, worst_locus="", worst_ratio=np.nan)
    signals, sequences = pd.Series([150.0, 100, 80], loci), dict.fromkeys(loci, sequence)
    leaked = leaked_signal(probes, signals, pd.Index(["silent"]), sequences, load_model(), "median").loc["silent"]
    assert (leaked["signal"], leaked["paralog"]) == (pytest.approx(180), "first")


def test_a_change_that_the_controls_share_is_withdrawn(designed):
    result = compare(*designed, {"other0": (1000, 300), "other1": (1000, 0), "other2": (300, 1000)}, drift=-1.5)
    assert called(result) == {"other1", "other2"}
    assert result.loci.loc["other0", "explained_by"] == "normalisation"
    assert result.summary["called"] == 2 and "Antigenomic controls" in result.cautions[0]


def test_the_papers_fold_is_the_default_and_tests_are_unchanged(designed):
    signals = {"other0": (1000, 1600)}
    assert called(compare(*designed, signals)) == set()
    result = compare(*designed, signals, min_fold=1)
    assert "other0" in called(result)
    plain = compare(designed[0], None, signals).differential
    pd.testing.assert_frame_equal(result.differential[["t", "p", "q"]], plain[["t", "p", "q"]])


def test_a_folder_that_lost_a_file_says_so(designed, tmp_path):
    design, folder = designed
    moved = shutil.copytree(folder, tmp_path / "design")
    (moved / "run.json").rename(tmp_path / "run.json")
    with pytest.raises(InputError, match=r"has no run\.json"):
        compare(design, moved, {})
    (tmp_path / "run.json").rename(moved / "run.json")
    (moved / "controls.tsv").unlink()
    with pytest.raises(InputError, match=r"lost its controls\.tsv"):
        compare(design, moved, {})


def test_a_lost_genome_is_said_and_a_wrong_one_refused(designed, tmp_path):
    design, folder = designed
    moved, genome = shutil.copytree(folder, tmp_path / "design"), folder.parent / "genome.fa"
    (moved / "run.json").write_text((folder / "run.json").read_text().replace("genome.fa", "gone.fa"))
    signals = {"source": (0, 4000), "copy": (0, 150), "other0": (0, 150)}
    result = compare(design, moved, signals)
    assert called(result) == {"source"} and "--genome" in result.cautions[0]
    assert called(compare(design, moved, signals, genome=genome)) == {"source", "other0"}
    (tmp_path / "wrong.fa").write_text(">chr1\n" + "ACGT" * 3000)
    with pytest.raises(InputError, match="lacks the design's probes"):
        compare(design, moved, signals, genome=tmp_path / "wrong.fa")
    with pytest.raises(OptionError, match="--genome is used only"):
        compare(design, None, signals, genome=genome)


@pytest.mark.parametrize("absolute", [True, False], ids=["now", "as recorded by 0.2.0"])
def test_a_genome_given_by_a_relative_path_is_found_again_only_if_unchanged(tmp_path, monkeypatch, absolute):
    bases, genome = random_bases(np.random.default_rng(0), 500), tmp_path / "project/genome.fa"
    genome.parent.mkdir()
    genome.write_text(f">chr1\n{bases}\n")
    monkeypatch.chdir(genome.parent)
    design = wherefrom.design(pd.DataFrame({"chrom": ["chr1"], "start": 0, "end": 500}), "genome.fa")
    folder = design.write(tmp_path / ("elsewhere" if absolute else "project") / "design", report=False)
    if not absolute:
        record = json.loads((folder / "run.json").read_text())
        del record["summary"]["genome"]
        (folder / "run.json").write_text(json.dumps(record))
    monkeypatch.chdir(tmp_path)
    loci = design.loci.set_index("locus")
    assert DesignedArray(outputs_of("design", folder), loci, None).genome == genome
    genome.write_text(f">chr1\n{bases[::-1]}\n")
    assert DesignedArray(outputs_of("design", folder), loci, None).genome is None


def test_closest_tiles_equal_a_plain_search():
    rng = np.random.default_rng(0)
    probes, tiles = ([random_bases(rng, 25) for _ in range(count)] for count in (30, 200))
    distances = np.array([[sum(map(str.__ne__, probe, tile)) for tile in tiles] for probe in probes])
    closest = np.empty(30, np.int64)
    find_closest(pack(probes, 25), pack(tiles, 25), closest)
    mismatches, sites = np.divmod(closest, 1 << 32)
    assert mismatches.tolist() == distances.min(axis=1).tolist()
    assert sites.tolist() == distances.argmin(axis=1).tolist()
