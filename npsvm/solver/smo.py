"""Sequential minimal optimisation: move two variables of one block at a time.

A step is a few passes over two kernel rows, so its speed is that of memory. The rows and the change
in the gradient are therefore float32. The variables stay float64, and feasible to that precision.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from npsvm.runtime.arrays import Array, Indices, Single, aligned
from npsvm.runtime.compiled import jit, to_bits
from npsvm.runtime.threads import checkpoint
from npsvm.solver.certificate import Expansion
from npsvm.solver.gram import Factored
from npsvm.solver.linearised import best_multipliers, linear_gap
from npsvm.solver.problem import Constraints
from npsvm.solver.row_cache import LINE, RowCache, cached_row
from npsvm.solver.subproblems import hold_others

OVERSHOOT = 1.6  # steps past the minimum on their line about halve the number of steps
FIRST_SWEEP = 512  # steps, at most; measuring the gap after a sweep costs about a hundred
_BARRED, _ZERO, _ONE = np.array([1e30, 0, 1], np.float32)
_LOWEST = np.int32(-(2**31))
_RISE, _RISE_TO_ZERO, _FALL, _FALL_TO_ZERO = range(4)


@jit
def _tagged(score: np.float32, index: int, mask: int) -> np.int32:
    """An integer that sorts as the score does, with an index in its last bits.

    LLVM vectorises the max of integers, but neither that of floats nor an argmax. Numba widens
    each result to 64 bits unless it is cast, which would halve the vectors.
    """
    bits = to_bits(score)
    ordered = np.int32(bits ^ np.int32((bits >> 31) & 0x7FFFFFFF))
    return np.int32(np.int32(ordered & np.int32(~mask)) | np.int32(index))


@jit
def _best_riser(drift: Single, rise: Single, expected: np.float32, mask: int) -> int:
    """The variable that is cheapest to raise. Taking off the expected slope keeps more digits."""
    best = _LOWEST
    for k in range(len(drift)):
        best = max(best, _tagged(expected - (drift[k] + rise[k]), k, mask))
    return int(best & mask)


@jit
def _best_faller(
    drift: Single,
    fall: Single,
    rising_slope: np.float32,
    row: Single,
    t: Single,
    half_diagonal: Single,
    i: int,
    mask: int,
) -> int:
    """The variable whose fall, as i rises, gains most to second order. ``row`` is K[i]."""
    best = _LOWEST
    own_t = t[i]
    own_half = half_diagonal[i]
    for k in range(len(drift)):
        slope = max(drift[k] + fall[k] - rising_slope, _ZERO)
        curvature = abs(own_half + half_diagonal[k] - row[k] * (_ONE + own_t * t[k]))
        best = max(best, _tagged(slope * slope / curvature, k, mask))
    return int(best & mask)


@jit
def _set_slopes(
    k: int, c: float, lower: float, upper: float, above: float, below: float, slopes: Single
) -> None:
    """Variable k's slope for each kind of move, from its slopes above and below zero."""
    slopes[_RISE, k] = _BARRED if c >= upper else above if c >= 0.0 else below
    slopes[_RISE_TO_ZERO, k] = _BARRED if c >= 0.0 else below
    slopes[_FALL, k] = -_BARRED if c <= lower else above if c > 0.0 else below
    slopes[_FALL_TO_ZERO, k] = -_BARRED if c <= 0.0 else above


@jit
def _sweep(
    K: RowCache,
    diagonal: Array,
    second_scale: Array,
    constraints: Constraints,
    spare: float,
    multipliers: Array,
    c: Array,
    gradient: Array,
    singles: Single,
    doubles: Array,
    steps: int,
) -> int:
    """Improve c and its gradient in place, by at most ``steps`` steps; return how many.

    ``spare`` is the unused budget. Slopes are measured from their block's multiplier, in a unit
    that keeps them within float32's range. ``drift`` is how far they have moved since the sweep
    began. ``singles`` and ``doubles`` are room to work in. Each block has slopes for all the rows,
    barred outside it, so that a search can run over whole cache lines.

    Each block is a *lane* in which to look for a pair. With a budget, the first block has one more
    lane, for the pairs that spend none of it. The lane that gained most last time goes next, and
    every lane has a turn in each 16 steps.
    """
    lower, upper, absolute_cost, spans, _, _ = constraints
    n = len(c)
    scale = K.scale
    slopes = singles[:4], singles[4:8]
    drift = singles[8]
    t = singles[9]
    half_diagonal = singles[10]
    last_slopes = singles[11]  # of each lane
    above = doubles[0]
    below = doubles[1]
    last_gains = doubles[2]  # of each lane
    lanes = len(spans) + (spare < np.inf)
    mask = np.intp(1)  # for a bare constant, Numba would compile each callee twice
    while mask < len(drift):
        mask = 2 * mask + 1
    for k in range(len(drift)):
        drift[k] = t[k] = last_slopes[k] = last_gains[k] = 0.0
        half_diagonal[k] = 1.0
        for block in range(2):
            _set_slopes(k, 0.0, 0.0, 0.0, 0.0, 0.0, slopes[block])
    unit = 1e-300
    for k in range(n):
        above[k] = gradient[k] - multipliers[0 if spans[0, 0] <= k < spans[0, 1] else 1, 0]
        unit = max(unit, abs(above[k]) + absolute_cost[k])
    for k in range(n):
        t[k] = second_scale[k]
        # A little more than half, so that float32's rounding makes no curvature too low.
        half_diagonal[k] = diagonal[k] / scale * (1 + t[k] * t[k]) * 0.5000003 + 1e-20
        below[k] = (above[k] - absolute_cost[k]) / unit
        above[k] = (above[k] + absolute_cost[k]) / unit
        block = 0 if spans[0, 0] <= k < spans[0, 1] else 1
        _set_slopes(k, c[k], lower[k], upper[k], above[k], below[k], slopes[block])
    for step in range(steps):
        lane = step % 16
        if lane >= lanes:
            lane = 0
            for other in range(1, lanes):
                lane = other if last_gains[other] > last_gains[lane] else lane
            if step % 16 == lanes and last_gains[lane] == 0.0:
                steps = step
                break
        last_gains[lane] = 0.0
        block = lane if lane < len(spans) else 0
        a = spans[block, 0] // LINE * LINE
        b = (spans[block, 1] + LINE - 1) // LINE * LINE
        rise = slopes[block][_RISE_TO_ZERO if lane == 0 and spare <= 0.0 else _RISE][a:b]
        fall = slopes[block][_FALL_TO_ZERO if lane == len(spans) else _FALL][a:b]
        i = _best_riser(drift[a:b], rise, last_slopes[lane], mask)
        if rise[i] == _BARRED:
            continue
        rising_slope = last_slopes[lane] = drift[a + i] + rise[i]
        rising = K.lines[cached_row(K, a + i)]
        j = _best_faller(
            drift[a:b], fall, rising_slope, rising[a:b], t[a:b], half_diagonal[a:b], i, mask
        )
        slope = unit * (drift[a + j] + fall[j] - rising_slope)
        if slope <= 0.0 or i == j:
            continue
        i += a
        j += a
        overlap = rising[j] * (1.0 + t[i] * t[j])
        curvature = 2.0 * scale * abs(half_diagonal[i] - overlap + half_diagonal[j])
        top = 0.0 if c[i] < 0.0 else upper[i]
        bottom = 0.0 if c[j] > 0.0 else lower[j]
        move = min(OVERSHOOT * slope / curvature, min(top - c[i], c[j] - bottom))
        if block == 0:
            spent = int(c[j] <= 0.0) - int(c[i] < 0.0)
            move = min(move, spare) if spent > 0 else move
            spare -= spent * move
        last_gains[lane] = move * (slope - 0.5 * curvature * move)
        c[i] = top if move * (1 + 1e-12) >= top - c[i] else c[i] + move
        c[j] = bottom if move * (1 + 1e-12) >= c[j] - bottom else c[j] - move
        for k in (i, j):
            _set_slopes(k, c[k], lower[k], upper[k], above[k], below[k], slopes[block])
        falling = K.lines[cached_row(K, j)]
        size = np.float32(move * scale / unit)
        size_i = size * t[i]
        size_j = size * t[j]
        for k in range(len(drift)):
            drift[k] += rising[k] * (size + size_i * t[k]) - falling[k] * (size + size_j * t[k])
    for k in range(n):
        gradient[k] += unit * drift[k]
    return steps


class Sweep(NamedTuple):
    """The rows' values, the steps so far, and the rows' own gap as float32 sees it.

    Over all the rows, ``quadratic`` is ‖w‖² + ‖u‖².
    """

    c: Array
    steps: int
    gap: float
    n_free: int
    quadratic: float


def smo(now: Expansion, rows: Indices, limit: int) -> Iterator[Sweep]:
    """Improve some rows of a point, with the others held fixed, by at most ``limit`` steps.

    Yields the start, and then the state after each sweep. Sweeps grow to a step for each row.
    """
    gram = now.problem.gram
    K = gram.row_cache(rows)
    c = now.c[rows]
    gradient = now.gradient[rows]
    noise = now.noise[rows]

    def measure() -> tuple[float, Array]:
        multipliers = best_multipliers(part, gradient, noise)
        return linear_gap(part, c, gradient, noise, noise, multipliers).forgiven, multipliers

    if len(rows) == len(now.c):
        part = now.problem
        gap = now.remaining
        multipliers = now.block_multipliers
    else:  # only the constraints of these rows are read, so their matrix is left empty
        part = hold_others(now, rows, Factored(np.zeros((len(rows), 1))))
        gap, multipliers = measure()
    problem = K, gram.diagonal[rows], part.second_scale, part.constraints
    width = K.lines.shape[1]
    work = aligned(np.empty, (12, width), np.float32), np.empty((3, width))
    taken = 0
    yield Sweep(c, taken, gap, now.n_free, float(c @ (gradient - part.linear_cost)))
    while taken < limit:
        checkpoint()
        steps = min(max(len(rows), 128), max(FIRST_SWEEP, taken // 2), limit - taken)
        made = _sweep(*problem, part.spare(c), multipliers, c, gradient, *work, steps)
        gap, multipliers = measure()
        taken += made
        n_free = int(np.count_nonzero(part.free(c)))
        yield Sweep(c, taken, gap, n_free, float(c @ (gradient - part.linear_cost)))
        if made < steps:
            return
