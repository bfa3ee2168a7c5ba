"""What the certificate claims, against optima that are found without it."""

from dataclasses import replace
from fractions import Fraction
from itertools import compress

import numpy as np
import pytest

from npsvm.solver import QP, Dense, Factored, certificate, certify, primal, solve
from npsvm.solver.certificate import GAIN_SHARE, certify_plane
from npsvm.solver.rounding import accurate_dot, multiply_exactly

from .oracles import cvxpy_plane, exact, exact_optimum, plane_of, primal_objective
from .problems import SHAPES, dual, factored, mixed_units

pytestmark = pytest.mark.filterwarnings("error")
TOL = 1e-4


def promised(solution):
    """The most that a certified plane on a factored matrix may lie above the optimum."""
    return TOL * max(solution.squared_norm, GAIN_SHARE * abs(solution.objective))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("exponents", [(-6, 9), (7, 9), (-6, -4)], ids=["mixed", "huge", "tiny"])
def test_at_most_one_problem_in_twenty_is_left_uncertified(shape, exponents):
    solutions = [solve(factored(seed, shape, exponents=exponents), TOL) for seed in range(100)]
    assert sum(not s.vanishes and s.relative_gap > TOL for s in solutions) <= 5
    assert sum(s.relative_gap <= TOL for s in solutions) >= 20


@pytest.mark.parametrize("shape", ["nu-SVC", "nu-NPSVM"])
def test_a_collapse_does_not_depend_on_units(shape):
    """These planes collapse just where two hulls meet, which no change of units alters."""
    plain, mixed = (
        [solve(factored(seed, shape, exponents=exponents), TOL).vanishes for seed in range(60)]
        for exponents in [(0, 0), (-6, 9)]
    )
    assert plain == mixed
    assert 0 < sum(plain) < len(plain)


def test_a_collapse_that_u_hides_is_found_and_is_true(monkeypatch):
    problems = [factored(seed, "par-nu-NPSVM") for seed in range(120)]
    found = [solve(qp, TOL).vanishes for qp in problems]
    monkeypatch.setattr(primal, "_prove_collapse", lambda *_: None)
    hidden = [qp for qp in compress(problems, found) if not solve(qp, TOL).vanishes]
    assert hidden
    for qp in hidden:  # w can only vanish where the two hulls meet, in any units
        X = qp.gram.X / qp.gram.X.std(axis=0)
        plain = replace(qp, gram=Factored(X), second_scale=np.zeros(len(X)))
        assert solve(plain, TOL).vanishes


@pytest.mark.parametrize("shape", SHAPES)
def test_a_rescaled_cvxpy_primal_finds_no_better_plane(shape):
    matched = 0
    for seed in range(12):
        qp = factored(seed, shape)
        X, solution = qp.gram.X, solve(qp, TOL)
        if solution.vanishes or (plane := cvxpy_plane(qp, X, abs(solution.objective))) is None:
            continue
        excess = primal_objective(qp, X, *plane_of(solution, X)) - primal_objective(qp, X, *plane)
        assert excess <= solution.gap
        assert solution.relative_gap > TOL or excess <= promised(solution)
        matched += abs(excess) <= 1e-5 * abs(solution.objective)
    assert matched


def tiny_problem(seed, shape, exponents):
    X, _, C, nu = mixed_units(seed, shape, rows=4, columns=2, exponents=exponents)
    qp = dual(shape, Factored(X), 2, C, nu)
    return X, qp, *exact_optimum(qp, X)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(6))
def test_every_claim_holds_in_exact_arithmetic(shape, seed):
    X, qp, optimum, w = tiny_problem(seed, shape, (-6, 9) if seed < 4 else (-1, 4))
    rng = np.random.default_rng(seed)
    floor = float(w @ w) * 0.99
    for gram in (qp.gram, Dense(X @ X.T)):
        problem = replace(qp, gram=gram, floor=floor)
        best = solve(problem, TOL)
        nearby = [best.c * (1 + size * rng.normal(size=4)) for size in (1e-15, 1e-8, 1e-2)]
        points = [best] + [certify(problem, c) for c in nearby + list(map(qp.feasible, nearby))]
        for solution in points:
            plane = plane_of(solution, X)
            error = plane[0] - w
            excess = primal_objective(qp, X, *plane) - optimum
            assert error @ error / 2 <= excess <= solution.gap
            assert not (solution.vanishes and floor)
            if solution.relative_gap <= TOL and gram is qp.gram:
                assert excess <= promised(solution)
            elif solution.relative_gap <= TOL:
                assert error @ error <= 4 * TOL * solution.squared_norm


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("degree", [1, 2])
def test_a_badly_scaled_kernel_matrix_is_never_certified_wrongly(shape, degree):
    certified = 0
    for seed in range(16):
        X, *rest = mixed_units(seed, shape, rows=40, columns=2, exponents=(-2, 7 / degree))
        if degree == 2:  # the features of the kernel (x·z + 1)²
            X = np.c_[X, np.ones(40)]
            X = (X[:, :, None] * X[:, None]).reshape(40, -1)
        solution = solve(dual(shape, Dense(X @ X.T), *rest), TOL)
        qp = dual(shape, Factored(X), *rest)
        better = solve(qp, TOL)
        ours = primal_objective(qp, X, *plane_of(solution, X))
        assert ours - primal_objective(qp, X, *plane_of(better, X)) <= solution.gap
        if solution.relative_gap <= TOL and better.relative_gap <= TOL:
            certified += 1
            error = plane_of(solution, X)[0] - exact(better.normal)
            assert error @ error <= 4 * TOL * solution.squared_norm + 4 * better.gap
    assert certified or shape.endswith("nu-NPSVM")  # most of those collapse


@pytest.mark.parametrize("shape", ["nu-SVC", "nu-NPSVM"])
def test_a_norm_that_rounds_below_zero_does_not_stop_the_solver(shape):
    """That befalls about one of these problems in a hundred; which, depends on the processor."""
    for seed in range(300):
        X, *rest = mixed_units(seed, shape, rows=40, columns=2, exponents=(-6, 9))
        qp = dual(shape, Dense(X @ X.T), *rest)
        c = solve(qp, TOL).c
        assert (qp.lower <= c).all()
        assert (c <= qp.upper).all()


@pytest.fixture
def age_and_timestamp():
    rng = np.random.default_rng(0)
    age = np.sort(rng.normal(45, 12, 300) + rng.normal(0, 4, 300))[::-1] + rng.normal(0, 4, 300)
    X = np.c_[age, rng.normal(1.7e9, 2e7, 300)]
    return X - X.mean(axis=0)


def test_a_plane_that_ignores_the_small_column_is_refused(age_and_timestamp):
    X = age_and_timestamp
    blind = solve(dual("NPSVM", Factored(X * [0, 1]), 150, 1.0, None), TOL)
    for gram in (Factored(X), Dense(X @ X.T)):
        solution = certify(dual("NPSVM", gram, 150, 1.0, None), blind.c)
        assert solution.relative_gap > 1
        assert not solution.vanishes


def test_an_error_in_the_plane_or_the_point_is_caught(age_and_timestamp):
    qp = dual("NPSVM", Factored(age_and_timestamp), 150, 1.0, None)
    best = solve(qp, TOL)
    normals = np.array([best.normal, best.second_normal])
    assert certify_plane(qp, best.c, normals).relative_gap <= TOL
    moved = normals + np.array([[0, 1e-9], [0, 0]])  # nothing to ‖w‖, but 2% of the margin
    assert certify_plane(qp, best.c, moved).relative_gap > TOL
    assert certify_plane(qp, 0.999 * best.c, normals).relative_gap > TOL
    assert certify_plane(qp, 1.001 * best.c, normals).gap == np.inf  # outside the box


def test_the_exact_check_catches_a_bound_that_leaves_out_rounding(monkeypatch):
    measure = certificate.linear_gap

    def forgiving(*arguments):
        linear = measure(*arguments)
        return linear._replace(bound=linear.forgiven, shift=0.0)

    monkeypatch.setattr(certificate, "linear_gap", forgiving)
    with pytest.raises(AssertionError):  # noqa: PT012
        for seed in range(6):
            test_every_claim_holds_in_exact_arithmetic("C-SVC", seed)


@pytest.mark.parametrize("kind", [Factored, lambda X: Dense(X @ X.T)])
@pytest.mark.parametrize("limits", [{"totals": (3.001,)}, {"totals": (-1.0,), "budget": 0.999}])
def test_an_infeasible_problem_is_refused_and_never_certified(kind, limits):
    qp = QP(kind(np.eye(3)), -np.ones(3), np.ones(3), floor=100.0, **limits)
    with pytest.raises(ValueError, match="infeasible"):
        solve(qp, TOL)
    solution = certify(qp, qp.feasible(np.zeros(3)))
    assert solution.relative_gap == np.inf
    assert not solution.vanishes


def test_accurate_sums_keep_to_their_bounds_where_plain_ones_have_no_digit_right():
    rng = np.random.default_rng(0)
    v, M = rng.normal(size=200), rng.normal(size=(200, 5)) * 10 ** rng.uniform(-6, 9, 5)
    M[-1] = -(v[:-1] @ M[:-1]) / v[-1]
    small = v * rng.normal(size=200) * 1e-17
    truth = (exact(v) + exact(small)) @ exact(M)
    value, error = accurate_dot(v, small, M)
    assert (abs(exact(value) - truth) <= error).all()
    assert (error < 1e-6 * abs(exact(v @ M) - truth)).all()

    rounded, lost = multiply_exactly(v, small)
    truth = exact(v) * exact(small)
    assert (abs(exact(rounded) + exact(lost) - truth) <= abs(truth) * Fraction(1, 2**100)).all()
