"""Check a fitted model against its primal and its dual, solved apart."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from npsvm.exceptions import IllPosedError
from npsvm.models.base import Quotient
from npsvm.models.ranges import POSITIVE
from npsvm.runtime.threads import serial_blas
from npsvm.verification import eigenproblem
from npsvm.verification.planes import Fitted, read_planes
from npsvm.verification.problem import PlaneProblem
from npsvm.verification.replay import classifier_and_rows
from npsvm.verification.report import Finding, Verification

if TYPE_CHECKING:
    import cvxpy as cp

__all__ = ["PlaneProblem", "Verification", "verify"]


def _examine(plane: PlaneProblem, fitted: Fitted, rtol: float, dual: Any) -> Finding:
    from npsvm.verification import optimality  # it imports cvxpy

    if not all(np.isfinite(value).all() for value in fitted.variables.values()):
        return Finding.unsolved(plane.name, "the fitted plane is not finite", accurate=True)
    try:
        plane.model.check(plane.sides)
    except IllPosedError as error:
        return Finding.unsolved(plane.name, str(error), accurate=True)
    primal = plane.model.primal(plane.sides, plane.features)
    if not isinstance(primal, Quotient):
        return optimality.examine(plane, primal, fitted, rtol, dual)
    if dual is not None:
        raise ValueError("This model solves an eigenproblem, so there is no dual QP to replace.")
    return eigenproblem.examine(plane.name, primal, fitted, rtol)


def verify(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    rtol: float = 1e-7,
    dual: Callable[[PlaneProblem], cp.Problem] | None = None,
) -> Verification:
    """Check that a model's planes solve its problem on (X, y).

    For each plane, cvxpy solves the primal and the dual apart. The Karush–Kuhn–Tucker conditions
    are evaluated at the primal's variables and the dual's multipliers. The plane in the model's
    public attributes is then compared with the primal's, within what the model's ``tol`` promises.

    Parameters
    ----------
    model : estimator
        An npsvm estimator or one of your own, scikit-learn's ``SVC`` or ``NuSVC``, or a pipeline or
        a search that ends in one. If it is not fitted, a clone is fitted. A fitted step that draws
        the training rows at random, such as a sampler, needs a ``random_state``.
    X : array-like
        The rows, as given to ``fit``. With a kernel, two classes may have up to 4,000 distinct
        rows; the time grows with the cube of that number.
    y : array-like
        Their labels.
    sample_weight : array-like, optional
        Their weights, if ``fit`` had any.
    rtol : float, default=1e-7
        How closely the primal and the dual must agree.
    dual : callable, optional
        Another dual to try in place of ours. It takes a
        :class:`~npsvm.verification.PlaneProblem` and returns a cvxpy problem whose variables are
        named for the multipliers: ``"alpha"``, ``"beta"`` and ``"gamma"``, as far as the model has
        them. The value of a minimisation is negated.

    Returns
    -------
    Verification
        With ``ok``, ``status``, ``failed``, ``table`` and ``objectives``.

    Notes
    -----
    Every value is relative, so a tiny ``‖w‖`` passes or fails nothing by itself.

    ========================  ====================================================================
    duality gap               The two objectives' difference, over their size.
    stationarity              The Lagrangian's gradient. In w (z in the twin models) it is over
                              ``‖w‖``. There and in u its limit is ``√(2·rtol)``, since the
                              objective is quadratic. In the variables that have a sign
                              constraint, it defines that constraint's multiplier.
    primal feasibility        The largest violation, over the size of f.
    dual feasibility          The most negative multiplier, over the multipliers' sum.
    complementary slackness   Σ ``|multiplier × constraint|``, over the objective's size.
    fitted w                  ``‖w − w*‖/‖w*‖``.
    fitted objective          The primal objective at the fitted plane, less the optimum, over its
                              size. This judges b, ε and d, which need not be unique, and u.
    fitted attributes         How far the attributes and the predictions contradict each other.
    ========================  ====================================================================

    A model without a dual is held to its primal alone. GEPSVM is no quadratic programme. Its
    eigen-residual is checked, and its Rayleigh quotient against the least eigenvalue, as SciPy
    finds it.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from npsvm import ParNuFNPSVM, verify
    >>> X, y = load_iris(return_X_y=True)
    >>> model = ParNuFNPSVM().fit(X[50:], y[50:])
    >>> verify(model, X[50:], y[50:]).ok
    True
    >>> model.intercept_ += 0.01
    >>> verify(model, X[50:], y[50:]).failed
    ['fitted objective']
    """
    POSITIVE.check("rtol", rtol, "verify")
    model, X, y = classifier_and_rows(model, X, y, sample_weight)
    with serial_blas():
        planes = read_planes(model, X, y, sample_weight)
        findings = [_examine(plane, fitted, rtol, dual) for plane, fitted in planes]
    return Verification(type(model).__name__, findings)
