"""Compilation with Numba."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
from numba.extending import intrinsic


def jit(
    function: Callable[..., Any] | None = None,
    *,
    reorder: bool = True,
    allocates: bool = False,
) -> Any:
    """Compile with Numba, as ``@jit`` or ``@jit(...)``.

    Parameters
    ----------
    reorder : bool
        Lets LLVM vectorise sums and maxima, and rules out NaN.
    allocates : bool
        Whether the function makes arrays. If not, it counts no references to them, which is quicker
        to compile and makes a slice free.
    """
    if function is None:
        return partial(jit, reorder=reorder, allocates=allocates)
    options: dict[str, Any] = {
        "nogil": True,
        "fastmath": {"contract", "reassoc", "nsz", "nnan"} if reorder else {"contract"},
        "error_model": "numpy",
        "no_cfunc_wrapper": True,
        "_nrt": allocates,
    }
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # a read-only install has nowhere to keep the compiled code
        return numba.njit(**options)(function)


def _reinterpret(source: Any, kind: str) -> Any:
    target = getattr(numba, f"{kind}{source.bitwidth}")

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(target))

    return target(source), generate


# The bits of a float as an integer of the same width, and back, for compiled code.
to_bits: Any = intrinsic(lambda context, value: _reinterpret(value, "int"))
from_bits: Any = intrinsic(lambda context, value: _reinterpret(value, "float"))
