"""The solver for a kernel matrix: rounds of SMO or Newton steps, each of them measured."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from npsvm.runtime.arrays import Array, Indices
from npsvm.runtime.threads import checkpoint
from npsvm.solver.certificate import Expansion, certify_expansion
from npsvm.solver.gram import Dense
from npsvm.solver.newton import newton
from npsvm.solver.problem import QP
from npsvm.solver.smo import smo
from npsvm.solver.solution import EXACT, Solution
from npsvm.solver.subproblems import coarsen, refine, restrict, with_equality, working_set

FEW = 200  # free variables; with so few, a small problem's exact optimum is cheap, so go on to it
COARSE_FROM = 1500  # rows; a larger problem starts from the solution on a quarter of them
SMALL = 512  # rows; the matrix of so few is formed whatever the capacity
WORKING_SET = 1280  # rows; it grows with the free variables
CACHED = 2000  # rows; past it SMO waits on memory, so a held matrix has working sets too
PATIENCE = 4  # rounds without progress

Goal = Callable[[Expansion], float]
"""The remaining gap at which a point is good enough."""


class Round(NamedTuple):
    """New values for some rows, the steps that they took, and whether to turn to Newton."""

    rows: Indices
    c: Array
    steps: int
    wants_newton: bool


def _is_done(now: Expansion, goal: Goal) -> bool:
    return now.vanishes or now.unresolved or now.remaining <= goal(now)


def _improves(now: Expansion, before: Expansion) -> bool:
    """Whether the objective fell by more than its rounding error."""
    return now.objective < before.objective - float(now.noise @ np.abs(now.c - before.c))


def _goal_of_part(now: Expansion, goal: Goal, gap: float, reduction: float) -> float:
    """Where to leave a working set with this gap: at its share of the goal, or once so reduced."""
    return max(0.7 * goal(now) * min(gap / now.remaining, 1), gap / reduction)


def _exact_is_cheap(n_rows: int, n_free: int) -> bool:
    return n_free <= FEW and n_rows < COARSE_FROM


def _newton_is_cheaper(n_free: int, rows: int, steps: float) -> bool:
    """Compare SMO steps with a factorisation and the Newton steps after it, by measured costs.

    The quartic term stands for a factor that has outgrown the processor's cache.
    """
    return (rows + 600) * steps / 2 > n_free**3 / 40 + n_free**4 / 6000


def _smo_rows(now: Expansion, capacity: int, number: int) -> Indices:
    """A working set for SMO, or all the rows where a copy of some would cost more than it saves."""
    n = len(now.c)
    if not isinstance(now.problem.gram, Dense):  # its matrix costs about a gradient update
        most = min(max(WORKING_SET, 2 * now.n_free, 2 * n // 5), 2 * capacity)
        return working_set(now, WORKING_SET, most, number) if n > SMALL else np.arange(n)
    if number and n > CACHED and len(rows := working_set(now, WORKING_SET, n, number)) < 0.8 * n:
        return rows
    return np.arange(n)


def _smo_round(now: Expansion, goal: Goal, limit: int, capacity: int, number: int) -> Round:
    """SMO, until its work so far or ahead exceeds that of Newton steps.

    Those are not considered before a step for each row: until then few variables are free, but
    many are at the wrong bound, and a Newton step moves just one of them.
    """
    rows = _smo_rows(now, capacity, number)
    all_rows = len(rows) == len(now.c)
    has_working_sets = not all_rows or len(rows) > CACHED
    earlier_steps = now.n_iter if all_rows else 0
    sweeps = smo(now, rows, limit)
    history = [start := next(sweeps)]
    enough = start_goal = _goal_of_part(now, goal, start.gap, 1e7)
    wants_newton = False
    for sweep in sweeps:
        halfway = history[len(history) // 2]
        history.append(sweep)
        if all_rows and start.quadratic:  # the goal is a share of ‖w‖², which moves as this does
            enough = start_goal * sweep.quadratic / start.quadratic
            enough = max(enough, 0.0)  # a tiny ‖w‖² can round to less than zero
            if sweep.quadratic < 0.9 * now.problem.floor < start.quadratic:
                break
        if sweep.gap <= enough:
            wants_newton = _exact_is_cheap(len(now.c), sweep.n_free)
            break
        if has_working_sets and sweep.steps > len(rows) and sweep.gap < start.gap / 200:
            break  # the free rows have changed, and so should the set
        rate = math.log(max(halfway.gap / sweep.gap, 1.1)) / max(sweep.steps - halfway.steps, 1)
        ahead = math.log(sweep.gap / enough) / rate if enough else math.inf
        steps = max(earlier_steps + sweep.steps, ahead)
        warmed_up = now.n_iter + sweep.steps >= len(rows)
        if wants_newton := warmed_up and _newton_is_cheaper(sweep.n_free, len(rows), steps):
            break
    return Round(rows, history[-1].c, history[-1].steps, wants_newton)


def _nested_round(now: Expansion, goal: Goal, limit: int, capacity: int, number: int) -> Round:
    """The whole solver on a working set, whose matrix is formed in float64."""
    size = min(max(WORKING_SET, 2 * now.n_free), capacity)
    rows = working_set(now, size, size, number)
    part = restrict(now, rows, Dense(now.problem.gram.block(rows)))
    enough = _goal_of_part(now, goal, part.remaining, 10)
    part = _iterate(part, lambda _: enough, limit, capacity)
    return Round(rows, part.c, part.n_iter, _newton_is_cheaper(part.n_free, len(rows), part.n_iter))


def _rounds(now: Expansion, goal: Goal, limit: int, capacity: int) -> Iterator[Expansion]:
    """SMO while it is quick, and then Newton steps: on all rows, if their matrix is at hand."""
    qp = now.problem
    matrix_at_hand = isinstance(qp.gram, Dense) or len(now.c) <= SMALL
    wants_newton = False
    ridge = 1e-13
    for number in count():
        before = now
        c = now.c.copy()
        steps_left = limit - now.n_iter
        if newton_on_all := wants_newton and matrix_at_hand:
            steps = newton(now, c, min(steps_left, 4 * len(c) + 100), ridge)
            now = certify_expansion(qp, c)
        else:
            method = _nested_round if wants_newton else _smo_round
            rows, values, steps, wants_newton = method(now, goal, steps_left, capacity, number)
            c[rows] = values
            now = certify_expansion(qp, c, known=before)
        now.n_iter = before.n_iter + max(steps, 1)
        yield now
        if not _improves(now, before):
            wants_newton = True
            if newton_on_all:
                ridge = min(10 * ridge, 1e-3)


def _iterate(now: Expansion, goal: Goal, limit: int, capacity: int) -> Expansion:
    """Run rounds until the goal is met, the plane is lost, or progress or the steps run out."""
    rounds = _rounds(now, goal, limit, capacity)
    least_gap = least_objective = now
    idle_rounds = 0
    while not _is_done(now, goal):
        if idle_rounds == PATIENCE or now.n_iter >= limit:
            least_gap.n_iter = now.n_iter
            return least_gap
        checkpoint()
        now = next(rounds)
        progress = _improves(now, least_objective) or now.remaining < least_gap.remaining / 2
        idle_rounds = 0 if progress else idle_rounds + 1
        least_gap = min(now, least_gap, key=lambda at: at.remaining / (at.squared_norm or 1e-300))
        least_objective = min(now, least_objective, key=lambda at: at.objective)
    return now


def _cold_start(qp: QP, limit: int, capacity: int) -> Expansion:
    if len(qp.lower) < COARSE_FROM:
        return certify_expansion(qp, qp.feasible(np.zeros(len(qp.lower))))
    rows, coarse = coarsen(qp)
    first = _cold_start(coarse, limit, capacity)
    return refine(qp, rows, _iterate(first, lambda now: now.squared_norm / 30, limit, capacity))


def _warm_start(qp: QP, start: Solution) -> Expansion:
    c = qp.feasible(start.c)
    old = start.problem
    same_matrix = old.gram is qp.gram and (old.second_scale == qp.second_scale).all()
    if isinstance(start, Expansion) and same_matrix and (c == start.c).all():
        return certify_expansion(qp, c, known=start)
    return certify_expansion(qp, c)


def solve_dual(
    qp: QP, tol: float, limit: int, starts: Sequence[Solution], capacity: int
) -> Expansion:
    """The first point that is certified or vanishes, or else the best found in ``limit`` steps."""
    capacity = max(capacity, SMALL)

    def goal(now: Expansion) -> float:
        exact = _exact_is_cheap(len(now.c), now.n_free)
        # A tenth is left for what the bound on rounding adds.
        return 0.9 * now.squared_norm * (min(tol, EXACT) if exact else tol)

    if not qp.totals:
        padded = solve_dual(with_equality(qp), tol / 2, limit, (), capacity)
        now = certify_expansion(qp, padded.c[:-1])
        now.n_iter = padded.n_iter
    elif starts:
        for start in starts:
            if _is_done(now := _warm_start(qp, start), goal):
                break
        now = _iterate(now, goal, limit, capacity)
    else:
        now = _iterate(_cold_start(qp, limit, capacity), goal, limit, capacity)
    if now.vanishes or now.unresolved or now.relative_gap <= tol:
        return now
    sharper = certify_expansion(qp, now.c, accurately=True)
    sharper.n_iter = now.n_iter
    return sharper
