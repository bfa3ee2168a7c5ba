"""A positive semidefinite matrix, held whole, as a factor, or not at all."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, issparse

from npsvm.kernels import Centred, Kernel, check_positive_semidefinite, squared_norms
from npsvm.kernels.centred import sparse_shift
from npsvm.runtime.arrays import Array, Indices, Matrix
from npsvm.runtime.compiled import jit
from npsvm.runtime.linalg import row_products
from npsvm.runtime.threads import thread_map
from npsvm.solver.row_cache import RowCache, empty_lines

HELD_BYTES = 8 + 2 * 4
"""For each entry of a matrix that is held: itself, and at most a float32 copy for each plane."""
THREADED_ROWS = 3000
"""From so many rows, two threads share a product with the matrix."""
FEW_COLUMNS = 64
"""So few columns are held as a factor however few the rows: it is cheap, and loses no digits."""
CHEAP_COLUMNS = 32
CHEAP_ROWS = 5000
"""With so few columns and more rows, the RBF kernel is quicker to recompute than to store."""
DENSIFIED_COLUMNS = 512
"""The most columns of sparse rows that a dense factor serves faster than their Gram matrix."""


@jit
def _gather(K: Array, rows: Indices, out: Array) -> None:
    for i in range(len(rows)):
        source, target = K[rows[i]], out[i]
        for j in range(len(rows)):
            target[j] = source[np.uintp(rows[j])]


class Gram(ABC):
    """What the solver asks of a kernel matrix K."""

    def __init__(self, diagonal: Array) -> None:
        self.diagonal = diagonal
        self.row_lengths = np.sqrt(np.abs(diagonal))
        self.scale = float(diagonal.max(initial=0)) or 1.0

    @abstractmethod
    def block(self, rows: Indices) -> Array:
        """K[rows][:, rows]."""

    @abstractmethod
    def dot(self, V: Array) -> Array:
        """V @ K, for a V of few rows. Zero columns of V cost little."""

    @abstractmethod
    def take(self, rows: Indices) -> Gram:
        """The matrix of some of the rows, in the form that suits so many."""

    def row_cache(self, rows: Indices) -> RowCache:
        """For some ascending rows."""
        slots = np.full(len(rows) + 1, -1)
        slots[-1] = 0
        source, places = self._source(rows)
        return RowCache(source, places, self.scale, empty_lines(len(rows)), slots)

    def _source(self, rows: Indices) -> tuple[Array, Indices]:
        """A matrix that holds the rows' block, and their places in it."""
        return self.block(rows), np.arange(len(rows))

    def dense(self) -> Array:
        """All of K."""
        return self.block(np.arange(len(self.diagonal)))

    def features(self) -> Array:
        """A matrix Φ with K = ΦΦᵀ, without the directions that are rounding error."""
        values, vectors = np.linalg.eigh(self.dense())
        kept = values >= np.finfo(float).eps * values[-1]
        return vectors[:, kept] * np.sqrt(values[kept])


@jit
def _combine_rows(K: Array, V: Array, start: int, stop: int, out: Array) -> None:
    for i in range(len(K)):
        row = K[i][start:stop]
        for k in range(len(V)):
            factor, total = V[k, i], out[k][start:]
            if factor != 0.0:
                for j in range(len(row)):
                    total[j] += factor * row[j]


class Dense(Gram):
    """K, held in memory."""

    def __init__(self, K: Array, threads: int = 1) -> None:
        super().__init__(K.diagonal().copy())
        self.K = np.ascontiguousarray(K, float)
        self.threads = threads

    def block(self, rows: Indices) -> Array:
        out = np.empty((len(rows), len(rows)))
        _gather(self.K, rows, out)
        return out

    def dot(self, V: Array) -> Array:
        n = len(self.K)
        out = np.zeros(V.shape)
        if n < THREADED_ROWS:
            _combine_rows(self.K, V, 0, n, out)
        else:
            halves = (0, n // 2), (n // 2, n)
            thread_map(lambda half: _combine_rows(self.K, V, *half, out), halves, self.threads)
        return out

    def take(self, rows: Indices) -> Gram:
        return Dense(self.block(rows))

    def _source(self, rows: Indices) -> tuple[Array, Indices]:
        return self.K, rows

    def dense(self) -> Array:
        return self.K


class Part(Dense):
    """Some runs of the rows of a larger matrix. They are copied only if all of K is asked for."""

    def __init__(self, whole: Dense, runs: list[slice]) -> None:
        self.whole = whole
        self.runs = runs
        self.places = np.r_[*runs]
        Gram.__init__(self, whole.diagonal[self.places])

    @cached_property
    def K(self) -> Array:  # type: ignore[override]
        return self.whole.block(self.places)

    def block(self, rows: Indices) -> Array:
        return self.whole.block(self.places[rows])

    def dot(self, V: Array) -> Array:
        spread, out = np.zeros((2, len(V), len(self.whole.K)))
        spread[:, self.places] = V
        for run in self.runs:
            _combine_rows(self.whole.K, spread, run.start, run.stop, out)
        return np.ascontiguousarray(out[:, self.places])

    def _source(self, rows: Indices) -> tuple[Array, Indices]:
        return self.whole.K, self.places[rows]


class Factored(Gram):
    """K = XXᵀ, held as X."""

    def __init__(self, X: Array) -> None:
        super().__init__(squared_norms(X))
        self.X = X

    @cached_property
    def formed(self) -> Dense:
        """The matrix itself, in which rounding hides a column far smaller than another."""
        return Dense(row_products(self.X))

    def block(self, rows: Indices) -> Array:
        X = self.X[rows]
        return X @ X.T.copy()  # given X twice, NumPy computes half, and mirrors it slowly

    def dot(self, V: Array) -> Array:
        return np.array([self.X @ (v @ self.X) if v.any() else v for v in V])

    def take(self, rows: Indices) -> Gram:
        if self.X.shape[1] > max(len(rows), FEW_COLUMNS):
            return Dense(self.block(rows))
        return Factored(self.X[rows])

    def features(self) -> Array:
        return self.X


class Streamed(Gram):
    """K = kernel(X, X), computed again whenever it is needed in float64."""

    def __init__(self, kernel: Kernel, X: Matrix, memory: float, threads: int = 1) -> None:
        super().__init__(kernel.diagonal(X))
        self.kernel = kernel
        self.X = X
        self.threads = threads
        self.memory = memory

    def block(self, rows: Indices) -> Array:
        return self.kernel.matrix(self.X[rows], self.threads)

    def dot(self, V: Array) -> Array:
        out, live, used = np.zeros(V.shape), V.any(axis=1), V.any(axis=0)
        X, V = self.X[used], np.ascontiguousarray(V[np.ix_(live, used)])
        out[np.ix_(live, used)] = self.kernel.symmetric_dot(X, V, self.threads)
        out[np.ix_(live, ~used)] = self.kernel.dot(self.X[~used], X, V, self.threads)
        return out

    def take(self, rows: Indices) -> Gram:
        # Two pairs of classes may be at work at once, each beside its working sets.
        return _best_form(self.kernel, self.X[rows], self.memory / 3)

    def row_cache(self, rows: Indices) -> RowCache:
        """Filled at once, since a tile of the kernel costs far less than its rows one by one."""
        lines = empty_lines(len(rows))
        lines[:, len(rows) :] = 0
        self.kernel.fill(lines, self.X[rows], 1 / self.scale, self.threads)
        return RowCache(np.empty((0, 0)), rows, self.scale, lines, np.arange(len(rows) + 1))


class StreamedLinear(Streamed):
    """The linear kernel of sparse or very wide rows. Its products go through w = V(X − origin)."""

    @cached_property
    def centred(self) -> Centred:
        """X − origin."""
        return Centred(self.X, self.kernel.origin)

    def dot(self, V: Array) -> Array:
        return np.ascontiguousarray(self.centred.project(self.centred.combine(V)).T)


def _best_form(
    kernel: Kernel, X: Matrix, memory: float, threads: int = 1, distances: Array | None = None
) -> Gram:
    n_rows = X.shape[0]
    if kernel.kind == "linear" and X.shape[1] <= max(n_rows, FEW_COLUMNS):
        if not issparse(X):
            return Factored(Centred(X, kernel.origin).dense)
        if X.shape[1] <= DENSIFIED_COLUMNS and 8 * n_rows * X.shape[1] <= memory / 2:
            return Factored(Centred(X, kernel.origin, filled=np.arange(X.shape[1])).dense)
    cheap = kernel.kind == "rbf" and n_rows > CHEAP_ROWS and X.shape[1] <= CHEAP_COLUMNS
    if HELD_BYTES * n_rows**2 <= memory and not (cheap and distances is None):
        return Dense(kernel.matrix(X, threads, distances), threads)
    form = StreamedLinear if kernel.kind == "linear" else Streamed
    return form(kernel, X, memory, threads)


def gram_of(
    kernel: Kernel, X: Matrix, memory: float, threads: int = 1, distances: Array | None = None
) -> Gram:
    """The kernel matrix of the rows X, in the quickest form that ``memory`` bytes allow.

    The linear kernel of few columns is held as its factor. Any other is held if it fits and is
    dear to compute. A precomputed kernel's X is the matrix.
    ``distances`` come from :func:`npsvm.kernels.squared_distances`, and save the RBF kernel work.
    """
    if kernel.kind == "precomputed":
        return Dense(X, threads)
    from_rows = kernel.kind == "rbf" and distances is None and isinstance(X, np.ndarray)
    if from_rows and (shift := sparse_shift(X)) is not None:  # a shift changes no distance
        X = csr_array(X - shift)
        kernel = replace(kernel, origin=None if kernel.origin is None else kernel.origin - shift)
    gram = _best_form(kernel, X, memory, threads, distances)
    if callable(kernel.kind):
        check_positive_semidefinite(gram.block(np.arange(0, X.shape[0], X.shape[0] // 2048 + 1)))
    return gram
