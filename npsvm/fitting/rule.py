"""From the planes' values to a class."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from npsvm.fitting.planes import class_pairs
from npsvm.models import Plane, PlaneData
from npsvm.runtime.arrays import Array, Indices
from npsvm.scores import f1_macro

TIE = 1e-7
"""A decision below this share of the training rows' mean distance is a tie."""
DOUBT = 0.25
"""A threshold is as good as the best if its macro-F1 is within this many standard errors."""
MOST_RATIO = 1000
"""A larger fitted ratio means that one plane passes through both classes, and decides nothing."""
WEIGHT_POWER = 0.5
"""A class that weighs t times as much has its distances divided by t to this power."""


class PairRule(NamedTuple):
    """How a pair of classes is decided: by ``scales[0]·|f₀| − scales[1]·|f₁|``, or ``f + shift``.

    A decision no larger in size than ``tie`` becomes ``tie``, whose sign says who wins it.
    ``undecided`` is the share of the training rows that are as good as tied, and ``f1`` the best
    macro-F1 that a linear model's planes allow on them.
    """

    scales: Array
    shift: float
    tie: float
    undecided: float
    f1: float


def lead(values: Array, scales: Array, shift: Array | float, two_planes: bool) -> Array:
    """How far the second class of each pair leads, given a column of values for each plane."""
    if not two_planes:
        return values + shift
    distances = np.abs(values) * scales
    return distances[:, 0::2] - distances[:, 1::2]


def fit_threshold(score: Array, second: Array, weight: Array) -> tuple[float, float]:
    """The threshold nearest to 0 whose macro-F1 is as good as the best, and that F1.

    ``second`` marks the rows of the class that should lie above it.
    """
    order = np.argsort(score)
    score = score[order]
    second_below = np.cumsum((weight * second)[order])
    first_below = np.cumsum(weight[order]) - second_below
    cuts = np.flatnonzero(np.diff(score) > 1e-6)
    if not cuts.size:
        return 0.0, 0.0
    confusion = [[below[cuts], below[-1] - below[cuts]] for below in (first_below, second_below)]
    f1 = f1_macro(np.array(confusion).transpose(2, 0, 1))
    best = f1.max()
    # Weights that average below 1 count no repeats.
    smaller_class = min(first_below[-1], second_below[-1]) / min(1.0, weight.mean())
    good = f1 >= best - DOUBT * np.sqrt(best * (1 - best) / smaller_class) - 1e-12
    lows, highs = score[cuts[good]], score[cuts[good] + 1]
    thresholds = np.where((lows < -1e-6) & (highs > 1e-6), 0.0, (lows + highs) / 2)
    return float(thresholds[np.abs(thresholds).argmin()]), float(best)


def fit_rule(
    planes: list[Plane], data: PlaneData, second: slice, rule: str, ratio: float
) -> PairRule:
    """A pair's rule. ``second`` is its second class, which weighs ``ratio`` times the first."""
    values = np.array([plane.projections for plane in planes]).T + [plane.b for plane in planes]
    two_planes = len(planes) == 2
    scales = np.ones(len(planes))
    shift = 0.0
    if two_planes and rule != "value":
        scales /= np.sqrt([plane.squared_norm for plane in planes])
    decision = lead(values, scales, shift, two_planes)[:, 0]
    share = data.weight / (data.p + data.q)
    size = np.abs(values) @ scales
    typical = float(share @ size)
    undecided = float(share @ (np.abs(decision) <= 1e-3 * typical))

    f1 = 0.0
    if data.linear:  # with a flexible kernel the training rows lie on their planes, and mislead
        is_second = np.zeros(len(values), bool)
        is_second[second] = True
        score = decision / (size + 1e-6 * typical if two_planes else typical)
        threshold, f1 = fit_threshold(score, is_second, data.weight)
        if rule == "auto" and two_planes:
            scales *= [1 - threshold, 1 + threshold]
            if 1 + abs(threshold) > MOST_RATIO * (1 - abs(threshold)):
                undecided = 1.0
        elif rule == "auto":
            shift = -threshold * typical
    if two_planes:
        scales *= ratio ** (WEIGHT_POWER * np.array([0.5, -0.5]))
    else:
        shift += WEIGHT_POWER * np.log(ratio) * planes[0].d / 2
    tie = TIE * typical if second.start == 0 else -TIE * typical
    return PairRule(scales, shift, tie, undecided, f1)


@dataclass
class Rule:
    """The rules of all the pairs of the classes ``present``, which are some of ``n_classes``."""

    scales: Array
    shifts: Array
    ties: Array
    present: list[int]
    n_classes: int

    def decide(self, values: Array) -> Array:
        """The decision function, from the planes' values."""
        leads = lead(values, self.scales, self.shifts, len(self.scales) > len(self.ties))
        leads = np.where(np.abs(leads) <= np.abs(self.ties), self.ties, leads)
        if self.n_classes == 2:
            return leads[:, 0]
        pairs, signs = _contests(len(self.present))
        contests = leads[:, pairs] * signs
        total = contests.sum(axis=2)
        decision = np.full((len(leads), self.n_classes), -1.0)
        decision[:, self.present] = (contests > 0).sum(axis=2) + total / (3 * (np.abs(total) + 1))
        return decision


@cache
def _contests(n_classes: int) -> tuple[Indices, Array]:
    """The numbers of each class's pairs, and −1 or +1 for its being their first or second class."""
    order = np.argsort(np.concatenate(class_pairs(n_classes)), kind="stable").reshape(n_classes, -1)
    is_second, pairs = np.divmod(order, n_classes * (n_classes - 1) // 2)
    return pairs, 2.0 * is_second - 1


def winners(decision: Array) -> Indices:
    """The number of the class that each row of a decision function favours."""
    return (decision > 0).astype(np.intp) if decision.ndim == 1 else decision.argmax(axis=1)
