"""Limited-memory BFGS. SciPy's spends as long on bounds and bookkeeping as these losses take to evaluate."""

from collections import deque
from collections.abc import Callable, Sequence

from wherefrom.core.types import Floats

MEMORY, MOST_STEPS, MOST_HALVINGS = 10, 200, 30
# It has converged when the last MEMORY steps together gain less than this share of the loss.
TOLERANCE = 1e-4
_SUFFICIENT_DECREASE = 1e-4

Step = tuple[Floats, Floats, float]  # the move, the change of gradient, and their product


def minimise(function: Callable[[Floats], tuple[float, Floats]], point: Floats) -> Floats:
    """Descend from `point`. `function` gives a positive loss and its gradient."""
    loss, gradient = function(point)
    steps: deque[Step] = deque(maxlen=MEMORY)
    losses = deque([loss], maxlen=MEMORY + 1)
    for _ in range(MOST_STEPS):
        move = _newton_step(gradient, steps)
        for _ in range(MOST_HALVINGS):
            loss, following = function(point + move)
            if loss < losses[-1] + _SUFFICIENT_DECREASE * (gradient @ move):
                break
            move /= 2
        else:
            break  # rounding hides any further gain
        change = following - gradient
        if (curvature := float(move @ change)) > 0:
            steps.append((move, change, curvature))
        point, gradient = point + move, following
        losses.append(loss)
        if len(losses) > MEMORY and losses[0] - loss < TOLERANCE * loss:
            break
    return point


def _newton_step(gradient: Floats, steps: Sequence[Step]) -> Floats:
    """Nocedal's two-loop recursion. With no history, a step of length at most 1 downhill."""
    if not steps:
        return -gradient / max(float(gradient @ gradient) ** 0.5, 1)
    direction, shares = -gradient, []
    for move, change, curvature in reversed(steps):
        shares.append(move @ direction / curvature)
        direction -= shares[-1] * change
    _, change, curvature = steps[-1]
    direction *= curvature / (change @ change)
    for move, change, curvature in steps:
        direction += (shares.pop() - change @ direction / curvature) * move
    return direction
