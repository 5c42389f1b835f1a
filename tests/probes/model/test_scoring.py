import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import wherefrom
from tests.probes.model import reference
from wherefrom.api.models import DEFAULT_MODEL, load_model, save_model
from wherefrom.core.errors import OptionError
from wherefrom.core.sequences import decode, pack, reverse_complement
from wherefrom.probes.design.paralogs import closest_shares
from wherefrom.probes.model.duplexes import Duplexes, parse_duplexes
from wherefrom.probes.model.hybridisation import HybridisationModel
from wherefrom.probes.model.weights import SIZE, table

PROBE = "GGTGCCTCAGGAAGGAAGTGACCAT"
DEFAULT = load_model()


def random_published_model():
    weights = np.random.default_rng(0).normal(-0.2, 1, SIZE).astype(np.float32)
    for name, value in {"additive": 1, "intercept": 100, "per_base": 0.1, "exposure": 0}.items():
        table(weights, name)[:] = value
    return HybridisationModel(weights, 50, "DNA", "nothing")


@st.composite
def duplexes(draw):
    probe = draw(st.text("ACGT", min_size=18, max_size=32))
    target = list(probe)
    for position in draw(st.lists(st.integers(0, len(probe) - 1), max_size=3)):
        target[position] = draw(st.sampled_from("ACGT"))
    target, at, extra = "".join(target), draw(st.integers(1, len(probe) - 2)), draw(st.sampled_from("ACGT"))
    match draw(st.sampled_from(["none", "probe", "target"])):
        case "probe":
            assume(extra != probe[at - 1])
            return f"{probe[:at]}-{probe[at:]}", target[:at] + extra + target[at:]
        case "target":
            assume(probe[at] != probe[at - 1])
            return probe, f"{target[:at]}-{target[at + 1 :]}"
    return probe, target


def score(probe, target, model=DEFAULT):
    return model.affinity(parse_duplexes([probe], [target]))[0]


@pytest.mark.parametrize("model", [DEFAULT, random_published_model()], ids=["extended", "published"])
@settings(max_examples=60)
@given(duplexes())
def test_kernels_match_the_readable_model(model, pair):
    assert score(*pair, model) == pytest.approx(reference.affinity(model.weights, *pair), rel=2e-4)


@pytest.mark.parametrize("length", [18, 25, 32])
def test_a_probe_scores_the_same_however_it_is_asked_for(length):
    sequence = decode(np.random.default_rng(1).integers(4, size=9000, dtype=np.uint8))
    words = pack([sequence[at : at + length] for at in range(len(sequence) - length + 1)], length)
    tiles = DEFAULT.perfect(words, length)
    np.testing.assert_array_equal(tiles[::-7], DEFAULT.perfect(words[::-7], length))
    np.testing.assert_array_equal(tiles[5:40], DEFAULT.affinity(Duplexes.of_length(words[5:40], words[5:40], length)))
    assert tiles[77] == DEFAULT.perfect(words[77:78], length)[0]


def test_the_closest_site_in_a_transcript_has_no_unknown_base():
    transcripts = PROBE, f"N{PROBE}N{PROBE[1:]}", f"{PROBE[:12]}N{PROBE[13:]}", "ACGT", "", "T" * 40
    assert [closest_shares(pack([PROBE], 25), 25, text, DEFAULT)[0] > 0.9 for text in transcripts[:2]] == [True, True]
    assert not any(closest_shares(pack([PROBE], 25), 25, text, DEFAULT)[0] for text in transcripts[2:])


@pytest.mark.parametrize("length", [4, 33])
def test_a_length_that_the_tables_do_not_cover_is_refused(length):
    with pytest.raises(OptionError, match="18 to 32"):
        DEFAULT.perfect(np.zeros(1, np.uint64), length)


def test_a_gap_scores_the_same_anywhere_in_its_run():
    head, tail = "GCTGACTCAG", "CTGAGTCCAGT"
    runs = ["-AAA", "A-AA", "AAA-"]
    assert len({score(head + run + tail, head + "AAAA" + tail) for run in runs}) == 1
    assert len({score(head + "AAAA" + tail, head + run + tail) for run in runs}) == 1


def test_edits_cost_most_in_the_middle_and_add_up():
    rng = np.random.default_rng(2)
    probes = rng.integers(4**25, size=500, dtype=np.uint64)

    def kept(*positions):
        changes = sum(rng.integers(1, 4, len(probes), dtype=np.uint64) << np.uint64(48 - 2 * at) for at in positions)
        return np.divide(*DEFAULT.affinity_and_perfect(Duplexes.of_length(probes, probes ^ changes, 25)))

    medians = [np.median(kept(*places)) for places in ([0], [4], [12], [12, 13], [9, 15], [6, 12, 18])]
    assert 1 > medians[0] > 0.7 and medians == sorted(medians, reverse=True)
    assert kept(12).max() < 0.91
    unrelated = DEFAULT.affinity(Duplexes.of_length(probes, probes[::-1], 25))
    assert unrelated.max() < DEFAULT.threshold / 10


def test_a_hairpin_weakens_a_probe():
    arm = "GCACTGAGCT"
    folded, opened = arm + "TCATC" + reverse_complement(arm), arm + "TCATC" + reverse_complement(arm)[::-1]
    assert score(folded, folded) < 0.6 * score(opened, opened)


def test_affinity_keeps_the_order_and_other_columns(command, tmp_path):
    pairs = tmp_path / "pairs.csv"
    gapped = f"{PROBE[:12]}-{PROBE[13:]}"
    rna = PROBE.lower().replace("t", "u")
    pairs.write_text(f"My pairs\n\nName,Probe,Target\n007,{PROBE},{gapped}\nNA,{PROBE},{rna}\n")
    outcome = command("affinity", pairs, "-o", tmp_path / "out")
    assert outcome.exit_code == 0, outcome.stderr
    scores = pd.read_csv(tmp_path / "out/affinity.tsv", sep="\t", keep_default_na=False)
    assert scores[["target", "gaps", "Name"]].to_numpy().tolist() == [[gapped, 1, "007"], [rna, 0, "NA"]]
    assert "by nearest neighbours (1 pair)" in outcome.stderr and "25-mers" not in outcome.stderr
    assert scores["ratio"][0] < scores["ratio"][1] == 1
    assert (scores["stable"] == (scores["affinity"] >= DEFAULT.threshold)).all()


@pytest.mark.parametrize(
    ("probe", "target", "cause"),
    [
        (PROBE, PROBE[1:], "lengths differ"),
        (PROBE, "", "missing"),
        (PROBE[:17], PROBE[:17], "18 to 32"),
        (PROBE * 2, PROBE * 2, "18 to 32"),
        (PROBE, "N" + PROBE[1:], "only A, C, G, T"),
        (PROBE, f"{PROBE[:9]}--{PROBE[11:]}", "one gap"),
        (PROBE, reverse_complement(PROBE), "complement"),
        (PROBE, reverse_complement(PROBE)[::-1], "complement"),
        (PROBE, "CCC" + reverse_complement(PROBE)[3:], "complement"),
        (PROBE, PROBE[::-1], "reverse"),
    ],
)
def test_pairs_that_cannot_be_scored_are_refused(probe, target, cause):
    with pytest.raises(wherefrom.InputError, match=f"Row 2, .*{cause}"):
        wherefrom.affinity(pd.DataFrame({"probe": [PROBE, probe], "target": [PROBE, target]}))


def test_unrelated_and_nearly_symmetric_pairs_are_scored():
    probes = [decode(row) for row in np.random.default_rng(0).integers(4, size=(5000, 25), dtype=np.uint8)]
    lopsided = "TTAC" + "T" * 21
    assert parse_duplexes([*probes, lopsided], [*probes[::-1], lopsided[::-1]]).mismatches.min() == 4


def test_a_target_that_is_out_of_step_is_pointed_out():
    targets = [PROBE[1:] + "A", "CC" + PROBE[:-2], "AAA" + PROBE[3:], "A" * 25]
    assert parse_duplexes([PROBE] * 4, targets).misaligned.tolist() == [True, True, False, False]
    assert "2 pairs would match" in wherefrom.affinity(pd.DataFrame({"probe": PROBE, "target": targets})).cautions[1]


def test_names_under_probe_and_target_are_not_taken_for_sequences():
    pairs = pd.DataFrame({"probe": ["p1"], "sequence": PROBE, "target": "GAPDH", "Target Sequence": PROBE})
    row = wherefrom.affinity(pairs).affinity.iloc[0]
    assert row[["probe", "ratio", "probe_name", "target_name"]].tolist() == [PROBE, 1, "p1", "GAPDH"]


@pytest.mark.parametrize(("name", "limit"), [("affinity", "MOST_PAIRS"), ("train", "MOST_TRAINING_PROBES")])
def test_too_many_rows_are_refused_unread(monkeypatch, tmp_path, name, limit):
    monkeypatch.setattr(f"wherefrom.formats.tables.hybridisations.{limit}", 2)
    monkeypatch.delattr("pandas.read_csv")
    (tmp_path / "table.tsv").write_text("probe\ttarget\n" + f"{PROBE}\t{PROBE}\n" * 3)
    with pytest.raises(wherefrom.InputError, match="may hold 2 rows"):
        getattr(wherefrom, name)(tmp_path / "table.tsv")


def test_a_model_survives_its_file(tmp_path):
    model = random_published_model()
    save_model(model, tmp_path / "model.npz")
    loaded = load_model(tmp_path)
    assert (loaded.fingerprint, loaded.description) == (model.fingerprint, model.description)


def test_a_newer_model_is_refused(tmp_path):
    np.savez(tmp_path / "model.npz", format_version=2)
    with pytest.raises(wherefrom.InputError, match="format 2"):
        load_model(tmp_path)


@pytest.mark.parametrize(
    "arrays", [{"counts": [1]}, {"format_version": 1}, {"format_version": 0}, {"format_version": np.inf}]
)
def test_another_programs_arrays_are_not_a_model(tmp_path, arrays):
    np.savez(tmp_path / "model.npz", **arrays)
    with pytest.raises(wherefrom.InputError, match="not a hybridisation model"):
        load_model(tmp_path)


@given(st.integers(1, DEFAULT_MODEL.stat().st_size - 1), st.booleans())
def test_a_damaged_model_is_refused_or_unchanged(tmp_path, at, cut):
    content = DEFAULT_MODEL.read_bytes()
    (tmp_path / "model.npz").write_bytes(content[:at] + (b"" if cut else b"\xff" + content[at + 1 :]))
    try:
        assert load_model(tmp_path).fingerprint == DEFAULT.fingerprint
    except wherefrom.InputError as error:
        assert "damaged" in str(error)


def test_the_default_model_predicts_unseen_arrays(shared_data):
    probes = pd.read_csv(shared_data / "design/hyb/u95a_test.tsv.gz", sep="\t")
    predicted = wherefrom.affinity(probes[["probe", "target"]]).affinity["affinity"]
    logs = np.log(pd.DataFrame({"predicted": predicted, "seen": probes.iloc[:, 3:].prod(axis=1)}))
    assert (logs - logs.groupby(probes["probeset"]).transform("mean")).corr().iloc[0, 1] ** 2 > 0.76
