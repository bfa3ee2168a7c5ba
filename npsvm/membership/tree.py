"""Each row's nearest rows of the other class, by an exact tree search in few dimensions.

The tree is a k-d tree whose nodes have ``WIDTH`` children, stored side by side, so that the
processor measures the distances to all of them at once.
"""

import math
from typing import NamedTuple

import numpy as np

from npsvm.membership.neighbours import Neighbours, offer, tied_up_to
from npsvm.runtime.arrays import Array, Indices, Single, spans
from npsvm.runtime.compiled import jit
from npsvm.runtime.threads import checkpoint, thread_map

WIDTH = 32
MOST_FEATURES = 16


class Tree(NamedTuple):
    """Nodes, the leaves first and the root last. A leaf's children are rows.

    Attributes
    ----------
    children : ndarray of shape (n_nodes, WIDTH)
        The number of each child; −1 where there is none.
    low : ndarray of shape (n_nodes, n_features × WIDTH)
        The lower corner of each child's bounding box; of a row, the row itself.
    high : ndarray of the same shape
        The upper corner.
    n_leaves : int
        How many of the nodes are leaves.
    """

    children: Indices
    low: Single
    high: Single
    n_leaves: int


def _spatial_order(X: Single, rows: Indices) -> Indices:
    """The rows, so ordered that each run of WIDTH, of WIDTH², … of them fills a compact box."""
    if len(rows) <= WIDTH:
        return rows
    half = 2 ** ((len(rows) - 1).bit_length() - 1)  # the largest power of 2 that leaves some over
    sample = X[rows[:: len(rows) // 64 + 1]]
    widest = (sample.max(axis=0) - sample.min(axis=0)).argmax()
    rows = rows[X[rows, widest].argpartition(half)]
    return np.concatenate([_spatial_order(X, rows[:half]), _spatial_order(X, rows[half:])])


def _build(X: Single, rows: Indices) -> Tree:
    """The tree of some rows of X."""
    members = _spatial_order(X, rows)
    low = high = X[members]
    levels: list[tuple[Indices, Single, Single]] = []
    n_nodes = 0
    while not levels or len(members) > 1:
        places = np.arange(math.ceil(len(members) / WIDTH) * WIDTH).reshape(-1, WIDTH)
        repeating_last = np.minimum(places, len(members) - 1)
        children = np.where(places < len(members), members[repeating_last], -1)
        low = low[repeating_last].transpose(0, 2, 1)
        high = high[repeating_last].transpose(0, 2, 1)
        levels.append((children, low.reshape(len(low), -1), high.reshape(len(high), -1)))
        members = n_nodes + np.arange(len(children))
        n_nodes += len(children)
        low = low.min(axis=2)
        high = high.max(axis=2)
    children, low, high = (np.ascontiguousarray(np.vstack(a)) for a in zip(*levels, strict=True))
    return Tree(children, low, high, n_leaves=len(levels[0][0]))


@jit(allocates=True)
def _search(
    X: Array,
    rounded: Single,
    queries: Indices,
    tree: Tree,
    found: Neighbours,
    noise: float,
    features: tuple[int, ...],
) -> None:
    """Fill the lists of the rows ``queries``: depth first, and the nearest child first.

    The tree, in float32, only rules rows out, with room for its rounding. X decides the rest.
    ``features`` is a tuple so that its length is known to the compiler, which unrolls over it.
    """
    children, low, high, n_leaves = tree
    rows, distances = found
    width = children.shape[1]  # given a constant, LLVM would unroll the loops, not vectorise them
    gaps = np.empty(width, np.float32)
    x = np.empty(len(features), np.float32)
    stack = np.empty(16 * WIDTH, np.intp)  # WIDTH for each level, and 16 levels hold any data
    stack_gaps = np.empty(16 * WIDTH, np.float32)
    for i in queries:
        slack = 1e-18  # bounds the error of a distance in float32, beside its relative error
        for k in range(len(features)):
            x[k] = rounded[i, k]
            slack += 4e-7 * abs(x[k])
        limit = np.float32(np.inf)
        stack[0] = len(children) - 1
        stack_gaps[0] = 0.0
        size = 1
        while size:
            size -= 1
            if stack_gaps[size] > limit:
                continue
            node = np.uintp(stack[size])
            hits = np.int32(0)
            if node < n_leaves:  # offer the rows that are near enough
                for child in range(width):
                    gap = np.float32(0)
                    for k in range(len(features)):
                        step = low[node, np.uintp(k * WIDTH + child)] - x[k]
                        gap += step * step
                    gaps[child] = gap
                    hits |= gap <= limit
                if hits:
                    for child in range(width):
                        j = children[node, child]
                        if gaps[child] <= limit and j >= 0:
                            distance = 0.0
                            for k in range(X.shape[1]):
                                distance += (X[i, k] - X[j, k]) ** 2
                            last = offer(rows, distances, i, j, distance, noise)
                            radius = math.sqrt(tied_up_to(last, noise)) * (1 + 1e-5) + slack
                            limit = np.float32(radius * radius)
                continue
            for child in range(width):  # the squared distance to each child's box
                gap = np.float32(0)
                for k in range(len(features)):
                    below = low[node, np.uintp(k * WIDTH + child)] - x[k]
                    above = x[k] - high[node, np.uintp(k * WIDTH + child)]
                    step = below if below > above else above
                    step = step if step > 0 else np.float32(0)
                    gap += step * step
                gaps[child] = gap
            first = size
            for child in range(width):
                stack[np.uintp(size)] = children[node, child]
                stack_gaps[np.uintp(size)] = gaps[child]
                size += (gaps[child] <= limit) & (children[node, child] >= 0)
            nearest = first
            for place in range(first, size):
                if stack_gaps[place] < stack_gaps[nearest]:
                    nearest = place
            if size > first:  # put the nearest on top
                top = size - 1
                stack[top], stack[nearest] = stack[nearest], stack[top]
                stack_gaps[top], stack_gaps[nearest] = stack_gaps[nearest], stack_gaps[top]


def is_quicker(n_first: int, n_second: int, n_features: int) -> bool:
    """Whether a search beats a scan of all the distances, by their measured costs for each row."""
    scanned = n_first * n_second / (n_first + n_second)
    return n_features <= MOST_FEATURES and scanned >= 4000 * 1.5 ** max(n_features - 10, 0)


def search(X: Array, split: int, length: int, noise: float, threads: int) -> Indices:
    """The ``length`` nearest rows across ``split``."""
    unit = 2.0 ** math.frexp(np.abs(X).max())[1]  # so that float32 does not overflow
    X = X / unit
    rounded = X.astype(np.float32)
    trees = [_build(rounded, rows) for rows in np.split(np.arange(len(X)), [split])]
    found = Neighbours.none(len(X), length)
    jobs: list[tuple[Indices, Tree]] = []
    for own, other in (trees, trees[::-1]):
        # In their own tree's order, one query after another visits the same nodes.
        queries = own.children[: own.n_leaves].ravel()
        queries = queries[queries >= 0]
        jobs += [(queries[part], other) for part in spans(0, len(queries), 4096)]

    def run(job: tuple[Indices, Tree]) -> None:
        checkpoint()
        _search(X, rounded, *job, found, noise / unit**2, tuple(range(X.shape[1])))

    thread_map(run, jobs, threads)
    return found.rows
