"""Training rows in a canonical form: their order, repeats and labels' names change nothing."""

import pickle
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.sparsefuncs import mean_variance_axis

from npsvm.kernels import check_positive_semidefinite
from npsvm.runtime.arrays import Array, Indices


def as_dense(X: Any) -> Array:
    """A validated matrix as a C-ordered array."""
    return np.ascontiguousarray(X.toarray() if sparse.issparse(X) else X)


def as_labels(y: Any) -> Any:
    """Labels as an array. scikit-learn makes floats of nullable types, and trips on ``pd.NA``."""
    if (labels := np.asarray(y)).ndim == 0:
        return y
    if labels.dtype.kind in "OU" and pd.isna(np.asarray(y, dtype=object)).any():
        raise ValueError("y has missing labels.")
    return labels


def encode_labels(y: np.ndarray) -> tuple[np.ndarray, Indices]:
    """The sorted classes, and each label's place among them."""
    try:
        classes, codes = np.unique(y, return_inverse=True)
    except TypeError:
        raise ValueError("y has missing labels, or mixes text with numbers.") from None
    if y.dtype.kind not in "biuU" or 2 * len(classes) > len(y):  # it may be a measurement
        check_classification_targets(y)
    if len(classes) < 2:
        raise ValueError(f"y has only one class, {classes.tolist()[0]!r}; two are needed.")
    return classes, codes


def _sortable(values: Array) -> np.ndarray:
    """Integers whose bytes sort as the numbers do."""
    bits = (values + 0.0).view(np.int64)  # adding zero turns −0.0 into 0.0
    bits ^= (bits >> 63) | np.iinfo(np.int64).min
    return bits.byteswap(inplace=True)


def _ranks(X: Any) -> Indices:
    """Each row's place in lexicographic order; equal rows share theirs."""
    if sparse.issparse(X):
        # Against a zero, a negative entry sorts first and a positive one last, and the more so the
        # earlier its column. A row's end sorts as the zeros that it stands for.
        places = np.sign(X.data) * (X.shape[1] - X.indices)
        entries = _sortable(np.column_stack([places, X.data]))
        end = _sortable(np.zeros(1)).tobytes()
        rows = np.split(entries, X.indptr[1:-1])
        keys = np.array([row.tobytes() + end for row in rows], dtype=object)
    elif X.dtype == object:
        keys = np.array([pickle.dumps(row) for row in X], dtype=object)
    elif len(first := np.unique(X[:, 0], return_inverse=True)[1]) == first.max() + 1:
        return first  # the first column has no ties
    else:
        keys = _sortable(X).view(f"V{8 * X.shape[1]}").ravel()
    order = np.argsort(keys, kind="stable")
    ordered: Any = keys[order, None] if keys.dtype == object else X[order]
    is_new = (ordered[1:] != ordered[:-1]).any(axis=1)
    ranks = np.zeros(len(order), np.intp)
    ranks[order[1:]] = is_new.cumsum()
    return ranks


def check_weights(sample_weight: Any, n: int) -> Array:
    """The weights of n rows as an array; None gives each row 1."""
    if sample_weight is None:
        return np.ones(n)
    if np.isscalar(sample_weight):
        sample_weight = np.full(n, sample_weight)
    weight = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weight.shape != (n,):
        raise ValueError(f"sample_weight has shape {weight.shape}, but X has {n} rows.")
    if (weight < 0).any():
        raise ValueError("Negative values in sample_weight: a weight counts a row's repeats.")
    if not weight.any():
        raise ValueError("Every sample weight is zero.")
    return weight


@dataclass
class Rows:
    """The distinct labelled rows of positive weight, by class and then in lexicographic order.

    The heaviest class comes first. Of equally heavy classes, the one with the first row does.

    Attributes
    ----------
    X : ndarray or csr_array
        The rows, or with ``precomputed`` their kernel matrix.
    classes : ndarray
        The sorted labels, those of no weight included.
    codes : ndarray
        The place in ``classes`` of each given row's label.
    order, edges : ndarray
        Class ``order[k]`` is the rows from ``edges[k]`` to ``edges[k + 1]``.
    weight, count : ndarray
        The total weight of the given rows that each one stands for, and the whole repeats in it.
    point : ndarray
        Equal for rows that differ only in their label.
    source, merged, share : ndarray
        The given rows of positive weight, by label; the row that stands for each; and its share of
        that row's weight.
    """

    X: Any
    precomputed: bool
    classes: np.ndarray
    codes: Indices
    order: Indices
    edges: Indices
    weight: Array
    count: Indices
    point: Indices
    source: Indices
    merged: Indices
    share: Array

    @classmethod
    def of(
        cls, X: Any, y: np.ndarray, sample_weight: Any = None, precomputed: bool = False
    ) -> Rows:
        """Check the labels and weights, and merge and sort the rows."""
        classes, codes = encode_labels(y)
        weight = check_weights(sample_weight, len(y))
        source = np.argsort(codes, kind="stable")
        source = source[weight[source] > 0]
        if codes[source[0]] == codes[source[-1]]:
            missing = np.delete(classes, codes[source[0]]).tolist()[0]
            raise ValueError(f"Every weight of class {missing!r} is zero, which leaves one class.")
        X, point = _kernel_rows(X, source) if precomputed else _feature_rows(X, source)

        label = codes[source]
        weight = weight[source]
        order = _class_order(label, point, weight)
        run = np.zeros(len(classes), np.intp)
        run[order] = np.arange(len(order))
        key = run[label] * len(y) + point
        _, first, merged = np.unique(key, return_index=True, return_inverse=True)
        total = np.bincount(merged, weight)
        return cls(
            X=X[np.ix_(first, first)] if precomputed else X[first],
            precomputed=precomputed,
            classes=classes,
            codes=codes,
            order=order,
            edges=np.searchsorted(run[label[first]], np.arange(len(order) + 1)),
            weight=total,
            count=np.bincount(merged, np.clip(weight.round(), 1, 2**31)).astype(np.intp),
            point=point[first],
            source=source,
            merged=merged,
            share=weight / total[merged],
        )

    @cached_property
    def of_class(self) -> dict[int, slice]:
        """The rows of each class that has weight, by its place in ``classes``."""
        runs = map(slice, self.edges[:-1].tolist(), self.edges[1:].tolist(), strict=True)
        return dict(sorted(zip(self.order.tolist(), runs, strict=True)))

    def given(self) -> Indices:
        """For each row, the first of the given rows that it stands for."""
        return self.source[np.unique(self.merged, return_index=True)[1]]

    @cached_property
    def moments(self) -> tuple[Array, Array]:
        """The columns' weighted means and variances, which are exact in a constant column."""
        if sparse.issparse(self.X):
            return mean_variance_axis(self.X, 0, self.weight)
        share = self.weight / self.weight.sum()
        mean = self.X[0] + share @ (self.X - self.X[0])
        centred = self.X - mean
        return mean, share @ np.square(centred, out=centred)


def _feature_rows(X: Any, source: Indices) -> tuple[Any, Indices]:
    """A copy of some rows, and their ranks."""
    if sparse.issparse(X):
        X = sparse.csr_array(X)[source]
        X.sum_duplicates()
        X.eliminate_zeros()
    else:
        X = np.ascontiguousarray(X[source])
    if X.dtype != object and max(X.max(), -X.min()) > 1e100:
        raise ValueError("X has values above 1e100, whose squares overflow. Scale it.")
    return X, _ranks(X)


def _kernel_rows(K: Any, source: Indices) -> tuple[Array, Indices]:
    """The kernel matrix of some rows, and their ranks."""
    if K.shape[0] != K.shape[1]:
        raise ValueError(f"A precomputed kernel must be a square matrix, not {K.shape}.")
    K = as_dense(K)[np.ix_(source, source)]
    check_positive_semidefinite(K)
    # Sorting each row of the matrix gives keys that do not depend on the rows' order.
    point = _ranks(np.column_stack([_ranks(np.sort(K)), _ranks(K)]).astype(float))
    return (K + K.T) / 2, point


def _class_order(label: Indices, point: Indices, weight: Array) -> Indices:
    """The classes by falling weight, and then by their rows. ``label`` is sorted."""
    present = np.flatnonzero(np.bincount(label))
    starts = label.searchsorted(present)
    totals = np.add.reduceat(weight, starts)
    heaviness = np.round(totals / totals.max(), 9)  # so that the order of a sum decides nothing
    if len(set(heaviness)) == len(present):
        return present[np.argsort(-heaviness)]
    keys = []
    for k, rows in enumerate(map(slice, starts, [*starts[1:], None], strict=True)):
        at_point = np.bincount(point[rows], weight[rows])
        points = np.flatnonzero(at_point)
        keys.append((-heaviness[k], points.tolist(), at_point[points].tolist(), k))
    return present[[key[-1] for key in sorted(keys)]]
