"""The demo's maturing testis: which cell population."""

import numpy as np

from wherefrom.api.assign import assign
from wherefrom.api.deconvolve import deconvolve
from wherefrom.api.demo.study import DemoStudy, Recovery
from wherefrom.api.enrich import enrich
from wherefrom.api.regulators import regulators
from wherefrom.core.tsv import write_tsv
from wherefrom.simulate.annotation import simulate_annotation
from wherefrom.simulate.atlas import simulate_atlas
from wherefrom.simulate.testis import grade_calls, simulate_testis


def testis(study: DemoStudy) -> None:
    study.title = "Which cell population: a maturing testis (after Ball et al. 2016)"
    truth = simulate_testis(batch_effect=0.1, rna_content=np.array([1, 1, 1, 1.5, 2, 3]), seed=study.seed)
    expression, cells, samples = truth.write(study.inputs)
    high = truth.pure > 1.2
    lists = {name: truth.pure.index[own & (high.sum(axis=1) == 1)] for name, own in high.items()}
    factors = {name: truth.baseline[genes].idxmax() for name, genes in lists.items()}
    silenced = truth.pure.index[high.iloc[:, 0]][::2]
    annotation = simulate_annotation(truth.pure.index, lists, factors=factors, silenced=silenced, seed=study.seed)
    files = annotation.write(study.inputs)
    atlas, labels = simulate_atlas(truth, measured=0.5, seed=study.seed).write(study.inputs)
    write_tsv(truth.cells.iloc[5::6], few := study.inputs / "five_counted.tsv")

    assigned, folder = study.run(assign, expression, cells, samples=samples)
    sets = {name: files[name] for name in ("ontology", "annotations", "gene_table")}
    enriched, _ = study.run(enrich, folder, **sets, expression=expression)
    network, _ = study.run(
        regulators, folder, promoters=files["promoters"], motifs=files["motifs"], expression=expression
    )
    estimated, _ = study.run(deconvolve, expression, atlas, labels=labels, counted=few, samples=samples)

    close = (estimated.composition - truth.true_shares).abs().to_numpy() < 0.05
    graded = grade_calls(assigned.genes, truth.pure)
    counts = (len(graded.query(rule)) for rule in ("marker", "marker & right", "called & ~right"))
    study.recoveries += [
        Recovery("Markers, in the right populations", *counts),
        Recovery.in_lists("Gene sets", annotation.truth, enriched.enrichment, "term"),
        Recovery.in_lists("Motifs", annotation.truth, network.motifs, "motif"),
        Recovery("Shares, estimated from an atlas to within 5 points", close.size, int(close.sum()), None),
    ]
