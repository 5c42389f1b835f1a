"""What a file's name, title or GEO description says of its values, where the values leave the scale open."""

import math
import re
from dataclasses import replace

import numpy as np

from wherefrom.core.errors import InputError
from wherefrom.core.expression import infer_scale, sums_to_a_million
from wherefrom.core.run import note
from wherefrom.formats.tables.matrices import Matrix

# LN alone is a lymph node, and log10 of p is no expression.
_LOGS = {
    math.e: r"natural.log|log1p|(?<![a-z])(log.?e(?![a-z])|ln.?(\(|tpm|cpm|[fr]pkm|counts? ?\+|transform|ratio))",
    10: r"log.?10(?!\d|\W*(p|q|fdr)\b)|log.base.10",
    2: r"log.?2(?!\d|\W*(fold|fc))|log.base.2",
}
_COUNTS, _PER_MILLION = r"(?<!ac)count|scaledtpm", r"(?<![a-z])(tpm|cpm|[fr]pkm)|million"
_LARGEST_LOG = 30


def with_stated_scale(matrix: Matrix, file_name: str) -> Matrix:
    """For a matrix whose format does not fix its scale, when the user has not either."""
    values, name = matrix.values.to_numpy(), file_name.lower()
    if np.isnan(values).all():
        return matrix
    if (largest := np.nanmax(values)) > _LARGEST_LOG:
        # Estimated and length-scaled counts are fractions, and TPM may be rounded.
        counts, per_million = re.search(_COUNTS, name), re.search(_PER_MILLION, name)
        if per_million and not counts:
            return replace(matrix, scale="linear")
        raw = counts and not per_million and not re.search("(?<!un)norm", name) and np.nanmin(values) >= 0
        return replace(matrix, scale="counts") if raw and not sums_to_a_million(values) else matrix
    possible = [base for base in _LOGS if largest * math.log2(base) <= _LARGEST_LOG]
    bases = [base for base in possible if re.search(_LOGS[base], f"{name}\n{matrix.description.lower()}")]
    # Logs of a whole table of TPM or CPM give their base away.
    bases = bases or [base for base in possible if np.allclose(np.nansum(base ** values[:, :5] - 1, 0), 1e6, 1e-3)]
    if len(bases) > 1:
        named = " and ".join(f"{base:.3g}" for base in bases)
        raise InputError(
            f"{matrix.source} speaks of logarithms to the bases {named}. If its values are log2, give --scale log2; "
            "otherwise convert them to log2."
        )
    if not bases or np.array_equal(values, np.rint(values), equal_nan=True):
        return matrix
    if bases == [2]:
        return matrix if infer_scale(values) else replace(matrix, scale="log2")
    note(f"Converted {matrix.source} to log2 from logarithms to base {bases[0]:.3g} (--scale log2 prevents this).")
    return replace(matrix, values=matrix.values * math.log2(bases[0]), scale="log2")
