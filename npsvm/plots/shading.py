"""A table drawn as a figure, with shaded cells."""

from math import ceil
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import Colormap, Normalize
from matplotlib.figure import Figure
from seaborn.utils import relative_luminance

from npsvm.plots.panels import Table, matched

_DARK = 0.18  # below this luminance white text has more contrast than black
_SHORT = 4  # the letters that fit over a column; longer names slant
_LETTER = 0.085  # inches
_LINE = 0.24  # inches


def blank_figure(panels: list[pd.DataFrame], ncols: int, has_bar: bool) -> Any:
    """A figure that pyplot does not know of, with an axes for each panel, wide enough for it."""
    ncols = min(ncols, len(panels))
    nrows = ceil(len(panels) / ncols)
    needs = [panel.shape[1] * (1.2 + max(3, panel.map(len).max(axis=None))) for panel in panels]
    letters = [max(needs[column::ncols]) for column in range(ncols)]
    width = _LETTER * (sum(letters) + max(map(len, panels[0].index))) + 0.8
    height = nrows * (_LINE * len(panels[0]) + 1.0) + 0.7 * has_bar
    figure = Figure((max(width, 5), height), layout="constrained")
    grid = figure.add_gridspec(nrows, ncols, width_ratios=letters)
    for place in range(len(panels)):
        figure.add_subplot(grid[place])
    return figure


def plot_table(
    values: pd.DataFrame,
    shade: pd.DataFrame | None = None,
    *,
    fmt: str = "{:.1f}",
    bold: pd.DataFrame | None = None,
    cmap: str | Colormap = "RdBu",
    norm: Normalize | None = None,
    footer: int = 0,
    ax: Axes | None = None,
) -> QuadMesh:
    """Draw a table on one axes, with its rows' names on the left and its columns' names on top.

    Parameters
    ----------
    values : DataFrame
        What the cells say. A missing value is drawn as a dash.
    shade : DataFrame, optional
        The numbers that colour the cells, matched to ``values`` by name. Others stay blank.
    fmt : str, default="{:.1f}"
        The format of a cell.
    bold : DataFrame of bool, optional
        The cells to set in bold, matched by name.
    cmap : str or Colormap, default="RdBu"
        The colours.
    norm : Normalize, optional
        Their scale. By default it spans ``shade``.
    footer : int, default=0
        The number of last rows, such as means, to set under a rule.
    ax : Axes, optional
        Where to draw; by default a new figure, sized to fit.

    Returns
    -------
    QuadMesh
        The cells, to pass to ``colorbar``. Its ``axes`` holds the table.

    Examples
    --------
    >>> import pandas as pd
    >>> from npsvm.plots.tables import plot_table
    >>> scores = pd.DataFrame({"a": [81.25, 70], "b": [79, 72]}, index=["x", "y"])
    >>> cells = plot_table(scores, scores - 75, fmt="{:.0f}")
    >>> [text.get_text() for text in cells.axes.texts]
    ['81', '79', '70', '72']
    """
    text = Table(values, fmt=fmt, footer=footer).text()
    rows, columns = values.shape
    if ax is None:
        _, ax = plt.subplots(figsize=(2 + 0.6 * columns, 1 + 0.25 * rows), layout="constrained")
    levels, heavy = matched(shade, values, "shade"), matched(bold, values, "bold") == 1
    cells = ax.pcolormesh(levels, cmap=cmap, norm=norm, edgecolors="white", linewidth=0.5)
    for (i, j), value in np.ndenumerate(text.to_numpy(dtype=object)):
        level = levels[i, j]
        dark = np.isfinite(level) and relative_luminance(cells.cmap(cells.norm(level))) < _DARK
        ax.text(
            j + 0.5,
            i + 0.5,
            value,
            ha="center",
            va="center_baseline",
            color="white" if dark else "black",
            fontweight="bold" if heavy[i, j] else "normal",
            fontsize=plt.rcParams["ytick.labelsize"],
            parse_math=False,
            in_layout=False,
        )
    for rule in {0, rows - footer, rows}:
        ax.axhline(rule, color="0.2", linewidth=0.8, clip_on=False)

    ax.set(ylim=(rows, 0), frame_on=False)
    ax.xaxis.tick_top()
    ax.tick_params(length=0)
    names = [str(column) for column in values.columns]
    ax.set_xticks(np.arange(columns) + 0.5, names, parse_math=False)
    if max(map(len, names)) > _SHORT:
        plt.setp(ax.get_xticklabels(), rotation=45, ha="left", rotation_mode="anchor")
    ax.set_yticks(np.arange(rows) + 0.5, [str(row) for row in values.index], parse_math=False)
    return cells
