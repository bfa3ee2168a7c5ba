"""What a model is, and the plane that it finds."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, dataclass_transform

import numpy as np

from npsvm.models.data import PlaneData, least_variance, spread
from npsvm.models.ranges import Range
from npsvm.runtime.arrays import Array
from npsvm.solver import QP, Solution
from npsvm.solver.certificate import Expansion

if TYPE_CHECKING:
    import cvxpy as cp

RESOLUTION = 1e-11
"""Below this share of its natural size, a kernel's ‖w‖² is lost in rounding error."""

Solver = Callable[[QP], Solution]


@dataclass
class Plane:
    """The function f(x) = Σ coef·K(·, x) + b, and its margin g(x) = Σ margin_coef·K(·, x) + d.

    Attributes
    ----------
    coef, b
        A coefficient for each row, and the offset.
    gap : float
        The certificate, which must not exceed ``tol``: the duality gap over ``‖w‖²``.
    d, margin_coef, epsilon
        The margin, and the half-width of the band around the own class.
    vanishes : bool
        Whether w is zero, as far as float64 can tell.
    w, u : ndarray, optional
        The normals of f and g, where the linear kernel's are found apart from the coefficients.
    projections, squared_norm : optional
        ``f − b`` on the rows, and ``‖w‖²``. They are computed if left out.

    Examples
    --------
    >>> from npsvm.models import Plane
    >>> Plane(coef=[1.0, -1.0], b=0.0, gap=0.0).d
    1.0
    """

    coef: Array
    b: float
    gap: float
    d: float = 1.0
    margin_coef: Array | None = None
    epsilon: float = 0.0
    vanishes: bool = False
    n_iter: int = 1
    w: Array | None = None
    u: Array | None = None
    projections: Array | None = None
    squared_norm: float = np.nan

    @classmethod
    def of(
        cls,
        solution: Solution,
        b: float,
        scale: float = 1.0,
        margin_scale: float = 0.0,
        **rest: Any,
    ) -> Plane:
        """The plane with ``coef = scale·c`` and ``margin_coef = margin_scale·second_scale∘c``."""
        plane = cls(scale * solution.c, b, solution.relative_gap, **rest)
        plane.vanishes = solution.vanishes
        plane.n_iter = solution.n_iter
        plane.squared_norm = scale**2 * solution.squared_norm
        if solution.normal is not None:
            plane.w = scale * solution.normal
        if isinstance(solution, Expansion):
            plane.projections = scale * solution.products[0]
        if margin_scale:
            plane.margin_coef = margin_scale * solution.problem.second_scale * solution.c
            if solution.second_normal is not None:
                plane.u = margin_scale * solution.second_normal
        return plane

    def project(self, data: PlaneData) -> Array:
        """``projections``. If they were left out, compute them and ``squared_norm``."""
        if self.projections is None and self.w is not None:
            self.projections = data.gram.features() @ self.w
            self.squared_norm = float(self.w @ self.w)
        elif self.projections is None:
            self.projections = data.gram.dot(self.coef[None])[0]
            self.squared_norm = float(self.coef @ self.projections)
        return self.projections


class Primal(NamedTuple):
    """A convex cvxpy problem, and its constraints by the names of their multipliers.

    Its variables ``w``, ``b``, ``u``, ``d`` and ``epsilon`` are the plane's. Any others are slacks.

    Examples
    --------
    >>> import cvxpy as cp
    >>> from npsvm.models import Primal
    >>> w = cp.Variable(name="w")
    >>> list(Primal.of(w**2 / 2, alpha=w >= 1).constraints)
    ['alpha']
    """

    problem: cp.Problem
    constraints: dict[str, cp.Constraint]

    @classmethod
    def of(cls, objective: cp.Expression, **constraints: cp.Constraint) -> Primal:
        """Minimise ``objective`` subject to the named constraints."""
        import cvxpy as cp

        return cls(cp.Problem(cp.Minimize(objective), list(constraints.values())), constraints)


class Quotient(NamedTuple):
    """A primal that is not convex: minimise ‖Nz‖²/‖Dz‖², for the numerator N and denominator D."""

    numerator: Array
    denominator: Array


@dataclass_transform(frozen_default=True)
class Model(ABC):
    """The problem of one plane. A subclass is a frozen dataclass of the model's parameters.

    Attributes
    ----------
    ranges : dict of Range
        What each parameter may be.
    reported : tuple of str
        The parameters whose values the estimator shows after a fit, as in ``C_``.
    between_classes : bool
        Whether one plane parts the two classes. Otherwise each class has its own.
    class_weight_is_cost : bool
        Whether ``class_weight`` multiplies the rows' weights. Otherwise it moves the boundary.
    tries_every_setting : bool
        Whether to fit all the candidates and keep the best. Otherwise the first good one is kept.
    remedy : str
        What to try if the plane vanishes.

    Examples
    --------
    >>> from npsvm.models import PlaneData
    >>> from npsvm.models.nonparallel import Nonparallel
    >>> Nonparallel(C=1.0, C_margin=None).candidates(PlaneData.from_rows([[0], [1]], [[3]]))
    [Nonparallel(C=1.0, C_margin=2.0, epsilon=0.1)]
    """

    ranges: ClassVar[dict[str, Range]] = {}
    reported: ClassVar[tuple[str, ...]] = ()
    between_classes: ClassVar[bool] = False
    class_weight_is_cost: ClassVar[bool] = False
    tries_every_setting: ClassVar[bool] = False
    remedy: ClassVar[str] = "Change the parameters"

    def __init_subclass__(cls) -> None:
        dataclass(cls, frozen=True)

    def candidates(self, data: PlaneData) -> list[Self]:
        """The settings to try in turn, with numbers in place of what is automatic."""
        return [self]

    def is_safe(self, data: PlaneData) -> bool:
        """False if this setting may well collapse, so that the fit should start at a later one."""
        return True

    def check(self, data: PlaneData) -> None:  # noqa: B027
        """Raise at once if the problem has no solution, or is too large."""

    @abstractmethod
    def primal(self, data: PlaneData, features: Array) -> Primal | Quotient:
        """The primal in cvxpy, on rows ``features`` with ``K = features @ features.T``."""

    @abstractmethod
    def fit(self, data: PlaneData, solve: Solver) -> Plane:
        """Find the plane. ``solve`` takes a :class:`~npsvm.solver.QP` to its solution."""

    def normal(self, data: PlaneData, coef: Array, w: Array, b: float) -> tuple[str, Array]:
        """The name and the value of the primal's variable that the certificate is about."""
        return "w", w

    def norm_factor(self, data: PlaneData) -> Array | None:
        """R, if the objective squares ‖R·normal‖ in place of ‖w‖."""
        return None


class DualModel(Model):
    """A model that is solved through its dual, and so gets the fast solver and its certificate.

    Examples
    --------
    >>> from npsvm.models import PlaneData
    >>> from npsvm.models.parallel import CParallel
    >>> from npsvm.solver import solve
    >>> model, data = CParallel(C=10.0), PlaneData.from_rows([[1]], [[-1]])
    >>> model.multipliers(data, solve(model.dual(data), tol=1e-9))["alpha"].round(6)
    array([0.5, 0.5])
    """

    @abstractmethod
    def dual(self, data: PlaneData) -> QP:
        """The dual."""

    @abstractmethod
    def recover(self, data: PlaneData, solution: Solution) -> Plane:
        """The plane that a solution of the dual gives."""

    @abstractmethod
    def multipliers(self, data: PlaneData, solution: Solution) -> dict[str, Array]:
        """The primal's multipliers by name. Those of bounds on one variable may be left out."""

    def dual_value(self, solution: Solution) -> float:
        """The Lagrange dual's value, which at the optimum equals the primal's."""
        return -solution.objective

    def fit(self, data: PlaneData, solve: Solver) -> Plane:
        return self.recover(data, solve(self.dual(data)))


def least_squared_norm(data: PlaneData, mass: float | None = None) -> float:
    """A QP's floor. With ``mass``, the margin is 1 and a class's multipliers sum to at most that.

    A linear kernel's spread would be that of its widest column, and so hide the others.
    """
    if data.linear:
        return RESOLUTION * data.remember(least_variance) if mass is None else 0.0
    size = data.remember(spread)
    if mass is None:
        return RESOLUTION * size
    return RESOLUTION * min(size * mass**2, 1 / size) if size else np.inf


def band_multipliers(data: PlaneData, coef: Array) -> dict[str, Array]:
    """α, β and γ of a plane with a band, whose coefficients are (β − α, −γ)."""
    own = coef[data.own]
    return {"alpha": np.maximum(-own, 0), "beta": np.maximum(own, 0), "gamma": -coef[data.other]}
