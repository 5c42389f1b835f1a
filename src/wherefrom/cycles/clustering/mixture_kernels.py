"""The two steps of EM for the replicate mixture. They allocate nothing, which halves the time to compile them.

`means`, `squares` and `cells` are genes × time points, as in `Courses`. `times`, `replicates` and `df` go by cell.
`centre`, `spread` and `noise` are time points × clusters and `precision` is cells × clusters, so that the inner loops
run over clusters. `totals` is clusters × cells × fields. `tails` is the Student t degrees of freedom.
"""

import math

from wherefrom.core.jit import kernel
from wherefrom.core.types import Floats, Integers

# A cluster this far below a gene's best in log-likelihood gets none of the gene.
NEGLIGIBLE = 10.0
# A share below this counts towards the likelihood, but is not worth adding to the totals.
SLIGHT = 1e-3
# Fields of the totals: genes, then precision-weighted genes, deviations, their squares and replicate squares.
FIELDS = GENES, WEIGHT, FIRST, SECOND, SQUARES = range(5)


@kernel(fastmath=True, _nrt=False)
def expect(
    means: Floats, squares: Floats, cells: Integers, times: Integers, replicates: Integers, df: Floats,
    weights: Floats, centre: Floats, spread: Floats, noise: Floats, tails: float,
    precision: Floats, totals: Floats, shares: Floats,
    space: tuple[Floats, Floats, Floats, Floats, Floats, Integers],
) -> float:  # fmt: skip
    """Fill `precision` (of a mean), add to `totals`, and return the log-likelihood.

    If `shares` has rows, it gets each gene's membership probabilities. `space` is working memory.
    """
    constant, noise_precision, base, distance, score, near = space
    points, clusters = centre.shape
    for cell in range(len(times)):
        time, count = times[cell], replicates[cell]
        for k in range(clusters if count else 0):
            variance = spread[time, k] + noise[time, k] / count
            precision[cell, k], noise_precision[cell, k] = 1 / variance, 1 / noise[time, k]
            constant[cell, k] = -0.5 * (math.log(count * variance) + df[cell] * math.log(noise[time, k]))

    likelihood = half = offset = 0.0
    for gene in range(len(means)):
        changed, dimensions = gene == 0, 0.0
        for time in range(points):
            changed |= cells[gene, time] != cells[gene - 1, time]
        if changed:
            for time in range(points):
                dimensions += (replicates[cells[gene, time]] > 0) + df[cells[gene, time]]
            half = (tails + dimensions) / 2
            offset = math.lgamma(half) - math.lgamma(tails / 2) - dimensions / 2 * math.log(tails * math.pi)
            for k in range(clusters):
                base[k] = math.log(weights[k])
                for time in range(points):
                    base[k] += constant[cells[gene, time], k]

        for k in range(clusters):
            distance[k] = 0.0
        for time in range(points):
            mean, square, cell = means[gene, time], squares[gene, time], cells[gene, time]
            for k in range(clusters):
                deviation = mean - centre[time, k]
                distance[k] += deviation * deviation * precision[cell, k] + square * noise_precision[cell, k]

        least = distance[0]
        for k in range(clusters):
            least = min(least, distance[k])
        # 2x / (2 + x) <= log(1 + x) <= x bounds each score from above and the best from below, sparing most logarithms.
        best, scale = -1e300, 1 / (tails + least)
        for k in range(clusters):
            excess = (distance[k] - least) * scale
            score[k], lowest = base[k] - 2 * half * excess / (2 + excess), base[k] - half * excess
            best = max(best, lowest)
        found = 0
        for k in range(clusters):
            if score[k] > best - NEGLIGIBLE:
                if distance[k] > least:
                    score[k] = base[k] - half * math.log((tails + distance[k]) * scale)
                best = max(best, score[k])
                near[found] = k
                found += 1
        total = 0.0
        for at in range(found):
            score[near[at]] = math.exp(score[near[at]] - best)
            total += score[near[at]]
        likelihood += offset + best + math.log(total) + half * math.log(tails * scale)

        for at in range(found):
            k = near[at]
            share = score[k] / total
            weight = share * 2 * half / (tails + distance[k])
            if len(shares):
                shares[gene, k] = share
            for time in range(points if share > SLIGHT else 0):
                cell, deviation = cells[gene, time], means[gene, time] - centre[time, k]
                totals[k, cell, GENES] += share
                totals[k, cell, WEIGHT] += weight
                totals[k, cell, FIRST] += weight * deviation
                totals[k, cell, SECOND] += weight * deviation * deviation
                totals[k, cell, SQUARES] += weight * squares[gene, time]
    return likelihood


@kernel(_nrt=False)
def recentre(starts: Integers, precision: Floats, totals: Floats, sizes: Floats, centre: Floats) -> None:
    """Update the clusters' sizes and centres, and restate the totals about the new centres.

    `starts` holds each time point's first cell, and then the number of cells.
    """
    points, clusters = centre.shape
    for k in range(clusters):
        genes = weight = 1e-9
        for cell in range(starts[1]):
            genes += totals[k, cell, GENES]
            weight += totals[k, cell, WEIGHT]
        sizes[k] = genes
        for time in range(points):
            pull, mass = 0.0, 1e-300
            for cell in range(starts[time], starts[time + 1]):
                pull += precision[cell, k] * totals[k, cell, FIRST]
                mass += precision[cell, k] * totals[k, cell, WEIGHT]
            step = pull / mass
            centre[time, k] += step
            for cell in range(starts[time], starts[time + 1]):
                second = totals[k, cell, SECOND] + step * (step * totals[k, cell, WEIGHT] - 2 * totals[k, cell, FIRST])
                # Dividing by the mean weight (Kent, Tyler and Vardi 1994) reaches the same fixed point sooner.
                totals[k, cell, SECOND] = max(second, 0.0) * genes / weight
                totals[k, cell, SQUARES] *= genes / weight


@kernel(_nrt=False)
def split_scatter(
    starts: Integers, replicates: Integers, df: Floats, precision: Floats, totals: Floats,
    spread: Floats, noise: Floats, floor: float,
) -> None:  # fmt: skip
    """Update the variances, by dividing each scatter about a centre between spread and noise."""
    points, clusters = spread.shape
    for k in range(clusters):
        all_squares, all_df = 0.0, 1e-300
        for cell in range(len(df)):
            all_squares += totals[k, cell, SQUARES]
            all_df += totals[k, cell, GENES] * df[cell]
        for time in range(points):
            squares = noise_df = genes = scatter = mass = variance = inverse_count = 0.0
            for cell in range(starts[time], starts[time + 1]):
                count = replicates[cell]
                if count:
                    size, second = totals[k, cell, GENES], totals[k, cell, SECOND]
                    squares += totals[k, cell, SQUARES]
                    noise_df += size * df[cell]
                    genes += size
                    scatter += second * count
                    information = precision[cell, k] * precision[cell, k]
                    mass += information * size
                    variance += information * second
                    inverse_count += information * size / count
            if genes > 0:
                # A time point without replicates borrows the noise of the cluster's others.
                replicate = squares / noise_df if noise_df > 0 else all_squares / all_df
                excess = (variance - replicate * inverse_count) / mass
                if excess < 0:
                    excess, replicate = 0.0, (squares + scatter) / (noise_df + genes)
                spread[time, k], noise[time, k] = excess, max(replicate, floor)
