"""A table of numbers as a shaded figure, as HTML and as a spreadsheet file, from one call."""

from base64 import b64encode
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from html import escape
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colorbar import Colorbar
from matplotlib.colors import Colormap, Normalize
from matplotlib.figure import Figure

from npsvm.plots.panels import Table, matched
from npsvm.plots.shading import blank_figure, plot_table
from npsvm.plots.sheets import sheet, spreadsheet

__all__ = ["Table", "TableDisplay", "plot_table", "show_table"]


@dataclass(eq=False)
class TableDisplay:
    """What :func:`show_table` returns. As the last line of a notebook's cell, it shows itself.

    Attributes
    ----------
    name : str
    text : DataFrame
        Every cell as shown. The first level of the columns is the panel's heading.
    bold : DataFrame of bool
    footer : int
    figure : Figure or None
        Changes to it, to its ``axes`` and to ``colorbar`` appear in the output.
    colorbar : Colorbar or None

    Examples
    --------
    >>> shown = show_table("counts", Table(pd.DataFrame({"n": [3]})))
    >>> shown.figure.axes[0].set_title("Counts").get_text()
    'Counts'
    >>> 'download="counts.csv"' in shown.to_html()
    True
    """

    name: str
    text: pd.DataFrame
    bold: pd.DataFrame
    footer: int
    figure: Figure | None = None
    colorbar: Colorbar | None = None

    def to_csv(self) -> bytes:
        """The file, with one row of headings."""
        names = [": ".join(filter(None, pair)) for pair in self.text.columns]
        return spreadsheet([[self.text.index.name, *names], *self.text.itertuples()])

    def to_html(self) -> str:
        """The figure, the table and the link to its file, as HTML that needs no other file."""
        return sheet(self.name, self._table(), self.to_csv(), self._picture())

    def _repr_html_(self) -> str:
        return self.to_html()

    def __repr__(self) -> str:
        return self.text.to_string()

    def _table(self) -> str:
        widths = self.text.columns.get_level_values(0).value_counts(sort=False)
        head = []
        if any(widths.index):
            cells = [
                f'<th colspan="{n}"><span>{escape(heading)}</span></th>'
                for heading, n in widths.items()
            ]
            head.append(f"<tr><td></td>{''.join(cells)}</tr>")
        names = [self.text.index.name, *self.text.columns.get_level_values(1)]
        cells = [f'<th scope="col">{escape(name)}</th>' for name in names]
        head.append(f"<tr>{''.join(cells)}</tr>")

        rows = []
        for (name, *texts), heavy in zip(self.text.itertuples(), self.bold.to_numpy(), strict=True):
            cells = [
                f"<td><b>{escape(text)}</b></td>" if is_bold else f"<td>{escape(text)}</td>"
                for text, is_bold in zip(texts, heavy, strict=True)
            ]
            rows.append(f'<tr><th scope="row">{escape(name)}</th>{"".join(cells)}</tr>')
        rule = len(rows) - self.footer
        parts = {"thead": head, "tbody": rows[:rule], "tfoot": rows[rule:]}
        inside = "".join(f"<{tag}>{''.join(part)}</{tag}>" for tag, part in parts.items() if part)
        return f"<table>{inside}</table>"

    def _picture(self) -> str:
        if self.figure is None:
            return ""
        file = BytesIO()
        self.figure.savefig(file, format="png", dpi=150, bbox_inches="tight")
        source = f"data:image/png;base64,{b64encode(file.getvalue()).decode()}"
        return f'<img src="{source}" alt="{escape(self.name)}: the table below, shaded">'


def show_table(
    name: str,
    tables: Table | Mapping[str, Table],
    *,
    figure: bool = True,
    row_names: Mapping[Any, str] | None = None,
    cmap: str | Colormap = "RdBu",
    norm: Normalize | None = None,
    label: str | None = None,
    ncols: int = 2,
) -> TableDisplay:
    """Make a table's figure, its HTML table and its CSV file, all with the same digits.

    Parameters
    ----------
    name : str
        The file's name, without ``.csv``.
    tables : Table or mapping
        One table, or panels by their headings. A panel is blank in the rows that it lacks.
    figure : bool, default=True
        Whether to draw the figure.
    row_names : mapping, optional
        What to call the rows, where not by their index.
    cmap : str or Colormap, default="RdBu"
        The colours of all panels.
    norm : Normalize, optional
        Their scale. By default it spans the shades.
    label : str, optional
        What the colours mean. With it, the figure has a colour bar.
    ncols : int, default=2
        The most panels that the figure sets side by side.

    Examples
    --------
    >>> ours = pd.DataFrame({"a": [81.254, 70], "b": [79, 72.5]}, index=["x", "y"])
    >>> shown = show_table("scores", {"Ours": Table(ours, ours - 75, fmt="{:.2f}")})
    >>> shown.to_csv().decode("utf-8-sig").splitlines()
    [',Ours: a,Ours: b', 'x,81.25,79.00', 'y,70.00,72.50']
    """
    panels = {"": tables} if isinstance(tables, Table) else dict(tables)
    if not panels or not all(isinstance(table, Table) for table in panels.values()):
        raise TypeError("tables must be a Table, or a mapping from headings to Tables.")
    indices = [(table.values.index, len(table.values) - table.footer) for table in panels.values()]
    feet = list(dict.fromkeys(row for index, rule in indices for row in index[rule:]))
    body = dict.fromkeys(row for index, _ in indices for row in index if row not in feet)
    rows = pd.Index([*body, *feet], tupleize_cols=False)
    corner = _name(indices[0][0].name or "")
    names = pd.Index([(row_names or {}).get(row, _name(row)) for row in rows], name=corner)

    def laid_out(table: Table, cells: Any, blank: Any) -> pd.DataFrame:
        index = table.values.index.to_flat_index()
        frame = pd.DataFrame(np.asarray(cells), index, [_name(column) for column in table.values])
        return frame.reindex(rows, fill_value=blank).set_axis(names)

    text, shade, bold = {}, {}, {}
    for heading, table in panels.items():
        text[heading] = laid_out(table, table.text(), "")
        shade[heading] = laid_out(table, matched(table.shade, table.values, "shade"), np.nan)
        bold[heading] = laid_out(table, matched(table.bold, table.values, "bold") == 1, False)
    shown = TableDisplay(name, pd.concat(text, axis=1), pd.concat(bold, axis=1), len(feet))
    if not figure:
        return shown

    norm = Normalize() if norm is None else norm
    norm.autoscale_None(np.ma.masked_invalid(pd.concat(shade, axis=1).to_numpy()))
    shown.figure = blank_figure(list(text.values()), ncols, has_bar=label is not None)
    for ax, heading in zip(shown.figure.axes, panels, strict=True):
        style: dict[str, Any] = {"cmap": cmap, "norm": norm, "footer": len(feet)}
        cells = plot_table(text[heading], shade[heading], bold=bold[heading], ax=ax, **style)
        ax.set_title(heading, fontweight="bold", parse_math=False)
        ax.tick_params(labelleft=ax.get_subplotspec().is_first_col())
    if label is not None:
        shown.colorbar = shown.figure.colorbar(
            cells, ax=shown.figure.axes, location="bottom", aspect=40, shrink=0.7, pad=0.02
        )
        shown.colorbar.set_label(label, parse_math=False)
    return shown


def _name(label: Hashable) -> str:
    return ", ".join(map(str, label)) if isinstance(label, tuple) else str(label)
