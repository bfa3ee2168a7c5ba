"""The fast solver, which chooses its method by the form of the matrix."""

from collections.abc import Sequence
from dataclasses import replace

from npsvm.solver.certificate import certify
from npsvm.solver.dual import solve_dual
from npsvm.solver.gram import Factored
from npsvm.solver.primal import solve_primal
from npsvm.solver.problem import QP
from npsvm.solver.solution import Solution

MANY_COLUMNS = 200
ROWS_PER_COLUMN = 8
"""With many columns, and at most so many rows for each, the matrix costs a few primal steps."""


def _through_matrix(
    qp: QP, gram: Factored, tol: float, limit: int, capacity: int
) -> Solution | None:
    """A ν model's dual on a wide factor, if a short run on its matrix settles it.

    The answer is certified on the factor itself. With a fixed margin, SMO is too slow to try.
    """
    n_rows, n_columns = gram.X.shape
    most_rows = min(ROWS_PER_COLUMN * n_columns, capacity)
    if qp.largest_cost or n_columns < MANY_COLUMNS or n_rows > most_rows:
        return None
    found = solve_dual(replace(qp, gram=gram.formed), tol, min(limit, 20 * n_rows), (), capacity)
    solution = certify(qp, found.c)
    solution.n_iter = found.n_iter
    return solution if solution.vanishes or solution.relative_gap <= tol else None


def solve(
    qp: QP, tol: float, max_iter: int = -1, starts: Sequence[Solution] = (), capacity: int = 2048
) -> Solution:
    """Solve until ``relative_gap ≤ tol``. The caller must check: the answer is the best found.

    Parameters
    ----------
    qp : QP
        The problem.
    tol : float
        The relative gap to reach.
    max_iter : int
        The most steps; −1 is 2,000 for each variable and 100,000 more.
    starts : sequence of Solution
        Solutions of similar problems on the same rows. The first that solves this one too is
        the answer; otherwise the methods for a kernel matrix start from the last.
    capacity : int
        The most rows of a float64 working set, for a kernel matrix that is not held whole. One in
        float32 may have twice as many.
    """
    if not qp.is_feasible:
        raise ValueError("The QP is infeasible: its box and its budget do not allow its totals.")
    limit = max_iter if max_iter >= 0 else 2000 * len(qp.lower) + 100_000
    if isinstance(qp.gram, Factored):
        solution = _through_matrix(qp, qp.gram, tol, limit, capacity)
        solution = solution or solve_primal(qp, tol, limit, starts)
    else:
        solution = solve_dual(qp, tol, limit, starts, capacity)
    solution.n_iter = max(solution.n_iter, 1)
    return solution
