import re

import numpy as np
import pandas as pd
import pytest

import wherefrom
from tests.probes.design.reference import mutated, random_bases, write_fasta
from tests.probes.primers.reference import places
from wherefrom.core.sequences import reverse_complement
from wherefrom.probes.primers import choice


def elsewhere(pair, found):
    """In a run of one base, the pair's own sites can also be aligned a base or two along."""
    return [p for p in found if p[0] != pair.chrom or abs(p[1] - pair.start) > 2 or abs(p[2] - pair.end) > 2]


def assert_specific(records, pairs):
    assert len(pairs)
    for pair in pairs.itertuples():
        found = places(records, pair.forward, pair.reverse)
        assert (pair.chrom, pair.start, pair.end, 0) in found
        assert not elsewhere(pair, found)


def whole(records, *names):
    rows = [(name, 0, len(records[name]), name) for name in names]
    return pd.DataFrame(rows, columns=["chrom", "start", "end", "locus"])


@pytest.fixture(params=["small", "large"])
def either_job(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(choice, "SMALL_JOB", 0)


def test_every_pair_has_one_product_and_its_true_nearest_miss(family, designed, either_job):
    result = wherefrom.primers(family.bed, family.genome, pairs=3)
    assert result.loci[["pairs", "reason", "blocked_by"]].equals(designed.loci[["pairs", "reason", "blocked_by"]])
    assert_specific(family.records, result.primers)
    for pair in result.primers.itertuples():
        near = places(family.records, pair.forward, pair.reverse, under=8)
        others = [distance for *_, distance in elsewhere(pair, near)]
        assert min(others, default=8) == min(pair.miss_distance, 8)
        assert (pair.near_misses > 0) == bool(others) == (pair.margin != "clear")


def test_pairs_keep_their_limits_and_read_as_their_locus(family, designed):
    pairs = designed.primers
    assert pairs["locus"].nunique() >= 8
    assert pairs["length"].between(70, 250).all()
    assert (pairs[["forward_tm", "reverse_tm"]] - 60).abs().max().max() <= 3
    assert (pairs["forward_tm"] - pairs["reverse_tm"]).abs().max() <= 3.01
    assert pairs[["forward_gc", "reverse_gc"]].stack().between(0.3, 0.7).all()
    assert pairs.eval("hairpin_tm <= 47 and dimer_dg >= -9 and end_dimer_dg >= -6").all()
    assert pairs["miss_distance"].clip(upper=8).groupby(pairs["locus"]).is_monotonic_decreasing.all()
    for pair in pairs.itertuples():
        assert pair.amplicon in family.loci[pair.locus]
        assert pair.amplicon.startswith(pair.forward)
        assert reverse_complement(pair.amplicon).startswith(pair.reverse)
        assert not re.search(r"(\w)\1{4}", f"{pair.forward} {pair.reverse}")


def test_a_locus_without_a_pair_has_its_reason(designed):
    loci = designed.loci.set_index("locus")
    assert loci.loc[["twin", "other_twin"], "blocked_by"].tolist() == ["other_twin", "twin"]
    assert "as long as an amplicon" in loci["reason"]["short"]
    assert loci["reason"][["weak", "holes"]].str.contains("no two primers").all()


def test_the_miss_is_drawn_from_the_genome(family, designed):
    for pair in designed.primers.itertuples():
        chrom, start, end = re.fullmatch(r"(.*):(\d+)-(\d+)", pair.miss_place).groups()
        text = family.records[chrom][max(int(start) - 2, 0) : int(end) + 1]
        drawn = re.findall(r"5′ (\S+) 3′", designed.alignment(pair.pair))
        assert drawn[0].replace("-", "") == getattr(pair, pair.miss_left_primer)
        assert drawn[1].upper().replace("-", "") in f"N{text}"
        assert reverse_complement(drawn[3].upper().replace("-", "")) in f"{text}N"
        assert (len(drawn[0]), len(drawn[2])) == (len(drawn[1]), len(drawn[3]))


def test_a_lone_difference_goes_at_a_three_prime_end(tmp_path, either_job):
    rng = np.random.default_rng(1)
    text = random_bases(rng, 600)
    records = {"own": text, "paralog": mutated(rng, text, [300])}
    result = wherefrom.primers(whole(records, "own"), write_fasta(tmp_path / "genome.fa", records))
    assert_specific(records, result.primers)
    assert set(result.primers["margin"]) == {"narrow"}
    assert "narrow" in result.page().cautions[0]


@pytest.mark.parametrize("copies", [500, 2500])
def test_a_family_of_very_many_copies_hides_no_product(tmp_path, either_job, copies):
    """The one paralog that shares the locus's own bases is lost among the rest in any list of sites that is cut."""
    rng = np.random.default_rng(2)
    consensus = random_bases(rng, 160)
    own, old = mutated(rng, consensus, [30, 130]), mutated(rng, consensus, range(0, 160, 5))
    records = {"copies": ("N" * 1000).join([consensus] * copies), "own": own, "twin": own, "old": old}
    records["young"] = mutated(rng, consensus, [27, 28, 126, 127])
    result = wherefrom.primers(whole(records, "own", "old", "young"), write_fasta(tmp_path / "genome.fa", records))
    assert (result.loci["pairs"] > 0).tolist() == [False, True, copies < 2000]
    assert_specific(records | {"copies": consensus}, result.primers)


def test_an_amplicon_crosses_sub_regions_but_no_insertion(tmp_path, monkeypatch):
    monkeypatch.setattr(choice, "_STRETCH", 100)
    records = {"chr1": random_bases(np.random.default_rng(4), 2000)}
    pieces = [(100, 160, "joined", "a"), (160, 220, "joined", "b"), (300, 360, "split", "a"), (370, 430, "split", "a")]
    pieces.append((500, 1500, "long", "a"))
    lines = [f'chr1\t.\texon\t{s + 1}\t{e}\t.\t+\t.\tgene_id "{g}"; region "{r}";\n' for s, e, g, r in pieces]
    (tmp_path / "loci.gtf").write_text("".join(lines))
    result = wherefrom.primers(tmp_path / "loci.gtf", write_fasta(tmp_path / "genome.fa", records))
    assert (result.loci["pairs"] > 0).tolist() == [True, False, True]
    assert not result.primers.duplicated(["forward", "reverse"]).any()


def test_picked_loci_get_the_same_pairs_and_name_their_paralogs(family, designed):
    result = wherefrom.primers(family.bed, family.genome, locus=["copy3", "twin"], pairs=3)
    assert result.primers.equals(designed.primers.query("locus == 'copy3'").reset_index(drop=True))
    assert result.loci["blocked_by"].tolist() == ["", "other_twin"]


def test_threads_batches_resuming_and_a_cluster_change_nothing(family, either_job, tmp_path, monkeypatch):
    def run(**options):
        return [table.to_csv() for table in wherefrom.primers(family.bed, family.genome, **options).tables().values()]

    expected = run(threads=1)
    assert run(threads=2, batch=1500, work=tmp_path / "work") == expected
    with monkeypatch.context() as patch:
        patch.setattr(choice, "find_candidates", lambda *_: pytest.fail("a stored batch was made again"))
        assert run(batch=1500, work=tmp_path / "work") == expected
    assert run(batch=1500, work=tmp_path / "work", magnesium=3) != expected
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(processes=False, protocol="tcp", n_workers=1, set_as_default=False, **local) as client:
        assert run(batch=3000, work=tmp_path / "other", scheduler=client) == expected


@pytest.mark.parametrize(("locus", "text"), [("copy5,twin", "1 of 2 loci has"), ("short", "0 of 1 locus have")])
def test_the_command_writes_its_files(family, command, tmp_path, locus, text):
    done = command("primers", family.bed, family.genome, "--locus", locus, "-o", tmp_path / "out")
    assert text in done.stdout
    names = {"primers.tsv", "loci.tsv", "order.tsv", "amplicons.fa", "report.html", "run.json"}
    assert {path.name for path in tmp_path.rglob("*")} == {"out", *names}


@pytest.mark.parametrize(
    ("options", "text"),
    [
        (["--locus", "absent"], "No target in the genome is named absent"),
        (["--amplicon", 200, 100], "shortest amplicon"),
        (["--tm", "nan"], "between 45 and 75"),
        (["--magnesium", -1], "cannot be negative"),
        (["--pairs", 0], "1 to 100"),
    ],
)
def test_bad_options_are_refused_and_leave_nothing(family, command, tmp_path, options, text):
    done = command("primers", family.bed, family.genome, *options, "-o", tmp_path / "out")
    assert (done.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert text in done.stderr
