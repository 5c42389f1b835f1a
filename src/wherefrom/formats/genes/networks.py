"""Networks in the formats that Cytoscape opens."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

_GRAPHML_TYPES = {"f": "double", "i": "long", "b": "boolean"}
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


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
