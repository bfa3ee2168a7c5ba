"""An active-set method: Newton steps on the free variables, with an updated Cholesky factor.

Each round steps toward the optimum over the free set, fixing every variable that meets a bound on
the way, and then frees those that violate the optimality conditions most. Its work does not depend
on the condition number, and it ends at the optimum up to rounding error.

Steps keep up to three sums: each block's, and the first block's negative part while the budget is
used up. ``multipliers`` holds the multiplier of each, and a free variable's *kind* says in which it
is: 0 for the first block above zero, 1 for the second block, and 2 for the first block below zero.

The factor is of Q + ρEᵀE + ridge, where E holds the block sums. The second term changes no step,
since steps keep the sums. The ridge only damps steps: every round starts from the true gradient.
"""

from typing import Any

import numpy as np
from scipy.linalg.lapack import dpotrf

from npsvm.runtime.arrays import Array, Indices
from npsvm.runtime.compiled import jit
from npsvm.solver.certificate import Expansion
from npsvm.solver.cholesky import add_multiple, append, backward, delete, dot, forward
from npsvm.solver.problem import Constraints

BATCH = 32  # variables freed in one round, at most


@jit
def _entries(
    K: Array,
    t: Array,
    block: Indices,
    rho: float,
    ridge: float,
    free: Indices,
    first: int,
    out: Array,
) -> None:
    """The rows of the factored matrix from ``first`` on; of all of it, the upper triangle."""
    for m in range(first, len(free)):
        source = K[free[m]]
        row = out[m - first]
        own_t = t[free[m]]
        own_block = block[free[m]]
        for h in range(np.uintp(m if len(out) == len(free) > BATCH else 0), np.uintp(len(free))):
            i = np.uintp(free[h])
            row[h] = source[i] * (1.0 + own_t * t[i]) + rho * (block[i] == own_block)
        row[m] *= 1.0 + ridge


@jit
def _direction(
    R: Array,
    k: int,
    Y: Array,
    kinds: Indices,
    budget_binds: bool,
    multipliers: Array,
    work: Array,
    step: Array,
) -> None:
    """The Newton step that keeps the sums, and the multipliers at its end.

    Y holds R⁻ᵀ times each of: the indicators of the three sums, and the slopes. The step comes from
    the part of the last that is normal to the others.
    """
    small = work[4][:15]
    for a in range(15):
        small[a] = 0.0
    counts = small[:3]
    sums = small[3:6]
    mixtures = small[6:]  # three at a time: each basis vector in terms of the indicators
    for m in range(k):
        counts[kinds[m] if budget_binds else kinds[m] % 2] += 1
    for a in range(3):
        needed = (counts[0] + counts[2], counts[1], counts[0] * counts[2])[a] != 0
        basis = work[a][:k]
        for m in range(k):
            basis[m] = Y[a, m] if needed else 0.0
        if not needed:
            continue
        mixture = mixtures[3 * a : 3 * a + 3]
        mixture[a] = 1.0
        for b in range(a):
            overlap = dot(basis, work[b])
            add_multiple(basis, -overlap, work[b])
            add_multiple(mixture, -overlap, mixtures[3 * b :])
        scale = 1.0 / np.sqrt(dot(basis, basis))
        add_multiple(basis, scale - 1.0, basis)
        add_multiple(mixture, scale - 1.0, mixture)
    for turn in range(6):  # each basis vector twice, for accuracy
        a = turn % 3
        overlap = dot(Y[3][:k], work[a])
        add_multiple(Y[3][:k], -overlap, work[a])
        add_multiple(multipliers, overlap, mixtures[3 * a :])
    backward(R, k, Y[3], step)
    for m in range(k):
        sums[kinds[m] if budget_binds else kinds[m] % 2] += step[m]
    for m in range(k):
        kind = kinds[m] if budget_binds else kinds[m] % 2
        step[m] -= sums[kind] / counts[kind]


@jit
def _within_budget(
    x: Array, step: Array, kinds: Indices, spare: float, length: float
) -> tuple[float, float]:
    """Shorten a step's length to what the budget allows; also return what is then spare."""
    for attempt in range(50):  # Newton's method on a convex, piecewise linear function
        left = spare
        slope = 0.0
        for m in range(len(x)):
            if kinds[m] != 1:
                moved = x[m] + length * step[m]
                left += min(moved, 0.0) - min(x[m], 0.0)
                slope += step[m] if moved < 0.0 else 0.0
        if left >= 0.0 and attempt == 0:
            return length, max(left, 1e-300)
        if left >= 0.0 or slope >= 0.0 or length - left / slope >= length:
            break
        length = max(length - left / slope, 0.0)
    return length, 0.0


@jit
def _descend(
    K: Array,
    t: Array,
    constraints: Constraints,
    block: Indices,
    spare: float,
    c: Array,
    gradient: Array,
    noise: Array,
    multipliers: Array,
    factor: tuple[Array, Indices, int, float, float],
    work_space: tuple[Array, Array, Indices],
    target: float,
    steps: int,
) -> int:
    """Run rounds from the factor of ``free[:k]``, until the objective has fallen by ``target``.

    Returns the number of steps taken. ``spare`` is the unused budget.
    """
    lower, upper, absolute_cost, _, _, _ = constraints
    R, free, k, rho, ridge = factor
    for_free, for_all, kinds = work_space
    n = len(c)
    room = len(R)
    Y = for_free[:4]
    work = for_free[4:9]
    step = for_free[9]
    x = for_free[10]
    least_pivots = for_free[11]
    columns = for_free[12:]
    old_c = for_all[0]
    old_gradient = for_all[1]
    violation = for_all[2]
    side = for_all[3]  # of zero, for a free variable; 0 for a fixed one
    for i in range(n):
        old_c[i] = c[i]
    for m in range(k):
        side[free[m]] = 1.0 if c[free[m]] > 0.0 else -1.0
    budget_binds = spare <= 0.0
    taken = idle_rounds = 0
    gained = 0.0
    while taken < steps:
        for m in range(k):
            i = free[m]
            x[m] = c[i]
            kinds[m] = 1 if block[i] else 2 if side[i] < 0.0 else 0
            Y[0, m] = kinds[m] != 1
            Y[1, m] = kinds[m] == 1
            Y[2, m] = kinds[m] == 2
            price = multipliers[block[i]] + Y[2, m] * multipliers[2]
            Y[3, m] = gradient[i] + side[i] * absolute_cost[i] - price
        forward(R, k, Y)

        # Step toward the optimum over the free set, and fix each variable that blocks the way.
        budget_ran_out = False
        while True:
            taken += 1
            _direction(R, k, Y, kinds, budget_binds, multipliers, work, step)
            length = 1.0
            blocker: Any = np.intp(-1)  # for a bare constant, Numba would compile delete twice
            blocker_end = 0.0
            for m in range(k - 1, -1, -1):  # of ties the newest leaves, or a vertex could cycle
                i = free[m]
                end = upper[i] if step[m] > 0.0 else lower[i]
                stops_at_zero = absolute_cost[i] > 0.0 or (budget_binds and kinds[m] != 1)
                if side[i] * step[m] < 0.0 and stops_at_zero:
                    end = 0.0
                if abs(end - x[m]) < length * abs(step[m]):
                    length = abs((end - x[m]) / step[m])
                    blocker = m
                    blocker_end = end
            if not budget_binds and spare < np.inf:
                length, spare = _within_budget(x[:k], step, kinds, spare, length)
                budget_ran_out = spare == 0.0
            for m in range(k):
                i = free[m]
                c[i] = x[m] = min(max(x[m] + length * step[m], lower[i]), upper[i])
                if not budget_binds and absolute_cost[i] == 0.0 and (x[m] != 0.0 or budget_ran_out):
                    side[i] = 1.0 if (x[m] if x[m] != 0.0 else step[m]) > 0.0 else -1.0
                Y[3, m] *= 1.0 - length
            if budget_ran_out or blocker < 0 or taken >= steps:
                break
            c[free[blocker]] = blocker_end
            side[free[blocker]] = 0.0
            delete(R, k, blocker, Y, work[3])
            k -= 1
            for m in range(blocker, k):
                free[m] = free[m + 1]
                kinds[m] = kinds[m + 1]
                x[m] = x[m + 1]

        # Update the gradient, and see what the round gained beyond rounding.
        for i in range(n):
            old_gradient[i] = gradient[i]
        for i in range(n):
            if c[i] != old_c[i]:
                change = c[i] - old_c[i]
                scaled_change = change * t[i]
                row = K[i]
                for j in range(n):
                    gradient[j] += row[j] * (change + scaled_change * t[j])
        gain = 0.0
        for i in range(n):
            mean_slope = (gradient[i] + old_gradient[i]) / 2 - multipliers[block[i]]
            gain -= (c[i] - old_c[i]) * mean_slope
            gain -= absolute_cost[i] * (abs(c[i]) - abs(old_c[i]))
            gain += 0.0 if block[i] else multipliers[2] * (min(c[i], 0.0) - min(old_c[i], 0.0))
            gain -= abs(c[i] - old_c[i]) * noise[i] / 16
            old_c[i] = c[i]
        gained += gain
        idle_rounds = 0 if gain > 0.0 else idle_rounds + 1
        if gained >= target or idle_rounds > 8:
            break
        if budget_ran_out:
            budget_binds = True
            continue
        if budget_binds and multipliers[2] < 0.0:  # the budget's multiplier has the wrong sign
            budget_binds = False
            multipliers[2] = 0.0
            continue

        # Free the variables that would gain most. A violation's sign is the way that it would go.
        residual = 0.0
        for i in range(n):
            slope = gradient[i] - multipliers[block[i]]
            above = slope + absolute_cost[i]
            below = slope - absolute_cost[i] - (0.0 if block[i] else multipliers[2])
            rise = -(below if c[i] < 0.0 else above) if c[i] < upper[i] else 0.0
            fall = (above if c[i] > 0.0 else below) if c[i] > lower[i] else 0.0
            excess = max(max(rise, fall) - noise[i] / 8, 0.0)
            violation[i] = 0.0 if side[i] else excess if rise > fall else -excess
            residual = max(residual, excess)
        if k + BATCH > room and room < n:  # the caller starts again, with more room
            break
        first = k
        worst = 0.0
        while k < min(first + BATCH, room):
            i = 0
            for j in range(n):
                i = j if abs(violation[j]) > abs(violation[i]) else i
            worst = max(worst, abs(violation[i]))
            if abs(violation[i]) <= worst / 8:
                break
            side[i] = 1.0 if (c[i] if c[i] != 0.0 else violation[i]) > 0.0 else -1.0
            least_pivots[k - first] = ridge * (K[i, i] * (1.0 + t[i] * t[i]) + rho)
            violation[i] = 0.0
            free[k] = i
            k += 1
        if residual == 0.0 or first == room or (k == first and idle_rounds > 1):
            break
        _entries(K, t, block, rho, ridge, free[:k], first, columns)
        append(R, first, columns[: k - first], least_pivots)
    return taken


def newton(now: Expansion, c: Array, steps: int, ridge: float) -> int:
    """Improve c, a copy of ``now.c``, by at most ``steps`` steps; return how many.

    It stops early once the objective is so small that the plane may be proved to vanish.
    """
    qp = now.problem
    K = qp.gram.dense()
    t = qp.second_scale
    block = np.ones(len(c), np.intp)
    block[qp.blocks[0]] = 0
    # Variables far from a bound go first: one that leaves the factor costs less near its end.
    inside = np.flatnonzero(now.free)
    distance = np.minimum(np.minimum(c - qp.lower, qp.upper - c), np.abs(c))[inside]
    k = len(inside)
    room = min(len(c), k * 3 // 2 + 256)
    free, kinds = np.zeros((2, room), np.intp)
    free[:k] = inside[np.argsort(-distance, kind="stable")]
    rho = float(K.trace()) / len(K) or 1.0
    M = np.empty((k, k))
    while k:
        _entries(K, t, block, rho, ridge, free[:k], 0, M)
        if dpotrf(M.T, lower=True, clean=False, overwrite_a=True)[1] == 0:
            break
        if (ridge := 100 * ridge) > 1:
            return 0
    R = np.empty((room, room))
    R[:k, :k] = M
    spare = qp.spare(c)
    # A block with no free variable sets no multiplier of its own, so start from the certificate's.
    positive, negative = now.block_multipliers.T
    multipliers = np.array([*positive, 0.0 if spare else negative[0] - positive[0]])
    target = now.objective - qp.floor / 4 if 0 < qp.floor / 4 < now.objective else np.inf
    point = c, now.gradient.copy(), now.noise, multipliers
    factor = R, free, k, rho, ridge
    work_space = np.zeros((12 + BATCH, max(room, 15))), np.zeros((4, len(c))), kinds
    return _descend(K, t, qp.constraints, block, spare, *point, factor, work_space, target, steps)
