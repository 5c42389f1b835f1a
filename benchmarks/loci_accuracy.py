"""How well `loci` rebuilds published loci. `--large` adds the search of 50 Mb of chrX with Dfam profiles."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import parser

import wherefrom
from wherefrom.formats.fasta import fasta_text, read_fasta
from wherefrom.formats.genomic.gff import feature_attributes
from wherefrom.formats.genomic.repeats import read_repeats

GTF_COLUMNS = ["seqnames", "label", "kind", "start", "end", "score", "strand", "frame", "text"]
PROFILED_FAMILIES = ("HML2", "HERVH", "HERVW", "HERV9", "HERVL", "HERVE")


def as_ucsc(rows: pd.DataFrame) -> pd.DataFrame:
    table = rows.assign(genoName=rows["seqnames"], genoStart=rows["start"] - 1, genoEnd=rows["end"])
    return table.rename(columns={"score": "swScore"}).filter(regex="^(geno|rep|sw|strand)")


def groups(labels: pd.Series) -> set[frozenset[int]]:
    return {frozenset(rows) for rows in labels.groupby(labels.to_numpy()).indices.values()}


def report(name: str, right: int, total: int) -> None:
    print(f"| {name} | {right:,} of {total:,} | {right / max(total, 1):.1%} |", flush=True)


def exact(name: str, truth: pd.Series, found: pd.Series) -> None:
    report(name, len(groups(truth) & groups(found)), truth.nunique())


def one_to_one(name: str, truth: pd.DataFrame, result) -> None:
    """A true locus counts if one locus holds 90% of its matched bases, and under half of any other true locus."""
    exons = result.exons.assign(strand=result.loci["strand"].to_numpy()[result.exons["locus"]])
    pairs = truth.merge(exons, on="strand", suffixes=("", "_found"))
    pairs["shared"] = np.minimum(pairs["end"], pairs["end_found"]) - np.maximum(
        pairs["start"] - 1, pairs["start_found"]
    )
    shared = pairs[pairs["shared"] > 0].groupby(["gene_id", "locus"])["shared"].sum()
    share = (shared / shared.groupby("gene_id").transform("sum")).reset_index()
    alone = share[share["shared"] >= 0.5].groupby("locus")["gene_id"].transform("size").reindex(share.index) == 1
    report(f"{name}: loci found", share["gene_id"].nunique(), truth["gene_id"].nunique())
    report(f"{name}: loci rebuilt one to one", (alone & (share["shared"] >= 0.9)).sum(), truth["gene_id"].nunique())
    report(f"{name}: bases covered", shared.sum(), (truth["end"] - truth["start"] + 1).sum())


def solo_labels(folder: Path) -> None:
    rows = pd.read_csv(folder / "HML2_hg19_with_soloLTRs.gtf.gz", sep="\t", header=None, comment="#")
    rows = rows[rows[2] == "exon"].set_axis(GTF_COLUMNS, axis=1)
    rows = rows.reset_index(drop=True)
    rows = rows.join(pd.DataFrame(map(feature_attributes, rows["text"])))
    first, last = rows["repAln"].str.extract(r"(-?\d+)-(-?\d+)").astype(int).to_numpy().T
    left = last - pd.Series(last).groupby(rows["repName"]).transform("max")
    minus = rows["strand"] == "-"
    rows = rows.assign(repStart=np.where(minus, left, first), repEnd=last, repLeft=np.where(minus, first, left))
    result = wherefrom.loci(as_ucsc(rows), families=folder / "telescope_families.tsv")
    rows["structure"] = result.fragments["locus"].map(result.loci.set_index("locus")["structure"])
    exact("HML-2: loci rebuilt exactly", rows["gene_id"], result.fragments["locus"])
    loci = rows.sort_values("score", key=lambda score: -score.astype(float)).drop_duplicates("gene_id")
    solo, called = loci["label"] == "sololtr", loci["structure"] == "solo_LTR"
    report("HML-2: solo LTRs labelled solo", (solo & called).sum(), solo.sum())
    report("HML-2: loci labelled solo that are", (solo & called).sum(), called.sum())
    both = loci["label"] == "canonical"
    report("HML-2: two-LTR proviruses labelled complete", (loci["structure"][both] == "complete").sum(), both.sum())


def against_repeatmasker(path: Path, scratch: Path) -> None:
    """Every class, with RepeatMasker's element numbers cut off the input and used as the truth."""
    marks = read_repeats(path)[0]["mark"]
    rows = pd.read_csv(path, sep=r"\s+", skiprows=3, names=range(16), dtype=str)
    rows.iloc[:, :14].to_csv(scratch / "unmarked.out", sep=" ", header=False, index=False)
    found = wherefrom.loci(scratch / "unmarked.out", classes="all").fragments["locus"]
    exact(f"{path.name}: RepeatMasker's own elements", marks, found)


def profile_route(design: Path, truth: pd.DataFrame, scratch: Path) -> None:
    genome, profiles = design / "genome/hg19_chrX_1-50Mb.fa.gz", design / "hmm/dfam_core24.hmm.gz"
    options = {"prototypes": profiles, "families": design / "annotation/telescope_families.tsv"}
    truth = truth[truth["family"].isin(PROFILED_FAMILIES)]
    one_to_one("Profiles on chrX", truth, wherefrom.loci(genome=genome, **options))
    # Read backwards but not complemented, a chromosome keeps its composition and loses its repeats' identity.
    (scratch / "null.fa").write_text(fasta_text([("reversed", next(read_fasta(genome)).sequence[::-1])]))
    try:
        false = len(wherefrom.loci(genome=scratch / "null.fa", **options).loci)
    except wherefrom.InputError:
        false = 0
    print(f"| Profiles on reversed chrX: loci found | {false} | |")


def main() -> None:
    arguments = parser(__doc__).parse_args()
    design = arguments.data / "design"
    folder = design / "annotation"
    families = folder / "telescope_families.tsv"
    truth = pd.read_csv(folder / "telescope_hg19_fragments.tsv.gz", sep="\t")
    truth = truth.drop_duplicates(["seqnames", "start", "end"], ignore_index=True)
    print("| Measure | Count | Share |\n|---|--:|--:|")
    for name, table in (("with the family table", families), ("without it", None)):
        found = wherefrom.loci(as_ucsc(truth), families=table).fragments["locus"]
        exact(f"Telescope hg19, {name}: loci rebuilt exactly", truth["gene_id"], found)
    on_x = truth[truth["seqnames"] == "chrX"].assign(family=truth["gene_id"].str.split("_").str[0])
    hits = wherefrom.loci(folder / "nhmmer_dfam_hits_chrX.tsv.gz", families=families)
    windows = pd.read_csv(folder / "nhmmer_windows.bed", sep="\t", names=["chrom", "first", "last", "family"])
    searched = on_x.merge(windows, on="family").query("start >= first and end <= last")["gene_id"]
    one_to_one("nhmmer hits on chrX", on_x[on_x["gene_id"].isin(searched)], hits)
    solo_labels(folder)
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("hum-1.fa.out.gz", "repeatcraft_input.out.gz"):
            against_repeatmasker(design / "formats" / name, Path(scratch))
        if arguments.large:
            profile_route(design, on_x, Path(scratch))


if __name__ == "__main__":
    main()
