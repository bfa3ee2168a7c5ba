"""The two models of the book's chapter, of which the package knows nothing."""

import re
import sys
from pathlib import Path
from types import ModuleType

import cvxpy as cp
import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from npsvm import PathSearchCV, verify
from npsvm.models import Primal

CHAPTER = Path(__file__).parents[2] / "book" / "start" / "own-model.md"
own = sys.modules["own_models"] = ModuleType("own_models")
for cell in re.findall(r":tags: \[model\]\n(.*?)```", CHAPTER.read_text("utf-8"), re.S):
    exec(cell, vars(own))


@parametrize_with_checks([own.PinNPSVM(), own.LSTSVM()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("Own", [own.PinNPSVM, own.LSTSVM])
def test_it_verifies_with_weights_and_three_classes_and_a_planted_error_fails(Own, kernel, blobs):
    X, y = blobs(12, 10, 9)
    weight = 1 + np.arange(len(y)) % 3
    model = Own(kernel=kernel).fit(X, y, weight)
    assert verify(model, X, y, weight).ok
    assert verify(model.set_params(C=0.3), X, y, weight).status == "failed"


@pytest.mark.parametrize("Own", [own.PinNPSVM, own.LSTSVM])
def test_a_search_agrees_with_cold_fits(Own, blobs):
    X, y = blobs(30, 25)
    grid = {"C": [0.1, 1, 10], "gamma": [0.1, 1]}
    ours, cold = (kind(Own(), grid, cv=3).fit(X, y) for kind in (PathSearchCV, GridSearchCV))
    np.testing.assert_allclose(*(search.cv_results_["mean_test_score"] for search in (ours, cold)))


def test_a_wrong_map_to_the_multipliers_fails(data):
    class Swapped(own.Pinball):
        def multipliers(self, data, solution):
            right = super().multipliers(data, solution)
            return right | {"gamma": right["mu"], "mu": right["gamma"]}

    class Estimator(own.PinNPSVM):
        model = Swapped

    report = verify(Estimator(), *data)
    assert report.status == "failed"
    assert {"stationarity in w", "complementary slackness"} <= set(report.failed)


def test_its_ranges_are_enforced(data):
    with pytest.raises(ValueError, match="'tau' parameter of PinNPSVM"):
        own.PinNPSVM(tau=2).fit(*data)


def test_unnamed_variables_have_the_same_checks_on_every_plane(data):
    class Unnamed(own.LSTSVM.model):
        def primal(self, data, features):
            primal = super().primal(data, features)
            spare = cp.Variable()
            return Primal.of(primal.problem.objective.expr + spare**2, **primal.constraints)

    class Estimator(own.LSTSVM):
        model = Unnamed

    checks = verify(Estimator(), *data).table["ok"].unstack("plane")
    assert "stationarity in variable 3" in checks.index
    assert checks.notna().all(axis=None)
