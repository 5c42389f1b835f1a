import importlib

import numpy as np
import pytest

import wherefrom
from wherefrom.core.sequences import decode, reverse_complement
from wherefrom.formats.fasta import fasta_text
from wherefrom.simulate.repeats import FRAMES, LTR_LENGTH, LTR_PARTS

pyhmmer = pytest.importorskip("pyhmmer")
RNG = np.random.default_rng(5)
FLANK = decode(RNG.integers(4, size=500))


@pytest.fixture(scope="module")
def options(files):
    return {"genome": files["genome.fa"], "prototypes": files["prototypes.fa"], "features": files["features.gff"]}


@pytest.fixture(scope="module")
def found(options):
    return wherefrom.loci(**options, threads=1)


def search(options, tmp_path, sequences, **changes):
    (tmp_path / "genome.fa").write_text(fasta_text(sequences.items()))
    return wherefrom.loci(**options | {"genome": tmp_path / "genome.fa"} | changes)


def assert_matches_truth(loci, truth):
    labels = ["chrom", "strand", "family", "structure"]
    assert loci[labels].to_numpy().tolist() == truth[labels].to_numpy().tolist()
    assert np.abs(loci[["start", "end"]].to_numpy() - truth[["start", "end"]].to_numpy()).max() <= 25


def test_every_copy_is_found_and_labelled(found, simulated):
    assert_matches_truth(found.loci, simulated.truth)


def test_seeds_and_threads_change_nothing(found, options):
    assert wherefrom.loci(**options, threads=2).exons.equals(found.exons)
    exhaustive = wherefrom.loci(**options, exhaustive=True, family="SimERV1").loci
    assert exhaustive["locus"].tolist() == found.loci["locus"][found.loci["family"] == "SimERV1"].tolist()


@pytest.mark.parametrize("minus", [False, True])
def test_features_follow_the_alignment_through_an_insertion(options, simulated, tmp_path, minus):
    prototype, site = simulated.prototypes["SimERV1"], LTR_LENGTH + 1_050
    text = FLANK + prototype[:site] + FLANK[:30] + prototype[site:] + FLANK
    result = search(options, tmp_path, {"one": reverse_complement(text) if minus else text})
    for name, start, end in result.exons[["region", "start", "end"]].to_numpy():
        start, end = (len(text) - end, len(text) - start) if minus else (start, end)
        if name in FRAMES:
            assert text[start:end] == prototype[LTR_LENGTH:][slice(*FRAMES[name])]
        elif name.endswith("_R"):
            assert text[start:end] == prototype[slice(*LTR_PARTS["R"])]
    assert {"5LTR_U3", "5LTR_R", "5LTR_U5", "gag", "pol", "env", "3LTR_U3", "3LTR_R"} < set(result.exons["region"])
    assert result.orfs["intact"].tolist() == [True] * 3


def test_a_damaged_reading_frame_is_not_intact(options, simulated, tmp_path):
    prototype = simulated.prototypes["SimERV1"]
    start, end = (LTR_LENGTH + edge for edge in FRAMES["pol"])
    damage = {
        "stop": (start + 600, start + 603, "TAA"),
        "late stop": (end - 45, end - 42, "TGA"),
        "frameshift": (start + 600, start + 601, ""),
        "no start": (start, start + 18, "CCC" * 6),
        "deletion": (start + 300, start + 900, ""),
        "gap": (start + 600, start + 603, "NNN"),
        "silent": (start + 600, start + 603, "GCCGCC"),
    }
    copies = {
        name.replace(" ", "_"): FLANK + prototype[:a] + new + prototype[b:] + FLANK
        for name, (a, b, new) in damage.items()
    }
    intact = search(options, tmp_path, copies).loci.set_index("chrom")["intact_orfs"].to_dict()
    assert intact == dict.fromkeys(copies, "gag,env") | {"silent": "gag,pol,env"}


def test_ltrs_are_found_in_a_bare_prototype(options, simulated):
    result = wherefrom.loci(**options | {"features": None})
    assert_matches_truth(result.loci, simulated.truth)
    assert result.orfs is None


def test_profiles(files, simulated, tmp_path):
    alphabet, prototype = pyhmmer.easel.Alphabet.dna(), simulated.prototypes["SimERV1"]
    with (tmp_path / "models.hmm").open("wb") as stream:
        for name, text in {"SimLTR1": prototype[:LTR_LENGTH], "SimERV1": prototype[LTR_LENGTH:-LTR_LENGTH]}.items():
            sequence = pyhmmer.easel.TextSequence(name=name, sequence=text).digitize(alphabet)
            pyhmmer.plan7.Builder(alphabet).build(sequence, pyhmmer.plan7.Background(alphabet))[0].write(stream)
    result = wherefrom.loci(
        genome=files["genome.fa"], prototypes=tmp_path / "models.hmm", families=files["families.tsv"]
    )
    assert_matches_truth(result.loci, simulated.truth[simulated.truth["family"] == "SimERV1"])
    of_ltr = wherefrom.loci(genome=files["genome.fa"], prototypes=tmp_path / "models.hmm", family="SimLTR1").loci
    assert (of_ltr["structure"] == "solo_LTR").sum() == (result.loci["structure"] == "solo_LTR").sum()


def test_nothing_is_found_in_random_sequence_or_microsatellites(options, simulated, tmp_path):
    (tmp_path / "p.fa").write_text(fasta_text([("P#LTR", simulated.prototypes["SimERV1"][:900] + "CAG" * 60 + FLANK)]))
    null = {"null": decode(RNG.integers(4, size=1_000_000)) + "CAG" * 100}
    with pytest.raises(wherefrom.InputError, match="No copy"):
        search(options, tmp_path, null, prototypes=tmp_path / "p.fa", features=None)


def test_the_prototypes_annotation_wins_where_both_routes_meet(options, files, simulated):
    both = wherefrom.loci(files["genome.fa.out"], **options, family=["SimERV1", "SimLTR1", "SimERV2-int"])
    of_first = both.loci[both.loci["family"] == "SimERV1"]
    assert_matches_truth(of_first, simulated.truth[simulated.truth["family"] == "SimERV1"])
    assert (of_first["source"] == "prototype").all()
    assert "gag" in set(both.exons["region"])
    assert both.fragments.groupby("locus")["source"].nunique()[of_first["locus"]].eq(2).all()
    assert set(both.orfs["locus"]) <= set(both.loci["locus"])


def test_a_scrap_of_a_prototype_does_not_rename_a_locus(files, simulated, tmp_path):
    (tmp_path / "p.fa").write_text(fasta_text([("Scrap#LTR", simulated.prototypes["SimERV1"][2_000:2_200])]))
    alone = wherefrom.loci(files["genome.fa.out"])
    both = wherefrom.loci(files["genome.fa.out"], genome=files["genome.fa"], prototypes=tmp_path / "p.fa")
    assert both.loci["locus"].tolist() == alone.loci["locus"].tolist()
    assert len(both.fragments) > len(alone.fragments)


def test_features_or_annotation_of_other_sequences_are_refused(options, files, simulated, tmp_path):
    (tmp_path / "other.gff").write_text("roo\t.\tCDS\t1\t90\t.\t+\t0\tName=gag\n")
    with pytest.raises(wherefrom.InputError, match="features belong to roo"):
        wherefrom.loci(**options | {"features": tmp_path / "other.gff"})
    with pytest.raises(wherefrom.InputError, match="same assembly"):
        search(options, tmp_path, {"chr1": simulated.genome["chr1"][:5_000]}, annotation=files["genome.fa.out"])


def test_prototypes_of_no_known_class_are_searched_for_by_default(simulated, files, tmp_path):
    alu = simulated.annotation.query("name == 'SimAlu'").iloc[0]
    (tmp_path / "mine.fa").write_text(f">mine\n{simulated.genome[alu['chrom']][alu['start'] : alu['end']]}\n")
    alone = wherefrom.loci(genome=files["genome.fa"], prototypes=tmp_path / "mine.fa").loci
    assert len(alone) > 0.8 * (simulated.annotation["name"] == "SimAlu").sum()
    both = wherefrom.loci(files["genome.fa.out"], genome=files["genome.fa"], prototypes=tmp_path / "mine.fa").loci
    assert len(both) == len(alone) + len(simulated.truth)


@pytest.mark.parametrize("minus", [False, True])
@pytest.mark.parametrize("rival", ["Other#LTR/Gypsy", "Other#LINE/L1"])
def test_a_stretch_gets_only_its_best_explanation(simulated, tmp_path, minus, rival):
    real = simulated.prototypes["SimERV1"]
    borrowed = list(real[LTR_LENGTH + 500 : LTR_LENGTH + 1_300])
    borrowed[::9] = "A" * len(borrowed[::9])
    borrowed = "".join(borrowed) if "LINE" in rival else reverse_complement("".join(borrowed))
    other = decode(RNG.integers(4, size=2_000)) + borrowed
    (tmp_path / "prototypes.fa").write_text(fasta_text([("SimERV1#LTR/ERV1", real), (rival, other)]))
    text = FLANK * 3 + real + FLANK + other + FLANK
    genome, options = {"one": reverse_complement(text) if minus else text}, {"prototypes": tmp_path / "prototypes.fa"}
    both = search(options, tmp_path, genome, classes="all")
    assert sorted(both.loci["family"]) == ["Other", "SimERV1"]
    assert (~both.fragments["best"]).sum() == 2
    for family in ("Other", "SimERV1"):
        alone = search(options, tmp_path, genome, family=family).loci
        assert alone["locus"].tolist() == both.loci["locus"][both.loci["family"] == family].tolist()


def test_features_under_another_id_spliced_and_on_the_other_strand(options, simulated, tmp_path, monkeypatch):
    monkeypatch.setattr(importlib.import_module("wherefrom.loci.search"), "BATCH_BASES", 1)
    prototype, (start, end) = simulated.prototypes["SimERV1"], FRAMES["gag"]
    inner = reverse_complement(prototype[LTR_LENGTH:-LTR_LENGTH])
    (tmp_path / "p.fa").write_text(fasta_text([("mine#LINE", inner)]))
    rows = [("transposon", 0, len(inner), "mine"), ("misc_feature", 0, 100, "site")]
    rows += [("CDS", start, start + 450, "gag"), ("CDS", start + 450, end, "gag"), ("gene", start, end, "gag")]
    lines = [f"FBte1\t.\t{kind}\t{len(inner) - b + 1}\t{len(inner) - a}\t.\t-\t.\tName={n}\n" for kind, a, b, n in rows]
    (tmp_path / "f.gff").write_text("".join(lines))
    genome = {"one": FLANK + inner, "two": reverse_complement(inner) + FLANK}
    result = search(options, tmp_path, genome, prototypes=tmp_path / "p.fa", features=tmp_path / "f.gff")
    assert result.loci["intact_orfs"].tolist() == ["gag.1,gag.2", "gag.2,gag.1"]
    assert result.features.query("feature == 'site'")["end"].tolist() == [len(FLANK + inner), 100]
    assert "Reading frames" in (result.write(tmp_path / "out") / "report.html").read_text()


def test_a_copy_that_holds_no_feature(options, simulated, tmp_path):
    (tmp_path / "f.gff").write_text("SimERV1\t.\tCDS\t571\t1470\t.\t+\t.\tName=gag\n")
    genome = {"one": FLANK + simulated.prototypes["SimERV1"][2_000:3_000] + FLANK}
    result = search(options, tmp_path, genome, features=tmp_path / "f.gff")
    assert (len(result.loci), len(result.features), len(result.orfs)) == (1, 0, 0)
    assert (result.write(tmp_path / "out") / "orfs.tsv").exists()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: text.replace("LENG  450", "LENG  451"), "cannot be read"),
        (lambda text: "name\tsequence\n" + text, "neither FASTA nor"),
        (lambda text: text + "\n" + text.replace("\n", "\r\n"), "More than one"),
    ],
)
def test_bad_profiles_are_refused(files, tmp_path, damage, message):
    alphabet = pyhmmer.easel.Alphabet.dna()
    sequence = pyhmmer.easel.TextSequence(name="one", sequence=FLANK[:450]).digitize(alphabet)
    with (path := tmp_path / "one.hmm").open("wb") as stream:
        pyhmmer.plan7.Builder(alphabet).build(sequence, pyhmmer.plan7.Background(alphabet))[0].write(stream)
    path.write_text(damage(path.read_text()))
    with pytest.raises(wherefrom.InputError, match=message):
        wherefrom.loci(genome=files["genome.fa"], prototypes=path)
