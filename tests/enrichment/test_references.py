"""Agreement with other tools' outputs on public data."""

import numpy as np
import pandas as pd
import pytest

import wherefrom
from wherefrom.core.sequences import decode, encode
from wherefrom.enrichment.hypergeometric import ease_score
from wherefrom.enrichment.regulators.promoters import find_sites
from wherefrom.formats.fasta import fasta_text, read_fasta
from wherefrom.formats.genes.motifs import read_jaspar
from wherefrom.simulate.annotation import plant_sites


@pytest.fixture(scope="module")
def data(shared_data):
    return shared_data / "enrichment"


def read(path):
    return pd.read_csv(path, sep="\t")


def test_ranked_equals_xlmhglite(data):
    found = wherefrom.enrich(
        data / "mhg/human_foxa2ko.rnk", ontology=data / "go/go-basic_2022-07-01.export.obo.gz",
        annotations=data / "go/human_2022-09.export.gaf.gz", namespace="BP", max_size=500,
    )  # fmt: skip
    # Below this the peer's own arithmetic runs out.
    want = read(data / "mhg/oracle_xlmhglite_foxa2ko_BP.tsv.gz").query("pval > 1e-10")
    ours = found.enrichment.set_index("term").loc[want["term"]]
    assert ours[["p", "statistic"]].to_numpy() == pytest.approx(want[["pval", "stat"]].to_numpy(), rel=1e-6, abs=0)


def test_ease_equals_david(data):
    charts = read(data / "ease/david_charts.tsv.gz").query("Count <= 10")
    for (total, drawn), rows in charts.groupby(["Pop Total", "List Total"]):
        ours = ease_score(rows["Count"].to_numpy(), total, rows["Pop Hits"].to_numpy(), drawn)
        assert ours == pytest.approx(rows["PValue"].to_numpy(), rel=1e-6, abs=0)


def test_chromosomes_and_biotypes_equal_scipy(data):
    found = wherefrom.enrich(
        data / "ora/gjoneska_Consistent_Increase.txt", background=data / "ora/gjoneska_population.txt",
        gene_table=data / "genes/annotables_grcm38.tsv.gz", min_size=1,
    )  # fmt: skip
    want = read(data / "ora/oracle_scipy_chr_biotype.tsv")
    ours = found.enrichment.set_index("term").loc[want["feature"] + "=" + want["value"], ["p", "p_under"]]
    assert ours.to_numpy() == pytest.approx(want[["p_over", "p_under"]].to_numpy(), rel=1e-8, abs=0)


def test_nes_and_leading_edges_equal_ctxcore(data):
    path = data / "cistarget/hg19_5kb_mc9nr_29genes_x_24453motifs.ranks.tsv.gz"
    found = wherefrom.regulators(pd.read_csv(path, sep="\t", nrows=0).columns[1:], rankings=path)
    want = read(data / "cistarget/oracle_ctxcore_29genes.tsv.gz").set_index("motif")
    ours = found.motifs.set_index("motif").loc[want.index]
    assert np.allclose(ours[["auc", "nes"]], want[["AUC", "NES"]], rtol=0, atol=1e-12)
    assert ours["rank_at_max"].dropna().to_dict() == want["rank_at_max"].dropna().to_dict()
    assert found.targets.groupby("motif")["gene"].agg(",".join).to_dict() == want["leading_edge"].dropna().to_dict()
    # These genes have no known regulator.
    assert ((ours["nes"] >= 4).sum(), ours["called"].sum()) == (39, 0)


def test_scanning_equals_moods(data):
    records = read_fasta(data / "motifs/dm3_upstream500.fa.gz")
    records = [record for record in records if len(record.letters) == 500 and encode(record.letters).max() < 4][:1000]
    motifs, _ = read_jaspar(data / "motifs/JASPAR2024_CORE_insects.jaspar.gz")
    sequences = [encode(record.letters) for record in records]
    ours = pd.concat(find_sites(sequences, motifs[motif]).assign(motif=motif) for motif in list(motifs)[:20])
    ours = ours.assign(seq=[records[row].name for row in ours["sequence"]], pos0=ours["start"])
    want, keys = read(data / "motifs/oracle_moods_hits.tsv.gz"), ["seq", "motif", "strand", "pos0"]
    ours, want = ours.sort_values([*keys, "score"]), want.sort_values([*keys, "score"])
    assert ours[keys].to_numpy().tolist() == want[keys].to_numpy().tolist()
    assert np.allclose(ours["score"], want["score"])


def test_a_motif_planted_in_fly_promoters_comes_first_and_random_lists_are_quiet(data, tmp_path):
    rng, jaspar = np.random.default_rng(0), data / "motifs/JASPAR2024_CORE_insects.jaspar.gz"
    promoters = {
        record.name: encode(record.letters).copy() for record in read_fasta(data / "motifs/dm3_upstream500.fa.gz")
    }
    motifs, factors = read_jaspar(jaspar)
    planted = factors.query("factor == 'dl'")["motif"].iloc[0]
    lists = {str(number): rng.choice(list(promoters), 100, replace=False) for number in range(61)}
    plant_sites([promoters[gene] for gene in lists["0"][:50]], motifs[planted], rng)
    (tmp_path / "promoters.fa").write_text(fasta_text((name, decode(codes)) for name, codes in promoters.items()))
    found = wherefrom.regulators(lists, promoters=tmp_path / "promoters.fa", motifs=jaspar)
    assert (found.motifs["motif"][0], found.factors["factor"][0]) == (planted, "dl")
    random = found.motifs.query("list != '0'")
    assert 0.005 < (random["p"] <= 0.01).mean() < 0.013
    assert random.groupby("list")["called"].any().sum() <= 6
