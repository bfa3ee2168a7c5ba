"""The data of one plane."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from npsvm.runtime.arrays import Array
from npsvm.solver import Factored, Gram, Streamed


@dataclass
class PlaneData:
    """Two classes as one plane sees them. The plane puts the other class where f is negative.

    Attributes
    ----------
    own, other : slice
        The rows of the plane's own class A and of the other class B.
    weight, membership : ndarray
        How many times each row counts, and its fuzzy membership s.
    gram : Gram
        The kernel matrix of all the rows, built at first use. ``gram.dense()`` is the array.
    linear : bool
        Whether the kernel is the linear one.
    memo : dict
        What :meth:`remember` keeps.

    Examples
    --------
    >>> from npsvm.models import PlaneData
    >>> data = PlaneData.from_rows([[0.0], [1.0]], [[3.0]])
    >>> data.p, data.q, data.fill(1, -1)
    (2.0, 1.0, array([ 1.,  1., -1.]))
    """

    own: slice
    other: slice
    weight: Array
    membership: Array
    build_gram: Callable[[], Gram]
    linear: bool = False
    memo: dict[Any, Any] = field(default_factory=dict)

    @classmethod
    def from_rows(cls, A: Any, B: Any, s_A: Any = None, s_B: Any = None) -> PlaneData:
        """The rows A against the rows B, under the linear kernel, with their memberships."""
        X = np.vstack([A, B], dtype=float)
        own = slice(0, len(A))
        other = slice(len(A), len(X))
        data = cls(own, other, np.ones(len(X)), np.ones(len(X)), lambda: Factored(X), linear=True)
        data.membership = data.fill(1 if s_A is None else s_A, 1 if s_B is None else s_B)
        return data

    def reversed(self) -> PlaneData:
        """The same rows, as the other class's plane sees them."""
        return replace(self, own=self.other, other=self.own)

    def remember[T](self, compute: Callable[[PlaneData], T]) -> T:
        """``compute(self)``, once for both planes and for a search's cells with this kernel."""
        if compute not in self.memo:
            self.memo[compute] = compute(self)
        return self.memo[compute]

    @property
    def gram(self) -> Gram:
        return self.remember(_build_gram)

    @cached_property
    def p(self) -> float:
        """The own class's total weight."""
        return float(self.weight[self.own].sum())

    @cached_property
    def q(self) -> float:
        """The other class's total weight."""
        return float(self.weight[self.other].sum())

    @cached_property
    def shares(self) -> Array:
        """sᵢ/p on the own class and sⱼ/q on the other, where a row of weight 2 counts twice."""
        return self.membership * self.weight / self.fill(self.p, self.q)

    @cached_property
    def mean_memberships(self) -> tuple[float, float]:
        """Those of the own class and of the other."""
        weighted = self.membership * self.weight
        return float(weighted[self.own].sum() / self.p), float(weighted[self.other].sum() / self.q)

    def fill(self, own: Array | float, other: Array | float) -> Array:
        """A vector over all rows, from its values on each class."""
        values = np.empty(len(self.weight))
        values[self.own] = own
        values[self.other] = other
        return values


def _build_gram(data: PlaneData) -> Gram:
    return data.build_gram()


def spread(data: PlaneData) -> float:
    """The mean diagonal of the centred kernel matrix. Some 200 rows stand for a large one."""
    index = np.arange(len(data.weight))
    sampled = isinstance(data.gram, Streamed) or np.ptp(data.gram.diagonal) == 0
    step = 1 + len(index) // 200 if sampled else 1
    rows = np.sort(np.concatenate([index[data.own][::step], index[data.other][::step]]))
    gram = data.gram if step == 1 else data.gram.take(rows)
    share = data.weight[rows] / data.weight[rows].sum()
    return max(float(share @ gram.diagonal - gram.dot(share[None])[0] @ share), 0.0)


def least_variance(data: PlaneData) -> float:
    """Of the linear kernel's columns that vary; 0 if the columns are not at hand."""
    if not isinstance(data.gram, Factored):
        return 0.0
    variances = np.var(data.gram.X, axis=0)
    varying = variances[variances > 1e-24 * data.gram.X[0] ** 2]
    return float(varying.min()) if varying.size else 0.0
