"""The automatic settings of the ν models, and a cheap test that one will not collapse.

The dual of a ν model finds the nearest points of two reduced hulls, and w is zero if they meet.
Hulls that lie apart along any one direction do not meet.
"""

from typing import Any

import numpy as np

from npsvm.models.data import PlaneData
from npsvm.runtime.arrays import Array
from npsvm.solver import Factored

SHARES = 0.5, 0.6, 0.7, 0.8, 0.9, 0.99, 1.0
"""ν as a share of its largest value, setting by setting."""
LINEAR_SHARES = 0.1, 0.2, 0.35
"""A linear plane of few features hardly overfits, so it starts nearer to collapse, with these."""


def steps(data: PlaneData, C: Any, nu: Any, costs: tuple[float, ...]) -> list[tuple[float, float]]:
    """A cost and a share for each setting to try: only one, if neither parameter is automatic."""
    usual = list(zip(costs, SHARES, strict=True))
    if nu == "auto" and _has_discriminant(data):
        return [(costs[0], share) for share in LINEAR_SHARES] + usual
    return usual if "auto" in (C, nu) else usual[:1]


def _has_discriminant(data: PlaneData) -> bool:
    """Whether the kernel is linear, and the features few."""
    return data.linear and isinstance(data.gram, Factored)


def _scores(data: PlaneData) -> Array:
    """The rows along Fisher's direction, which rises toward the class whose rows come first."""
    X = data.gram.features()
    share = data.weight / data.fill(data.p, data.q)
    own_mean = share[data.own] @ X[data.own]
    other_mean = share[data.other] @ X[data.other]
    within = X.copy()
    within[data.own] -= own_mean
    within[data.other] -= other_mean
    within *= np.sqrt(share)[:, None]
    scatter = within.T @ within
    difference = (own_mean - other_mean) * (1 if data.own.start == 0 else -1)
    unit = np.sqrt(scatter.diagonal() + difference**2)
    unit[unit == 0] = 1.0
    shrunk = scatter / np.outer(unit, unit) + 1e-3 * np.eye(len(unit))
    return X @ (np.linalg.solve(shrunk, difference / unit) / unit)


def _running_sums(scores: Array, shares: Array) -> Array:
    order = np.argsort(scores)
    sums = np.zeros((2, len(order) + 1))
    np.cumsum([shares[order], (shares * scores)[order]], axis=1, out=sums[:, 1:])
    return sums


def hulls_apart(data: PlaneData, own_mass: float, negative_mass: float, other_mass: float) -> bool:
    """Whether two reduced hulls lie apart, or there is no direction at hand to tell.

    A point of a hull weighs each row by at most its share. The own class's has positive weights of
    ``own_mass`` in all, and negative ones of ``negative_mass``. Each is divided by its net mass.
    """
    if not _has_discriminant(data):
        return True
    key = "running sums", data.own.start, data.mean_memberships
    if key not in data.memo:
        scores = data.remember(_scores) * (1 if data.own.start == 0 else -1)
        parts = (scores, data.own), (-scores, data.own), (-scores, data.other)
        data.memo[key] = [_running_sums(values[rows], data.shares[rows]) for values, rows in parts]
    own_lowest, own_highest, other_highest = data.memo[key]
    own = np.interp(own_mass, *own_lowest) + np.interp(negative_mass, *own_highest)
    other = -np.interp(other_mass, *other_highest)
    return bool(own / (own_mass - negative_mass) > other / other_mass)
