"""What a parameter may be."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any


@dataclass(frozen=True)
class Range:
    """The values that a parameter may take: in words, and as a test. ``|`` joins two ranges.

    ``npsvm.models.ranges`` has ``POSITIVE``, ``FRACTION``, ``BELOW_ONE``, ``AUTO`` and ``NONE``.

    Examples
    --------
    >>> from npsvm.models.ranges import AUTO, POSITIVE
    >>> (POSITIVE | AUTO).check("C", -1, "NPSVM")
    Traceback (most recent call last):
    ValueError: The 'C' parameter of NPSVM must be a positive number, or 'auto'. Got -1.
    """

    text: str
    admits: Callable[[Any], bool]

    def __or__(self, other: Range) -> Range:
        return Range(f"{self.text}, or {other.text}", lambda v: self.admits(v) or other.admits(v))

    def check(self, name: str, value: Any, owner: str) -> None:
        """Raise unless the value is in the range."""
        if not self.admits(value):
            raise ValueError(
                f"The {name!r} parameter of {owner} must be {self.text}. Got {value!r}."
            )


def is_number(value: Any) -> bool:
    """Whether a value is a finite number."""
    return isinstance(value, (float, Real)) and not isinstance(value, bool) and math.isfinite(value)


def integer_from(least: int) -> Range:
    """The integers from ``least`` up."""
    text = f"an integer of at least {least}"
    return Range(text, lambda v: isinstance(v, Integral) and int(v) >= least)


def one_of(*words: str) -> Range:
    """Some strings."""
    return Range(" or ".join(map(repr, words)), lambda v: isinstance(v, str) and v in words)


POSITIVE = Range("a positive number", lambda v: is_number(v) and v > 0)
FRACTION = Range("a number in (0, 1]", lambda v: is_number(v) and 0 < v <= 1)
BELOW_ONE = Range("a number in [0, 1)", lambda v: is_number(v) and 0 <= v < 1)
BOOLEAN = Range("True or False", lambda v: isinstance(v, bool))
CALLABLE = Range("a callable", callable)
NONE = Range("None", lambda v: v is None)
AUTO = one_of("auto")
