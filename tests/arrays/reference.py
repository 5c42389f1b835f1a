"""Slow, readable versions of the array kernels. A table is arrays × probes."""

import numpy as np
from scipy import stats


def median_polish(table):
    residuals, arrays, probes, previous = table.copy(), 0, 0, 0
    for _ in range(10):
        shift = np.median(residuals, axis=0)
        residuals, probes = residuals - shift, probes + shift
        shift = np.median(residuals, axis=1)
        residuals, arrays = residuals - shift[:, None], arrays + shift
        total = np.abs(residuals).sum()
        if total == 0 or abs(1 - previous / total) < 0.01:
            break
        previous = total
    return arrays + np.median(probes)


def huber_fit(table):
    """Array levels and their unscaled standard errors, from the full design matrix."""
    arrays, probes = table.shape
    summing_to_zero = np.vstack([np.eye(probes - 1), -np.ones(probes - 1)])
    design = np.hstack([np.repeat(np.eye(arrays), probes, axis=0), np.tile(summing_to_zero, (arrays, 1))])
    values = table.ravel()
    residuals = values - design @ np.linalg.lstsq(design, values)[0]
    for _ in range(20):
        weights = np.minimum(1, 1.345 * np.median(np.abs(residuals)) / 0.6745 / np.abs(residuals))
        covariance = np.linalg.inv(design.T * weights @ design)
        effects = covariance @ design.T @ (weights * values)
        previous, residuals = residuals, values - design @ effects
        if np.linalg.norm(residuals - previous) < 1e-4 * np.linalg.norm(previous):
            break
    return effects[:arrays], np.sqrt(np.diag(covariance)[:arrays])


def biweight(values):
    distance = values - np.median(values)
    u = distance / (5 * np.median(np.abs(distance)) + 1e-4)
    return np.average(values, weights=np.where(np.abs(u) < 1, (1 - u**2) ** 2, 0))


def mas5_signal(pm, mm):
    contrast = biweight(np.log2(pm / mm))
    if contrast <= 0.03:
        contrast = 0.03 / (1 + (0.03 - contrast) / 10)
    return 2 ** biweight(np.log2(pm - np.where(mm < pm, mm, pm / 2**contrast)))


def detection_p(pm, mm):
    scores = ((pm - mm) / (pm + mm) - 0.015)[(mm <= 46000) | (mm > 46000).all()]
    count, ties = len(scores), np.unique(np.abs(scores), return_counts=True)[1][:-1] - 1
    variance = count * (count + 1) * (2 * count + 1) / 24 - (ties**3 - ties).sum() / 48
    return stats.norm.sf(stats.rankdata(np.abs(scores))[scores > 0].sum(), count * (count + 1) / 4, variance**0.5)


def subtract_zones(image, used_rows):
    """For a chip whose probes fill its first rows."""
    (rows, columns), zones = image.shape, []
    for down, across in np.ndindex(4, 4):
        cells = image[:used_rows][down * rows // 4 : (down + 1) * rows // 4]
        cells = np.sort(cells[:, across * columns // 4 : (across + 1) * columns // 4], axis=None)
        if len(lowest := cells[: max(2, len(cells) // 50)]):
            centre = (across + 0.5) * columns / 4 - 0.5, (down + 0.5) * rows / 4 - 0.5
            zones.append([*centre, lowest.mean(), lowest.std(ddof=1)])
    centre_x, centre_y, levels, noise = np.transpose(zones)
    y, x = np.indices(image.shape)[..., None]
    weights = 1 / ((x - centre_x) ** 2 + (y - centre_y) ** 2 + 100)
    weights /= weights.sum(axis=2, keepdims=True)
    return np.maximum(np.maximum(image, 0.5) - weights @ levels, 0.5 * weights @ noise)


def li_wong(table, arrays, probes):
    """Expression when the outliers are known: the leading singular pair of the arrays and probes kept."""
    phi = np.abs(np.linalg.svd(table[np.ix_(arrays, probes)])[2][0]) * np.sqrt(len(probes))
    return table[:, probes] @ phi / len(probes)
