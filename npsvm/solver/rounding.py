"""Sums that are as accurate as if float64 had twice its digits, with bounds on their error.

Each addition's rounding error is itself a float, so it can be kept and added at the end.
"""

import numpy as np

from npsvm.runtime.arrays import Array
from npsvm.runtime.compiled import from_bits, jit, to_bits

UNIT = 1.01 * 2.0**-53
"""The relative error of one operation. The extra 1% covers the products of such errors."""

_LEADING_HALF = -(1 << 27)  # keeps 26 bits of a float, so that the product of two halves is exact


@jit(reorder=False)
def add_exactly(a: float, b: float) -> tuple[float, float]:
    """The rounded sum, and what rounding took from it (Knuth's two-sum)."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@jit(reorder=False)
def _accumulate(v: Array, small: Array, M: Array, value: Array, rest: Array, error: Array) -> None:
    growth = 4 * (len(v) + 1) * UNIT
    for i in range(len(v)):
        if v[i] == 0.0 and small[i] == 0.0:
            continue
        v_high = from_bits(to_bits(v[i]) & _LEADING_HALF)
        v_low = v[i] - v_high
        tiny = small[i]
        uncertainty = growth * (growth * abs(v[i]) + abs(tiny))
        row = M[i]
        for j in range(len(row)):
            high = from_bits(to_bits(row[j]) & _LEADING_HALF)
            low = row[j] - high
            total, first = add_exactly(value[j], v_high * high)
            total, second = add_exactly(total, v_high * low)
            value[j], third = add_exactly(total, v_low * high)
            rest[j] += first + second + third + (v_low * low + tiny * row[j])
            error[j] += uncertainty * abs(row[j])


def accurate_dot(v: Array, small: Array, M: Array) -> tuple[Array, Array]:
    """``(v + small) @ M``, and a bound on each entry's error. ``small`` is v's further digits."""
    value, rest, error = np.zeros((3, M.shape[1]))
    _accumulate(v, small, np.ascontiguousarray(M), value, rest, error)
    value += rest
    return value, error + UNIT * np.abs(value)


def multiply_exactly(a: Array, b: Array) -> tuple[Array, Array]:
    """The rounded products, and what rounding took from them (Dekker's product)."""
    a_high = (a.view(np.int64) & _LEADING_HALF).view(float)
    b_high = (b.view(np.int64) & _LEADING_HALF).view(float)
    a_low = a - a_high
    b_low = b - b_high
    product = a * b
    return product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low
