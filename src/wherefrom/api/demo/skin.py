"""The demo's hair cycle: which cycle."""

import numpy as np

from wherefrom.api.cluster import cluster
from wherefrom.api.cycle import cycle
from wherefrom.api.demo.study import DemoStudy, Recovery
from wherefrom.api.enrich import enrich
from wherefrom.api.summarize import summarize
from wherefrom.core.tsv import write_tsv
from wherefrom.simulate.annotation import simulate_annotation
from wherefrom.simulate.arrays import simulate_arrays
from wherefrom.simulate.skin import simulate_skin


def skin(study: DemoStudy) -> None:
    study.title = "Which cycle: skin through the hair cycle (after Lin et al. 2004)"
    truth = simulate_skin(genes=3000, seed=study.seed)
    cels, layout = simulate_arrays(np.exp2(truth.expression), seed=study.seed).write(study.inputs)
    write_tsv(truth.samples, samples := study.inputs / "samples.tsv")
    cyclic = truth.truth[truth.truth["cyclic"]]
    annotation = simulate_annotation(truth.truth.index, cyclic.groupby("pattern").groups, seed=study.seed)
    files = annotation.write(study.inputs)

    _, summarised = study.run(summarize, cels, layout=layout)
    cycling, tested = study.run(cycle, summarised, samples)
    _, clustered = study.run(cluster, summarised, samples, genes=tested)
    enriched, _ = study.run(enrich, clustered, ontology=files["ontology"], annotations=files["annotations"])
    study.recoveries += [
        Recovery.of("Cycle genes", cyclic.index, cycling.genes.index[cycling.genes["called"]]),
        Recovery.in_lists("Gene sets", annotation.truth, enriched.enrichment, "term"),
    ]
