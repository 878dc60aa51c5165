"""Which groups of features reach which."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tsbm.errors import TsbmError
from tsbm.viz.plots import plain_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_WITH_FIGURES, MOST_NAMED = 12, 100  # groups


def plot_graph(graph: Any, names: Sequence[str] | None = None, ax: "Axes | None" = None) -> "Axes":
    """Draw how strongly each row's group reaches each column's as a grid of shades, and return the axes.

    `graph` is a (groups, groups) array from 0 to 1, or a fitted model with one as its `graph_`.

    >>> plot_graph([[1, 0.8], [0, 1]], names=["legs", "arms"]).get_ylabel()
    'from'
    """
    # Asking the class keeps an unfitted model's own message.
    given = graph.graph_ if hasattr(type(graph), "graph_") else getattr(graph, "graph_", graph)
    try:
        links = np.asarray(given, np.float64)
    except (TypeError, ValueError):
        raise TsbmError(
            f"This {type(graph).__name__} is no graph; give a square array or a fitted StructuredRTRBM."
        ) from None
    if links.ndim != 2 or not 0 < links.shape[0] == links.shape[1]:
        raise TsbmError(f"The graph has shape {links.shape}; give (groups, groups).")
    if not 0 <= links.min() <= links.max() <= 1:
        raise TsbmError(f"The graph runs from {links.min():g} to {links.max():g}; give values from 0 to 1.")
    n = len(links)
    labels = [plain_text(str(name)) for name in (range(n) if names is None else names)]
    if len(labels) != n:
        raise TsbmError(f"There are {len(labels)} names for {n} groups; give one for each.")

    if ax is None:
        from matplotlib import pyplot

        inches = 4 + 0.12 * min(n, MOST_NAMED)
        _, ax = pyplot.subplots(figsize=(inches + 1, inches), layout="constrained")
    image = ax.imshow(links, cmap="Blues", vmin=0, vmax=1, interpolation="nearest", origin="upper")
    ax.figure.colorbar(image, ax=ax, label="strength", shrink=0.7)
    step = -(-n // MOST_NAMED)
    cell_points = 72 * min(ax.bbox.size) / ax.figure.dpi / n
    size = min(10, 0.8 * cell_points * step)
    upright = max(map(len, labels)) * size * 0.65 < cell_points * step
    ax.set_xticks(range(0, n, step), labels[::step], fontsize=size, rotation=0 if upright else 90)
    ax.set_yticks(range(0, n, step), labels[::step], fontsize=size)
    ax.set(xlabel="to", ylabel="from")
    ax.tick_params(length=0)
    if step == 1:
        borders = np.arange(1, n) - 0.5
        for lines in (ax.hlines, ax.vlines):
            lines(borders, -0.5, n - 0.5, colors="0.8", linewidths=0.4)
    if n <= MOST_WITH_FIGURES:
        for (row, column), link in np.ndenumerate(links):
            if figure := round(link, 2):
                style: dict[str, Any] = {
                    "color": "w" if link > 0.6 else "k",
                    "size": min(10, cell_points / 3),
                }
                ax.text(column, row, f"{figure:g}", ha="center", va="center", **style)
    return ax
