"""The certificate: a bound on the duality gap of a plane and a point, whatever found them.

For a feasible c and any plane (w, u, offsets), primal less dual objective is the sum of::

    ½‖w − Φᵀc‖² + ½‖u − Φᵀ(t∘c)‖²        how far the plane is from the one that c gives
    the linear gap at the plane's values     what each row could gain by moving within its box

Nothing cancels in it, so a bound on each term's rounding error gives a bound on the whole.
"""

import math
from dataclasses import dataclass

import numpy as np

from npsvm.runtime.arrays import Array
from npsvm.runtime.compiled import jit
from npsvm.solver.gram import Dense, Factored
from npsvm.solver.linearised import LinearGap, best_multipliers, linear_gap
from npsvm.solver.problem import QP
from npsvm.solver.rounding import UNIT, accurate_dot, multiply_exactly
from npsvm.solver.solution import Solution

GAIN_SHARE = 1e-6
"""Where ‖w‖² is below this share of what the plane gains over a flat one, the share replaces it."""

CANCELLED = 1e-13
"""A column of Xᵀc counts as zero below this share of Σ|c| times the column's root mean square."""

FLAT_GAP = 1e-12
"""A flat plane counts as optimal if its gap is below this share of the objective."""

ENTRY_ERROR = 4 * UNIT
"""The error allowed for in a kernel value Kᵢⱼ, as a share of √(KᵢᵢKⱼⱼ)."""

NOISE = 32 * UNIT
"""The most that is forgiven in a gradient entry, as a share of the terms that it sums."""


def certify(qp: QP, c: Array) -> Solution:
    """Measure a point, from whatever solver, and the plane that it gives.

    ``relative_gap ≤ tol`` proves ``gap ≤ tol·‖w‖²``, or else one of two things.

    - With a factored matrix: the gap is at most ``tol·GAIN_SHARE`` of the objective, and of what
      the plane gains over a flat one. This serves columns so large that ``‖w‖²`` is lost in the
      objective's rounding error.
    - With any other: ``gap ≤ tol·‖w‖²`` holds once each row's linear cost is moved by its rounding
      error, and that error is at most ``tol`` times the margin. This serves a box so wide that it
      multiplies the error into a gap that no float64 vector could close.

    ``vanishes`` proves that the optimal ``‖w‖²`` is at most the problem's floor. With a factored
    matrix it also holds if w = 0 meets the optimality conditions to ``CANCELLED`` in each column
    and to ``FLAT_GAP`` in the objective, which does not depend on the columns' units.
    """
    c = np.ascontiguousarray(c, float)
    if isinstance(qp.gram, Factored):
        return certify_plane(qp, c)
    return certify_expansion(qp, c)


def _total_gap(qp: QP, linear: LinearGap, distance: float = 0.0) -> float:
    """The whole gap, at a point next to ours that meets the sums and the budget exactly."""
    if not qp.is_feasible:
        return math.inf
    distance += linear.infeasibility * qp.longest_row
    gap = linear.bound + linear.infeasibility * linear.steepest + distance * distance / 2
    return gap if gap < math.inf else math.inf  # an overflow may have made it NaN


def _share(part: float, whole: float) -> float:
    return part / whole if 0 < whole < math.inf and part < math.inf else math.inf


# ---- A plane with explicit normals, on rows X


def expand(qp: QP, c: Array, correction: Array) -> tuple[Array, Array]:
    """The rows Xᵀc and Xᵀ(t∘c) at ``c + correction``, and bounds on their errors."""
    X = qp.gram.features()
    vectors, errors = np.zeros((2, 2, X.shape[1]))
    vectors[0], errors[0] = accurate_dot(c, correction, X)
    if qp.has_second_term:
        scaled, lost = multiply_exactly(qp.second_scale, c)
        vectors[1], errors[1] = accurate_dot(scaled, lost + qp.second_scale * correction, X)
    return vectors, errors


@jit
def _values(X: Array, normals: Array, t: Array, cost: Array, gradient: Array, error: Array) -> None:
    """Fill in Xw + t∘Xu + cost, and a bound on its error."""
    w = normals[0]
    u = normals[1]
    for i in range(len(X)):
        row = X[i]
        value = size = 0.0
        for j in range(len(row)):
            value += row[j] * (w[j] + t[i] * u[j])
            size += abs(row[j]) * (abs(w[j]) + abs(t[i] * u[j]))
        gradient[i] = value + cost[i]
        error[i] = UNIT * ((len(row) + 4) * size + abs(cost[i]))


def _plane_gap(
    qp: QP, c: Array, correction: Array, normals: Array, offered: Array | None = None
) -> tuple[LinearGap, Array]:
    """The linear gap of a plane, and its offsets: the usual ones, unless the offered do better."""
    gradient, error = np.empty((2, len(c)))
    X = np.ascontiguousarray(qp.gram.features())
    _values(X, normals, qp.second_scale, qp.linear_cost, gradient, error)
    multipliers = best_multipliers(qp, gradient, 8 * error)
    linear = linear_gap(qp, c, gradient, error, error, multipliers, correction)
    if offered is not None and linear.bound > 1e-11 * (normals[0] @ normals[0]):
        other = linear_gap(qp, c, gradient, error, error, offered, correction)
        if other.bound < linear.bound / 2:
            return other, offered
    return linear, multipliers


def _cancelled(qp: QP, weights: Array, vector: Array) -> bool:
    """Whether a sum of rows with these weights is zero in every column, on that column's scale."""
    limit = CANCELLED * np.abs(weights).sum()
    if vector @ vector > limit**2 * qp.gram.scale:
        return False
    X = qp.gram.features()
    return bool((vector**2 <= limit**2 * np.einsum("ij,ij->j", X, X) / len(X)).all())


def certify_plane(
    qp: QP,
    c: Array,
    normals: Array | None = None,
    multipliers: Array | None = None,
    correction: Array | None = None,
) -> Solution:
    """Measure the plane with the rows w and u of ``normals``, by default those that c gives.

    ``multipliers`` are offsets to try beside the usual ones. ``correction`` holds further digits of
    c: in a column of size 1e9, no float64 vector c has Xᵀc close enough to w.
    """
    if correction is None:
        correction = np.zeros(len(c))
    expanded, errors = expand(qp, c, correction)
    if normals is None:
        normals = expanded
    w, u = normals
    linear, multipliers = _plane_gap(qp, c, correction, normals, multipliers)
    residuals = np.abs(normals - expanded) + errors
    gap = _total_gap(qp, linear, math.sqrt(np.vdot(residuals, residuals)))
    squared_norm = float(w @ w)
    objective = float(
        np.vdot(expanded, expanded) / 2 + qp.linear_cost @ c + qp.absolute_cost @ np.abs(c)
    )

    scale = squared_norm
    vanishes = qp.floor > 0 and math.sqrt(squared_norm) + math.sqrt(2 * gap) <= math.sqrt(qp.floor)
    cancelled = _cancelled(qp, c, np.abs(expanded[0]) + errors[0])
    if cancelled or squared_norm <= max(qp.floor, GAIN_SHARE * abs(objective)):
        scaled = qp.second_scale * c
        no_u = _cancelled(qp, scaled, np.abs(expanded[1]) + errors[1])
        flat = _plane_gap(qp, c, correction, np.array([0 * w, 0 * u if no_u else u]))[0]
        flat_gap = flat.bound + flat.infeasibility * flat.steepest
        scale = max(scale, GAIN_SHARE * min(flat.forgiven - gap, abs(objective) - gap))
        vanishes |= (
            cancelled
            and (no_u or _cancelled(qp, scaled, residuals[1]))
            and flat.infeasibility <= CANCELLED * np.abs(c).sum()
            and flat_gap <= FLAT_GAP * abs(objective)
        )
        # The flat plane is within its gap of the optimum, so ½‖w*‖² is no more than that.
        distances = np.abs(expanded - [0 * w, 0 * u if no_u else u]) + errors
        vanishes |= 2 * _total_gap(qp, flat, math.sqrt(np.vdot(distances, distances))) <= qp.floor
    return Solution(
        problem=qp,
        c=c,
        normal=w,
        second_normal=u,
        block_multipliers=multipliers,
        squared_norm=squared_norm,
        objective=objective,
        gap=gap,
        relative_gap=_share(gap, scale),
        vanishes=bool(vanishes) and gap < math.inf,
    )


# ---- A plane that is a kernel expansion


@dataclass(kw_only=True, eq=False)
class Expansion(Solution):
    """A solution whose plane is a kernel expansion, with what the dual methods need to go on.

    Attributes
    ----------
    products : ndarray of shape (2, n)
        ``Kc`` and ``K(t∘c)``.
    product_errors : ndarray of shape (2,)
        Times √Kᵢᵢ, these bound the errors of the products' i-th entries.
    gradient, noise : ndarray
        The gradient of the smooth terms, and an estimate of how far rounding blurs each entry.
    remaining : float
        The gap without that noise: what more steps could gain.
    unresolved : bool
        Whether the optimal ‖w‖² is lost in that noise, so that more steps are of no use.
    """

    products: Array
    product_errors: Array
    gradient: Array
    noise: Array
    remaining: float
    unresolved: bool


def _products(qp: QP, c: Array, known: Expansion | None, accurately: bool) -> tuple[Array, Array]:
    """Kc and K(t∘c), and the factors that bound their errors. |Kᵢⱼ| is at most √(KᵢᵢKⱼⱼ)."""
    change = c if known is None else c - known.c
    vectors = np.array([change, qp.second_scale * change])
    sizes = np.abs(vectors) @ qp.gram.row_lengths
    if accurately and isinstance(qp.gram, Dense):
        zeros = np.zeros(len(c))
        products = np.array([accurate_dot(v, zeros, qp.gram.K)[0] for v in vectors])
        return products, (ENTRY_ERROR + 2 * UNIT + (4 * (len(c) + 1) * UNIT) ** 2) * sizes
    terms = np.count_nonzero(change)
    if known is not None and not terms:
        return known.products, known.product_errors
    products = qp.gram.dot(vectors)
    errors = (ENTRY_ERROR + (terms + 2) * UNIT) * sizes
    if known is None:
        return products, errors
    rounding = UNIT * (np.abs([c, qp.second_scale * c]) @ qp.gram.row_lengths)
    return known.products + products, known.product_errors + errors + rounding


@jit
def _evaluate(
    c: Array,
    products: Array,
    product_errors: Array,
    lengths: Array,
    t: Array,
    linear_cost: Array,
    absolute_cost: Array,
    out: Array,
) -> tuple[float, float, float, float]:
    """Fill ``out`` with the gradient, its error bound and noise, and a flat plane's first two.

    Returns cᵀKc, a bound on its error, the objective's other terms, and Σ (1 + tᵢ²)Kᵢᵢcᵢ².
    """
    gradient = out[0]
    error = out[1]
    noise = out[2]
    flat_gradient = out[3]
    flat_error = out[4]
    squared_norm = norm_error = other_terms = size = 0.0
    for i in range(len(c)):
        second = t[i] * products[1, i]
        first_error = lengths[i] * product_errors[0]
        flat_gradient[i] = second + linear_cost[i]
        flat_error[i] = abs(t[i]) * lengths[i] * product_errors[1]
        flat_error[i] += 3 * UNIT * (abs(second) + abs(linear_cost[i]))
        gradient[i] = products[0, i] + flat_gradient[i]
        error[i] = first_error + flat_error[i] + 2 * UNIT * abs(products[0, i])
        squared_norm += c[i] * products[0, i]
        norm_error += abs(c[i]) * (first_error + len(c) * UNIT * abs(products[0, i]))
        other_terms += c[i] * (second / 2 + linear_cost[i]) + abs(c[i]) * absolute_cost[i]
        size += (1 + t[i] * t[i]) * (lengths[i] * c[i]) * (lengths[i] * c[i])
    for i in range(len(c)):
        noise[i] = NOISE * (lengths[i] * math.sqrt((1 + t[i] * t[i]) * size) + abs(gradient[i]))
    return max(squared_norm, 0.0), norm_error, other_terms, size


def certify_expansion(
    qp: QP, c: Array, known: Expansion | None = None, accurately: bool = False
) -> Expansion:
    """Measure the plane whose coefficients are c.

    The products are updated from those of ``known``, a point with the same K and t. Or else they
    are summed ``accurately``, which is slower and leaves only the error of K's own entries.
    """
    products, product_errors = _products(qp, c, known, accurately)
    gradient, error, noise, flat_gradient, flat_error = out = np.empty((5, len(c)))
    squared_norm, norm_error, other_terms, size = _evaluate(
        c,
        products,
        product_errors,
        qp.gram.row_lengths,
        qp.second_scale,
        qp.linear_cost,
        qp.absolute_cost,
        out,
    )
    multipliers = best_multipliers(qp, gradient, noise)
    linear = linear_gap(qp, c, gradient, error, noise, multipliers)
    gap = _total_gap(qp, linear)

    least_norm = squared_norm - norm_error
    margin = qp.largest_cost or _share(2 * least_norm, sum(map(abs, qp.totals)))
    forgiven = _total_gap(qp, linear._replace(bound=linear.forgiven))
    relative_gap = min(
        _share(gap, least_norm), max(_share(forgiven, least_norm), _share(linear.shift, margin))
    )
    unresolved = math.sqrt(squared_norm) + math.sqrt(2 * linear.forgiven) <= math.sqrt(
        100 * NOISE * size
    )

    # Two bounds on the optimal ‖w‖: through our plane's gap, and through the flat plane's.
    greatest_length = math.sqrt(squared_norm + norm_error)
    vanishes = greatest_length + math.sqrt(2 * gap) <= math.sqrt(qp.floor)
    if not vanishes and greatest_length**2 <= qp.floor:
        offsets = best_multipliers(qp, flat_gradient, flat_error)
        flat = linear_gap(qp, c, flat_gradient, flat_error, flat_error, offsets)
        vanishes = 2 * _total_gap(qp, flat, greatest_length) <= qp.floor
    return Expansion(
        problem=qp,
        c=c,
        block_multipliers=multipliers,
        squared_norm=squared_norm,
        objective=squared_norm / 2 + other_terms,
        gap=gap,
        relative_gap=math.inf if unresolved else relative_gap,
        vanishes=vanishes and gap < math.inf,
        products=products,
        product_errors=product_errors,
        gradient=gradient,
        noise=noise,
        remaining=linear.forgiven,
        unresolved=unresolved,
    )
