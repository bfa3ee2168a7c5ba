"""C-SVC, ν-SVC and par-ν-SVM: one plane between the classes, with y = +1 on its own side."""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np

from npsvm.exceptions import IllPosedError
from npsvm.models.automatic import hulls_apart, steps
from npsvm.models.base import DualModel, Plane, Primal, least_squared_norm
from npsvm.models.data import PlaneData
from npsvm.models.ranges import AUTO, BOOLEAN, FRACTION, POSITIVE
from npsvm.runtime.arrays import Array
from npsvm.solver import QP, Solution

COSTS = 300.0, 100.0, 30.0, 10.0, 2.0, 1.0, 1.0
"""Cν in each automatic setting. It is the cost of ‖u‖², through which alone C matters."""


def c_primal(X: Array, y: Array, C: Array | float) -> Primal:
    """C-SVC on rows X with labels y = ±1."""
    import cvxpy as cp

    N, n = X.shape
    w, b, xi = cp.Variable(n, name="w"), cp.Variable(name="b"), cp.Variable(N, name="xi")
    return Primal.of(
        cp.sum_squares(w) / 2 + cp.sum(cp.multiply(C, xi)),
        alpha=cp.multiply(y, X @ w + b) >= 1 - xi,
        theta1=xi >= 0,
    )


def nu_primal(
    X: Array, y: Array, nu: float, C: float = 1.0, s: Array | float = 1.0, parametric: bool = False
) -> Primal:
    """ν-SVC, which has C = 1, no u, and calls d ρ; or par-ν-SVM. s weighs the rows."""
    import cvxpy as cp

    N, n = X.shape
    w, b, xi = cp.Variable(n, name="w"), cp.Variable(name="b"), cp.Variable(N, name="xi")
    u = cp.Variable(n, name="u") if parametric else np.zeros(n)
    d = cp.Variable(name="d")
    return Primal.of(
        cp.sum_squares(w) / 2
        + C * (nu * (cp.sum_squares(u) / 2 - d) + cp.sum(cp.multiply(s, xi)) / N),
        alpha=cp.multiply(y, X @ w + b) >= X @ u + d - xi,
        theta1=xi >= 0,
        theta2=d >= 0,
    )


class CParallel(DualModel):
    """C-SVC."""

    C: float

    ranges = {"C": POSITIVE}
    between_classes = True
    class_weight_is_cost = True
    remedy = "Weigh the classes alike"

    def primal(self, data: PlaneData, features: Array) -> Primal:
        return c_primal(features, data.fill(1, -1), self.C * data.weight)

    def dual(self, data: PlaneData) -> QP:
        """The dual in c = y∘α."""
        cap = self.C * data.weight
        return QP(
            data.gram,
            lower=data.fill(0, -cap[data.other]),
            upper=data.fill(cap[data.own], 0),
            totals=(0.0,),  # yᵀα = 0
            linear_cost=data.fill(-1, 1),  # −Σα
            floor=least_squared_norm(data, self.C * min(data.p, data.q)),
        )

    def recover(self, data: PlaneData, solution: Solution) -> Plane:
        return Plane.of(solution, b=-solution.block_multipliers[0, 0])

    def multipliers(self, data: PlaneData, solution: Solution) -> dict[str, Array]:
        return {"alpha": data.fill(1, -1) * solution.c}


class NuParallel(DualModel):
    """ν-SVC, or with ``parametric`` our convex reconstruction of par-ν-SVM.

    ``balanced`` weighs the rows so that each class has half of the weight.
    """

    nu: Any
    C: Any = 1.0
    parametric: bool = False
    balanced: Any = False

    ranges = {"nu": FRACTION | AUTO, "C": POSITIVE | AUTO, "balanced": BOOLEAN | AUTO}
    reported = "C", "nu"
    between_classes = True
    remedy = "Raise nu"

    def class_shares(self, data: PlaneData) -> tuple[float, float]:
        """The shares of the weight that the own class and the other have."""
        total = data.p + data.q
        return (0.5, 0.5) if self.balanced else (data.p / total, data.q / total)

    def row_shares(self, data: PlaneData) -> Array:
        """Each row's share of the weight: 1/N, without weights."""
        own, other = self.class_shares(data)
        return data.weight * data.fill(own / data.p, other / data.q)

    def candidates(self, data: PlaneData) -> list[Self]:
        """A lower Cν and a higher ν both lead away from collapse."""
        model = replace(self, balanced=self.nu == "auto") if self.balanced == "auto" else self
        settings = []
        for cost, share in steps(data, self.C, self.nu, COSTS):
            nu = share * 2 * min(model.class_shares(data)) if self.nu == "auto" else self.nu
            settings.append(replace(model, nu=nu, C=cost / nu if self.C == "auto" else self.C))
        return settings

    def is_safe(self, data: PlaneData) -> bool:
        own, other = self.class_shares(data)
        return hulls_apart(data, self.nu / (2 * own), 0.0, self.nu / (2 * other))

    def check(self, data: PlaneData) -> None:
        if self.nu > (limit := 2 * min(self.class_shares(data))) * (1 + 1e-12):
            raise IllPosedError(
                f"The dual is infeasible and the primal unbounded: nu = {self.nu:.6g} exceeds its "
                f"limit {limit:.6g}, twice the smaller class's share of the rows. Lower nu.",
                "infeasible",
            )

    def primal(self, data: PlaneData, features: Array) -> Primal:
        s = len(features) * self.row_shares(data)
        return nu_primal(features, data.fill(1, -1), self.nu, self.C, s, self.parametric)

    def dual(self, data: PlaneData) -> QP:
        """The dual in c = y∘α/(Cν/2). It is homogeneous, so Σα ≥ Cν holds with equality."""
        cap = 2 / self.nu * self.row_shares(data)
        y = data.fill(1, -1)
        return QP(
            data.gram,
            lower=data.fill(0, -cap[data.other]),
            upper=data.fill(cap[data.own], 0),
            blocks=(data.own, data.other),
            totals=(1.0, -1.0),  # yᵀα = 0 and Σα = Cν
            second_scale=y * self.parametric / math.sqrt(self.C * self.nu),  # αᵀKα/(Cν)
            floor=least_squared_norm(data),
        )

    def recover(self, data: PlaneData, solution: Solution) -> Plane:
        """The blocks' multipliers are (w − u)·φ on one margin and (w + u)·φ on the other."""
        scale = self.C * self.nu / 2
        own, other = scale * solution.block_multipliers[:, 0]
        margin_scale = -self.parametric * math.sqrt(self.C * self.nu) / 2  # u = −Σαφ/(Cν)
        return Plane.of(solution, -(own + other) / 2, scale, margin_scale, d=(own - other) / 2)

    def multipliers(self, data: PlaneData, solution: Solution) -> dict[str, Array]:
        return {"alpha": self.C * self.nu / 2 * data.fill(1, -1) * solution.c}

    def dual_value(self, solution: Solution) -> float:
        return -((self.C * self.nu / 2) ** 2) * solution.objective
