"""The one fit behind every estimator: the planes of each pair of classes, setting by setting."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from npsvm.exceptions import IllPosedError
from npsvm.fitting.planes import Planes, coef_rows
from npsvm.fitting.recipe import Recipe
from npsvm.fitting.rule import PairRule, Rule, fit_rule
from npsvm.fitting.training import Pair, TrainingSet
from npsvm.kernels import Kernel
from npsvm.models import Model, Plane, PlaneData
from npsvm.models.base import RESOLUTION
from npsvm.runtime.arrays import Array
from npsvm.runtime.threads import thread_map
from npsvm.solver import QP, Solution, solve, solve_with_cvxpy

FAINT = 1e-4
"""An automatic setting is passed over if ‖w‖² is below this share of its natural size: such a plane
follows the noise, and is slow to find."""
MOST_UNDECIDED = 0.05
"""It is also passed over if more than this share of the rows lie as good as on the boundary."""

WarmStarts = Sequence[dict[Any, Solution]]
"""Solutions of neighbouring fits, by plane, to start from. A fit writes its own into the first."""


class PairFit(NamedTuple):
    """The setting that was kept, its number, and its planes, which rise toward the second class."""

    choice: int
    models: tuple[Model, ...]
    planes: list[Plane]
    rule: PairRule

    @property
    def gap(self) -> float:
        """The worst certificate."""
        return max(plane.gap for plane in self.planes)


@dataclass
class Fit:
    """The fits of all the pairs of a training set."""

    training: TrainingSet
    kernel: Kernel
    pairs: list[PairFit]

    @property
    def gap(self) -> float:
        """The worst certificate."""
        return max(fit.gap for fit in self.pairs)

    def gather(self, attribute: str) -> Array:
        """An attribute of every plane."""
        return np.array([getattr(plane, attribute) for fit in self.pairs for plane in fit.planes])

    def rule(self) -> Rule:
        """How the planes' values decide."""
        scales, shifts, ties, *_ = zip(*(fit.rule for fit in self.pairs), strict=True)
        rows = self.training.rows
        present = list(rows.of_class)
        return Rule(np.hstack(scales), np.array(shifts), np.array(ties), present, len(rows.classes))

    def functions(self, margins: bool = False) -> Planes:
        """The functions f, or their margins g, as expansions over the distinct training rows."""
        rows = self.training.rows
        place = {k: number for number, k in enumerate(rows.of_class)}
        width = len(self.pairs[0].planes)
        table = np.zeros(((len(place) - 1) * width, len(rows.weight)))
        normals = []
        for pair, fit in zip(self.training.pairs, self.pairs, strict=True):
            coef = np.zeros((width, len(pair.index)))
            for k, plane in enumerate(fit.planes):
                expansion, normal = (
                    (plane.margin_coef, plane.u) if margins else (plane.coef, plane.w)
                )
                coef[k] = 0 if expansion is None else expansion
                if self.kernel.kind == "linear" and expansion is not None:
                    normals.append(
                        self.kernel.combine(coef[k], pair.X) if normal is None else normal
                    )
            for own, other, half in zip(pair.classes, pair.classes[::-1], pair.halves, strict=True):
                table[coef_rows(place[own], place[other], width), rows.of_class[own]] = coef[
                    :, half
                ]
        runs = list(rows.of_class.values())
        offsets = self.gather("d" if margins else "b")
        stacked = np.array(normals) if normals else None
        return Planes(self.kernel, rows.X, runs, table, offsets, stacked)


def fit_planes(training: TrainingSet, recipe: Recipe, starts: WarmStarts = ()) -> Fit:
    """Fit every pair of classes."""
    kernel = training.kernel(recipe)
    training.share_matrix(recipe)
    pairs = thread_map(
        lambda pair: _fit_pair(training, pair, recipe, starts),
        training.pairs,
        training.threads(recipe)[0],
    )
    return Fit(training, kernel, pairs)


def settings(recipe: Recipe, views: list[PlaneData]) -> list[tuple[Model, ...]]:
    """The models of a pair's planes, for each setting to try."""
    each = [model.candidates(data) for model, data in zip(recipe.models, views, strict=True)]
    return list(zip(*each, strict=True))


def _first_safe(candidates: list[tuple[Model, ...]], views: list[PlaneData]) -> int:
    """The first setting that is sure not to collapse; or the very first, if only the last is."""
    for choice, models in enumerate(candidates[:-1]):
        if all(model.is_safe(data) for model, data in zip(models, views, strict=True)):
            return choice
    return 0


def _fit_pair(training: TrainingSet, pair: Pair, recipe: Recipe, starts: WarmStarts) -> PairFit:
    """The first setting that is well posed, certifies and decides the rows; or else the best."""
    views = training.plane_data(pair, recipe)
    if pair.identical:
        raise IllPosedError(
            f"{pair.plane_name(views[-1])} does not exist (w = 0): the two classes consist of "
            "identical rows. Add a feature that tells them apart, or merge them."
        )
    candidates = settings(recipe, views)
    weights = training.class_weights(recipe)
    ratio = weights[pair.classes[1]] / weights[pair.classes[0]]
    if recipe.models[0].class_weight_is_cost:
        ratio = 1.0
    fits = []
    error = None
    for choice in range(_first_safe(candidates, views), len(candidates)):
        models = candidates[choice]
        strictness = 1.0 if choice == len(candidates) - 1 else FAINT / RESOLUTION
        try:
            planes = _fit_setting(training, pair, recipe, views, models, strictness, starts)
        except IllPosedError as failure:
            if error is None or failure.reason != "infeasible":
                error = failure
            failure.__traceback__ = None  # or a cycle through it keeps the kernel matrix alive
            continue
        rule = fit_rule(planes, views[0], pair.halves[1], recipe.rule, ratio)
        fits.append(fit := PairFit(choice, models, planes, rule))
        certified = fit.gap <= recipe.tol or recipe.max_iter >= 0
        if certified and rule.undecided <= MOST_UNDECIDED and not models[0].tries_every_setting:
            return fit
    if fits:
        return _best(fits, views[0], recipe.tol)
    assert error is not None
    preface = "No automatic setting fits. " if len(candidates) > 1 else ""
    raise IllPosedError(f"{preface}{error}", error.reason)


def _best(fits: list[PairFit], data: PlaneData, tol: float) -> PairFit:
    """Of the fits that come nearest to certifying and deciding, the first that scores well."""
    faults = [(max(fit.gap, tol), max(fit.rule.undecided, MOST_UNDECIDED)) for fit in fits]
    sound = [fit for fit, fault in zip(fits, faults, strict=True) if fault == min(faults)]
    # A training score flatters a plane the more, the more features it has for each row.
    w = sound[0].planes[0].w
    rows = max(data.p + data.q, len(data.weight))
    flattery = 0.01 + (0 if w is None else len(w) / rows / 2)
    return next(fit for fit in sound if fit.rule.f1 >= max(f.rule.f1 for f in sound) - flattery)


def _fit_setting(
    training: TrainingSet,
    pair: Pair,
    recipe: Recipe,
    views: list[PlaneData],
    models: tuple[Model, ...],
    strictness: float,
    starts: WarmStarts,
) -> list[Plane]:
    """A pair's planes. ``strictness`` multiplies the least ‖w‖² that a model accepts."""
    for model, data in zip(models, views, strict=True):
        try:
            model.check(data)
        except IllPosedError as error:
            raise IllPosedError(f"{pair.plane_name(data)}: {error}", error.reason) from None
    _ = views[0].gram  # built here, and not by each of two threads

    def fit_plane(side: int) -> Plane:
        def run(qp: QP) -> Solution:
            qp = qp if strictness == 1 else replace(qp, floor=strictness * qp.floor)
            if recipe.solver == "cvxpy":
                return solve_with_cvxpy(qp, recipe.tol, recipe.max_iter)
            key = pair, side
            known = [solutions[key] for solutions in starts if key in solutions]
            capacity = math.isqrt(int(recipe.cache_size * 2**20 / 32))
            solution = solve(qp, recipe.tol, recipe.max_iter, known, capacity)
            if starts:
                starts[0][key] = solution
            return solution

        plane = models[side].fit(views[side], run)
        projections = plane.project(views[side])
        if plane.vanishes or not (plane.squared_norm > 0 and plane.gap < math.inf):
            raise _diagnose(pair, views[side], recipe, plane)
        if views[side].own == pair.halves[0]:  # turn the first class's plane toward the second
            plane.coef = -plane.coef
            plane.b = -plane.b
            plane.projections = -projections
            plane.w = None if plane.w is None else -plane.w
        return plane

    return thread_map(fit_plane, range(len(models)), training.threads(recipe)[1])


def _diagnose(pair: Pair, data: PlaneData, recipe: Recipe, plane: Plane) -> IllPosedError:
    """Say why there is no plane. Only what the solver has proved is called a collapse."""
    name = pair.plane_name(data)
    remedy = recipe.models[0].remedy
    collapse = f"{name} collapses to w = 0, because"
    if plane.vanishes and pair.cancels(plane.coef):
        return IllPosedError(f"{collapse} the classes share so many identical rows. {remedy}.")
    if plane.vanishes and data.linear:
        cause = "a linear kernel cannot part these classes at this setting"
        return IllPosedError(f"{collapse} {cause}. {remedy}; or use the RBF kernel.")
    if not plane.vanishes and recipe.max_iter >= 0:
        return IllPosedError(f"{name} was not found in max_iter steps. Raise it.", "unresolved")
    other_remedy = "raise gamma" if recipe.kernel == "rbf" else "standardise the features"
    return IllPosedError(
        f"{name} is below float64's numerical resolution: w is zero, or too small to tell from "
        f"rounding error. {remedy}, or {other_remedy}.",
        "unresolved",
    )
