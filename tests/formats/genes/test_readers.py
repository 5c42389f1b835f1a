import csv
import gzip
import io
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.enrichment.readable import random_rankings
from wherefrom import InputError
from wherefrom.core.gene_sets import Catalogue, Rankings
from wherefrom.enrichment.lists import GeneLists
from wherefrom.formats.files import refuse_larger
from wherefrom.formats.genes.gene_lists import lists_in
from wherefrom.formats.genes.gmt import read_gmt
from wherefrom.formats.genes.go import read_gaf, read_obo
from wherefrom.formats.genes.id_tables import read_id_table
from wherefrom.formats.genes.motifs import read_jaspar, read_promoters
from wherefrom.formats.genes.networks import read_known_targets, read_motif_factors
from wherefrom.formats.genes.rankings import open_rankings, write_rankings
from wherefrom.formats.genes.term_tables import column_sets
from wherefrom.formats.tables.table import read_table
from wherefrom.inputs.set_collections import load_go

NAME = st.builds(
    "{}{}{}".format, st.sampled_from(["Ab", "H2-K", "NA"]), st.integers(0, 99), st.sampled_from(["", ".1"])
)
NAMES = st.lists(NAME, min_size=2, max_size=12, unique=True)
ENDINGS = st.sampled_from(["\n", "\r\n", "\n\n"])


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def save(text, name="file"):
        (folder / name).write_bytes(text.encode())
        return folder / name

    return save


def members(sets):
    genes = np.array(sets.catalogue.genes)[sets.gene_rows]
    return {term: set(genes[sets.term_rows == row]) for row, term in enumerate(sets.terms["term"])}


def places(path, ranked=True, rank_by=None):
    return lists_in(read_id_table(path), ranked=ranked, rank_by=rank_by)["genes"].sort_values(kind="stable")


@given(NAMES, ENDINGS, st.sampled_from(["", "gene", "\ufeffGene Symbol", "My list, sorted\nID", "# by hand", "x"]))
def test_a_list_is_read_with_or_without_a_heading(saved, names, ending, heading):
    assert places(saved(ending.join([heading, *names]))).index.tolist() == names


@given(NAMES, st.sampled_from([", ", " ", "\t", ";"]))
def test_a_list_on_one_line(saved, names, separator):
    assert places(saved(separator.join(names))).index.tolist() == names


@given(NAMES, st.sampled_from("\t,;"), st.booleans(), st.randoms())
def test_scores_rank_a_shuffled_list(saved, names, separator, header, random):
    names = [*names, "Last1"]
    rows = [f"{name}{separator}{30 - 1.5 * at}" for at, name in enumerate(names)]
    random.shuffle(rest := rows[:-1])
    rows = [rest[0], rows[-1], *rest[1:]]
    assert places(saved("\n".join([f"gene{separator}t"] * header + rows))).index.tolist() == names


def test_a_sorted_file_keeps_its_order_and_its_ties(saved):
    order = places(saved("gene\tt\nA1\t-3\nB1\t0\nC1\t0\nD1\t2\nE1\tNA\n"))
    assert order.to_dict() == {"A1": -3, "B1": 0, "C1": 0, "D1": 2}
    assert places(saved("A1\t5\nB1\t-4\nC1\t3\nD1\t-1\n")).index.tolist() == ["A1", "B1", "C1", "D1"]
    assert places(saved("gene\tp\nA1\t0.9\nB1\t0.1\n")).index.tolist() == ["B1", "A1"]


def test_an_unsorted_table_needs_a_column_to_rank_by(saved):
    path = saved('"","baseMean","pvalue"\n"A1",5,0.5\n"B1",9,0.9\n"C1",7,0.001\n')
    with pytest.raises(InputError, match="--rank-by one of baseMean and pvalue"):
        places(path)
    with pytest.raises(InputError, match="every gene tested"):
        places(path, ranked=False)
    assert places(path, rank_by="pvalue").index.tolist() == ["C1", "A1", "B1"]


def test_row_numbers_and_ids_that_look_like_numbers(saved):
    assert places(saved('"","x"\n"1","Actb"\n"2","Gapdh"\n'), ranked=False).index.tolist() == ["Actb", "Gapdh"]
    assert places(saved("007\n7157\n")).index.tolist() == ["007", "7157"]
    with pytest.raises(InputError, match="no gene ids"):
        places(saved("gene\n"))


@given(
    st.lists(NAMES, min_size=1, max_size=4), ENDINGS, st.sampled_from(["{}", " {} ", '"{}"', "{},1.0"]), st.booleans()
)
def test_gmt_round_trip(saved, sets, ending, form, padded):
    lines = [
        "\t".join([f"set {at}", "a, b", *map(form.format, genes)]) + "\t\t" * padded for at, genes in enumerate(sets)
    ]
    assert members(read_gmt(saved(ending.join(lines)))) == {f"set {at}": set(genes) for at, genes in enumerate(sets)}


@given(st.dictionaries(st.sampled_from("ABCDEFG"), st.sets(st.sampled_from(["x", "y z", "10"])), min_size=1))
def test_a_column_becomes_sets(labels):
    table = read_table(pd.DataFrame({"gene": list(labels), "study": ["; ".join(cell) for cell in labels.values()]}))
    values = set().union(*labels.values())
    expected = {f"study={value}": {gene for gene in labels if value in labels[gene]} for value in values}
    assert members(column_sets(table, "gene", "study")) == expected


def test_a_value_in_another_case_is_the_same_set():
    table = read_table(pd.DataFrame({"gene": ["a", "b"], "chr": ["X", "x"]}))
    assert members(column_sets(table, "gene", "chr")) == {"chr=X": {"a", "b"}}


def test_a_table_of_ranks_may_name_its_motifs_last(saved):
    rankings = open_rankings(saved("a,b,motifs\n0,1,m1\n1,0,m2\n"))
    assert (rankings.motifs, rankings.read(np.array([1])).tolist()) == (["m1", "m2"], [[1, 0]])


def test_case_splits_a_gene_only_in_fly(saved):
    assert members(read_gmt(saved("a\t\tActb\nb\t\tACTB\n"))) == {"a": {"Actb"}, "b": {"Actb"}}
    assert members(read_gmt(saved("a\t\tdl\tDl\tCG1234\n"))) == {"a": {"dl", "Dl", "CG1234"}}


OBO = """format-version: 1.2
data-version: releases/2020-01-01

[Term]
id: GO:1
name: root
namespace: biological_process

[Term]
id: GO:2
name: child
alt_id: GO:22
def: "is_a: GO:5" []
is_a: GO:1 ! root

[Term]
id: GO:3
name: part
relationship: part_of GO:2 ! child
relationship: regulates GO:5

[Term]
id: GO:4
is_obsolete: true
replaced_by: GO:3

[Term]
id: GO:5
name: regulated

[Term]
id: GO:6
is_obsolete: true

[Typedef]
id: part_of
is_a: GO:5
"""


def gaf_line(symbol, term, qualifier="enables", accession=None, synonyms="", evidence="IDA", taxon=9606):
    accession = f"id{symbol}" if accession is None else accession
    cells = ["DB", accession, symbol, qualifier, term, "REF", evidence, "", "P", 'a "name!', synonyms, "protein"]
    return "\t".join([*cells, f"taxon:{taxon}", "20200101", "DB", "", ""])


def test_go_qualifiers_empty_ids_alternative_ids_and_obsolete_terms(saved):
    lines = [
        gaf_line("A", "GO:3"), gaf_line("A", "GO:2", accession="second"), gaf_line("B", "GO:22", "contributes_to"),
        gaf_line("C", "GO:4", ""), gaf_line("D", "GO:6"), gaf_line("E", "GO:2", "NOT|enables"), "!a comment",
        gaf_line("", "GO:5", accession="P1"), gaf_line("", "GO:5", accession=""), gaf_line("F", "GO:5", accession=""),
        gaf_line("G", "GO:5", evidence="IEA"), gaf_line("NA", "GO:1"), gaf_line("", "GO:5", accession="idB"),
    ]  # fmt: skip
    sets = load_go(saved(OBO, "go.obo"), saved("\n".join(["!gaf-version: 2.2", *lines])), ["iea"], GeneLists({}))
    assert members(sets) == {"GO:1": {*"ABC", "NA"}, "GO:2": {*"ABC"}, "GO:3": {*"AC"}, "GO:5": {"P1", "F", "B"}}
    assert (sets.release, sets.catalogue.taxon, sets.catalogue.ids["DB:second"]) == ("2020-01-01", 9606, "A")


def test_annotations_saved_with_every_text_quoted(saved):
    rows = [gaf_line("A", "GO:3").split("\t"), gaf_line("B", "GO:5").split("\t")]
    quoted = io.StringIO()
    csv.writer(quoted, delimiter="\t", quoting=csv.QUOTE_ALL).writerows(rows)
    pairs, catalogue = read_gaf(saved(quoted.getvalue()))
    assert (pairs["term"].tolist(), catalogue.genes) == (["GO:3", "GO:5"], ["A", "B"])


@given(st.lists(st.sets(st.integers(0, 5), max_size=2), min_size=6, max_size=6), st.integers(0, 5), ENDINGS)
def test_propagation_reaches_every_ancestor_even_through_cycles(saved, parents, start, ending):
    lines = [line for at, up in enumerate(parents) for line in ("[Term]", f"id: T:{at}", *(f"is_a: T:{n}" for n in up))]
    annotations = [gaf_line("A", f"T:{start}"), gaf_line("B", "T:0")]
    sets = load_go(saved(ending.join(lines), "go.obo"), saved(ending.join(annotations)), [], GeneLists({}))
    for gene, reached in (("A", {start}), ("B", {0})):
        for _ in parents:
            reached = reached.union(*(parents[term] for term in reached))
        assert {term for term, genes in members(sets).items() if gene in genes} == {f"T:{term}" for term in reached}


@given(st.lists(st.lists(st.integers(1, 999), min_size=4, max_size=4), min_size=1, max_size=9), st.booleans(), ENDINGS)
def test_jaspar_round_trip(saved, counts, lettered, ending):
    rows = ["\t".join(map(str, row)) for row in zip(*counts, strict=True)]
    rows = [f"{base} [{row} ]" for base, row in zip("ACGT", rows, strict=True)][::-1] if lettered else rows
    motifs, factors = read_jaspar(saved(ending.join([">MA1.1\tFOS::JUN(var.2)", *rows])))
    assert motifs["MA1.1"].tolist() == counts
    assert factors["factor"].tolist() == ["FOS", "JUN"]


@pytest.mark.parametrize("reader", [read_gmt, read_obo, read_gaf, read_jaspar, read_motif_factors, open_rankings])
@given(text=st.text('AC>[]!#1.\t\n ,"', max_size=60))
def test_nonsense_is_read_or_refused_by_name(saved, reader, text):
    try:
        reader(saved(text, "nonsense"))
    except InputError as error:
        assert "nonsense" in str(error)


def test_a_genes_promoters_are_pooled_and_blank_ones_left_out(saved):
    promoters = read_promoters(saved(">a::1:0-2(+)\nAC\n>a(-)\ngt\n>a\nAC\n>b\nNN\n"))
    assert {name: codes.tolist() for name, codes in promoters.items()} == {"a": [0, 1, 4, 2, 3]}


def test_motif_factors_keep_their_best_evidence(saved):
    text = (
        "#motif_id\tmotif_name\tgene_name\tdescription\n"
        "m1\tx\tA\tgene is annotated for similar motif m2\nm1\tx\tA\tgene is directly annotated\n"
        "m1\tx\tB\tgene is orthologous to b which is annotated for similar motif m2\n"
        "m2\tx\tC\tgene is orthologous to c\n"
    )
    expected = [["m1", "A", "direct"], ["m2", "C", "orthology"], ["m1", "B", "similarity"]]
    assert read_motif_factors(saved(text)).to_numpy().tolist() == expected


def test_known_targets_by_confidence(saved):
    path = saved("tf,confidence,target,mor\nA,A,X,1\nA,B,Y,-1\nA,E,Z,1\nA,,W,1\n")
    assert read_known_targets(path, "ABC").to_numpy().tolist() == [["A", "X", 1], ["A", "Y", -1]]


def test_omnipaths_targets_are_symbols_however_their_headings_are_spelled(saved):
    path = saved("source,target,source.genesymbol,target.genesymbol,effect\nP1,P2,A,B,negative\n")
    assert read_known_targets(path, "ABC").to_numpy().tolist() == [["A", "B", -1]]


@pytest.mark.parametrize("layout", ["old", "current", "compressed", "turned", "gzip", "ours", "text"])
def test_every_layout_gives_the_same_ranks(tmp_path, layout):
    feather = pytest.importorskip("pyarrow.feather")
    ranks = random_rankings(np.random.default_rng(0), 40, 7)
    genes, motifs, path = [f"g{n}" for n in range(40)], [f"m{n}" for n in range(7)], tmp_path / "db"
    table = pd.DataFrame(ranks.T, motifs, genes)
    current = table.assign(motifs=motifs).reset_index(drop=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if layout == "old":
            feather.write_feather(table.reset_index(names="features").astype({"features": object}), path, version=1)
        elif layout == "turned":
            feather.write_feather(table.T.assign(genes=genes).reset_index(drop=True), path)
        elif layout == "ours":
            write_rankings(Rankings(Catalogue("", genes), motifs, ranks.__getitem__), path)
        elif layout == "text":
            table.to_csv(path)
        else:
            feather.write_feather(
                current, path, compression="zstd" if layout == "compressed" else "uncompressed", chunksize=3
            )
    if layout == "gzip":
        content, path = path.read_bytes(), tmp_path / "db.gz"
        path.write_bytes(gzip.compress(content))
    database = open_rankings(path)
    assert (database.catalogue.genes, database.motifs) == (genes, motifs)
    assert np.array_equal(database.read(np.array([39, 0, 7])), ranks[[39, 0, 7]])


def test_scores_and_cut_files_are_refused(tmp_path):
    pd.DataFrame({"A": [0.5], "B": [3.2], "motifs": ["m"]}).to_feather(tmp_path / "db")
    with pytest.raises(InputError, match="scores or gaps, not ranks"):
        open_rankings(tmp_path / "db").read(np.array([0]))
    (tmp_path / "cut").write_bytes((tmp_path / "db").read_bytes()[:-50])
    with pytest.raises(InputError, match="cut short"):
        open_rankings(tmp_path / "cut")


def test_a_limit_applies_to_the_unpacked_size(tmp_path):
    (tmp_path / "small.gz").write_bytes(gzip.compress(b"A" * 1_500_000))
    refuse_larger(tmp_path / "small.gz", 2, "It")
    with pytest.raises(InputError, match="1 MB, unpacked"):
        refuse_larger(tmp_path / "small.gz", 1, "It")
