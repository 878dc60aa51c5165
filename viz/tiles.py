"""Many small images in one picture: a model's filters, and rows of data."""

import math
import numbers
from typing import TYPE_CHECKING, Any

import numpy as np

from tsbm.errors import TsbmError
from tsbm.viz.plots import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_TILES, MOST_INCHES = 10_000, 9
BORDER = "#9db4cc"  # no grey, which an image could be


def plot_filters(
    filters: Any,
    shape: tuple[int, ...] | None = None,
    *,
    layer: int | None = None,
    n: int = 100,
    columns: int | None = None,
    same_scale: bool = False,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the first `n` hidden units' weights as images, with zero in mid grey, and return the axes.

    `filters` is (units, pixels), (units, height, width), or a fitted model, of which a deep one shows its top layer
    or `layer`, counted from 1. `shape` is (height, width) or (height, width, 3), and is needed unless images are
    square. Each filter is stretched to full contrast, unless all are to be on the `same_scale`.

    >>> plot_filters(np.eye(16)[:6]).images[0].get_array().shape
    (9, 14)
    """
    images = _images(weights_of(filters, layer), shape, n, "filters")
    within = None if same_scale else tuple(range(1, images.ndim))
    peaks = np.abs(np.nan_to_num(images)).max(axis=within, keepdims=True)
    return _draw(0.5 + images / (2 * np.where(peaks > 0, peaks, 1)), columns, ax)


def plot_samples(
    samples: Any,
    shape: tuple[int, ...] | None = None,
    *,
    n: int = 100,
    columns: int | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the first `n` rows as images, on one scale from black to white, and return the axes.

    `samples` is (rows, pixels), (rows, height, width), or a fitted model to draw `n` samples from.
    `shape` is as for `plot_filters`. A missing pixel has the colour of the borders.

    >>> plot_samples(np.eye(6), shape=(2, 3), columns=6).images[0].get_array().shape
    (2, 23)
    """
    check_counts(n=n)
    # A DataFrame has a `sample` too.
    if hasattr(samples, "fit") and hasattr(samples, "sample"):
        samples = samples.sample(n, mean=True) if hasattr(samples, "visible_") else samples.sample(n)
    images = _images(samples, shape, n, "samples")
    known = images[~np.isnan(images)]
    low, high = (known.min(), known.max()) if known.size else (0, 1)
    if low == high or (low >= 0 and 0.5 < high <= 1):
        low, high = min(low, 0), max(high, 1)
    return _draw((images - low) / (high - low), columns, ax)


def weights_of(model: Any, layer: int | None = None) -> Any:
    """Return a model's weights with a row for each hidden unit, or what was given if it is no model."""
    if callable(getattr(type(model), "filters", None)):
        return model.filters(-1 if layer is None else layer)
    if layer not in (None, 1, -1):
        raise TsbmError(f"This {type(model).__name__} has no layer {layer!r}; leave layer out, or give a deep model.")
    # Asking the class keeps an unfitted model's own message.
    return model.components_ if hasattr(type(model), "components_") else getattr(model, "components_", model)


def check_counts(**counts: Any) -> None:
    for name, count in counts.items():
        if not isinstance(count, numbers.Integral) or not 1 <= int(count) <= MOST_TILES:
            raise TsbmError(f"{name} must be a whole number from 1 to {MOST_TILES}, not {count!r}.")


def first_rows(given: Any, n: int | None, role: str) -> Array:
    """Return up to `n` rows, dense. A lone row counts as a table of one."""
    try:
        table = given.tocsr()[:n].toarray() if hasattr(given, "tocsr") else given
        rows = np.ma.filled(np.ma.atleast_2d(table)[:n].astype(np.float64), np.nan)
    except (TypeError, ValueError):
        raise TsbmError(
            f"This {type(given).__name__} holds no {role}; give an array of numbers, or a fitted model that has them."
        ) from None
    if not rows.size or np.isinf(rows).any():
        raise TsbmError(f"The {role} are empty or hold infinities; give at least one row of finite numbers.")
    return np.asarray(rows)


def _images(given: Any, shape: tuple[int, ...] | None, n: int, role: str) -> Array:
    check_counts(n=n)
    rows = first_rows(given, n, role)
    n_pixels, side = rows[0].size, math.isqrt(rows[0].size)
    if shape is None:
        shape = rows.shape[1:] if rows.ndim > 2 else (side, side)
    sizes = np.atleast_1d(shape).tolist()
    is_image = len(sizes) > 1 and sizes[2:] in ([], [1], [3]) and all(isinstance(x, int) and x > 0 for x in sizes)
    if not is_image or math.prod(sizes) != n_pixels:
        raise TsbmError(
            f"The {role} have {n_pixels} values each, which make no image of shape {shape}; "
            "give shape=(height, width), or (height, width, 3) for colour."
        )
    return rows.reshape(len(rows), *sizes[:2], -1)


def _draw(images: Array, columns: int | None, ax: "Axes | None") -> "Axes":
    """Lay out (images, height, width, channels) from 0 to 1, row by row, a pixel apart."""
    from matplotlib import colormaps, colors

    n, height, width, channels = images.shape
    columns = min(n, math.ceil(math.sqrt(n * height / width))) if columns is None else columns
    check_counts(columns=columns)
    rows = -(-n // columns)
    padded = np.pad(images, [(0, rows * columns - n), (0, 1), (0, 1), (0, 0)], constant_values=np.nan)
    sheet = np.vstack([np.hstack(list(row)) for row in np.split(padded, rows)])[:-1, :-1]
    if channels == 3:
        sheet = np.where(np.isnan(sheet).any(axis=2, keepdims=True), colors.to_rgb(BORDER), sheet)
    if ax is None:
        from matplotlib import pyplot

        inches = np.array(sheet.shape[1::-1]) / max(sheet.shape[:2]) * min(MOST_INCHES, 2 + 0.5 * max(rows, columns))
        _, ax = pyplot.subplots(figsize=tuple(inches + 0.4), layout="constrained")
    greys = colormaps["gray"].with_extremes(bad=BORDER)
    ax.imshow(sheet, cmap=greys, vmin=0, vmax=1, interpolation="nearest", origin="upper", aspect="equal")
    ax.set(xticks=[], yticks=[])
    ax.grid(False)
    return ax
