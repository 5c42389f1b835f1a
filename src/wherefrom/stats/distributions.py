"""The F distribution, of which t² and chi-square are special cases. Loading SciPy's takes longer than most tests do.

Degrees of freedom may be fractional or infinite. A tail is good to about ten digits. The private functions take
numbers and arrays alike, and are far quicker when the degrees of freedom are numbers.
"""

import math
from typing import Any

import numpy as np

from wherefrom.core.threads import blocks
from wherefrom.core.types import Floats

Numbers = Floats | float
_INFINITE_DF, _WIDEST_LOG = 1e15, 650.0
_VALUES_AT_ONCE, _MOST_TERMS, _MOST_STEPS = 1 << 14, 10_000, 200
_SHIFT = 12  # Asymptotic series have full precision at x plus this, and a recurrence leads back to x.
_BERNOULLI = [1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730]
_DIGAMMA = [number / (2 * n) for n, number in enumerate(_BERNOULLI, 1)]
_STIRLING = [number / (2 * n - 1) for n, number in enumerate(_DIGAMMA, 1)]


def f_tail(ratios: Floats, df: Numbers, other_df: Numbers) -> Floats:
    """The chance of exceeding each ratio. The lower tail is that of 1 / ratio, with the degrees of freedom swapped."""
    ratios = ratios.clip(math.exp(-_WIDEST_LOG), math.exp(_WIDEST_LOG))
    upper, lower = (np.broadcast_to(_half(given), ratios.shape) for given in (df, other_df))
    usual_halves = float(upper.max(initial=0)), float(lower.max(initial=0))
    usual, tails = (upper == usual_halves[0]) & (lower == usual_halves[1]), np.empty(len(ratios))
    for chosen, is_usual in ((np.flatnonzero(usual), True), (np.flatnonzero(~usual), False)):
        for rows in (chosen[part] for part in blocks(len(chosen), _VALUES_AT_ONCE)):
            halves = usual_halves if is_usual else (upper[rows], lower[rows])
            tails[rows] = np.exp(_log_tail(ratios[rows], *halves))
    return tails


def f_quantile(tail: Numbers, df: Numbers, other_df: Numbers, *, guess: Numbers = 1.0) -> Any:
    """The ratio that is exceeded with chance `tail`. Near 1 that has few digits: ask for the lower tail instead."""
    wanted, upper, lower = np.log(tail), _half(df), _half(other_df)
    logs = np.log(guess) + 0 * (wanted + upper + lower)
    # The log tail is concave in the log ratio, so Newton's method cannot go astray.
    for _ in range(_MOST_STEPS):
        log_tail = _log_tail(np.exp(logs), upper, lower)
        step, reach = (log_tail - wanted) * np.exp(log_tail - _log_density(np.exp(logs), upper, lower)), abs(logs) + 1
        last, logs = logs, _within(logs + _within(step, reach), _WIDEST_LOG)
        if not ((abs(logs - last) > 1e-7) & (abs(log_tail - wanted) > 1e-7)).any():
            break
    return np.exp(logs)


def log_f_density(logs: Floats, df: float, other_df: float) -> Floats:
    """The density of log F."""
    return np.asarray(np.exp(_log_density(np.exp(logs), _half(df), _half(other_df))))


def digamma(x: Numbers) -> Any:
    far = x + _SHIFT
    return np.log(far) - 1 / (2 * far) - _series(far, _DIGAMMA) - sum(1 / (x + step) for step in range(_SHIFT))


def trigamma(x: Numbers) -> Any:
    far = x + _SHIFT
    return (1 + 1 / (2 * far) + _series(far, _BERNOULLI)) / far + sum(1 / (x + step) ** 2 for step in range(_SHIFT))


def _half(df: Numbers) -> Any:
    return np.minimum(df, _INFINITE_DF) / 2


def _within(values: Any, limit: Any) -> Any:
    return np.minimum(np.maximum(values, -limit), limit)


def _log_tail(ratio: Any, upper: Any, lower: Any) -> Any:
    """`upper` and `lower` are half the degrees of freedom of the numerator and of the denominator."""
    far = ratio > lower * (upper + 3) / (upper * (lower + 3))
    if far.all():
        return _log_far_tail(ratio, upper, lower)
    if not far.any():
        return np.log1p(-np.exp(_log_far_tail(1 / ratio, lower, upper)))
    logs = np.empty(len(far))
    for side in (far, ~far):
        logs[side] = _log_tail(*(values[side] if np.ndim(values) else values for values in (ratio, upper, lower)))
    return logs


def _log_far_tail(ratio: Any, b: Any, a: Any) -> Any:
    """The incomplete beta function Iₓ(a, b), by the continued fraction of DiDonato and Morris (1992)."""
    x, y = a / (a + b * ratio), b * ratio / (a + b * ratio)
    gap, x_squared, one_and_y = a * y - b * x + 1, x * x, 1 + y
    # The fraction is a sum of steps, each a multiple of the last (Steed's method).
    fraction, share, step = a / (a + 1) * gap, 0.0, 0.0
    for m in range(1, _MOST_TERMS):
        odd = a + (2 * m - 1)
        slope, weight = m * (b - m) / odd, (a + m) / (odd + 2)
        numerator = slope * (a + (m - 1)) * (a + b + (m - 1)) / odd * x_squared
        denominator = m + slope * x + weight * (gap + m * one_and_y)
        carried = numerator * share
        share = 1 / (denominator + carried)
        step = numerator * share if m == 1 else -carried * share * step
        fraction += step
        if m % 4 == 0 and not (abs(step) > 1e-14 * abs(fraction)).any():
            break
    return _log_density(ratio, b, a) - np.log(fraction)


def _log_density(ratio: Any, upper: Any, lower: Any) -> Any:
    """Written around its peak at a ratio of 1, so that large degrees of freedom cancel nothing."""
    both = upper + lower
    peak = np.log(upper * lower / (2 * math.pi * both)) / 2 + _stirling(both) - _stirling(upper) - _stirling(lower)
    return peak - lower * _log_blend(lower, upper, ratio) - upper * _log_blend(upper, lower, 1 / ratio)


def _log_blend(weight: Any, ratio_weight: Any, ratio: Any) -> Any:
    """The log of a weighted mean of 1 and `ratio`, exact even when that is near 1 or near 0."""
    change = ratio_weight * (ratio - 1)
    smaller = np.minimum(weight + ratio_weight, weight + ratio_weight * ratio)
    return np.copysign(np.log1p(abs(change) / smaller), change)


def _stirling(x: Any) -> Any:
    """What Stirling's formula leaves out of log Γ(x)."""
    far, product = x + _SHIFT, math.prod(1 + step / x for step in range(1, _SHIFT))
    return _series(far, _STIRLING) * far + (far - 0.5) * np.log1p(_SHIFT / x) - _SHIFT - np.log(product)


def _series(x: Any, coefficients: list[float]) -> Any:
    """In 1/x², 1/x⁴ and so on."""
    total, square = 0.0, x * x
    for coefficient in reversed(coefficients):
        total = (total + coefficient) / square
    return total
