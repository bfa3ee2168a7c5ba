"""A picture of a fitted classifier on two features: planes, bands, margins and support vectors."""

from typing import Any, NamedTuple, Self

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from scipy.spatial import KDTree
from sklearn.svm import SVC, NuSVC
from sklearn.utils.validation import check_is_fitted, check_X_y

from npsvm.estimators import PlaneClassifier
from npsvm.models.twin import LeastSquares, Proximal
from npsvm.pipelines import fitted_steps
from npsvm.plots.theme import CLASS_COLORS
from npsvm.rows import as_dense
from npsvm.runtime.arrays import Array

COLORS, MARKERS, INK = (CLASS_COLORS[-1], CLASS_COLORS[+1]), ("s", "o"), "#333333"


def class_names(classes: list[Any]) -> list[str]:
    """What a legend calls each class: text as it is, and a number as "class 1"."""
    return [c if isinstance(c, str) else f"class {c}".replace("-", "−") for c in classes]


class Surface(NamedTuple):
    """One plane on the grid.

    ``owner`` is the number of its class, or None for a plane between the classes. ``f`` is zero on
    the plane, and each of ``margins`` on a margin. ``support`` marks the rows that hold the plane.
    """

    owner: int | None
    f: Array
    epsilon: float
    margins: list[Array]
    support: np.ndarray


class PlaneDisplay:
    """The planes, ε-bands, margins, support vectors and decision regions of a two-class model.

    Make one with :meth:`from_estimator`. ``classes_[1]`` is drawn as blue circles and
    ``classes_[0]`` as orange squares. A plane, its band and its margin take their class's colour.

    Parameters
    ----------
    X : ndarray of shape (n_samples, 2)
        The rows.
    y : ndarray of shape (n_samples,)
        The number, 0 or 1, of each row's class.
    classes : list of two
        What to call the classes.
    feature_names : list of two
        What to call the axes.
    grid : ndarray of shape (2, resolution, resolution)
        The grid's coordinates.
    decision : ndarray of shape (resolution, resolution)
        The decision function on the grid.
    surfaces : list of Surface
        The planes to draw.

    Attributes
    ----------
    ax_ : matplotlib.axes.Axes
        The axes drawn on.
    figure_ : matplotlib.figure.Figure
        Their figure.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from npsvm import NuNPSVM
    >>> from npsvm.plots import PlaneDisplay
    >>> from npsvm.synthetic import tilted_clouds
    >>> X, y = tilted_clouds()
    >>> model = NuNPSVM(kernel="linear").fit(X, y)
    >>> display = PlaneDisplay.from_estimator(model, X, y, plane=1)
    >>> [text.get_text() for text in display.ax_.get_legend().get_texts()]
    ['class −1', 'class 1', 'plane', 'ε-band', 'margin', 'support vector']
    >>> plt.close(display.figure_)
    """

    def __init__(
        self,
        *,
        X: Array,
        y: np.ndarray,
        classes: list[Any],
        feature_names: list[Any],
        grid: Array,
        decision: Array,
        surfaces: list[Surface],
    ) -> None:
        self.X, self.y, self.classes, self.feature_names = X, y, classes, feature_names
        self.grid, self.decision, self.surfaces = grid, decision, surfaces
        self.support = np.any([surface.support for surface in surfaces], axis=0)

    @classmethod
    def from_estimator(
        cls,
        model: Any,
        X: Any,
        y: Any,
        ax: Axes | None = None,
        *,
        plane: Any = None,
        grid_resolution: int = 200,
        padding: float = 0.12,
        **options: Any,
    ) -> Self:
        """Draw a fitted model over the rows X.

        Parameters
        ----------
        model : fitted classifier
            One of this package's, ``SVC`` or ``NuSVC``, or a pipeline or search that ends in one.
        X : array-like of shape (n_samples, 2)
            The rows to show. Those that are support vectors of the model are ringed.
        y : array-like of shape (n_samples,)
            Their labels.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, in a new figure.
        plane : label, optional
            Show only this class's plane, with its own support vectors.
        grid_resolution : int, default=200
            Grid points along each axis.
        padding : float, default=0.12
            The space around the rows, as a share of their range.
        **options
            Passed to :meth:`plot`.
        """
        display = cls(**evaluate(model, X, y, plane, grid_resolution, padding))
        return display.plot(ax, **options)

    def plot(
        self,
        ax: Axes | None = None,
        *,
        regions: bool | None = None,
        bands: bool = True,
        margins: bool = True,
        support: bool = True,
        legend: bool = True,
    ) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, in a new figure.
        regions : bool, optional
            Tint each side of the decision boundary. By default, unless one class's plane is alone.
        bands : bool, default=True
            Draw each plane's ε-band, where the model has one.
        margins : bool, default=True
            Draw the margins, where the model has them.
        support : bool, default=True
            Mark the support vectors.
        legend : bool, default=True
            Draw the legend.
        """
        if ax is None:
            ax = plt.subplots(figsize=(7, 4.2), layout="constrained")[1]
        self.ax_, self.figure_ = ax, ax.figure
        self._keys: dict[str, Any] = {}
        if regions or (regions is None and [s.owner for s in self.surfaces] not in ([0], [1])):
            levels = [-np.inf, 0, np.inf]
            ax.contourf(*self.grid, self.decision, levels, colors=COLORS, alpha=0.07)
            if self.surfaces[0].owner is not None:
                self._curve(self.decision, "decision boundary", "0.45", 0.9, ":")
        for surface in self.surfaces:
            color = INK if surface.owner is None else COLORS[surface.owner]
            self._curve(surface.f, "plane", color, 1.8, "-")
            if bands and surface.epsilon > 0:
                edges = [-surface.epsilon, surface.epsilon]
                ax.contourf(*self.grid, surface.f, edges, colors=[color], alpha=0.2)
                self._keys["ε-band"] = Patch(color=self._key_color(color), alpha=0.2, lw=0)
            for margin in surface.margins if margins else []:
                self._curve(margin, "margin", color, 1.1, "--")
        x1, x2 = self.X.T
        self._points = [
            ax.scatter(x1[own], x2[own], 20, color, marker=marker, lw=0, zorder=3)
            for own, color, marker in zip((self.y == 0, self.y == 1), COLORS, MARKERS, strict=True)
        ]
        if support and (held := self.support).any():
            self._keys["support vector"] = ax.scatter(
                x1[held], x2[held], 85, facecolors="none", edgecolors=INK, lw=0.7, zorder=4
            )
        ax.set(xlim=self.grid[0, 0, [0, -1]], ylim=self.grid[1, [0, -1], 0])
        ax.set_xlabel(str(self.feature_names[0]), parse_math=False)
        ax.set_ylabel(str(self.feature_names[1]), parse_math=False)
        if legend:
            self.add_legend(ax, loc="center left", bbox_to_anchor=(1, 0.5))
        return self

    def add_legend(self, target: Axes | Figure, **options: Any) -> Legend:
        """Put the key on an axes, or on a figure of panels. Options go to its ``legend``."""
        handles = [*self._points, *self._keys.values()]
        legend = target.legend(handles, ["key"] * len(handles), **{"frameon": False, **options})
        labels = [*class_names(self.classes), *self._keys]
        # Set afterwards, because a legend reads "_" and "$" as instructions.
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set(text=label, parse_math=False)
        return legend

    def _key_color(self, color: str) -> str:
        return color if len(self.surfaces) == 1 else INK

    def _curve(self, values: Array, name: str, color: str, width: float, style: Any) -> None:
        """Draw the curve on which ``values`` is zero, if it crosses the picture."""
        if values.min() < 0 < values.max():
            self.ax_.contour(
                *self.grid, values, [0], colors=color, linewidths=width, linestyles=style
            )
            self._keys[name] = Line2D([], [], color=self._key_color(color), lw=width, ls=style)


def _unwrap(model: Any, X: Any) -> tuple[Any, Any]:
    """The classifier at the end of any pipelines and searches, and X as it arrives there."""
    check_is_fitted(model)
    *steps, model = fitted_steps(model)
    for step in steps:
        X = X if hasattr(step, "fit_resample") else step.transform(X)
    if not isinstance(model, PlaneClassifier | SVC | NuSVC):
        raise TypeError(
            f"PlaneDisplay cannot draw {type(model).__name__}. It needs an npsvm classifier, SVC "
            "or NuSVC, or a pipeline or refitted search that ends in one."
        )
    if model.kernel == "precomputed":
        raise ValueError("PlaneDisplay cannot evaluate a precomputed kernel between the rows.")
    if len(model.classes_) != 2:
        raise ValueError(f"PlaneDisplay needs two classes; the model has {len(model.classes_)}.")
    return model, X


def _among(rows: Any, vectors: Any) -> np.ndarray:
    """Which rows are, to within rounding, among the vectors."""
    rows, vectors = (np.asarray(as_dense(a), dtype=float) for a in (rows, vectors))
    if not vectors.size:
        return np.zeros(len(rows), dtype=bool)
    return KDTree(vectors).query(rows)[0] <= 1e-9 * np.ptp(rows, axis=0).max()


def _surfaces(model: Any, rows: Any, points: Any, shape: tuple[int, ...]) -> list[Surface]:
    """A classifier's planes at the grid's points."""
    if not isinstance(model, PlaneClassifier):
        f = model.decision_function(points).reshape(shape)
        return [Surface(None, f, 0.0, [f - 1, f + 1], _among(rows, model.support_vectors_))]
    values, margins = model.plane_values(points).T, model.margin_values(points).T
    surfaces = []
    for k, (f, g) in enumerate(zip(values, margins, strict=True)):
        f, g = f.reshape(shape), g.reshape(shape)
        owner, sides = (k, [(f - g, f + g)[k]]) if len(values) == 2 else (None, [f - g, f + g])
        # A least-squares plane rests on every row of its class, so none is singled out.
        held = (model.dual_coef_[k] != 0) & (not issubclass(model.model, LeastSquares))
        support = _among(rows, model.support_vectors_[held])
        sides = [] if issubclass(model.model, Proximal) else sides
        # A closed band is zero only to within rounding.
        epsilon = float(model.epsilon_[k]) if model.epsilon_[k] > 1e-9 * np.ptp(f) else 0.0
        surfaces.append(Surface(owner, f, epsilon, sides, support))
    return surfaces


def evaluate(
    model: Any, X: Any, y: Any, plane: Any, grid_resolution: int, padding: float
) -> dict[str, Any]:
    """The arguments of :class:`PlaneDisplay` for a fitted model."""
    data, labels = check_X_y(X, y, accept_sparse="csr", dtype=np.float64)
    if data.shape[1] != 2:
        raise ValueError(f"PlaneDisplay needs two features; X has {data.shape[1]}.")
    if grid_resolution < 2 or not 0 <= padding < np.inf:
        raise ValueError("grid_resolution must be at least 2, and padding finite and at least 0.")
    data, (final, rows) = as_dense(data), _unwrap(model, X)
    classes = final.classes_.tolist()
    if unknown := [label for label in labels.tolist() if label not in classes]:
        raise ValueError(f"y holds {unknown[0]!r}, which is not among the model's {classes}.")

    low, high = data.min(axis=0), data.max(axis=0)
    space = np.where(high > low, padding * (high - low), 1.0)
    grid = np.array(np.meshgrid(*np.linspace(low - space, high + space, grid_resolution).T))
    points, names = grid.reshape(2, -1).T, ["x₁", "x₂"]
    if isinstance(X, pd.DataFrame):
        points, names = pd.DataFrame(points, columns=X.columns), list(X.columns)
    points = _unwrap(model, points)[1]
    surfaces = _surfaces(final, rows, points, grid.shape[1:])
    if plane is not None:
        if len(surfaces) == 1:
            raise ValueError(f"{type(final).__name__} has one plane for both classes; omit plane.")
        if plane not in classes:
            raise ValueError(f"plane must be one of the model's classes {classes}; got {plane!r}.")
        surfaces = [surfaces[classes.index(plane)]]
    return {
        "X": data,
        "y": (labels == classes[1]).astype(int),
        "classes": classes,
        "feature_names": names,
        "grid": grid,
        "decision": final.decision_function(points).reshape(grid.shape[1:]),
        "surfaces": surfaces,
    }
