"""The demo's retrovirus families: which locus."""

from wherefrom.api.compare import compare
from wherefrom.api.demo.study import DemoStudy, Recovery
from wherefrom.api.design import design
from wherefrom.api.loci import loci
from wherefrom.api.models import load_model
from wherefrom.api.primers import primers
from wherefrom.api.summarize import summarize
from wherefrom.simulate.hybridisation import simulate_hybridisation
from wherefrom.simulate.repeats import simulate_repeats


def repeats(study: DemoStudy) -> None:
    study.title = "Which locus: copies of three retrovirus families (after Becker et al. 2017)"
    truth = simulate_repeats(seed=study.seed)
    files = truth.write(study.inputs)

    _, database = study.run(loci, files["genome.fa.out"], families=files["families.tsv"])
    array, designed = study.run(design, database, files["genome.fa"])
    measurable = array.loci[array.loci["locus"].isin(array.probes["locus"])]
    chosen = measurable.groupby("family").sample(3, random_state=study.seed)["locus"].tolist()
    expressed = {"healthy": chosen[::3], "tumour": chosen}
    scans = simulate_hybridisation(
        array.tables()["order"], array.loci, truth.genome, load_model(), expressed, seed=study.seed
    )
    cels, samples = scans.write(study.inputs)
    _, summarised = study.run(summarize, cels, layout=designed)
    compared, _ = study.run(compare, summarised, samples, contrast=("group", "tumour", "healthy"), annotation=designed)
    called = compared.loci.reset_index().query("called")["locus"]
    study.recoveries.append(
        Recovery.of("Loci switched on, among silent paralogs", set(chosen) - set(chosen[::3]), called)
    )
    if len(called):
        assays, _ = study.run(primers, database, files["genome.fa"], locus=called.tolist())
        study.recoveries.append(Recovery.of("Called loci with specific qPCR primers", called, assays.primers["locus"]))
