"""Simulated annotation for given gene lists: an ontology, gene features, promoters and motifs with planted truth."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from wherefrom.core.sequences import Codes, decode
from wherefrom.core.tsv import write_tsv
from wherefrom.core.types import Floats
from wherefrom.formats.fasta import fasta_text

_ROOT = "GO:9000000"


@dataclass(frozen=True)
class Annotation:
    """`truth` gives each list's planted term, motif and factor; `carriers` the genes that got the motif's sites."""

    terms: pd.DataFrame  # term, name, parent, genes (those annotated directly)
    gene_table: pd.DataFrame
    promoters: dict[str, Codes]
    motifs: dict[str, Floats]
    factors: dict[str, str]
    targets: pd.DataFrame
    truth: pd.DataFrame
    carriers: dict[str, list[str]]

    def write(self, folder: Path) -> dict[str, Path]:
        """Write the files, and return each under the keyword by which `enrich` or `regulators` takes it."""
        folder.mkdir(parents=True, exist_ok=True)
        terms = list(self.terms.itertuples())
        obo = (
            f"\n[Term]\nid: {t.term}\nname: {t.name}\nnamespace: biological_process\n"
            + f"is_a: {t.parent}\n" * bool(t.parent)
            for t in terms
        )
        gaf = (
            f"SIM\t{gene}\t{gene}\tinvolved_in\t{t.term}\tSIM:1\tIEA\t\tP\t\t\tgene\ttaxon:0\t20000101\tSIM\n"
            for t in terms
            for gene in t.genes
        )
        texts = {
            "ontology": ("ontology.obo", "format-version: 1.2\ndata-version: simulated\n" + "".join(obo)),
            "annotations": ("annotations.gaf", "!gaf-version: 2.2\n!simulated\n" + "".join(gaf)),
            "sets": ("sets.gmt", "".join("\t".join([t.term, t.name, *t.genes]) + "\n" for t in terms if t.genes)),
            "promoters": ("promoters.fa", fasta_text((gene, decode(codes)) for gene, codes in self.promoters.items())),
            "motifs": (
                "motifs.jaspar",
                "".join(_jaspar(motif, self.factors[motif], counts) for motif, counts in self.motifs.items()),
            ),
        }
        paths = {key: folder / name for key, (name, _) in texts.items()}
        for key, (_, text) in texts.items():
            paths[key].write_text(text, encoding="utf-8")
        for key, table in (("gene_table", self.gene_table), ("targets", self.targets)):
            paths[key] = folder / f"{key}.tsv"
            write_tsv(table, paths[key])
        return paths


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
    rng = np.random.default_rng(seed)
    ids = np.array(list(genes), dtype=object)
    members = {name: np.array(list(listed), dtype=object) for name, listed in lists.items()}
    counts = {f"SM{number:04}.1": random_motif(rng) for number in range(1, max(motifs, len(members)) + 1)}
    own = dict(zip(members, counts, strict=False))
    binders = dict(zip(counts, _some(rng, ids, len(counts), replace=len(ids) < len(counts)), strict=True))
    binders |= {own[name]: factor for name, factor in (factors or {}).items()}
    planted = {binders[motif] for motif in own.values()}
    promoters = dict(
        zip(ids, rng.choice(4, (len(ids), promoter_length), p=[0.27, 0.23, 0.23, 0.27]).astype(np.uint8), strict=True)
    )
    carriers = {}
    for name, listed in members.items():
        carriers[name] = sorted({*_some(rng, listed, len(listed) // 2), *planted.intersection(listed)})
        plant_sites([promoters[gene] for gene in carriers[name]], counts[own[name]], rng, copies=2)
    regulons = {factor: _some(rng, ids, 40) for factor in binders.values()}
    regulons |= {binders[own[name]]: carried for name, carried in carriers.items()}
    targets = pd.DataFrame(
        [(factor, "A", gene) for factor, bound in regulons.items() for gene in bound],
        columns=["tf", "confidence", "target"],
    )
    ontology = _ontology(rng, ids, members, terms)
    truth = pd.DataFrame(
        {"list": list(own), "term": ontology["term"].iloc[1 : 3 * len(own) : 3].tolist(), "motif": list(own.values()),
         "factor": [binders[motif] for motif in own.values()]}
    )  # fmt: skip
    return Annotation(
        ontology, _features(rng, ids, set(silenced)), promoters, counts, binders, targets, truth, carriers
    )


def random_motif(rng: np.random.Generator) -> Floats:
    width = int(rng.integers(9, 14))
    counts = rng.integers(0, 4, (width, 4)).astype(float)
    counts[np.arange(width), rng.integers(0, 4, width)] += 90
    return counts


def plant_sites(promoters: Sequence[Codes], counts: Floats, rng: np.random.Generator, copies: int = 1) -> None:
    """Overwrite a random place of each promoter, on either strand, with a site drawn from the motif."""
    cumulative = np.cumsum(counts / counts.sum(axis=1, keepdims=True), axis=1)[:, :3]
    for promoter in [*promoters] * copies:
        site = (rng.random((len(counts), 1)) > cumulative).sum(axis=1)
        start = rng.integers(len(promoter) - len(site) + 1)
        promoter[start : start + len(site)] = site if rng.random() < 0.5 else 3 - site[::-1]


def _some(rng: np.random.Generator, ids: np.ndarray, count: int, replace: bool = False) -> list[str]:
    return list(rng.choice(ids, count if replace else min(count, len(ids)), replace=replace))


def _ontology(
    rng: np.random.Generator, ids: np.ndarray, members: Mapping[str, np.ndarray], unrelated: int
) -> pd.DataFrame:
    rows: list[tuple[str, str, str, list[str]]] = [(_ROOT, "simulated process", "", [])]

    def add(name: str, parent: str, genes: list[str]) -> str:
        rows.append((f"GO:{9_000_000 + len(rows)}", name, parent, list(dict.fromkeys(genes))))
        return rows[-1][0]

    for name, listed in members.items():
        core = _some(rng, listed, min(len(listed) // 2 + 1, 60))
        parent = add(f"{name} programme", _ROOT, core + _some(rng, ids, len(core) // 2))
        for part, genes in (("onset", core[::2]), ("upkeep", core[1::2])):
            add(f"{part} of the {name} programme", parent, genes + _some(rng, ids, len(genes) // 2))
    for number in range(1, unrelated + 1):
        add(f"unrelated process {number}", _ROOT, _some(rng, ids, int(np.exp(rng.uniform(np.log(8), np.log(200))))))
    return pd.DataFrame(rows, columns=["term", "name", "parent", "genes"])


def _features(rng: np.random.Generator, ids: np.ndarray, silenced: set[str]) -> pd.DataFrame:
    autosomes = rng.integers(1, 20, len(ids)).astype(str)
    on_x = [gene in silenced for gene in ids] if silenced else rng.random(len(ids)) < 0.04
    biotype = rng.choice(["protein_coding", "lncRNA", "pseudogene"], len(ids), p=[0.8, 0.14, 0.06])
    return pd.DataFrame({"gene": ids, "chromosome": np.where(on_x, "X", autosomes), "biotype": biotype})


def _jaspar(motif: str, factor: str, counts: Floats) -> str:
    rows = (
        f"{base} [ {' '.join(f'{count:3.0f}' for count in column)} ]\n"
        for base, column in zip("ACGT", counts.T, strict=True)
    )
    return f">{motif} {factor}\n{''.join(rows)}"
