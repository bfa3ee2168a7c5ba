"""Mehrotra's primal-dual interior-point method, on a problem in pieces.

Each step solves one linear system in the plane's coefficients and offsets. So its work is linear in
the rows, and it does not depend on the columns' units. A piece's *slope* is ``cost + Ay``.
"""

import numpy as np

from npsvm.runtime.arrays import Array
from npsvm.runtime.compiled import jit
from npsvm.solver.cholesky import append, backward, forward
from npsvm.solver.pieces import Matrix, add_transposed, add_weighted_products, multiply

RIDGE = 1e-14  # of the diagonal; it only damps the steps in directions that rounding hides
PANEL = 16  # rows that are factorised together, so that one pass over the factor serves them all
REACH = 0.998  # of the way to the nearest bound, that a step may go

# The rows of the state, each with an entry for every piece: its distances from its two bounds,
# those bounds' multipliers, its weight in the last Newton system, and where it was heading then.
VALUE, ROOM, LOWER_PRICE, UPPER_PRICE, WEIGHT, HEADING = range(6)


@jit(allocates=True)
def factorise(A: Matrix, weight: Array, n_quadratic: int, R: Array) -> None:
    """Fill R with the upper Cholesky factor of Aᵀ·diag(weight)·A, plus 1 for w and u.

    The matrix is built below the diagonal, where each row is the next column to append.
    """
    for j in range(len(R)):
        for h in range(j + 1):
            R[j, h] = 1.0 if h == j and j < n_quadratic else 0.0
    add_weighted_products(A, weight, R)
    ridge = np.empty(len(R))
    for j in range(len(R)):
        ridge[j] = RIDGE * R[j, j] if R[j, j] > 0.0 else 1e300
        R[j, j] += ridge[j]
    for j in range(0, len(R), PANEL):
        append(R, j, R[j : j + PANEL], ridge[j:])


@jit
def newton_step(A: Matrix, R: Array, weight: Array, pull: Array, y: Array, x: Array) -> None:
    """Overwrite y and x with the steps that remove the residual ``y − Aᵀx`` and each ``pull``."""
    for k in range(len(x)):
        x[k] = weight[k] * pull[k] - x[k]
    add_transposed(A, x, y)
    forward(R, len(y), y[np.newaxis])
    backward(R, len(y), y, y)
    multiply(A, y, x)
    for k in range(len(x)):
        x[k] = -weight[k] * (x[k] + pull[k])


@jit(allocates=True)
def advance(
    A: Matrix,
    cost: Array,
    totals: Array,
    n_features: int,
    n_quadratic: int,
    column_sizes: Array,
    state: Array,
    y: Array,
    accuracy: float,
    floor: float,
    steps: int,
) -> tuple[int, float]:
    """Take at most ``steps`` steps toward ``accuracy``; return how many, and the accuracy reached.

    That is the sum of the distances times their prices, as a share of the objective. Where the
    objective itself goes to zero, it is the square of what is left of w and u in their columns.
    It also stops once ‖w‖² seems to be below ``floor`` for good.
    """
    n = len(cost)
    x = state[VALUE]
    room = state[ROOM]
    low = state[LOWER_PRICE]
    high = state[UPPER_PRICE]
    weight = state[WEIGHT]
    heading = state[HEADING]
    slope = np.empty(n)
    pull = np.empty(n)
    per_x = np.empty(n)
    per_room = np.empty(n)
    x_step = np.empty(n)
    low_change = np.empty(n)  # each price's step, as a share of the price
    high_change = np.empty(n)
    y_step = np.empty(len(y))
    R = np.empty((len(y), len(y)))
    reached = np.inf
    for taken in range(1, steps + 1):
        multiply(A, y, slope)
        products = 0.0
        for k in range(n):
            per_x[k] = 1.0 / x[k]
            per_room[k] = 1.0 / room[k]
            products += x[k] * low[k] + room[k] * high[k]
        for k in range(n):
            weight[k] = 1.0 / (low[k] * per_x[k] + high[k] * per_room[k])
        for k in range(n):
            slope[k] += cost[k]
            low_change[k] = high_change[k] = 0.0
        factorise(A, weight, n_quadratic, R)

        # The predictor aims at products of zero. The corrector aims at a share of the present ones
        # that depends on how far the predictor got, and allows for its second-order term.
        x_length = y_length = 0.0
        for corrector in range(2):
            for j in range(len(y)):
                y_step[j] = y[j] if j < n_quadratic else totals[j]
            for k in range(n):
                pull[k] = slope[k] - low[k] * low_change[k] + high[k] * high_change[k]
                x_step[k] = x[k]
            newton_step(A, R, weight, pull, y_step, x_step)
            x_rate = y_rate = 0.0
            for k in range(n):
                fall = -x_step[k] * per_x[k]
                rise = x_step[k] * per_room[k]
                low_change[k] += fall - 1.0
                high_change[k] += rise - 1.0
                x_rate = max(x_rate, max(fall, rise))
                y_rate = max(y_rate, max(-low_change[k], -high_change[k]))
            x_length = REACH / max(REACH, x_rate)
            y_length = REACH / max(REACH, y_rate)
            if corrector:
                break
            after = 0.0
            for k in range(n):
                after += (x[k] + x_length * x_step[k]) * low[k] * (1 + y_length * low_change[k])
                after += (
                    (room[k] - x_length * x_step[k]) * high[k] * (1 + y_length * high_change[k])
                )
                heading[k] = x_step[k] * (per_x[k] if x_step[k] < 0.0 else per_room[k])
            share = after / products
            target = share * share * share * products / (2 * n)
            for k in range(n):
                low_change[k] = (target / low[k] - x_step[k] * low_change[k]) * per_x[k]
            for k in range(n):
                high_change[k] = (target / high[k] + x_step[k] * high_change[k]) * per_room[k]

        products = linear_term = 0.0
        for k in range(n):
            x[k] += x_length * x_step[k]
            room[k] -= x_length * x_step[k]
            linear_term += cost[k] * x[k]
        for k in range(n):
            low[k] += y_length * low[k] * low_change[k]
            high[k] += y_length * high[k] * high_change[k]
            products += x[k] * low[k] + room[k] * high[k]
        squared_norm = both_norms = left = 0.0
        for j in range(len(y)):
            y[j] += y_length * y_step[j]
            if j < n_quadratic:
                both_norms += y[j] * y[j]
                squared_norm += y[j] * y[j] if j < n_features else 0.0
                left = max(left, abs(y[j]) / (column_sizes[j] + 1e-300))
        reached = products / max(both_norms, abs(linear_term))
        excess = products  # over the optimum, roughly
        if linear_term == 0.0 and x_length > 0.5 and len(y) > n_quadratic:
            reached = min(reached, left * left / (totals[n_quadratic] ** 2 + 1e-300))
            excess = min(excess, both_norms / 10)
        if reached <= accuracy or squared_norm + 10 * excess < floor:
            return taken, reached
    return steps, reached
