"""Time `enrich` and `regulators` against xlmhglite, gseapy and ctxcore, all as whole processes.

Give --peer-python a Python with the peers: pip install xlmhglite gseapy ctxcore attrs "setuptools<80".
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import parser, print_header, print_row, time_command, time_process

from wherefrom.api.set_collections import load_collections
from wherefrom.core.gene_sets import Catalogue
from wherefrom.core.rankings import Rankings
from wherefrom.formats.fasta import read_fasta
from wherefrom.formats.rankings import write_rankings

PEERS = Path(__file__).with_name("enrichment_peers.py")
GENES = 22_284
LARGEST = 500


def ranked(data: Path, scratch: Path, peer: str, namespace: list[str]) -> None:
    """The peer is handed the propagated sets; we read and propagate GO ourselves."""
    ranking = data / "mhg/human_foxa2ko.rnk"
    ontology, annotations = data / "go/go-basic_2022-07-01.export.obo.gz", data / "go/human_2022-09.export.gaf.gz"
    (sets,), _ = load_collections(None, ontology, annotations, None, namespace, (), False)
    names = np.array(sets.catalogue.genes, dtype=object)[sets.gene_rows]
    members = np.split(names, np.flatnonzero(np.diff(sets.term_rows)) + 1)
    (scratch / "go.gmt").write_text("".join("\t".join([str(n), "", *genes]) + "\n" for n, genes in enumerate(members)))
    go = ("--ontology", ontology, "--annotations", annotations)
    go += ("--max-size", LARGEST, "--namespace", ",".join(namespace))
    ours = time_command("enrich", ranking, "--ranked", *go, "--no-report", repeats=2)
    theirs = time_process([peer, PEERS, "ranked", ranking, scratch / "go.gmt", LARGEST, scratch / "peer.tsv"])
    print_row(
        f"Ranked list of 11,093 genes, all GO terms ({', '.join(namespace)}) of 5 to {LARGEST}",
        ours,
        "xlmhglite",
        theirs,
    )


def listed(data: Path, scratch: Path, peer: str) -> None:
    genes, tested = data / "ora/study_symbols.txt", data / "ora/population_symbols.txt"
    sets = data / "go/mouse_GO_propagated_EGAD.gmt.gz"
    ours = time_command(
        "enrich", genes, "--background", tested, "--sets", sets, "--min-size", 1, "--no-report", repeats=3
    )
    theirs = time_process([peer, PEERS, "listed", genes, tested, sets, scratch / "peer.tsv"], repeats=2)
    print_row("List of 785 genes, all mouse GO terms", ours, "gseapy", theirs)


def recovery(scratch: Path, peer: str, motifs: int) -> None:
    rng = np.random.default_rng(0)
    genes = [f"gene{number}" for number in range(GENES)]
    # Every motif reads one shuffled circle from its own start, which is quick to make and as hard to analyse.
    circle, starts = np.tile(rng.permutation(GENES).astype(np.int16), 2), rng.integers(GENES, size=motifs)
    ranks = np.stack([circle[starts + gene] for gene in range(GENES)])
    database = scratch / "simulated.genes_vs_motifs.rankings.feather"
    write_rankings(Rankings(Catalogue("", genes), [f"motif{n}" for n in range(motifs)], lambda _: ranks), database)
    (scratch / "list.txt").write_text("\n".join(rng.choice(genes, 300, replace=False)))
    (scratch / "tested.txt").write_text("\n".join({*genes[:14_000], *(scratch / "list.txt").read_text().split()}))
    command = ("regulators", scratch / "list.txt", "--rankings", database, "--no-report")
    theirs = time_process([peer, PEERS, "recovery", scratch / "list.txt", database, scratch / "peer.tsv"])
    job = f"Recovery of 300 genes, simulated database of {motifs:,} motifs × {GENES:,} genes"
    print_row(job, time_command(*command, repeats=2), "ctxcore", theirs)
    print_row(
        "The same within 14,000 tested genes", time_command(*command, "--background", scratch / "tested.txt", repeats=2)
    )


def studies(data: Path, scratch: Path) -> None:
    """Whole runs with their reports: a study's lists, and ten times as many. Each list is a stretch of a ranking."""
    genes = pd.read_csv(data / "mhg/human_foxa2ko.rnk", sep="\t")["ID"]
    go = ("--ontology", data / "go/go-basic_2022-07-01.export.obo.gz")
    go += ("--annotations", data / "go/human_2022-09.export.gaf.gz")
    scan = ("--promoters", data / "motifs/dm3_upstream500.fa.gz")
    scan += ("--motifs", data / "motifs/JASPAR2024_CORE_insects.jaspar.gz")
    fly = pd.Series(list(dict.fromkeys(record.name for record in read_fasta(scan[1]))))
    for command, ids, inputs, job in (
        ("enrich", genes, (*go, "--gene-table", data / "genes/annotables_grch38.tsv.gz"), "all of GO and two features"),
        ("regulators", fly, scan, "rankings built from all fly promoters and JASPAR's insect motifs"),
    ):
        ids.to_csv(scratch / "tested.txt", index=False, header=False)
        for count in (6, 60):
            lists = pd.DataFrame({"gene": ids[: 180 * count], "list": np.arange(180 * count) // 180})
            lists.to_csv(scratch / "lists.tsv", sep="\t", index=False)
            ours = time_command(command, scratch / "lists.tsv", "--background", scratch / "tested.txt", *inputs)
            print_row(f"`{command}` with its report: {count} lists of 180 genes, {job}", ours)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--peer-python", default=sys.executable, help="a Python that has the peers")
    options.add_argument("--only", choices=["ranked", "listed", "recovery", "studies"], action="append")
    arguments = options.parse_args()
    data, peer = arguments.data / "enrichment", arguments.peer_python
    print_header()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        jobs = {
            "ranked": lambda: ranked(data, scratch, peer, ["BP", "MF", "CC"] if arguments.large else ["BP"]),
            "listed": lambda: listed(data, scratch, peer),
            "recovery": lambda: recovery(scratch, peer, 24_453),
            "studies": lambda: studies(data, scratch),
        }
        for name in arguments.only or jobs:
            jobs[name]()


if __name__ == "__main__":
    main()
