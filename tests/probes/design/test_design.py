import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import wherefrom
from tests.probes.design.reference import mutated, random_bases, ungapped_sites, write_fasta
from wherefrom.core.sequences import reverse_complement
from wherefrom.probes.design import batch, choice
from wherefrom.probes.design.rules import OFF_TARGET


def one_locus(tmp_path, sequence, others, **options):
    genome = write_fasta(tmp_path / "genome.fa", {"own": sequence, **others})
    targets = pd.DataFrame({"chrom": ["own"], "start": 0, "end": len(sequence), "name": "locus", "strand": "+"})
    return wherefrom.design(targets, genome, **options)


def test_probesets_keep_the_papers_rules(family, designed):
    targets = family.targets.set_index("name")
    assert len(designed.probesets) >= 20
    for name, probes in designed.probes.groupby("probeset"):
        locus = targets.loc[probes["locus"].iloc[0]]
        assert 3 <= len(probes) <= 6
        assert probes["end"].max() - probes["start"].min() <= 400
        assert probes["start"].diff().min() >= 8
        assert (probes["category"] == "specific").any()
        assert probes["start"].min() >= locus["start"] and probes["end"].max() <= locus["end"]
        assert set(probes["strand"] == locus["strand"]) == {name.endswith("_at")}
        for probe in probes.itertuples():
            genomic = family.records[probe.chrom][probe.start : probe.end]
            assert probe.sequence == (genomic if probe.strand == "+" else reverse_complement(genomic))


def test_an_audit_of_the_probes_agrees_with_the_design(family, designed):
    audit = wherefrom.offtargets(designed.probes, family.genome)
    probes = designed.probes.set_index("probe")
    assert set(probes["category"]) == {"specific", "cross-hybridizing"}
    for column in ("category", "cross_reactions"):
        assert audit.probes[column].tolist() == probes[column].tolist()
    assert audit.probesets["specific"].tolist() == designed.probesets["specific_probes"].tolist()
    assert (audit.probes["sites"] + audit.probes["distant_sites"] - 1).tolist() == probes["off_targets"].tolist()
    np.testing.assert_allclose(audit.probes["affinity"], probes["affinity"], rtol=1e-5)
    np.testing.assert_allclose(audit.probes["worst_ratio"], probes["worst_ratio"], rtol=1e-5)
    worst = probes.dropna(subset="worst_start").filter(like="worst_").rename(columns=lambda name: name[6:])
    place = ["probe", "chrom", "start", "end", "strand", "mismatches", "gaps"]
    every = pd.concat([audit.sites, audit.distant_sites])
    assert len(worst.reset_index()[place].merge(every[place])) == len(worst)

    sites = every.join(probes[["probeset", "chrom", "start"]].add_suffix("_own"), on="probe")
    elsewhere = (sites["chrom"] != sites["chrom_own"]) | (sites["start"] != sites["start_own"])
    for _, crossing in sites[elsewhere & (sites["stable"] | (sites["ratio"] > 0.5) | (sites["stretch"] >= 20))].groupby(
        "probeset_own"
    ):
        for one, other in combinations(crossing.itertuples(), 2):
            assert one.probe == other.probe or one.chrom != other.chrom or abs(one.start - other.start) > 1000


def test_each_failed_locus_has_its_reason_and_paralogs(designed):
    loci = designed.loci.set_index("locus")
    assert loci.loc["TWIN_a", "reason"] == "no probe is specific"
    assert loci.loc["TWIN_a", "blocked_by"].startswith("TWIN_b, REP_")
    assert loci.loc["ODD_hidden", "blocked_by"].startswith("chr3:1")
    assert loci.loc["ODD_short", "reason"] == "too short for three probes"
    assert loci.loc["ODD_unknown", "reason"] == "too many unknown bases"
    assert ((loci["reason"] == "") == (loci["probesets"] > 0)).all()
    assert loci.loc["REP_13", "margin"] == "clear"
    assert designed.families.set_index("family").loc["TWIN", ["loci", "designed"]].tolist() == [2, 0]


def test_one_specific_probe_is_no_probeset_when_the_rest_share_a_paralog(tmp_path):
    rng = np.random.default_rng(3)
    shared = random_bases(rng, 150)
    sequence = shared + "GCGGCGC"
    result = one_locus(tmp_path, sequence, {"twin": shared + "TATTATA"})
    assert result.loci["reason"][0] == "the usable probes cross-react with the same locus"
    assert result.probes.empty
    assert "0 of 1 locus" in (result.write(tmp_path / "out") / "report.html").read_text()

    halves = {"left": shared[:85], "right": shared[60:] + "TATTATA"}
    probes = one_locus(tmp_path, sequence, halves, strand="sense").probes
    assert probes["category"].tolist() == ["cross-hybridizing", "cross-hybridizing", "specific"]
    assert probes["worst_chrom"].tolist()[:2] == ["left", "right"]


def test_a_specific_probe_too_far_from_two_others_is_no_probeset(tmp_path):
    rng = np.random.default_rng(3)
    own, shared = "GCAGTCGCATGGCTACGGTCAGCGT", random_bases(rng, 150)
    result = one_locus(tmp_path, own + "N" * 400 + shared, {"twin": shared})
    assert result.loci["reason"][0] == "too few usable probes within 400 bases of a specific one"
    assert result.order is None
    assert one_locus(tmp_path, "ATATAAATTAAATAAATTATAAATA" * 3, {}).loci["reason"][0].startswith("too few probes reach")


def test_the_stretch_with_the_widest_margin_is_chosen_not_the_first(tmp_path):
    rng = np.random.default_rng(4)
    sequence = random_bases(rng, 1500)
    paralog = mutated(rng, sequence[:1200], range(0, 1200, 13))
    result = one_locus(tmp_path, sequence, {"paralog": paralog})
    assert result.probes["start"].min() > 1170
    assert result.probesets["margin"].tolist() == ["clear", "clear"]
    assert result.probesets["probes"].tolist() == [6, 6]


@pytest.mark.parametrize(
    ("sequence", "reason"),
    [
        ("ACGT", "too short for three probes"),
        ("N" * 99, "too many unknown bases"),
        ("CAG" * 500, "no probe is specific"),
    ],
)
def test_a_design_with_nothing_usable_says_why(tmp_path, sequence, reason):
    result = one_locus(tmp_path, sequence, {"satellite": "CAG" * 100_000})
    assert result.loci["reason"].tolist() == [reason]
    assert reason in result.answer


@pytest.mark.parametrize("length", [25, 32])
def test_no_specific_probe_cross_reacts_with_a_site_that_brute_force_finds(family, length):
    probes = wherefrom.design(family.bed, family.genome, length=length).probes.query("category == 'specific'")
    text, pairs = ("N" * 40).join(family.records.values()), []
    for probe in probes["sequence"].iloc[::4]:
        found = ((reverse, text[at : at + length]) for reverse, at in ungapped_sites(probe, text, OFF_TARGET))
        sites = [reverse_complement(site) if reverse else site for reverse, site in found]
        sites.remove(probe)
        pairs += [(probe, site) for site in sites]
    scored = wherefrom.affinity(pd.DataFrame(pairs, columns=["probe", "target"])).affinity
    assert (scored["mismatches"] == 4).any()
    assert not (scored["stable"] | (scored["ratio"] > 0.5)).any()
    assert not any(one[at : at + 20] == other[at : at + 20] for one, other in pairs for at in range(length - 19))


def test_a_paralog_beyond_two_edits_blocks_a_probe_and_is_named(tmp_path):
    rng = np.random.default_rng(6)
    sequence = "".join(rng.choice(list("ACGT"), 41, p=[0.15, 0.35, 0.35, 0.15]))
    # Room for three probes only, of which each has five mismatches and 20 bases in a row with a copy.
    copies = {f"copy{at}": mutated(rng, sequence[at : at + 25], [0, 1, 2, 23, 24]) for at in range(17)}
    assert one_locus(tmp_path, sequence, {}).probesets["margin"].tolist() == ["clear", "clear"]
    locus = one_locus(tmp_path, sequence, copies).loci.iloc[0]
    assert locus["reason"] == "no probe is specific"
    assert locus["blocked_by"].startswith("copy")


def test_a_site_three_mismatches_away_is_no_clear_margin(tmp_path):
    rng = np.random.default_rng(6)
    sequence = "GTCAGCTCAGTGCATCGTTGCTAGCTCATGCTGACGTCTGA"
    result = one_locus(tmp_path, sequence, {"copy": mutated(rng, sequence[:25], [9, 12, 15])})
    assert set(result.probes["category"]) == {"specific"}
    assert set(result.probesets["margin"]) == {"partial"}


def test_chosen_probes_are_stronger_than_most_but_no_brighter_without_a_target(tmp_path):
    sequence = random_bases(np.random.default_rng(7), 3000)
    chosen = one_locus(tmp_path, sequence, {}).probes
    tiles = wherefrom.offtargets([sequence[at : at + 25] for at in range(0, 2975, 5)], tmp_path / "genome.fa").probes
    assert chosen["affinity"].median() > tiles["affinity"].median()
    assert chosen["background"].median() < tiles["background"].median()


def test_a_ratio_of_zero_counts_every_site(family, designed):
    strict = wherefrom.design(family.bed, family.genome, max_ratio=0).probes
    assert (strict["off_targets"] == strict["cross_reactions"]).all()
    assert (designed.probes["off_targets"] > designed.probes["cross_reactions"]).any()


def test_a_ratio_of_one_leaves_the_threshold_alone(family, designed):
    result = wherefrom.design(family.bed, family.genome, max_ratio=1)
    stable = result.probes["worst_affinity"] >= result.summary["threshold"]
    assert ((result.probes["cross_reactions"] > 0) == stable).all()
    assert result.summary["probesets"] >= designed.summary["probesets"]
    assert "exceeded" in designed.page().methods
    assert "exceeded" not in result.page().methods


@pytest.mark.parametrize("long_genome", [0, 10**9])
def test_searching_a_sample_first_changes_no_probe(family, designed, monkeypatch, long_genome):
    monkeypatch.setattr(choice, "_LONG_GENOME", long_genome)
    monkeypatch.setattr(batch, "_CHUNK_BASES", 3000)
    for name, value in {"_PEAKS_FROM_TILES": 0, "_HITS_AT_ONCE": 5000}.items():
        monkeypatch.setattr(choice, name, value)
    sampled = wherefrom.design(family.bed, family.genome)
    assert (sampled.maps != designed.maps).any()
    pd.testing.assert_frame_equal(sampled.probes, designed.probes)
    # The later paralogs of a locus are a sample.
    pd.testing.assert_frame_equal(
        *(
            result.loci.assign(blocked_by=result.loci["blocked_by"].str.split(",").str[0])
            for result in (sampled, designed)
        )
    )


def test_each_strand_is_designed_on_its_own(family, designed):
    antisense = wherefrom.design(family.bed, family.genome, strand="antisense").probes
    expected = designed.probes[designed.probes["orientation"] == "antisense"].reset_index(drop=True)
    pd.testing.assert_frame_equal(antisense, expected)
    starts = designed.probes.groupby("orientation")["start"].apply(set)
    assert starts["sense"] != starts["antisense"]


@pytest.mark.parametrize(("length", "step"), [(18, 1), (32, 7)])
def test_other_lengths_and_steps(family, length, step):
    probes = wherefrom.design(family.bed, family.genome, length=length, step=step).probes
    assert set(probes["sequence"].str.len()) == {length}
    assert set((probes["start"] - probes["locus"].map(family.targets.set_index("name")["start"])) % step) == {0}


def test_the_command_writes_every_file_and_keeps_no_work(family, command, tmp_path):
    done = command("design", family.bed, family.genome, "-o", tmp_path / "out", "--show", "REP_9", "--figures", "png")
    assert done.exit_code == 0, done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    probes = pd.read_csv(tmp_path / "out/probes.tsv", sep="\t")
    assert (tmp_path / "out/probes.fa").read_text().split()[1::2] == probes["sequence"].tolist()
    assert pd.read_csv(tmp_path / "out/probes.bed", sep="\t", header=None)[1].tolist() == probes["start"].tolist()
    record = json.loads((tmp_path / "out/run.json").read_text())
    assert {"loci.tsv", "order.tsv", "array.pgf", "report.html", "figures/map-1.png"} <= set(record["files"])
    assert record["summary"]["probes"] == len(probes)


def test_antigenomic_controls_have_no_site(family, tmp_path):
    first = wherefrom.design(family.bed, family.genome).tables()["controls"]["sequence"].iloc[0]
    extra = write_fasta(tmp_path / "extra.fa", {"virus": reverse_complement(first)})
    assert first not in set(wherefrom.design(family.bed, family.genome, outside=extra).tables()["controls"]["sequence"])


def test_any_locus_can_be_drawn(designed):
    assert designed.plot_locus("TWIN_a").axes[0].get_title(loc="left") == "TWIN_a"
    with pytest.raises(ValueError, match="no locus named"):
        designed.plot_locus("absent")
