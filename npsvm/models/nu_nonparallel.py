"""ν-NPSVM, par-ν-NPSVM and par-ν-FNPSVM: one problem."""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np

from npsvm.exceptions import IllPosedError
from npsvm.models.automatic import hulls_apart, steps
from npsvm.models.base import DualModel, Plane, Primal, band_multipliers, least_squared_norm
from npsvm.models.data import PlaneData
from npsvm.models.ranges import AUTO, FRACTION, NONE, POSITIVE
from npsvm.runtime.arrays import Array
from npsvm.solver import QP, Solution

MULTIPLES = 3.0, 2.0, 1.5, 1.2, 1.05, 1.0, 1.0
"""C as a multiple of its least feasible value, in each automatic setting."""


def primal(
    A: Array,
    B: Array,
    C: float,
    nu1: float,
    nu2: float,
    s_A: Array | float = 1.0,
    s_B: Array | float = 1.0,
    parametric: bool = True,
) -> Primal:
    """The plane of the rows A against the rows B. ν-NPSVM has no u, and calls d ρ."""
    import cvxpy as cp

    (p, n), q = A.shape, len(B)
    w, b = cp.Variable(n, name="w"), cp.Variable(name="b")
    u = cp.Variable(n, name="u") if parametric else np.zeros(n)
    d, epsilon = cp.Variable(name="d"), cp.Variable(name="epsilon")
    eta, eta_star = cp.Variable(p, name="eta"), cp.Variable(p, name="eta_star")
    xi = cp.Variable(q, name="xi")
    return Primal.of(
        cp.sum_squares(w) / 2
        + C * (nu1 * epsilon + cp.sum(cp.multiply(s_A, eta + eta_star)) / p)
        + nu2 * (cp.sum_squares(u) / 2 - d)
        + cp.sum(cp.multiply(s_B, xi)) / q,
        alpha=A @ w + b <= epsilon + eta,
        beta=-(A @ w + b) <= epsilon + eta_star,
        gamma=B @ w + b <= -(B @ u + d) + xi,
        theta1=eta >= 0,
        theta2=eta_star >= 0,
        theta3=xi >= 0,
        theta4=d >= 0,
        theta5=epsilon >= 0,
    )


class NuNonparallel(DualModel):
    """One plane of the three ν-nonparallel models; ``parametric`` adds u to the margin.

    The paper's ν₁ and ν₂ are ``nu`` and ``nu_margin``.
    """

    C: Any
    nu: Any
    nu_margin: Any = None
    parametric: bool = True

    ranges = {"C": POSITIVE | AUTO, "nu": FRACTION | AUTO, "nu_margin": FRACTION | NONE}
    reported = "C", "nu", "nu_margin"
    remedy = "Lower C toward 1 or raise nu"
    nu1 = property(lambda self: self.nu)
    nu2 = property(lambda self: self.nu_margin or self.nu)

    def candidates(self, data: PlaneData) -> list[Self]:
        """A lower C and a higher ν both lead away from collapse."""
        own, other = data.mean_memberships
        limit = min(own, other) or 1.0  # at zero no ν is feasible, which ``check`` then reports
        settings = []
        for multiple, share in steps(data, self.C, self.nu, MULTIPLES):
            nu = share * limit if self.nu == "auto" else self.nu
            nu_margin = self.nu_margin or nu
            C = multiple * max(1.0, nu_margin / min(nu, limit)) if self.C == "auto" else self.C
            settings.append(replace(self, C=C, nu=nu, nu_margin=nu_margin))
        if self.C == self.nu == "auto" and self.nu_margin is None and own and other:
            # Each hull shrinks to its class's weighted mean, also where the memberships differ.
            settings[-1] = replace(self, C=other / own, nu=own, nu_margin=other)
        return settings

    def is_safe(self, data: PlaneData) -> bool:
        alpha = max(self.nu1 - self.nu2 / self.C, 0) / 2  # Σα/C, at most
        return hulls_apart(data, alpha + self.nu2 / self.C, alpha, self.nu2)

    def check(self, data: PlaneData) -> None:
        own, other = data.mean_memberships
        limits = {
            "the other class's mean membership. Lower nu_margin": other,
            "C·min(nu, the own class's mean membership). Raise C, or lower nu_margin": (
                self.C * min(self.nu1, own)
            ),
        }
        for explanation, limit in limits.items():
            if self.nu2 > limit * (1 + 1e-12):
                raise IllPosedError(
                    f"The dual is infeasible and the primal unbounded: nu_margin = {self.nu2:.6g} "
                    f"exceeds its limit {limit:.6g}, {explanation} (by default, nu).",
                    "infeasible",
                )

    def primal(self, data: PlaneData, features: Array) -> Primal:
        A = features[data.own]
        B = features[data.other]
        s = data.shares * data.fill(len(A), len(B))
        return primal(A, B, self.C, self.nu1, self.nu2, s[data.own], s[data.other], self.parametric)

    def dual(self, data: PlaneData) -> QP:
        """The dual in c = (β − α, −γ)/ν₂. It is homogeneous, so Σγ ≥ ν₂ holds with equality."""
        cap = data.fill(self.C, 1) * data.shares / self.nu2
        return QP(
            data.gram,
            lower=-cap,
            upper=data.fill(cap[data.own], 0),
            blocks=(data.own, data.other),
            totals=(1.0, -1.0),  # Σβ − Σα = Σγ = ν₂
            budget=max(self.C * self.nu1 / self.nu2 - 1, 0) / 2,  # Σα, from Σ(α + β) ≤ Cν₁
            second_scale=data.fill(0, self.parametric / math.sqrt(self.nu2)),  # γᵀKγ/ν₂
            floor=least_squared_norm(data),
        )

    def recover(self, data: PlaneData, solution: Solution) -> Plane:
        """The blocks' multipliers are w·φ on the band's two edges and (w + u)·φ on the margin."""
        (lower_edge, upper_edge), (margin, _) = self.nu2 * solution.block_multipliers
        b = -(lower_edge + upper_edge) / 2
        epsilon = (upper_edge - lower_edge) / 2
        margin_scale = self.parametric * math.sqrt(self.nu2)  # u = −Σγφ/ν₂
        return Plane.of(solution, b, self.nu2, margin_scale, epsilon=epsilon, d=-margin - b)

    def multipliers(self, data: PlaneData, solution: Solution) -> dict[str, Array]:
        return band_multipliers(data, self.nu2 * solution.c)

    def dual_value(self, solution: Solution) -> float:
        return -(self.nu2**2) * solution.objective
