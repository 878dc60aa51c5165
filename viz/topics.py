"""The words that each hidden unit stands for."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tsbm.errors import TsbmError
from tsbm.viz.plots import plain_text
from tsbm.viz.tiles import check_counts, first_rows, weights_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLUMNS, MOST_LINES, LONGEST_WORD = 5, 400, 20
LINE_INCHES, COLUMN_INCHES = 0.2, 1.9


def plot_topics(
    topics: Any,
    words: Sequence[str] | Mapping[str, int] | None = None,
    *,
    units: int | Sequence[int] = 10,
    n_words: int = 10,
    ax: "Axes | None" = None,
) -> "Axes":
    """List the words that each hidden unit raises most, on bars as long as their weights, and return the axes.

    `topics` is (units, words), or a fitted model. `words` names the columns: a list, or a vectorizer's
    `vocabulary_`; by default a model's `feature_names_in_`. `units` lists the units to show, or says how many
    of those whose top words weigh most.

    >>> [text.get_text() for text in plot_topics([[0.1, 2, 1]], ["the", "orbit", "moon"], n_words=2).texts]
    ['unit 0', 'orbit', 'moon']
    """
    check_counts(n_words=n_words)
    weights = first_rows(weights_of(topics), None, "topics")
    if weights.ndim != 2 or np.isnan(weights).any():
        raise TsbmError(f"The topics have shape {weights.shape}; give (units, words), with no value missing.")
    names = _names(getattr(topics, "feature_names_in_", None) if words is None else words, weights.shape[1])
    tops = np.argsort(-weights, axis=1, kind="stable")[:, :n_words]
    lengths = np.take_along_axis(weights, tops, axis=1).clip(0)
    chosen = _chosen(units, lengths.sum(axis=1))
    columns, pitch = min(COLUMNS, len(chosen)), tops.shape[1] + 2
    n_lines = -(-len(chosen) // columns) * pitch
    if n_lines > MOST_LINES:
        raise TsbmError(f"The picture would be {n_lines} lines high, over {MOST_LINES}; ask for fewer units or words.")

    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=(COLUMN_INCHES * columns, LINE_INCHES * n_lines + 0.3), layout="constrained")
    cell_points = 72 * np.array(ax.bbox.size) / ax.figure.dpi / (columns, n_lines)
    style: dict[str, Any] = {"size": min(10, cell_points[0] / 12, 0.85 * cell_points[1]), "va": "center"}
    longest = lengths[chosen].max() or 1
    for place, unit in enumerate(chosen):
        left, top = place % columns, place // columns * pitch
        lines = top + 1 + np.arange(tops.shape[1])
        ax.barh(lines, 0.92 * lengths[unit] / longest, height=0.85, left=left, color="#c6dbef")
        ax.text(left + 0.02, top, f"unit {unit}", weight="bold", **style)
        for line, column in zip(lines, tops[unit], strict=True):
            word = names[column] if len(names[column]) <= LONGEST_WORD else names[column][: LONGEST_WORD - 1] + "…"
            ax.text(left + 0.02, line, plain_text(word), **style)
    ax.set(xlim=(0, columns), ylim=(n_lines - 1, -1))
    ax.set_axis_off()
    return ax


def _names(words: Any, n_columns: int) -> list[str]:
    if words is None:
        return [f"word {i}" for i in range(n_columns)]
    names = [str(word) for word in (sorted(words, key=words.__getitem__) if isinstance(words, Mapping) else words)]
    if len(names) != n_columns:
        raise TsbmError(f"There are {len(names)} words for {n_columns} columns; give one for each, in their order.")
    return names


def _chosen(units: Any, strengths: Any) -> list[int]:
    if not np.ndim(units):
        check_counts(units=units)
        units = np.argsort(-strengths, kind="stable")[:units]
    if not len(units) or any(unit not in range(len(strengths)) for unit in units):
        raise TsbmError(f"units must list numbers from 0 to {len(strengths) - 1}, not {units!r}.")
    return [int(unit) for unit in units]
