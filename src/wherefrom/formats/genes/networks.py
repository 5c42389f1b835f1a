"""Tables of links from factors to their known targets or their motifs, and networks written for Cytoscape."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError
from wherefrom.core.gene_sets import merge_cases
from wherefrom.core.run import note
from wherefrom.core.samples import name_key
from wherefrom.formats.tables.columns import find_column, looks_numeric, parse_numbers, require_column
from wherefrom.formats.tables.table import MISSING, TableSource, read_table, source_of, with_source, without_rows

_GRAPHML_TYPES = {"f": "double", "i": "long", "b": "boolean"}
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def read_known_targets(source: TableSource, confidence: str) -> pd.DataFrame:
    """Rows of factor, gene and known_sign: 1, −1, or missing where the table gives no mode, or both equally often."""
    table = read_table(source, name="the table of targets")
    factor = require_column(table, "tf", "factor", "source_genesymbol", "source", "regulator")
    target = require_column(table, "target_genesymbol" if name_key(factor) == "sourcegenesymbol" else "target", "gene")
    name = source_of(table)
    table = without_rows(table, table[factor].isin(MISSING) | table[target].isin(MISSING), "no factor or no target")
    grade = find_column(table, "confidence")
    if grade and table[grade].str.fullmatch("[A-Ea-e]").mean() > 0.5:
        trusted = table[grade].str.upper().isin(list(confidence.upper()))
        table = without_rows(table, ~trusted, f"a confidence outside {confidence}", "link")
    if table.empty:
        raise InputError(f"{name} holds no factor-to-target links that can be used.")
    names = merge_cases([*table[factor], *table[target]], name)
    links = pd.DataFrame({"factor": names[: len(table)], "gene": names[len(table) :], "known_sign": _modes(table)})
    links = np.sign(links.groupby(["factor", "gene"], sort=False).mean()).replace(0, np.nan).reset_index()
    return with_source(links, name)


def _modes(table: pd.DataFrame) -> np.ndarray:
    column = find_column(table, "mor", "mode", "mode_of_regulation", "sign", "effect", "weight")
    up, down = find_column(table, "is_stimulation"), find_column(table, "is_inhibition")
    if column and looks_numeric(table[column]):
        values = parse_numbers(table[[column]])[:, 0]
        # Networks inferred from expression call a link's strength its weight, whichever way it acts.
        is_strength = column.lower() == "weight" and not (values < 0).any() and (values != 1).any()
        if is_strength:
            note(f"No weight of {source_of(table)} is negative, so they were taken as strengths and not as modes.")
        return np.full(len(table), np.nan) if is_strength else np.sign(values)
    if column:
        words = table[column].str.lower()
        ways = [words.str.match(r"activ|stimul|up|pos|\+"), words.str.match(r"repress|inhib|down|neg|[-−]$")]
        return np.select(ways, [1, -1], np.nan)
    if up and down:
        stimulates, inhibits = (table[name].str.upper().isin(["1", "TRUE"]).to_numpy(float) for name in (up, down))
        return np.asarray(stimulates - inhibits)
    return np.full(len(table), np.nan)


def read_motif_factors(source: TableSource) -> pd.DataFrame:
    """Rows of motif, factor and evidence (direct, orthology or similarity), best evidence first."""
    table = read_table(source, name="the table of motifs' factors")
    motif = require_column(table, "motif", "motif_id")
    factor = require_column(table, "factor", "tf", "gene_name", "gene")
    described = find_column(table, "evidence", "annotationSource", "description")
    evidence = table[described].str.lower() if described else pd.Series("", table.index)
    grade = np.select([evidence.str.contains("similar"), evidence.str.contains("ortholog")], [2, 1], 0)
    links = pd.DataFrame({"motif": table[motif], "factor": table[factor], "evidence": grade})
    links = links[~links["factor"].isin(MISSING)].sort_values("evidence", kind="stable")
    links = links.drop_duplicates(["motif", "factor"])
    links["evidence"] = np.array(["direct", "orthology", "similarity"])[links["evidence"]]
    return with_source(links, source_of(table))


def write_network(links: pd.DataFrame, description: str, path: Path) -> None:
    """GraphML of links from a factor (source) to a target of some kind. Every other column becomes an attribute."""
    # A population may be named after its marker gene, so the ids carry the kind of node.
    edges = links.assign(source="factor:" + links["source"], target=links["kind"] + ":" + links["target"])
    edges = edges.rename(columns={"sign": "interaction"})
    ids = dict.fromkeys([*edges["source"], *edges["target"]])
    nodes = pd.DataFrame([(node, *node.split(":", 1)) for node in ids], columns=["id", "kind", "name"])
    root = ElementTree.Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    graph = ElementTree.Element("graph", id="regulators", edgedefault="directed")
    ElementTree.SubElement(graph, "desc").text = description
    for tag, table, own in (("node", nodes, ["id"]), ("edge", edges, ["source", "target"])):
        attributes = table.columns.drop(own)
        for column in attributes:
            kind = _GRAPHML_TYPES.get(table[column].dtype.kind, "string")
            key = {"id": f"{tag}_{column}", "for": tag, "attr.name": column, "attr.type": kind}
            ElementTree.SubElement(root, "key", key)
        for row in table.to_dict("records"):
            element = ElementTree.SubElement(graph, tag, {name: _NOT_XML.sub("", row[name]) for name in own})
            for column in attributes:
                if pd.notna(row[column]):
                    cell = ElementTree.SubElement(element, "data", key=f"{tag}_{column}")
                    cell.text = _NOT_XML.sub("", str(row[column]))
    root.append(graph)
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)
