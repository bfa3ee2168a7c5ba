"""Names for the kinds of array that the package passes around, and slices to cut them by."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Array = NDArray[np.float64]
Single = NDArray[np.float32]
Indices = NDArray[np.intp]
type Matrix = np.ndarray | csr_array
"""Rows, dense or sparse. A callable kernel's rows may be an array of anything, such as strings."""


def spans(start: int, stop: int, size: int) -> list[slice]:
    """Slices of at most ``size`` that cover the range."""
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]


def aligned(make: Callable[..., np.ndarray], shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """``np.zeros`` or ``np.empty`` that begins on a cache line, so no vector load straddles two."""
    size = math.prod(shape)
    memory = make(size + 16, dtype)
    skipped = -memory.ctypes.data % 64 // memory.itemsize
    return memory[skipped : skipped + size].reshape(shape)
