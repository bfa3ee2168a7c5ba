"""A training set, with the work that fits on it can share: distances, kernels and memberships."""

from collections.abc import Callable
from functools import cached_property, partial
from itertools import combinations
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from npsvm.fitting.recipe import Recipe
from npsvm.kernels import Kernel, squared_distances
from npsvm.membership import chains, membership_of
from npsvm.models import PlaneData
from npsvm.rows import Rows
from npsvm.runtime.arrays import Array, Indices
from npsvm.solver import Gram
from npsvm.solver.gram import HELD_BYTES, Dense, Part, gram_of

THREADED_ROWS = 600  # of a pair; below this, threads spend their time waiting for the interpreter
THREADED_ENTRIES = 20_000  # the same, for the rows of a pair under the linear kernel
SHARED_MATRIX = 0.7  # if one pair has this share of the rows, all pairs read one kernel matrix


class Pair:
    """Two classes of a training set.

    ``classes`` are their numbers, ascending. ``index`` lists their rows in the set's own order,
    and ``halves`` says where in that list each of the two classes lies.
    """

    def __init__(self, rows: Rows, first: int, second: int) -> None:
        self.rows = rows
        self.classes = first, second
        self.labels = rows.classes[[first, second]].tolist()
        early, late = sorted([rows.of_class[first], rows.of_class[second]], key=lambda s: s.start)
        self.runs = [early, late]
        self.index = np.r_[early, late]
        self.split = early.stop - early.start
        halves = slice(0, self.split), slice(self.split, len(self.index))
        self.halves = halves if early == rows.of_class[first] else halves[::-1]
        self.memberships: dict[Any, Array] = {}
        self.distances: Array | None = None

    @property
    def X(self) -> Any:
        """The rows, or their precomputed kernel matrix."""
        if len(self.index) == len(self.rows.weight):
            return self.rows.X
        return self.rows.X[np.ix_(self.index, self.index) if self.rows.precomputed else self.index]

    @cached_property
    def identical(self) -> bool:
        """Whether the classes are the same points in the same proportions."""
        first, second = (self.index[half] for half in self.halves)
        if not np.array_equal(self.rows.point[first], self.rows.point[second]):
            return False
        ratios = self.rows.weight[first] / self.rows.weight[second]
        return bool(np.allclose(ratios, ratios[0], rtol=1e-12, atol=0))

    def plane_name(self, data: PlaneData) -> str:
        """What a message calls a plane."""
        own, other = self.labels if data.own == self.halves[0] else self.labels[::-1]
        return f"The plane of class {own!r} against {other!r}"

    def cancels(self, coef: Array) -> bool:
        """Whether coefficients cancel between rows that differ only in their label."""
        net = np.bincount(self.rows.point[self.index], coef)
        return bool(np.abs(net).sum() <= 1e-2 * np.abs(coef).sum())

    @cached_property
    def given(self) -> tuple[Indices, Indices, Array]:
        """The user's rows of the pair, in order; their places in ``index``; and their shares."""
        rows = self.rows
        first, second = np.searchsorted(rows.codes[rows.source], [(k, k + 1) for k in self.classes])
        chosen = np.r_[slice(*first), slice(*second)]
        chosen = chosen[np.argsort(rows.source[chosen])]
        places = np.searchsorted(self.index, rows.merged[chosen])
        return rows.source[chosen], places, rows.share[chosen]

    def call_membership(self, function: Callable[[Any, Any], Any]) -> Array:
        """A user's memberships. Equal rows of one label get their mean, which is the same model."""
        given, places, shares = self.given
        X = self.X[np.ix_(places, places) if self.rows.precomputed else places]
        values = np.asarray(function(X, self.rows.classes[self.rows.codes[given]]))
        if values.shape != given.shape or values.dtype.kind not in "biuf":
            raise ValueError(
                f"membership must return one number for each of the {len(given)} rows of classes "
                f"{self.labels}. It returned shape {values.shape} and type {values.dtype}."
            )
        if (wrong := values[~((values >= 0) & (values <= 1))]).size:
            raise ValueError(f"membership must return values in [0, 1]. It returned {wrong[0]}.")
        return np.bincount(places, shares * values)


class TrainingSet:
    """The canonical rows of validated data, and their pairs of classes.

    With ``shared``, a search fits many models in turn, and the set keeps the distances and the last
    kernel's matrices and factorisations.
    """

    def __init__(
        self, X: Any, y: Any, sample_weight: Any, precomputed: bool, shared: bool = False
    ) -> None:
        self.shared = shared
        self.rows = Rows.of(X, y, sample_weight, precomputed)
        self.pairs = [Pair(self.rows, *pair) for pair in combinations(self.rows.of_class, 2)]
        self._kernel = Kernel("linear")
        self._kernel_key: Any = None
        self._whole: Gram | None = None
        self._memos: dict[Pair, dict[Any, Any]] = {}

    def threads(self, recipe: Recipe) -> tuple[int, int]:
        """How many threads should share the pairs, and how many should work within one."""
        rows = 2 * len(self.rows.weight) / len(self.rows.of_class)
        light = recipe.kernel == "linear" and rows * self.rows.X.shape[1] < THREADED_ENTRIES
        threaded = rows >= THREADED_ROWS and not light and not self.shared
        threads = effective_n_jobs(recipe.n_jobs) if threaded else 1
        return (1, threads) if len(self.pairs) == 1 else (threads, 1)

    def class_weights(self, recipe: Recipe) -> dict[int, float]:
        """The weight of each class, as scikit-learn defines it."""
        rows = self.rows
        if recipe.class_weight == "balanced":
            mean = rows.weight.sum() / len(rows.of_class)
            return {k: mean / rows.weight[run].sum() for k, run in rows.of_class.items()}
        labels = rows.classes.tolist()
        given = recipe.class_weight if isinstance(recipe.class_weight, dict) else {}
        unknown = [label for label in given if label not in labels]
        # A fold may lack a class. But if a class also lacks a weight, its name is misspelt.
        if unknown and any(label not in given for label in labels):
            raise ValueError(f"class_weight names {unknown[0]!r}, and the classes are {labels}.")
        return {k: given.get(labels[k], 1.0) for k in rows.of_class}

    def kernel(self, recipe: Recipe) -> Kernel:
        """The kernel, with its gamma and its origin worked out."""
        key = recipe.kernel, recipe.gamma, recipe.degree, recipe.coef0, recipe.origin
        if key == self._kernel_key:
            return self._kernel
        gamma = recipe.gamma
        if gamma == "auto" or recipe.kernel not in ("rbf", "poly"):
            gamma = 1 / np.prod(self.rows.X.shape[1:])
        elif gamma == "scale":
            gamma = 1 / (self.rows.moments[1].sum() or 1.0)
        centred = recipe.kernel == "rbf" or (recipe.kernel, recipe.origin) == ("linear", "mean")
        origin = self.rows.moments[0] if centred else None
        self._kernel = Kernel(recipe.kernel, float(gamma), recipe.degree, recipe.coef0, origin)
        self._kernel_key = key
        self._whole = None
        self._memos = {}
        return self._kernel

    def share_matrix(self, recipe: Recipe) -> None:
        """Compute one matrix for all pairs, where each would repeat the largest classes' blocks."""
        n = len(self.rows.weight)
        memory = recipe.cache_size * 2**20
        uneven = SHARED_MATRIX * n <= max(len(pair.index) for pair in self.pairs) < n
        if uneven and recipe.kernel != "linear" and not self.shared and HELD_BYTES * n**2 <= memory:
            threads = self.threads(recipe)[0]
            self._whole = gram_of(self.kernel(recipe), self.rows.X, memory, threads)

    def plane_data(self, pair: Pair, recipe: Recipe) -> list[PlaneData]:
        """The pair as each of the recipe's planes sees it."""
        kernel = self.kernel(recipe)
        weight = self.rows.weight[pair.index]
        if recipe.models[0].class_weight_is_cost:
            costs = self.class_weights(recipe)
            for k, half in zip(pair.classes, pair.halves, strict=True):
                weight[half] *= costs[k]
        # A single plane is posed on the rows' own order, which the labels' names do not change.
        own, other = pair.halves
        if len(recipe.models) == 1 and own.start == 0:
            own, other = other, own
        data = PlaneData(
            own,
            other,
            weight,
            self.membership(pair, recipe),
            partial(self._gram, pair, kernel, recipe),
            recipe.kernel == "linear",
            self._memos.setdefault(pair, {}) if self.shared else {},
        )
        return [data, data.reversed()][: len(recipe.models)]

    def _gram(self, pair: Pair, kernel: Kernel, recipe: Recipe) -> Gram:
        if isinstance(self._whole, Dense):
            return Part(self._whole, pair.runs)
        n = len(pair.index)
        memory = recipe.cache_size * 2**20
        if self.shared:  # every pair's matrix is kept
            memory *= n**2 / sum(len(each.index) ** 2 for each in self.pairs)
        elif len(self.pairs) > 1:  # two pairs are fitted at once, but one plane of each
            memory *= 2 / 3
        if self.shared and kernel.kind == "rbf" and 32 * n**2 <= memory and pair.distances is None:
            pair.distances = squared_distances(pair.X, kernel.origin)
        distances = pair.distances if kernel.kind == "rbf" else None
        return gram_of(kernel, pair.X, memory, self.threads(recipe)[1], distances)

    def membership(self, pair: Pair, recipe: Recipe) -> Array:
        """The pair's memberships, which are computed once for each function or length of chain."""
        source = recipe.membership
        if source is None:
            return np.ones(len(pair.index))
        by_kernel = self.rows.X.dtype == object  # such rows have no distances but the kernel's
        key = source if isinstance(source, int) else id(source), by_kernel and id(recipe.kernel)
        if key not in pair.memberships:
            if callable(source):
                pair.memberships[key] = pair.call_membership(source)
            else:
                X = self.kernel(recipe).matrix(pair.X) if by_kernel else pair.X
                count = self.rows.count[pair.index]
                is_kernel = by_kernel or self.rows.precomputed
                hops = chains(X, pair.split, count, source, is_kernel, self.threads(recipe)[1])[1]
                pair.memberships[key] = membership_of(hops)
        return pair.memberships[key]
