"""EM for the replicate mixture.

`data` is (means, squares, cells, cell_time, cell_replicates, cell_df), as in `Courses`.
`model` is (weights, centre, spread,
noise); its matrices are time points × clusters, so that the inner loops run over clusters. `tails` is the Student t
degrees of freedom.
"""

import math

import numpy as np

from wherefrom.core.jit import kernel, subroutine
from wherefrom.core.types import Floats, Integers

Data = tuple[Floats, Floats, Integers, Integers, Integers, Floats]
Model = tuple[Floats, Floats, Floats, Floats]

# A cluster this far below a gene's best in log-likelihood gets none of the gene.
NEGLIGIBLE = 10.0
# A share below this counts towards the likelihood, but is not worth adding to the totals.
SLIGHT = 1e-3
# Fields of the totals: genes, then precision-weighted genes, deviations, their squares and replicate squares.
GENES, WEIGHT, FIRST, SECOND, SQUARES = range(5)


@subroutine(fastmath=True)
def _cell_terms(data: Data, model: Model) -> tuple[Floats, Floats]:
    """Per cell and cluster: the precision of a mean, and the log of the density's normalising constant."""
    _, _, _, cell_time, cell_replicates, cell_df = data
    weights, _, spread, noise = model
    precision, constant = np.zeros((len(cell_time), len(weights))), np.zeros((len(cell_time), len(weights)))
    for cell in range(len(cell_time)):
        time, count = cell_time[cell], cell_replicates[cell]
        for k in range(len(weights) if count else 0):
            precision[cell, k] = 1 / (spread[time, k] + noise[time, k] / count)
            constant[cell, k] = -0.5 * (math.log(count / precision[cell, k]) + cell_df[cell] * math.log(noise[time, k]))
    return precision, constant


@kernel(fastmath=True)
def expect(data: Data, model: Model, tails: float, totals: Floats, shares: Floats) -> float:
    """The E step: fill `totals` (clusters × cells × 5) and return the log-likelihood.

    If `shares` has rows, it gets each gene's membership probabilities.
    """
    means, squares, cells, _, cell_replicates, cell_df = data
    weights, centre, _, noise = model
    times, clusters = centre.shape
    precision, constant = _cell_terms(data, model)
    noise_precision = 1 / noise
    distance, base, score = np.empty(clusters), np.empty(clusters), np.empty(clusters)
    near = np.empty(clusters, np.int64)
    totals[:] = 0
    likelihood, half, offset = 0.0, 0.0, 0.0
    for gene in range(len(means)):
        changed = gene == 0
        for time in range(times):
            changed |= cells[gene, time] != cells[gene - 1, time]
        if changed:
            count = 0.0
            for k in range(clusters):
                base[k] = math.log(weights[k])
            for time in range(times):
                count += min(cell_replicates[cells[gene, time]], 1) + cell_df[cells[gene, time]]
                for k in range(clusters):
                    base[k] += constant[cells[gene, time], k]
            half = (tails + count) / 2
            offset = math.lgamma(half) - math.lgamma(tails / 2) - count / 2 * math.log(tails * math.pi)

        distance[:] = 0
        for time in range(times):
            mean, square, cell = means[gene, time], squares[gene, time], cells[gene, time]
            for k in range(clusters):
                distance[k] += (mean - centre[time, k]) ** 2 * precision[cell, k] + square * noise_precision[time, k]

        # log(x) >= 2(x - 1)/(x + 1) for x >= 1 bounds every score from above, which spares most logarithms.
        least = distance[0]
        for k in range(clusters):
            least = min(least, distance[k])
        for k in range(clusters):
            score[k] = base[k] - 2 * half * (distance[k] - least) / (2 * tails + distance[k] + least)
        lead = np.argmax(score)
        best = base[lead] - half * math.log((tails + distance[lead]) / (tails + least))
        score[lead], found = best, 0
        for k in range(clusters):
            if score[k] > best - NEGLIGIBLE:
                if k != lead:
                    score[k] = base[k] - half * math.log((tails + distance[k]) / (tails + least))
                best = max(best, score[k])
                near[found] = k
                found += 1
        total = 0.0
        for at in range(found):
            k = near[at]
            score[k] = math.exp(score[k] - best)
            total += score[k]
        likelihood += offset + best + math.log(total) - half * math.log1p(least / tails)

        for at in range(found):
            k = near[at]
            share = score[k] / total
            weight = share * 2 * half / (tails + distance[k])
            if len(shares):
                shares[gene, k] = share
            for time in range(times if share > SLIGHT else 0):
                cell, deviation = cells[gene, time], means[gene, time] - centre[time, k]
                totals[k, cell, GENES] += share
                totals[k, cell, WEIGHT] += weight
                totals[k, cell, FIRST] += weight * deviation
                totals[k, cell, SECOND] += weight * deviation**2
                totals[k, cell, SQUARES] += weight * squares[gene, time]
    return likelihood


@subroutine
def _recentre(data: Data, model: Model, totals: Floats) -> None:
    """Update the weights and centres, and restate the totals about the new centres."""
    means, _, _, cell_time, cell_replicates, _ = data
    weights, centre, spread, noise = model
    times, clusters = centre.shape
    for k in range(clusters):
        shift, mass = np.zeros(times), np.full(times, 1e-300)
        genes, weight = 1e-9, 1e-9
        for cell in range(len(cell_time)):
            time, count = cell_time[cell], cell_replicates[cell]
            genes += totals[k, cell, GENES]
            weight += totals[k, cell, WEIGHT]
            if count:
                precision = 1 / (spread[time, k] + noise[time, k] / count)
                shift[time] += precision * totals[k, cell, FIRST]
                mass[time] += precision * totals[k, cell, WEIGHT]
        weights[k] = genes / times / len(means)
        for time in range(times):
            shift[time] /= mass[time]
            centre[time, k] += shift[time]
        for cell in range(len(cell_time)):
            row, step = totals[k, cell], shift[cell_time[cell]]
            # Dividing by the mean weight (Kent, Tyler and Vardi 1994) has the same fixed point and gets there sooner.
            row[SECOND] = max(row[SECOND] - 2 * step * row[FIRST] + step**2 * row[WEIGHT], 0.0) * genes / weight
            row[SQUARES] *= genes / weight


@subroutine
def _update_variances(data: Data, model: Model, totals: Floats, floor: float) -> None:
    """Split each scatter into spread and noise. Every cluster holds one more, average, gene, so none can collapse."""
    means, _, _, cell_time, cell_replicates, cell_df = data
    _, _, spread, noise = model
    times, clusters = spread.shape
    average = np.zeros(totals.shape[1:])
    for k in range(clusters):
        for cell in range(len(cell_time)):
            for field in (GENES, SECOND, SQUARES):
                average[cell, field] += totals[k, cell, field] / len(means)
    for k in range(clusters):
        squares, df, genes, scatter, mass, variance, inverse_count = np.zeros((7, times))
        for cell in range(len(cell_time)):
            time, count = cell_time[cell], cell_replicates[cell]
            if count:
                size = totals[k, cell, GENES] + average[cell, GENES]
                second = totals[k, cell, SECOND] + average[cell, SECOND]
                squares[time] += totals[k, cell, SQUARES] + average[cell, SQUARES]
                df[time] += size * cell_df[cell]
                genes[time] += size
                scatter[time] += second * count
                information = (spread[time, k] + noise[time, k] / count) ** -2
                mass[time] += information * size
                variance[time] += information * second
                inverse_count[time] += information * size / count
        # A time point without replicates borrows the noise of the cluster's others.
        borrowed = squares.sum() / df.sum() if df.sum() > 0 else 0.0
        for time in range(times):
            if genes[time] > 0:
                replicate = squares[time] / df[time] if df[time] > 0 else borrowed
                excess = (variance[time] - replicate * inverse_count[time]) / mass[time]
                if excess < 0:
                    replicate = (squares[time] + scatter[time]) / (df[time] + genes[time])
                spread[time, k], noise[time, k] = max(excess, 0.0), max(replicate, floor)


@kernel
def improve(data: Data, model: Model, tails: float, floor: float, rounds: int, tolerance: float) -> float:
    """Run EM in place until a round gains less than `tolerance` per gene; return the final log-likelihood."""
    totals = np.empty((len(model[0]), len(data[3]), 5))
    no_shares = np.empty((0, 0))
    likelihood = -np.inf
    for done in range(rounds + 1):
        previous, likelihood = likelihood, expect(data, model, tails, totals, no_shares)
        if done == rounds or abs(likelihood - previous) < tolerance * len(data[0]):
            break
        _recentre(data, model, totals)
        _update_variances(data, model, totals, floor)
    return likelihood
