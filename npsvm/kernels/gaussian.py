"""From squared distances to the RBF kernel."""

import math

import numpy as np

from npsvm.kernels.products import Strip, paired_squared_distances
from npsvm.runtime.arrays import Array
from npsvm.runtime.compiled import from_bits, jit, to_bits

FAR = 1e8  # past this γ‖x‖², BLAS's ‖a‖² + ‖b‖² − 2a·b loses the kernel's seventh digit
CUTOFF = 60.0  # past this γ‖a − b‖² the kernel is taken as 0: subnormal numbers would slow BLAS
_TAYLOR = tuple(1 / math.factorial(k) for k in range(13))
_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it rounds to an integer, and leaves a biased exponent


@jit(reorder=False)
def _gaussian(D: Array, norms: Array, gamma: float) -> None:
    """Turn squared distances into exp(−γD) in place. ``norms`` gauges each row's rounding error.

    The exponential is 2ᵏ·exp(r) with a Taylor series for |r| ≤ ½ ln 2. LLVM vectorises that, and
    cannot vectorise a call to the C library.
    """
    t = _TAYLOR
    for i in range(len(D)):
        row = D[i]
        noise = 4e-15 * norms[i]
        for j in range(len(row)):
            x = 0.0 if row[j] < noise else -gamma * row[j]
            biased = x * 1.4426950408889634 + _ROUNDER
            power = from_bits(to_bits(biased) << 52)
            k = biased - _ROUNDER
            r = (x - k * 0.6931471803691238) - k * 1.9082149292705877e-10
            r2 = r * r
            r4 = r2 * r2
            high = t[8] + t[9] * r + r2 * (t[10] + t[11] * r) + r4 * t[12]
            middle = t[4] + t[5] * r + r2 * (t[6] + t[7] * r) + r4 * high
            series = 1.0 + (r + r2 * (t[2] + t[3] * r) + r4 * middle)
            row[j] = series * power if x > -CUTOFF else 0.0


def to_gaussian(D: Array, strip: Strip, columns: slice, gamma: float) -> None:
    """Turn a strip's tile of squared distances into exp(−γD), in place.

    For a row far from the origin, the distances that could matter are measured again, exactly.
    """
    norms = strip.norms.copy()
    if gamma * norms.max(initial=0) > FAR:
        far = gamma * norms > FAR
        surely_zero = CUTOFF / gamma + 1e-10 * norms[:, None] < D
        i, j = np.nonzero(far[:, None] & ~surely_zero)
        D[i, j] = paired_squared_distances(strip.rows, i, strip.basis.rows, columns.start + j)
        norms[far] = 0
    _gaussian(D, norms, gamma)


@jit
def _measure(A: Array, B: Array, D: Array) -> None:
    for i in range(A.shape[0]):
        for j in range(B.shape[0]):
            total = 0.0
            for k in range(A.shape[1]):
                total += (A[i, k] - B[j, k]) ** 2
            D[i, j] = total


def gaussian_of_differences(A: Array, B: Array, gamma: float) -> Array:
    """exp(−γ‖a − b‖²) in one pass over B: for so few rows A that to centre B would not pay."""
    D = np.empty((len(A), len(B)))
    _measure(np.ascontiguousarray(A, float), np.ascontiguousarray(B, float), D)
    _gaussian(D, np.zeros(len(A)), gamma)
    return D
