"""Each model's dual and recovery, against its primal written out again as a plain loss."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from scipy.linalg import eig

from npsvm.models import PlaneData
from npsvm.models.nonparallel import Nonparallel
from npsvm.models.nu_nonparallel import NuNonparallel
from npsvm.models.parallel import CParallel, NuParallel
from npsvm.models.twin import Proximal, Twin
from npsvm.solver import Dense, Factored, solve
from npsvm.solver.reference import run_clarabel

P, Q = 17, 23
MODELS = [
    CParallel(0.7),
    NuParallel(0.45),
    NuParallel(0.45, 2.0, parametric=True),
    Nonparallel(0.7, 0.4, 0.15),
    Nonparallel(0.7, 1.5, 0.0),
    NuNonparallel(1.8, 0.35, 0.3, parametric=False),
    NuNonparallel(1.8, 0.35, 0.3),
    NuNonparallel(1.0, 0.3, 0.3),
    NuNonparallel(1.5, 1.0, 0.5),
    Twin(0.6, 0.3),
    Twin(0.6, 1e-6),
]


def data_of(seed, fuzzy=True):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(P + Q, 3)) + np.repeat([1.0, -1.0], [P, Q])[:, None]
    weight, s = (rng.integers(1, 4, P + Q), rng.uniform(0.4, 1, P + Q)) if fuzzy else (1, 1)
    ones = np.ones(P + Q)
    return PlaneData(
        slice(0, P), slice(P, P + Q), weight * ones, s * ones, lambda: Factored(X), True
    )


def fit(model, data):
    return model.candidates(data)[0].fit(data, lambda qp: solve(qp, 1e-14))


def loss(model, data, w, b, u, d, epsilon):
    """The primal objective without slacks, on rows that are repeated in place of being weighted."""
    repeats = data.weight.astype(int)
    X, s, y = (np.repeat(a, repeats, 0) for a in (data.gram.X, data.membership, data.fill(1, -1)))
    f, g, A, B = X @ w + b, X @ u + d, y > 0, y < 0
    half = cp.sum_squares(w) / 2
    match model:
        case CParallel(C):
            return half + C * cp.sum(cp.pos(1 - cp.multiply(y, f)))
        case NuParallel(nu, C):
            hinge = cp.mean(cp.pos(g - cp.multiply(y, f)))
            return half + C * (nu * (cp.sum_squares(u) / 2 - d) + hinge)
        case Nonparallel(C1, C2, width):
            return half + C1 * cp.sum(cp.pos(cp.abs(f[A]) - width)) + C2 * cp.sum(cp.pos(f[B] + 1))
        case NuNonparallel(C, nu1, nu2):
            band = nu1 * epsilon + s[A] @ cp.pos(cp.abs(f[A]) - epsilon) / A.sum()
            margin = nu2 * (cp.sum_squares(u) / 2 - d) + s[B] @ cp.pos((f + g)[B]) / B.sum()
            return half + C * band + margin
        case Twin(C, ridge):
            fit = cp.sum_squares(f[A]) / 2
            return fit + ridge * (half + b**2 / 2) + C * cp.sum(cp.pos(f[B] + 1))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_primal_dual_and_recovered_plane_reach_the_least_loss(model, seed):
    data = data_of(seed)
    X, w, b = data.gram.X, cp.Variable(3), cp.Variable()
    u = cp.Variable(3) if getattr(model, "parametric", False) else np.zeros(3)
    objective = loss(model, data, w, b, u, cp.Variable(nonneg=True), cp.Variable(nonneg=True))
    run_clarabel(least := cp.Problem(cp.Minimize(objective)))
    assert np.linalg.norm(w.value) > 1e-2

    run_clarabel(primal := model.primal(data, X).problem)
    solution = solve(model.dual(data), 1e-10)
    plane = model.recover(data, solution)
    u = np.zeros(3) if plane.margin_coef is None else plane.margin_coef @ X
    attained = loss(model, data, plane.coef @ X, plane.b, u, plane.d, plane.epsilon).value
    np.testing.assert_allclose(
        [primal.value, model.dual_value(solution), attained], least.value, 1e-7
    )
    np.testing.assert_allclose(plane.w, w.value, atol=1e-5 * np.linalg.norm(w.value))
    assert plane.squared_norm == pytest.approx(w.value @ w.value, rel=1e-5)
    assert min(plane.d, plane.epsilon) >= 0


@pytest.mark.parametrize("model", MODELS[:-2], ids=repr)
def test_the_dual_sees_the_rows_only_through_their_kernel(model):
    data, dense = data_of(0), data_of(0)
    dense.build_gram = lambda: Dense(data.gram.dense())
    first, second = fit(model, data), fit(model, dense)
    X = data.gram.X
    np.testing.assert_allclose(second.coef @ X, first.coef @ X, atol=1e-7)
    np.testing.assert_allclose([second.b, second.d], [first.b, first.d], atol=1e-7)


@pytest.mark.parametrize("parametric", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_the_nus_bound_the_errors_and_the_support_vectors(seed, parametric):
    data, nu1, nu2 = data_of(seed, fuzzy=False), 0.5, 0.4
    plane, X = fit(NuNonparallel(1.5, nu1, nu2, parametric), data), data.gram.X
    f = X @ plane.w + plane.b
    g = plane.d + (X @ (plane.margin_coef @ X) if parametric else 0)
    assert plane.epsilon > 0
    assert np.mean(np.abs(f[:P]) > plane.epsilon + 1e-9) <= nu1 <= np.mean(plane.coef[:P] != 0)
    assert np.mean((f + g)[P:] > 1e-9) <= nu2 <= np.mean(plane.coef[P:] != 0)


@pytest.mark.parametrize(
    "Model", [lambda C: Nonparallel(1.0, C, 0.1), lambda C: Twin(C or "auto", 0.3)]
)
def test_the_default_margin_cost_weighs_the_classes_alike(Model):
    data = data_of(0)
    ratio = data.weight[:P].sum() / data.weight[P:].sum()
    np.testing.assert_allclose(fit(Model(None), data).coef, fit(Model(ratio), data).coef)


@pytest.mark.parametrize("form", ["linear", "kernel"])
def test_gepsvm_s_plane_is_the_least_eigenvector_of_the_repeated_rows(form):
    data = data_of(0)
    repeats = np.repeat(np.arange(P + Q), data.weight.astype(int))
    columns = data.gram.X[repeats]
    if form == "kernel":
        K = np.exp(data.gram.dense() / 6)
        data = replace(data, build_gram=lambda: Dense(K), linear=False, memo={})
        columns = data.gram.K[np.ix_(repeats, repeats)]
    rows = np.column_stack([columns, np.ones(len(repeats))])
    H, G = rows[repeats < P], rows[repeats >= P]
    values, vectors = eig(G.T @ G, H.T @ H + 0.1 * np.eye(H.shape[1]))
    z = vectors[:, values.real.argmax()].real
    expected = rows @ z / np.linalg.norm(z) * -np.sign((G @ z).sum())
    plane = fit(Proximal(0.1), data)
    np.testing.assert_allclose(
        (data.gram.dense() @ plane.coef + plane.b)[repeats], expected, 0, 1e-8
    )
