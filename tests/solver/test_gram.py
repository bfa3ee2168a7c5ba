import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.preprocessing import scale

from npsvm.kernels import Kernel
from npsvm.solver.gram import Dense, Factored, Part, Streamed, StreamedLinear, gram_of
from npsvm.solver.row_cache import cached_row

pytestmark = pytest.mark.filterwarnings("error")

N = 300


@pytest.mark.parametrize(
    ("kind", "columns", "form", "memory", "whole", "part"),
    [
        ("linear", 10, np.asarray, 0, Factored, Factored),
        ("linear", 10, sparse.csr_array, 1e9, Factored, Factored),
        ("linear", 10, sparse.csr_array, 0, StreamedLinear, StreamedLinear),
        ("linear", 200, np.asarray, 1e9, Factored, Dense),
        ("linear", 400, np.asarray, 1e9, Dense, Dense),
        ("linear", 400, np.asarray, 0, StreamedLinear, StreamedLinear),
        ("linear", 400, sparse.csr_array, 5 * N**2, StreamedLinear, Dense),
        ("rbf", 10, np.asarray, 16 * N**2, Dense, Dense),
        ("rbf", 10, sparse.csr_array, 15 * N**2, Streamed, Dense),
        ("rbf", 10, np.asarray, 0, Streamed, Streamed),
    ],
)
def test_every_form_is_the_same_matrix(kind, columns, form, memory, whole, part):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N, columns)) * (rng.random((N, columns)) < 0.1)
    X[:, 0] += 1e9
    centred = X - X.mean(axis=0)
    K = centred @ centred.T if kind == "linear" else np.exp(-cdist(X, X, "sqeuclidean"))
    gram = gram_of(Kernel(kind, origin=X.mean(axis=0)), form(X), memory)
    rows, V = np.arange(0, N, 4), rng.normal(size=(2, N)) * (rng.random(N) < 0.5)
    assert (type(gram), type(gram.take(rows))) == (whole, part)
    np.testing.assert_allclose(gram.diagonal, K.diagonal(), atol=1e-12)
    np.testing.assert_allclose(gram.dot(V), V @ K, atol=1e-11)
    np.testing.assert_allclose(gram.take(rows).dense(), K[np.ix_(rows, rows)], atol=1e-12)
    np.testing.assert_allclose(cached(gram, rows), K[np.ix_(rows, rows)] / K.max(), atol=1e-6)


def cached(gram, rows):
    cache = gram.row_cache(rows)
    places = [cached_row(cache, i) for i in reversed(range(len(rows)))][::-1]
    assert not cache.lines[:, len(rows) :].any()
    return cache.lines[places, : len(rows)]


def test_a_part_is_the_matrix_of_its_runs_and_copies_nothing_until_asked():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N, 3))
    K = np.exp(-cdist(X, X, "sqeuclidean"))
    part = Part(Dense(K), [slice(10, 90), slice(200, 270)])
    own = K[np.ix_(part.places, part.places)]
    rows, V = np.arange(0, 150, 4), rng.normal(size=(2, 150))
    np.testing.assert_allclose(part.dot(V), V @ own, atol=1e-12)
    np.testing.assert_allclose(cached(part, np.arange(150)), own, atol=1e-6)
    np.testing.assert_array_equal(part.take(rows).dense(), own[np.ix_(rows, rows)])
    assert "K" not in vars(part)
    np.testing.assert_array_equal(part.dense(), own)


def test_an_indefinite_callable_is_refused():
    with pytest.raises(ValueError, match="indefinite"):
        gram_of(Kernel(cdist), np.random.default_rng(0).normal(size=(20, 2)), 1e9)


def test_standardised_indicators_are_held_as_sparse_rows_with_the_same_kernel():
    rng = np.random.default_rng(0)
    X = scale(rng.random((2000, 120)) < 0.03)
    X[:, 0] = 1.7e9 + rng.normal(size=len(X))
    gram = gram_of(Kernel("rbf", 0.01, origin=X.mean(axis=0)), X, memory=0)
    assert sparse.issparse(gram.X)
    expected = np.exp(-0.01 * cdist(X[:300], X[:300], "sqeuclidean"))
    np.testing.assert_allclose(gram.block(np.arange(300)), expected, atol=1e-14, rtol=0)
