"""The files that `loci` builds its database from."""

from collections.abc import Sequence

import pandas as pd

from wherefrom.formats.fasta import is_fasta
from wherefrom.formats.files import PathLike, refuse_larger
from wherefrom.formats.genomic.prototypes import read_features, read_profiles, read_prototypes
from wherefrom.formats.genomic.regions import read_regions
from wherefrom.formats.genomic.repeats import read_repeats
from wherefrom.formats.tables.table import TableSource
from wherefrom.loci.queries import RepeatQuery, make_queries
from wherefrom.loci.routes import RepeatAnnotation

LARGEST_GENES_MB = 6_000


def read_repeat_annotation(sources: Sequence[TableSource]) -> RepeatAnnotation:
    rows, title = read_repeats(*sources)
    return RepeatAnnotation(rows, title, adjudicated="hits" not in title)


def read_queries(paths: Sequence[PathLike], features: PathLike | None) -> list[RepeatQuery]:
    sequences = [read_prototypes(path) for path in paths if is_fasta(path)]
    profiles = [read_profiles(path) for path in paths if not is_fasta(path)]
    tables = (pd.concat(frames) if frames else None for frames in (sequences, profiles))
    return make_queries(next(tables), next(tables), None if features is None else read_features(features))


def read_exons(path: PathLike) -> pd.DataFrame:
    refuse_larger(path, LARGEST_GENES_MB, "A file of genes", "Keep only its exon lines.")
    return read_regions(path, genes_only=True)
