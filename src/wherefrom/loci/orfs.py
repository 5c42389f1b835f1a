"""Whether the reading frames carried onto a copy are still open."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from wherefrom.core.sequences import UNKNOWN, Codes, Record, encode
from wherefrom.loci.copies import FEATURE_COLUMNS
from wherefrom.loci.queries import Feature, reverse_strand

END_TOLERANCE = 15  # bases at either end of a frame, where the alignment is least sure
LENGTH_TOLERANCE = 0.1
_PLACE_VALUES = np.array([25, 5, 1])
_STOPS = [int(encode(codon) @ _PLACE_VALUES) for codon in ("TAA", "TAG", "TGA")]
_START = int(encode("ATG") @ _PLACE_VALUES)


def check_frames(features: pd.DataFrame, genome: Iterable[Record]) -> pd.DataFrame:
    """The coding features, with the prototype's codons, the copy's longest run without a stop, and the verdict."""
    coding = features[np.array([feature.coding for feature in features["source"]], dtype=bool)].reset_index(drop=True)
    open_codons, intact = np.zeros(len(coding), dtype=np.int64), np.zeros(len(coding), dtype=bool)
    by_chrom, places = coding.groupby("chrom").indices, coding[["start", "end", "strand", "source"]].to_numpy()
    for record in genome if by_chrom else ():
        for row in by_chrom.get(record.name, ()):
            start, end, strand, feature = places[row]
            codes = encode(record.letters[start:end])
            open_codons[row], intact[row] = read_frame(
                reverse_strand(codes) if (strand == "-") != feature.reverse else codes, feature
            )
    codons = np.array([(feature.end - feature.start) // 3 for feature in coding["source"]], dtype=np.int64)
    frames = coding[FEATURE_COLUMNS].rename(columns={"feature": "orf"})
    return frames.assign(prototype_codons=codons, open_codons=open_codons, intact=intact)


def read_frame(codes: Codes, feature: Feature) -> tuple[int, bool]:
    """The longest run of codons without a stop or an unknown base, and whether one such run is the whole frame:
    from end to end, about as long as the prototype's, and with a start codon if the prototype has one."""
    longest, intact = 0, False
    right_length = abs(len(codes) / (feature.end - feature.start) - 1) <= LENGTH_TOLERANCE
    for frame in range(3):
        triplets = codes[frame:][: max(len(codes) - frame, 0) // 3 * 3].reshape(-1, 3)
        codons = triplets @ _PLACE_VALUES
        breaks = np.flatnonzero(np.isin(codons, _STOPS) | (triplets == UNKNOWN).any(axis=1))
        edges = np.concatenate([[-1], breaks, [len(codons)]])
        run = int(np.diff(edges).argmax())
        first, last = int(edges[run]) + 1, int(edges[run + 1])
        longest, slack = max(longest, last - first), END_TOLERANCE // 3
        starts = not feature.has_start_codon or _START in codons[first : slack + 1]
        intact |= right_length and starts and first <= slack and len(codons) - last <= slack + 1
    return longest, bool(intact)
