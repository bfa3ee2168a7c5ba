"""The problem with its quadratic terms replaced by their tangent: its multipliers and its gap.

That linear problem needs no solver. It fills each block in the order of the gradient, so its
multipliers are weighted quantiles. A row's *slope* is its gradient less its block's multiplier.
"""

from typing import NamedTuple

import numpy as np

from npsvm.runtime.arrays import Array
from npsvm.runtime.compiled import jit
from npsvm.solver.problem import QP, Constraints
from npsvm.solver.rounding import UNIT, add_exactly

_NEGATIVE_PART, _BOTH_PARTS, _POSITIVE_PART = -1.0, 0.0, 1.0


@jit
def _quantile(
    constraints: Constraints, block: int, gradient: Array, part: float, mass: float, work: Array
) -> tuple[float, float]:
    """The ends of the stretch of prices below which a block's box has a length of ``mass``.

    Each row has a length above zero and one below, and each has its price. The negative part alone
    fills from the highest price down, so its prices are negated. The search is quickselect's.
    """
    lower, upper, absolute_cost, spans, _, _ = constraints
    prices = work[0]
    lengths = work[1]
    sign = -1.0 if part == _NEGATIVE_PART else 1.0
    n = 0
    for i in range(spans[block, 0], spans[block, 1]):
        prices[n] = sign * (gradient[i] - absolute_cost[i])
        lengths[n] = -lower[i]
        n += (part != _POSITIVE_PART) & (lower[i] < 0.0)
        prices[n] = sign * (gradient[i] + absolute_cost[i])
        lengths[n] = upper[i]
        n += (part != _NEGATIVE_PART) & (upper[i] > 0.0)
    left = -np.inf
    right = np.inf
    slack = 1e-10 * abs(mass)
    passed = 0.0
    seed = 1
    while n:
        seed = (seed * 48271) % 2147483647
        pivot = prices[seed % n]
        up_to_pivot = passed
        for i in range(n):
            up_to_pivot += lengths[i] if prices[i] <= pivot else 0.0
        if up_to_pivot <= mass + slack:
            side = 1.0
            left = pivot
            passed = up_to_pivot
        else:
            side = -1.0
            right = pivot
        kept = 0
        for i in range(n):
            price = prices[i]
            prices[kept] = price
            lengths[kept] = lengths[i]
            kept += side * price > side * pivot
        n = kept
    return (left if passed >= mass - slack else right), right


@jit
def _choose(
    constraints: Constraints, gradient: Array, noise: Array, work: Array, multipliers: Array
) -> None:
    lower, _, _, spans, totals, budget = constraints
    for block in range(len(totals)):
        positive = np.inf
        negative = -np.inf
        if block == 0 and budget < np.inf:
            mass = totals[block] + budget
            positive = _quantile(constraints, block, gradient, _POSITIVE_PART, mass, work)[1]
            negative = -_quantile(constraints, block, gradient, _NEGATIVE_PART, budget, work)[1]
        if negative <= positive:  # the budget does not bind, so one multiplier serves both parts
            mass = totals[block]
            for i in range(spans[block, 0], spans[block, 1]):
                mass -= lower[i]
            left, right = _quantile(constraints, block, gradient, _BOTH_PARTS, mass, work)
            left = max(left, negative)
            right = min(right, positive)
            middle = right if left == -np.inf else left if right == np.inf else (left + right) / 2
            positive = negative = middle if abs(middle) < np.inf else 0.0
        elif negative - positive <= 2 * noise[spans[block, 0]]:
            positive = negative = (positive + negative) / 2
        multipliers[block, 0] = positive
        multipliers[block, 1] = negative


def best_multipliers(qp: QP, gradient: Array, noise: Array) -> Array:
    """The multipliers of each block's positive and negative part that give the least gap.

    Where a stretch of values is equally good, the two are taken as close together as they can be,
    and as equal if only ``noise`` parts them. A stretch that remains gives its midpoint, or its
    only finite end.
    """
    multipliers = np.zeros((2, 2))
    _choose(qp.constraints, gradient, noise, np.empty((2, 2 * len(gradient))), multipliers)
    return multipliers


class LinearGap(NamedTuple):
    """What the linear problem can gain over a point: each row's room times its slope, summed.

    Attributes
    ----------
    bound : float
        The most that it can be, whatever the gradient's error within the given bounds.
    forgiven : float
        Its value once each row's linear cost is moved, by at most ``shift``, in the point's favour.
    shift : float
        The largest such move: the row's noise, as far as it was needed, and its error bound.
    infeasibility : float
        A bound on the 1-norm distance to a point that meets the sums and the budget exactly.
    steepest : float
        A bound on what the gap can grow for each unit of that distance.
    """

    bound: float
    forgiven: float
    shift: float
    infeasibility: float
    steepest: float


@jit(reorder=False)
def _row_gap(c: float, lower: float, upper: float, above: float, below: float) -> float:
    """What one row can gain, given its slopes above and below zero. No term is negative."""
    positive = max(c, 0.0)
    negative = min(c, 0.0)
    gain_above = max(positive * above, (positive - upper) * above)
    return gain_above + max(negative * below, (negative - lower) * below)


@jit(reorder=False)
def _measure(
    constraints: Constraints,
    c: Array,
    correction: Array,
    gradient: Array,
    error: Array,
    noise: Array,
    multipliers: Array,
) -> tuple[float, float, float, float, float]:
    lower, upper, absolute_cost, spans, totals, budget = constraints
    bound = forgiven = shift = infeasibility = steepest = 0.0
    growth = (len(c) + 4) * UNIT
    for block in range(len(spans)):
        positive = multipliers[block, 0]
        negative = multipliers[block, 1]
        budget_price = negative - positive
        has_budget = block == 0 and budget < np.inf
        if budget_price < 0.0 or (budget_price > 0.0 and not has_budget):
            return np.inf, np.inf, 0.0, 0.0, 0.0
        excess = -totals[block] if len(totals) else 0.0
        spare = budget if has_budget else 0.0
        excess_rest = spare_rest = sum_error = 0.0
        for i in range(spans[block, 0], spans[block, 1]):
            x = c[i]
            low = lower[i]
            high = upper[i]
            further = abs(correction[i])
            if not low <= x <= high or further > min(x - low, high - x, abs(x)) / 2:
                return np.inf, np.inf, 0.0, 0.0, 0.0
            above = gradient[i] + absolute_cost[i] - positive
            below = gradient[i] - absolute_cost[i] - negative
            size = abs(gradient[i]) + absolute_cost[i] + max(abs(positive), abs(negative))
            doubt = error[i] + 3 * UNIT * size
            slope = max(abs(above), abs(below)) + doubt
            steepest = max(steepest, slope + budget_price)
            # The gap is convex in the gradient, so it is largest at one end of the doubt.
            bound += max(
                _row_gap(x, low, high, above + doubt, below + doubt),
                _row_gap(x, low, high, above - doubt, below - doubt),
            )
            bound += further * (abs(above if x > 0.0 else below) + doubt)
            gain_by_rising = -(below if x < 0.0 else above) if x < high else 0.0
            gain_by_falling = (above if x > 0.0 else below) if x > low else 0.0
            move = min(max(gain_by_rising, 0.0), noise[i]) - min(
                max(gain_by_falling, 0.0), noise[i]
            )
            forgiven += _row_gap(x, low, high, above + move, below + move)
            shift = max(shift, abs(move) + doubt)

            excess, lost = add_exactly(excess, x)
            excess_rest += lost + correction[i]
            spare, lost = add_exactly(spare, min(x, 0.0))
            spare_rest += lost + (correction[i] if x < 0.0 else 0.0)
            sum_error += growth * (further + UNIT * (abs(excess) + abs(spare)))
        if len(totals):
            infeasibility += abs(excess + excess_rest) + sum_error
        if has_budget:
            spare += spare_rest
            infeasibility += 2 * max(sum_error - spare, 0.0)
            unspent = budget_price * max(spare + sum_error, 0.0)
            bound += unspent
            forgiven += unspent
    return (1 + growth) * bound, (1 + growth) * forgiven, shift, infeasibility, steepest


def linear_gap(
    qp: QP,
    c: Array,
    gradient: Array,
    error: Array,
    noise: Array,
    multipliers: Array,
    correction: Array | None = None,
) -> LinearGap:
    """Measure the point ``c + correction``; the gap is infinite if that lies outside the box.

    ``error`` bounds each gradient entry's error, and ``noise`` is the most to forgive in it.
    """
    if correction is None:
        correction = np.zeros(len(c))
    return LinearGap(*_measure(qp.constraints, c, correction, gradient, error, noise, multipliers))
