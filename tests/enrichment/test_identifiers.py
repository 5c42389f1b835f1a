import pandas as pd
import pytest

import wherefrom
from wherefrom import InputError
from wherefrom.core.gene_sets import Catalogue
from wherefrom.enrichment.identifiers import locate, match_ids
from wherefrom.inputs.gene_lists import mapping_table

MOUSE = ["Sycp3", "Stra8", "Mybl1", "Rec8", "Dmc1", "Spo11"]
HUMAN = [symbol.upper() for symbol in MOUSE]
HUMAN_DATABASE = Catalogue("human.gaf", [*HUMAN, "TP53"], taxon=9606)
MOUSE_DATABASE = Catalogue("mouse.gmt", [*MOUSE, "Trp53"])


def table(**columns):
    return [mapping_table(pd.DataFrame(columns))]


def test_versions_case_accessions_and_synonyms():
    catalogue = Catalogue("db", ["ENSG00000000003", "ACTB", "GAPDH", "AC1.2"], {"P60709": "ACTB"}, {"G3PD": "GAPDH"})
    ids = ["ENSG00000000003.14", "actb", "P60709", "G3PD", "ACTB (2)", "AC1.3"]
    assert list(map(match_ids(ids, catalogue).known.get, ids)) == [
        "ENSG00000000003",
        *["ACTB"] * 2,
        "GAPDH",
        "ACTB",
        None,
    ]
    assert "G3PD" not in match_ids(["G3PD", "GAPDH"], catalogue).known


def test_genes_that_differ_only_in_case_stay_apart():
    assert match_ids(["dl", "Dl", "DL"], Catalogue("fly", ["dl", "Dl"])).known == {"dl": "dl", "Dl": "Dl"}


@pytest.mark.parametrize("spell", [str, str.upper, str.lower])
def test_symbols_match_in_either_case(spell):
    assert list(match_ids(list(map(spell, MOUSE)), MOUSE_DATABASE).known.values()) == MOUSE


@pytest.mark.parametrize(
    ("ids", "database", "reason"),
    [
        (MOUSE, HUMAN_DATABASE, "written like Sycp3.*taxon 9606"),
        (MOUSE, Catalogue("sets", HUMAN), "in capitals"),
        ([*HUMAN, "4930447C04RIK"], HUMAN_DATABASE, "4930447C04RIK"),
        (["ENSMUSG00000000001"], Catalogue("sets", ["ENSG00000000003"]), "ids like ENSMUSG"),
        ([*HUMAN, "C14orf39"], MOUSE_DATABASE, "look human"),
    ],
)
def test_another_species_is_refused_with_the_way_on(ids, database, reason):
    with pytest.raises(InputError, match=f"{reason}.*orthologues with --mapping"):
        match_ids(ids, database)


def test_a_declared_species_overrules_case_but_not_taxon():
    assert len(match_ids(MOUSE, HUMAN_DATABASE, species="human").known) == 6
    with pytest.raises(InputError, match="look mouse"):
        match_ids(HUMAN, HUMAN_DATABASE, species="mouse")


def test_an_orthologue_table_is_followed_and_nothing_else():
    orthologues = table(human=[*HUMAN[:4], "TP53"], mouse=[*MOUSE[:4], "Trp53"])
    known = match_ids([*MOUSE, "Trp53"], HUMAN_DATABASE, orthologues).known
    assert known == dict(zip([*MOUSE[:4], "Trp53"], [*HUMAN[:4], "TP53"], strict=True))


def test_a_table_of_the_same_species_is_no_orthologue_table():
    ids = [f"ENSMUSG0000000000{n}" for n in range(6)]
    with pytest.raises(InputError, match="look mouse"):
        match_ids(ids, HUMAN_DATABASE, table(id=ids, symbol=MOUSE))


def test_probesets_count_as_one_gene_each():
    probes = table(
        probe=["1_at", "2_at", "3_at", "4_at", "5_at"], symbol=["REC8", "MIR1 /// DMC1 /// TP53", "NEW", "NEW", "---"]
    )
    matches = match_ids([f"{n}_at" for n in range(1, 6)], HUMAN_DATABASE, probes)
    assert [matches.genes[f"{n}_at"] for n in range(1, 6)] == ["REC8", "DMC1", "NEW", "NEW", "5_at"]
    assert locate(["New", "Absent"], ["1_at", "3_at", "4_at"], probes) == {"New": ["3_at", "4_at"]}


def test_a_column_of_other_genes_is_no_mapping():
    partners = table(gene=[*HUMAN[:5], "NOVEL"], partner=[*HUMAN[1:], "TP53"])
    assert "NOVEL" not in match_ids([*HUMAN[:5], "NOVEL"], HUMAN_DATABASE, partners).known


def test_entrez_ids_saved_as_decimals():
    assert match_ids(["7157.0"], Catalogue("db", ["TP53"], {"7157": "TP53"})).known == {"7157.0": "TP53"}


def test_ids_that_match_nothing():
    with pytest.raises(InputError, match=r"None of the ids \(1007_s_at\).*--mapping"):
        match_ids(["1007_s_at"], HUMAN_DATABASE)


def test_a_mapping_finds_its_column_of_a_gene_table(study):
    probes = pd.DataFrame({"probe": [f"{gene}_at" for gene in study.genes], "symbol": study.genes})
    features = study.annotation.gene_table.rename(index="ENS{}".format)
    result = wherefrom.enrich(probes["probe"][400:470], mapping=probes, gene_table=features)
    assert result.enrichment.loc[0, ["term", "hits"]].tolist() == ["chromosome=X", 70]


def test_a_mapping_of_the_list_alone_is_refused(study):
    probes = {gene: f"{gene}_at" for gene in study.genes}
    listed = [probes[gene] for gene in study.lists["early"]]
    whole = pd.DataFrame({"probe": probes.values(), "gene": probes.keys()})
    result = wherefrom.enrich(listed, background=list(probes.values()), mapping=whole, **study.go)
    assert result.enrichment["name"][0] == "early programme"
    with pytest.raises(InputError, match="everything would look enriched"):
        wherefrom.enrich(listed, background=list(probes.values()), mapping=whole[:100], **study.go)
