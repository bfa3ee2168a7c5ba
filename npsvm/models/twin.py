"""TWSVM, TBSVM and GEPSVM: planes that fit their own class by least squares.

All three work with z = (w, b), H = [A 1] and G = [B 1]. In kernel form the rows of A and B are
rows of the kernel matrix, and w holds the coefficients of a kernel expansion.
"""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.linalg import solve_triangular

from npsvm.models.base import RESOLUTION, DualModel, Model, Plane, Primal, Quotient, Solver
from npsvm.models.data import PlaneData, spread
from npsvm.models.ranges import AUTO, POSITIVE
from npsvm.runtime.arrays import Array
from npsvm.runtime.linalg import divide_by_triangle, ridge_triangle, row_products, top_eigenpair
from npsvm.solver import QP, Dense, Factored, Gram, Solution

MOST_COLUMNS = 8000
"""Of H: the distinct rows of two classes, or with the linear kernel the features, if fewer."""
TWSVM_RIDGE = 1e-6
"""TWSVM's ridge, there only because HᵀH may be singular."""
DELTAS = 1.0, 100.0, 0.1, 1e-2, 1e-3, 1e-4, 1e-6
"""Linear GEPSVM's automatic δ for each row of standardised data. Of equals, the earlier wins."""
NEGLIGIBLE = 1e-9
"""A row this close to the margin of 1 counts as on it. A large C would magnify its rounding."""


def primal(H: Array, G: Array, C: Array | float, ridge: float) -> Primal:
    """TBSVM's plane z = (w, b) of the rows H = [A 1] against G = [B 1]. TWSVM has no ridge."""
    import cvxpy as cp

    z, xi = cp.Variable(H.shape[1], name="z"), cp.Variable(len(G), name="xi")
    return Primal.of(
        cp.sum_squares(H @ z) / 2  # the own class, by least squares
        + ridge * cp.sum_squares(z) / 2
        + cp.sum(cp.multiply(C, xi)),
        gamma=G @ z <= -1 + xi,
        theta1=xi >= 0,
    )


def _features(data: PlaneData) -> Array:
    return data.gram.features()


def _columns(data: PlaneData) -> Array:
    """A over B. Scaling the kernel's columns by √weight makes weights repetition."""
    return data.remember(_features) if data.linear else data.gram.dense() * np.sqrt(data.weight)


def design(data: PlaneData) -> tuple[Array, Array]:
    """H, with each row scaled by √weight, and G."""
    rows = np.column_stack([_columns(data), np.ones(len(data.weight))])
    return np.sqrt(data.weight[data.own, None]) * rows[data.own], rows[data.other]


def _unit_penalty(data: PlaneData) -> float:
    """1, unless the weights average less. Then the penalty that is as strong against them."""
    mean = min(1.0, float(data.weight.mean()))
    return mean if data.linear else mean**2  # a kernel's columns are weighted too


class LeastSquares(Model):
    """What the three share: the term ‖Hz‖² + ridge·‖z‖², which is ‖Rz‖²."""

    @property
    def penalty(self) -> float:
        """The weight of ‖z‖²."""
        raise NotImplementedError

    def check(self, data: PlaneData) -> None:
        size, unit = len(data.weight), "rows"
        if data.linear and isinstance(data.gram, Factored):
            size, unit = data.gram.X.shape[1], "features"
        if size > MOST_COLUMNS:
            raise ValueError(
                f"A least-squares plane factorises a dense square matrix of {size:,} {unit}, and "
                f"its limit is {MOST_COLUMNS:,}. Use NPSVM, which needs no such matrix."
            )

    def normal(self, data: PlaneData, coef: Array, w: Array, b: float) -> tuple[str, Array]:
        return "z", np.append(w if data.linear else coef / np.sqrt(data.weight), b)

    def norm_factor(self, data: PlaneData) -> Array:
        """R afresh, so that a check does not rest on the fit's own."""
        H = design(data)[0]
        return np.linalg.qr(np.vstack([H, np.sqrt(self.penalty) * np.eye(H.shape[1])]), mode="r")

    def whitened(self, data: PlaneData) -> tuple[Array, Array, Gram]:
        """R, Z = GR⁻¹ and ZZᵀ. R comes from QR: forming HᵀH would square the condition number."""
        key = "whitened", data.own.start
        if key not in data.memo or data.memo[key][0] != self.penalty:
            H, G = design(data)
            R = ridge_triangle(H, self.penalty)
            Z = divide_by_triangle(G, R)
            gram = Factored(Z) if len(R) < len(Z) else Dense(row_products(Z))
            data.memo[key] = self.penalty, R, Z, gram
        return data.memo[key][1:]

    def plane(self, data: PlaneData, z: Array) -> tuple[Plane, Array]:
        """The plane z, not yet certified, and its f on the rows. It vanishes if f hardly varies."""
        plane = Plane(z[:-1], z[-1], gap=np.inf)
        if data.linear:
            w = z[:-1]
            # The shortest expansion w = Σ coef·x, so that ``coef`` means the same in every model.
            plane.coef = np.linalg.lstsq(_columns(data).T, w)[0]
            plane.w = w if isinstance(data.gram, Factored) else None
        else:
            plane.coef = z[:-1] * np.sqrt(data.weight)
        f = plane.project(data) + plane.b
        flat = np.ptp(f) ** 2 <= RESOLUTION * np.abs(f).max() ** 2
        plane.vanishes = bool(flat or plane.squared_norm <= 0)
        return plane, f

    def squares(self, data: PlaneData, z: Array, f: Array, pull: Array) -> tuple[float, float]:
        """‖Rz‖², and ‖R⁻ᵀr‖² for the residual r = HᵀHz + ridge·z + Gᵀ·pull, from the rows."""
        v = data.fill(data.weight[data.own] * f[data.own], pull)
        if data.linear:
            products = v @ _columns(data)
        else:
            products = np.sqrt(data.weight) * data.gram.dot(v[None])[0]
        residual = np.append(products, v.sum()) + self.penalty * z
        residual = solve_triangular(self.whitened(data)[0], residual, "T", check_finite=False)
        unseen = 0.0
        if data.linear and not isinstance(data.gram, Factored):  # directions lost in forming K
            unseen = float(np.finfo(float).eps * data.gram.diagonal.sum() * (v @ v)) / self.penalty
        size = v[data.own] @ f[data.own] + self.penalty * (z @ z)
        return float(size), float(residual @ residual + unseen)


class Twin(LeastSquares, DualModel):
    """One plane of TWSVM or TBSVM."""

    C: Any
    ridge: Any

    ranges = {"C": POSITIVE | AUTO, "ridge": POSITIVE | AUTO}
    remedy = "Lower C"
    penalty = property(lambda self: self.ridge)

    def candidates(self, data: PlaneData) -> list[Self]:
        """C = p/q weighs the classes alike. The ridge shrinks with weights that average below 1."""
        C = data.p / data.q if self.C == "auto" else self.C
        ridge = _unit_penalty(data) if self.ridge == "auto" else self.ridge
        return [replace(self, C=C, ridge=ridge)]

    def primal(self, data: PlaneData, features: Array) -> Primal:
        return primal(*design(data), self.C * data.weight[data.other], self.ridge)

    def dual(self, data: PlaneData) -> QP:
        """The dual in c = −γ, with the matrix G(HᵀH + ridge·I)⁻¹Gᵀ."""
        cap = self.C * data.weight[data.other]
        return QP(
            self.whitened(data)[2],
            lower=-cap,
            upper=np.zeros(len(cap)),
            totals=(),  # there is no equality
            linear_cost=np.ones(len(cap)),  # −Σγ
        )

    def recover(self, data: PlaneData, solution: Solution) -> Plane:
        """z = −(HᵀH + ridge·I)⁻¹Gᵀγ. Its gap is measured again, on the rows and not on Z."""
        R, Z, _ = self.whitened(data)
        whitened_z = solution.c @ Z if solution.normal is None else solution.normal
        z = solve_triangular(R, whitened_z, check_finite=False)
        plane, f = self.plane(data, z)
        gamma = -solution.c
        size, stationarity = self.squares(data, z, f, gamma)
        crossing = f[data.other] + 1
        crossing[np.abs(crossing) <= NEGLIGIBLE] = 0
        slackness = self.C * data.weight[data.other] @ np.maximum(crossing, 0) - gamma @ crossing
        plane.gap = (stationarity / 2 + slackness) / size if size else np.inf
        # Tiny columns make f nearly flat too. It stands if it varies far more than it can be wrong.
        error = np.sqrt(stationarity + 2 * abs(slackness))
        plane.vanishes &= bool(np.ptp(f) <= max(100 * error, 10 * NEGLIGIBLE))
        plane.n_iter = solution.n_iter
        return plane

    def multipliers(self, data: PlaneData, solution: Solution) -> dict[str, Array]:
        return {"gamma": -solution.c}


class Proximal(LeastSquares):
    """One plane of GEPSVM: the z that minimises (‖Hz‖² + δ‖z‖²)/‖Gz‖²."""

    delta: Any

    ranges = {"delta": POSITIVE | AUTO}
    reported = ("delta",)
    tries_every_setting = True
    remedy = "Change delta"
    penalty = property(lambda self: self.delta)

    def candidates(self, data: PlaneData) -> list[Self]:
        """Too small a δ lets a linear plane rest on a rare indicator, and ignore all else."""
        if self.delta != "auto":
            return [self]
        if not data.linear:
            return [replace(self, delta=0.01 * _unit_penalty(data))]
        variance = min(1.0, data.remember(spread) / _columns(data).shape[1])
        return [replace(self, delta=(data.p + data.q) * variance * share) for share in DELTAS]

    def primal(self, data: PlaneData, features: Array) -> Quotient:
        G = design(data)[1]
        return Quotient(self.norm_factor(data), np.sqrt(data.weight[data.other, None]) * G)

    def fit(self, data: PlaneData, solve: Solver) -> Plane:
        """GᵀG may be singular, so take the largest eigenpair of the reversed problem.

        With y = Rz that is the largest of ZᵀZ. The certificate is its relative residual.
        """
        R, Z, gram = self.whitened(data)
        root = np.sqrt(data.weight[data.other])
        Z = root[:, None] * Z
        wide = isinstance(gram, Dense)
        M = gram.dense() * np.outer(root, root) if wide else row_products(Z.T)
        value, vector, next_value = top_eigenpair(M) if len(M) > 1 else (M[0, 0], M[0], 0.0)
        y = vector @ Z if wide else vector
        z = solve_triangular(R, -y if root @ (Z @ y) > 0 else y, check_finite=False)
        z /= np.linalg.norm(z)
        plane, f = self.plane(data, z)
        size, residual = self.squares(data, z, f, -(data.weight * f)[data.other] / value)
        plane.gap = float(np.sqrt(residual / size))
        plane.d = 0.0
        if next_value >= value * (1 - RESOLUTION):
            plane.vanishes = True  # no one plane is the best
        return plane
