"""Simulated annotation for given gene lists: an ontology, gene features, promoters and motifs with planted truth."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from wherefrom.core.sequences import Codes, decode
from wherefrom.core.types import Floats
from wherefrom.formats.fasta import fasta_text
from wherefrom.simulate.common import write_files


@dataclass(frozen=True)
class Annotation:
    """`truth` gives each list's planted term, motif and factor; `carriers` the genes that got the motif's sites."""

    texts: dict[str, str]  # by file name
    gene_table: pd.DataFrame
    targets: pd.DataFrame
    factors: dict[str, str]
    truth: pd.DataFrame
    carriers: dict[str, list[str]]

    def write(self, folder: Path) -> dict[str, Path]:
        """Write the files, and return each under the keyword by which `enrich` or `regulators` takes it."""
        tables = {"gene_table.tsv": self.gene_table, "targets.tsv": self.targets}
        return {path.stem: path for path in write_files(folder, self.texts | tables)}


def simulate_annotation(
    genes: Iterable[str],
    lists: Mapping[str, Iterable[str]],
    *,
    factors: Mapping[str, str] | None = None,
    silenced: Iterable[str] = (),
    terms: int = 300,
    motifs: int = 120,
    promoter_length: int = 300,
    seed: int = 0,
) -> Annotation:
    """Plant in each list a term with two children, and a motif in half of its promoters, among unrelated ones.

    `factors` names the gene that binds a list's motif. Each factor that is itself in a list carries that list's
    motif, which plants links between factors. The `silenced` genes lie on chromosome X.
    """
    rng, ids = np.random.default_rng(seed), list(genes)
    members = {name: list(listed) for name, listed in lists.items()}
    counts = {f"SM{number:04}.1": _random_motif(rng) for number in range(1, max(motifs, len(members)) + 1)}
    own = dict(zip(members, counts, strict=False))
    binders = dict(zip(counts, rng.choice(ids, len(counts), replace=len(ids) < len(counts)).tolist(), strict=True))
    binders |= {own[name]: factor for name, factor in (factors or {}).items()}
    planted = [binders[motif] for motif in own.values()]
    bases = rng.choice(4, (len(ids), promoter_length), p=[0.27, 0.23, 0.23, 0.27]).astype(np.uint8)
    promoters, carriers = dict(zip(ids, bases, strict=True)), {}
    for name, listed in members.items():
        carriers[name] = sorted({*_some(rng, listed, len(listed) // 2), *set(planted).intersection(listed)})
        plant_sites([promoters[gene] for gene in carriers[name]] * 2, counts[own[name]], rng)
    regulons = {factor: _some(rng, ids, 40) for factor in binders.values()}
    regulons |= dict(zip(planted, carriers.values(), strict=True))
    links = [(factor, "A", gene) for factor, bound in regulons.items() for gene in bound]
    texts, programmes = _ontology(rng, ids, members, terms)
    texts["promoters.fa"] = fasta_text((gene, decode(codes)) for gene, codes in promoters.items())
    texts["motifs.jaspar"] = "".join(map(_jaspar, counts, binders.values(), counts.values()))
    targets = pd.DataFrame(links, columns=["tf", "confidence", "target"])
    truth = pd.DataFrame({"list": list(own), "term": programmes, "motif": list(own.values()), "factor": planted})
    return Annotation(texts, _features(rng, ids, set(silenced)), targets, binders, truth, carriers)


def _random_motif(rng: np.random.Generator) -> Floats:
    width = int(rng.integers(9, 14))
    counts = rng.integers(0, 4, (width, 4)).astype(float)
    counts[np.arange(width), rng.integers(0, 4, width)] += 90
    return counts


def plant_sites(promoters: Sequence[Codes], counts: Floats, rng: np.random.Generator) -> None:
    """Overwrite a random place of each promoter, on either strand, with a site drawn from the motif."""
    cumulative = np.cumsum(counts / counts.sum(axis=1, keepdims=True), axis=1)[:, :3]
    for promoter in promoters:
        site = (rng.random((len(counts), 1)) > cumulative).sum(axis=1)
        start = rng.integers(len(promoter) - len(site) + 1)
        promoter[start : start + len(site)] = site if rng.random() < 0.5 else 3 - site[::-1]


def _some(rng: np.random.Generator, ids: list[str], count: int) -> list[str]:
    return [ids[number] for number in rng.choice(len(ids), min(count, len(ids)), replace=False)]


def _ontology(
    rng: np.random.Generator, ids: list[str], members: Mapping[str, list[str]], unrelated: int
) -> tuple[dict[str, str], list[str]]:
    """The texts of the ontology, its annotations and the same as gene sets; and each list's term."""
    obo, gaf, gmt = ["format-version: 1.2\ndata-version: simulated\n"], ["!gaf-version: 2.2\n!simulated\n"], []

    def add(name: str, parent: str, genes: list[str]) -> str:
        term, genes = f"GO:{8_999_999 + len(obo)}", list(dict.fromkeys(genes))
        is_a = f"is_a: {parent}\n" if parent else ""
        obo.append(f"\n[Term]\nid: {term}\nname: {name}\nnamespace: biological_process\n{is_a}")
        evidence = "SIM:1\tIEA\t\tP\t\t\tgene\ttaxon:0\t20000101\tSIM"
        gaf.extend(f"SIM\t{gene}\t{gene}\tinvolved_in\t{term}\t{evidence}\n" for gene in genes)
        gmt.append("\t".join([term, name, *genes]) + "\n" if genes else "")
        return term

    root, programmes = add("simulated process", "", []), []
    for name, listed in members.items():
        core = _some(rng, listed, min(len(listed) // 2 + 1, 60))
        programmes.append(add(f"{name} programme", root, core + _some(rng, ids, len(core) // 2)))
        for part, genes in (("onset", core[::2]), ("upkeep", core[1::2])):
            add(f"{part} of the {name} programme", programmes[-1], genes + _some(rng, ids, len(genes) // 2))
    for number in range(1, unrelated + 1):
        add(f"unrelated process {number}", root, _some(rng, ids, int(np.exp(rng.uniform(np.log(8), np.log(200))))))
    return {"ontology.obo": "".join(obo), "annotations.gaf": "".join(gaf), "sets.gmt": "".join(gmt)}, programmes


def _features(rng: np.random.Generator, ids: list[str], silenced: set[str]) -> pd.DataFrame:
    autosomes = rng.integers(1, 20, len(ids)).astype(str)
    on_x = [gene in silenced for gene in ids] if silenced else rng.random(len(ids)) < 0.04
    biotype = rng.choice(["protein_coding", "lncRNA", "pseudogene"], len(ids), p=[0.8, 0.14, 0.06])
    return pd.DataFrame({"gene": ids, "chromosome": np.where(on_x, "X", autosomes), "biotype": biotype})


def _jaspar(motif: str, factor: str, counts: Floats) -> str:
    rows = (" ".join(f"{count:3.0f}" for count in column) for column in counts.T)
    return f">{motif} {factor}\n" + "".join(map("{} [ {} ]\n".format, "ACGT", rows))
