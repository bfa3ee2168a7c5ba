"""The one quadratic programme that every dual is written as."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from npsvm.runtime.arrays import Array, Indices
from npsvm.runtime.compiled import jit
from npsvm.solver.gram import Gram

Constraints = tuple[Array, Array, Array, Indices, Array, float]
"""What compiled code reads of a QP: lower, upper, absolute_cost, spans, totals and budget."""

_VECTORS = "lower", "upper", "linear_cost", "absolute_cost", "second_scale"


@dataclass(init=False, eq=False)
class QP:
    """A convex quadratic programme with one signed variable for each row of a kernel matrix::

        min  ½ cᵀKc + ½ (t∘c)ᵀK(t∘c) + linear_costᵀc + absolute_costᵀ|c|
        s.t. lower ≤ c ≤ upper
             Σ c[block] = total          for each of at most two blocks
             Σ max(−c[first block], 0) ≤ budget

    A pair of multipliers that share a row, such as α and β of an ε-band, is one variable
    ``c = β − α``. We write ``‖w‖² = cᵀKc``.

    Parameters
    ----------
    gram : Gram
        The kernel matrix K, such as a model's ``data.gram``.
    lower : ndarray
        The box's lower ends: finite, and at most 0.
    upper : ndarray
        Its upper ends: finite, and at least 0.
    blocks : tuple of slice, optional
        One or two runs of rows that together cover all rows. By default, one.
    totals : tuple of float, default=(0.0,)
        The sum of each block, or ``()`` for a problem with no equality.
    linear_cost : ndarray, optional
        The weights of c. By default, zeros.
    absolute_cost : ndarray, optional
        The weights of ``|c|``. By default, zeros.
    second_scale : ndarray, optional
        The vector t. By default, zeros.
    budget : float, default=inf
        The limit on the negative part of the first block. A finite one needs ``totals``, and
        no ``absolute_cost``.
    floor : float, default=0
        The caller counts a ``‖w‖²`` below this as zero.

    Examples
    --------
    The dual of C-SVC with C = 10 in c = y∘α, on the points 1 and −1:

    >>> import numpy as np
    >>> from npsvm.solver import QP, Factored, solve
    >>> gram = Factored(np.array([[1.0], [-1.0]]))
    >>> qp = QP(gram, lower=[0, -10], upper=[10, 0], linear_cost=[-1, 1])
    >>> solve(qp, tol=1e-4).c.round(6)
    array([ 0.5, -0.5])
    """

    gram: Gram
    lower: Array
    upper: Array
    blocks: tuple[slice, ...]
    totals: tuple[float, ...]
    linear_cost: Array
    absolute_cost: Array
    second_scale: Array
    budget: float
    floor: float

    def __init__(
        self,
        gram: Gram,
        lower: Array,
        upper: Array,
        blocks: tuple[slice, ...] | None = None,
        totals: tuple[float, ...] = (0.0,),
        linear_cost: Array | None = None,
        absolute_cost: Array | None = None,
        second_scale: Array | None = None,
        budget: float = math.inf,
        floor: float = 0.0,
    ) -> None:
        n = len(gram.diagonal)
        self.gram = gram
        self.blocks = tuple(slice(*block.indices(n)[:2]) for block in blocks or [slice(n)])
        self.totals = tuple(map(float, totals))
        self.budget = float(budget)
        self.floor = float(floor)
        table = _table(n, lower, upper, linear_cost, absolute_cost, second_scale)
        self.lower, self.upper, self.linear_cost, self.absolute_cost, self.second_scale = table
        least = dict(zip(_VECTORS, table.min(axis=1).tolist(), strict=True))
        most = dict(zip(_VECTORS, table.max(axis=1).tolist(), strict=True))
        self._check(least, most)

        self.spans = np.array([(block.start, block.stop) for block in self.blocks])
        self.has_second_term = bool(least["second_scale"] or most["second_scale"])
        # In a model with a fixed margin, this is that margin.
        self.largest_cost = max(most["linear_cost"], -least["linear_cost"])

    def _check(self, least: dict[str, float], most: dict[str, float]) -> None:
        for name in _VECTORS:
            if not -math.inf < least[name] <= most[name] < math.inf:
                raise ValueError(f"A QP's {name} must be finite.")
        starts, stops = zip(*sorted((b.start, b.stop) for b in self.blocks), strict=True)
        if len(starts) > 2 or (0, *stops) != (*starts, len(self.lower)):
            raise ValueError("A QP's blocks must be one or two slices that cover each row once.")
        if len(self.blocks) != max(len(self.totals), 1) or not math.isfinite(sum(self.totals)):
            raise ValueError("A QP needs one finite total for each block, or no totals or blocks.")
        if most["lower"] > 0 or least["upper"] < 0:
            raise ValueError("A QP's box must hold zero: lower ≤ 0 ≤ upper.")
        if least["absolute_cost"] < 0:
            raise ValueError("A QP's absolute_cost must not be negative, or it is not convex.")
        if not self.budget >= 0:
            raise ValueError(f"A QP's budget must be at least 0, not {self.budget}.")
        if self.budget < math.inf and (most["absolute_cost"] or not self.totals):
            raise ValueError("A QP with a finite budget needs totals, and no absolute_cost.")

    @cached_property
    def constraints(self) -> Constraints:
        """All but the smooth terms, for compiled code."""
        totals = np.array(self.totals)
        return self.lower, self.upper, self.absolute_cost, self.spans, totals, self.budget

    @cached_property
    def longest_row(self) -> float:
        """A bound on how far (w, u) moves when one variable moves by 1."""
        return float((self.gram.row_lengths * (1 + np.abs(self.second_scale))).max())

    @cached_property
    def is_feasible(self) -> bool:
        """Whether the box and the budget allow the totals, up to the rounding of those numbers."""
        slack = 1 + 2e-12
        for block, total, budget in zip(
            self.blocks, self.totals, (self.budget, math.inf), strict=False
        ):
            if total > 0 and total > slack * self.upper[block].sum():
                return False
            if total < 0 and -total > slack * min(-self.lower[block].sum(), budget):
                return False
        return True

    def products(self, c: Array) -> Array:
        """The rows Kc and K(t∘c)."""
        return self.gram.dot(np.array([c, self.second_scale * c]))

    def free(self, c: Array) -> np.ndarray:
        """Which variables are neither zero nor at a bound."""
        return (self.lower < c) & (c < self.upper) & (c != 0)

    def spare(self, c: Array) -> float:
        """The part of the budget that c leaves unused, with rounding error counted as none."""
        spare = self.budget - _negative_part(c[self.blocks[0]])
        return spare if spare >= 10 * _rounding(len(c)) * self.budget else 0.0

    def feasible(self, guess: Array) -> Array:
        """A feasible point near ``guess``; equal to it, if it is feasible."""
        c = np.minimum(np.maximum(guess, self.lower), self.upper)
        first = c[self.blocks[0]]
        if (negative := _negative_part(first)) > self.budget * (1 + 10 * _rounding(len(c))):
            first[first < 0] *= self.budget / negative
        for block, total in zip(self.blocks, self.totals, strict=False):
            _reach(c[block], self.lower[block], self.upper[block], total)
        return c


def _table(n: int, *vectors: Array | None) -> Array:
    table = np.zeros((len(vectors), n))
    for k, vector in enumerate(vectors):
        if vector is None:
            continue
        if (shape := np.shape(vector)) != (n,):
            raise ValueError(
                f"A QP's {_VECTORS[k]} needs one value for each of {n} rows, not {shape}."
            )
        table[k] = vector
    return table


@jit
def _rounding(n: int) -> float:
    """The relative error of a sum of n terms. Equal terms round alike, so their errors add up."""
    return max(1e-13, 6e-17 * n)


@jit
def _negative_part(c: Array) -> float:
    total = 0.0
    for i in range(len(c)):
        total -= min(c[i], 0.0)
    return total


@jit
def _reach(c: Array, lower: Array, upper: Array, total: float) -> None:
    """Bring Σc to ``total``: toward zero first, which spends no budget, and then toward the box."""
    for outward in (0.0, 1.0):
        missing = total
        size = available = 0.0
        for i in range(len(c)):
            missing -= c[i]
            size += abs(c[i])
        if abs(missing) <= _rounding(len(c)) * size:
            return
        bound = upper if missing > 0.0 else lower
        for i in range(len(c)):
            available += max((outward * bound[i] - c[i]) / missing, 0.0)
        for i in range(len(c)):
            room = outward * bound[i] - c[i]
            if room * missing > 0.0:
                c[i] += room / max(available, 1.0)
