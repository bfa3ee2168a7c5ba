"""The solver for a factored matrix: interior-point steps, then a move to the exact optimum."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from npsvm.runtime.arrays import Array
from npsvm.runtime.threads import checkpoint
from npsvm.solver import interior
from npsvm.solver.certificate import certify_plane, expand
from npsvm.solver.interior import advance, factorise, newton_step
from npsvm.solver.pieces import Pieces, multiply
from npsvm.solver.problem import QP
from npsvm.solver.rounding import UNIT
from npsvm.solver.solution import EXACT, Solution

FIRST_ACCURACY = 1e-8  # from here on it is mostly plain which pieces end at a bound
STIFFNESS = 1e9  # the least that the weights add to a diagonal entry, where a plane is collapsing
MOST_STEPS = 200
PATIENCE = 40  # steps in which the accuracy must improve a hundredfold, once it is that high


def _start(pieces: Pieces) -> Array:
    """The middle of the box, with prices on the scale of the slopes to come."""
    qp = pieces.qp
    largest_total = max(map(abs, qp.totals), default=0)
    price = 0.3 * (qp.largest_cost or float(qp.gram.diagonal.mean()) * largest_total) or 1.0
    state = np.empty((6, len(pieces.cost)))
    state[interior.VALUE] = state[interior.ROOM] = pieces.width / 2
    state[interior.LOWER_PRICE] = price + np.maximum(pieces.cost, 0)
    state[interior.UPPER_PRICE] = price + np.maximum(-pieces.cost, 0)
    state[interior.WEIGHT :] = 0
    return state


def _snap(pieces: Pieces, state: Array) -> Array:
    """The pieces, each at the bound that it is heading for, if any."""
    heading = state[interior.HEADING]
    x = np.where(heading > 0.5, pieces.width, state[interior.VALUE]) * (heading >= -0.5)
    budget_is_slack = pieces.has_budget and x[-1] > 0
    # Where both pieces of a row are above zero, only their difference counts.
    c = pieces.point(x)
    x = np.maximum(pieces.signs * c[pieces.rows], 0)
    if budget_is_slack:
        x[-1] = max(pieces.qp.budget + np.minimum(c[pieces.qp.blocks[0]], 0).sum(), 0)
    return x


def _correction(pieces: Pieces, R: Array, weight: Array, c: Array, y: Array) -> Array:
    """The digits that c cannot hold: one more Newton step, from residuals that are exact."""
    qp = pieces.qp
    expanded = expand(qp, c, np.zeros(len(c)))[0]
    expanded[0] *= pieces.stretch
    residual = (pieces.normals(y) - expanded).ravel()[: pieces.n_quadratic].tolist()
    for block, total in zip(qp.blocks, qp.totals, strict=False):
        residual.append(-math.fsum([*c[block].tolist(), -total]))
    if pieces.has_budget:
        spare = math.fsum([*np.minimum(c[qp.blocks[0]], 0).tolist(), qp.budget])
        residual.append(0 if weight[-1] else spare)
    pull, step = np.zeros((2, len(weight)))
    newton_step(pieces.A, R, weight, pull, np.array(residual), step)
    room = np.minimum(np.minimum(c - qp.lower, qp.upper - c), np.abs(c)) / 2
    return np.clip(pieces.point(step), -room, room)


def _finish(pieces: Pieces, state: Array, y: Array, tol: float, snap: bool) -> Solution:
    """Measure the present plane, or with ``snap`` the optimum over the pieces that stay free."""
    x = _snap(pieces, state) if snap else state[interior.VALUE].copy()
    y = y.copy()
    weight = state[interior.WEIGHT] * ((x > 0) & (x < pieces.width) if snap else 1)
    # The weights are the stiffness with which the steps below hold the free pieces' slopes at zero.
    # Against the 1 that ‖w‖² adds to the system, they must be large in every column.
    sizes = pieces.column_sizes[: pieces.n_quadratic]
    softest = weight.sum() * sizes.min(initial=np.inf, where=sizes > 0) ** 2
    normals = y[: pieces.n_quadratic]
    objective = max(normals @ normals, abs(pieces.cost @ x))
    collapsing = state[interior.VALUE] @ state[interior.LOWER_PRICE] > 1e-3 * objective
    if snap and collapsing and 0 < softest < STIFFNESS:
        weight *= STIFFNESS / softest
    R = np.empty((len(y), len(y)))
    factorise(pieces.A, weight, pieces.n_quadratic, R)
    # A free piece's slope should be zero. Rounding must not put it on the side where the piece has
    # far to go, or a wide box would multiply the error. So aim just to the other side.
    doubt = 4 * (len(y) + 10) * UNIT * (pieces.column_sizes @ np.abs(y) + pieces.qp.largest_cost)
    aimed_cost = pieces.cost
    if doubt * pieces.width.max() > 1e-8 * objective and not collapsing:
        aimed_cost = pieces.cost - np.copysign(doubt, pieces.width - 2 * x)
    for moves_slopes in (True, True, False) if snap else (False,):
        pull = np.zeros(len(x))
        if moves_slopes:
            multiply(pieces.A, y, pull)
            pull += aimed_cost
        y_step = pieces.totals.copy()
        y_step[: pieces.n_quadratic] = y[: pieces.n_quadratic]
        x_step = x.copy()
        newton_step(pieces.A, R, weight, pull, y_step, x_step)
        y += y_step
        x += x_step
    if snap and pieces.has_budget and weight[-1]:
        y[-1] = 0  # a budget that is not used up has no price
    c = pieces.qp.feasible(pieces.point(x))
    plane = pieces.normals(y), pieces.block_multipliers(y)
    solution = certify_plane(pieces.qp, c, *plane)
    if solution.vanishes or solution.relative_gap <= tol:
        return solution
    granularity = UNIT * x.sum() * pieces.qp.longest_row  # of Xᵀc, for a float64 c
    if snap and granularity**2 < 1e-6 * solution.gap:  # further digits would not help
        return solution
    corrected = certify_plane(pieces.qp, c, *plane, _correction(pieces, R, weight, c, y))
    return min(solution, corrected, key=_rank)


def _rank(solution: Solution) -> tuple[bool, float, float]:
    return not solution.vanishes, solution.relative_gap, solution.gap


def _candidates(pieces: Pieces, tol: float, limit: int) -> Iterator[tuple[Solution, int]]:
    """Ever better solutions, each with the steps so far."""
    qp = pieces.qp
    limit = min(limit, MOST_STEPS)
    sizes = qp.gram.features().shape[1], pieces.n_quadratic, pieces.column_sizes
    problem = pieces.A, pieces.cost, pieces.totals, *sizes
    state = _start(pieces)
    y = np.zeros(len(pieces.totals))
    between_checkpoints = 1 + 10**9 // ((len(pieces.cost) + len(y)) * len(y) * (len(y) + 30))
    accuracy = FIRST_ACCURACY
    floor = qp.floor
    deadline = limit
    taken = 0
    while taken < deadline and len(pieces.cost):
        checkpoint()
        allowed = min(between_checkpoints, deadline - taken)
        steps, reached = advance(*problem, state, y, accuracy, floor, allowed)
        taken += steps
        if not np.isfinite(y).all():
            break
        if reached <= accuracy or taken == deadline:
            yield _finish(pieces, state, y, tol, snap=True), taken
            if accuracy < FIRST_ACCURACY or taken == deadline:
                yield _finish(pieces, state, y, tol, snap=False), taken
        elif steps < allowed:  # below the floor, where any feasible point may be proof enough
            yield certify_plane(qp, qp.feasible(pieces.point(state[interior.VALUE]))), taken
            yield _finish(pieces, state, y, tol, snap=False), taken
            floor /= 100
        if reached <= accuracy:
            accuracy = reached / 100
            deadline = min(taken + PATIENCE, limit)
    yield certify_plane(qp, qp.feasible(np.zeros(len(qp.lower)))), taken


def _prove_collapse(qp: QP, tol: float, limit: int) -> Solution | None:
    """A point that shows w to vanish, where a small column is lost beside a large ‖u‖².

    Whether the optimal w is zero does not depend on the units of w's columns. So the steps are
    taken with each as large as the largest, and only the certificate sees the true ones.
    """
    sizes = np.linalg.norm(qp.gram.features(), axis=0)
    stretch = np.divide(sizes.max(), sizes, out=np.ones(len(sizes)), where=sizes > 0)
    for solution, taken in _candidates(Pieces(qp, stretch), tol, limit):
        if solution.vanishes:
            solution.n_iter = taken
            return solution
    return None


def solve_primal(qp: QP, tol: float, limit: int, starts: Sequence[Solution]) -> Solution:
    """The first plane that is certified or vanishes, or else the best found in ``limit`` steps.

    An interior-point method gains nothing from a start, unless that is the optimum already.
    """
    for start in starts:
        if start.problem.gram is qp.gram:
            normals = np.array([start.normal, start.second_normal])
            solution = certify_plane(qp, qp.feasible(start.c), normals, start.block_multipliers)
            if solution.vanishes or solution.relative_gap <= min(tol, EXACT):
                return solution
    best = None
    with np.errstate(all="ignore"):  # a step that overflows is not certified
        for tried, (solution, taken) in enumerate(_candidates(Pieces(qp), tol, limit)):
            best = min(best or solution, solution, key=_rank)
            best.n_iter = taken
            # If the first try is not the optimum itself, a step or two more mostly give that.
            if best.vanishes or best.relative_gap <= (tol if tried else min(tol, EXACT)):
                return best
        assert best is not None
        may_hide_collapse = qp.has_second_term and best.relative_gap > tol and best.n_iter < limit
        if may_hide_collapse and (proof := _prove_collapse(qp, tol, limit - best.n_iter)):
            proof.n_iter += best.n_iter
            return proof
    return best
