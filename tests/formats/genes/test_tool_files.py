"""Lists and sets as other tools and spreadsheets write them give what their tidy forms give."""

import numpy as np
import pandas as pd
import pytest

import wherefrom
from tests.formats.genes.test_readers import OBO, gaf_line, members
from wherefrom import InputError
from wherefrom.formats.genes.gmt import read_gmt
from wherefrom.formats.genes.networks import read_known_targets
from wherefrom.formats.genes.term_tables import column_sets
from wherefrom.inputs.gene_lists import load_lists
from wherefrom.inputs.set_collections import given_sets, load_go

RNG = np.random.default_rng(0)
GENES = ["".join(RNG.choice(list("BCDGHKLMNT"), 4)) + str(number) for number in range(40)]
ENSEMBL = [f"ENSG{number:011}" for number in RNG.permutation(9000)[:40]]
ENTREZ = RNG.permutation(90000)[:40] + 1
P = np.geomspace(1e-12, 0.9, 40)
SHUFFLED = RNG.permutation(40)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="file.txt", **options):
        if not isinstance(content, str):
            content = pd.DataFrame(content).to_csv(**{"sep": "\t", "index": False, **options})
        (tmp_path / name).write_text(content)
        return tmp_path / name

    return save


def lists(path, **options):
    found = load_lists(path, **options).lists
    return {name: order.sort_values(kind="stable").index.tolist() for name, order in found.items()}


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        *((name, P) for name in ["KO_vs_WT_pvalue", "adj.P.Val", "KOvsWT.padj", "p_val_adj", "FDR (KO)", "Pr(>F)"]),
        *((name, -np.log10(P)) for name in ["-log10(pvalue)", "neg_log10_padj", "signed_p_score", "x", "geneList"]),
        *((name, 1 - P) for name in ["1-p", "1 - FDR", "score (1-pvalue)", "one_minus_padj", "X1.p"]),
        *((name, P) for name in ["rep1-pvalue", "1_pvalue"]),
        ("log(1-p)", np.log1p(-P)),
        ("log_pvalue", np.log(P)),
        ("KO_rank", np.arange(1, 41)),
        ("rank", np.linspace(3, -3, 40)),
        ("P1_vs_P2_AUC", np.linspace(0.99, 0.5, 40)),
        ("exp_value", np.linspace(0.99, 0.5, 40)),
    ],
)
def test_a_column_ranks_the_way_that_its_name_and_values_say(saved, heading, values):
    table = pd.DataFrame({"gene": GENES, "ENTREZID": ENTREZ, "start": ENTREZ, heading: values}).iloc[SHUFFLED]
    assert lists(saved(table), rank_by=heading) == lists(saved(table), ranked=True) == {"genes": GENES}


def test_numbers_that_are_no_scores_leave_the_order_alone(saved):
    table = {"SYMBOL": GENES, "NCBI gene ID": ENTREZ, "Gene start (bp)": ENTREZ, "length": ENTREZ, "chr": ENTREZ % 9}
    assert lists(saved(table), ranked=True) == {"genes": GENES}


@pytest.mark.parametrize(("values", "readings"), [(ENTREZ, "ids, ranks or scores"), (P[SHUFFLED], "p-values.*scores")])
def test_a_nameless_column_with_two_readings_is_refused(saved, values, readings):
    with pytest.raises(InputError, match=readings):
        lists(saved({"a": GENES, "b": values}, header=False), ranked=True)


def test_a_whole_table_is_no_list_whatever_its_p_values_are_called(saved):
    table = {"gene": GENES, "KO_pvalue": np.linspace(0, 1, 40)}
    with pytest.raises(InputError, match="--rank-by KO_pvalue"):
        lists(saved(table))
    assert lists(saved(table | {"WT_pvalue": P / 100})) == {"genes": GENES}


@pytest.mark.parametrize("word", ["Inf", "inf", "Infinity"])
def test_infinite_scores_tie_at_the_ends(saved, word):
    path = saved(f"A1\t{word}\nB1\t-{word}\nC1\t2.5\nD1\t{word}\nE1\tNA\n", "scores.rnk")
    order = load_lists(path).lists["genes"]
    assert order.rank().to_dict() == {"A1": 1.5, "B1": 4, "C1": 3, "D1": 1.5}


@pytest.mark.parametrize(
    ("table", "options"),
    [
        ({"a": GENES, "b": ENSEMBL}, {"header": False}),
        ({"a": GENES, "b": "a protein"}, {"header": False}),
        ({"a": GENES, "b": "up", "c": "protein"}, {"header": False}),
        ({"marker": GENES, "type": "gene", "t": P}, {}),
        ({"a": GENES, "b": "up"}, {"header": False}),
        ({"a": GENES, "b": ["X", *ENTREZ[1:] % 22]}, {"header": False}),
        ({"a": GENES, "b": [np.nan, *P[1:]]}, {"header": False, "na_rep": "NA"}),
        ({"a": GENES}, {"header": False, "index": True}),
        ({"marker": GENES, "accession": ENSEMBL}, {}),
        ({"Details": ["symbol", *GENES, "Total"], "Values": ["entrez", *ENTREZ, 1]}, {}),
        ({"ID": range(1, 41), "Gene": GENES}, {}),
        ({"X": ENTREZ, "symbol": GENES}, {}),
        (pd.DataFrame({"gene": GENES}, [*GENES[:30], *(f"{gene}.1" for gene in GENES[30:])]), {"index": True}),
        (pd.DataFrame({"symbol": ["", *ENSEMBL[1:]]}, GENES), {"index": True}),
    ],
)
def test_the_ids_are_found_and_none_is_lost(saved, table, options):
    assert lists(saved(table, **options)) == {"genes": GENES}


@pytest.mark.parametrize(
    ("table", "options"),
    [
        ({"list": ["a"] * 20 + ["b"] * 20, "gene": GENES}, {}),
        ({"cluster": ["a", *[""] * 19, "b", *[""] * 19], "gene": GENES}, {}),
        ({"cluster": ["a"] * 20 + ["b"] * 20, "marker": GENES}, {}),
        ({"a": GENES[:20], "b": GENES[20:]}, {}),
        ({"a": GENES[:20], "b": GENES[20:]}, {"index": True}),
    ],
)
def test_several_lists_in_one_table(saved, table, options):
    assert lists(saved(table, **options)) == {"a": GENES[:20], "b": GENES[20:]}


@pytest.mark.parametrize(("heading", "names"), [("symbol", GENES), ("entrez", list(map(str, ENTREZ)))])
def test_a_background_maps_its_own_ids(heading, names):
    tested = pd.DataFrame({"gene_id": ENSEMBL, heading: names})
    found = wherefrom.enrich(ENSEMBL[:8], background=tested, sets={"set": names[:10]}).enrichment
    assert found.loc[0, ["hits", "list_size", "set_size", "universe"]].tolist() == [8, 8, 10, 40]


@pytest.mark.parametrize("names", [GENES, ENSEMBL, list(map(str, ENTREZ))], ids=["symbols", "ensembl", "entrez"])
@pytest.mark.parametrize("starts", [(0,), (0, 20), (0, 10, 20, 30), (0, 2, 4, 6, 8, 10, 12)])
@pytest.mark.parametrize("description", [None, "na", "", "http://x/{}", "set {}", "curated", "GO:000{}", "10"])
def test_a_gmt_file_with_or_without_descriptions(saved, names, starts, description):
    sets = {f"s{at}": names[at : at + 10] for at in starts}
    lines = ([name, *([] if description is None else [description.format(name)]), *own] for name, own in sets.items())
    assert members(read_gmt(saved("\n".join(map("\t".join, lines))))) == {name: set(own) for name, own in sets.items()}


@pytest.mark.parametrize("names", [GENES, ENSEMBL, list(map(str, ENTREZ))], ids=["symbols", "ensembl", "entrez"])
@pytest.mark.parametrize("starts", [(0, 10, 20, 30), range(0, 30, 2)], ids=["apart", "overlapping"])
@pytest.mark.parametrize("description", ["na", "", "http://x/{}", "set {}", "curated", "GO:000{}"])
@pytest.mark.parametrize("described", [slice(1), slice(1, None), slice(None, None, 2)], ids=str)
def test_a_gmt_file_in_which_some_lines_have_a_description(saved, names, starts, description, described):
    sets = {f"s{at}": names[at : at + 10] for at in starts}
    lines = ([name, *[description.format(name)] * (name in list(sets)[described]), *own] for name, own in sets.items())
    assert members(read_gmt(saved("\n".join(map("\t".join, lines))))) == {name: set(own) for name, own in sets.items()}


def test_a_first_gene_may_be_in_its_sets_name(saved):
    sets = {f"{GENES[0]}_high": GENES[:10], "b": GENES[10:20], "c": GENES[20:30]}
    text = "\n".join("\t".join([name, *own]) for name, own in sets.items())
    assert members(read_gmt(saved(text))) == {name: set(own) for name, own in sets.items()}


def test_a_list_of_sure_genes_is_not_refused_for_its_large_complement_of_p(saved):
    assert lists(saved({"gene": GENES, "1-p": 1 - P / 100})) == {"genes": GENES}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("sets.txt", "x\tA\nx\tB\ny\tB\n"),
        ("sets.txt", "A\tx\nB\tx; y\n"),
        ("sets.txt", "x\tA, B\ny\tB\n"),
        ("sets.csv", "gs_cat,gs_name,gene_symbol,entrez_gene\nH,x,A,1\nH,x,B,2\nH,y,B,2\n"),
        ("sets.tsv", "gene\tterm\tname\nA\tx\tan x\nB\tx\tan x\nB\ty\ta y\n"),
        ("sets.gmx", "x\ty\tz\nna\tna\tna\nA\tB\nB\n"),
    ],
)
def test_sets_as_pairs_or_columns(saved, name, text):
    assert members(given_sets(saved(text, name), load_lists(["A", "B"]))[0]) == {"x": {"A", "B"}, "y": {"B"}}


@pytest.mark.parametrize(
    "text",
    [
        "Gene stable ID,Gene name,GO term accession\nE1,A,GO:3\nE2,B,GO:5\nE2,B,GO:2\nE3,C,\nE4,D,GO:0008150\n",
        "A\tGO:3\nB\tGO:5, GO:2\nC\t\n",
        "A\tGO:3\nB\tGO:5\tGO:2\tGO:1\tGO:1\nC\n",
        "GO:3\tA\nGO:5\tB\nGO:2\tB\n",
        "Entry\tProcess\tFunction\nA\tpart [GO:3]\t\nB\tregulated [GO:5]; root [GO:1]\tchild [GO:2]\n",
        "#tax_id\tGeneID\tGO_ID\tEvidence\tQualifier\n1\tA\tGO:3\tIDA\t-\n1\tB\tGO:5\tIDA\t-\n1\tB\tGO:2\tIEA\t-\n"
        "1\tA\tGO:5\tIDA\tNOT enables\n1\tC\tGO:1\tND\t-\n",
        "\n".join([*map(gaf_line, "ABB", ["GO:3", "GO:5", "GO:2"]), gaf_line("C", "GO:1", evidence="ND")]),
    ],
    ids=["biomart", "topgo", "wego", "term first", "uniprot", "gene2go", "gaf"],
)
def test_go_annotations_in_any_layout(saved, text):
    found = members(load_go(saved(OBO, "go.obo"), saved(text), ["ND"], load_lists(["A", "B"])))
    assert found == {"GO:1": {"A", "B"}, "GO:2": {"A", "B"}, "GO:3": {"A"}, "GO:5": {"B"}}


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["GO:1,GO:2", "GO:2", "-"], ["GO:1", "GO:2"]),
        (["GO:1 GO:2", "GO:2 /// GO:3", ""], ["GO:1", "GO:2", "GO:3"]),
        (["T cell, B cell", "T cell", "B cell"], ["B cell", "T cell"]),
        (["RNA splicing, via spliceosome; growth", "growth", ""], ["growth", "RNA splicing, via spliceosome"]),
        (["+", "-", "+"], ["+", "-"]),
    ],
)
def test_commas_split_a_list_but_not_a_name(cells, values):
    sets = column_sets(pd.DataFrame({"gene": list("ABC"), "c": cells}), "gene", "c")
    assert sets.terms["term"].tolist() == [f"c={value}" for value in values]


@pytest.mark.parametrize(
    ("modes", "signs"),
    [
        ({"weight": [0.5, -1, 1, -1]}, [1, -1, 0]),
        ({"weight": [0.5, 0.2, 0.9, 0.1]}, [0, 0, 0]),
        ({"mode": ["Activation", "Repression", "Unknown", "Activation"]}, [1, -1, 1]),
        ({"is_stimulation": [True, False, True, True], "is_inhibition": [False, True, True, True]}, [1, -1, 0]),
    ],
)
def test_modes_of_regulation(modes, signs):
    links = read_known_targets(pd.DataFrame({"source": "F", "target": list("XYZZ"), **modes}), "ABC")
    assert links["known_sign"].fillna(0).tolist() == signs


@pytest.mark.parametrize(
    ("options", "universe"), [({}, 20), ({"ranked": True}, 40), ({"ranked": True, "universe": "annotated"}, 20)]
)
def test_no_data_is_no_annotation(saved, options, universe):
    rows = [gaf_line(gene, f"GO:{3 if at < 8 else 5}") for at, gene in enumerate(GENES[:20])]
    gaf = saved("\n".join([*rows, *(gaf_line(gene, "GO:1", evidence="ND") for gene in GENES[20:])]))
    found = wherefrom.enrich(GENES[: 40 if options else 6], ontology=saved(OBO, "go.obo"), annotations=gaf, **options)
    assert set(found.enrichment["universe"]) == {universe}


def test_numbers_ahead_of_the_ids_are_not_the_ids(saved):
    assert lists(saved({"": ENTREZ, "DEG": GENES})) == {"genes": GENES}
    assert lists(saved({"score": np.linspace(3, -3, 40), "id": GENES}, header=False), ranked=True) == {"genes": GENES}


def test_lists_by_a_leading_group_or_side_by_side_with_scores(saved):
    both = {"Up": GENES[:20], "Down": GENES[20:]}
    assert lists(saved({"group": ["Up"] * 20 + ["Down"] * 20, "names": GENES})) == both
    assert lists(saved({"names": GENES, "group": ["Up"] * 20 + ["Down"] * 20})) == {"genes": GENES}
    rows = "".join(f"{up},1.5,{down},-1.5\n" for up, down in zip(*both.values(), strict=True))
    assert lists(saved("Up,,Down,\nGene,logFC,Gene,logFC\n" + rows)) == both


SETS = {"x": GENES[:8], "y": GENES[6:16], "z": GENES[14:20]}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("wide.csv", pd.DataFrame(SETS.values(), list(SETS)).T.to_csv(index=False)),
        ("pairs.txt", "from\tto\n" + "".join(f"{term}\t{gene}\n" for term in SETS for gene in SETS[term])),
        ("sets.gmt", "".join("\t".join([t, "KEGG" if t < "z" else "PID", *SETS[t]]) + "\n" for t in SETS)),
    ],
    ids=["a column for each set", "unknown headings", "descriptions in capitals"],
)
def test_words_beside_the_sets_are_no_genes(saved, name, text):
    (sets,) = given_sets(saved(text, name), load_lists(GENES[:9]))
    assert members(sets) == {term: set(genes) for term, genes in SETS.items()}
