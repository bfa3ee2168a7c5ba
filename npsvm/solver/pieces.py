"""A problem with a factored matrix, in the form that the interior-point method reads.

The positive and the negative part of each variable are separate *pieces* x, which gives::

    min ½‖A₁ᵀx‖² + costᵀx    s.t.  A₂ᵀx = totals,  0 ≤ x ≤ width

The plane y has an entry for each column of A = [A₁ A₂]: w, then u, then the multipliers of the
equalities. A budget is the last equality, and one more piece, the last, holds its unused part.

A is never formed. The pieces of one sign in one block are a *group*, and within a group each column
of A is a multiple of one feature, or of 1. So u adds no work. The features are held transposed,
in tiles, so that every loop runs along the rows.
"""

from typing import NamedTuple

import numpy as np

from npsvm.runtime.arrays import Array, Indices, aligned
from npsvm.runtime.compiled import jit
from npsvm.solver.problem import QP

TILE = 256  # pieces


class Matrix(NamedTuple):
    """A. In a group, its column j is ``factors[group, j]`` times row ``source[j]`` of the tiles.

    ``starts`` holds each group's first piece, and then their number. Each group begins a new tile.
    """

    tiles: Array
    starts: Indices
    source: Indices
    factors: Array


class Pieces:
    """The problem above, and the way back from it to a :class:`QP`.

    ``stretch`` multiplies the columns of w, and not those of u.
    """

    def __init__(self, qp: QP, stretch: Array | float = 1.0) -> None:
        X = qp.gram.features()
        columns = X.shape[1]
        self.qp = qp
        self.stretch = stretch
        self.n_quadratic = columns * (1 + qp.has_second_term)
        self.has_budget = bool(0 < qp.budget < -qp.lower[qp.blocks[0]].sum())
        self.totals = np.zeros(self.n_quadratic + len(qp.totals) + self.has_budget)
        self.totals[self.n_quadratic :] = qp.totals + (qp.budget,) * self.has_budget

        t = qp.second_scale
        if qp.has_second_term and any(np.ptp(t[block]) for block in qp.blocks):
            X = np.hstack([X, t[:, None] * X])  # t∘X is no multiple of X, so it is more features
        source = np.arange(len(self.totals)) % X.shape[1]
        source[self.n_quadratic :] = X.shape[1]

        groups = []
        factors = np.zeros((2 * len(qp.blocks) + self.has_budget, len(self.totals)))
        for k, block in enumerate(qp.blocks):
            can_fall = qp.lower[block] < (0 if k or qp.budget else -np.inf)
            groups.append(block.start + (qp.upper[block] > 0).nonzero()[0])
            groups.append(block.start + can_fall.nonzero()[0])
            factors[2 * k, :columns] = stretch
            factors[2 * k, columns : X.shape[1]] = 1
            factors[2 * k, X.shape[1] : self.n_quadratic] = t[block.start]
            factors[2 * k, self.n_quadratic + k : self.n_quadratic + k + 1] = 1
            factors[2 * k + 1] = -factors[2 * k]
        if self.has_budget:
            factors[1, -1] = factors[-1, -1] = 1
            groups.append(np.zeros(1, np.intp))
        sizes = [len(rows) for rows in groups]
        self.rows = np.concatenate(groups)
        self.signs = np.array([1.0, -1.0] * len(qp.blocks) + [0.0] * self.has_budget).repeat(sizes)
        self.cost = self.signs * qp.linear_cost[self.rows] + qp.absolute_cost[self.rows]
        self.width = np.where(self.signs > 0, qp.upper[self.rows], -qp.lower[self.rows])
        if self.has_budget:
            self.width[-1] = 2 * qp.budget  # a bound that is never met

        n_tiles = sum(-(-size // TILE) for size in sizes)
        tiles = aligned(np.zeros, (n_tiles, X.shape[1] // 4 * 4 + 4, TILE), np.float64)
        self.A = Matrix(tiles, np.array([0, *sizes]).cumsum(), source, factors)
        self.column_sizes = np.zeros(len(source))
        _fill(self.A, np.ascontiguousarray(X), self.rows, self.column_sizes)

    def point(self, x: Array) -> Array:
        """The variables c that the pieces add up to."""
        return np.bincount(self.rows, self.signs * x, len(self.qp.lower))

    def normals(self, y: Array) -> Array:
        """The rows w and u of a plane."""
        normals = np.zeros((2, self.qp.gram.features().shape[1]))
        normals.ravel()[: self.n_quadratic] = y[: self.n_quadratic]
        return normals

    def block_multipliers(self, y: Array) -> Array:
        """The offsets of a plane, as a solution holds them."""
        multipliers = np.zeros((2, 2))
        blocks = len(self.qp.totals)
        multipliers[:blocks] = -y[self.n_quadratic :][:blocks, None]
        if self.has_budget:
            multipliers[0, 1] += max(y[-1], 0)
        return multipliers


@jit(allocates=True)
def _fill(A: Matrix, X: Array, rows: Indices, column_sizes: Array) -> None:
    """Copy the rows and a row of ones into the tiles, and find each column's root mean square."""
    tiles, starts, source, factors = A
    squares = np.empty(tiles.shape[1])
    tile = 0
    for group in range(len(factors)):
        for j in range(len(squares)):
            squares[j] = 0.0
        for start in range(starts[group], starts[group + 1], TILE):
            count = min(TILE, starts[group + 1] - start)
            for j in range(X.shape[1] + 1):
                total = 0.0
                for k in range(count):
                    value = X[np.uintp(rows[start + k]), j] if j < X.shape[1] else 1.0
                    tiles[tile, j, k] = value
                    total += value * value
                squares[j] += total
            tile += 1
        for j in range(len(source)):
            column_sizes[j] += factors[group, j] * factors[group, j] * squares[source[j]]
    for j in range(len(source)):
        column_sizes[j] = np.sqrt(column_sizes[j] / len(rows))


@jit(allocates=True)
def multiply(A: Matrix, y: Array, out: Array) -> None:
    """out = Ay."""
    tiles, starts, source, factors = A
    v = np.empty(tiles.shape[1])
    tile = 0
    for group in range(len(factors)):
        for j in range(len(v)):
            v[j] = 0.0
        for j in range(len(y)):
            v[source[j]] += factors[group, j] * y[j]
        for start in range(starts[group], starts[group + 1], TILE):
            part = out[start : min(start + TILE, starts[group + 1])]
            T = tiles[tile]
            for k in range(len(part)):
                part[k] = 0.0
            for j in range(0, len(v), 4):
                v0, v1, v2, v3 = v[j], v[j + 1], v[j + 2], v[j + 3]
                T0, T1, T2, T3 = T[j], T[j + 1], T[j + 2], T[j + 3]
                for k in range(len(part)):
                    part[k] += v0 * T0[k] + v1 * T1[k] + v2 * T2[k] + v3 * T3[k]
            tile += 1


@jit(allocates=True)
def add_transposed(A: Matrix, x: Array, out: Array) -> None:
    """out += Aᵀx."""
    tiles, starts, source, factors = A
    sums = np.empty(tiles.shape[1])
    tile = 0
    for group in range(len(factors)):
        for j in range(len(sums)):
            sums[j] = 0.0
        for start in range(starts[group], starts[group + 1], TILE):
            part = x[start : min(start + TILE, starts[group + 1])]
            T = tiles[tile]
            for j in range(0, len(sums), 4):
                s0 = s1 = s2 = s3 = 0.0
                T0, T1, T2, T3 = T[j], T[j + 1], T[j + 2], T[j + 3]
                for k in range(len(part)):
                    s0 += part[k] * T0[k]
                    s1 += part[k] * T1[k]
                    s2 += part[k] * T2[k]
                    s3 += part[k] * T3[k]
                sums[j] += s0
                sums[j + 1] += s1
                sums[j + 2] += s2
                sums[j + 3] += s3
            tile += 1
        for j in range(len(out)):
            out[j] += factors[group, j] * sums[source[j]]


@jit
def _add_tile_products(T: Array, weight: Array, S: Array) -> None:
    """S += T·diag(weight)·Tᵀ, on and below the diagonal.

    Sixteen sums at a time stay in registers. On such thin matrices that is thrice as fast as BLAS.
    """
    for j in range(0, len(T), 4):
        for h in range(0, j + 1, 4):
            s00 = s01 = s02 = s03 = s10 = s11 = s12 = s13 = 0.0
            s20 = s21 = s22 = s23 = s30 = s31 = s32 = s33 = 0.0
            for k in range(len(weight)):
                b0, b1, b2, b3 = T[h, k], T[h + 1, k], T[h + 2, k], T[h + 3, k]
                a = weight[k] * T[j, k]
                s00, s01, s02, s03 = s00 + a * b0, s01 + a * b1, s02 + a * b2, s03 + a * b3
                a = weight[k] * T[j + 1, k]
                s10, s11, s12, s13 = s10 + a * b0, s11 + a * b1, s12 + a * b2, s13 + a * b3
                a = weight[k] * T[j + 2, k]
                s20, s21, s22, s23 = s20 + a * b0, s21 + a * b1, s22 + a * b2, s23 + a * b3
                a = weight[k] * T[j + 3, k]
                s30, s31, s32, s33 = s30 + a * b0, s31 + a * b1, s32 + a * b2, s33 + a * b3
            sums = (s00, s01, s02, s03, s10, s11, s12, s13, s20, s21, s22, s23, s30, s31, s32, s33)
            for entry in range(16):
                S[j + (entry >> 2), h + (entry & 3)] += sums[entry]


@jit(allocates=True)
def add_weighted_products(A: Matrix, weight: Array, M: Array) -> None:
    """M += Aᵀ·diag(weight)·A, on and below the diagonal."""
    tiles, starts, source, factors = A
    depth = tiles.shape[1]
    S = np.empty((depth, depth))
    tile = 0
    for group in range(len(factors)):
        if starts[group] == starts[group + 1]:
            continue
        for j in range(depth):
            for h in range(depth):
                S[j, h] = 0.0
        for start in range(starts[group], starts[group + 1], TILE):
            _add_tile_products(tiles[tile], weight[start : min(start + TILE, starts[group + 1])], S)
            tile += 1
        for j in range(len(M)):
            for h in range(j + 1 if factors[group, j] else 0):
                product = S[max(source[j], source[h]), min(source[j], source[h])]
                M[j, h] += factors[group, j] * factors[group, h] * product
