"""An answer to a :class:`QP`, and what is proved about it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from npsvm.runtime.arrays import Array
from npsvm.solver.problem import QP

EXACT = 1e-9
"""A relative gap that counts as the optimum itself. Where it is cheap, the solver goes so far."""


@dataclass(kw_only=True, eq=False)
class Solution:
    """A point of a :class:`QP`, the plane that it gives, and what is proved about them.

    Attributes
    ----------
    problem : QP
        The problem.
    c : ndarray
        The point.
    normal, second_normal : ndarray or None
        For a factored matrix XXᵀ, the plane's vectors w and u. They are found in the primal, and
        stand for ``Xᵀc`` and ``Xᵀ(t∘c)``, which rounding may spoil. For any other matrix they are
        None, and the plane is the kernel expansion with the coefficients c.
    block_multipliers : ndarray of shape (2, 2)
        For each block, the multipliers that price its positive and its negative part. They differ
        only where the budget binds. They are the plane's offsets.
    squared_norm, objective : float
        ``‖w‖²``, and the objective at c.
    gap : float
        A bound on the duality gap that allows for all rounding. The plane's primal objective is
        within it of the optimum, and so are ``objective`` and ``½‖w − w*‖²``.
    relative_gap : float
        The one number that ``tol`` bounds: ``gap / ‖w‖²``, or less on the two further grounds
        that the solver's page gives. It is infinite where rounding hides w.
    vanishes : bool
        Whether the optimal w is proved to be zero, in the sense that the solver's page gives.
    n_iter : int
        Steps taken.

    Examples
    --------
    >>> import numpy as np
    >>> from npsvm.solver import QP, Factored, solve
    >>> gram = Factored(np.array([[3.0], [1.0]]))
    >>> qp = QP(gram, lower=[0, -10], upper=[10, 0], linear_cost=[-1, 1])
    >>> solution = solve(qp, tol=1e-4)
    >>> solution.relative_gap <= 1e-4
    True
    >>> print(solution.normal.round(6), -solution.block_multipliers[0, 0].round(6))  # w and b
    [1.] -2.0
    """

    problem: QP
    c: Array
    normal: Array | None = None
    second_normal: Array | None = None
    block_multipliers: Array
    squared_norm: float
    objective: float
    gap: float
    relative_gap: float
    vanishes: bool
    n_iter: int = 0

    @cached_property
    def free(self) -> np.ndarray:
        """Which variables are neither zero nor at a bound."""
        return self.problem.free(self.c)

    @property
    def n_free(self) -> int:
        """How many those are."""
        return int(np.count_nonzero(self.free))
