"""Time `enrich` and `regulators` against xlmhglite, gseapy and ctxcore, all as whole processes.

Give --peer-python a Python with the peers: pip install xlmhglite gseapy ctxcore attrs "setuptools<80".
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from installed import has_data, has_module
from timing import Peers, benchmark, parser, print_header, print_row, time_command, time_process

import wherefrom
from wherefrom.core.gene_sets import Catalogue, Rankings
from wherefrom.formats.fasta import read_fasta
from wherefrom.formats.genes.rankings import write_rankings
from wherefrom.inputs.gene_lists import load_lists
from wherefrom.inputs.set_collections import load_go, within_namespaces

PEERS = Path(__file__).with_name("enrichment_peers.py")
GENES, TESTED = 22_284, 14_000
LARGEST = 500


def go_files(data: Path) -> dict[str, Path]:
    folder = data / "go"
    return {
        "ontology": folder / "go-basic_2022-07-01.export.obo.gz",
        "annotations": folder / "human_2022-09.export.gaf.gz",
    }


def flags(options: dict[str, object]) -> list[object]:
    return [part for name, value in options.items() for part in (f"--{name.replace('_', '-')}", value)]


def write_lists(lists: list[list[str]], path: Path) -> Path:
    rows = [(gene, number) for number, genes in enumerate(lists) for gene in genes]
    pd.DataFrame(rows, columns=["gene", "list"]).to_csv(path, sep="\t", index=False)
    return path


def time_peer(python: str, name: str, *arguments: object) -> Peers:
    return {name: time_process([python, PEERS, *arguments])} if has_module(python, name) else {}


def ranked(data: Path, scratch: Path, peer: str, namespace: str) -> None:
    """The peer is handed the propagated sets; we read and propagate GO ourselves."""
    ranking = data / "mhg/human_foxa2ko.rnk"
    (sets,) = within_namespaces([load_go(*go_files(data).values(), [], load_lists(ranking))], [namespace])
    names = np.array(sets.catalogue.genes, dtype=object)[sets.gene_rows]
    members = np.split(names, np.flatnonzero(np.diff(sets.term_rows)) + 1)
    (scratch / "go.gmt").write_text("".join("\t".join([str(n), "", *genes]) + "\n" for n, genes in enumerate(members)))
    options = {**go_files(data), "max_size": LARGEST, "namespace": namespace}
    theirs = time_peer(peer, "xlmhglite", "ranked", ranking, scratch / "go.gmt", LARGEST, scratch / "peer.tsv")
    benchmark(
        f"`enrich --ranked`, 11,093 genes, GO's {namespace} terms of 5 to {LARGEST}",
        ["enrich", ranking, "--ranked", *flags(options)],
        partial(wherefrom.enrich, ranking, ranked=True, **options),
        peers=theirs,
        repeats=2,
    )


def listed(data: Path, scratch: Path, peer: str, count: int) -> None:
    """Further lists swap a tenth of the real one's genes for others that were tested."""
    tested, sets = data / "ora/population_symbols.txt", data / "go/mouse_GO_propagated_EGAD.gmt.gz"
    genes, rng = (data / "ora/study_symbols.txt").read_text().split(), np.random.default_rng(0)
    others, swapped = sorted(set(tested.read_text().split()) - set(genes)), len(genes) // 10
    more = [[*rng.permutation(genes)[swapped:], *rng.permutation(others)[:swapped]] for _ in range(count - 1)]
    lists = write_lists([genes, *more], scratch / "lists.tsv")
    options = {"background": tested, "sets": sets, "min_size": 1}
    benchmark(
        f"`enrich`, {count} × {len(genes)} genes, all mouse GO terms",
        ["enrich", lists, *flags(options)],
        partial(wherefrom.enrich, lists, **options),
        peers=time_peer(peer, "gseapy", "listed", lists, tested, sets, scratch / "peer.tsv"),
        repeats=2 if count == 1 else 1,
    )


def recovery(scratch: Path, peer: str, motifs: int, counts: tuple[int, ...]) -> None:
    rng = np.random.default_rng(0)
    genes = [f"gene{number}" for number in range(GENES)]
    # Every motif reads one shuffled circle from its own start, which is quick to make and as hard to analyse.
    circle, starts = np.tile(rng.permutation(GENES).astype(np.int16), 2), rng.integers(GENES, size=motifs)
    ranks = np.stack([circle[starts + gene] for gene in range(GENES)])
    database = scratch / "simulated.genes_vs_motifs.rankings.feather"
    write_rankings(Rankings(Catalogue("", genes), [f"motif{n}" for n in range(motifs)], lambda _: ranks), database)
    (tested := scratch / "tested.txt").write_text("\n".join(genes[:TESTED]))
    for count in counts:
        lists = write_lists([rng.permutation(genes[:TESTED])[:300] for _ in range(count)], scratch / "lists.tsv")
        theirs = time_peer(peer, "ctxcore", "recovery", lists, database, scratch / "peer.tsv")
        jobs = [(f"`regulators`, {count} × 300 genes, {motifs:,} simulated rankings", {}, theirs)]
        jobs += [(f"The same within {TESTED:,} tested genes", {"background": tested}, {})] * (count == 1)
        for job, options, peers in jobs:
            call = partial(wherefrom.regulators, lists, rankings=database, **options)
            arguments = ["regulators", lists, "--rankings", database, *flags(options)]
            benchmark(job, arguments, call, peers=peers, repeats=2 if count == 1 else 1)


def studies(data: Path, scratch: Path) -> None:
    """Whole runs with their reports: a study's lists, and ten times as many. Each list is a stretch of a ranking."""
    genes = pd.read_table(data / "mhg/human_foxa2ko.rnk")["ID"].tolist()
    sets = {**go_files(data), "gene_table": data / "genes/annotables_grch38.tsv.gz"}
    scan = {
        "promoters": data / "motifs/dm3_upstream500.fa.gz",
        "motifs": data / "motifs/JASPAR2024_CORE_insects.jaspar.gz",
    }
    fly = list(dict.fromkeys(record.name for record in read_fasta(scan["promoters"])))
    for command, ids, inputs, job in (
        ("enrich", genes, sets, "all of GO and two features"),
        ("regulators", fly, scan, "rankings built from all fly promoters and JASPAR's insect motifs"),
    ):
        (scratch / "tested.txt").write_text("\n".join(ids))
        for count in (6, 60):
            lists = write_lists([ids[180 * at : 180 * (at + 1)] for at in range(count)], scratch / "lists.tsv")
            ours = time_command(command, lists, "--background", scratch / "tested.txt", *flags(inputs))
            print_row(f"`{command}`, {count} × 180 genes, {job}", with_report=ours)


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
            "ranked": lambda: ranked(data, scratch, peer, "BP" if arguments.large else "MF"),
            "listed": lambda: [listed(data, scratch, peer, count) for count in (1, 10)],
            # cisTarget's older motif collection is the larger.
            "recovery": lambda: recovery(scratch, peer, *((24_453, (1,)) if arguments.large else (5_876, (1, 10)))),
            "studies": lambda: studies(data, scratch),
        }
        for name in arguments.only or (("ranked", "recovery") if arguments.large else jobs):
            if name == "recovery" or has_data(data):
                jobs[name]()


if __name__ == "__main__":
    main()
