"""Any cvxpy primal, solved in its own units, and its Karush–Kuhn–Tucker conditions."""

import math
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular

from npsvm.models import Primal
from npsvm.runtime.arrays import Array
from npsvm.solver.reference import run_clarabel

Multipliers = dict[str, Array]


def solve_tightly(problem: cp.Problem) -> str:
    """Clarabel's status."""
    try:
        run_clarabel(problem)
    except cp.SolverError:
        return cp.SOLVER_ERROR
    return problem.status


def _is_equality(constraint: cp.Constraint) -> bool:
    return isinstance(constraint, cp.constraints.Equality)


class Reference:
    """A primal, and the units in which it is solved and judged.

    Clarabel's tolerances are absolute for small numbers. So the problem is lent three sizes, and
    nothing else: ``norm`` of ‖R·normal‖, ``size`` of the objective, and ``unit`` of f.
    """

    def __init__(
        self, primal: Primal, normal: str, R: Array | None, norm: float, size: float, unit: float
    ) -> None:
        self.objective = primal.problem.objective.expr
        self.variables: dict[str, Any] = primal.problem.var_dict
        self.constraints = dict(primal.constraints)
        for name, variable in self.variables.items():  # as from nonneg=True
            self.constraints |= {f"bound {k} of {name}": c for k, c in enumerate(variable.domain)}
        if normal not in self.variables:
            raise ValueError(f"The primal needs a cvxpy variable named {normal!r}.")
        self.normal = normal
        self.R = np.eye(self.variables[normal].size) if R is None else R
        self.norm = norm
        self.size = size
        self.unit = unit

    def solve(self, fixed: dict[str, Any] | None = None) -> tuple[str, Multipliers | None]:
        """Set the variables that are not fixed. Return Clarabel's status and multipliers."""
        scaled = {}
        for name, variable in self.variables.items():
            new = cp.Variable(variable.shape)
            if fixed and name in fixed:
                scaled[id(variable)] = cp.Constant(fixed[name])
            elif name == self.normal:
                scaled[id(variable)] = self.norm * np.linalg.inv(self.R) @ new
            else:
                scaled[id(variable)] = (math.sqrt(self.size) if name == "u" else self.unit) * new
        constraints = {}
        for name, constraint in self.constraints.items():
            if not (left := constraint.expr.tree_copy(scaled) / self.unit).is_constant():
                constraints[name] = left == 0 if _is_equality(constraint) else left <= 0
        objective = cp.Minimize(self.objective.tree_copy(scaled) / self.size)
        status = solve_tightly(cp.Problem(objective, list(constraints.values())))
        if status not in cp.settings.SOLUTION_PRESENT:
            return status, None
        for variable in self.variables.values():
            variable.save_value(np.asarray(scaled[id(variable)].value))
        return status, {n: c.dual_value * self.size / self.unit for n, c in constraints.items()}

    @property
    def value(self) -> float:
        """The primal objective, at the variables' present values."""
        return np.asarray(self.objective.value).item()

    def infeasibility(self) -> float:
        """The largest violation of a constraint."""
        return (
            np.max([0.0, *(np.max(c.residual) for c in self.constraints.values())]) / self.unit
            + 0.0
        )

    def residuals(self, multipliers: Multipliers) -> dict[str, float]:
        """The KKT residuals. A bound without a multiplier gets the one that stationarity leaves."""
        terms = [cp.sum(cp.multiply(m, self.constraints[n].expr)) for n, m in multipliers.items()]
        gradient = {name: np.zeros(variable.size) for name, variable in self.variables.items()}
        gradient |= _gradient(self.objective + sum(terms))
        every = dict(multipliers)
        for name in self.constraints.keys() - multipliers:
            slopes = _gradient(cp.sum(self.constraints[name].expr))
            variable, slope = slopes.popitem()
            if slopes or variable not in gradient or slope.size != self.constraints[name].size:
                raise ValueError(f"multipliers must give {name!r}, which is no simple bound.")
            every[name] = -gradient.pop(variable) / slope

        mass = self.size / self.unit
        residuals = {}
        for number, (name, slope) in enumerate(gradient.items(), 1):
            # cvxpy's own names differ from plane to plane.
            label = f"variable {number}" if name == f"var{self.variables[name].id}" else name
            if name == self.normal:
                residual = np.linalg.norm(solve_triangular(self.R, slope, trans="T")) / self.norm
            else:
                residual = np.linalg.norm(slope) / (math.sqrt(self.size) if name == "u" else mass)
            residuals[f"stationarity in {label}"] = float(residual)
        signed = {n: np.ravel(m) for n, m in every.items() if not _is_equality(self.constraints[n])}
        products = [np.abs(m * np.ravel(self.constraints[n].expr.value)) for n, m in signed.items()]
        return residuals | {
            "primal feasibility": self.infeasibility(),
            "dual feasibility": max([0.0, *(-m.min() for m in signed.values())]) / mass,
            "complementary slackness": sum(map(np.sum, products)) / self.size,
        }

    def limit(self, check: str, rtol: float) -> float:
        """The objective is quadratic in the normal and in u, so rtol in it is √(2·rtol) in them."""
        return math.sqrt(2 * rtol) if check.split()[-1] in (self.normal, "u") else rtol

    def doubt(self, own_residuals: dict[str, float], dual_gap: float, rtol: float) -> str:
        """How far either solve, judged alone and against ‖w‖², falls short; empty if neither."""
        alone = own_residuals | {"the dual's certificate": dual_gap}
        alone["complementary slackness"] *= self.size / self.norm**2
        worst = max(alone, key=lambda check: alone[check] / self.limit(check, rtol))
        if alone[worst] <= self.limit(worst, rtol):
            return ""
        return f"the reference reached only {alone[worst]:.1e} in {worst}"


def _gradient(expression: cp.Expression) -> dict[str, Array]:
    slopes: Any = expression.grad.items()
    return {v.name(): np.ravel(g.toarray() if sparse.issparse(g) else g) for v, g in slopes}
