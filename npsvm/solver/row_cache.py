"""The float32 rows of a kernel matrix that SMO reads."""

from typing import NamedTuple

import numpy as np

from npsvm.runtime.arrays import Array, Indices, Single, aligned
from npsvm.runtime.compiled import jit

LINE = 16
"""The float32 numbers in a cache line."""


class RowCache(NamedTuple):
    """K[rows][:, rows]/scale in float32, with rows that fill whole cache lines.

    Row i is ``lines[slots[i]]``. While ``slots[i]`` is −1 it has yet to be read from ``source``,
    into the line that the last entry of ``slots`` names. Most rows are never asked for.
    """

    source: Array
    rows: Indices
    scale: float
    lines: Single
    slots: Indices


@jit
def cached_row(cache: RowCache, i: int) -> int:
    """The line that holds row i."""
    source, rows, scale, lines, slots = cache
    if slots[i] < 0:
        slots[i] = slots[-1]
        slots[-1] += 1
        exact = source[rows[i]]
        line = lines[slots[i]]
        factor = 1 / scale
        if len(rows) == len(exact):
            for j in range(len(rows)):
                line[j] = factor * exact[j]
        else:
            for j in range(len(rows)):
                line[j] = factor * exact[np.uintp(rows[j])]
        for j in range(len(rows), len(line)):
            line[j] = 0.0
    return slots[i]


def empty_lines(n_rows: int) -> Single:
    """Room for a square matrix."""
    return aligned(np.empty, (n_rows, -(-n_rows // LINE) * LINE), np.float32)
