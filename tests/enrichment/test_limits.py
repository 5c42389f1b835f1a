import pytest

import wherefrom
from wherefrom import InputError


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("formats.genes.go.LARGEST_OBO_MB", "An ontology may hold"),
        ("enrichment.sets.ontology.MOST_ANCESTORS", "too deep"),
        ("enrichment.sets.ontology.MOST_PAIRS", "shallower"),
        ("formats.genes.go.LARGEST_GAF_MB", "one species"),
        ("formats.genes.gmt.LARGEST_GMT_MB", "A GMT file may hold"),
        ("formats.genes.gene_lists.MOST_LISTS", "makes 3 lists"),
        ("enrichment.calls.MOST_TESTS", "fewer lists"),
        ("formats.genes.motifs.LARGEST_JASPAR_MB", "motifs may hold"),
        ("formats.genes.motifs.LARGEST_PROMOTERS_MB", "not a genome"),
        ("enrichment.regulators.promoters.MOST_BUILT_RANKS", "fewer motifs"),
    ],
)
def test_input_past_a_limit_is_refused(study, monkeypatch, limit, message):
    monkeypatch.setattr(f"wherefrom.{limit}", 0)
    scans = "motifs" in limit or "regulator" in limit
    command, inputs = (
        (wherefrom.regulators, study.scan) if scans else (wherefrom.enrich, study.go | {"sets": study.sets})
    )
    with pytest.raises(InputError, match=message):
        command(study.lists, **inputs)
