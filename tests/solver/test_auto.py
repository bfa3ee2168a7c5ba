"""The fast solver against the cvxpy primal, which shares no code with it."""

import _thread
import signal
import threading
import time
import tracemalloc
import warnings
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from npsvm import NPSVM, TBSVM, NuNPSVM, ParNuFNPSVM, ParNuNPSVM, ParNuSVM, datasets
from npsvm.estimators import CertifiedNuSVC, CertifiedSVC
from npsvm.estimators.inputs import read_training_set, recipe_of
from npsvm.models.base import PlaneData
from npsvm.models.nonparallel import Nonparallel
from npsvm.models.nu_nonparallel import NuNonparallel
from npsvm.models.parallel import CParallel, NuParallel
from npsvm.solver import Dense, Factored, auto, certify, solve
from npsvm.solver.gram import Part
from npsvm.solver.newton import newton
from npsvm.solver.smo import smo
from npsvm.synthetic import heteroscedastic
from npsvm.verification.agreement import compare_with_primal

from .problems import dual, mixed_units

pytestmark = pytest.mark.filterwarnings("error")


def random_plane(seed):
    """A small problem with weights, memberships, ties and repeated rows."""
    rng = np.random.default_rng(seed)
    p, q, n = rng.integers(3, 30), rng.integers(3, 30), rng.integers(1, 6)
    X = rng.normal(size=(p + q, n)) + (np.arange(p + q) < p)[:, None] * rng.choice([1, 3])
    X = X.round() if seed % 2 else X
    K = np.exp(-np.square(X[:, None] - X).sum(axis=2) / rng.choice([0.5, 4]))
    weight = rng.integers(1, 4, p + q) * 1.0 if seed % 3 else np.ones(p + q)
    s = rng.uniform(0.6, 1, p + q) if seed % 5 else np.ones(p + q)
    gram = Dense(K) if seed % 7 else Factored(X)
    sides = PlaneData(slice(0, p), slice(p, p + q), weight, s, lambda: gram)
    C, nu = rng.choice([1, 1.5, 3, 10, 1e3]), rng.choice([0.1, 0.25, 0.5])
    small = nu * 2 * min(weight[:p].sum(), weight[p:].sum()) / weight.sum()
    models = [
        NuNonparallel(C, nu, nu, parametric=False),
        NuNonparallel(C, nu, nu / 2),
        NuNonparallel(C, nu, nu),
        Nonparallel(C, C * weight[:p].sum() / weight[p:].sum(), nu),
        CParallel(C),
        NuParallel(small, C, parametric=True),
    ]
    return models[seed // 2 % 6], sides


def outcome(model, data, tol):
    """How the solver compares with the primal, unless rounding is more than tol of the margin."""
    solution = solve(model.dual(data), tol)
    if not solution.vanishes and solution.relative_gap > tol:
        rounding = 1e-14 * data.gram.scale * np.abs(solution.c).sum()
        assert rounding > tol * solution.squared_norm
        return "lost in rounding"
    return compare_with_primal(model, data, tol)


def test_random_problems_agree_with_the_primal():
    outcomes = [outcome(*random_plane(seed), tol=1e-6) for seed in range(180)]
    assert set(outcomes) <= {"agrees", "vanishes", "no reference", "lost in rounding"}
    assert outcomes.count("agrees") >= 140


def test_the_corners_of_the_paper_s_grid_agree_with_the_primal():
    bunch = datasets.load("iris")
    X, y = datasets.preprocessor(bunch).fit_transform(bunch.data)[::2], bunch.target[::2]
    outcomes = []
    for sigma, estimator in product((0.25, 1, 4), (NuNPSVM, ParNuFNPSVM)):
        model = estimator(gamma=1 / (2 * sigma**2))
        training = read_training_set(model, X, y)
        views = training.plane_data(training.pairs[0], recipe_of(model))
        for data, C, nu in product(views, (1, 10, 1e5), (0.1, 0.4)):
            plane = NuNonparallel(C, nu, nu, parametric=estimator is ParNuFNPSVM)
            outcomes.append(outcome(plane, data, tol=1e-4))
    assert set(outcomes) <= {"agrees", "vanishes", "no reference", "lost in rounding"}
    assert outcomes.count("agrees") >= len(outcomes) // 2


def test_the_comparison_with_the_primal_can_fail(monkeypatch):
    model, sides = random_plane(1)
    assert compare_with_primal(model, sides) == "agrees"
    other = replace(model, nu=0.55, nu_margin=0.55)
    monkeypatch.setattr(NuNonparallel, "dual", lambda _, s, f=NuNonparallel.dual: f(other, s))
    assert compare_with_primal(model, sides) == "differs"


@pytest.mark.parametrize("seed", range(24))
def test_any_start_reaches_the_same_optimum(seed):
    model, sides = random_plane(seed)
    qp = model.dual(sides)
    cold = solve(qp, 1e-9)
    guess = np.random.default_rng(seed).normal(size=len(cold.c)) * 10
    warm = solve(
        qp, 1e-9, starts=[replace(cold, c=guess, problem=replace(qp, gram=Dense(qp.gram.dense())))]
    )
    assert warm.vanishes == cold.vanishes
    assert cold.vanishes or warm.objective == pytest.approx(cold.objective, rel=1e-8)


def test_a_solution_with_slack_needs_no_steps_at_a_larger_C():
    sides = random_plane(4)[1]
    first = solve(NuNonparallel(1e3, 0.3, 0.3).dual(sides), 1e-4)
    second = solve(NuNonparallel(1e5, 0.3, 0.3).dual(sides), 1e-4, starts=[first])
    assert first.n_iter > 1 == second.n_iter
    np.testing.assert_array_equal(first.c, second.c)


@pytest.mark.parametrize(
    ("model", "strength", "seed"),
    [
        (ParNuNPSVM(1.5, nu=0.3), 0, 2),
        (ParNuNPSVM(1.5, nu=0.3), 2 / 3, 11),
        (CertifiedNuSVC(0.3), 2 / 3, 10),
    ],
)
def test_it_leaves_a_vertex_where_no_multiplier_is_free(model, strength, seed):
    X, y = heteroscedastic(400, strength=strength, random_state=seed)
    assert model.set_params(kernel="linear").fit(X, y).duality_gap_ < 1e-9


@pytest.mark.parametrize("kind", [Factored, lambda X: Dense(X @ X.T)], ids=["factor", "matrix"])
def test_an_objective_below_the_floor_does_not_cut_newton_rounds_short(kind):
    X, p, _, _ = mixed_units(1, "par-nu-SVM", rows=200, columns=20, exponents=(-4, 2))
    qp = dual("par-nu-SVM", kind(X), p, C=1.0, nu=0.5)
    optimum = solve(qp, 1e-9)
    for share in (4.1, 5, 8):
        solution = solve(replace(qp, floor=share * optimum.objective), 1e-4)
        assert solution.vanishes
        assert solution.n_iter < 2 * optimum.n_iter


def test_a_closed_band_has_no_width_at_all():
    bunch = datasets.load("sonar")
    assert not NuNPSVM(100, nu=0.3).fit(bunch.data, bunch.target).epsilon_.any()


@pytest.fixture(scope="module")
def large():
    X, y = make_classification(1700, 8, n_informative=5, weights=[0.65], random_state=0)
    return scale(X), y


@pytest.mark.parametrize("estimator", [NPSVM, NuNPSVM, ParNuFNPSVM, ParNuSVM])
@pytest.mark.parametrize("cache_size", [4, 16], ids=["several working sets", "one working set"])
def test_a_small_cache_changes_nothing(estimator, cache_size, large):
    whole = estimator(tol=1e-8).fit(*large)
    parts = estimator(tol=1e-8, cache_size=cache_size).fit(*large)
    expected = whole.decision_function(large[0])
    assert np.abs(parts.decision_function(large[0]) - expected).max() <= 1e-4 * expected.std()


@pytest.mark.parametrize("model", [NPSVM(), NuNPSVM(1.2, nu=0.6), ParNuSVM()])
def test_the_linear_kernel_equals_its_matrix(model, large):
    X, y = large
    if "rule" in model.get_params():  # the automatic rule differs between the two kernels
        model.set_params(rule="distance")
    linear = model.set_params(kernel="linear", tol=1e-9).fit(X, y).decision_function(X)
    matrix = model.set_params(kernel="precomputed").fit(X @ X.T, y).decision_function(X @ X.T)
    np.testing.assert_allclose(linear, matrix, atol=1e-6 * matrix.std())


@pytest.mark.parametrize(
    "model",
    [
        ParNuFNPSVM(cache_size=16),
        NPSVM(kernel="linear", cache_size=16),
        TBSVM(kernel="linear", cache_size=16),
    ],
)
def test_no_square_matrix_is_formed(model):
    X, y = make_classification(6000, 5, class_sep=2, random_state=0)
    model.fit(X[:1600], y[:1600])  # compiling allocates too
    tracemalloc.start()
    model.fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * 16 * 2**20  # the matrix would take 288 MB


@pytest.mark.parametrize("cache_size", [8, 50, 800])
def test_threads_change_no_bit(cache_size):
    X, y = make_classification(3200, 8, n_informative=5, random_state=0)
    one, two = (ParNuFNPSVM(n_jobs=jobs, cache_size=cache_size).fit(X, y) for jobs in (1, 2))
    np.testing.assert_array_equal(one.dual_coef_, two.dual_coef_)


@pytest.mark.parametrize(
    ("kernel", "rows", "cache_size"),
    [("rbf", 3500, 800), ("rbf", 3500, 60), ("rbf", 3500, 12), ("linear", 9000, 800)],
)
def test_large_problems_agree_with_libsvm(kernel, rows, cache_size):
    X, y = make_classification(rows, 6, n_informative=4, n_redundant=0, random_state=1)
    X = scale(X)
    expected = SVC(C=0.3, kernel=kernel, tol=1e-7).fit(X, y).decision_function(X)
    ours = CertifiedSVC(0.3, kernel=kernel, tol=1e-9, cache_size=cache_size).fit(X, y)
    np.testing.assert_allclose(ours.decision_function(X), expected, atol=1e-3)


@pytest.mark.parametrize("factor", [1e-60, 1, 1e60])
def test_smo_alone_reaches_float64_accuracy_at_any_scale(factor):
    X = np.random.default_rng(0).normal(size=(60, 5))
    K, ones = np.exp(-np.square(X[:, None] - X).sum(axis=2) / 3), np.ones(60)
    sides = PlaneData(slice(0, 25), slice(25, 60), ones, ones, lambda: Dense(factor * K))
    qp = NuNonparallel(2, 0.4, 0.4).dual(sides)
    now = certify(qp, qp.feasible(np.zeros(60)))
    for _ in range(4):  # each restart is from the float64 gradient
        *_, last = smo(now, np.arange(60), 2000)
        now = certify(qp, last.c)
    assert now.relative_gap < 1e-11
    assert [now.c[block].sum() for block in qp.blocks] == pytest.approx(qp.totals, abs=1e-13)


def test_a_fit_that_is_cut_short_warns_with_its_gap(large):
    with pytest.warns(ConvergenceWarning, match="duality gap is") as caught:
        model = NuNPSVM(2, nu=0.5, max_iter=5).fit(*large)
    assert model.n_iter_ <= 5
    assert f"{model.duality_gap_:.3g}" in str(caught[0].message)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_fit_and_its_threads(n_jobs, large, request):
    # A shell's background job starts with Ctrl-C ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    calls, threads = [], set(threading.enumerate())

    def kernel(A, B):
        calls.append(None)
        if len(calls) == stop:
            _thread.interrupt_main()
        if 0 < stop <= len(calls):
            time.sleep(0.2)  # so that the rest of the fit outlasts the interrupt
        return np.exp(-np.square(A[:, None] - B).sum(axis=2) / 8)

    model, stop = NPSVM(kernel=kernel, cache_size=2, n_jobs=n_jobs), -1
    model.fit(*large)
    whole, stop = len(calls), len(calls) // 3
    calls.clear()
    with pytest.raises(KeyboardInterrupt):
        model.fit(*large)
    for thread in set(threading.enumerate()) - threads:
        thread.join()
    assert len(calls) < 0.9 * whole


def test_a_tolerance_beyond_float64_still_ends(large):
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        assert NuNPSVM(3, nu=0.5, tol=1e-300).fit(*large).duality_gap_ < 1e-9


def test_it_does_not_cycle_when_one_class_has_no_free_multiplier():
    bunch = datasets.load("iris")
    X, y = datasets.preprocessor(bunch).fit_transform(bunch.data), bunch.target.to_numpy()
    train, _ = next(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))
    assert NuNPSVM(1, nu=0.2, gamma=0.5).fit(X[train], y[train]).duality_gap_ < 1e-9


def test_newton_steps_end_once_only_rounding_is_left_to_gain():
    """Under a binding budget, the rounding of its sum must not pass for progress."""
    rng = np.random.default_rng(0)
    X = scale(np.hstack([np.eye(8)[rng.integers(0, 8, 900)] for _ in range(3)]))
    K = rbf_kernel(X + 0.3 * rng.normal(size=X.shape), gamma=1 / 24)
    ones = np.ones(900)
    data = PlaneData(slice(0, 450), slice(450, 900), ones, ones, lambda: Dense(K))
    qp = NuNonparallel(1.1, 0.5, 0.5).dual(data)
    exact = solve(qp, 1e-4)
    assert qp.spare(exact.c) == 0
    start = certify(qp, exact.c)
    start.noise[:] /= 4  # as in a larger problem, some rounding now exceeds the allowance for it
    assert newton(start, start.c.copy(), 300, 1e-13) < 30


@pytest.fixture
def wide():
    X, y = make_classification(420, 210, n_informative=20, class_sep=2, random_state=0)
    order = np.argsort(y, kind="stable")
    return scale(X)[order], int((y == 0).sum())


@pytest.mark.parametrize("unit", [1, 1e8], ids=["by its matrix", "by primal steps"])
def test_a_wide_factor_is_certified_on_its_columns_whichever_method_runs(wide, unit, monkeypatch):
    X, p = wide
    X[:, 0] *= unit
    qp = NuNonparallel(1.5, 0.7, 0.7, parametric=False).dual(PlaneData.from_rows(X[:p], X[p:]))
    exact = auto.solve_primal(qp, 1e-9, 200, ())
    calls = []
    monkeypatch.setattr(auto, "solve_primal", lambda *_: calls.append(1) or exact)
    found = solve(qp, 1e-4)
    assert len(calls) == (unit > 1)
    assert max(found.relative_gap, exact.relative_gap) <= 1e-4
    assert np.linalg.norm(found.normal - exact.normal) ** 2 <= 2e-4 * exact.squared_norm


@pytest.mark.parametrize("estimator", [NPSVM, ParNuFNPSVM, TBSVM])
def test_pairs_that_share_one_matrix_get_the_planes_of_their_own_fits(estimator, monkeypatch):
    X, y = make_classification(
        300, 5, n_informative=3, n_classes=3, weights=[0.15, 0.1, 0.75], random_state=0
    )
    parts = []
    monkeypatch.setattr(
        "npsvm.fitting.training.Part", lambda *given: parts.append(given) or Part(*given)
    )
    values = estimator(gamma=0.2).fit(X, y).plane_values(X)
    assert len(parts) == 3
    for k, left_out in enumerate([2, 1, 0]):
        alone = estimator(gamma=0.2).fit(X[y != left_out], y[y != left_out]).plane_values(X)
        np.testing.assert_allclose(values[:, 2 * k : 2 * k + 2], alone, atol=1e-6 * alone.std())
