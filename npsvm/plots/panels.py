"""One panel of a table: its values, their format, their shades and what is bold."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd

from npsvm.plots.sheets import MISSING

type Format = str | Callable[[Any], str]


@dataclass(frozen=True, eq=False)
class Table:
    """One panel for :func:`show_table`.

    Parameters
    ----------
    values : DataFrame
        What the cells say. Text is shown as it is, and a missing value as a dash.
    shade : DataFrame, optional
        The numbers that colour the cells, matched to ``values`` by name. Others stay blank.
    fmt : str, callable or mapping, default="{:.1f}"
        The format of a number, or a format for each column. Integers need none.
    bold : DataFrame of bool, optional
        The cells to set in bold, matched by name.
    footer : int, default=0
        The number of last rows, such as means, to set under a rule.

    Examples
    --------
    >>> means = pd.DataFrame({"a": [81.25], "b": ["79.30"], "n": [15]})
    >>> Table(means, fmt={"a": "{:+.2f}"}).text().to_numpy().tolist()
    [['+81.25', '79.30', '15']]
    """

    values: pd.DataFrame
    shade: pd.DataFrame | None = None
    _: KW_ONLY
    fmt: Format | Mapping[Hashable, Format] = "{:.1f}"
    bold: pd.DataFrame | None = None
    footer: int = 0

    def __post_init__(self) -> None:
        if self.values.empty:
            raise ValueError("values is empty: a table needs a row and a column.")
        for names in self.values.axes:
            if names.has_duplicates:
                raise ValueError(f"values has these names twice: {[*names[names.duplicated()]]}.")
        if not 0 <= self.footer <= len(self.values):
            raise ValueError(f"footer is {self.footer}, but values has {len(self.values)} rows.")
        matched(self.shade, self.values, "shade")
        matched(self.bold, self.values, "bold")

    def text(self) -> pd.DataFrame:
        """The cells as they are shown."""
        text = self.values.astype(object)
        for column, cells in text.items():
            fmt = self.fmt.get(column, Table.fmt) if isinstance(self.fmt, Mapping) else self.fmt
            text[column] = [_cell_text(cell, fmt) for cell in cells]
        return text


def _cell_text(value: Any, fmt: Any) -> str:
    if pd.isna(value):
        return MISSING
    is_count = isinstance(value, int | np.integer | np.bool) and fmt == Table.fmt
    if isinstance(value, str) or is_count:
        return str(value)
    return fmt(value) if callable(fmt) else fmt.format(value)


def matched(table: pd.DataFrame | None, values: pd.DataFrame, name: str) -> np.ndarray:
    """``table`` in the order of ``values``, with NaN where it says nothing."""
    if table is None:
        return np.full(values.shape, np.nan)
    strays = [*table.index.difference(values.index), *table.columns.difference(values.columns)]
    if strays:
        raise ValueError(f"{name} has rows or columns that values lacks: {strays}.")
    return table.astype(float).reindex_like(values).to_numpy()
